"""Points written as angles."""

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.data.forms.form import Form, RowError
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle, Torus, cos_sin


class Angles(Form):
    @property
    def radians(self) -> float:
        return super().radians * (2 if self.name == "axial-angles" else 1)

    def read(self, values: Array) -> tuple[Manifold, Array]:
        manifold = Circle() if values.shape[1] == 1 else Torus(values.shape[1])
        return manifold, manifold.pack(values * self.radians)

    def write(self, points: Array) -> Array:
        return self.in_range(flatten(points))


class TwoAngles(Form):
    """A direction, a line, or a plane by its pole."""

    @property
    def _pole_offset(self) -> float | None:
        """From a plane's bearing to that of its downward pole."""
        return {"strike-dip": -np.pi / 2, "dipdir-dip": np.pi}.get(self.name)

    @property
    def _is_axial(self) -> bool:
        return self.name not in ("latlon", "decinc", "radec")

    @property
    def _tilt_column(self) -> int:
        return 0 if self.name == "latlon" else 1

    @property
    def _tilt_radians(self) -> float:
        """Beside a right ascension in hours, the declination is in degrees."""
        return np.pi / 180 if self.units == "hours" else self.radians

    @property
    def measure(self) -> str:
        return "in hours and degrees" if self.units == "hours" else super().measure

    def read(self, values: Array) -> tuple[Manifold, Array]:
        tilt, most = values[:, self._tilt_column], np.pi / 2 / self._tilt_radians
        least, slack = -most if self._pole_offset is None else 0, 1e-3 / self._tilt_radians
        if (stray := (tilt > most + slack) | (tilt < least - slack)).any():
            raise RowError(
                stray,
                f"has the {self.roles[self._tilt_column]} {tilt[stray][0]:g}, which is not from {least:.3g} "
                f"to {most:.3g}. The columns must be the {' and then the '.join(self.roles)}.",
            )
        return (Projective if self._is_axial else Sphere)(2), self.to_points(values)

    def to_points(self, values: Array) -> Array:
        bearing = values[:, 1 - self._tilt_column] * self.radians
        tilt = values[:, self._tilt_column] * self._tilt_radians
        if self._pole_offset is not None:
            bearing, tilt = bearing + self._pole_offset, np.pi / 2 - tilt
        points = np.empty((len(values), 3))
        (north, east), (across, points[:, 2]) = cos_sin(bearing), cos_sin(tilt)
        np.multiply(across, north, out=points[:, 0])
        np.multiply(across, east, out=points[:, 1])
        return points

    def write(self, points: Array) -> Array:
        x, y, z = (np.where(points[:, 2:] < 0, -points, points) if self._is_axial else points).T
        bearing, tilt = np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
        if self._pole_offset is not None:
            bearing, tilt = bearing - self._pole_offset, np.pi / 2 - tilt
        columns = [self.in_range(bearing), tilt / self._tilt_radians]
        return np.column_stack(columns[:: -1 if self.name == "latlon" else 1])
