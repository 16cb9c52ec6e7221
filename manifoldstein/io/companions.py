"""The columns that change what a point's columns mean: counts, and labels that must not be pooled."""

import shlex

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.forms import Angles, Form, Numbers
from manifoldstein.io import names
from manifoldstein.io.formats.described import Described
from manifoldstein.io.request import Request
from manifoldstein.io.table import Table
from manifoldstein.io.values import numbers

MOST_CLASSES = 1440  # the minutes of a day


def _are_classes(table: Table, chosen: list[int], rows: Array) -> bool:
    """Whether the only column rises in even steps, as the classes of a frequency table do."""
    if len(chosen) > 1 or not table.is_parsed(chosen[0]) or not 4 <= len(rows) <= MOST_CLASSES:
        return False
    steps = np.diff(table.frame[chosen[0]].to_numpy(float, na_value=np.nan)[rows])
    return bool(steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.05))


def counts_column(table: Table, form: Form, chosen: list[int], rows: Array, request: Request) -> int | None:
    """The stated column of counts, or that of a frequency table. Any other candidate is asked about."""
    header = table.header
    if request.counts or request.weights:
        return header.find(request.counts) if request.counts else None
    others = sorted(set(range(header.width)) - {*chosen, *map(header.find, request.spoken_for)})
    pattern = f"{names.COUNTS}|{names.MAYBE_COUNTS}" if len(others) == 1 else names.COUNTS
    named = [column for column in others if column in header.numeric and header.says(column, pattern)]
    if not named and isinstance(form, Angles) and _are_classes(table, chosen, rows):
        named = [column for column in others if table.is_parsed(column) and len(others) == 1]
    if not named or isinstance(form, Numbers):
        return None
    column, counts = named[0], table.frame[named[0]].iloc[rows].dropna()
    if (counts == 1).all():
        return None
    whole = table.is_parsed(column) and ((counts >= 0) & (counts % 1 == 0)).all()
    classes = table.frame[chosen[0]].iloc[rows]
    listed = classes.is_unique and (classes.is_monotonic_increasing or not table.is_parsed(chosen[0]))
    if whole and listed and len(others) == len(chosen) == 1 and header.says(column, names.COUNTS):
        return column
    use = header.flag("--counts" if whole else "--weights", column)
    raise ValueError(
        f"The column {header.name(column)!r} may say how often each row occurred. "
        f"If it does, pass {use}; if not, pass {header.flag('--ignore', column)}."
    )


def amounts(table: Table, column: int, rows: Array, missing: set[str], whole: bool) -> Array:
    """A column of counts or of weights, with NaN for none."""
    values = numbers(table, column, rows, None, missing)[0]
    if (stray := (values < 0) | (whole & (values % 1 > 0))).any():
        rule = (
            "A count is a whole number from 0; for shares there is --weights"
            if whole
            else "No weight is negative"
        )
        table.refuse(
            rows[stray][0], f"has {values[stray][0]:g} in the column {table.header.name(column)!r}. {rule}."
        )
    return values


def dividing_columns(
    source: Described, form: Form, chosen: list[int], rows: Array, request: Request
) -> list[int]:
    """Those that put the rows into kinds which the user has not said what to do with."""
    table, header = source.table, source.table.header
    patterns = [names.TILT_CORRECTION] if form.name in ("decinc", "latlon", "trend-plunge", "xyz") else []
    patterns += [names.PHASE] if request.symmetry and source.phase_column is None else []
    named = [column for column in range(header.width) if header.says(column, "|".join(patterns))]
    settled = {*chosen, *map(header.find, [*request.by, *request.groups, *request.ignore])}
    return [
        c for c in [*source.apart, *named] if c not in settled and table.frame[c].iloc[rows].nunique() > 1
    ]


def cell_labels(table: Table, column: int) -> Array:
    """For each row a label like phase=2."""
    codes, texts = table.texts(column)
    return np.array([f"{table.header.name(column)}={text}" for text in texts], dtype=object)[codes]


def pooling_fault(table: Table, column: int, rows: Array) -> str:
    codes, texts = table.texts(column)
    present = [texts[code] for code in dict.fromkeys(codes[rows].tolist())]
    first = shlex.quote(f"{table.header.word(column)}={present[0]}")
    return (
        f"The rows differ in {table.header.name(column)!r} ({', '.join(present[:12])}), and are not pooled. "
        f"Choose some, as in --where {first}"
    )
