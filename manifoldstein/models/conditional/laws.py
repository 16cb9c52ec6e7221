"""What every model with a law for each row supplies, and every family of them."""

from abc import abstractmethod
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed
from manifoldstein.data.columns import checked_given
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.models.family import ModelFamily
from manifoldstein.models.model import Model
from manifoldstein.streams import Streams


def _not_one_law(model: Any) -> ValueError:
    return ValueError(
        f"{model} has a law for each row, and this needs one law for all. "
        "Use ksd_test, compare or misfit_map."
    )


class RowLaws(Model):
    """A model whose law depends on the row: on its number, or on its `given` values."""

    has_sampler = True
    has_log_density = True
    has_score = False
    n_rows: int | None = None  # set if the laws go by the rows' numbers; otherwise they go by `given`
    most_copies = np.inf  # draws a row
    is_cheap = False  # whether a draw and its density take about a microsecond

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.manifold})"

    @property
    def quick_to_draw(self) -> bool:
        return self.has_sampler or self.has_log_density

    def unchecked(self, has_draws: bool) -> list[str]:
        if self.has_sampler or not has_draws:
            return super().unchecked(has_draws)
        return [
            "The laws have no sampler, so each row was compared with Markov chains that started from it. "
            "Modes that those could not reach were not checked."
        ]

    def log_density(self, x: Any, given: Any = None) -> Array:
        """Each row's log density under its own law, up to a constant that may depend on the row."""
        return self.log_density_of(self._rows(self.manifold.pack(x), given))

    def score(self, x: Any, given: Any = None) -> Any:
        """The gradient of each row's log density, in the sample's shape."""
        return self.manifold.unpack(self.score_of(self._rows(self.manifold.pack(x), given)))

    def sample(self, given: Any = None, rng: Seed = None) -> Any:
        """Draw one point from each row's law."""
        if not self.has_sampler:
            raise ValueError(f"{self} has no sampler to draw with.")
        if isinstance(given, int):
            raise ValueError("This model draws one point for each row. Call sample(given, rng), with no n.")
        n = self.n_rows or (
            0 if given is None else len(next(iter(given.values())) if isinstance(given, dict) else given)
        )
        rows = self._rows(np.full((n, *self.manifold.shape), np.nan), given)
        return self.manifold.unpack(self.draw_like(rows, 1, Streams(rng)("sample")))

    def _rows(self, points: Array, given: Any) -> Rows:
        given = None if given is None else checked_given(given, len(points))[0]
        self.require_rows(len(points), given)
        return Rows(points, np.arange(len(points)), given=given)

    def require_rows(self, n: int, given: Array | None) -> None:
        if self.n_rows is None and given is None:
            raise ValueError(f"The laws of {self} depend on covariates. Pass them as given=.")
        if self.n_rows not in (None, n):
            raise ValueError(f"{self} has laws for {self.n_rows} rows, but the sample has {n}.")

    def check(self, sample: Sample) -> None:
        self.require_rows(len(sample) if sample.counts is None else len(sample.counts), sample.given)

    def log_density_of(self, rows: Rows) -> Array:
        raise ValueError(f"{self} has no log density.")

    def log_densities_like(self, rows: Rows, points: Array) -> Array:
        """The log density, (copies, n), of several points for each row, (copies, n, ...)."""
        stacked = repeated(rows, len(points), points.reshape(-1, *self.manifold.shape))
        return self.log_density_of(stacked).reshape(len(points), len(rows))

    def score_of(self, rows: Rows) -> Array:
        raise ValueError(f"{self} has no score.")

    def sensitivity_of(self, rows: Rows) -> Array:
        """∂ log p / ∂ the fitted parameters, (n, q), up to a shift in each row."""
        return np.empty((len(rows), 0))

    def log_density_at(self, points: Array) -> Array:
        raise _not_one_law(self)

    def score_at(self, points: Array) -> Array:
        raise _not_one_law(self)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        raise _not_one_law(self)


class RowFamily(ModelFamily):
    """A set of models whose laws depend on `given`."""

    @abstractmethod
    def estimate(self, sample: Sample) -> RowLaws: ...

    def sensitivity(self, model: Model, points: Array) -> Array:
        raise _not_one_law(model)

    def fit(self, x: Any, given: Any = None, *, weights: Any = None, counts: Any = None) -> Any:
        """The member that fits `x` best, for these covariates. Tests allow for the fit."""
        return self.fit_sample(
            Sample.of(x, self.manifold_of(x), 2, weights=weights, counts=counts, given=given)
        )

    def given_of(self, sample: Sample) -> Array:
        """The covariates of the pilot."""
        if sample.rows.given is None:
            raise ValueError(f"{self} is fitted to covariates. Pass them as given=.")
        return sample.rows.given


def repeated(rows: Rows, copies: int, points: Array) -> Rows:
    """`points`, as `draw_like` orders them, with the number and covariates of the row that each is for."""
    given = None if rows.given is None else np.tile(rows.given, (copies, 1))
    return Rows(points, np.tile(rows.numbers, copies), given=given)
