"""Planes and lines as geologists write them: 135/59, 050 62NW, or with the dip's quadrant in a column."""

import re

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.forms import Form
from manifoldstein.io import cells, names
from manifoldstein.io.request import Request
from manifoldstein.io.table import Table
from manifoldstein.io.values import numbers, refuse_cell

SIDED = ("strike-dip", "dipdir-dip", "trend-plunge")
SIDE = r"[nsew]{1,3}|(?:north|south|east|west)[- ]?(?:east|west)?"
DIP = rf"(-?[\d.,]+) ?°? ?({SIDE})?"
PAIR = rf"([nsew]? ?[\d.,]+ ?°? ?[ew]?) ?[/ ] ?({DIP})"
LEAST_COSINE = 0.2  # a quadrant closer than 12° to the strike names no side


def is_paired(table: Table, form: Form, columns: list[int]) -> bool:
    """Whether one cell holds both angles."""
    return form.name in SIDED and len(columns) == 1 and table.mostly(columns[0], PAIR)


def paired_column(table: Table, form: Form, free: list[int]) -> list[int]:
    found = [column for column in free if is_paired(table, form, [column])]
    return found if len(found) == 1 else []


def unnamed_columns(table: Table, numeric: list[int]) -> list[int]:
    """The columns of a file without a header that hold numbers or dips like 62NW, and not quadrants alone."""
    dips = [column for column in range(table.header.width) if table.mostly(column, DIP)]
    return sorted({*dips, *(column for column in numeric if not table.mostly(column, SIDE))})


def _side_column(table: Table, form: Form, columns: list[int], request: Request) -> int | None:
    """The column that says to which side a plane dips, if there is one."""
    header = table.header
    if len(columns) == 3:
        return columns[2]
    free = sorted(set(range(header.width)) - {*columns, *map(header.find, request.ignore)})
    worded = [column for column in free if table.mostly(column, SIDE)]
    found = [
        c for c in worded if header.says(c, names.QUADRANT) or (not header.words(c) and c == columns[-1] + 1)
    ]
    if "dip" in form.roles:
        found += [c for c in free if c in header.numeric and header.says(c, names.ROLES["dip direction"])]
    if not found and worded:
        raise ValueError(
            f"The column {header.name(worded[0])!r} may say to which side the rows slope. If it does, pass "
            f"{header.flag('--columns', *columns, worded[0])}; "
            f"if not, pass {header.flag('--ignore', worded[0])}."
        )
    return found[0] if found else None


def _parts(table: Table, column: int, rows: Array, pattern: str, missing: set[str]) -> list[Table]:
    """The table with the first, and with the second, group of the pattern in place of the column."""
    codes, texts = table.texts(column)
    keys = ["" if text.casefold() in missing | cells.MISSING else text.casefold() for text in texts]
    matches = [re.fullmatch(pattern, key[:100]) for key in keys]
    unmatched = np.array([bool(key) and not match for key, match in zip(keys, matches, strict=True)])
    if pattern == PAIR and (stray := rows[unmatched[codes[rows]]]).size:
        refuse_cell(table, column, stray[0], texts[codes[stray[0]]], "two angles like 135/59")
    firsts = [match[1].strip() if match else key for key, match in zip(keys, matches, strict=True)]
    seconds = [match[2] or "" if match else "" for match in matches]
    return [table.with_cells(column, codes, firsts), table.with_cells(column, codes, seconds)]


def _sided(table: Table, form: Form, rows: Array, bearings: Array, dips: Array, sides: Array) -> Array:
    """The bearings, with each strike turned so that its plane dips to the right, and each trend downwards."""
    cosines = np.cos(np.radians(sides - bearings - (90 if form.name == "strike-dip" else 0)))
    unclear = np.abs(cosines) < LEAST_COSINE if form.name != "dipdir-dip" else cosines < LEAST_COSINE
    if (unclear := unclear & (dips > 0) & (dips < 90)).any():
        table.refuse(
            rows[unclear][0],
            f"has the {form.roles[0]} {bearings[unclear][0]:g}, which does not go with a slope towards "
            f"{sides[unclear][0]:g}°. Check --as, or mend the row.",
        )
    return np.where((cosines < 0) & (np.abs(bearings) <= 360), (bearings + 180) % 360, bearings)


def plane_values(
    table: Table, form: Form, columns: list[int], rows: Array, request: Request
) -> tuple[list[Array], bool, list[str]]:
    """The two angles of each row, whether the cells show that they are degrees, and notes."""
    first, second, missing = columns[0], columns[min(1, len(columns) - 1)], request.missing
    left, right = _parts(table, first, rows, PAIR, missing) if len(columns) == 1 else (table, table)
    bearings, marked = numbers(left, first, rows, form.roles[0], missing)
    sides = np.full(len(rows), np.nan)
    if not right.is_parsed(second):
        right, quadrants = _parts(right, second, rows, DIP, missing)
        sides = numbers(quadrants, second, rows, "dip direction", set())[0]
    dips, marked_dips = numbers(right, second, rows, form.roles[1], missing)
    marked |= marked_dips or len(columns) == 1 or table.mostly(second, ".*°.*")
    source = "the quadrant beside the dip"
    if (column := _side_column(table, form, columns, request)) is not None:
        sides = np.where(np.isnan(sides), numbers(table, column, rows, "dip direction", missing)[0], sides)
        source = f"the column {table.header.name(column)}"
    if np.isnan(sides).all() or request.units == "radians":
        return [bearings, dips], marked, []
    notes = [f"the side of the dip is from {source}"]
    if unsided := np.count_nonzero(np.isnan(sides) & (dips > 0) & (dips < 90)):
        notes.append(f"{unsided} rows give no side, and follow the form's rule")
    return [_sided(table, form, rows, bearings, dips, sides), dips], True, notes
