"""Reads a column as numbers, and refuses those that may be codes."""

import shlex
from typing import NoReturn

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.forms import TURNS, Form
from manifoldstein.io import cells
from manifoldstein.io.table import Table

HEMISPHERES = {"latitude": ("north", "south"), "longitude": ("east", "west")}
CODES = (-1, -9, -9.9, -99, -99.9)  # for no value, which are angles too


def missing_flag(value: float | str) -> str:
    """With every digit, so that it matches when it is pasted."""
    text = value if isinstance(value, str) else repr(float(value)).removesuffix(".0")
    return f"--missing={shlex.quote(text[:200])}"


def refuse_cell(table: Table, column: int, row: int, text: str, wanted: str) -> NoReturn:
    fault = f"has {text[:60]!r} in the column {table.header.name(column)!r}, which is not {wanted}."
    if not text.replace("°", "").isascii():
        fault += " If it is garbled, name the file's encoding, as in --encoding cp932 or --encoding cp1252."
    table.refuse(
        row, f"{fault} If it stands for no value, pass {missing_flag(text)}; or choose other --columns."
    )


def numbers(
    table: Table, column: int, rows: Array, role: str | None, missing: set[str]
) -> tuple[Array, bool]:
    """The column's values in some rows, with NaN for none, and whether cells are marked as degrees.

    `role` is None unless the values are angles.
    """
    name, marked = table.header.name(column), False
    if table.is_parsed(column):
        values = table.frame[column].to_numpy(dtype=float, na_value=np.nan)
        values = values[rows] if len(rows) < len(values) else values
    else:
        codes, texts = table.texts(column)
        codes, meanings = codes[rows] % len(texts), np.full(len(texts), np.nan)
        marks: dict[str, list[int]] = {",": [], ".": []}
        for code in np.unique(codes):
            cell = texts[code].casefold()
            value = np.nan if cell in missing else cells.number(cell)
            if value is None and role and (value := cells.degrees(cell, role)) is not None:
                marked = True
            if value is None:
                refuse_cell(table, column, rows[np.argmax(codes == code)], texts[code], "a number")
            meanings[code] = value
            for mark in marks.keys() & set(cell) if value == value else ():
                marks[mark].append(code)
        foreign = marks["," if table.decimal == "." else "."]
        if foreign and (
            all(marks.values()) or (not role and all(cells.THOUSANDS.fullmatch(texts[c]) for c in foreign))
        ):
            table.refuse(
                rows[np.argmax(codes == foreign[0])],
                f"has {texts[foreign[0]]!r} in the column {name!r}, where the mark may be for decimals or "
                "for thousands. Write one kind of decimal mark, and none for thousands.",
            )
        values = meanings[codes]
    for number in {cells.number(code) for code in missing} - {None}:
        # pandas may read a number of many digits as its neighbour.
        values = np.where(np.isclose(values, number or 0, rtol=1e-14, atol=0), np.nan, values)
    if (huge := np.abs(values) > 1e100).any():
        fault = f"has {values[huge][0]:g} in the column {name!r}. Leave the cell empty if it has no value."
        table.refuse(rows[huge][0], fault)
    return values, marked


def hemisphere_signs(table: Table, column: int, rows: Array, role: str, values: Array) -> Array | int:
    """-1 for a latitude or a longitude whose name, or whose next column, says south or west."""
    plus, minus = HEMISPHERES[role]
    signs: Array | int = 1
    if table.header.says(column, rf"\b({minus}|{minus[0]})\b"):
        signs = 1 if table.header.says(column, rf"\b({plus}|{plus[0]})\b") else -1
    elif column + 1 in table.header.numeric and not table.is_parsed(column + 1):  # compass words count
        codes, texts = table.texts(column + 1)
        words = [text.casefold() for text in texts]
        if set(words) <= {"", plus, plus[0], minus, minus[0]}:
            signs = np.array([-1 if word[:1] == minus[0] else 1 for word in words])[codes[rows]]
    if (twice := np.less(signs, 0) & (values < 0)).any():
        fault = f"has the {role} {values[twice][0]:g}, and says {minus} too. Keep one of the signs."
        table.refuse(rows[twice][0], fault)
    return signs


def check_codes(table: Table, rows: Array, values: Array) -> None:
    """Refuse a row of plain numbers that are all one code for no value."""
    for row in np.flatnonzero((values[:, 0] < -998) & (values[:, 0] == values[:, -1])):
        if values[row, 0] in (-999, -999.9, -9999, -99999) and np.ptp(values[row]) == 0:
            table.refuse(rows[row], f"has only {values[row, 0]:g}. Pass {missing_flag(values[row, 0])}.")


def _suspect(angles: Array, form: Form, turn: float) -> tuple[float, str] | None:
    """A value that is more likely a code than an angle, and why."""
    low, high = angles.min(), angles.max()
    if max(high, -low) > 1.001 * turn:
        value = angles[np.argmax(np.abs(angles) > 1.001 * turn)]
        return value, f"more than a full turn {form.measure}. Check --units and --columns"
    if form.units == "radians" or form.period:
        return None
    if low in CODES and high > turn / 2 and (angles[angles < 0] == low).all():
        return low, "the only negative value among angles past half a turn. If it is one, add a turn to it"
    if low < 0 and high == turn and (angles[angles > turn / 2] == high).all():
        return high, "the only value past half a turn among signed angles. If it is one, write it as 0"
    return None


def check_angles(table: Table, form: Form, columns: list[int], rows: Array, values: Array) -> None:
    """Refuse values that may be codes and not angles."""
    for index, angles in enumerate(values.T):
        in_degrees = form.name == "radec" and form.units == "hours" and index == 1
        if suspect := _suspect(angles, form, TURNS["degrees"] if in_degrees else form.turn):
            value, fault = suspect
            name = table.header.name(columns[min(index, len(columns) - 1)])  # one cell may hold two angles
            table.refuse(
                rows[np.argmax(angles == value)],
                f"has {value:g} in the column {name!r}, which is {fault}. "
                f"If it stands for no value, pass {missing_flag(value)}.",
            )


def check_calm(table: Table, rows: Array, values: Array) -> None:
    if (values == 360).any() and (values == 0).any():
        table.refuse(
            rows[np.argmax((values == 0).any(axis=1))],
            "has 0, and the data hold 360 too. Wind records write calm as 0, and calm is no direction. "
            "Pass --missing 0 to leave such rows out, or --zero-is-north to keep them.",
        )
