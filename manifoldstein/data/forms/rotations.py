"""Rotations and frames as they are written."""

import warnings

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.data.forms.form import SLACK, Form, RowError
from manifoldstein.data.forms.vectors import checked_lengths, nonzero
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.stiefel import SpecialOrthogonal, Stiefel


def _directed(form: Form, matrices: Array) -> Array:
    """The matrices of the rows as those of the points, and the other way round."""
    return matrices.transpose(0, 2, 1) if form.inverse else matrices


class Rotations(Form):
    """Whatever SciPy's Rotation converts."""

    @property
    def _sequence(self) -> str:
        return "ZXZ" if self.name == "bunge" else self.name.removeprefix("euler-")

    def read(self, values: Array) -> tuple[Manifold, Array]:
        if not self.angular:
            checked_lengths(values, any_length=False)
        return SpecialOrthogonal(3, self.symmetry), self.to_points(values)

    def to_points(self, values: Array) -> Array:
        from scipy.spatial.transform import Rotation

        if not self.angular:
            rotations = Rotation.from_quat(nonzero(values), scalar_first=self.roles[0] == "w")
        elif self.name == "rotvec":
            rotations = Rotation.from_rotvec(values * self.radians)
        else:
            rotations = Rotation.from_euler(self._sequence, values * self.radians)
        return _directed(self, rotations.as_matrix())

    def write(self, points: Array) -> Array:
        from scipy.spatial.transform import Rotation

        rotations = Rotation.from_matrix(_directed(self, points))
        if not self.angular:
            return np.asarray(rotations.as_quat(canonical=True, scalar_first=self.roles[0] == "w"))
        if self.name == "rotvec":
            return np.asarray(rotations.as_rotvec() / self.radians)
        with warnings.catch_warnings(action="ignore"):  # in gimbal lock the angles are still right
            angles = rotations.as_euler(self._sequence)
        angles[:, ::2] = self.in_range(angles[:, ::2]) * self.radians
        return np.asarray(angles / self.radians)


class Matrices(Form):
    def _shaped(self, values: Array) -> tuple[Array, Array]:
        """How far each matrix is from being orthonormal, and the matrices."""
        n, size = values.shape
        if self.name == "matrix":
            shapes = [values.reshape(n, d, d) for d in range(2, size) if d * d == size]
        else:
            counts = [k for k in range(2, size) if size % k == 0 and k * k <= size]
            shapes = [values.reshape(n, k, size // k).transpose(0, 2, 1) for k in counts]
        if not shapes:
            raise ValueError(f"{size} columns cannot be read as a {self.name}. Choose them with --columns.")
        # Twelve numbers are three vectors of four or two of six, and only one reading is orthonormal.
        gaps = [np.abs(x.transpose(0, 2, 1) @ x - np.eye(x.shape[2])).max(axis=(1, 2)) / 2 for x in shapes]
        return min(zip(gaps, shapes, strict=True), key=lambda pair: float(np.median(pair[0])))

    def to_points(self, values: Array) -> Array:
        _, points = self._shaped(values)
        _, d, k = points.shape
        return (SpecialOrthogonal(d) if d == k else Stiefel(d, k)).project(_directed(self, points))

    def read(self, values: Array) -> tuple[Manifold, Array]:
        gap, points = self._shaped(values)
        if (stray := ~(gap <= SLACK)).any():
            raise RowError(stray, f"is off being orthonormal by {gap[stray][0]:.3g}.")
        _, d, k = points.shape
        if d == k and (stray := np.linalg.det(points) < 0).any():
            raise RowError(stray, "is a reflection, not a rotation.")
        manifold = SpecialOrthogonal(d, self.symmetry) if d == k else Stiefel(d, k)
        return manifold, manifold.project(_directed(self, points))

    def write(self, points: Array) -> Array:
        points = _directed(self, points)
        return flatten(points if self.name == "matrix" else points.transpose(0, 2, 1))
