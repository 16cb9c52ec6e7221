"""Says what is wrong with a law for each row, and for which rows."""

from dataclasses import dataclass

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, spread_rows
from manifoldstein.features.contexts import Context
from manifoldstein.hypothesis.row_components import label
from manifoldstein.hypothesis.row_pass import RowPass
from manifoldstein.nulls.fit_correction import Fit
from manifoldstein.nulls.tails import SMALLEST_PVALUE
from manifoldstein.plots.calibration import Pictures

MOST_LISTED = 50
MOST_DRAWN = 2000
DEEPEST = 100  # rivals, from which the tail of the log density is extended
SHAPES = {
    "anisotropy": "the errors are stretched in other directions than the laws say",
    "point": "the points favour places that the laws do not, as misfit_map can show",
    "skew": "the errors are more lopsided than the laws say",
    "ring": "the errors are more peaked, or more hollow, than the laws say",
}


@dataclass(frozen=True)
class Diagnosis:
    kind: str | None = None
    sentence: str | None = None
    rows: tuple[int, ...] = ()


def _numbers(measured: RowPass, numbers: Array) -> tuple[int, ...]:
    """As the caller numbers the rows."""
    origins = measured.source.origins
    return tuple(dict.fromkeys((numbers if origins is None else origins[numbers]).tolist()))[:MOST_LISTED]


def _own_frame(measured: RowPass) -> dict[str, Array]:
    """Named residuals, each (candidates, rows)."""
    pilot, parts, frame = measured.pilot, measured.source.parts, {}
    place = measured.sample.manifold.embed(pilot.rows.points).T if pilot.place is None else pilot.place
    for number, part in enumerate(parts[:6]):
        own, offsets = place[part.columns], pilot.views["offset"][part.columns]
        turns = part.turns(own, offsets)
        if part.kind == "circle" and pilot.log_spread is not None:  # a turn is only the sine of the angle
            spread = np.nan_to_num(np.exp(pilot.log_spread[number]))
            along = np.sum(own[:, None] * (own[:, None] + spread * offsets), axis=0)
            turns = np.arctan2(spread * turns * np.hypot(*own), along)
            turns /= np.sqrt(np.mean(turns**2, axis=1, keepdims=True)) + 1e-100
        alike = [each for each in parts if each.kind == part.kind]
        for name, values in part.own_frame(own, turns).items():
            frame[name if len(alike) == 1 else f"{name} [{alike.index(part)}]"] = values
    return frame


def _where(measured: RowPass, context: Context, row: int) -> str:
    """Where the pilot's `row` lies in the context."""
    values, names = context.values(measured.pilot), measured.sample.given_names
    if context.source == "covariate" and context.form == "line":
        return f"where {names[context.column]} is {'high' if values[row, 0] > values.mean() else 'low'}"
    if context.source == "covariate":
        return f"where {names[context.column]} is near {values[row, 0]:.3g}"
    if context.source == "spread":
        return (
            "for wide laws" if np.nansum(values[row] - np.nanmean(values, axis=0)) > 0 else "for tight laws"
        )
    return f"for rows like row {_numbers(measured, measured.pilot.rows.numbers[[row]])[0]}"


def _throughout(measured: RowPass, view: str, total: Array) -> Diagnosis:
    if view == "spread":
        if total[0] > 0:
            return Diagnosis("overconfidence", "the errors are larger than the laws say")
        return Diagnosis("underconfidence", "the errors are smaller than the laws say")
    if view in SHAPES:
        return Diagnosis("shape", SHAPES[view])
    rows = measured.pilot.rows
    if view == "outlier":
        depth = measured.pilot.views["outlier"][0, 0]
        far = np.argsort(-depth, kind="stable")[: np.count_nonzero(depth > 0)]
        return Diagnosis(
            "outliers", "too many rows lie far out in their laws", _numbers(measured, rows.numbers[far])
        )
    means = {name: rows.total(values[0]) / len(rows) for name, values in _own_frame(measured).items()}
    largest = sorted(means, key=lambda name: -abs(means[name]))[:3]
    sizes = ", ".join(f"{name} {means[name]:+.2f}" for name in largest)
    return Diagnosis("bias", f"the errors lean one way; their mean, in standard deviations, is {sizes}")


def diagnose(measured: RowPass, index: int, total: Array) -> Diagnosis:
    """From the entry with the most evidence, and the data's total of its features."""
    entry, own = measured.entries[index], measured.products.pairs[index][1]
    context, factor = measured.products.contexts[own], measured.factors[own]
    if context.source == "rows":
        return _throughout(measured, entry.view, total)
    fitted = factor @ total.reshape(-1, factor.shape[1]).T  # the misfit that the total implies for each row
    sizes = fitted[:, 0] if entry.view == "spread" else np.linalg.norm(fitted, axis=1)
    worst = np.argsort(-sizes, kind="stable")[: 1 + len(sizes) // 10]
    rows, where = _numbers(measured, measured.pilot.rows.numbers[worst]), _where(measured, context, worst[0])
    what = label(context, measured.sample.given_names)
    if entry.view == "spread":
        least = _where(measured, context, int(sizes.argmin()))
        sentence = (
            f"beside what the laws say, the errors vary with {what}: largest {where}, and smallest {least}"
        )
        return Diagnosis("spread", sentence, rows)
    subject = "the errors' mean" if entry.kind == "bias" else "the errors' shape"
    return Diagnosis(entry.kind, f"{subject} changes with {what}, and is furthest off {where}", rows)


def impossible(measured: RowPass, fit: Fit | None) -> tuple[float, Diagnosis] | None:
    """A p-value from the least likely row, if it lies far deeper than any rival.

    Ranks stop at a row's own few rivals, so the tail of all rivals' log densities is extended exponentially.
    """
    drops, (drop, row) = measured.pilot.drops, measured.totals.deepest
    if drops is None or not measured.source.laws.has_log_density or measured.sample.weights is not None:
        return None
    rivals = np.sort(drops[1:], axis=None).astype(float)
    tail = rivals[-1 - min(DEEPEST, len(rivals) // 5) :]
    scale = max(1.2 * float(np.mean(tail[1:] - tail[0])), 1)
    if fit and fit.other_data:  # whose spread may be too small by chance
        scale *= 1 + 6 / np.sqrt(fit.rows)
    chance = len(measured.sample) * len(tail) / len(rivals) * np.exp(min(tail[0] - drop, 0) / scale)
    if drop <= 2 * tail[-1] or chance > 0.05 * constants.IMPOSSIBLE_SHARE:
        return None
    rows = _numbers(measured, np.array([row]))
    sentence = f"row {rows[0]} lies where its law has next to no mass"
    return max(chance / constants.IMPOSSIBLE_SHARE, SMALLEST_PVALUE), Diagnosis("outliers", sentence, rows)


def pictures(measured: RowPass, rng: np.random.Generator) -> Pictures:
    pilot, drops = measured.pilot, measured.pilot.drops
    chosen = np.sort(spread_rows(len(pilot.rows), MOST_DRAWN))
    rows, frame, levels = pilot.rows.take(chosen), _own_frame(measured), None
    if drops is not None:  # ties are broken at random, so that the levels are uniform under the model
        inside, tied = np.sum(drops < drops[0], axis=0), np.sum(drops == drops[0], axis=0)
        levels = ((inside + tied * rng.random(len(tied))) / len(drops))[chosen].astype(np.float32)
    along = {}
    if rows.given is not None:
        along = dict(
            zip(measured.sample.given_names, rows.given.T[: constants.MOST_CONTEXT_COLUMNS], strict=False)
        )
    if pilot.log_spread is not None:
        along["the law's spread"] = np.exp(pilot.log_spread.mean(axis=0))[chosen]
    residuals = np.array([values[:2, chosen] for values in frame.values()], dtype=np.float32)
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    return Pictures(levels, tuple(frame), residuals, along, weights.astype(np.float32))
