"""How finely the values of a file were written."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array, spread_rows
from manifoldstein.data.forms import Form, Notation

ROWS_SEARCHED = 1000
ROUNDINGS = ("nearest", "floor")
DECIMAL_STEPS = [10.0**-digits for digits in range(9)]
# Minutes and seconds of a degree or an hour, and hours, minutes and seconds of a day.
SEXAGESIMAL_STEPS = [1 / 24, 1 / 60, 1 / 600, 1 / 1440, 1 / 3600, 1 / 6000, 1 / 36000, 1 / 86400]


def last_digits(values: Array, candidates: list[float]) -> Array:
    """For each column the coarsest of the steps that divides all its values, or 0."""
    some = values[spread_rows(len(values), ROWS_SEARCHED)]
    steps = np.zeros(values.shape[1])
    for step in sorted(candidates):
        multiples = some / step
        whole = np.abs(multiples - np.round(multiples)) <= 1e-14 * np.abs(multiples)
        # Past 1e11 steps, round-off alone would pass the check.
        steps[(whole & (np.abs(multiples) < 1e11)).all(axis=0)] = step
    return steps


def notation_of(
    form: Form, values: Array, resolution: Any, rounding: str | None, sexagesimal: bool = False
) -> Notation:
    """What the user states, and otherwise what the digits show."""
    if rounding not in (None, *ROUNDINGS):
        raise ValueError(f"--rounding is nearest or floor, not {rounding!r}.")
    if resolution is None:
        candidates = DECIMAL_STEPS + SEXAGESIMAL_STEPS if sexagesimal else DECIMAL_STEPS
        return Notation(form, last_digits(values, candidates), False, rounding or "nearest")
    width = values.shape[1]
    fault = f"--resolution takes a number from 0, or one for each of {width} columns, not {resolution!r}."
    try:
        steps = np.array(resolution.split(",") if isinstance(resolution, str) else resolution, dtype=float)
    except ValueError:
        raise ValueError(fault) from None
    if steps.size not in (1, width) or not (np.isfinite(steps) & (steps >= 0)).all():
        raise ValueError(fault)
    return Notation(form, steps.ravel() * np.ones(width), True, rounding or "nearest")
