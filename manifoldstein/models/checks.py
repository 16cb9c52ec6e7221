"""Checks that what a user wrote is a continuous density, as Stein's identity needs."""

import numpy as np

from manifoldstein.arrays import Array, Function, spread_rows
from manifoldstein.geometry.manifold import Manifold


def check_aliases(manifold: Manifold, function: Function, what: str, points: Array) -> None:
    """Refuse a function that depends on how a point is written."""
    rows = np.sort(spread_rows(len(points), 16))
    values = function(points[rows]).reshape(len(rows), -1)
    for alias, rule in manifold.aliases(points[rows]):
        gap = np.abs(function(alias).reshape(values.shape) - values).max(axis=1)
        for index in np.flatnonzero(gap > 1e-6 * (1 + np.abs(values).max()))[:1]:
            raise ValueError(
                f"The density is not {rule} (in row {rows[index]} its {what} differs by "
                f"{gap[index]:.3g}). Write it as a function of the point, such as cos(x - mu) "
                "for an angle or (x @ mu) ** 2 for an axis."
            )


def check_continuous(manifold: Manifold, log_density: Function, points: Array) -> None:
    """Refuse a density that jumps or is cut off on lines through the data along the chart's axes."""
    rows = spread_rows(len(points), 64)
    theta = manifold.to_chart(points[rows])
    reach = np.where(manifold.chart_angles, 3.2, 2 * np.ptp(theta, axis=0))
    axes = np.resize(spread_rows(manifold.dim, 8), min(8, 3 * manifold.dim))
    starts = np.resize(np.arange(len(rows)), len(axes))
    centres, spans = theta[starts], np.eye(manifold.dim)[axes] * reach
    lines, peak = np.arange(len(axes)), -np.inf
    for count in (256, 16, 16, 16, 16, 16, 16, 16):
        grid = centres[:, None] + np.linspace(-1, 1, count + 1)[:, None] * spans[:, None]
        with np.errstate(all="ignore"):
            probes = manifold.pack(manifold.from_chart(grid.reshape(-1, manifold.dim)))
            values = log_density(probes)
            counted = np.isfinite(values) & np.isfinite(manifold.embed(probes)).all(axis=1)
            values = np.where(counted, values, -np.inf).reshape(len(lines), -1)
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
        "its angles without being wrapped, and is not cut off anywhere."
    )
