"""Poses as robotics writes them: 4 × 4 matrices, or SciPy's RigidTransform."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.manifold import TOLERANCE
from manifoldstein.tensors import plain


def are_poses(x: Any) -> bool:
    if isinstance(x, list):
        return bool(x) and all(getattr(pose, "shape", None) == (4, 4) for pose in x)
    return hasattr(x, "translation") or tuple(getattr(x, "shape", ()))[1:] == (4, 4)


def pose_parts(x: Any) -> tuple[Array, Array]:
    """The rotations and the translations of the matrices [[R, t], [0, 1]]."""
    matrices = np.asarray(x.as_matrix() if hasattr(x, "as_matrix") else plain(x), dtype=float).reshape(
        -1, 4, 4
    )
    faulty = ~(np.abs(matrices[:, 3] - [0, 0, 0, 1]) <= TOLERANCE).all(axis=1)
    if faulty.any():
        raise ValueError(
            f"Row {faulty.argmax()} is not a pose: its matrix ends in {matrices[faulty.argmax(), 3]}, not in "
            "[0 0 0 1]. If the translation stands there, transpose each matrix."
        )
    return matrices[:, :3, :3], matrices[:, :3, 3]
