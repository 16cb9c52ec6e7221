"""Features at several bandwidths and orders, from one pass over the rows with shared landmarks."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from manifoldstein.arrays import Array, row_dot
from manifoldstein.geometry.coefficients import Coefficients
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.kernels import GaussianKernel, Terms
from manifoldstein.stein.gram import ScoredPoints, pair_terms, pivoted_cholesky, rows_a_tile
from manifoldstein.stein.partition import ScoredRows

LANDMARKS = 128


@dataclass(frozen=True)
class Scale:
    """One kernel's features at one degree."""

    degree: int
    bandwidth: float
    sums: Array  # over the partition
    covariance: Array  # over all rows


def choose_landmarks(manifold: Manifold, points: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows drawn one by one, the likelier the farther from those before, so that they spread out."""
    rows = rng.choice(len(points), min(len(points), 1500), replace=False)
    position = manifold.embed(points[rows])
    position = position - position[0]
    norms = row_dot(position, position)
    gaps, chosen = norms.copy(), [0]
    for fraction in rng.random(count - 1):
        ladder = np.cumsum(gaps)
        if ladder[-1] <= 1e-12 * norms.sum():  # rounded data have few distinct points
            break
        chosen.append(last := int(np.searchsorted(ladder, fraction * ladder[-1])))
        np.minimum(gaps, np.abs(norms + norms[last] - position @ (2 * position[last])), out=gaps)
    return rows[chosen]


class _Basis:
    """The landmarks that one scale needs, and the map from h at them to orthonormal features."""

    def __init__(
        self, degree: int, bandwidth: float, tolerance: float, distance: Array, terms: Terms
    ) -> None:
        self.degree, self.bandwidth, self.kernel = degree, bandwidth, GaussianKernel(bandwidth)
        matrix = self.kernel.combine(distance, terms if degree else [1.0])
        # With a unit diagonal, a far outlier's large score does not crowd out the other landmarks.
        norms = np.sqrt(np.diag(matrix))
        factor, self.pivots = pivoted_cholesky(matrix / np.outer(norms, norms), tolerance)
        self.inverse = dtrtri(factor[self.pivots], lower=1)[0] / norms[self.pivots]

    def values(self, distance: Array, terms: Terms) -> Array:
        """h between each row and the landmarks, (rows, rank)."""
        own = [np.asarray(term)[self.pivots] for term in terms] if self.degree else [1.0]
        return self.kernel.combine(distance[self.pivots], own).T


def summarize_scales(rows: ScoredRows, scales: list[tuple[int, float, float]], places: Array) -> list[Scale]:
    """Sums and covariances for each (degree, bandwidth, share of the trace that may be left out).

    A degree is 0 or that of the rows' operator. `places` are the landmarks.
    """
    degree, landmarks = rows.pilot.operator.degree, rows.score(places).at()

    def terms_at(others: Coefficients) -> tuple[Array, Terms]:
        distance, terms = pair_terms(degree, landmarks, others)
        return distance, [np.broadcast_to(term, distance.shape) for term in terms]

    own = terms_at(landmarks)
    bases = [_Basis(*scale, *own) for scale in scales]

    def features(data: ScoredPoints) -> list[Array]:
        pairs = terms_at(data.at())
        return [basis.values(*pairs) for basis in bases]

    moments = rows.moments(features, [len(basis.pivots) for basis in bases], rows_a_tile(landmarks))
    return [
        Scale(basis.degree, basis.bandwidth, sums @ basis.inverse.T, basis.inverse @ spread @ basis.inverse.T)
        for basis, (sums, spread) in zip(bases, moments, strict=True)
    ]
