"""Selects rows by conditions, and labels them."""

import operator
import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.io import cells
from manifoldstein.io.columns import numbers
from manifoldstein.io.table import Table

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
DATE = re.compile(r"\d{4}-\d\d(-\d\d)?")


def _meaning(text: str) -> str | float:
    """Equal for labels that are the same but for case, or are the same number."""
    value = cells.number(cells.key(text))
    return cells.key(text) if value is None or np.isnan(value) else value


@dataclass(frozen=True)
class Condition:
    column: str
    relation: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([^<>!=]+)(<=|>=|!=|==|<|>|=)([^<>=]*)", text)
        if not match:
            raise ValueError(
                f"--where takes one condition, such as site=A or 'depth<70', not {text!r}. "
                "Repeat it for more."
            )
        return cls(match[1].strip(), match[2], match[3].strip().strip("'\""))

    @property
    def on_text(self) -> bool:
        return self.relation not in ORDERS or bool(DATE.fullmatch(self.value))

    def holds(self, table: Table, rows: Array) -> Array:
        column = table.header.find(self.column)
        if not self.on_text:
            bound = _meaning(self.value)
            if isinstance(bound, str):
                raise ValueError(f"--where compares numbers, or dates like 2024-01-31, not {self.value!r}.")
            return np.asarray(ORDERS[self.relation](numbers(table, column, rows, None, set())[0], bound))
        codes, texts = table.texts(column)
        if self.relation in ORDERS:
            undated = np.array([bool(text) and not DATE.match(text) for text in texts])
            for row in rows[undated[codes[rows]]][:1]:
                table.refuse(row, f"has {texts[codes[row]]!r}, and --where needs dates like 2024-01-31.")
            passes = [
                bool(text) and ORDERS[self.relation](text[: len(self.value)], self.value) for text in texts
            ]
            return np.asarray(np.array(passes)[codes[rows]])
        meanings = list(map(_meaning, texts))
        choices = [self.value] if _meaning(self.value) in meanings else self.value.split(",")
        for choice in choices if self.relation != "!=" else ():
            if _meaning(choice) not in meanings:
                known = ", ".join(map(repr, texts[:-1][:12])) + ", ..." * (len(texts) > 13)
                raise ValueError(f"The column {self.column!r} never has {choice!r}. It has: {known}.")
        wanted = set(map(_meaning, choices))
        return np.asarray(
            np.array([each in wanted for each in meanings])[codes[rows]] ^ (self.relation == "!=")
        )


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
