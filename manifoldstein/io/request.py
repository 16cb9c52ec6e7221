"""What the user says about a file."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from manifoldstein.io import cells

ORDERINGS = ("<", "<=", ">", ">=")
DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d(:\d\d){0,2})?)?")


@dataclass(frozen=True)
class Condition:
    text: str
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
        return cls(text, match[1].strip(), match[2], match[3].strip().strip("'\""))

    @property
    def on_text(self) -> bool:
        return self.relation not in ORDERINGS or bool(DATE.fullmatch(self.value))


def _listed(value: Any) -> list[Any]:
    return [] if value is None else [value] if np.isscalar(value) else list(value)


def _names(value: Any) -> list[Any]:
    return value.split(",") if isinstance(value, str) else _listed(value)


@dataclass(frozen=True)
class Request:
    """The keywords of `read`, with lists where it takes one thing or several."""

    form: str | None = None
    columns: list[str | int] = field(default_factory=list)
    units: str | None = None
    period: str | float | None = None
    date_format: str | None = None
    where: list[Condition] = field(default_factory=list)
    by: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    counts: str | None = None
    weights: str | None = None
    given: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    missing: set[str] = field(default_factory=set)
    drop_invalid: bool = False
    resolution: Any = None
    rounding: str | None = None
    symmetry: str | None = None
    maps: str | None = None
    grain_angle: float | None = None
    zero_is_north: bool = False
    sheet: str | None = None
    separator: str | None = None
    skip: int = 0
    encoding: str | None = None

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        for name in ("columns", "by", "groups", "given", "ignore"):
            keywords[name] = _names(keywords.get(name))
        keywords["where"] = list(map(Condition.parse, _listed(keywords.get("where"))))
        keywords["missing"] = {cells.key(str(code)) for code in _listed(keywords.get("missing"))}
        if keywords.get("separator") in ("tab", "\\t"):
            keywords["separator"] = "\t"
        request = cls(**keywords)
        if request.separator is not None and len(request.separator) != 1:
            raise ValueError(f"--separator takes one character, or tab, not {request.separator!r}.")
        return request

    @property
    def labels(self) -> list[str]:
        """The columns whose cells are compared as text."""
        return [*self.by, *self.groups, *(each.column for each in self.where if each.on_text)]

    @property
    def spoken_for(self) -> list[str]:
        """The columns that have another use than to give the point."""
        return [*self.labels, *self.given, *self.ignore, *_listed(self.counts), *_listed(self.weights)]
