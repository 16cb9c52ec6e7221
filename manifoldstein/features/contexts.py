"""What a misfit may vary with: each law's place and spread, and the covariates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, spread_rows, squared_distances, whitener
from manifoldstein.features.residuals import Residuals
from manifoldstein.features.turns import Part

KNOTS = np.linspace(0, 1, 17)


@dataclass(frozen=True)
class Linear:
    """The leading principal components, each of unit variance, and cut off so that no row rules them."""

    centre: Array
    matrix: Array

    @classmethod
    def of(cls, values: Array, scales: Array) -> "Linear | None":
        """None if the values do not vary."""
        centre = values.mean(axis=0)
        standard = (values - centre) / scales
        _, sizes, axes = np.linalg.svd(standard[: 100 + 200_000 // values.shape[1]], full_matrices=False)
        axes = axes[sizes > max(0.05 * sizes[0], 1e-9)][: constants.MOST_CONTEXT_COLUMNS].T
        axes = axes * np.sign(axes.sum(axis=0))
        return cls(centre, axes / (standard @ axes).std(axis=0) / scales[:, None]) if axes.size else None

    def __call__(self, values: Array) -> Array:
        return np.asarray(((values - self.centre) @ self.matrix).clip(-4, 4))


@dataclass(frozen=True)
class Curve:
    """Cosines of one column's rank, without what a straight line explains."""

    knots: Array
    ranks: Array
    line: Linear
    centre: Array
    matrix: Array

    @classmethod
    def of(cls, values: Array, line: Linear) -> "Curve | None":
        """None for a column with two values, on which every curve is a line."""
        knots, places = np.unique(np.quantile(values, KNOTS), return_inverse=True)
        raw = cls(knots, np.bincount(places, KNOTS) / np.bincount(places), line, np.zeros(4), np.eye(4))
        columns = raw(values)
        centred = columns - columns.mean(axis=0)
        mixing = np.vstack([-centred[:, :1].T @ centred[:, 1:] / np.sum(centred[:, 0] ** 2), np.eye(3)])
        variances, axes = np.linalg.eigh(np.cov((centred @ mixing).T))
        kept = variances > 0.02
        matrix = mixing @ axes[:, kept] / np.sqrt(variances[kept])
        return cls(raw.knots, raw.ranks, line, columns.mean(axis=0), matrix) if kept.any() else None

    def __call__(self, values: Array) -> Array:
        angles = (np.pi * np.interp(values[:, 0], self.knots, self.ranks)).astype(np.float32)
        columns = np.column_stack([self.line(values), *(np.cos(order * angles) for order in (2, 3, 4))])
        return np.asarray((columns - self.centre) @ self.matrix)


@dataclass(frozen=True)
class Near:
    """Features of a Gaussian kernel at half the median distance, from a few landmarks."""

    line: Linear
    landmarks: Array  # over the bandwidth
    bandwidth: float
    matrix: Array

    @classmethod
    def of(cls, values: Array, line: Linear) -> "Near":
        points = line(values[spread_rows(len(values), 200)])
        squares = squared_distances(points, points)
        apart, chosen = squares[squares > 1e-9], [0]
        bandwidth = float(np.sqrt(np.median(apart))) / 2 if len(apart) else 1.0
        for _ in range(constants.CONTEXT_LANDMARKS - 1):  # each is the point farthest from those before
            chosen.append(int(squares[chosen].min(axis=0).argmax()))
        variances, axes = np.linalg.eigh(np.exp(-squares[np.ix_(chosen, chosen)] / (2 * bandwidth**2)))
        matrix = axes[:, variances > 1e-3] / np.sqrt(variances[variances > 1e-3])
        return cls(
            line, (points[chosen] / bandwidth).astype(np.float32), bandwidth, matrix.astype(np.float32)
        )

    def __call__(self, values: Array) -> Array:
        points = (self.line(values) / self.bandwidth).astype(np.float32)
        exponents = self.landmarks @ points.T - np.sum(self.landmarks**2, axis=1)[:, None] / 2
        exponents -= np.einsum("nd,nd->n", points, points) / 2
        return np.asarray(np.exp(exponents).T @ self.matrix)


def _constant(values: Array) -> Array:
    return np.ones((len(values), 1))


@dataclass(frozen=True)
class Context:
    """Features of each row that treat its candidates alike."""

    source: str  # "rows" (a constant), "place", "spread", "covariate" or "covariates"
    form: str  # "line", "curve" or "near"
    features: Callable[[Array], Array]
    column: int = 0  # of a single covariate

    def values(self, residuals: Residuals) -> Array:
        """What the features are made from, (n, k)."""
        if self.source == "rows":
            return residuals.rows.numbers[:, None]
        if self.source == "place":
            return np.asarray(residuals.place).T
        if self.source == "spread":
            return np.asarray(residuals.log_spread).T
        given = np.asarray(residuals.rows.given)
        return given if self.source == "covariates" else given[:, [self.column]]

    def __call__(self, residuals: Residuals) -> Array:
        # A row whose candidates all tie has no spread, and no residuals either.
        return np.fmax(self.features(self.values(residuals)), -4).astype(np.float32, copy=False)


def _scales(values: Array) -> Array:
    spread = values.std(axis=0)
    return np.where(spread > 1e-12 * np.abs(values).max(axis=0), spread, np.inf)


def _of_laws(pilot: Residuals, parts: tuple[Part, ...], candidates: int) -> list[Context]:
    """Only what varies between the laws by more than its estimates from the candidates would."""
    assert pilot.place is not None and pilot.log_spread is not None
    place, known = pilot.place.T, np.isfinite(pilot.log_spread).all(axis=0)
    if known.sum() < 5:
        return []
    spreads, scales, contexts = pilot.log_spread.T[known], np.full(place.shape[1], np.inf), []
    for part, spread in zip(parts, spreads.T, strict=True):
        variance = place[:, part.columns].var(axis=0).sum()
        if variance > 1.5 * part.dim * np.mean(np.exp(2 * spread)) / candidates:
            scales[part.columns] = np.sqrt(variance)
    if line := Linear.of(place, scales):
        contexts += [Context("place", "line", line), Context("place", "near", Near.of(place, line))]
    noise = np.array([1 / (2 * part.dim * candidates) for part in parts])
    if line := Linear.of(spreads, np.where(spreads.var(axis=0) > 1.5 * noise, 1, np.inf)):
        contexts.append(Context("spread", "line", line))
    return contexts


def _of_covariates(given: Array) -> list[Context]:
    contexts, scales = [], _scales(given)
    varying = np.flatnonzero(np.isfinite(scales)).tolist()
    one_by_one = len(varying) <= constants.MOST_CONTEXT_COLUMNS
    for column in varying if one_by_one else []:
        values = given[:, [column]]
        line = Linear(values.mean(axis=0), 1 / scales[[column], None])
        contexts.append(Context("covariate", "line", line, column))
        if curve := Curve.of(values, line):
            contexts.append(Context("covariate", "curve", curve, column))
    if len(varying) > 1 and (joint := Linear.of(given, scales)):
        contexts.append(Context("covariates", "near", Near.of(given, joint)))
        if not one_by_one:
            contexts.append(Context("covariates", "line", joint))
    return contexts


def contexts_for(pilot: Residuals, parts: tuple[Part, ...], candidates: int) -> list[Context]:
    contexts = [Context("rows", "line", _constant)]
    if pilot.place is not None:
        contexts += _of_laws(pilot, parts, candidates)
    return contexts if pilot.rows.given is None else contexts + _of_covariates(pilot.rows.given)


def without_trends(values: Array, contexts: Array) -> Array:
    """The values without what the contexts explain, as far as that leaves most of their freedom."""
    columns = contexts[:, : len(values) // 10]
    columns = (columns - columns.mean(axis=0)) @ whitener(columns, 1e-4) if columns.size else columns
    return np.asarray(values - columns @ (columns.T @ values) / len(values))
