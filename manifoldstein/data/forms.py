"""The forms in which people write points, and the way from each to a manifold and back."""

import re
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, normalize, row_dot
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import SpecialOrthogonal, Stiefel
from manifoldstein.geometry.torus import Circle, Torus

TURNS = {"degrees": 360.0, "radians": 2 * np.pi}
SLACK = 0.02  # off unit length, which allows for entries with two decimals


class RowError(ValueError):
    """A fault in one row. A reader puts the file's line in place of the row."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(row, fault)
        self.row, self.fault = int(row), fault

    def __str__(self) -> str:
        return f"Row {self.row} {self.fault}"


@dataclass(frozen=True)
class Form(ABC):
    name: str
    convention: str
    roles: tuple[str, ...] = ()  # what each column is; empty if their number is free
    angular: bool = False
    units: str | None = None
    signed: bool = False  # whether angles are written about 0, and not from 0
    symmetry: str | None = None

    @abstractmethod
    def read(self, values: Array) -> tuple[Manifold, Array]:
        """The manifold and the points for rows of values."""

    def to_points(self, values: Array) -> Array:
        """The points of `read`. A row that is out of range or off length is projected, and not refused."""
        return self.read(values)[1]

    @abstractmethod
    def write(self, points: Array) -> Array:
        """The rows of values for points."""

    @property
    def turn(self) -> float:
        if self.units not in TURNS:
            raise ValueError(f"The units of {self.name} must be 'degrees' or 'radians', not {self.units!r}.")
        return TURNS[self.units]

    @property
    def radians(self) -> float:
        """The radians on the manifold in one unit."""
        return 2 * np.pi / self.turn

    def in_range(self, angles: Array) -> Array:
        """Radians as the user's angles."""
        start = -np.pi if self.signed else 0.0
        return np.asarray(((angles - start + 1e-12) % (2 * np.pi) + start - 1e-12).clip(start) / self.radians)


class Numbers(Form):
    def read(self, values: Array) -> tuple[Manifold, Array]:
        return Euclidean(values.shape[1]), values

    def write(self, points: Array) -> Array:
        return flatten(points)


class Angles(Form):
    @property
    def radians(self) -> float:
        return super().radians * (2 if self.name == "axial-angles" else 1)

    def read(self, values: Array) -> tuple[Manifold, Array]:
        manifold = Circle() if values.shape[1] == 1 else Torus(values.shape[1])
        return manifold, manifold.pack(values * self.radians)

    def write(self, points: Array) -> Array:
        return self.in_range(flatten(points))


def _cos_sin(angles: Array) -> tuple[Array, Array]:
    """Both from the tangent of the half angle, which is as exact and takes half the time."""
    half = np.tan(0.5 * angles)
    scale = 2 / (1 + half * half)
    half *= scale
    scale -= 1
    return scale, half


class TwoAngles(Form):
    """A direction, a line, or a plane by its pole."""

    @property
    def _pole_offset(self) -> float | None:
        """From a plane's bearing to that of its downward pole."""
        return {"strike-dip": -np.pi / 2, "dipdir-dip": np.pi}.get(self.name)

    @property
    def _is_axial(self) -> bool:
        return self.name not in ("latlon", "decinc")

    def read(self, values: Array) -> tuple[Manifold, Array]:
        _, tilt = (values * self.radians).T[:: -1 if self.name == "latlon" else 1]
        least = -np.pi / 2 if self._pole_offset is None else 0
        for row in np.flatnonzero((tilt > np.pi / 2 + 1e-3) | (tilt < least - 1e-3))[:1]:
            role = self.roles[self.name != "latlon"]
            raise RowError(
                row,
                f"has the {role} {tilt[row] / self.radians:g}, which is not from {least / self.radians:.3g} "
                f"to {self.turn / 4:.3g}. --columns must give the {' and then the '.join(self.roles)}; "
                "if the value stands for none, name it with --missing.",
            )
        return (Projective if self._is_axial else Sphere)(2), self.to_points(values)

    def to_points(self, values: Array) -> Array:
        bearing, tilt = (values * self.radians).T[:: -1 if self.name == "latlon" else 1]
        if self._pole_offset is not None:
            bearing, tilt = bearing + self._pole_offset, np.pi / 2 - tilt
        points = np.empty((len(values), 3))
        (north, east), (across, points[:, 2]) = _cos_sin(bearing), _cos_sin(tilt)
        np.multiply(across, north, out=points[:, 0])
        np.multiply(across, east, out=points[:, 1])
        return points

    def write(self, points: Array) -> Array:
        x, y, z = (np.where(points[:, 2:] < 0, -points, points) if self._is_axial else points).T
        bearing, tilt = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
        if self._pole_offset is not None:
            bearing, tilt = bearing - self._pole_offset, np.pi / 2 - tilt
        columns = [self.in_range(bearing), tilt / self.radians]
        return np.column_stack(columns[:: -1 if self.name == "latlon" else 1])


def _lengths(values: Array, any_length: bool) -> Array:
    lengths = np.sqrt(row_dot(values, values))
    stray = ~(np.abs(lengths - 1) <= SLACK)
    # One long row among unit vectors is a mistake, and no choice of scale.
    if any_length and stray.mean() > 0.5:
        stray = (lengths == 0) | np.isinf(lengths)
    for row in np.flatnonzero(stray)[:1]:
        fault = "and so no direction" if lengths[row] == 0 else "and not 1"
        raise RowError(row, f"has length {lengths[row]:.4g}, {fault}. Check --columns and --missing.")
    return np.asarray(lengths)


def _nonzero(values: Array) -> Array:
    """Coarse rounding can leave a row of zeros, to which every unit vector is equally near."""
    return np.where(values.any(axis=1, keepdims=True), values, np.eye(1, values.shape[1]))


class Vectors(Form):
    def to_points(self, values: Array) -> Array:
        return normalize(_nonzero(values))

    def read(self, values: Array) -> tuple[Manifold, Array]:
        if values.shape[1] < 2:
            raise ValueError(f"{self.name} needs two columns or more. Choose them with --columns.")
        space = Projective if self.name == "axes" else Sphere
        return space(values.shape[1] - 1), np.divide(
            values, _lengths(values, any_length=True)[:, None], order="C"
        )

    def write(self, points: Array) -> Array:
        return points


class Rotations(Form):
    """Whatever SciPy's Rotation converts."""

    @property
    def _sequence(self) -> str:
        return "ZXZ" if self.name == "bunge" else self.name.removeprefix("euler-")

    def read(self, values: Array) -> tuple[Manifold, Array]:
        if not self.angular:
            _lengths(values, any_length=False)
        return SpecialOrthogonal(3, self.symmetry), self.to_points(values)

    def to_points(self, values: Array) -> Array:
        from scipy.spatial.transform import Rotation

        if not self.angular:
            rotations = Rotation.from_quat(_nonzero(values), scalar_first=self.roles[0] == "w")
        elif self.name == "rotvec":
            rotations = Rotation.from_rotvec(values * self.radians)
        else:
            rotations = Rotation.from_euler(self._sequence, values * self.radians)
        return np.asarray(rotations.as_matrix())

    def write(self, points: Array) -> Array:
        from scipy.spatial.transform import Rotation

        rotations = Rotation.from_matrix(points)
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
        return (SpecialOrthogonal(d) if d == k else Stiefel(d, k)).project(points)

    def read(self, values: Array) -> tuple[Manifold, Array]:
        gap, points = self._shaped(values)
        for row in np.flatnonzero(~(gap <= SLACK))[:1]:
            raise RowError(row, f"is off being orthonormal by {gap[row]:.3g}. Check the order of --columns.")
        _, d, k = points.shape
        for row in np.flatnonzero(np.linalg.det(points) < 0)[:1] if d == k else ():
            raise RowError(row, "is a reflection, not a rotation. Check the order of --columns.")
        manifold = SpecialOrthogonal(d, self.symmetry) if d == k else Stiefel(d, k)
        return manifold, manifold.project(points)

    def write(self, points: Array) -> Array:
        return flatten(points if self.name == "matrix" else points.transpose(0, 2, 1))


_ALL: list[Form] = [
    Angles("angles", "angles, with compass words clockwise from north", angular=True),
    Angles("axial-angles", "undirected angles, which are doubled for the test", angular=True),
    TwoAngles("latlon", "latitude north and longitude east", ("latitude", "longitude"), True),
    TwoAngles("decinc", "declination, and inclination downwards", ("declination", "inclination"), True),
    Vectors("xyz", "directions of vectors"),
    Vectors("axes", "vectors without sign"),
    TwoAngles("trend-plunge", "lines by trend, and plunge downwards", ("trend", "plunge"), True),
    TwoAngles("strike-dip", "planes by strike and dip (right-hand rule)", ("strike", "dip"), True),
    TwoAngles("dipdir-dip", "planes by dip direction and dip", ("dip direction", "dip"), True),
    Rotations("quaternion-wxyz", "quaternions with the scalar first", tuple("wxyz")),
    Rotations("quaternion-xyzw", "quaternions with the scalar last", tuple("xyzw")),
    Rotations("euler-SEQ", "Euler angles: euler-ZYX about moving axes, euler-zyx about fixed ones"),
    Rotations("bunge", "Bunge's Euler angles, from crystal to sample", ("phi1", "Phi", "phi2"), True),
    Rotations("rotvec", "rotation vectors, axis times angle", tuple("xyz"), True),
    Matrices("matrix", "rotation matrices, row by row"),
    Matrices("frame", "orthonormal frames, vector by vector"),
    Numbers("euclidean", "plain numbers"),
]
FORMS = {form.name: form for form in _ALL}


def form_named(name: Any, units: str | None = None, symmetry: str | None = None) -> Form:
    if re.fullmatch(r"euler-(?!.*(.)\1)([xyz]{3}|[XYZ]{3})", str(name)):
        axes = name[-3:]
        kind = "moving (intrinsic)" if axes.isupper() else "fixed (extrinsic)"
        roles = tuple(f"angle about {axis}" for axis in axes.lower())
        form: Form = Rotations(name, f"Euler angles about the {kind} axes {', '.join(axes)}", roles, True)
    elif name in FORMS and name != "euler-SEQ":
        form = FORMS[name]
    else:
        near = [f"{key} ({form.convention})" for key, form in FORMS.items() if key[:4] == str(name)[:4]]
        raise ValueError(f"Say what a row is, with --as and one of: {', '.join(near or FORMS)}.")
    if name == "bunge" and not symmetry:
        raise ValueError(
            "Crystal orientations need --symmetry: O for cubic, D6 hexagonal, D4 tetragonal, D3 trigonal, "
            "D2 orthorhombic, C2 monoclinic, C1 none."
        )
    if symmetry and not isinstance(form, Rotations | Matrices):
        raise ValueError(f"--symmetry is for rotations, not for {name}.")
    return replace(form, units=units, symmetry=symmetry)


@dataclass(frozen=True)
class Notation:
    """How a file wrote its points, from which a test knows how they were rounded."""

    form: Form
    steps: Array  # each column's last digit or stated resolution, in its own units; 0 if unknown
    stated: bool = False  # whether the steps are the user's word, and not only what the digits show
    rounding: str = "nearest"  # or "floor", for values that were cut off, as clock times are
