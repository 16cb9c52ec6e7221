"""From a user's file to points of a manifold."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, row_dot
from manifoldstein.data.forms import SLACK, Form, RowError, Vectors, form_named
from manifoldstein.io import cells, source
from manifoldstein.io.columns import (
    HEMISPHERES,
    check_angles,
    check_codes,
    choose_columns,
    hemisphere_signs,
    numbers,
    settle_units,
)
from manifoldstein.io.data import Data, flipped
from manifoldstein.io.digits import notation_of
from manifoldstein.io.rows import Condition, labels_of
from manifoldstein.io.table import Table, array_table
from manifoldstein.io.text import text_table

TILTS = ("latitude", "inclination", "plunge")


def _listed(value: Any, commas: bool = True) -> list[Any]:
    if isinstance(value, str) and commas:
        return value.split(",")
    return [] if value is None else [value] if np.isscalar(value) else list(value)


def _table(
    content: bytes, form: Form, sheet: str | None, encoding: str | None, separator: str | None, *layout: Any
) -> Table:
    if content.startswith(b"\x93NUMPY"):
        array = source.load_array(content)
        # In an array of frames the vectors are the columns, as everywhere in the library.
        tall = form.name == "frame" and array.ndim == 3 and array.shape[1] >= array.shape[2]
        return array_table(array.transpose(0, 2, 1) if tall else array)
    skip, missing, labels = layout
    if content.startswith(b"PK\x03\x04"):
        text, name = source.workbook_text(content, sheet)
        table = text_table(text, ",", skip, missing, labels, "Row")
        return replace(table, notes=[f"sheet {name}", *table.notes])
    try:
        text, encoding = source.as_utf8(content, encoding)
        table = text_table(text, separator, skip, missing, labels, "Line")
    except UnicodeError as error:
        raise ValueError(f"Name the file's encoding with --encoding, such as cp1252: {error}.") from None
    if not encoding.lower().startswith(("utf", "ascii")):
        table.notes.append(f"taken for {encoding}, which --encoding changes")
    return table


def _select(table: Table, where: list[str], labels: list[Array]) -> tuple[Array, int, dict[str, int]]:
    """The rows that are wanted, the length of the table, and how many rows each cause left out."""
    rows, blank = np.arange(len(table.frame)), table.blank_rows()
    rows = np.delete(rows, blank) if len(blank) else rows
    summaries = table.summary_rows(rows)
    rows = rows[: len(rows) - len(summaries)]
    total = int(rows[-1]) + 1 if len(rows) else 0
    left_out = {"empty or commented out": total - len(rows), "with a total or a mean": len(summaries)}
    for text in where:
        kept = rows[Condition.parse(text).holds(table, rows)]
        left_out[f"not {text}"], rows = len(rows) - len(kept), kept
    count = len(rows)
    for column in labels:
        rows = rows[column[rows] != ""]
    return rows, total, left_out | {"without a label": count - len(rows)}


def read(
    path: str | os.PathLike[str],
    form: str,
    *,
    columns: str | Sequence[str | int] | None = None,
    units: str | None = None,
    where: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    groups: str | Sequence[str] | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    symmetry: str | None = None,
    flip: bool = False,
    zero_is_north: bool = False,
    sheet: str | None = None,
    separator: str | None = None,
    skip: int = 0,
    encoding: str | None = None,
    counts: str | None = None,
    weights: str | None = None,
    given: str | Sequence[str] | None = None,
    resolution: float | str | Sequence[float] | None = None,
    rounding: str | None = None,
) -> Data:
    """Read points from a text table, an xlsx workbook or an npy array.

    Each keyword is a flag of the command too, and error messages call it by that flag.

    Parameters
    ----------
    path : path-like
        "-" is standard input.
    form : str
        What a row is: "angles", "axial-angles", "latlon", "decinc", "xyz", "axes", "trend-plunge",
        "strike-dip", "dipdir-dip", "quaternion-wxyz", "quaternion-xyzw", "euler-ZYX" and the like,
        "bunge", "rotvec", "matrix", "frame" or "euclidean".
    columns : sequence of str or int, optional
        Names in any case, numbers from 1, or spans like "p00..p77". By default those named as the
        form suggests, or else all columns of numbers.
    units : {"degrees", "radians"}, optional
        Needed for angles, unless the file states them.
    where : str or sequence of str, optional
        Conditions that a row must meet, like "site=A", "site!=A,B" or "depth<70".
    by : str or sequence of str, optional
        The columns by which `Data.split` divides the rows.
    groups : str or sequence of str, optional
        The columns that label replicates, for `Data.groups`.
    missing : str, float or a sequence of them, optional
        Further codes for no value, in the columns of the point.
    symmetry : str, optional
        The rotation group of a crystal, as SciPy names it.
    flip : bool
        Invert the directions of the rarer polarity.
    zero_is_north : bool
        Accept degrees that hold both 0 and 360.
    sheet, separator, encoding : str, optional
        For a file in which they cannot be found.
    skip : int
        Lines to pass over at the top.

    Returns
    -------
    Data

    Raises
    ------
    ValueError
        For a file that is ambiguous or damaged, with the line and the cause.
    """
    written, content = form_named(form, units, symmetry), source.load(path)
    if separator is not None and len(separator := {"tab": "\t", "\\t": "\t"}.get(separator, separator)) != 1:
        raise ValueError(f"--separator takes one character, or tab, not {separator!r}.")
    conditions, codes = _listed(where, False), {cells.key(str(code)) for code in _listed(missing, False)}
    by_names, group_names = _listed(by), _listed(groups)
    as_text = [*by_names, *group_names, *(c.column for c in map(Condition.parse, conditions) if c.on_text)]
    table = _table(content, written, sheet, encoding, separator, skip, codes, as_text)
    beside = [table.header.find(name) for name in [*_listed(given), *_listed(counts), *_listed(weights)]]
    chosen = choose_columns(table, written, _listed(columns), {*map(table.header.find, as_text), *beside})
    labels, replicates = (labels_of(table, names) if names else None for names in (by_names, group_names))
    rows, total, left_out = _select(
        table, conditions, [each for each in (labels, replicates) if each is not None]
    )

    roles = [role if written.angular else None for role in written.roles or ["angle"] * len(chosen)]
    parts, marked = zip(
        *(numbers(table, c, rows, role, codes) for c, role in zip(chosen, roles, strict=True)), strict=True
    )
    values = np.stack(parts).T  # a column at a time is the fast way through what follows
    for index, role in enumerate(roles):
        if role in HEMISPHERES:
            values[:, index] *= hemisphere_signs(table, chosen[index], rows, role, values[:, index])
    incomplete = np.isnan(values).any(axis=1)
    for column in beside:
        incomplete |= np.isnan(numbers(table, column, rows, None, codes)[0])
    if incomplete.any():
        rows, values = rows[~incomplete], values.T.compress(~incomplete, axis=1).T
    left_out = {
        why: n for why, n in (left_out | {"with a missing value": int(incomplete.sum())}).items() if n
    }
    if not len(rows):
        raise ValueError(
            f"No rows are left: {'; '.join(f'{n} {why}' for why, n in left_out.items()) or 'there are none'}."
        )

    notes = list(table.notes)
    if written.angular:
        units = settle_units(table, written, chosen, values, any(marked))
        lows = (part.min() for part, role in zip(values.T, roles, strict=True) if role not in TILTS)
        written = replace(written, units=units, signed=bool(min(lows) < 0))
        check_angles(table, written, chosen, rows, values, zero_is_north)
    elif len(chosen) > 1:
        check_codes(table, rows, values)
    try:
        manifold, points = written.read(values)
    except RowError as error:
        table.refuse(rows[error.row], error.fault)
    some = values[:: 1 + len(values) // 1000]
    if isinstance(written, Vectors) and np.abs(row_dot(some, some) - 1).max() > 2 * SLACK:
        notes.append("each row divided by its length")
        notation = None
    else:
        notation = notation_of(written, values, resolution, rounding, any(marked))

    def column_of(name: str) -> Array:
        return numbers(table, table.header.find(name), rows, None, codes)[0]

    data = Data(
        points=np.ascontiguousarray(points),
        manifold=manifold,
        form=written,
        names=tuple(map(table.header.name, chosen)),
        groups=None if replicates is None else replicates[rows],
        left_out=left_out,
        file="standard input" if path == "-" else Path(path).name,
        notes=tuple(notes),
        rows=rows,
        total=total,
        labels=labels,
        notation=notation,
        counts=column_of(counts) if counts else None,
        weights=column_of(weights) if weights else None,
        given=np.column_stack([column_of(name) for name in _listed(given)]) if given else None,
        given_names=tuple(table.header.name(table.header.find(name)) for name in _listed(given)),
    )
    return flipped(data) if flip else data
