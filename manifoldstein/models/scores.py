"""Derives the score from a log density, and the log density from a score."""

from collections.abc import Callable
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, flatten, row_dot
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.sampling import SamplingError


def _autograd_score(manifold: Manifold, log_density: Callable[[Any], Any], points: Array) -> Array:
    from autograd import grad  # slow to import, and built-in models never need it

    # autograd can take a Python call for every entry before it fails, so a few rows go first.
    if len(points) > 64 and np.isnan(_autograd_score(manifold, log_density, points[:4])).all():
        return np.full(points.shape, np.nan)

    def total(x: Any) -> Any:
        # The second term keeps autograd from warning of a function that seems not to depend on x.
        return log_density(manifold.unpack(x)).sum() + 0 * x.sum()

    try:
        return np.array(grad(total)(points.copy()), dtype=float).reshape(points.shape)
    except Exception:  # autograd fails in many ways on SciPy calls and plain NumPy
        return np.full(points.shape, np.nan)


def _short_moves(manifold: Manifold, points: Array) -> Array:
    steps = manifold.difference_steps(points).reshape(-1, *manifold.shape)
    return np.asarray(steps * np.random.default_rng(0).uniform(-1, 1, points.shape))


def round_off(manifold: Manifold, function: Function, points: Array) -> float:
    """About how much of a function's values is noise. A fourth difference leaves nothing else."""
    move = _short_moves(manifold, points)
    values = np.array([flatten(function(manifold.project(points + t * move))) for t in range(-2, 3)])
    return float(np.quantile(np.abs(np.diff(values, 4, axis=0)[0]).max(axis=1), 0.75)) / 8


def score_errors(
    manifold: Manifold, log_density: Function, points: Array, scores: Array, stretch: float = 1
) -> Array:
    """For each row, the relative gap between the score and a difference of `stretch` usual steps."""
    move = stretch * _short_moves(manifold, points)

    def value_at(t: float) -> Array:
        moved = manifold.project(points + t * move)
        return np.column_stack([log_density(moved), flatten(moved)])

    far_back, back, ahead, far_ahead = map(value_at, (-2, -1, 1, 2))
    slopes = (8 * (ahead - back) - (far_ahead - far_back)) / 12
    predicted = row_dot(flatten(scores), slopes[:, 1:])
    size = np.abs(slopes[:, 0])
    typical = np.median(np.nan_to_num(size)) + 1e-7 * (1 + np.abs(ahead[:, 0]))
    return np.asarray(np.abs(predicted - slopes[:, 0]) / (size + typical))


def needs_differences(
    manifold: Manifold, traced: Callable[[Any], Any], log_density: Function, points: Array
) -> bool:
    """Whether autograd fails at most of these points."""
    with np.errstate(all="ignore"):
        errors = score_errors(manifold, log_density, points, _autograd_score(manifold, traced, points))
    return not np.median(errors) <= 1e-6


def derive_score(
    manifold: Manifold, traced: Callable[[Any], Any], log_density: Function, points: Array
) -> Array:
    """The score by autograd in the rows where differences confirm it, and by differences elsewhere.

    autograd silently drops the gradient of some plain NumPy calls, so every row is checked.
    `traced` is the user's own function, and `log_density` the same on packed points.
    """
    with np.errstate(all="ignore"):
        scores = _autograd_score(manifold, traced, points)
        wrong = ~np.isfinite(flatten(scores)).all(axis=1)
        if not wrong.all():
            wrong |= score_errors(manifold, log_density, points, scores) > 1e-6
        if wrong.any():
            steps = np.broadcast_to(manifold.difference_steps(points), flatten(points).shape)[wrong]
            slopes = manifold.coordinate_derivatives(log_density, points[wrong], steps)[0]
            scores[wrong] = slopes.reshape(-1, *manifold.shape)
    return scores


def integrate_score(manifold: Manifold, score: Function, points: Array) -> Array:
    """log p up to a constant: the integral of the score along straight lines in the chart."""
    line = manifold.to_chart(points) - 1

    def slope(t: float) -> Array:
        back, here, ahead = (
            manifold.pack(manifold.from_chart(1 + (t + shift) * line)) for shift in (-1e-5, 0, 1e-5)
        )
        return row_dot(flatten(score(here)), flatten(ahead - back) / 2e-5)

    previous = np.full(len(points), np.inf)
    for count in (8, 16, 64, 256):
        nodes, weights = np.polynomial.legendre.leggauss(count)
        total = np.asarray(sum(w / 2 * slope((1 + t) / 2) for t, w in zip(nodes, weights, strict=True)))
        near_peak = total >= total.max() - 30
        if np.abs(total - previous)[near_peak].max(initial=0) < 0.01:
            return total
        previous = total
    raise SamplingError("The score is too rough to integrate. Give the model a log_density too.")
