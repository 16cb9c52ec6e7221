"""Hyperbolic space and positive definite matrices, each embedded by its logarithm at the origin."""

from abc import abstractmethod

import numpy as np

from manifoldstein.arrays import Array, flatten, positive_integer, row_dot
from manifoldstein.geometry.coefficients import Coefficients, Fields
from manifoldstein.geometry.manifold import TOLERANCE, Manifold


def _shrinkage(r: Array) -> Array:
    """r/sinh r: how much the logarithm shortens a sideways step at distance r."""
    r = np.maximum(np.abs(r), 1e-100)
    return np.asarray(2 * r * np.exp(-r) / -np.expm1(-2 * r))


def _outward_drift(r: Array) -> Array:
    """coth r - r/sinh² r: what each sideways direction adds to the Laplacian of the logarithm."""
    far = np.where(np.abs(r) > 1e-3, r, 1)
    return np.asarray(np.where(np.abs(r) > 1e-3, 1 / np.tanh(far) - _shrinkage(far) ** 2 / far, 2 * r / 3))


def symmetric_basis(d: int) -> Array:
    """An orthonormal basis of the symmetric d × d matrices, one flattened matrix a row."""
    rows, columns = np.triu_indices(d)
    basis = np.eye(d * d)[rows * d + columns] + np.eye(d * d)[columns * d + rows]
    return np.asarray(basis / np.linalg.norm(basis, axis=1, keepdims=True))


class _Logarithmic(Manifold):
    """The chart covers the whole space, and is the embedding too."""

    @abstractmethod
    def drift(self, points: Array, scores: Array) -> Array: ...

    def embed(self, x: Array) -> Array:
        return self.to_chart(x)

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        theta = self.to_chart(points)
        return Fields(theta, self.inverse_metric(theta), self.drift(points, scores))


class Hyperboloid(_Logarithmic):
    """Hyperbolic space: the points with x₀ > 0 and x₀² - x₁² - … = 1.

    A sample has shape (n, dim + 1). The distance between x and y is arccosh(x₀y₀ - x₁y₁ - …). Kernels act
    on the logarithm at (1, 0, …): the vector that has a point's direction and distance from there.

    Parameters
    ----------
    dim : int
        2 for the hyperbolic plane.

    References
    ----------
    Lee (2018). Introduction to Riemannian Manifolds, second edition. Springer.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> ms.Hyperboloid(2).embed([[np.cosh(3), np.sinh(3), 0]]).round(6).tolist()
    [[3.0, 0.0]]
    """

    def __init__(self, dim: int) -> None:
        self.dim = positive_integer(dim, "dim")
        self.shape = (self.dim + 1,)

    def __repr__(self) -> str:
        return f"Hyperboloid({self.dim})"

    def _polar(self, vectors: Array) -> tuple[Array, Array]:
        length = np.linalg.norm(vectors, axis=1, keepdims=True)
        return length, vectors / np.maximum(length, 1e-300)

    def from_chart(self, theta: Array) -> Array:
        r, direction = self._polar(theta)
        return np.hstack([np.cosh(r), np.sinh(r) * direction])

    def to_chart(self, x: Array) -> Array:
        sinh, direction = self._polar(self.pack(x)[:, 1:])
        return np.asarray(np.arcsinh(sinh) * direction)

    def inverse_metric(self, theta: Array) -> Array:
        r, direction = self._polar(theta)
        radial = direction[:, :, None] * direction[:, None]
        return np.asarray(radial + _shrinkage(r)[:, :, None] ** 2 * (np.eye(self.dim) - radial))

    def log_jacobian(self, theta: Array) -> Array:
        return np.asarray((1 - self.dim) * np.log(_shrinkage(np.linalg.norm(theta, axis=1))))

    def refuse_strays(self, points: Array) -> None:
        height = np.sqrt(1 + row_dot(points[:, 1:], points[:, 1:]))
        for row in np.flatnonzero(np.abs(points[:, 0] / height - 1) > TOLERANCE)[:1]:
            raise ValueError(
                f"Row {row} is not a point of {self}: its first entry is {points[row, 0]:.6g}, but "
                f"must be √(1 + the sum of the other entries' squares) = {height[row]:.6g}."
            )

    def drift(self, points: Array, scores: Array) -> Array:
        sinh, direction = self._polar(points[:, 1:])
        r, along = np.arcsinh(sinh), row_dot(scores[:, 1:], direction)[:, None]
        radial = along * points[:, :1] + scores[:, :1] * sinh + (self.dim - 1) * _outward_drift(r)
        return np.asarray(radial * direction + _shrinkage(r) * (scores[:, 1:] - along * direction))


def _spectrum(matrices: Array) -> tuple[Array, Array]:
    """Eigenvalues and vectors. A matrix that has overflowed gets NaN, where LAPACK would raise."""
    if matrices.shape[1] == 2:  # many times faster than LAPACK
        a, b, _, c = flatten(matrices).T
        radius, angle = np.hypot((a - c) / 2, b), np.arctan2(2 * b, a - c) / 2
        cos, sin = np.cos(angle), np.sin(angle)
        values = (a + c)[:, None] / 2 + np.outer(radius, [-1, 1])
        return values, np.column_stack([-sin, cos, cos, sin]).reshape(-1, 2, 2)
    finite = np.asarray(np.isfinite(matrices).all(axis=(1, 2)))
    values, axes = np.linalg.eigh(np.where(finite[:, None, None], matrices, 0))
    return np.where(finite[:, None], values, np.nan), axes


def _compose(values: Array, axes: Array) -> Array:
    return np.asarray(axes * values[:, None] @ axes.swapaxes(1, 2))


def _half_gaps(logs: Array) -> Array:
    return np.asarray((logs[:, :, None] - logs[:, None]) / 2)


class SPDMatrices(_Logarithmic):
    """Symmetric positive definite matrices, shape (n, d, d), with the affine-invariant metric.

    The volume is dX / det(X)^((d + 1)/2). So a log density over the entries, such as SciPy's
    Wishart, needs (d + 1)/2 · log det X added. Kernels act on the matrix logarithm.

    Parameters
    ----------
    d : int
        The number of rows and of columns.

    References
    ----------
    Pennec, Fillard and Ayache (2006). A Riemannian framework for tensor computing. International Journal of
    Computer Vision 66, 41-66.

    Examples
    --------
    A matrix's distance from the identity is the length of the logarithms of its eigenvalues.

    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> tensor = np.diag(np.exp([3.0, 4.0]))
    >>> round(float(np.linalg.norm(ms.SPDMatrices(2).embed([tensor]))), 6)
    5.0
    """

    def __init__(self, d: int) -> None:
        self.d = positive_integer(d, "d")
        self.dim, self.shape, self._basis = d * (d + 1) // 2, (d, d), symmetric_basis(d)

    def __repr__(self) -> str:
        return f"SPDMatrices({self.d})"

    def _logs(self, theta: Array) -> tuple[Array, Array]:
        return _spectrum((theta @ self._basis).reshape(-1, *self.shape))

    def from_chart(self, theta: Array) -> Array:
        logs, axes = self._logs(theta)
        return _compose(np.exp(logs), axes)

    def to_chart(self, x: Array) -> Array:
        values, axes = _spectrum(self.pack(x))
        return np.asarray(flatten(_compose(np.log(values), axes)) @ self._basis.T)

    def inverse_metric(self, theta: Array) -> Array:
        logs, axes = self._logs(theta)
        turned = axes.swapaxes(1, 2)[:, None] @ self._basis.reshape(-1, *self.shape) @ axes[:, None]
        root = (turned * _shrinkage(_half_gaps(logs))[:, None]).reshape(len(theta), self.dim, self.d**2)
        return np.asarray(root @ root.swapaxes(1, 2))

    def log_jacobian(self, theta: Array) -> Array:
        return np.asarray(-np.log(_shrinkage(_half_gaps(self._logs(theta)[0]))).sum(axis=(1, 2)) / 2)

    def project(self, x: Array) -> Array:
        points = self.pack(x)
        return np.asarray((points + points.swapaxes(1, 2)) / 2)

    def refuse_strays(self, points: Array) -> None:
        skew = np.abs(points - points.swapaxes(1, 2)).max(axis=(1, 2), initial=0)
        for row in np.flatnonzero(skew > TOLERANCE * np.abs(points).max(axis=(1, 2), initial=0))[:1]:
            raise ValueError(f"Row {row} is not a point of {self}: it is off symmetry by {skew[row]:.3g}.")
        values = np.linalg.eigvalsh(self.project(points))
        for row in np.flatnonzero(values[:, 0] <= 1e-14 * values[:, -1])[:1]:
            raise ValueError(
                f"Row {row} is not positive definite: its eigenvalues run from {values[row, 0]:.3g} "
                f"to {values[row, -1]:.3g}. A covariance needs more observations than variables."
            )

    def difference_steps(self, points: Array) -> Array:
        # Entry (i, j) can move by about 1/√(X⁻¹ᵢᵢ·X⁻¹ⱼⱼ) before the matrix leaves the cone.
        reach = np.diagonal(np.linalg.inv(points), axis1=1, axis2=2) ** -0.5
        return 1e-3 * flatten(reach[:, :, None] * reach[:, None])

    def uphill(self, points: Array, gradients: Array) -> Array:
        theta = self.to_chart(points)
        step = 1e-6 / (np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-100)
        return np.asarray((self.from_chart(theta + step * gradients) - points) / step[:, :, None])

    def drift(self, points: Array, scores: Array) -> Array:
        values, axes = _spectrum(points)
        gaps, stretched = _half_gaps(np.log(values)), axes * np.sqrt(values)[:, None]
        inner = _shrinkage(gaps) * (stretched.swapaxes(1, 2) @ scores @ stretched)
        inner += np.eye(self.d) * _outward_drift(gaps).sum(axis=2)[:, None] / 2
        return np.asarray(flatten(axes @ inner @ axes.swapaxes(1, 2)) @ self._basis.T)
