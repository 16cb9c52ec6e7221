"""Checks of parameters, and the steps that keep each kind of parameter valid.

A move takes a value and a step of the same shape. A step of 1 is a large change.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from manifoldstein.arrays import Array, normalize, parameter
from manifoldstein.geometry.manifold import TOLERANCE
from manifoldstein.geometry.torus import wrap

Move: TypeAlias = Callable[[Array, Array], Array]


def angle_parameter(value: Any, name: str, shape: tuple[int | None, ...]) -> Array:
    angles = parameter(value, name, shape)
    if (np.abs(angles) > 4 * np.pi).any():
        raise ValueError(f"{name} = {value!r} looks like degrees. Give it in radians.")
    return angles


def unit_parameter(value: Any, name: str, size: int | None = None) -> Array:
    vector = parameter(value, name, (size,))
    length = np.linalg.norm(vector)
    if abs(length - 1) > TOLERANCE:
        raise ValueError(f"{name} must be a unit vector, but has length {length:.6g}.")
    return np.asarray(vector / length)


def symmetric_parameter(value: Any, name: str, size: int | None = None) -> Array:
    """The symmetric part, which is all that a quadratic form sees."""
    size = size or len(parameter(value, name, (None, None)))
    matrix = parameter(value, name, (size, size))
    return np.asarray((matrix + matrix.T) / 2)


def is_positive_definite(cov: Array) -> bool:
    variances = np.diag(cov)
    if (variances <= 0).any():
        return False
    return bool(np.linalg.eigvalsh(cov / np.sqrt(np.outer(variances, variances)))[0] > 1e-12)


def covariance_parameter(value: Any, name: str, size: int | None = None) -> Array:
    cov = symmetric_parameter(value, name, size)
    if np.abs(cov - value).max() > 1e-8 * cov.max() or not is_positive_definite(cov):
        raise ValueError(f"{name} must be symmetric and positive definite.")
    return cov


def move_angle(value: Array, step: Array) -> Array:
    return wrap(value + step)


def move_real(value: Array, step: Array) -> Array:
    return np.asarray(value + (1 + np.abs(value).max()) * step)


def move_size(value: Array, step: Array) -> Array:
    """For a concentration. Its root moves, so that a search can come to rest at 0."""
    return np.asarray((np.sqrt(value) + np.sqrt(1 + value) * step) ** 2)


def move_unit(value: Array, step: Array) -> Array:
    return normalize(value + step - (step @ value) * value)


def move_covariance(value: Array, step: Array) -> Array:
    root = np.linalg.cholesky(value) @ (np.diag(np.exp(np.diag(step))) + np.tril(step, -1))
    return np.asarray(root @ root.T)
