"""Populations of chains that are cooled, with resampling, from a wide law to a density."""

import numpy as np

from manifoldstein.arrays import Array, flatten, whitener
from manifoldstein.models.sampling.rejection import not_mixed
from manifoldstein.models.sampling.starts import Target

RUNS = 8  # independent populations, whose agreement shows convergence
MOST_STAGES = 150
MOST_WORK = 10**8  # coordinates moved: some seconds


def _next_increment(ratio: Array, most: float) -> float:
    """The largest step in inverse temperature that keeps half of the effective particles."""
    finite = ratio[np.isfinite(ratio)] - ratio.max()
    increment = most
    while True:
        weights = np.exp(increment * finite)
        if weights.sum() ** 2 >= 0.5 * len(finite) * (weights**2).sum():
            return increment
        increment *= 0.7


def temper(target: Target, size: int, moves: int, rng: np.random.Generator) -> tuple[Array, int]:
    """RUNS populations of `size` states, cooled from the start to the target, and the number of stages."""
    total = RUNS * size
    states = target.start.draw(total, rng)
    start, ratio = target.evaluate(states)
    remaining, step = 1.0, 0.5
    if not np.isfinite(ratio.reshape(RUNS, size).max(axis=1)).all():
        raise not_mixed("they found no point where the density is positive")
    for stage in range(1, MOST_STAGES + 1):
        increment = _next_increment(ratio, remaining)
        remaining -= increment
        log_weights = increment * ratio.reshape(RUNS, size)
        ladder = np.cumsum(np.exp(log_weights - log_weights.max(axis=1, keepdims=True)), axis=1)
        ladder = ladder / ladder[:, -1:] + np.arange(RUNS)[:, None]
        parents = np.searchsorted(ladder.ravel(), (np.arange(total) + rng.random()) / size)
        states, start, ratio = states[parents], start[parents], ratio[parents]
        walk = target.start.walk_like(states)
        for _ in range(moves if remaining else 5 * moves):
            # Steps of many sizes serve modes of many widths.
            moved = walk(states, step * 2 ** rng.uniform(-2, 1, total), rng)
            moved_start, moved_ratio = target.evaluate(moved)
            gain = moved_start - start + (1 - remaining) * (moved_ratio - ratio)
            accept = gain > -rng.standard_exponential(total)
            states[accept], start[accept] = moved[accept], moved_start[accept]
            ratio[accept] = moved_ratio[accept]
            step = min(step * np.exp(2 * (accept.mean() - 0.35)), 3)
            if np.abs(states).max() > 1e100:
                raise not_mixed("they ran off to infinity")
        if not remaining:
            return states, stage
    raise not_mixed(f"they had not reached the density after {MOST_STAGES} stages")


def _design_effect(position: Array) -> float:
    """How many times more the runs' means differ than those of independent draws would."""
    effects = []
    for values in (position, position @ whitener(position)):
        runs = values.reshape(RUNS, len(values) // RUNS, -1)
        between = runs.shape[1] * runs.mean(axis=1).var(axis=0, ddof=1).sum()
        effects.append(between / max(runs.var(axis=1).mean(axis=0).sum(), 1e-300))
    return float(max(effects))


def by_checked_tempering(target: Target, n: int, stages: int, rng: np.random.Generator) -> Array:
    """n points from populations that agree as exact draws would. `stages` is what a trial run took."""
    manifold = target.start.manifold
    size, moves = max(250, 2 * n // RUNS + 1), 4 + 2 * manifold.dim
    reason = "they do not move freely between the density's modes"
    for _ in range(2):
        if RUNS * size * moves * (stages + 4) * np.prod(manifold.shape) > MOST_WORK:
            break
        states = temper(target, size, moves, rng)[0]
        effect = _design_effect(manifold.embed(target.start.points(states)))
        distinct = len(np.unique(flatten(states), axis=0)) / len(states)
        if distinct > 0.99 and effect < min(size / 25, 1.5 * len(states) / n):
            return target.start.points(states[rng.choice(len(states), n, replace=False)])
        size *= int(np.clip(effect / 1.5, 3, 8))
        reason = f"{RUNS} independent runs disagree {effect:.0f} times as much as exact draws would"
    raise not_mixed(reason)
