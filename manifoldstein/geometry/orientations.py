"""Crystal orientations: rotations modulo a point group."""

from functools import cache

import numpy as np
from numpy.polynomial import Legendre

from manifoldstein.arrays import Array, flatten, normalize, row_dot
from manifoldstein.geometry.coefficients import Coefficients, Fields
from manifoldstein.geometry.derived import Derived
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.point_groups import rotations_of, standard_name

TURNS = np.cross(np.eye(3), np.eye(3)[:, None])  # TURNS[a] @ v is the cross product of axis a with v


class _Harmonics:
    """The spherical harmonics of one degree, summed over the directions equivalent to a crystal axis."""

    def __init__(self, group: Array, axis: Array, degree: int) -> None:
        self.degree, self.polynomial = degree, Legendre.basis(degree)
        orbit = group @ axis
        cosines = orbit @ orbit.T if degree % 2 else np.abs(orbit @ orbit.T)
        self.orbit = orbit[np.unique(np.argmax(cosines > 1 - 1e-9, axis=1))]
        # Zonal harmonics about enough nodes span them all. `basis` makes them orthonormal.
        size = 2 * degree + 1
        self.nodes = normalize(np.random.default_rng(0).standard_normal((size + 4, 3)))
        cosines = self.nodes @ self.nodes.T
        values, vectors = np.linalg.eigh(self.polynomial(cosines))
        self.basis = vectors[:, -size:] / np.sqrt(values[-size:])
        # A turn of the sample acts linearly on the harmonics, through these generators.
        changes = self.polynomial.deriv()(cosines) * (self.nodes @ TURNS.swapaxes(1, 2) @ self.nodes.T)
        self.generators = self.basis.T @ changes @ self.basis

    def __call__(self, points: Array) -> Array:
        cosines = flatten(points) @ np.kron(self.nodes, self.orbit).T
        values = self.polynomial(cosines).reshape(len(points), len(self.nodes), len(self.orbit))
        return np.asarray(values.sum(axis=2) @ self.basis)


def _telling_axes(symmetry: str, group: Array) -> list[tuple[Array, int]]:
    """Crystal axes, each with a degree, whose harmonics together have just this symmetry."""
    x, y, z = np.eye(3)
    if symmetry in "TOI":
        smallest_turn = group[np.argsort(np.trace(group, axis1=1, axis2=2))[-2]]
        return [(normalize(flatten(TURNS) @ smallest_turn.ravel()), {"T": 3, "O": 4, "I": 6}[symmetry])]
    fold = int(symmetry[1:].rstrip("xy"))
    if fold > 2:
        return [(z, 1 if symmetry[0] == "C" else 2), (y if symmetry == "D3y" else x, fold)]
    return [(axis, 1 if np.allclose(group @ axis, axis) else 2) for axis in (x, y, z)]


@cache
def _group_and_harmonics(symmetry: str) -> tuple[Array, list[_Harmonics]]:
    group = rotations_of(symmetry)
    group.flags.writeable = False
    parts = [_Harmonics(group, *axis) for axis in _telling_axes(symmetry, group)]
    speeds = [np.sum((part(np.eye(3)[None]) @ part.generators) ** 2, axis=(1, 2)) for part in parts]
    # A turn by a small angle t about any axis moves a matrix by √2·t.
    for part, weight in zip(parts, np.linalg.lstsq(np.transpose(speeds), np.full(3, 2.0))[0], strict=True):
        part.basis *= np.sqrt(weight)
    return group, parts


class Orientations(Derived):
    """What ``SpecialOrthogonal(3, symmetry=...)`` returns: `rotations`, which is SO(3), modulo a group.

    A point is a matrix X that takes crystal to sample coordinates. X and X·S are one point, for
    each S in `group`. The embedding is by invariant harmonics, weighted to keep short distances.

    The group is named as by SciPy, or by a Hermann-Mauguin symbol such as "m-3m". Its main axis is z.
    The two-fold axis is z in "C2" and x in "D3"; "C2x", "C2y" and "D3y" put it elsewhere.
    """

    def __init__(self, rotations: Manifold, symmetry: str) -> None:
        super().__init__(rotations)
        self.symmetry = standard_name(symmetry)
        self.group, self._parts = _group_and_harmonics(self.symmetry)

    def __repr__(self) -> str:
        return f"SpecialOrthogonal(3, symmetry={self.symmetry!r})"

    def embed(self, x: Array) -> Array:
        return np.hstack([part(self.pack(x)) for part in self._parts])

    def reduce(self, x: Array) -> Array:
        """Each orientation as its equivalent with the smallest angle of rotation."""
        points = self.pack(x)
        traces = flatten(points) @ flatten(self.group.swapaxes(1, 2)).T
        return np.asarray(points @ self.group[traces.argmax(axis=1)])

    def written_like(self, points: Array, examples: Array) -> Array:
        return self.reduce(points)

    def aliases(self, points: Array) -> list[tuple[Array, str]]:
        rule = f"symmetric under the group {self.symmetry}: it differs between X and X @ S"
        return [(points @ turn, rule) for turn in self.group]

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        values = [(part, part(points)) for part in self._parts]
        tangents = np.concatenate([value @ part.generators for part, value in values], axis=2).swapaxes(0, 1)
        laplacian = np.hstack([-part.degree * (part.degree + 1) / 2 * value for part, value in values])
        slopes = flatten(scores @ points.swapaxes(1, 2)) @ flatten(TURNS).T
        drift = laplacian + row_dot(tangents.swapaxes(1, 2), slopes[:, None]) / 2
        position = np.hstack([value for _, value in values])
        return Fields(position, tangents.swapaxes(1, 2) @ tangents / 2, drift)
