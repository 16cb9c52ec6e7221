"""Euclidean space."""

import numpy as np

from manifoldstein.arrays import Array, flatten, positive_integer
from manifoldstein.geometry.coefficients import Coefficients, Flat
from manifoldstein.geometry.manifold import Submanifold


class FlatManifold(Submanifold):
    """A manifold whose points are their own chart coordinates, with the identity metric."""

    def __init__(self, dim: int) -> None:
        self.dim = positive_integer(dim, "dim")
        self.shape = (self.dim,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dim})"

    def from_chart(self, theta: Array) -> Array:
        return self.pack(theta)

    def to_chart(self, x: Array) -> Array:
        return flatten(self.pack(x))

    def inverse_metric(self, theta: Array) -> Array:
        return np.broadcast_to(np.eye(self.dim), (len(theta), self.dim, self.dim))

    def log_jacobian(self, theta: Array) -> Array:
        return np.zeros(len(theta))


class Euclidean(FlatManifold):
    """Plain numbers: R^dim, with the usual distance and volume.

    A sample has shape (n, dim), or (n,) when dim is 1. Kernels act on the coordinates themselves. Default
    tests first put the columns on one scale, so that their units do not matter.

    Parameters
    ----------
    dim : int
        The number of columns.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> ms.Euclidean(1).check([0.5, 2.0, -1.0]).shape
    (3, 1)
    """

    def embed(self, x: Array) -> Array:
        return self.pack(x)

    def refuse_strays(self, points: Array) -> None:
        """Every finite row is a point."""

    def uphill(self, points: Array, gradients: Array) -> Array:
        return gradients

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        return Flat(points, scores)
