"""The angle and the direction from one angle, direction, axis or rotation to others."""

import numpy as np
from scipy.spatial.transform import Rotation

from manifoldstein.arrays import Array
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sphere import UnitVectors
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.geometry.torus import Circle, wrap


def is_rotations(manifold: Manifold) -> bool:
    return isinstance(manifold, SpecialOrthogonal | Orientations) and manifold.dim == 3


def has_turns(manifold: Manifold) -> bool:
    return isinstance(manifold, Circle | UnitVectors) or is_rotations(manifold)


def turns(manifold: Manifold, centre: Array, points: Array) -> Array:
    """The logarithm at `centre`: a vector for each point, as long as the angle to it in radians.

    For unit vectors it is a tangent vector. For rotations it is the rotation vector of X·centreᵀ.
    """
    if isinstance(manifold, Circle):
        return wrap(points - centre)[:, None]
    if is_rotations(manifold):
        relative = centre.T @ points
        if isinstance(manifold, Orientations):
            relative = manifold.reduce(relative)
        return np.asarray(Rotation.from_matrix(relative).as_rotvec() @ centre.T)
    if isinstance(manifold, Projective):
        points = np.where((points @ centre)[:, None] < 0, -points, points)
    cosines = points @ centre
    across = points - np.outer(cosines, centre)
    opposite = (np.linalg.norm(across, axis=1) < 1e-12) & (cosines < 0)
    if opposite.any():  # every direction leads there
        across[opposite] = 1e-12 * np.linalg.svd(centre[None])[2][-1]
    sines = np.linalg.norm(across, axis=1)
    return np.asarray(across * (np.arctan2(sines, cosines) / np.maximum(sines, 1e-300))[:, None])


def turned(manifold: Manifold, centre: Array, vectors: Array) -> Array:
    """The inverse of `turns`."""
    if isinstance(manifold, Circle):
        return np.asarray(centre + vectors[:, 0])
    if is_rotations(manifold):
        return np.asarray(Rotation.from_rotvec(vectors).as_matrix() @ centre)
    angles = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(np.cos(angles) * centre + np.sinc(angles / np.pi) * vectors)


def angle_between(manifold: Manifold, first: Array, second: Array) -> float | None:
    """In radians, or None where the manifold has no one angle."""
    return float(np.linalg.norm(turns(manifold, first, second[None]))) if has_turns(manifold) else None
