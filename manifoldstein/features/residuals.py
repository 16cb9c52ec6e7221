"""How each row lies in its own law.

A row and its rivals, drawn from its law, are its candidates. Everything here treats them alike, the law's
place and spread too, so that they stay exchangeable under the model however few the rivals are.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, Function, flatten, row_dot, spread_rows
from manifoldstein.data.recording import Recording
from manifoldstein.data.rows import Rows
from manifoldstein.features.bases import Linear, Near
from manifoldstein.features.turns import Part
from manifoldstein.models.conditional.laws import RowLaws, repeated


@dataclass(frozen=True)
class Residuals:
    """Arrays of shape (features, candidates, rows), with mean zero under the model. The data come first."""

    rows: Rows
    views: dict[str, Array]
    sensitivities: Array  # ∂log p/∂θ, for the fitted parameters
    place: Array | None = None  # (D, rows): each law's mean in the embedding
    log_spread: Array | None = None  # (parts, rows)
    drops: Array | None = None  # (candidates, rows): how far the log density is below the row's median


@cache
def _projection(size: int) -> Array:
    noise = np.random.default_rng(0).standard_normal((size, constants.MOST_RESIDUAL_COLUMNS))
    return np.linalg.qr(noise)[0].T.astype(np.float32)


def _few(values: Array) -> Array:
    """Few enough features that their products with others stay affordable."""
    if len(values) <= constants.MOST_RESIDUAL_COLUMNS:
        return values
    return np.tensordot(_projection(len(values)), values, 1)


def _centred(values: Array) -> Array:
    values = values.astype(np.float32, copy=False).reshape(-1, *values.shape[-2:])
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def _anisotropy(turns: Array, dim: int) -> Array:
    """Second moments without their trace, damped so that no outlier rules them."""
    squares = np.sum(turns**2, axis=0)
    damped = turns / np.sqrt(1 + squares / (4 * dim))
    first, second = np.triu_indices(len(turns), 1)
    diagonal = damped**2
    return np.concatenate([(diagonal - diagonal.mean(axis=0)) * 0.5**0.5, damped[first] * damped[second]])


def _views(offsets: Array, turns: Array, drops: Array, dim: int) -> dict[str, Array]:
    # The log density of a normal law has the standard deviation √(dim/2).
    depth = (drops / np.sqrt(dim / 2)).clip(-constants.FARTHEST_DEPTH, constants.FARTHEST_DEPTH)
    usual, few = depth.clip(-constants.OUTLYING_DEPTH, constants.OUTLYING_DEPTH), _few(turns)
    return {
        "offset": offsets,
        "shift": _few(offsets),
        "turn": few,
        "anisotropy": _centred(_anisotropy(few, dim)),
        "skew": _centred(few * (np.tanh(usual / 2) - 0.45)),
        "spread": _centred(usual),
        "ring": _centred(np.exp(-(usual**2))),
        "outlier": _centred(np.maximum(depth - constants.OUTLYING_DEPTH, 0)),
    }


@dataclass(frozen=True, eq=False)
class AmongRivals:
    """Maps rows to their residuals among draws from their laws."""

    laws: RowLaws
    parts: tuple[Part, ...]
    candidates: int
    recording: Recording | None
    origins: Array | None  # each row's number among the laws, where rows were written out from counts
    seed: int
    near: Near | None = None  # features of the points themselves, which tell most where the laws are wide

    def with_landmarks(self, pilot: Rows) -> "AmongRivals":
        """They are chosen on further draws, and so favour neither a row nor its rivals."""
        few = self._own(pilot.take(spread_rows(len(pilot), 200)))
        copies = int(min(-(-200 // len(few)), self.laws.most_copies))
        position = self.laws.manifold.embed(
            self.laws.draw_like(few, copies, np.random.default_rng(self.seed))
        )
        scales = np.empty(position.shape[1])
        for part in self.parts:
            scales[part.columns] = np.sqrt(position[:, part.columns].var(axis=0).sum()) or np.inf
        line = Linear.of(position, scales)
        return replace(self, near=Near.of(position, line, share=1 / 3)) if line else self

    def _own(self, rows: Rows) -> Rows:
        return rows if self.origins is None else replace(rows, numbers=self.origins[rows.numbers])

    def _candidates(self, rows: Rows, rng: np.random.Generator) -> Array:
        points, rivals = rows.points, self.laws.draw_like(rows, self.candidates - 1, rng)
        if self.recording:
            points, rivals = self.recording.tidy(points), self.recording.apply(rivals, rng)
        return np.concatenate([points, rivals])

    def __call__(self, rows: Rows) -> Residuals:
        own, manifold, shape = self._own(rows), self.laws.manifold, (self.candidates, len(rows))
        points = self._candidates(own, np.random.default_rng([self.seed, int(rows.numbers[0]), len(rows)]))
        position = np.ascontiguousarray(manifold.embed(points).T).reshape(-1, *shape)
        place = position.mean(axis=1)
        centred, spreads = position - place[:, None], []
        for part in self.parts:
            block = centred[part.columns]
            spread = np.sqrt(np.einsum("dcn,dcn->n", block, block) / (self.candidates * part.dim))
            tied = spread <= 1e-13 * np.abs(place[part.columns]).max(
                axis=0
            )  # and all that is left is round-off
            block /= np.where(tied, np.inf, spread)
            spreads.append(np.where(tied, np.nan, spread))
        offsets = centred.astype(np.float32)
        turns = [
            part.turns(place[part.columns].astype(np.float32), offsets[part.columns]) for part in self.parts
        ]
        if self.laws.has_log_density:
            with np.errstate(all="ignore"):
                heights = self.laws.log_densities_like(own, points.reshape(*shape, *manifold.shape))
            heights = np.fmax(heights, -1e30)
        else:
            heights = -np.einsum("dcn,dcn->cn", offsets, offsets) / 2
        middle = np.sort(heights, axis=0)[(self.candidates - 1) // 2 : self.candidates // 2 + 1].mean(axis=0)
        drops = (middle - heights).astype(np.float32)
        sensitivities = np.empty((0, *shape))
        if self.laws.fitted:
            sensitivities = self.laws.sensitivity_of(repeated(own, self.candidates, points)).T.reshape(
                -1, *shape
            )
            sensitivities = sensitivities - sensitivities.mean(axis=1, keepdims=True)
        views = _views(offsets, np.concatenate(turns), drops, manifold.dim)
        if self.near:
            views["point"] = _centred(self.near(position.reshape(len(position), -1).T).T.reshape(-1, *shape))
        return Residuals(rows, views, sensitivities, place, np.log(spreads), drops)


@dataclass(frozen=True, eq=False)
class ByStein:
    """Maps rows to first-order Stein features, each with its own score. A row is its only candidate."""

    laws: RowLaws
    parts: tuple[Part, ...]
    units: Array  # of each coordinate's drift
    origins: Array | None

    candidates = 1

    @classmethod
    def of(cls, laws: RowLaws, parts: tuple[Part, ...], pilot: Rows, origins: Array | None) -> "ByStein":
        plain = cls(laws, parts, np.ones(parts[-1].columns.stop), origins)
        squares = np.mean(plain._drift(plain._own(pilot))[0] ** 2, axis=(1, 2))
        units = [
            np.full(len(squares[part.columns]), squares[part.columns].sum() / part.dim) for part in parts
        ]
        return replace(plain, units=np.sqrt(np.concatenate(units)) + 1e-100)

    def _own(self, rows: Rows) -> Rows:
        return rows if self.origins is None else replace(rows, numbers=self.origins[rows.numbers])

    def _drift(self, rows: Rows) -> tuple[Array, Array]:
        scores = self.laws.score_of(rows)
        return (self.laws.manifold.coefficients(rows.points, scores).drift / self.units).T[:, None], scores

    def _log_density_near(self, rows: Rows, scores: Array) -> Function:
        """Each row's log density to second order about the row, by the trapezoid rule."""

        def near(points: Array) -> Array:
            both = scores + self.laws.score_of(replace(rows, points=points))
            return row_dot(flatten(both), flatten(points - rows.points)) / 2

        return near

    def __call__(self, rows: Rows) -> Residuals:
        own, manifold = self._own(rows), self.laws.manifold
        (drift, scores), position = self._drift(own), manifold.embed(rows.points).T
        turns = np.concatenate(
            [-part.turns(position[part.columns], drift[part.columns]) for part in self.parts]
        )
        # Δp/p has mean zero, and grows with the distance from the mode as the log density's drop does.
        gradient, laplacian = manifold.calculus(self._log_density_near(own, scores), rows.points)
        spread = (np.sum(gradient**2, axis=(1, 2)) + laplacian[:, 0]) / np.sum(self.units**2)
        views = {"offset": -drift, "shift": _few(-drift), "turn": _few(turns), "spread": spread[None, None]}
        return Residuals(rows, views, np.empty((0, 1, len(rows))))
