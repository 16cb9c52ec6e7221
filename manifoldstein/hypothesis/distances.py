"""How far each of several models is from the law of the data, on one measure, with standard errors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from manifoldstein import constants
from manifoldstein.arrays import Array, spread_rows, squared_distances
from manifoldstein.data.dependence import Dependence
from manifoldstein.data.observed import Observed
from manifoldstein.engine.scoring import Scoring
from manifoldstein.engine.tiles import ExactKernel
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import column_scales, rescaled
from manifoldstein.hypothesis.question import Question
from manifoldstein.kernels import GaussianSum
from manifoldstein.models.model import Model
from manifoldstein.models.sampling import SamplingError
from manifoldstein.nulls.choose import Calibration, Source, against_draws, against_model
from manifoldstein.nulls.tails import SMALLEST_PVALUE
from manifoldstein.stein.operators import Order
from manifoldstein.streams import Streams

MOST_ROWS = 2500  # of the data, and of each model's draws, at the scales that need all pairs
MOST_SCALES = 7


def _ladder(space: Manifold, question: Question) -> GaussianSum:
    """Bandwidths from the data's whole spread down to their neighbours' spacing, weighted to be as noisy."""
    points = question.x.sample.spread(MOST_ROWS)
    position = space.embed(points)
    squares = squared_distances(position[spread_rows(len(position), 300)], position)
    squares[squares < 1e-14 * squares.max()] = np.inf
    finite = squares[np.isfinite(squares)]
    spacing = np.median(
        np.sqrt(np.partition(squares, min(2, len(points) - 2), axis=1)[:, min(2, len(points) - 2)])
    )
    cells = [each.finest(points[:300], space.embed) for each in question.recordings]
    widest = np.sqrt(np.quantile(finite[:: 1 + len(finite) // 20_000], 0.95)) / 2
    finest = min(max([spacing, *cells]), widest / 2)
    bandwidths = np.geomspace(
        widest, finest, int(np.clip(np.log(widest / finest) / np.log(3) + 1.5, 2, MOST_SCALES))
    )
    few = finite[:: 1 + len(finite) // 50_000]
    weights = np.array([1 / np.sqrt(np.mean(np.exp(-few / h**2)) + 1 / len(few)) for h in bandwidths])
    return GaussianSum(tuple(bandwidths.tolist()), tuple((weights / weights.sum()).tolist()))


def _estimate(calibration: Calibration, source: Source) -> tuple[float, Array]:
    """The squared distance of the model from the data's law, and each block's part in its error.

    With e the error of the data's mean feature and m the gap that is seen, the true gap is m - e. A fit
    hides some of e from m, so that |m|² alone would favour the family with more parameters.
    """
    (moments,), statistics = calibration.measure([source])
    (plain,) = replace(calibration, statistics=None).resample([moments], None)
    (residual,) = calibration.resample([moments], statistics)
    total, shares = plain.terms.sum(axis=0), plain.shares
    blocks, residuals = (each.terms - np.outer(shares, each.terms.sum(axis=0)) for each in (plain, residual))
    own = np.sum(blocks * (blocks - 2 * residuals), axis=1) / (1 - shares @ shares)
    return float(total @ total + own.sum()) / plain.n**2, (
        2 * blocks @ total + own - shares * own.sum()
    ) / plain.n**2


def _in_blocks_for(rows: Observed, draws: int) -> Observed:
    """The rows in no more blocks than there are draws, since each block needs one."""
    n, dependence = len(rows.sample), rows.dependence
    if draws >= min(n, constants.MOST_BLOCKS):
        return rows
    labels = np.arange(n) if dependence.labels is None else dependence.labels
    labels = labels * min(draws, dependence.band.used + 1) // n if dependence.band else labels % draws
    return replace(rows, dependence=Dependence("groups", labels))


@dataclass(frozen=True)
class Distances:
    values: Array  # one a model
    errors: Array  # (models, blocks): each independent block's part in each value's error
    measure: str
    bandwidths: tuple[float, ...]
    weights: tuple[float, ...]

    @classmethod
    def of(cls, questions: list[Question], streams: Streams) -> "Distances":
        """The questions are about the same rows. Each gets the same blocks and the same random numbers."""
        sample = questions[0].x.sample
        space = rescaled(sample.manifold, column_scales(sample.manifold, sample.pilot))
        kernel, few = _ladder(space, questions[0]), questions[0].x.thinned(MOST_ROWS)
        if few.dependence.too_short:  # such rows say nothing of a law, so the models are ranked by the rows
            few = replace(few, dependence=Dependence())
        others = [question.other for question in questions]
        generated = [other.sample for other in others if isinstance(other, Observed)]
        few = _in_blocks_for(few, min(map(len, generated), default=MOST_ROWS))
        models = [other if isinstance(other, Model) else None for other in others]

        def calibrated(index: int, rows: Observed, draws: int) -> Calibration:
            other, rng = others[index], streams("distances")
            if isinstance(other, Observed):
                return against_draws(rows, other.sample.thinned(MOST_ROWS), rng)
            return against_model(rows, other, questions[index].fit, draws, 0, rng)

        try:
            # A simulator or a generated sample has no score, so beside one the others must give draws.
            has_scores = all(model and model.has_score for model in models)
            if has_scores and not all(model and model.quick_to_draw for model in models):
                raise SamplingError
            calibrations, operator = [calibrated(i, few, MOST_ROWS) for i in range(len(models))], Order(0)
        except SamplingError:
            if not has_scores:
                raise
            calibrations, operator = [calibrated(i, few, 0) for i in range(len(models))], Order(1)
            kernel = GaussianSum(kernel.bandwidths[:1], (1.0,))  # finer Stein kernels are mostly noise
        values, errors = [], []
        for calibration, model in zip(calibrations, models, strict=True):
            value, parts = _estimate(calibration, ExactKernel(Scoring(space, operator, model), kernel))
            values.append(value)
            errors.append(parts)
        kind = "kernel Stein discrepancy" if operator.degree else "MMD between the model and the data's law"
        measure = f"squared {kind}, at bandwidths {', '.join(f'{h:.2g}' for h in kernel.bandwidths)}"
        if len(few.sample) < len(sample):
            measure += f", from {len(few.sample)} of the rows"
        return cls(np.array(values), np.array(errors), measure, kernel.bandwidths, kernel.weights)

    def _spread(self, errors: Array) -> float:
        return float(np.sqrt(errors @ errors * len(errors) / (len(errors) - 1)))

    def error(self, index: int) -> float:
        return self._spread(self.errors[index])

    def pvalue(self, first: int, second: int) -> float:
        """Two-sided, for two models being equally close."""
        spread, gap = (
            self._spread(self.errors[first] - self.errors[second]),
            self.values[first] - self.values[second],
        )
        pvalue = 2 * stdtr(self.errors.shape[1] - 1, -abs(gap) / spread) if spread else 1.0
        return max(float(pvalue), SMALLEST_PVALUE)
