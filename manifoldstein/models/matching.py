"""The terms of score matching, a fit that needs no normalising constant."""

import numpy as np

from manifoldstein.arrays import Array, Function
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold


def _in_chunks(rows: Rows) -> list[Rows]:
    length = 1 + 100_000 // rows.points[0].size
    return [rows.take(slice(start, start + length)) for start in range(0, len(rows), length)]


def matching_terms(manifold: Manifold, values: Function, rows: Rows) -> tuple[Array, Array]:
    """The gradient at each point, (n, q), of the objective ½|∇log p|² + Δlog p, and its total curvature.

    `values` gives log p in its first column and the derivatives of log p in the parameters in the
    others. The curvature, (q, q), is exact where log p is linear in the parameters.
    """
    terms, curvature = [], np.zeros(())
    for chunk in _in_chunks(rows):
        gradient, laplacian = manifold.calculus(values, chunk.points)
        terms.append(laplacian[:, 1:] + np.einsum("nr,nrq->nq", gradient[:, :, 0], gradient[:, :, 1:]))
        slopes = gradient[:, :, 1:]
        curvature = curvature + np.tensordot(chunk.weighted(slopes), slopes, ((0, 1), (0, 1)))
    return np.concatenate(terms), curvature


def matching_objective(log_density: Function, sample: Sample) -> float:
    """The mean of ½|∇log p|² + Δlog p."""

    def total(chunk: Rows) -> Array:
        gradient, laplacian = sample.manifold.calculus(log_density, chunk.points)
        return chunk.total(np.sum(gradient[:, :, 0] ** 2, axis=1) / 2 + laplacian[:, 0])

    return float(sample.mean(lambda rows: np.sum([total(chunk) for chunk in _in_chunks(rows)])))
