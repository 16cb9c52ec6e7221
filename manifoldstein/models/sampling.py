"""Draws from any density: by rejection where that is efficient, otherwise by tempered MCMC."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp

from manifoldstein.arrays import Array, Function, flatten, row_dot, spread_rows, whitener
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import wrap

LEAST_ACCEPTANCE = 1 / 400  # below this, MCMC is cheaper than rejection
BATCH = 20_000
RUNS = 8  # independent populations of chains, whose agreement shows convergence
MOST_STAGES = 150


class SamplingError(ValueError):
    """The model could not be sampled reliably."""


def _refusal(reason: str) -> SamplingError:
    return SamplingError(
        f"The Markov chains have not mixed: {reason}. Check that the density can be normalised, "
        "or give the model a sampler of its own."
    )


def accept_until(n: int, propose: Callable[[int], Array]) -> Array:
    """Rejection sampling. `propose(count)` returns those of `count` proposals that it accepts."""
    parts, found, tried = [], 0, 0
    while found < n:
        if tried > 5 * BATCH and found < 1e-3 * tried:
            raise SamplingError("Rejection sampling accepts too few of its proposals.")
        count = min(int(1.2 * (n - found) * (tried + 1) / (found + 1)) + 16, max(n, BATCH) + 16)
        parts.append(propose(count))
        found, tried = found + len(parts[-1]), tried + count
    return np.concatenate(parts)[:n]


def where_inside(log_density: Function, points: Array, inside: Array) -> Array:
    """The log density at the rows that are `inside`, and -inf at the others, where it is not called."""
    if inside.all():
        return log_density(points)
    values = np.full(len(points), -np.inf)
    if inside.any():
        values[inside] = log_density(points[inside])
    return values


class _UniformStart:
    """On a compact manifold the chains start from the uniform law, and their states are points."""

    def __init__(self, manifold: Manifold) -> None:
        self.manifold = manifold
        self.move = manifold.random_move

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.manifold.pack(self.manifold.random_uniform(n, rng))

    def states(self, points: Array) -> Array:
        return points

    def points(self, states: Array) -> Array:
        return states

    def log_densities(self, states: Array, log_density: Function) -> tuple[Array, Array]:
        """Those of the start and of the target, relative to one measure."""
        return np.zeros(len(states)), where_inside(log_density, states, self.manifold.contains(states))


class _ChartStart(_UniformStart):
    """Elsewhere they start from a wide Student law in the chart, and their states are coordinates."""

    DEGREES = 3

    def __init__(self, manifold: Manifold, hints: Array | None) -> None:
        self.manifold, self.move = manifold, self._move
        self.centre, self.root = np.zeros(manifold.dim), 5 * np.eye(manifold.dim)
        if hints is not None:
            theta = self.states(hints)
            self.centre, self.root = (theta.mean(axis=0), 1.2 * self._root(theta, ridge=2 / len(theta)))

    @staticmethod
    def _root(theta: Array, ridge: float) -> Array:
        covariance = np.atleast_2d(np.cov(theta.T))
        variances = np.diag(covariance)
        return np.linalg.cholesky(covariance + np.diag(np.where(variances > 0, ridge * variances, 1)))

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        stretch = np.sqrt(self.DEGREES / rng.chisquare(self.DEGREES, (n, 1)))
        return np.asarray(self.centre + stretch * rng.standard_normal((n, len(self.root))) @ self.root.T)

    def _move(self, points: Array, size: Array, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal(points.shape) @ self._root(points, ridge=1e-9).T
        return np.asarray(points + size[:, None] * noise)

    def states(self, points: Array) -> Array:
        # An angle that was free to wind on would give the chains no density to settle in.
        theta = self.manifold.to_chart(points)
        return np.where(self.manifold.chart_angles, wrap(theta), theta)

    def points(self, states: Array) -> Array:
        return self.manifold.pack(self.manifold.from_chart(states))

    def log_densities(self, states: Array, log_density: Function) -> tuple[Array, Array]:
        dim, degrees = len(self.root), self.DEGREES
        standard = (states - self.centre) @ np.linalg.inv(self.root).T
        start = gammaln((degrees + dim) / 2) - gammaln(degrees / 2) - dim / 2 * np.log(degrees * np.pi)
        start -= np.log(np.diag(self.root)).sum()
        start -= (degrees + dim) / 2 * np.log1p(row_dot(standard, standard) / degrees)
        # Coordinates outside the chart's own domain are no points, or would count a point twice.
        points = self.points(states)
        inside = np.isclose(self.states(points), states, rtol=1e-6).all(axis=1)
        inside &= np.isfinite(self.manifold.embed(points)).all(axis=1) & self.manifold.contains(points)
        volume = where_inside(self.manifold.log_jacobian, states, inside)
        return start, volume + where_inside(log_density, points, inside)


@dataclass
class _Target:
    start: _UniformStart
    log_density: Function

    @classmethod
    def of(cls, manifold: Manifold, log_density: Function, hints: Array | None) -> "_Target":
        return cls(_UniformStart(manifold) if manifold.compact else _ChartStart(manifold, hints), log_density)

    def evaluate(self, states: Array) -> tuple[Array, Array]:
        """The start's log density, and the log ratio of the target to it."""
        with np.errstate(all="ignore"):
            start, target = self.start.log_densities(states, self.log_density)
            return start, np.where(np.isfinite(target), target - start, -np.inf)


def _by_rejection(target: _Target, n: int, rng: np.random.Generator, bound: float) -> Array | None:
    """Exact draws, or None if too few are accepted. The bound rises with each larger ratio seen."""
    states, heights, tried = target.start.draw(0, rng), np.empty(0), 0
    while len(states) < max(n, 200):
        batch = target.start.draw(BATCH, rng)
        ratio = target.evaluate(batch)[1]
        bound, tried = max(bound, ratio.max()), tried + BATCH
        states = np.concatenate([states, batch])
        heights = np.concatenate([heights, ratio + rng.standard_exponential(BATCH)])
        states, heights = states[heights > bound], heights[heights > bound]
        if len(states) < LEAST_ACCEPTANCE * tried:
            return None
    return states[:n]


def _next_increment(ratio: Array, most: float) -> float:
    """The largest step in inverse temperature that keeps half of the effective particles."""
    finite = ratio[np.isfinite(ratio)] - ratio.max()
    increment = most
    while True:
        weights = np.exp(increment * finite)
        if weights.sum() ** 2 >= 0.5 * len(finite) * (weights**2).sum():
            return increment
        increment *= 0.7


def _by_tempering(target: _Target, size: int, rng: np.random.Generator) -> Array:
    """RUNS populations of `size` particles, cooled from the start to the target."""
    total, dim = RUNS * size, target.start.manifold.dim
    states = target.start.draw(total, rng)
    start, ratio = target.evaluate(states)
    remaining, step = 1.0, 0.5
    if not np.isfinite(ratio.reshape(RUNS, size).max(axis=1)).all():
        raise _refusal("they found no point where the density is positive")
    for _ in range(MOST_STAGES):
        increment = _next_increment(ratio, remaining)
        remaining -= increment
        log_weights = increment * ratio.reshape(RUNS, size)
        ladder = np.cumsum(np.exp(log_weights - log_weights.max(axis=1, keepdims=True)), axis=1)
        ladder = ladder / ladder[:, -1:] + np.arange(RUNS)[:, None]
        parents = np.searchsorted(ladder.ravel(), (np.arange(total) + rng.random()) / size)
        states, start, ratio = states[parents], start[parents], ratio[parents]
        for _ in range((4 + 2 * dim) * (1 if remaining else 5)):
            # Steps of many sizes serve modes of many widths.
            moved = target.start.move(states, step * 2 ** rng.uniform(-2, 1, total), rng)
            moved_start, moved_ratio = target.evaluate(moved)
            gain = moved_start - start + (1 - remaining) * (moved_ratio - ratio)
            accept = gain > -rng.standard_exponential(total)
            states[accept], start[accept] = moved[accept], moved_start[accept]
            ratio[accept] = moved_ratio[accept]
            step = min(step * np.exp(2 * (accept.mean() - 0.35)), 3)
            if np.abs(states).max() > 1e100:
                raise _refusal("they ran off to infinity")
        if not remaining:
            return states
    raise _refusal(f"they had not reached the density after {MOST_STAGES} stages")


def _design_effect(position: Array) -> float:
    """How many times more the runs' means differ than those of independent draws would."""
    effects = []
    for values in (position, position @ whitener(position)):
        runs = values.reshape(RUNS, len(values) // RUNS, -1)
        between = runs.shape[1] * runs.mean(axis=1).var(axis=0, ddof=1).sum()
        effects.append(between / max(runs.var(axis=1).mean(axis=0).sum(), 1e-300))
    return float(max(effects))


def _by_checked_tempering(target: _Target, n: int, rng: np.random.Generator) -> Array:
    size = max(250, 2 * n // RUNS + 1)
    for _ in range(2):
        states = _by_tempering(target, size, rng)
        effect = _design_effect(target.start.manifold.embed(target.start.points(states)))
        distinct = len(np.unique(flatten(states), axis=0)) / len(states)
        if distinct > 0.99 and effect < min(size / 25, 1.5 * len(states) / n):
            return states[rng.choice(len(states), n, replace=False)]
        size *= int(np.clip(effect / 1.5, 3, 8))
    raise _refusal(f"{RUNS} independent runs disagree {effect:.0f} times as much as exact draws would")


def draw_from_density(
    manifold: Manifold, log_density: Function, n: int, rng: np.random.Generator, hints: Array | None
) -> Array:
    """n draws from an unnormalised density. `hints` guard against modes too narrow to find."""
    bound = -np.inf
    if hints is not None:
        hints = hints[spread_rows(len(hints), 1000)]
    target = _Target.of(manifold, log_density, hints)
    if hints is not None:
        bound = target.evaluate(target.start.states(hints))[1].max()
    states = _by_rejection(target, n, rng, bound)
    if states is not None:
        return target.start.points(states)
    points = target.start.points(_by_checked_tempering(target, n, rng))
    if hints is not None:
        drawn = log_density(points)
        if np.mean(log_density(hints) > drawn.max() + max(1, drawn.std())) > 0.01:
            raise _refusal("they missed a mode on which some of the data lie")
    return points


def estimate_log_normalizer(manifold: Manifold, log_density: Function) -> float:
    """The log of a density's integral by importance sampling, to a standard error of 0.3%."""
    rng = np.random.default_rng(0)
    hints = None if manifold.compact else draw_from_density(manifold, log_density, 1000, rng, None)
    target = _Target.of(manifold, log_density, hints)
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
