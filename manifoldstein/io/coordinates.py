"""The values of a point's columns, in known units."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.forms import TURNS, Angles, Form, TwoAngles
from manifoldstein.io import names, planes, times
from manifoldstein.io.formats.described import Described
from manifoldstein.io.request import Request
from manifoldstein.io.table import Table
from manifoldstein.io.values import (
    HEMISPHERES,
    check_angles,
    check_calm,
    check_codes,
    hemisphere_signs,
    numbers,
)

TILTS = ("latitude", "inclination", "plunge", "celestial declination")
IN_HOURS = r"(2[0-4]|[01]?\d)[:h ] ?\d\d?([:m .][\d.s ]*)?"  # a right ascension like 23:06:35
CALENDAR = ("day", "week", "year")
HOURS_IN = {"day": 24, "week": 168}


@dataclass(frozen=True)
class Coordinates:
    values: Array  # with NaN for none
    form: Form
    marked: bool = False  # cells like 12°30' or NNE
    timed: bool = False  # cells like 02:06, which are cut off and not rounded
    folded: bool = False  # times that span many periods
    notes: list[str] = field(default_factory=list)


def _holds_times(table: Table, column: int, request: Request) -> bool:
    """12:30:15 is an angle only if it is said to be in degrees, and is not named like a time."""
    sexagesimal = request.units == "degrees" and table.header.says(column, names.ANGLE)
    return bool(request.date_format) or (times.is_time(table, column) and not sexagesimal)


def _time_coordinates(
    table: Table, form: Form, columns: list[int], rows: Array, request: Request
) -> Coordinates:
    if not all(_holds_times(table, column, request) for column in columns):
        raise ValueError(
            f"The columns {table.header.listing(columns)} mix times and numbers. Convert one kind."
        )
    found = [times.read_times(table, column, rows, request) for column in columns]
    first = found[0]
    values = np.column_stack([each.values * (first.period / each.period) for each in found])
    notes = [first.note]
    if request.units not in (None, first.units):
        notes.append(f"--units {request.units} does not apply to these")
    period = None if first.units == "hours" else first.period
    return Coordinates(values, replace(form, units=first.units, period=period), timed=True, notes=notes)


def _minutes_column(table: Table, columns: list[int], request: Request) -> int | None:
    """That of the minutes, if it follows the only column, which is of the hours of a day."""
    header, after = table.header, columns[0] + 1
    daily = request.units in (None, "hours") and str(request.period) in ("None", "day", "24")
    free = after in header.numeric and after not in map(header.find, request.ignore)
    named = free and header.says(columns[0], names.HOURS) and header.says(after, names.MINUTES)
    return after if daily and named and len(columns) == 1 else None


def read_coordinates(
    table: Table, form: Form, columns: list[int], rows: Array, request: Request
) -> Coordinates:
    if isinstance(form, Angles) and any(_holds_times(table, column, request) for column in columns):
        return _time_coordinates(table, form, columns, rows, request)
    if form.name in planes.SIDED:
        parts, marked, notes = planes.plane_values(table, form, columns, rows, request)
        return Coordinates(np.stack(parts).T, form, marked, notes=notes)
    roles = [role if form.angular else None for role in form.roles or ["angle"] * len(columns)]
    found = [numbers(table, c, rows, role, request.missing) for c, role in zip(columns, roles, strict=True)]
    values = np.stack(
        [part for part, _ in found]
    ).T  # a column at a time is the fast way through what follows
    if isinstance(form, Angles) and (minutes := _minutes_column(table, columns, request)) is not None:
        values = values + numbers(table, minutes, rows, None, request.missing)[0][:, None] / 60
        note = f"with the minutes in {table.header.name(minutes)}"
        return Coordinates(values, replace(form, units="hours"), timed=True, notes=[note])
    return Coordinates(values, form, any(marked for _, marked in found))


def _stated_units(source: Described, found: Coordinates, columns: list[int]) -> set[str]:
    table, form = source.table, found.form
    if form.name == "radec":  # whose declination is in degrees beside hours too
        columns = columns[:1]
    stated = {units for column in columns for units in table.header.units(column)}
    stated |= {source.units[column] for column in columns if column in source.units}
    if found.marked and (form.name != "radec" or not table.is_parsed(columns[0])):
        stated.add("degrees")
    may_be_hours = (isinstance(form, Angles) or form.name == "radec") and not stated
    return {"hours"} if may_be_hours and all(table.header.says(c, names.HOURS) for c in columns) else stated


def _units(source: Described, found: Coordinates, columns: list[int]) -> str:
    """The units as given or as the file states them. Geographic angles past 2π can only be degrees."""
    form, stated, listing = (
        found.form,
        _stated_units(source, found, columns),
        source.table.header.listing(columns),
    )
    if len(stated) > 1:
        raise ValueError(f"The columns {listing} mix {' and '.join(sorted(stated))}. Convert one kind.")
    if form.units and stated and form.units not in stated:
        units = stated.pop()
        raise ValueError(
            f"--units says {form.units}, but the file says {units} in {listing}. Pass --units {units}."
        )
    if form.units or stated:
        return form.units or stated.pop()
    celestial = form.name == "radec" or any(
        source.table.header.says(c, names.ROLES["right ascension"]) for c in columns
    )
    if celestial:
        if np.abs(found.values[:, int(form.name == "latlon")]).max() > 24:
            return "degrees"
        choices = "--units degrees, --as radec --units hours or --units radians"
        raise ValueError(f"Say how the right ascension is written: {choices}.")
    some = found.values[:: 1 + len(found.values) // 10_000]
    if (isinstance(form, TwoAngles) or form.name == "bunge") and np.median(np.abs(some).max(axis=1)) > 7:
        return "degrees"
    others = " For times and phases, pass --units hours or --period." if isinstance(form, Angles) else ""
    raise ValueError(
        f"Say how the angles in {listing} are written: --units degrees or --units radians.{others}"
    )


def period_number(period: str | float) -> float:
    if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", str(period)) or not float(period):
        raise ValueError(f"--period takes a positive number, day, week or year, not {period!r}.")
    return float(period)


def _with_period(source: Described, found: Coordinates, columns: list[int], period: str | float) -> Form:
    form, header = found.form, source.table.header
    if period not in CALENDAR:
        return replace(form, period=period_number(period))
    if form.units in ("degrees", "radians"):
        raise ValueError(f"A {period} is not measured in {form.units}. Leave out --units or --period.")
    if period == "day" or (period == "week" and form.units == "hours"):
        return replace(form, units="hours", period=HOURS_IN[str(period)])
    for unit, count in (("months?", 12), ("weeks?", 52)):
        if period == "year" and header.says(columns[0], rf"\b{unit}\b"):
            raise ValueError(
                f"The column {header.name(columns[0])!r} does not count days. Pass --period {count}."
            )
    days = 7 if period == "week" else 366 if found.values.max() > 365 else 365
    return (
        replace(form, units="hours", period=24 * days)
        if form.units
        else replace(form, units="days", period=days)
    )


def _is_in_hours(table: Table, found: Coordinates, columns: list[int]) -> bool:
    """Whether a right ascension is written like 23:06:35, which is always in hours."""
    if found.form.name == "radec":
        return table.mostly(columns[0], IN_HOURS) and bool(found.values[:, 0].max() <= 24)
    if any(
        table.header.says(c, names.ROLES["right ascension"]) and table.mostly(c, IN_HOURS) for c in columns
    ):
        raise ValueError(f"The right ascension is in hours. Pass --as radec, and not --as {found.form.name}.")
    return False


def _measured(source: Described, found: Coordinates, columns: list[int], request: Request) -> Form:
    """The form with its units or its period."""
    if request.period is not None:
        return _with_period(source, found, columns, request.period)
    if _is_in_hours(source.table, found, columns):
        return replace(found.form, units="hours")
    periods = {source.periods.get(column) for column in columns}
    if len(periods) > 1:
        listing, flag = (
            source.table.header.listing(columns),
            source.table.header.flag("--columns", columns[0]),
        )
        raise ValueError(f"The columns {listing} differ in their period. Choose some, as in {flag}.")
    if period := periods.pop():
        return replace(found.form, period=period)
    return replace(found.form, units=_units(source, found, columns))


def settle(
    source: Described, found: Coordinates, columns: list[int], rows: Array, request: Request
) -> Coordinates:
    """Complete rows with their units and their signs. What may be a code for no value is refused."""
    table, values = source.table, found.values
    if not found.form.angular:
        if len(columns) > 1:
            check_codes(table, rows, values)
        return found
    if found.timed:
        return found
    form = _measured(source, found, columns, request)
    # One or two values past a stated period may be codes. Many are times in later cycles.
    if (
        form.period
        and request.period not in CALENDAR
        and len(np.unique(values[np.abs(values) > 1.001 * form.period])) > 2
    ):
        note = "values past one period are folded into it"
        return replace(found, values=values % form.period, form=form, folded=True, notes=[note])
    check_angles(table, form, columns, rows, values)
    knows_calm = source.form == "angles"  # a format of its own says which rows are calm
    if form.name == "angles" and form.turn == TURNS["degrees"] and not (request.zero_is_north or knows_calm):
        check_calm(table, rows, values)
    for index, role in enumerate(form.roles):
        if role in HEMISPHERES:
            values[:, index] *= hemisphere_signs(table, columns[index], rows, role, values[:, index])
    roles = form.roles or ["angle"] * len(columns)
    lows = (part.min() for part, role in zip(values.T, roles, strict=True) if role not in TILTS)
    return replace(found, form=replace(form, signed=bool(min(lows) < 0)))
