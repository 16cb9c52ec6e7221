"""Subspaces."""

import numpy as np

from manifoldstein.arrays import Array, Seed, flatten, positive_integer
from manifoldstein.geometry.coefficients import Coefficients, Fields
from manifoldstein.geometry.hyperbolic import symmetric_basis
from manifoldstein.geometry.manifold import TOLERANCE, Submanifold
from manifoldstein.geometry.projective import projector_tangent
from manifoldstein.geometry.stiefel import Stiefel


def _projectors(frames: Array) -> Array:
    return np.asarray(frames @ frames.swapaxes(1, 2))


class Grassmannian(Submanifold):
    """The k-dimensional subspaces of R^d, each written as its orthogonal projector.

    A sample has shape (n, d, d). The span of orthonormal columns X is the point XXᵀ. Kernels act on its
    entries, and the metric is theirs. The chart takes the span of the columns of [I; A] to A.

    Parameters
    ----------
    d : int
        The dimension of the whole space.
    k : int
        That of the subspaces, less than d.

    References
    ----------
    Chikuse (2003). Statistics on Special Manifolds. Springer.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> frames = ms.Stiefel(4, 2).random_uniform(5, rng=0)
    >>> planes = ms.Grassmannian(4, 2)
    >>> planes.check(frames @ frames.swapaxes(1, 2)).shape, planes.dim
    ((5, 4, 4), 4)
    """

    compact = True

    def __init__(self, d: int, k: int) -> None:
        self.d, self.k = positive_integer(d, "d", least=2), positive_integer(k, "k")
        if k >= d:
            raise ValueError(f"Grassmannian(d, k) needs k < d, not d = {d} and k = {k}.")
        self.dim, self.shape = k * (d - k), (d, d)
        self._stiefel, self._basis = Stiefel(d, k), symmetric_basis(d)

    def __repr__(self) -> str:
        return f"Grassmannian({self.d}, {self.k})"

    def _frames(self, points: Array) -> Array:
        return np.asarray(np.linalg.eigh(points + points.swapaxes(1, 2))[1][:, :, -self.k :])

    def from_chart(self, theta: Array) -> Array:
        top = np.broadcast_to(np.eye(self.k), (len(theta), self.k, self.k))
        return _projectors(np.linalg.qr(np.hstack([top, theta.reshape(-1, self.d - self.k, self.k)]))[0])

    def to_chart(self, x: Array) -> Array:
        top, bottom = np.split(self._frames(self.pack(x)), [self.k], axis=1)
        return flatten(bottom @ np.linalg.pinv(top))

    def inverse_metric(self, theta: Array) -> Array:
        slopes = theta.reshape(-1, self.d - self.k, self.k)
        rows, columns = (
            np.eye(part.shape[1]) + _projectors(part) for part in (slopes, slopes.swapaxes(1, 2))
        )
        return np.asarray(np.einsum("nac,nbd->nabcd", rows, columns / 2)).reshape(-1, self.dim, self.dim)

    def embed(self, x: Array) -> Array:
        return np.asarray(flatten(self.pack(x)) @ self._basis.T)

    def project(self, x: Array) -> Array:
        return _projectors(self._frames(self.pack(x)))

    def random_uniform(self, n: int, rng: Seed = None) -> Array:
        return _projectors(self._stiefel.random_uniform(n, rng))

    def random_move(self, points: Array, size: Array, rng: np.random.Generator) -> Array:
        return _projectors(self._stiefel.random_move(self._frames(points), size, rng))

    def refuse_strays(self, points: Array) -> None:
        gap = np.abs(self.project(points) - points).max(axis=(1, 2), initial=0)
        for row in np.flatnonzero(gap > 2 * TOLERANCE)[:1]:
            raise ValueError(
                f"Row {row} is off being a projector of rank {self.k} by {gap[row]:.3g}. "
                f"For orthonormal columns X, the point of {self} is X @ X.T."
            )

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        position = flatten(points)
        units = np.broadcast_to(self._basis[:, None], (len(self._basis), *position.shape))
        fields = projector_tangent(position, units) @ self._basis.T
        drift = projector_tangent(position, flatten(scores)) + self.k * np.eye(self.d).ravel()
        return Fields(self.embed(points), fields.swapaxes(0, 1), (drift - self.d * position) @ self._basis.T)
