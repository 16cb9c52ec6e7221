"""Checks what comes with the points: a weight, a count, a group or given values for each row."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, require_finite
from manifoldstein.tensors import plain


def _numbers(values: Any, name: str, n: int) -> Array:
    try:
        array: Array = np.ma.filled(np.ma.asarray(plain(values), dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None
    if array.shape[:1] != (n,):
        raise ValueError(f"{name} must have one entry for each of the {n} rows, not shape {array.shape}.")
    require_finite(array, name, "Leave out rows with missing values.")
    return flatten(np.asarray(array))


def _sizes(values: Any, name: str, n: int) -> Array:
    array = _numbers(values, name, n)
    if array.shape[1] != 1 or not array.any():
        raise ValueError(f"{name} must be one number a row, and not all zero.")
    if (array < 0).any():
        raise ValueError(f"{name} cannot be negative, but is {array.min():g} in row {array.argmin()}.")
    return array[:, 0]


def checked_weights(weights: Any, n: int) -> Array | None:
    """Weights with mean 1, or None if they are all equal."""
    array = _sizes(weights, "weights", n)
    array = array / array.max()
    return None if array.min() == 1 else array / array.mean()


def checked_counts(counts: Any, n: int, most: int) -> Array:
    array = _sizes(counts, "counts", n)
    if (broken := array != np.round(array)).any():
        raise ValueError(
            f"counts must be whole numbers, but is {array[broken][0]:g} in row {broken.argmax()}. "
            "Shares and percentages do not say how much data there was."
        )
    if array.sum() > most:
        raise ValueError(f"The counts add up to {array.sum():,.0f}, and the limit is {most:,}.")
    return array.astype(int)


def checked_given(given: Any, n: int) -> tuple[Array, tuple[str, ...]]:
    """The values as columns, and the columns' names."""
    if isinstance(given, dict):
        columns = [_numbers(column, f"given[{name!r}]", n) for name, column in given.items()]
        array, names = np.hstack(columns), list(given)
    else:
        array = _numbers(given, "given", n)
        names = list(getattr(given, "columns", [getattr(given, "name", None)]))
    if len(names) != array.shape[1] or names == [None]:
        names = [f"given[{index}]" for index in range(array.shape[1])]
    return array, tuple(map(str, names))


def group_numbers(groups: Any, n: int) -> Array:
    """0, 1, ... for each row's label, or for its row of labels."""
    labels = np.asarray(plain(groups))
    if labels.ndim not in (1, 2) or len(labels) != n:
        raise ValueError(f"groups must hold one label for each of the {n} rows, not shape {labels.shape}.")
    if labels.ndim == 1 and labels.dtype.kind in "biu":
        return np.unique(labels, return_inverse=True)[1]
    text = flatten(labels.astype(str))
    if (missing := np.isin(text, ["nan", "None", "<NA>", "NaT"]).any(axis=1)).any():
        raise ValueError(f"The group label in row {missing.argmax()} is missing. Label every row.")
    return np.unique(text, axis=0, return_inverse=True)[1].ravel()
