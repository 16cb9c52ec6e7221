"""Chooses the columns of a point, and reads them as numbers in known units."""

import re
from collections.abc import Sequence

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.forms import TURNS, Angles, Form, Numbers, TwoAngles
from manifoldstein.io import cells
from manifoldstein.io.table import Table

# The names that say what a column is.
ROLES = {
    "latitude": r"\b[ps]?lat(itude)?\b|^y$",
    "longitude": r"\b[ps]?(long?|lng|longitude)\b|^x$",
    "declination": r"\bdecl?(ination)?\b|^d$",
    "inclination": r"\bincl?(ination)?\b|^i$",
    "trend": r"\btrend\b",
    "plunge": r"\bplunge\b",
    "strike": r"\bstrike\b",
    "dip direction": r"\bdip ?(dir|az)",
    "dip": r"\bdip\b(?! (dir|az))",
    **{part: rf"\bq?{part}\b" for part in "wxyz"},
    "phi1": r"\b(phi|euler) ?1\b",
    "Phi": r"\bphi\b(?! ?[12])|\beuler ?2\b",
    "phi2": r"\b(phi ?2|euler ?3)\b",
}
AIRCRAFT = {"angle about x": r"\broll\b", "angle about y": r"\bpitch\b", "angle about z": r"\byaw\b"}
NO_COORDINATE = (
    r"\b(id|no|n|t|site|group|time\w*|date|year|month|day|hour|w?spe*d|depth|count|weight|m/s|mph)\b"
)
QUANTITY = r"[-+(<>~$€£]{0,2}\d[\d .,']*\D{0,5}"
HEMISPHERES = {"latitude": ("north", "south"), "longitude": ("east", "west")}
CODES = (-1, -9, -9.9, -99, -99.9)  # for no value, which are angles too


def _named(table: Table, column: int, pattern: str | None) -> bool:
    return bool(pattern and re.search(pattern, table.header.words(column)))


def _counts_rows(table: Table, column: int) -> bool:
    values = table.frame[column].iloc[:50].dropna().to_numpy()
    return (
        table.is_parsed(column)
        and len(values) > 3
        and values[0] in (0, 1)
        and bool((np.diff(values) == 1).all())
    )


def _refuse_quantities(table: Table, column: int) -> None:
    texts = [cells.tidy(str(cell)) for cell in table.frame[column].iloc[:50].dropna()]
    found = [text for text in texts if re.fullmatch(QUANTITY, text[:100])]
    if 2 * len(found) > len(texts):
        raise ValueError(
            f"The column {table.header.name(column)!r} has cells like {max(found, key=len)[:60]!r}. "
            "Write plain numbers, with no marks for thousands or units, or choose others with --columns."
        )


def _default_columns(table: Table, form: Form, labels: set[int]) -> list[int]:
    """Those named for the form's roles, or else all the columns of numbers."""
    header = table.header
    numeric = [column for column in header.numeric if column not in labels]
    named = [[c for c in range(header.width) if _named(table, c, ROLES.get(role))] for role in form.roles]
    if named and all(len(matches) == 1 for matches in named) and len({m[0] for m in named}) == len(named):
        return [matches[0] for matches in named]
    if table.maybe_one_column and len(form.roles) != len(numeric):
        raise ValueError(
            "Rows like 12,5 may be two whole numbers, or one with a decimal comma. "
            "Pass --separator ',' for two columns, or --separator ';' for one."
        )
    numeric = [column for column in numeric if len(numeric) == 1 or not _counts_rows(table, column)]
    doubtful = (
        len(numeric) > 1
        and not isinstance(form, Numbers)
        and any(_named(table, c, NO_COORDINATE) for c in numeric)
    )
    # A column like 1 250 or 12 km is no label, and must not be passed over in silence.
    for column in [] if form.roles else sorted(set(range(header.width)) - {*header.numeric, *labels}):
        _refuse_quantities(table, column)
    for column, role in zip(numeric, form.roles, strict=False):
        doubtful |= any(_named(table, column, AIRCRAFT[other]) for other in AIRCRAFT if other != role)
    if doubtful or not numeric or len(numeric) != (len(form.roles) or len(numeric)):
        wanted = f"the {', '.join(form.roles)}, in that order," if form.roles else "the columns of a point"
        raise ValueError(f"Choose {wanted} with --columns. The file has: {header.listing()}.")
    return numeric


def choose_columns(table: Table, form: Form, names: Sequence[str | int], labels: set[int]) -> list[int]:
    """`labels` are the columns that serve another purpose."""
    header = table.header
    columns: list[int] = []
    for name in names:
        if span := re.fullmatch(r"(.+)\.\.(.+)", str(name)):
            first, last = map(header.find, span.groups())
            columns += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        else:
            columns.append(header.find(name))
    columns = columns or _default_columns(table, form, labels)
    if len(set(columns)) < len(columns):
        raise ValueError("--columns names a column twice.")
    if form.roles and len(columns) != len(form.roles):
        raise ValueError(
            f"{form.name} takes {len(form.roles)} --columns ({', '.join(form.roles)}), not {len(columns)}."
        )
    rivals = {*form.roles, *(("strike", "dip direction") if "dip" in form.roles else ())}
    for column, role in zip(columns, form.roles, strict=False):
        for other in sorted(rivals - {role}):
            if _named(table, column, ROLES.get(other)) and not _named(table, column, ROLES.get(role)):
                raise ValueError(
                    f"The column {header.name(column)!r} would be read as the {role}, since {form.name} "
                    f"takes {', '.join(form.roles)} in that order. Change --as or --columns."
                )
    return columns


def numbers(
    table: Table, column: int, rows: Array, role: str | None, missing: set[str]
) -> tuple[Array, bool]:
    """The column's values in some rows, with NaN for none, and whether cells are marked as degrees.

    `role` is None unless the values are angles.
    """
    name, marked = table.header.name(column), False
    if table.is_parsed(column):
        values = table.frame[column].to_numpy(dtype=float)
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
                table.refuse(
                    rows[np.argmax(codes == code)],
                    f"has {texts[code][:60]!r} in the column {name!r}, which is not a number. "
                    "If it stands for no value, name it with --missing; or choose other --columns.",
                )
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
    for row in np.flatnonzero(np.abs(values) > 1e100)[:1]:
        table.refuse(
            rows[row], f"has {values[row]:g} in the column {name!r}. Leave the cell empty if it has no value."
        )
    for number in {cells.number(code) for code in missing} - {None}:
        values = np.where(values == number, np.nan, values)
    return values, marked


def hemisphere_signs(table: Table, column: int, rows: Array, role: str, values: Array) -> Array | int:
    """-1 for a latitude or a longitude whose name, or whose next column, says south or west."""
    plus, minus = HEMISPHERES[role]
    signs: Array | int = 1
    if _named(table, column, rf"\b({minus}|{minus[0]})\b"):
        signs = 1 if _named(table, column, rf"\b({plus}|{plus[0]})\b") else -1
    elif column + 1 in table.header.numeric and not table.is_parsed(column + 1):  # compass words count
        codes, texts = table.texts(column + 1)
        words = [text.casefold() for text in texts]
        if set(words) <= {"", plus, plus[0], minus, minus[0]}:
            signs = np.array([-1 if word[:1] == minus[0] else 1 for word in words])[codes[rows]]
    for row in np.flatnonzero(np.less(signs, 0) & (values < 0))[:1]:
        table.refuse(
            rows[row], f"has the {role} {values[row]:g}, and says {minus} too. Keep one of the signs."
        )
    return signs


def check_codes(table: Table, rows: Array, values: Array) -> None:
    """Refuse a row of plain numbers that are all one code for no value."""
    for row in np.flatnonzero((values[:, 0] < -998) & (values[:, 0] == values[:, -1])):
        if values[row, 0] in (-999, -999.9, -9999, -99999) and np.ptp(values[row]) == 0:
            table.refuse(rows[row], f"has only {values[row, 0]:g}. Pass --missing={values[row, 0]:g}.")


def settle_units(table: Table, form: Form, columns: list[int], values: Array, marked: bool) -> str:
    """The units as given or as the file states them. Geographic angles past 2π can only be degrees."""
    stated = {units for column in columns for units in table.header.units(column)} | (
        {"degrees"} if marked else set()
    )
    if len(stated) > 1:
        raise ValueError(
            f"The columns {table.header.listing(columns)} mix degrees and radians. Convert one kind."
        )
    if form.units and stated and form.units not in stated:
        raise ValueError(
            f"--units says {form.units}, but the file says {stated.pop()} in {table.header.listing(columns)}."
        )
    if form.units or stated:
        return form.units or stated.pop()
    if (isinstance(form, TwoAngles) or form.name == "bunge") and np.median(np.abs(values).max(axis=1)) > 7:
        return "degrees"
    raise ValueError("Say how the angles are written: --units degrees or --units radians.")


def check_angles(
    table: Table, form: Form, columns: list[int], rows: Array, values: Array, zero_is_north: bool
) -> None:
    """Refuse values that may be codes and not angles."""
    for column, angles in zip(columns, values.T, strict=True):
        low, high, name = angles.min(), angles.max(), table.header.name(column)
        lone = low in CODES and form.units == "degrees" and high > 180 and (angles[angles < 0] == low).all()
        if lone or max(high, -low) > 1.001 * form.turn:
            row = np.argmax(angles == low if lone else np.abs(angles) > 1.001 * form.turn)
            fault = (
                "the only negative value among angles past 180"
                if lone
                else f"more than a full turn in {form.units}"
            )
            other = "write it as a positive angle" if lone else "check --units and --columns"
            table.refuse(
                rows[row],
                f"has {angles[row]:g} in the column {name!r}, which is {fault}. "
                f"If it stands for no value, pass --missing={angles[row]:g}; otherwise {other}.",
            )
    bearings = isinstance(form, Angles) and form.name == "angles" and not zero_is_north
    if bearings and form.turn == TURNS["degrees"] and (values == 360).any() and (values == 0).any():
        table.refuse(
            rows[np.argmax((values == 0).any(axis=1))],
            "has 0, and the data hold 360 too. Wind records write calm as 0, and calm is no direction. "
            "Pass --missing 0 to leave such rows out, or --zero-is-north to keep them.",
        )
