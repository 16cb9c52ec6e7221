"""Checks that what a user wrote is a continuous density, as Stein's identity needs."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, spread_rows
from manifoldstein.geometry.boundary import edge_weight
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.sampling import where_inside
from manifoldstein.models.scores import round_off, score_errors
from manifoldstein.tensors import plain

MOST_PROBED = 200_000  # coordinates, in the search for places where the density is cut off


def require_functions(owner: str, **functions: Any) -> None:
    if all(function is None for function in functions.values()):
        raise ValueError(f"{owner} needs a log_density or a score, as a function of a sample, or a sampler.")
    for name, function in functions.items():
        if function is not None and not callable(function):
            raise ValueError(f"{name} must be a function, not {function!r}.")


def one_number_a_row(log_densities: Any, n: int) -> Array:
    values = np.asarray(plain(log_densities), dtype=float)
    if values.size != n:
        raise ValueError(
            f"The log density must return one number a row, shape ({n},), "
            f"not {values.shape}. It is given the whole sample at once."
        )
    return values.reshape(n)


def check_aliases(manifold: Manifold, function: Function, what: str, points: Array) -> None:
    """Refuse a function that depends on how a point is written."""
    rows = np.sort(spread_rows(len(points), 16))
    values = function(points[rows]).reshape(len(rows), -1)
    for alias, rule in manifold.aliases(points[rows]):
        gap = np.abs(function(alias).reshape(values.shape) - values).max(axis=1)
        tolerance = 1e-6 * (1 + np.abs(values).max())
        if (gap > tolerance).any():  # as it is in single precision
            tolerance += 30 * max(round_off(manifold, function, part) for part in (points[rows], alias))
        if (gap > tolerance).any():
            index = np.argmax(gap > tolerance)
            raise ValueError(
                f"The density is not {rule} (in row {rows[index]} its {what} differs by "
                f"{gap[index]:.3g}). Write it as a function of the point, such as cos(x - mu) "
                "for an angle or (x @ mu) ** 2 for an axis."
            )


def check_gradient(manifold: Manifold, log_density: Function, points: Array, scores: Array) -> None:
    """Refuse scores that are not the gradient of the log density."""
    error = np.median(score_errors(manifold, log_density, points, scores))
    if not error > 1e-3:
        return
    if round_off(manifold, log_density, points) > 1e-10 * (1 + np.abs(log_density(points)).max()):
        # Single precision needs longer steps, which then feel the bends and kinks of a network.
        with np.errstate(all="ignore"):
            errors = [np.median(score_errors(manifold, log_density, points, scores, s)) for s in (20, 400)]
        if (error := np.nanmin([error, *errors])) < 0.02:
            return
    raise ValueError(
        f"The score is not the gradient of the log density: they differ by {error:.1%}. "
        "Mend it, or leave it out to have it derived."
    )


def _heights(manifold: Manifold, log_density: Function, theta: Array) -> Array:
    """The log density at chart coordinates, made to fade towards a region's edge, and -inf beyond."""
    with np.errstate(all="ignore"):
        points = manifold.pack(manifold.from_chart(theta))
        inside = np.isfinite(manifold.embed(points)).all(axis=1) & manifold.contains(points)
        values = where_inside(log_density, points, inside)
        if (edges := manifold.edges(points)).shape[1]:
            values = values + 2 * np.log(edge_weight(edges))
    return np.where(np.isfinite(values), values, -np.inf)


def _lines_to_voids(manifold: Manifold, log_density: Function, theta: Array, n: int) -> tuple[Array, Array]:
    """Short lines from rows to places where the density has vanished: the rows, and half of each line.

    A hole that few of n points would fall in does little harm, so the search grows with n.
    """
    rng, count = np.random.default_rng(0), int(np.clip(3 * n, 1000, MOST_PROBED // manifold.dim + 1000))
    starts, sizes = rng.integers(len(theta), size=count), np.geomspace(0.03, 3, count)[:, None]
    moves = sizes * theta.std(axis=0) * rng.standard_normal((count, manifold.dim))
    heights = _heights(manifold, log_density, theta[starts] + moves)
    void = np.flatnonzero(~(heights > np.median(_heights(manifold, log_density, theta[:100])) - 100))
    with np.errstate(all="ignore"):
        void = void[manifold.contains(manifold.from_chart(theta[starts[void]] + moves[void]))][:8]
    return starts[void], moves[void] / 2


def check_continuous(manifold: Manifold, log_density: Function, points: Array) -> None:
    """Refuse a density that jumps on lines through the data: along the chart's axes, and to any cut."""
    rows = spread_rows(len(points), 1000)
    theta = manifold.to_chart(points[rows])
    reach = np.where(manifold.chart_angles, 3.2, 2 * np.ptp(theta[:64], axis=0))
    axes = np.resize(spread_rows(manifold.dim, 8), min(8, 3 * manifold.dim))
    starts = np.resize(np.arange(len(rows)), len(axes))
    near_voids, halves = _lines_to_voids(manifold, log_density, theta, len(points))
    centres = np.vstack([theta[starts], theta[near_voids] + halves])
    spans, starts = np.vstack([np.eye(manifold.dim)[axes] * reach, halves]), np.r_[starts, near_voids]
    lines, peak = np.arange(len(starts)), -np.inf
    for count in (256, 16, 16, 16, 16, 16, 16, 16):
        grid = centres[:, None] + np.linspace(-1, 1, count + 1)[:, None] * spans[:, None]
        values = _heights(manifold, log_density, grid.reshape(-1, manifold.dim)).reshape(len(lines), -1)
        with np.errstate(all="ignore"):
            peak = np.maximum(peak, values.max(axis=1, keepdims=True))
            bends = np.nan_to_num(np.abs(np.diff(np.exp(values - peak), 2)))
        # Zoom in on the sharpest bend: that of a smooth density or a kink fades, a jump stays.
        centres, spans = grid[lines, bends.argmax(axis=1) + 1], spans * 2 / count
        if bends.max() < 0.01:
            return
    line = bends.max(axis=1).argmax()
    place = np.round(manifold.pack(manifold.from_chart(centres[line : line + 1]))[0], 4).tolist()
    raise ValueError(
        f"The density jumps by {bends.max():.0%} of its height near {place}, on a line through row "
        f"{rows[starts[line]]}. Stein tests need a continuous density: one that is periodic in "
        "its angles without being wrapped, and is not cut off. Declare a cut as a Region, such as "
        "Region.box(0, np.inf), and give that as the model's manifold."
    )
