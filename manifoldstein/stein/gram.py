"""The Stein kernel h(x, y), written once for every manifold, operator and kernel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpstrf

from manifoldstein.arrays import Array, row_dot, squared_distances
from manifoldstein.geometry.coefficients import Coefficients
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.kernels import Kernel, Terms
from manifoldstein.stein.operators import Order, SteinOperator

TILE = 160  # the side of a tile of a small matrix


@dataclass(frozen=True)
class ScoredPoints:
    """Points with the model's scores at them, under one operator."""

    manifold: Manifold
    operator: SteinOperator
    points: Array
    scores: Array  # not read at degree 0

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def bare(cls, manifold: Manifold, points: Array) -> Self:
        """Points at degree 0, which needs no model."""
        return cls(manifold, Order(0), points, points)

    def take(self, rows: Array) -> Self:
        points = self.points[rows]
        return replace(self, points=points, scores=self.scores[rows] if self.operator.degree else points)

    def at(self, rows: Array | slice = slice(None)) -> Coefficients:
        return self.operator.at(self.manifold, self.points[rows], self.scores[rows])


def _linear_factors(x: Coefficients, y: Coefficients) -> tuple[Array, Array]:
    """Two matrices whose rows' inner products are 8·(tr Pₓ + bₓ·(x - y))."""
    own = x.trace + row_dot(x.drift, x.position - y.position[0])
    return 8 * np.column_stack([own, x.drift]), np.column_stack(
        [np.ones(len(y.drift)), y.position[0] - y.position]
    )


def pair_terms(degree: int, x: Coefficients, y: Coefficients) -> tuple[Array, Terms]:
    """The squared distances s, and the terms cⱼ in h = Σ cⱼ·f⁽ʲ⁾(s) for any kernel profile f."""
    if degree == 0:
        return squared_distances(x.position, y.position), [1.0]
    distance, coupling, product, square_x, square_y = x.pairs(y, degree)
    if degree == 1:
        return distance, [x.drift @ y.drift.T, np.multiply(coupling, 2, out=coupling), -4 * product]
    # Constants go into the thin factors, and sums are made in place: each pass over a tile counts.
    (x_own, y_other), (y_own, x_other) = _linear_factors(x, y), _linear_factors(y, x)
    alpha, beta = x_own @ y_other.T, x_other @ y_own.T
    second = alpha * beta
    second *= 1 / 16
    second -= np.multiply(coupling, 8, out=coupling)
    third = np.multiply(alpha, square_y, out=alpha)
    third += np.multiply(beta, square_x, out=beta)
    third += np.multiply(product, 32, out=beta)
    fourth = np.multiply(square_x, square_y, out=coupling)
    fourth *= 16
    return distance, [0.0, -2 * x.drift @ y.drift.T, second, third, fourth]


def gram(kernel: Kernel, degree: int, x: Coefficients, y: Coefficients) -> Array:
    """h between two sets of points. At degree 0 this is the kernel itself, not yet centred."""
    return kernel.combine(*pair_terms(degree, x, y))


def gram_diagonal(kernel: Kernel, degree: int, x: Coefficients) -> Array:
    """h(x, x) at each point."""
    drifts = row_dot(x.drift, x.drift)
    terms: list[Terms] = [
        [1.0],
        [drifts, -2 * x.square_trace],
        [0.0, -2 * drifts, 8 * x.square_trace + 4 * x.trace**2],
    ]
    return kernel.combine(np.zeros(len(drifts)), terms[degree])


def gram_matrix(kernel: Kernel, x: ScoredPoints, y: ScoredPoints) -> Array:
    """The whole matrix, filled tile by tile. If y is x, half of the tiles are mirrored."""
    matrix = np.empty((len(x), len(y)))
    columns = [(start, y.at(slice(start, start + TILE))) for start in range(0, len(y), TILE)]
    for top in range(0, len(x), TILE):
        rows = columns[top // TILE][1] if y is x else x.at(slice(top, top + TILE))
        for left, other in columns[top // TILE if y is x else 0 :]:
            matrix[top : top + TILE, left : left + TILE] = tile = gram(kernel, x.operator.degree, rows, other)
            if y is x:
                matrix[left : left + TILE, top : top + TILE] = tile.T
    return matrix


def pivoted_cholesky(matrix: Array, tolerance: float) -> tuple[Array, Array]:
    """A factor F, (n, rank), with FFᵀ ≈ matrix, and the pivots: F[pivots] is lower triangular.

    The rank is the least that leaves out under `tolerance` of the trace.
    """
    trace = np.trace(matrix)
    factor, order, rank, _ = dpstrf(matrix, lower=1, tol=tolerance * trace / len(matrix))
    factor = np.tril(factor[:, :rank])
    left_out = trace - np.cumsum(row_dot(factor.T, factor.T))
    rank = min(rank, int(np.sum(left_out > tolerance * trace)) + 1)
    return factor[np.argsort(order), :rank], order[:rank] - 1
