"""One kernel's features, summed over blocks: in linear time where the rank is low, else by tiles."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dtrtri

from manifoldstein.arrays import Array, row_dot, spread_rows
from manifoldstein.kernels import Kernel
from manifoldstein.stein.gram import TILE, ScoredPoints, gram, gram_diagonal, gram_matrix, pivoted_cholesky
from manifoldstein.stein.partition import Partition
from manifoldstein.threads import map_in_order

ALWAYS_EXACT = 1000  # rows
MOST_CANDIDATES = 2400
CANDIDATE_TOLERANCE = 5e-5  # the share of the trace left out among the candidates
LOST_TOLERANCE = 4e-4  # and among all rows; most of it is from stray points, which are added back


@dataclass(frozen=True)
class Summary:
    """Sums of features φ with φ(x)·φ(y) ≈ h(x, y)."""

    sums: Array  # (len(partition), rank)
    diagonal: Array  # h(x, x) for each row
    lost: Array  # h(x, x) - |φ(x)|²
    route: str


def _by_tiles(data: ScoredPoints, kernel: Kernel, partition: Partition) -> Summary:
    """Exact. The Gram matrix of the sums is built tile by tile, and its factor stands for them."""
    degree, half = data.operator.degree, np.zeros((len(partition), len(partition)))
    chunks = [(chunk, data.at(chunk.rows)) for chunk in partition.chunks(TILE)]
    diagonal = np.empty(len(data))

    def below_diagonal(index: int) -> Array:
        chunk, columns = chunks[index]
        diagonal[chunk.rows] = gram_diagonal(kernel, degree, columns)
        strip = np.zeros((len(partition), len(chunk.rows)))
        for other, rows in chunks[index:]:
            reduced = other.reduce(gram(kernel, degree, rows, columns))
            strip[other.targets] += reduced / 2 if other is chunk else reduced
        return chunk.reduce(np.ascontiguousarray(strip.T))

    for (chunk, _), part in zip(chunks, map_in_order(below_diagonal, range(len(chunks))), strict=True):
        half[chunk.targets] += part
    sums = pivoted_cholesky(half + half.T, 1e-14)[0]
    return Summary(sums, diagonal, np.zeros(len(data)), "exact tiles")


def _on_landmarks(
    data: ScoredPoints, kernel: Kernel, partition: Partition, landmarks: Array, factor: Array
) -> Summary:
    """φ(x) = L⁻¹h(Z, x), for landmarks Z whose own Gram matrix is LLᵀ."""
    degree, columns, inverse = (data.operator.degree, data.at(landmarks), dtrtri(factor, lower=1)[0].T)
    diagonal, kept = np.empty((2, len(data)))

    def features(rows: Array) -> Array:
        here = data.at(rows)
        values: Array = gram(kernel, degree, here, columns) @ inverse
        diagonal[rows], kept[rows] = gram_diagonal(kernel, degree, here), row_dot(values, values)
        return values

    rank = len(landmarks)
    sums = partition.sums(features, rank, max(128, 2 * TILE**2 // rank))
    return Summary(sums, diagonal, diagonal - kept, f"low rank ({rank})")


def _candidates(data: ScoredPoints, count: int, missed: Array) -> tuple[Array, Array]:
    """Rows at all distances from the centre, ever more of them outwards, and how many each stands for."""
    rows = spread_rows(len(data), 100 * count)
    position = data.manifold.embed(data.points[rows])
    offsets = position - position.mean(axis=0)
    inwards = rows[np.argsort(-row_dot(offsets, offsets))]
    ranks = (np.linspace(0, 1, count) ** 4 * (len(rows) - count)).astype(int) + np.arange(count)
    extra = np.setdiff1d(missed, inwards[ranks])
    return np.r_[inwards[ranks], extra], np.r_[np.gradient(ranks), np.full(len(extra), len(rows) / count)]


def _reference_trace(summary: Summary, degree: int, partition: Partition) -> float:
    """The trace that the statistic is of the order of: at degree 0, the centred kernel's."""
    total = summary.sums[: len(partition.sizes)].sum(axis=0)
    return float(summary.diagonal.sum() - (degree == 0) * (total @ total) / len(summary.diagonal))


def summarize(
    data: ScoredPoints, kernel: Kernel, partition: Partition, most_exact: float = np.inf
) -> Summary:
    """Take the low-rank route if a few landmarks keep nearly all of the trace, else exact tiles.

    Past `most_exact` rows, landmarks are used whatever they keep. Their features still have mean
    zero under the model, so a test on them stays valid.
    """
    n, degree = len(data), data.operator.degree
    count, tolerance, missed = 288, CANDIDATE_TOLERANCE, np.empty(0, dtype=int)
    while n > ALWAYS_EXACT:
        rows, weights = _candidates(data, count, missed)
        few = replace(data, points=data.points[rows], scores=data.scores[rows])
        roots = np.sqrt(weights)[:, None]
        factor, pivots = pivoted_cholesky(roots * gram_matrix(kernel, few, few) * roots.T, tolerance)
        shares = row_dot(factor.T, factor.T) / np.sum(factor**2)
        hopeless = count > 400 and shares[len(rows) // 2 :].sum() > 0.02
        last = hopeless or 2 * count > min(MOST_CANDIDATES, n / 2.5)
        if len(pivots) < 0.7 * len(rows) or (last and n > most_exact):
            summary = _on_landmarks(data, kernel, partition, rows[pivots], (factor / roots)[pivots])
            if summary.lost.sum() <= LOST_TOLERANCE * _reference_trace(summary, degree, partition):
                return summary
            if last and n > most_exact:
                return replace(summary, route=f"{len(pivots)} landmarks (approximate)")
            missed = np.union1d(missed, np.argpartition(summary.lost, -count // 2)[-count // 2 :])
            tolerance /= 3
        if last:
            break
        count *= 2
    return _by_tiles(data, kernel, partition)
