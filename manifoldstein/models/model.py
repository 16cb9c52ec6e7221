"""A model: one density on a manifold, known up to a constant."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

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
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.checks import (
    check_aliases,
    check_continuous,
    check_gradient,
    one_number_a_row,
    require_functions,
)
from manifoldstein.models.frameworks import own_score, traced
from manifoldstein.models.sampling import REACH, draw_from_density, estimate_log_normalizer
from manifoldstein.models.scores import derive_score, integrate_score, needs_differences
from manifoldstein.streams import Streams

SCORE_CHUNK = 1 << 15
MOST_CHAIN_COORDINATES = 60  # of a point; beyond this, draws from a bare density take over some seconds
# Each takes an object of another library, and a manifold or None, and returns a model or None.
# They build on the built-in models, so the package `adapters` lists them here when it is imported.
ADAPTERS: list[Callable[[Any, Manifold | None], "Model | None"]] = []


@dataclass(frozen=True)
class Fitted:
    """Where a model's parameters came from, so that a test can allow for the fit."""

    family: Any  # a ModelFamily
    n: int
    fingerprint: Array
    error_gain: int = 1  # a factor on the variance of the fit, for features that were chosen after it


class Model:
    """One continuous law on a manifold, given by a density, a score or a sampler.

    The density is relative to Riemannian volume. A model with only a sampler is a simulator: it is tested
    through its draws alone.

    Parameters
    ----------
    manifold : Manifold
    log_density : callable, optional
        Maps a sample of n points to shape (n,). It need not be normalised, and may use NumPy
        and SciPy freely, or be written in PyTorch or JAX.
    score : callable, optional
        The ordinary gradient of the log density, in the sample's shape. Derived if not given.
    sampler : callable, optional
        ``sampler(n, rng)`` returns n independent draws. Derived if not given.

    Attributes
    ----------
    fitted : Fitted or None
        Set on the models that a family's `fit` returns.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> model = ms.Model(ms.Circle(), lambda x: 2 * np.cos(x))
    >>> model.score([np.pi / 2]).round(6).tolist()
    [-2.0]
    >>> simulator = ms.Model(ms.Circle(), sampler=lambda n, rng: rng.vonmises(0, 2, n))
    >>> simulator.sample(5, rng=0).shape
    (5,)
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
        require_functions("A Model", log_density=log_density, score=score, sampler=sampler)
        self.manifold = as_manifold(manifold)
        self._log_density, self._score, self._sampler = log_density, score, sampler
        # A family makes very many members, which are not worth a trial call each.
        if log_density is not None and type(self) is Model and (own := traced(self.manifold, log_density)):
            self._log_density, self._score = own, score or own_score(own)

    @staticmethod
    def of(thing: Any, manifold: Any = None) -> "Model":
        """The model that an object of SciPy, PyTorch, JAX or NumPyro stands for.

        Tests call this themselves, so it is needed only to name the manifold.

        Parameters
        ----------
        thing : distribution or callable
            A frozen SciPy distribution, one of `torch.distributions` or NumPyro, or a PyTorch module or
            JAX function that gives a log density. A batch of n distributions is a law for each of n rows.
        manifold : Manifold, optional
            Needed for a function, and for a distribution whose support does not tell.

        Returns
        -------
        Model

        Examples
        --------
        >>> import manifoldstein as ms
        >>> from scipy import stats
        >>> ms.Model.of(stats.vonmises(2, loc=1))
        VonMises(mu=1, kappa=2)
        >>> ms.Model.of(stats.gamma(3)).manifold
        Region.box([0], [inf])
        """
        space = None if manifold is None else as_manifold(manifold)
        model = adapted(thing, space)
        if model is None and callable(thing) and not isinstance(thing, type):
            if space is None:
                raise ValueError(
                    "A function does not say where it lives. Write Model.of(function, manifold)."
                )
            model = Model(space, thing)
        if model is None:
            raise ValueError(
                f"Expected a distribution of SciPy, PyTorch or NumPyro, or a log density, not {thing!r}."
            )
        if space is not None and model.manifold != space:
            raise ValueError(f"{model} lives on {model.manifold}, not on {space}.")
        return model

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
        return not self._is_simulator

    @property
    def _is_simulator(self) -> bool:
        # Subclasses in closed form have none of these three.
        return vars(self).get("_sampler") is not None and self._log_density is None and self._score is None

    @property
    def quick_to_draw(self) -> bool:
        """Whether some thousands of draws take seconds at most, so that a test may ask without need."""
        small = np.prod(self.manifold.shape) <= MOST_CHAIN_COORDINATES
        return self.has_sampler or (self.has_log_density and bool(small))

    def unchecked(self, has_draws: bool) -> list[str]:
        """Sentences for a result's notes: what a test with or without draws cannot have seen."""
        if not has_draws:
            return [
                "The model was not sampled, so only the slope of its log density at the data was tested. "
                "Modes with no data, and the weights of separate modes, were not checked."
            ]
        if self.has_sampler:
            return []
        far = "" if self.manifold.compact else f", or over {REACH} standard deviations from it,"
        return [
            "The model was sampled from its density. A mode with no data that is much narrower than the main "
            f"one{far} may have been missed."
        ]

    @cached_property
    def log_normalizer(self) -> float:
        """log ∫ exp(log_density), over the uniform law where there is one, else over volume."""
        return estimate_log_normalizer(self.manifold, self.log_density_at)

    def log_density_at(self, points: Array) -> Array:
        if self._log_density is None:
            return integrate_score(self.manifold, self.score_at, points)
        return one_number_a_row(self._log_density(self.manifold.unpack(points.copy())), len(points))

    def score_at(self, points: Array) -> Array:
        if self._is_simulator:
            raise ValueError(
                "This needs the model's density or score, and a simulator has only draws. "
                "The default ksd_test, mmd_test and compare need no more than draws."
            )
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

    def log_density_of(self, rows: Rows) -> Array:
        """`log_density_at`, under each row's own law."""
        return self.log_density_at(rows.points)

    def score_of(self, rows: Rows) -> Array:
        """`score_at`, under each row's own law."""
        return self.score_at(rows.points)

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

        if self._is_simulator:
            return

        def check_finite(rows: Rows) -> Array:
            if self.has_log_density:
                with np.errstate(all="ignore"):
                    values = self.log_density_at(rows.points)
                require_finite(values, "The log density", "It and its score must be finite at every point.")
            if sample.pieces:  # later its pilot is scored first, and an error would name the wrong row
                self.finite_scores(rows.points)
            return np.zeros(())

        size, own = sample.pilot[0].size, self._log_density if self._score is None else None
        if own and size > 30 and needs_differences(self.manifold, own, self.log_density_at, sample.pilot[:8]):
            advice = "Give the model a score, or write its log density with autograd.numpy."
            limit_work(len(sample), size**2, "A score by differences", advice)
        sample.mean(check_finite)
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
            check_gradient(manifold, self.log_density_at, few, self.score_at(few))


def adapted(thing: Any, manifold: Manifold | None = None) -> Model | None:
    """The model for a model or for another library's distribution, and None for anything else."""
    if isinstance(thing, Model):
        return thing
    for adapter in ADAPTERS:
        if (model := adapter(thing, manifold)) is not None:
            return model
    return None


def describe_parameters(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{name}={brief(value)}" for name, value in parameters.items())


def brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list):
        return f"[{', '.join([*map(brief, value[:9]), *['...'][: len(value) > 9]])}]"
    return str(value)
