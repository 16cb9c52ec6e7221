"""What the components cannot show: close pairs, scatter in high dimensions, and impossible rows."""

from dataclasses import replace

import numpy as np

from manifoldstein import constants
from manifoldstein.data.rows import Rows
from manifoldstein.engine.tiles import Pairwise
from manifoldstein.features.depth import Heights
from manifoldstein.features.pairs import Neighbours, Scatter
from manifoldstein.features.polynomials import highest_degree
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.hypothesis.components import FINE, Entry
from manifoldstein.hypothesis.finding import Probe
from manifoldstein.hypothesis.question import Question
from manifoldstein.models.model import Model
from manifoldstein.nulls.combine import Statistic
from manifoldstein.nulls.tails import SMALLEST_PVALUE

LOWEST = 100  # draws, from which the tail of the log density is extended
MOST_CONFIRMING = 4_000_000


def pairs_probe(question: Question, space: Manifold, rng: np.random.Generator) -> Probe | None:
    """One exact kernel on a bounded number of rows, with resamples of its own."""
    (least, most), rows = constants.NEIGHBOUR_ROWS, min(len(each.sample) for each in question.samples)
    fitted = question.fit is not None and not question.fit.other_data
    finely_recorded = all(each.is_exact and each.bias < 1 for each in question.recordings)
    if highest_degree(space.embed(question.x.sample.pilot[:1]).size, 2) < 2:
        entry, copies = Entry("scatter", 1, "broad", "shape"), 5
        kernel: Pairwise = Scatter(space, rows if fitted and rows <= most else 0)
    elif rows > least and finely_recorded and not question.paired:
        entry, copies = Entry("nearest neighbours", 1, "fine", FINE), 3
        kernel = Neighbours(space, question.recordings)
    else:
        return None
    # A fit moves these kernels little, and only towards the data. Regressing it out of so many features
    # would shrink the resamples more than the data.
    few = replace(question, fit=None if fitted else question.fit).changed(lambda each: each.thinned(most))
    calibration = few.calibrate(copies * len(few.x.sample), 0, constants.RESAMPLES // 2, rng)
    return Probe(entry, Statistic(calibration.run([kernel])[0].along(None)))


def impossible_row(question: Question, pilot: Rows, rng: np.random.Generator) -> tuple[int, float] | None:
    """The least likely row and its p-value, if the model would hardly ever give so low a density.

    Ranks among draws stop at the lowest draw, so the tail of the log density is extended exponentially.
    """
    model, sample = question.other, question.x.sample
    if not (isinstance(model, Model) and model.has_log_density) or sample.weights is not None:
        return None
    heights, n = Heights(model), len(sample)
    drawn = np.sort(pilot.once(heights))[: LOWEST + 1]

    def lowest(_: int, rows: Rows) -> tuple[float, int]:
        values = heights(rows)
        return float(values.min()), int(rows.numbers[values.argmin()])

    height, row = sample.reduce(lowest, min)
    scale = max(1.2 * float(np.mean(drawn[-1] - drawn[:-1])), 1)
    if question.fit and question.fit.other_data:  # whose spread may be too small by chance
        scale *= 1 + 6 / np.sqrt(question.fit.rows)
    chance = n * len(drawn) / len(pilot) * np.exp(min(height - drawn[-1], 0) / scale)
    if height >= drawn[0] or chance > 0.05 * constants.IMPOSSIBLE_SHARE:
        return None
    # A rare, broad part of the model may have escaped the pilot.
    for _ in range(min(50 * n, MOST_CONFIRMING) // len(pilot) if model.has_sampler else 0):
        if heights(Rows.of(model.draw(len(pilot), rng, pilot.points))).min() <= height + 1:
            return None
    return row, max(float(chance), SMALLEST_PVALUE)
