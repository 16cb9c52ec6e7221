"""Clock times, dates and timestamps as places within a day, a week or a year."""

import re
import shlex
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.io import cells
from manifoldstein.io.request import Request
from manifoldstein.io.table import Table
from manifoldstein.io.values import refuse_cell

# Any zone is passed over: a daily rhythm follows the local clock.
ZONE = r"z|utc|gmt|[-+]\d\d(?::?\d\d)?"
CLOCK = rf"(2[0-4]|[01]?\d):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?(?:{ZONE})?"
DAY = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d\d?[- ][a-z]{3}[- ]\d{4}"
STAMP = rf"({DAY})(?:(?:t|,? )({CLOCK}))?"
DAY_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%Y", "%d %b %Y"] + [
    mark.join([*order, year])
    for mark in "/-"
    for year in ("%Y", "%y")
    for order in (["%d", "%m"], ["%m", "%d"])
]


@dataclass(frozen=True)
class Times:
    values: Array
    units: str
    period: float
    note: str


def is_time(table: Table, column: int) -> bool:
    return table.mostly(column, f"{CLOCK}|{STAMP}")


def suits(table: Table, column: int, period: Any) -> bool:
    """Whether the cells tell the place within the period."""
    if period in ("week", "year"):
        return table.mostly(column, STAMP)
    return table.mostly(column, rf"(?:(?:{DAY})(?:t|,? ))?{CLOCK}")


def _hours(clock: str) -> float | None:
    match = re.fullmatch(CLOCK, clock)
    if not match or (match[4] and int(match[1]) > 12):
        return None
    hour = int(match[1]) % 12 + (12 if match[4] == "p" else 0) if match[4] else int(match[1])
    return hour + int(match[2]) / 60 + float((match[3] or "0").replace(",", ".")) / 3600


def _days(texts: list[str], stated: str | None, name: str) -> Any:
    """A DatetimeIndex by the format that reads most of the dates, with NaT for the others."""
    import pandas as pd

    codes, distinct = pd.factorize(pd.Series(texts))
    readings = {
        each: pd.to_datetime(distinct, format=each, errors="coerce")
        for each in ([stated] if stated else DAY_FORMATS)
    }
    most = max(reading.notna().sum() for reading in readings.values())
    best, *rivals = (each for each, reading in readings.items() if reading.notna().sum() == most)
    if rivals := [each for each in rivals if not readings[each].equals(readings[best])]:
        raise ValueError(
            f"The dates in the column {name!r}, like {max(texts)}, may have the day or the month first. "
            f"Pass --date-format {shlex.quote(best)} or --date-format {shlex.quote(rivals[0])}."
        )
    return readings[best][codes]


def _within_year(days: Any, hours: Array, codes: Array) -> tuple[Array, float]:
    """Days since 1 January, and the mean length of the rows' years."""
    elapsed, lengths = days.day_of_year.to_numpy(float) - 1 + hours / 24, 365.0 + days.is_leap_year
    known = codes[~np.isnan(elapsed[codes])]
    period = float(lengths[known].mean()) if len(known) else 365.0
    # Whole days keep their grid, whose last cell then has just the share of leap years as its width.
    return (elapsed * period / lengths if np.nansum(hours) else elapsed), period


def read_times(table: Table, column: int, rows: Array, request: Request) -> Times:
    name, dated = table.header.name(column), bool(request.date_format) or table.mostly(column, STAMP)
    period = request.period
    if str(period) in ("24", "24.0") or (period is None and (not dated or request.units == "hours")):
        period = "day"
    choices = ["day"] if suits(table, column, "day") else []
    choices += ["week", "year"] if dated else []
    if period not in choices:
        flags = " or ".join(f"--period {choice}" for choice in choices or ["day"])
        raise ValueError(
            f"The column {name!r} has times like {table.first_cells(column)[0]!r}. Pass {flags}."
        )
    all_codes, texts = table.texts(column)
    used, codes = np.unique(all_codes[rows] % len(texts), return_inverse=True)
    keys = [texts[code].casefold()[:100] for code in used]
    absent = np.array([key in cells.MISSING or key in request.missing for key in keys])
    # A sheet writes midnight as the date alone.
    stamps = [
        re.fullmatch(rf"(.*?)(?:(?:t|,? )({CLOCK}))?" if request.date_format else STAMP, key) for key in keys
    ]
    clocks = [(stamp[2] or "0:00") if stamp else key for stamp, key in zip(stamps, keys, strict=True)]
    hours = np.array(list(map(_hours, clocks)), dtype=float)
    if period == "day":
        found = Times(hours, "hours", 24, "times of day in hours, by the clock as it is written")
    else:
        days = _days([stamp[1] if stamp else "" for stamp in stamps], request.date_format, name)
        if period == "week":
            found = Times(
                days.day_of_week.to_numpy(float) + hours / 24, "days", 7, "days since the start of Monday"
            )
        else:
            elapsed, length = _within_year(days, hours, codes)
            found = Times(elapsed, "days", length, "days since the start of 1 January")
    if (stray := (np.isnan(found.values) & ~absent)[codes]).any():
        refuse_cell(
            table, column, rows[stray][0], texts[used[codes[stray][0]]], "a date" if dated else "a time"
        )
    return Times(np.where(absent, np.nan, found.values)[codes], found.units, found.period, found.note)
