"""One kernel's features, summed over blocks: in linear time where the rank is low, else by tiles."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dtrtri

from manifoldstein.arrays import Array, row_dot, spread_rows
from manifoldstein.data.sample import Sample
from manifoldstein.kernels import Kernel
from manifoldstein.stein.gram import (
    TILE,
    ScoredPoints,
    gram,
    gram_diagonal,
    gram_matrix,
    pivoted_cholesky,
    rows_a_tile,
)
from manifoldstein.stein.partition import Partition, ScoredRows
from manifoldstein.threads import map_in_order

ALWAYS_EXACT = 1000  # rows
MOST_EXACT = 30_000  # rows for which the quadratic route is still a matter of seconds
APPROXIMATE = "(approximate)"
MOST_CANDIDATES = 2400
CANDIDATE_TOLERANCE = 5e-5  # the share of the trace left out among the candidates
LOST_TOLERANCE = 4e-4  # and among all rows; most of it is from stray points, which are added back


@dataclass(frozen=True)
class Summary:
    """Sums of features φ with φ(x)·φ(y) ≈ h(x, y)."""

    sums: Array  # (len(partition), rank)
    diagonal: Array  # the sums of h(x, x), (len(partition), 1)
    lost: Array  # and of h(x, x) - |φ(x)|²
    route: str

    @property
    def approximate(self) -> bool:
        return self.route.endswith(APPROXIMATE)


def _by_tiles(rows: ScoredRows, kernel: Kernel) -> Summary:
    """Exact. The Gram matrix of the sums is built tile by tile, and its factor stands for them."""
    partition, data = rows.partition, rows.pilot
    assert partition.held
    degree, half = data.operator.degree, np.zeros((len(partition), len(partition)))
    side = 2 * TILE if partition.rows > 20 * TILE and data.at(slice(1)).depth == 1 else TILE
    chunks = [(chunk, data.at(chunk.rows)) for chunk in partition.held.chunks(side)]
    diagonal = np.zeros((len(partition), 1))

    def below_diagonal(index: int) -> Array:
        chunk, columns = chunks[index]
        strip = np.zeros((len(partition), len(chunk.rows)))
        for other, here in chunks[index:]:
            reduced = other.reduce(gram(kernel, degree, here, columns))
            strip[other.targets] += reduced / 2 if other is chunk else reduced
        return chunk.reduce(np.ascontiguousarray(strip.T))

    for (chunk, at), part in zip(chunks, map_in_order(below_diagonal, range(len(chunks))), strict=True):
        half[chunk.targets] += part
        diagonal[chunk.targets] += chunk.reduce(gram_diagonal(kernel, degree, at)[:, None])
    return Summary(pivoted_cholesky(half + half.T, 1e-14)[0], diagonal, 0 * diagonal, "exact tiles")


@dataclass(frozen=True)
class _Landmarks:
    """φ(x) = L⁻¹h(Z, x), for landmarks Z whose own Gram matrix is LLᵀ."""

    kernel: Kernel
    points: ScoredPoints
    factor: Array

    def summarize(self, rows: ScoredRows, losses: list[tuple[Array, Array]] | None = None) -> Summary:
        """A trial gathers in `losses` what each point lost, and must keep more of the trace."""
        degree, columns, rank = self.points.operator.degree, self.points.at(), len(self.points)
        inverse = dtrtri(self.factor, lower=1)[0].T

        def features(data: ScoredPoints) -> list[Array]:
            here = data.at()
            values: Array = gram(self.kernel, degree, here, columns) @ inverse
            diagonal = gram_diagonal(self.kernel, degree, here)
            lost = diagonal - row_dot(values, values)
            if losses is not None:
                losses.append((data.points, lost))
            return [values, np.column_stack([diagonal, lost])]

        (sums, _), (traces, _) = rows.moments(features, [rank, 2], rows_a_tile(columns), squares=False)
        kept = Summary(sums, traces[:, :1], traces[:, 1:], f"low rank ({rank})")
        mean, (diagonal, lost) = rows.partition.mean(sums), rows.partition.mean(traces)
        # At degree 0 the statistic is of the order of the centred kernel's trace.
        if lost <= LOST_TOLERANCE * (1 if losses is not None else 3) * (
            diagonal - (degree == 0) * (mean @ mean)
        ):
            return kept
        return replace(kept, route=f"{rank} landmarks {APPROXIMATE}")


def _candidates(rows: ScoredRows, count: int, missed: Array) -> tuple[ScoredPoints, Array]:
    """Points at all distances from the centre, ever more of them outwards, and how many each stands for."""
    data = rows.pilot
    some = spread_rows(len(data), 100 * count)
    position = data.manifold.embed(data.points[some])
    offsets = position - position.mean(axis=0)
    inwards = some[np.argsort(-row_dot(offsets, offsets))]
    ranks = (np.linspace(0, 1, count) ** 4 * (len(some) - count)).astype(int) + np.arange(count)
    weights = np.r_[np.gradient(ranks), np.full(len(missed), len(some) / count)]
    few = data.take(inwards[ranks])
    return rows.score(np.concatenate([few.points, missed])) if len(missed) else few, weights


def summarize(
    rows: ScoredRows, kernel: Kernel, most_exact: int, most_landmarks: int = MOST_CANDIDATES
) -> Summary:
    """Take the low-rank route if a few landmarks keep nearly all of the trace, else exact tiles.

    Past `most_exact` rows, and for rows in pieces, landmarks are used whatever they keep. Their features
    still have mean zero under the model, so a test on them stays valid.
    """
    partition, trial = rows.partition, rows
    if not partition.held:
        trial = replace(rows, partition=Partition.whole(Sample(rows.pilot.manifold, partition.pilot)))
    n, at_any_loss = trial.partition.rows, not partition.held or partition.rows > most_exact
    count, tolerance, missed = 288, CANDIDATE_TOLERANCE, partition.pilot[:0]
    while n > ALWAYS_EXACT or at_any_loss:
        few, weights = _candidates(trial, count, missed)
        roots = np.sqrt(weights)[:, None]
        factor, pivots = pivoted_cholesky(roots * gram_matrix(kernel, few, few) * roots.T, tolerance)
        landmarks = _Landmarks(kernel, few.take(pivots), (factor / roots)[pivots])
        shares = row_dot(factor.T, factor.T) / np.sum(factor**2)
        hopeless = count > 400 and shares[len(few) // 2 :].sum() > 0.02
        last = hopeless or 2 * count > min(most_landmarks, n / 2.5)
        if last and at_any_loss:
            return landmarks.summarize(rows)
        if len(pivots) < 0.7 * len(few):
            losses: list[tuple[Array, Array]] = []
            summary = landmarks.summarize(trial, losses)
            if not summary.approximate:
                return summary if trial is rows else landmarks.summarize(rows)
            points, lost = map(np.concatenate, zip(*losses, strict=True))
            missed = np.concatenate([missed, points[np.argsort(-lost)[: count // 2]]])
            tolerance /= 3
        if last:
            break
        count *= 2
    return _by_tiles(rows, kernel)
