"""A file as columns of cells, which remembers the line of each row."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.io import cells, names, source
from manifoldstein.io.layout import UNITS
from manifoldstein.io.request import Request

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

    def says(self, column: int, pattern: str | None) -> bool:
        return bool(pattern and re.search(pattern, self.words(column)))

    def word(self, column: int) -> str:
        """The column's name if that finds it in any flag, and otherwise its number."""
        name = self.name(column)
        plain = re.fullmatch(r"[^\W\d][^,<>=!'\"]*", name) and ".." not in name
        return name if plain and self._by_name.get(cells.key(name)) == [column] else str(column + 1)

    def flag(self, flag: str, *columns: int) -> str:
        """A flag that names columns, as it can be pasted into a shell."""
        return f"{flag} {shlex.quote(','.join(map(self.word, columns)))}"

    def units(self, column: int) -> set[str]:
        return {units for units, pattern in UNITS.items() if re.search(pattern, self.words(column))}

    def listing(self, columns: Any = None) -> str:
        titles = [self.name(column) for column in columns or range(self.width)]
        shown = ", ".join(titles[:30])
        return f"{shown} and {len(titles) - 30} more" if len(titles) > 30 else shown

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        # A name serves without the units that follow it in brackets, unless that is another's name.
        short = [[re.sub(r"\s*[(\[].*[)\]]\s*$", "", title) for title in row] for row in self.rows[:1]]
        for row in [*short, *reversed(self.rows)]:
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
        garbled = "" if known.isascii() else " If they are garbled, pass --encoding."
        raise ValueError(f"The file has no column {name!r}. {known}. Numbers from 1 serve as names.{garbled}")


@dataclass(frozen=True)
class Table:
    header: Header
    frame: Any  # a DataFrame with a row for each record, blank ones too
    place: Callable[[int], str]  # of a row, in the user's file
    notes: list[str]
    decimal: str = "."
    maybe_one_column: bool = False  # rows like 12,5 and no names
    is_array: bool = False  # saved by a program, as points and nothing else

    def refuse(self, row: int, fault: str) -> NoReturn:
        raise ValueError(f"{self.place(row)} {fault}")

    def texts(self, column: int) -> tuple[Array, list[str]]:
        """For each row a number, and for each number the text of the cell."""
        codes, values = self.frame[column].factorize()
        return codes, [*(cells.tidy(str(value)) for value in values), ""]  # an empty cell has the code -1

    def first_cells(self, column: int) -> list[str]:
        """The keys of up to 50 of the first cells that hold something."""
        keys = (cells.key(str(cell)[:100]) for cell in self.frame[column].iloc[:2000].dropna().iloc[:50])
        return [key for key in keys if key not in cells.MISSING]

    def mostly(self, column: int, pattern: str) -> bool:
        """Whether the column holds text, and most of its first cells match."""
        keys = [] if self.is_parsed(column) else self.first_cells(column)
        return 2 * sum(bool(re.fullmatch(pattern, key)) for key in keys) > len(keys)

    def with_cells(self, column: int, codes: Array, texts: list[str]) -> "Table":
        """With other text in a column, in the terms of `texts`."""
        frame = self.frame.copy(deep=False)
        frame[column] = np.array(texts, dtype=object)[codes]
        return replace(self, frame=frame)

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


def label_columns(header: Header, request: Request) -> set[int]:
    """The columns whose cells are kept as text, so that 1.10 is not 1.1."""
    patterns = [
        names.TILT_CORRECTION,
        *([names.PHASE] if request.symmetry or request.form == "bunge" else []),
    ]
    dividing = {c for c in range(header.width) if header.says(c, "|".join(patterns))}
    return dividing | set(map(header.find, request.labels))


def numeric_columns(frame: Any) -> list[int]:
    """Those whose first cells are mostly numbers, or compass words."""

    def is_numeric(column: Any) -> bool:
        if column.dtype.kind in "fiu":
            return bool(column.iloc[:1].notna().any() or column.notna().any())
        kinds = [cells.kind(str(cell)) for cell in column.iloc[:2000].dropna().iloc[:50]]
        return kinds.count("number") + kinds.count("compass") > kinds.count("text")

    return [index for index in frame if is_numeric(frame[index])]


def frame_table(frame: Any, request: Request, note: str) -> Table:
    """A DataFrame that pandas has read from a file with typed columns."""
    import pandas as pd

    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    source.limit_columns(width := frame.shape[1])
    titles = [] if isinstance(frame.columns, pd.RangeIndex) else [list(map(str, frame.columns))]
    frame = frame.set_axis(range(width), axis=1).reset_index(drop=True)
    for index, column in frame.items():
        if column.dtype == np.float32:  # by its shortest digits, which show how it was rounded
            frame[index] = column.to_numpy().astype(str).astype(float)
        elif column.dtype.kind not in "fiu":
            frame[index] = column.map(str, na_action="ignore").astype(object)
    header = Header(titles, width, numeric_columns(frame))
    for index in label_columns(header, request):
        frame[index] = frame[index].convert_dtypes()  # a gap must not turn the label 1 into 1.0
    return Table(header, frame, lambda row: f"Row {row} (from 0)", [note])


def array_table(array: Array) -> Table:
    import pandas as pd

    rows = flatten(array)
    source.limit_columns(rows.shape[1])
    header = Header([], rows.shape[1], list(range(rows.shape[1])))
    notes = [f"an array of shape {array.shape}"]
    return Table(header, pd.DataFrame(rows), lambda row: f"Row {row} (from 0)", notes, is_array=True)
