"""Fits a mixture of any family that has a weighted fit and a known constant.

A few steps of EM from each start need only that fit. EM crawls where components overlap, so the best
starts then climb the likelihood itself.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.models.base_family import ModelFamily, Neighbourhood
from manifoldstein.models.columns import log_sums_and_shares
from manifoldstein.models.em import collapsed, least_rows, starting_shares
from manifoldstein.models.likelihood import NoFit, climb
from manifoldstein.models.model import Model
from manifoldstein.models.weighting import typical_points

SEARCH_ROWS = 300  # for each component
STARTS = 3  # for each component
EM_STEPS = 2
STEP = 1e-4  # of central differences


def _log_density(model: Model, points: Array) -> Array:
    return np.asarray(model.log_density_at(points) - model.log_normalizer)


@dataclass(frozen=True)
class State:
    """The components and weights of a mixture."""

    components: list[Model]
    weights: Array

    def log_sums_and_shares(self, points: Array) -> tuple[Array, Array]:
        terms = np.array([_log_density(part, points) for part in self.components])
        return log_sums_and_shares(terms + np.log(self.weights)[:, None])

    def height(self, sample: Sample) -> float:
        """The mean log likelihood."""
        return float(sample.mean(lambda rows: rows.total(self.log_sums_and_shares(rows.points)[0])))


def _em_steps(family: ModelFamily, few: Sample, shares: Array) -> State:
    for _ in range(EM_STEPS):
        weights = shares.mean(axis=1)
        if not weights.min() * len(few) >= least_rows(few.manifold) / 2:
            raise NoFit("A component has collapsed.")
        parts = [family.estimate(replace(few, weights=share / share.mean())) for share in shares]
        if not all(map(family.knows_constant, parts)):
            raise NoFit("A component's constant is not known.")
        state = State(parts, weights)
        shares = state.log_sums_and_shares(few.pilot)[1]
    return state


class _Coordinates:
    """Steps from a mixture, in units in which the curvature of the likelihood is about 1."""

    def __init__(self, family: ModelFamily, state: State, few: Sample) -> None:
        self.weights, self.parts = state.weights, list[Neighbourhood]()
        for part, share in zip(state.components, state.log_sums_and_shares(few.pilot)[1], strict=True):
            own = typical_points(replace(few, weights=share / share.mean()), 500)
            self.parts.append(family.neighbourhood(part).standardized(own))
        sizes = [part.size for part in self.parts]
        self.ends = np.cumsum(sizes)
        self.units = np.r_[np.repeat(self.weights, sizes), self.weights] ** -0.5

    def state(self, step: Array) -> State:
        *steps, by_weight = np.split(self.units * step, self.ends)
        weights = self.weights * np.exp(by_weight)
        components = [part.member(own) for part, own in zip(self.parts, steps, strict=True)]
        return State(components, weights / weights.sum())

    def likelihood(self, sample: Sample, step: Array) -> tuple[float, Array]:
        """The mean log likelihood and its gradient. Each difference moves one component alone."""

        def totals(rows: Rows) -> Array:
            heights, shares = state.log_sums_and_shares(rows.points)
            slopes = [
                rows.total(
                    shares[index] * (_log_density(ahead, rows.points) - _log_density(back, rows.points))
                )
                for index, ahead, back in pairs
            ]
            by_weight = rows.total(shares.T - state.weights)
            return np.hstack([rows.total(heights), np.divide(slopes, 2 * STEP), by_weight])

        try:
            state, steps = self.state(step), np.split(self.units * step, self.ends)
            pairs = [
                (index, part.member(steps[index] + shift), part.member(steps[index] - shift))
                for index, part in enumerate(self.parts)
                for shift in STEP * np.eye(part.size)
            ]
            means = sample.mean(totals)
        except ValueError:  # a step too long for the parameters' range
            return -np.inf, step
        return (means[0], self.units * means[1:]) if np.isfinite(means).all() else (-np.inf, step)


def _rests_on_ties(state: State, points: Array) -> bool:
    """Whether a component has shrunk onto one recorded value of a coordinate, as rounding invites."""
    columns = flatten(points).T
    columns = columns[np.ptp(columns, axis=1) > 0]
    for share in state.log_sums_and_shares(points)[1]:
        elsewhere = (columns != columns[:, [share.argmax()]]) @ share
        if elsewhere.min() < 0.01 * share.sum():
            return True
    return False


def _summit(family: ModelFamily, state: State, few: Sample, sample: Sample, enough: float) -> State | None:
    """The maximum above a mixture, to a gain in log likelihood of `enough`. None if a component collapses."""
    for _ in range(4):  # far from the start its units no longer suit
        near = _Coordinates(family, state, few)
        step, converged = climb(partial(near.likelihood, sample), len(near.units), enough / len(sample))
        state = near.state(step)
        if not state.weights.min() * len(sample) >= least_rows(sample.manifold):
            break
        if _rests_on_ties(state, few.pilot):
            break
        if converged and step @ step < 4:
            return state
    return None


def _starts(family: ModelFamily, k: int, few: Sample) -> Iterator[State]:
    position = few.manifold.embed(few.pilot)
    for shares in starting_shares(position, few.manifold, STARTS * k, k, np.random.default_rng(0)):
        with suppress(NoFit):
            yield _em_steps(family, few, shares)


def most_likely_mixture(family: ModelFamily, k: int, sample: Sample) -> State:
    """The best mixture that the starts lead to."""
    few = Sample(sample.manifold, typical_points(sample, SEARCH_ROWS * k))
    summits: list[State] = []
    with np.errstate(all="ignore"):
        for start in sorted(_starts(family, k, few), key=lambda state: -state.height(few)):
            if summit := _summit(family, start, few, few, 1e-2):
                summits.append(summit)
            if len(summits) > k:
                break
        for start in sorted(summits, key=lambda state: -state.height(sample)):
            if summit := _summit(family, start, few, sample, 1e-6):
                return summit
    raise collapsed(str(family), k, sample)
