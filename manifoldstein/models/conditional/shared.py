"""One law for all rows, as the simple case of a law for each."""

from contextlib import suppress
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.models.conditional.laws import RowLaws
from manifoldstein.models.conditional.rivals import exchangeable_rivals
from manifoldstein.models.model import Model
from manifoldstein.models.sampling import SamplingError


class Shared(RowLaws):
    def __init__(self, model: Model) -> None:
        self.model, self.manifold, self.fitted = model, model.manifold, model.fitted
        self.has_sampler, self.has_log_density = model.has_sampler, model.has_log_density
        self.has_score, self.is_cheap = model.has_score, model.has_sampler

    def __repr__(self) -> str:
        return repr(self.model)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.model.parameters

    def log_density_of(self, rows: Rows) -> Array:
        return self.model.log_density_at(rows.points)

    def score_of(self, rows: Rows) -> Array:
        return self.model.finite_scores(rows.points)

    def sensitivity_of(self, rows: Rows) -> Array:
        if self.fitted is None:
            return super().sensitivity_of(rows)
        return np.asarray(self.fitted.family.sensitivity(self.model, rows.points))

    def draw_like(self, rows: Rows, copies: int, rng: np.random.Generator) -> Array:
        if self.has_sampler:
            return self.model.draw_like(rows, copies, rng)
        with suppress(SamplingError):
            if self.model.quick_to_draw:
                return self.model.draw_like(rows, copies, rng)
        return exchangeable_rivals(self, rows, copies, rng)


def by_row(model: Model) -> RowLaws:
    return model if isinstance(model, RowLaws) else Shared(model)
