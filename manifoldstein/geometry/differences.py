"""Derivatives by central differences, which work on any function a user writes."""

from collections.abc import Callable

import numpy as np

from manifoldstein.arrays import Array, flatten


def along_curve(value_at: Callable[[float], Array], centre: Array, step: Array) -> tuple[Array, Array]:
    """First and second derivatives, to fourth order, of a function along a curve.

    `value_at(t)` is the function, shape (n, q), at t times `step`, shape (n,) or (),
    along the curve, and `centre` is its value at 0.
    """
    far_back, back, ahead, far_ahead = (value_at(t) - centre for t in (-2, -1, 1, 2))
    width = np.reshape(step, (-1, 1))
    first = (8 * (ahead - back) - (far_ahead - far_back)) / (12 * width)
    second = (16 * (ahead + back) - (far_ahead + far_back)) / (12 * width**2)
    return first, second


def coordinate_spread(points: Array) -> Array:
    """A robust length for each coordinate, by which to scale a step."""
    flat = flatten(points)[:: 1 + len(points) // 1000]
    spread = np.median(np.abs(flat - np.median(flat, axis=0)), axis=0)
    return np.where(spread > 0, spread, 1.0)
