"""A model: one density on a manifold, known up to a constant."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldstein.arrays import (
    Array,
    Function,
    Seed,
    limit_work,
    positive_integer,
    renumbered,
    require_finite,
    spread_rows,
)
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.models.checks import check_aliases, check_continuous
from manifoldstein.models.sampling import draw_from_density, estimate_log_normalizer
from manifoldstein.models.scores import derive_score, integrate_score, needs_differences, score_errors
from manifoldstein.streams import Streams

if TYPE_CHECKING:
    from manifoldstein.models.family import ModelFamily

SCORE_CHUNK = 1 << 15


@dataclass(frozen=True)
class Fitted:
    """Where a model's parameters came from, so that a test can allow for the fit."""

    family: "ModelFamily"
    n: int
    fingerprint: Array
    error_gain: int = 1  # a factor on the variance of the fit, for features that were chosen after it


class Model:
    """One continuous density on a manifold, relative to Riemannian volume.

    Parameters
    ----------
    manifold : Manifold
    log_density : callable, optional
        Maps a sample of n points to shape (n,). It need not be normalised, and may use NumPy
        and SciPy freely.
    score : callable, optional
        The ordinary gradient of the log density, in the sample's shape. Derived if not given.
    sampler : callable, optional
        ``sampler(n, rng)`` returns n independent draws. Derived if not given.

    Attributes
    ----------
    fitted : Fitted or None
        Set on the models that a family's `fit` returns.
    """

    fitted: Fitted | None = None
    parameter_names: tuple[str, ...] = ()
    estimating_terms: Function | None = None  # of a fit whose equations depend on the data

    def __init__(
        self,
        manifold: Any,
        log_density: Callable[[Any], Any] | None = None,
        *,
        score: Callable[[Any], Any] | None = None,
        sampler: Callable[[int, np.random.Generator], Any] | None = None,
    ) -> None:
        if not (callable(log_density) or callable(score)):
            raise ValueError("A Model needs a log_density or a score, as a function of a sample.")
        self.manifold = as_manifold(manifold)
        self._log_density, self._score, self._sampler = log_density, score, sampler

    def __repr__(self) -> str:
        return f"{type(self).__name__}({describe_parameters(self.parameters) or self.manifold})"

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters by name, as plain numbers and lists."""
        return {name: np.asarray(getattr(self, name)).tolist() for name in self.parameter_names}

    def log_density(self, x: Any) -> Array:
        """log p up to a constant, shape (n,)."""
        return self.log_density_at(self.manifold.pack(x))

    def score(self, x: Any) -> Any:
        """The gradient of log p, in the sample's shape. Only its part along the manifold counts."""
        return self.manifold.unpack(self.score_at(self.manifold.pack(x)))

    def sample(self, n: int, rng: Seed = None) -> Any:
        """Draw n independent points.

        Raises
        ------
        SamplingError
            If the model has no sampler of its own and the Markov chains have not mixed.
        """
        return self.manifold.unpack(self.draw(positive_integer(n, "n"), Streams(rng)("sample")))

    # The methods below take and return packed points. Subclasses override them.

    @property
    def has_sampler(self) -> bool:
        """Whether `draw` is exact and cheap."""
        return self._sampler is not None

    @property
    def has_log_density(self) -> bool:
        """Whether `log_density_at` is cheap, and no integral of the score."""
        return self._log_density is not None

    @property
    def has_score(self) -> bool:
        """Whether `score_at` is known, as the Stein operators need."""
        return True

    @cached_property
    def log_normalizer(self) -> float:
        """log ∫ exp(log_density), over the uniform law where there is one, else over volume."""
        return estimate_log_normalizer(self.manifold, self.log_density_at)

    def log_density_at(self, points: Array) -> Array:
        if self._log_density is None:
            return integrate_score(self.manifold, self.score_at, points)
        values = np.asarray(self._log_density(self.manifold.unpack(points.copy())), dtype=float)
        if values.size != len(points):
            raise ValueError(
                f"The log density must return one number a row, shape ({len(points)},), "
                f"not {values.shape}. It is given the whole sample at once."
            )
        return values.reshape(len(points))

    def score_at(self, points: Array) -> Array:
        if self._score is None:
            assert self._log_density is not None
            return derive_score(self.manifold, self._log_density, self.log_density_at, points)
        scores = self._score(self.manifold.unpack(points.copy()))
        return self._returned(scores, len(points), "The score")

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        """n packed draws. `hints` are points near which the density is thought to have its mass."""
        if self._sampler is None:
            return draw_from_density(self.manifold, self.log_density_at, n, rng, hints)
        return self.manifold.check(self._returned(self._sampler(n, rng), n, "The sampler"))

    def draw_like(self, rows: Rows, copies: int, rng: np.random.Generator) -> Array:
        """For each row `copies` packed draws from its law: a draw for every row, then another, and so on."""
        return self.draw(copies * len(rows), rng, rows.points)

    def _returned(self, values: Any, n: int, source: str) -> Array:
        try:
            packed = self.manifold.pack(values)
        except ValueError as error:
            raise ValueError(f"{source} must return the shape of a sample. {error}") from None
        if len(packed) != n:
            raise ValueError(f"{source} returned {len(packed)} rows in place of {n}.")
        return packed

    def finite_scores(self, points: Array) -> Array:
        """`score_at`, in chunks, with an error for a row where it is not finite."""
        chunks = np.array_split(points, 1 + len(points) // SCORE_CHUNK)
        scores = np.concatenate([self.score_at(chunk) for chunk in chunks])
        require_finite(scores, "The score", "The density must be positive and smooth at every point.")
        return scores

    def check(self, sample: Sample) -> None:
        """Raise a ValueError if, near the sample, this is no continuous density."""

        def check_finite(points: Array) -> Array:
            if self.has_log_density:
                with np.errstate(all="ignore"):
                    values = self.log_density_at(points)
                require_finite(values, "The log density", "It and its score must be finite at every point.")
            if sample.pieces:  # later its pilot is scored first, and an error would name the wrong row
                self.finite_scores(points)
            return np.zeros(())

        size, traced = sample.pilot[0].size, self._log_density if self._score is None else None
        if (
            traced
            and size > 30
            and needs_differences(self.manifold, traced, self.log_density_at, sample.pilot[:8])
        ):
            advice = "Give the model a score, or write its log density with autograd.numpy."
            limit_work(len(sample), size**2, "A score by differences", advice)
        sample.total(check_finite)
        with renumbered(lambda row: sample.pilot_rows[row]):
            self._check_smooth(sample.pilot)

    def _check_smooth(self, points: Array) -> None:
        manifold = self.manifold
        if self.has_log_density:
            check_aliases(manifold, self.log_density_at, "log", points)
            check_continuous(manifold, self.log_density_at, points)
        if self._score is None:
            return
        check_aliases(manifold, lambda x: manifold.coefficients(x, self.score_at(x)).drift, "score", points)
        if self.has_log_density:
            few = points[spread_rows(len(points), 32)]
            error = np.median(score_errors(manifold, self.log_density_at, few, self.score_at(few)))
            if error > 1e-3:
                raise ValueError(
                    f"The score is not the gradient of the log density: they differ by {error:.1%}. "
                    "Mend it, or leave it out to have it derived."
                )


def describe_parameters(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{name}={brief(value)}" for name, value in parameters.items())


def brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list):
        return f"[{', '.join([*map(brief, value[:9]), *['...'][: len(value) > 9]])}]"
    return str(value)
