"""Chooses how to sample a density, and estimates its integral."""

import numpy as np
from scipy.special import logsumexp

from manifoldstein.arrays import Array, Function, spread_rows
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.sampling.chains import by_chains
from manifoldstein.models.sampling.chart import with_angles_wrapped
from manifoldstein.models.sampling.modes import survey
from manifoldstein.models.sampling.rejection import BATCH, by_rejection, not_mixed
from manifoldstein.models.sampling.starts import Target
from manifoldstein.models.sampling.tempering import by_checked_tempering, temper
from manifoldstein.progress import progress


def _from_uniform(target: Target, n: int, hints: Array | None, rng: np.random.Generator) -> Array | None:
    def propose(count: int) -> tuple[Array, Array]:
        points = target.start.draw(count, rng)
        return points, target.evaluate(points)[1]

    return by_rejection(propose, n, -np.inf if hints is None else target.evaluate(hints)[1].max(), rng)


def _from_modes(target: Target, n: int, hints: Array | None, rng: np.random.Generator) -> Array:
    manifold = target.start.manifold
    cooled, stages = temper(target, max(125, 3 * manifold.dim), 3 + manifold.dim // 2, rng)
    found = survey(target, cooled, hints, rng)
    theta = by_rejection(lambda count: found.patches.propose(count, rng), n, found.ratios.max(), rng)
    if theta is not None:
        return found.patches.chart.points(theta)
    if (points := by_chains(found, n, rng)) is not None:
        return points
    if not manifold.compact:
        raise not_mixed("they do not move freely over the density")
    # Cooling from the uniform law also serves curved ridges and very many modes, which patches fit badly.
    return by_checked_tempering(target, n, stages, rng)


def draw_from_density(
    manifold: Manifold, log_density: Function, n: int, rng: np.random.Generator, hints: Array | None
) -> Array:
    """n draws from an unnormalised density. `hints` guard against modes too narrow to find."""
    if hints is not None:
        hints = hints[spread_rows(len(hints), 1000)]
    with progress("Sampling the model", "evaluations") as bar:

        def counted(points: Array) -> Array:
            bar.update(len(points))
            return log_density(points)

        target = Target.of(manifold, counted, hints)
        if manifold.compact and (points := _from_uniform(target, n, hints, rng)) is not None:
            return points
        points = _from_modes(target, max(n, 1000), hints, rng)
    if hints is not None:
        drawn = log_density(points[:2000])
        if np.mean(log_density(hints) > drawn.max() + max(1, drawn.std())) > 0.01:
            raise not_mixed("they missed a mode on which some of the data lie")
    return with_angles_wrapped(manifold, points[:n])


def estimate_log_normalizer(manifold: Manifold, log_density: Function) -> float:
    """The log of a density's integral by importance sampling, to a standard error of 0.3%."""
    rng = np.random.default_rng(0)
    hints = None if manifold.compact else draw_from_density(manifold, log_density, 1000, rng, None)
    target = Target.of(manifold, log_density, hints)
    first = second = -np.inf
    for batches in range(1, 501):
        ratio = target.evaluate(target.start.draw(BATCH, rng))[1]
        first, second = (np.logaddexp(first, logsumexp(ratio)), np.logaddexp(second, logsumexp(2 * ratio)))
        if np.exp(second - 2 * first) - 1 / (batches * BATCH) < 0.003**2:
            return float(first - np.log(batches * BATCH))
    raise ValueError(
        "A mixture needs each component's normalising constant, and one component is too "
        "concentrated to estimate it. Write the whole mixture as one log density."
    )
