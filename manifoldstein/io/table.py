"""A file as columns of cells, which remembers the line of each row."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NoReturn

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.io import cells, source
from manifoldstein.io.layout import (
    SEPARATORS,
    UNITS,
    WIDE_GAP,
    Layout,
    close_gaps,
    comment_pattern,
    filled,
    find_layout,
    records,
)

SUMMARY = r"(grand |sub)?(totals?|sum|summe|mean|average|avg|median|min|max|count|std|sd|stdev):?"


@dataclass(frozen=True)
class Header:
    rows: list[list[str]]  # names first
    width: int
    numeric: list[int]

    def name(self, column: int) -> str:
        return (self.rows and cells.tidy(self.rows[0][column])) or f"column {column + 1}"

    def words(self, column: int) -> str:
        """All that stands above a column, as words: dipDir_deg is "dip dir deg"."""
        text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|[_.\-]", " ", " ".join(row[column] for row in self.rows))
        return cells.key(text)

    def units(self, column: int) -> set[str]:
        return {units for units, pattern in UNITS.items() if re.search(pattern, self.words(column))}

    def listing(self, columns: Any = None) -> str:
        names = [self.name(column) for column in columns or range(self.width)]
        return ", ".join(names[:30]) + f" and {len(names) - 30} more" * (len(names) > 30)

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for row in reversed(self.rows):
            found |= {cells.key(title): [] for title in row}
            for column, title in enumerate(row):
                found[cells.key(title)].append(column)
        return found

    def find(self, name: str | int) -> int:
        """A column by its name, in any case, or by its number from 1."""
        wanted = cells.key(str(name))
        matches = self._by_name.get(wanted, []) if isinstance(name, str) and wanted else []
        if len(matches) > 1:  # Phi and phi, or MM and mm
            matches = [column for column in matches if self.name(column) == cells.tidy(str(name))] or matches
        numbered = [int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= self.width else []
        if len(matches := numbered or matches) == 1:
            return matches[0]
        if matches:
            raise ValueError(
                f"Columns {[m + 1 for m in matches]} are all named {name!r}. Give one by its number."
            )
        known = f"Its columns are: {self.listing()}" if self.rows else f"It has {self.width} and no header"
        garbled = " If they are garbled, pass --encoding." * (not known.isascii())
        raise ValueError(f"The file has no column {name!r}. {known}. Numbers from 1 serve as names.{garbled}")


@dataclass(frozen=True)
class Table:
    header: Header
    frame: Any  # a DataFrame with a row for each record, blank ones too
    place: Callable[[int], str]  # of a row, in the user's file
    notes: list[str]
    decimal: str = "."
    maybe_one_column: bool = False  # rows like 12,5 and no names

    def refuse(self, row: int, fault: str) -> NoReturn:
        raise ValueError(f"{self.place(row)} {fault}")

    def texts(self, column: int) -> tuple[Array, list[str]]:
        """For each row a number, and for each number the text of the cell."""
        codes, values = self.frame[column].factorize()
        return codes, [*(cells.tidy(str(value)) for value in values), ""]  # an empty cell has the code -1

    def is_parsed(self, column: int) -> bool:
        return self.frame[column].dtype.kind in "fiu"

    def blank_rows(self) -> Array:
        rows = np.arange(len(self.frame))
        for column in sorted(self.frame, key=self.is_parsed, reverse=True):
            part = self.frame[column] if len(rows) == len(self.frame) else self.frame[column].iloc[rows]
            empty = (
                part.isna() if self.is_parsed(column) else part.isna() | (part.astype(str).str.strip() == "")
            )
            if not len(rows := rows[empty.to_numpy()]):
                break
        return rows

    def summary_rows(self, rows: Array) -> list[int]:
        """Those of the last `rows` that are labelled Total, Mean or the like, as no other row is."""
        found, worded = [], [column for column in self.frame if not self.is_parsed(column)]
        for row in rows[:-9:-1]:
            labels = [(self.frame[column], self.frame[column].iloc[row]) for column in worded]
            if not any(
                re.fullmatch(SUMMARY, cells.key(str(cell))) and (column == cell).sum() == 1
                for column, cell in labels
            ):
                break
            found.append(int(row))
        return found


def _check_records(body: str, layout: Layout) -> None:
    """Refuse the first record that has lost or gained a field, or has swallowed others."""
    last = -1
    try:
        for first, last, row in records(io.StringIO(body), layout.separator):
            line = layout.start + first + 1
            later = "".join(row).split("\n")[1:] if last > first else []
            if any(
                part.count(layout.separator) >= layout.used - 1 and re.search(r"\d", part) for part in later
            ):
                raise ValueError(f'Line {line} opens a quote (") that takes in the rows below. Remove it.')
            if filled(row) and not (layout.used <= len(row) and filled(row) <= layout.width):
                raise ValueError(
                    f"Line {line} has {len(row)} field(s) between {SEPARATORS.get(layout.separator, 'separators')}, "
                    f"but the table has {layout.width}. Write NA for a missing value, quotes around text, and # before a comment."
                )
    except csv.Error:
        raise ValueError(f'Line {layout.start + last + 2} opens a quote (") that is not closed.') from None


def _parse(body: str, layout: Layout, labels: set[int]) -> Any:
    import pandas as pd

    text, separator = (close_gaps(body), "\t") if layout.separator == WIDE_GAP else (body, layout.separator)
    content, columns = text.encode(errors="replace"), range(layout.width)

    def parse(**options: Any) -> Any:
        try:
            return pd.read_csv(
                io.BytesIO(content),
                sep=r"\s+" if separator == " " else separator,
                header=None,
                names=columns,
                decimal=layout.decimal,
                dtype=dict.fromkeys(labels, "category"),
                na_values={column: [""] if column in labels else cells.MISSING for column in columns},
                keep_default_na=False,  # NA may be a label
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                **options,
            )
        except pd.errors.ParserError:
            return None

    # pandas pads short rows, and makes an index of a long first one. Counts show that neither happened.
    frame = parse() if layout.score[1] else None
    if frame is not None and isinstance(frame.index, pd.RangeIndex):
        whole = '"' not in text or len(frame) == text.count("\n")
        if whole and not frame[layout.used - 1].hasnans:
            return frame
        if separator != " " and '"' not in text and text.count(separator) == len(frame) * (layout.width - 1):
            return frame
    _check_records(body, layout)
    frame = (
        parse(usecols=columns, index_col=False)
        if frame is None or not isinstance(frame.index, pd.RangeIndex)
        else frame
    )
    if frame is None:
        raise ValueError('A quote (") near the end of the file is not closed.')
    return frame


def text_table(
    text: str, separator: str | None, skip: int, missing: set[str], labels: list[str], unit: str
) -> Table:
    """`labels` name the columns that are kept as text, and `unit` is what the user calls a line."""
    source.limit_lines(text)
    layout = find_layout(text, separator, skip, missing)
    header = Header(layout.headers, layout.width, layout.numeric)
    body = "".join(text.split("\n", layout.start)[layout.start :])
    if any(mark in body for mark in "#%/@`"):
        body = re.sub(rf"(?m)\n{comment_pattern(text)}.*", "\n", "\n" + body)[1:]
    body += "\n" * (not body.endswith("\n"))

    def place(row: int) -> str:
        first, _, _ = next(islice(records(io.StringIO(body), layout.separator), row, None))
        return f"{unit} {layout.start + first + 1}"

    notes = [f"data from {unit.lower()} {layout.start + 1}"] + ["no header"] * (not layout.headers)
    if unit == "Line" and layout.width > 1:
        notes.append(f"separated by {SEPARATORS.get(layout.separator, repr(layout.separator))}")
    notes += ["decimal commas"] * (layout.decimal == ",")
    unnamed = not separator and layout.score[0] < 2 and (layout.width == 1 or not layout.headers)
    paired = (
        unnamed
        and "," in body[:999]
        and re.fullmatch(r"(-?\d+,\d+\s+)+", body[:999].rpartition("\n")[0] + "\n")
    )
    frame = _parse(body, layout, {header.find(label) for label in labels})
    return Table(header, frame, place, notes, layout.decimal, bool(paired))


def array_table(array: Array) -> Table:
    import pandas as pd

    rows = flatten(array)
    source.limit_columns(rows.shape[1])
    header = Header([], rows.shape[1], list(range(rows.shape[1])))
    return Table(
        header, pd.DataFrame(rows), lambda row: f"Row {row} (from 0)", [f"an array of shape {array.shape}"]
    )
