"""Selects rows by conditions, and labels them."""

import operator
import shlex
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.io import cells
from manifoldstein.io.request import DATE, Condition
from manifoldstein.io.table import Table
from manifoldstein.io.values import numbers

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Selection:
    """The rows of a table that are still in, and how many each cause has left out."""

    rows: Array
    total: int  # up to the table's last row of data
    left_out: dict[str, int]

    def without(self, dropped: Array, cause: str) -> Self:
        """`dropped` is a mask of `rows`."""
        if not dropped.any():
            return self
        left_out = self.left_out | {cause: self.left_out.get(cause, 0) + int(dropped.sum())}
        if dropped.all():
            raise ValueError(f"No rows are left: {'; '.join(f'{n} {why}' for why, n in left_out.items())}.")
        return replace(self, rows=self.rows[~dropped], left_out=left_out)


def _to_precision(cell: str, date: str) -> str:
    """A cell with a date, written like `date` and cut to its length. A day starts at 00:00."""
    whole = cell + " 00:00:00"[len(cell) - 10 :] if len(cell) >= 10 else cell
    return whole.replace("t", " ")[: len(date)]


def _is_ordered(table: Table, column: int, rows: Array, condition: Condition) -> Array:
    compare = ORDERS[condition.relation]
    if not condition.on_text:
        bound = cells.number(cells.key(condition.value))
        if bound is None or np.isnan(bound):
            raise ValueError(f"--where compares numbers, or dates like 2024-01-31, not {condition.value!r}.")
        return np.asarray(compare(numbers(table, column, rows, None, set())[0], bound))
    codes, texts = table.texts(column)
    undated = np.array([bool(text) and not DATE.match(text) for text in texts])[codes[rows]]
    if undated.any():
        row = rows[undated][0]
        table.refuse(row, f"has {texts[codes[row]]!r}, and --where needs dates like 2024-01-31.")
    date = condition.value.replace("T", " ")
    passes = [bool(text) and compare(_to_precision(text.lower(), date), date) for text in texts]
    return np.asarray(np.array(passes)[codes[rows]])


def _equal_to(keys: list[str], choice: str) -> Array:
    """Labels are equal as text, but for case. A date equals every moment within it."""
    wanted = cells.key(choice)
    if DATE.fullmatch(choice):
        wanted = wanted.replace("t", " ")
        keys = [_to_precision(key, wanted) if DATE.match(key.upper()) else key for key in keys]
    return np.array([key == wanted for key in keys])


def _is_equal(table: Table, column: int, rows: Array, condition: Condition) -> Array:
    codes, texts = table.texts(column)
    keys, equal = [text.casefold() for text in texts], np.zeros(len(texts), dtype=bool)
    for choice in [condition.value] if cells.key(condition.value) in keys else condition.value.split(","):
        equal |= (found := _equal_to(keys, choice.strip()))
        if found.any():
            continue
        number = cells.number(cells.key(choice))
        alike = [text for text in texts if number is not None and cells.number(text) == number]
        if alike:
            other = shlex.quote(f"{condition.column}{condition.relation}{alike[0]}")
            raise ValueError(
                f"The column {condition.column!r} never has {choice!r}, and labels are compared as text. "
                f"For {alike[0]!r}, pass --where {other}."
            )
        if condition.relation != "!=":
            known = ", ".join([*map(repr, texts[:-1][:12]), *(["..."] if len(texts) > 13 else [])])
            raise ValueError(f"The column {condition.column!r} never has {choice!r}. It has: {known}.")
    return np.asarray(equal[codes[rows]] ^ (condition.relation == "!="))


def select(table: Table, conditions: list[Condition]) -> Selection:
    """The rows of data that meet all conditions."""
    rows, blank = np.arange(len(table.frame)), table.blank_rows()
    rows = np.delete(rows, blank) if len(blank) else rows
    summaries = table.summary_rows(rows)
    rows = rows[: len(rows) - len(summaries)]
    if not len(rows):
        raise ValueError("No rows are left: there are none.")
    total = int(rows[-1]) + 1
    left_out = {"empty or commented out": total - len(rows), "with a total or a mean": len(summaries)}
    selection = Selection(rows, total, {cause: count for cause, count in left_out.items() if count})
    for condition in conditions:
        holds = _is_ordered if condition.relation in ORDERS else _is_equal
        kept = holds(table, table.header.find(condition.column), selection.rows, condition)
        selection = selection.without(~kept, f"not {condition.text}")
    return selection


def labels_of(table: Table, names: list[str]) -> Array:
    """Each row's cells in some columns as one label, which is empty if any of them is."""
    joined, combined = np.array([""], dtype=object), np.zeros(len(table.frame), dtype=int)
    for index, name in enumerate(names):
        codes, texts = table.texts(table.header.find(name))
        spellings = {text.casefold(): text for text in reversed(texts)}
        pairs, combined = np.unique(combined * len(texts) + codes % len(texts), return_inverse=True)
        parts = (
            (joined[pair // len(texts)], spellings[texts[pair % len(texts)].casefold()]) for pair in pairs
        )
        joined = np.array(
            [old and new and f"{old}, {new}" if index else new for old, new in parts], dtype=object
        )
    return np.asarray(joined[combined])
