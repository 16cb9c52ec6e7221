"""Rivals for each row from a bare density: Markov chains that are exchangeable with the row itself.

A reversible chain runs from the row to a hub, and each rival runs as far from that hub. If the row came
from its law, it is exchangeable with its rivals however slowly the chains mix (Besag and Clifford, 1989).
"""

from dataclasses import replace

import numpy as np

from manifoldstein.arrays import Array, spread_rows
from manifoldstein.data.rows import Rows
from manifoldstein.geometry.differences import coordinate_spread
from manifoldstein.geometry.torus import wrap
from manifoldstein.models.conditional.laws import RowLaws, repeated
from manifoldstein.models.sampling.chart import with_angles_wrapped
from manifoldstein.progress import progress

SIZES = np.geomspace(1e-5, 3, 19)  # of a step
TUNING_ROWS = 50
TRIES = 8
MOST_STEPS = 200


class _Walk:
    """Random-walk Metropolis steps, each row under its own law."""

    def __init__(self, laws: RowLaws, points: Array, rng: np.random.Generator) -> None:
        self.laws, self.manifold, self.rng = laws, laws.manifold, rng
        if not self.manifold.compact:
            self.units = np.where(
                self.manifold.chart_angles, 1, coordinate_spread(self.manifold.to_chart(points))
            )

    def _propose(self, points: Array, sizes: Array) -> tuple[Array, Array]:
        """Moved points, and the log ratio of the volume elements: -inf for a move that is no point."""
        manifold = self.manifold
        if manifold.compact:
            moved = manifold.random_move(points, sizes, self.rng)
            return moved, np.where(manifold.contains(moved), 0, -np.inf)
        theta = manifold.to_chart(points)
        target = theta + sizes[:, None] * self.units * self.rng.standard_normal(theta.shape)
        moved = with_angles_wrapped(manifold, manifold.pack(manifold.from_chart(target)))
        gap = manifold.to_chart(moved) - target
        gap = np.abs(np.where(manifold.chart_angles, wrap(gap), gap))
        inside = (gap <= 1e-6 * (1 + np.abs(target))).all(axis=1) & manifold.contains(moved)
        change = manifold.log_jacobian(np.where(inside[:, None], target, theta)) - manifold.log_jacobian(
            theta
        )
        return moved, np.where(inside, change, -np.inf)

    def attempt(self, rows: Rows, heights: Array, sizes: Array) -> tuple[Array, Array, Array]:
        """Proposals, their log densities, and which are accepted."""
        with np.errstate(all="ignore"):
            moved, change = self._propose(rows.points, sizes)
            outside = ~np.isfinite(change)
            moved[outside] = rows.points[outside]
            new = self.laws.log_density_of(replace(rows, points=moved))
            accept = np.isfinite(new) & (new - heights + change > -self.rng.standard_exponential(len(rows)))
        return moved, new, accept

    def good_sizes(self, rows: Rows) -> Array:
        """For some of the rows, the longest step of which about a third are accepted."""
        few = rows.take(spread_rows(len(rows), TUNING_ROWS))
        copies = TRIES * len(SIZES)
        trials = repeated(few, copies, np.concatenate([few.points] * copies))
        heights = np.tile(self.laws.log_density_of(few), copies)
        accepted = self.attempt(trials, heights, np.repeat(SIZES, TRIES * len(few)))[2]
        good = accepted.reshape(len(SIZES), TRIES, len(few)).mean(axis=1) > 0.35
        return np.asarray(SIZES[np.maximum(good.sum(axis=0) - 1, 0)])

    def run(self, rows: Rows, sizes: Array, steps: int) -> Array:
        """Step sizes are drawn from those of all rows: a row's own would depend on where it lies."""
        rows = replace(rows, points=rows.points.copy())
        heights = self.laws.log_density_of(rows).copy()
        with progress("Running a chain for each row", "steps", steps) as bar:
            for _ in range(steps):
                moved, new, accept = self.attempt(rows, heights, self.rng.choice(sizes, len(rows)))
                rows.points[accept], heights[accept] = moved[accept], new[accept]
                bar.update()
        return rows.points


def exchangeable_rivals(laws: RowLaws, rows: Rows, copies: int, rng: np.random.Generator) -> Array:
    """`copies` points for each row, in the order of `draw_like`."""
    walk, steps = _Walk(laws, rows.points, rng), min(15 + 15 * laws.manifold.dim, MOST_STEPS)
    sizes = walk.good_sizes(rows)
    hubs = walk.run(rows, sizes, steps)
    return walk.run(repeated(rows, copies, np.concatenate([hubs] * copies)), sizes, steps)
