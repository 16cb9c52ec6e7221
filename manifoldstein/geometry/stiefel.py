"""Orthonormal frames and rotations."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed, flatten, normalize, positive_integer, row_dot
from manifoldstein.geometry.coefficients import Coefficients, Orthonormal, Round, Roundness, frame_tangent
from manifoldstein.geometry.frames import Frames
from manifoldstein.geometry.manifold import TOLERANCE
from manifoldstein.geometry.orientations import Orientations


def _rotation_tangent(position: Array, vectors: Array) -> Array:
    matrices = vectors.reshape(*vectors.shape[:-1], 3, 3)
    return frame_tangent(position.reshape(-1, 3, 3), matrices).reshape(vectors.shape)


ROTATIONS_OF_SPACE = Roundness(squared_radius=2, eigenvalue=1, overlap=(1, 1), tangent_part=_rotation_tangent)


def _gram(frames: Array, others: Array) -> Array:
    if frames.strides[0] == frames.itemsize:  # stored by columns
        return np.asarray(np.einsum("nda,ndb->nab", frames, others))
    return np.asarray(np.ascontiguousarray(frames.transpose(0, 2, 1)) @ others)


def _determinants(matrices: Array) -> Array:
    if matrices.shape[1] != 3:
        return np.asarray(np.linalg.det(matrices))
    (a, b, c), (d, e, f), (g, h, i) = matrices.transpose(1, 2, 0)
    return np.asarray(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))


def orthogonal_part(vectors: Array, columns: list[Array]) -> Array:
    """Each vector without its components along the orthonormal `columns`, each (n, d)."""
    for column in columns:
        vectors = vectors - row_dot(column, vectors)[:, None] * column
    return vectors


class OrthonormalMatrices(Frames):
    """d × k matrices with XᵀX = I, with the metric of the Frobenius norm."""

    def project(self, x: Array) -> Array:
        frames, identity = self.pack(x), np.eye(self.k)
        # Newton's iteration for the polar factor is many times faster than an SVD a point.
        for _ in range(5):
            error = _gram(frames, frames) - identity
            worst = np.abs(error).max(initial=0) * self.k
            if worst < 1e-14:
                return frames
            if worst > 0.5:
                break
            frames = frames @ (identity - error / 2)
            if worst < 1e-8:
                return frames
        left, _, right = np.linalg.svd(frames, full_matrices=False)
        if self.k == self.d:
            left[:, :, -1] *= np.linalg.det(left @ right)[:, None]
        return np.asarray(left @ right)

    def random_uniform(self, n: int, rng: Seed = None) -> Array:
        columns: list[Array] = []
        for vectors in np.random.default_rng(rng).standard_normal((self.k, n, self.d)):
            columns.append(normalize(orthogonal_part(vectors, columns * 2)))  # twice, for round-off
        frames = np.stack(columns, axis=2)
        if self.k == self.d:
            frames[:, :, -1] *= np.sign(np.linalg.det(frames))[:, None]
        return frames

    def refuse_strays(self, points: Array) -> None:
        # An entry of XᵀX - I is about twice the distance to the manifold.
        gap = np.abs(_gram(points, points) - np.eye(self.k)).max(axis=(1, 2), initial=0) / 2
        for row in np.flatnonzero(gap > TOLERANCE * (1 + TOLERANCE))[:1]:
            raise ValueError(
                f"Row {row} is not a point of {self}: its columns are off being orthonormal by "
                f"{gap[row]:.3g}, and at most {TOLERANCE} is taken for rounding. "
                "Check the order of the entries."
            )

    def uphill(self, points: Array, gradients: Array) -> Array:
        return frame_tangent(points, gradients.reshape(points.shape))

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        gradient = frame_tangent(points, scores)
        laplacian = -(self.d - (self.k + 1) / 2) * points
        if self.shape == (3, 3):
            return Round(flatten(points), flatten(gradient), flatten(laplacian), ROTATIONS_OF_SPACE)
        return Orthonormal(points, gradient + laplacian)


class Stiefel(OrthonormalMatrices):
    """Frames: the d × k matrices X with XᵀX = I, for k < d.

    A sample has shape (n, d, k). Kernels act on the entries, and the metric is theirs. The dimension is
    dk - k(k + 1)/2. For square matrices see `SpecialOrthogonal`.

    Parameters
    ----------
    d : int
        The length of each column.
    k : int
        The number of orthonormal columns.

    References
    ----------
    Chikuse (2003). Statistics on Special Manifolds. Springer.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> frame = ms.Stiefel(4, 2).random_uniform(1, rng=0)[0]
    >>> np.allclose(frame.T @ frame, np.eye(2)), ms.Stiefel(4, 2).dim
    (True, 5)
    """

    def __init__(self, d: int, k: int) -> None:
        d, k = positive_integer(d, "d", least=2), positive_integer(k, "k")
        if k >= d:
            raise ValueError(
                f"Stiefel(d, k) needs k < d, not d = {d} and k = {k}. "
                "For square matrices use SpecialOrthogonal(d)."
            )
        super().__init__(d, k, (d, k))

    def __repr__(self) -> str:
        return f"Stiefel({self.d}, {self.k})"


class SpecialOrthogonal(OrthonormalMatrices):
    """Rotations of R^d: the d × d matrices X with XᵀX = I and det X = 1.

    A sample has shape (n, d, d), or is a SciPy `Rotation`. Kernels act on the entries, and the metric is
    theirs, so a turn by a small angle t has the length √2·t.

    Parameters
    ----------
    d : int
        3 for rotations of space.
    symmetry : str, optional
        For crystal orientations (d = 3): a point group, such as "O" or "m-3m" (cubic), or "D6" or "6/mmm"
        (hexagonal). A point is then the matrix X that takes crystal to sample coordinates, X and X @ S are
        one point for each S in the group, and kernels act on harmonics that have this symmetry.

    References
    ----------
    Chikuse (2003). Statistics on Special Manifolds. Springer.

    Hielscher and Lippert (2021). Locally isometric embeddings of quotients of the rotation group modulo
    finite symmetries. Journal of Multivariate Analysis 185.

    Examples
    --------
    Two rotations that differ by a quarter turn are the same orientation of a cubic crystal.

    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> from scipy.spatial.transform import Rotation
    >>> turns = Rotation.from_rotvec([[0, 0, 10], [0, 0, 100]], degrees=True)
    >>> np.allclose(*ms.SpecialOrthogonal(3).embed(turns))
    False
    >>> np.allclose(*ms.SpecialOrthogonal(3, symmetry="O").embed(turns))
    True
    """

    symmetry: str | None = None

    def __new__(cls, d: int = 3, symmetry: str | None = None) -> Any:
        if symmetry is None:
            return super().__new__(cls)
        if d != 3:
            raise ValueError(f"A symmetry is for rotations of space, d = 3, not d = {d!r}.")
        return crystal_orientations(symmetry)

    def __init__(self, d: int, symmetry: str | None = None) -> None:
        d = positive_integer(d, "d", least=2)
        super().__init__(d, d, (d, d))

    def __repr__(self) -> str:
        return f"SpecialOrthogonal({self.d})"

    def pack(self, x: Any) -> Array:
        return super().pack(x.as_matrix() if hasattr(x, "as_matrix") else x)

    def refuse_strays(self, points: Array) -> None:
        super().refuse_strays(points)
        for row in np.flatnonzero(_determinants(points) < 0)[:1]:
            raise ValueError(
                f"Row {row} is a reflection (determinant -1), not a rotation. "
                "Check the handedness of the frame: swapping two columns, or negating one, turns it."
            )


def crystal_orientations(symmetry: str) -> Orientations:
    return Orientations(SpecialOrthogonal(3), symmetry)
