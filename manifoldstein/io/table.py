"""A file as columns of cells, which remembers the line of each row."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.io import cells, source
from manifoldstein.io.layout import UNITS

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


def array_table(array: Array) -> Table:
    import pandas as pd

    rows = flatten(array)
    source.limit_columns(rows.shape[1])
    header = Header([], rows.shape[1], list(range(rows.shape[1])))
    return Table(
        header, pd.DataFrame(rows), lambda row: f"Row {row} (from 0)", [f"an array of shape {array.shape}"]
    )
