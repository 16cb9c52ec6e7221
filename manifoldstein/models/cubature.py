"""Integrals of densities over a manifold of up to three dimensions, by adaptive Gauss rules in its chart."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from manifoldstein.arrays import Array, Function
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.chart_box import REACH, ChartBox, NoQuadrature
from manifoldstein.models.sampling import where_inside

MOST_DIMENSIONS = 3
ORDERS = {1: 24, 2: 14, 3: 10}  # nodes along each side of a cell
# The share of the integral that the rules' highest terms may hold. The true error is about its square.
TOLERANCES = {1: 1e-6, 2: 3e-4, 3: 1e-2}
MOST_NODES = 600_000
MOST_ROUNDS = 80
MOST_FAILURES = 2


@cache
def _unit_rule(dim: int) -> tuple[Array, Array, Array]:
    """Nodes in the unit cube, their weights, and for each axis the two highest Legendre polynomials."""
    order = ORDERS[dim]
    nodes, weights = legendre.leggauss(order)
    places = np.indices([order] * dim).reshape(dim, -1).T
    highest = legendre.legvander(nodes, order - 1)[:, -2:] * np.sqrt(2 * np.arange(order - 2, order) + 1)
    return (nodes[places] + 1) / 2, np.prod(weights[places] / 2, axis=1), highest


@dataclass(frozen=True)
class _Cells:
    """Boxes with their nodes. The first axis of each array is the cell."""

    low: Array
    high: Array
    points: Array
    log_weights: Array

    @classmethod
    def of(cls, box: ChartBox, low: Array, high: Array) -> "_Cells":
        nodes, weights, _ = _unit_rule(box.manifold.dim)
        points, volume = box.points((low[:, None] + nodes * (high - low)[:, None]).reshape(-1, low.shape[1]))
        log_weights = volume.reshape(len(low), -1) + np.log(np.outer(np.prod(high - low, axis=1), weights))
        return cls(low, high, points.reshape(len(low), len(nodes), *points.shape[1:]), log_weights)

    def halves(self, box: ChartBox, chosen: Array, axes: Array) -> "_Cells":
        low, high = self.low[chosen], self.high[chosen]
        cut, middle = np.eye(low.shape[1], dtype=bool)[axes[chosen]], (low + high) / 2
        lows, highs = [low, np.where(cut, middle, low)], [np.where(cut, middle, high), high]
        return _Cells.of(box, np.vstack(lows), np.vstack(highs))

    def replaced(self, chosen: Array, halves: "_Cells") -> "_Cells":
        names = [field.name for field in fields(self)]
        return _Cells(
            *(np.concatenate([getattr(self, name)[~chosen], getattr(halves, name)]) for name in names)
        )

    def values(self, log_density: Function) -> Array:
        """The log density at the nodes. Where it is not defined there is no mass."""
        points = self.points.reshape(-1, *self.points.shape[2:])
        values = where_inside(log_density, points, np.isfinite(self.log_weights).ravel())
        return np.fmax(values, -np.inf).reshape(self.log_weights.shape)


def _roughness(masses: Array, dim: int) -> Array:
    """For each cell and axis, the size of the highest terms of the integrand along that axis."""
    order, highest = ORDERS[dim], _unit_rule(dim)[2]
    sizes = []
    for axis in range(dim):
        lines = np.moveaxis(masses.reshape(len(masses), *[order] * dim), 1 + axis, -1).reshape(-1, order)
        sizes.append(np.abs(lines @ highest).reshape(len(masses), -1).sum(axis=1))
    return np.column_stack(sizes)


def _rises(values: Array, dim: int) -> Array:
    """For each cell and axis, how far a parabola through the highest node might rise between the nodes."""
    order, cells, top = ORDERS[dim], np.arange(len(values))[:, None, None], values.argmax(axis=1)
    strides = order ** np.arange(dim)[::-1]
    place = (top[:, None] // strides % order)[:, :, None]
    moves = np.clip(place + np.arange(-2, 3), 0, order - 1) - place
    drops = values.max(axis=1)[:, None, None] - values[cells, top[:, None, None] + moves * strides[:, None]]
    return np.asarray(np.where(np.isfinite(drops), drops, 0).max(axis=2) / 8)


@dataclass(frozen=True)
class Integral:
    """The log of a density's integral over volume, and nodes with probabilities for means under it."""

    log_value: float
    points: Array
    weights: Array


class Cubature:
    """A rule that is refined for each density that it meets, so that it soon serves all that are alike."""

    def __init__(self, box: ChartBox) -> None:
        self.box, self._failures = box, 0

    @classmethod
    def about(cls, manifold: Manifold, points: Array) -> "Cubature":
        """A rule for densities of which these points are typical."""
        if manifold.dim > MOST_DIMENSIONS:
            raise NoQuadrature(f"{manifold} has more than {MOST_DIMENSIONS} dimensions.")
        return cls(ChartBox.about(manifold, points))

    @property
    def exhausted(self) -> bool:
        """Whether it has run out of nodes so often that a search should give it up."""
        return self._failures >= MOST_FAILURES

    def __reduce__(self) -> tuple[Any, ...]:
        return Cubature, (self.box,)  # the nodes are large, and can be made again

    @cached_property
    def _cells(self) -> _Cells:
        """At first, cells of half a turn, and an unbounded coordinate's middle apart from its tails."""
        cuts = []
        for low, high, is_angle in zip(*self.box.bounds, self.box.manifold.chart_angles, strict=True):
            if is_angle:
                cuts.append(np.linspace(low, high, 2 + int((high - low) / 4)))
            else:
                cuts.append(np.unique(np.clip([low, -2, 2, high], low, high)))
        lows, highs = ([cut[part] for cut in cuts] for part in (slice(-1), slice(1, None)))
        low, high = (np.stack(np.meshgrid(*ends), axis=-1).reshape(-1, len(cuts)) for ends in (lows, highs))
        return _Cells.of(self.box, low, high)

    @cached_property
    def _hints(self) -> tuple[Array, Array]:
        return self.box.points(self.box.hints)

    def _errors(self, cells: _Cells, values: Array, at_hints: Array, log_total: float) -> Array:
        """For each cell and axis, the share of the integral that is in doubt."""
        dim, hints = self.box.manifold.dim, self.box.hints
        errors = _roughness(np.exp(values + cells.log_weights - log_total), dim)
        # A narrow mode may hide between the nodes. The density's bends give it away, or a point on it does.
        rises, top = _rises(values, dim), values.max(axis=1)
        holds = ((cells.low[:, None] <= hints) & (hints <= cells.high[:, None])).all(axis=2)
        peak = np.maximum(top + rises.sum(axis=1), np.where(holds, at_hints, -np.inf).max(axis=1))
        weight = cells.log_weights[np.arange(len(values)), values.argmax(axis=1)]
        hidden = np.where(peak > top + 1, np.exp(np.minimum(peak + weight - log_total, 0)), 0)
        leaning = (cells.high - cells.low) * (1 + rises)
        return np.asarray(errors + hidden[:, None] * leaning / leaning.sum(axis=1, keepdims=True))

    def _require_light_tails(self, cells: _Cells, masses: Array) -> None:
        nodes = _unit_rule(self.box.manifold.dim)[0]
        outer = np.flatnonzero((np.maximum(-cells.low, cells.high) > REACH - 3).any(axis=1))
        u = cells.low[outer, None] + nodes * (cells.high - cells.low)[outer, None]
        if masses[outer][(np.abs(u) > REACH - 3).any(axis=2)].sum() > 1e-5:
            raise NoQuadrature("The density has no finite integral, or its tails are too heavy.")

    def integrate(self, log_density: Function) -> Integral:
        """Halve the roughest cells until the rule suits this density."""
        if self.exhausted:
            raise NoQuadrature("The densities are too rough or too narrow for quadrature.")
        cells, tolerance = self._cells, TOLERANCES[self.box.manifold.dim]
        with np.errstate(all="ignore"):
            hints, volume = self._hints
            at_hints = np.fmax(where_inside(log_density, hints, np.isfinite(volume)), -np.inf)
            values = cells.values(log_density)
            for rounds in range(MOST_ROUNDS):
                log_masses = values + cells.log_weights
                masses = np.exp(log_masses - log_masses.max())
                log_total = float(log_masses.max() + np.log(masses.sum()))
                if not np.isfinite(log_total):
                    raise NoQuadrature("The density is infinite somewhere, or positive nowhere.")
                masses /= masses.sum()
                self._require_light_tails(cells, masses)
                errors = self._errors(cells, values, at_hints, log_total)
                # Once begun, refinement goes further than it must, so that similar densities need none.
                if errors.sum() < (tolerance / 2 if rounds else tolerance):
                    self._cells, heavy = cells, masses > 1e-14
                    return Integral(log_total, cells.points[heavy], masses[heavy])
                worst = errors.max(axis=1)
                chosen = worst > worst.max() / 8
                if (len(values) + chosen.sum()) * values.shape[1] > MOST_NODES:
                    break
                halves = cells.halves(self.box, chosen, errors.argmax(axis=1))
                cells, values = (
                    cells.replaced(chosen, halves),
                    np.vstack([values[~chosen], halves.values(log_density)]),
                )
        self._failures += 1
        raise NoQuadrature("The density is too rough or too narrow for quadrature.")
