"""Stein's identity on a manifold with a boundary: every field is weighted to vanish there."""

from collections.abc import Callable
from typing import Self

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.coefficients import Coefficients, Expansion, Pairs
from manifoldstein.geometry.manifold import Manifold

ON_THE_EDGE = 1e-10  # the value that an edge function is taken to have on and beyond the edge


def edge_weight(edges: Array) -> Array:
    """w = 1/Σ(1/eⱼ), shape (n,): a smooth stand-in for the least of the edge functions."""
    return np.asarray(1 / np.sum(1 / np.maximum(edges, ON_THE_EDGE), axis=1))


def log_weight_gradient(edges: Array, slopes: Array) -> Array:
    """∇log w, (n, R), from the edge functions' own gradients, (n, R, k)."""
    shares = edge_weight(edges)[:, None] / np.maximum(edges, ON_THE_EDGE) ** 2
    return np.asarray(np.einsum("nrk,nk->nr", slopes, shares))


class Weighted(Coefficients):
    """An operator for the density w·p, times w: P → wP and b → wb + P∇w."""

    def __init__(self, inner: Coefficients, weight: Array) -> None:
        self.inner, self.weight = inner, weight[:, None]
        self.position, self.drift = inner.position, self.weight * inner.drift
        self.trace, self.square_trace = weight * inner.trace, weight**2 * inner.square_trace

    def apply(self, vectors: Array) -> Array:
        return np.asarray(self.weight * self.inner.apply(vectors))

    def apply_transposed(self, vectors: Array) -> Array:
        return np.asarray(self.weight * self.inner.apply_transposed(vectors))

    def expansion(self) -> Expansion | None:
        inner = self.inner.expansion()
        return inner and Expansion(inner.values * self.weight.T, inner.matrices)

    def rescaled(self, scales: Array) -> Coefficients:
        return Weighted(self.inner.rescaled(scales), self.weight[:, 0])

    def pairs(self, other: Self, degree: int) -> Pairs:
        distance, coupling, product, square_x, square_y = self.inner.pairs(other.inner, degree)
        both = self.weight * other.weight.T
        if degree == 2:
            square_x, square_y = self.weight * square_x, other.weight.T * square_y
        return Pairs(distance, both * coupling, both * product, square_x, square_y)


def confined(
    manifold: Manifold,
    coefficients: Callable[[Array, Array], Coefficients],
    points: Array,
    scores: Array,
    steps: Array | None = None,
) -> Coefficients:
    """`coefficients(points, scores)`, weighted to vanish on the manifold's edges if it has any."""
    edges = manifold.edges(points)
    if not edges.shape[1]:
        return coefficients(points, scores)
    steps = manifold.difference_steps(points) if steps is None else steps
    slopes = manifold.coordinate_derivatives(manifold.edges, points, steps)[0]
    tilt = log_weight_gradient(edges, slopes).reshape(scores.shape)
    return Weighted(coefficients(points, scores + tilt), edge_weight(edges))
