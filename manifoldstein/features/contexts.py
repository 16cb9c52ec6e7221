"""What a misfit may vary with: each law's place and spread, and the covariates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, whitener
from manifoldstein.features.bases import Curve, Linear, Near
from manifoldstein.features.residuals import Residuals
from manifoldstein.features.turns import Part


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
