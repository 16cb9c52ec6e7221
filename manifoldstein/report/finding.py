"""What every finding supplies, and the parts from which the terminal and the page lay it out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from manifoldstein.io.data import Data
from manifoldstein.report.references import Reference

Drawing = Callable[..., Any]  # draws one panel into `ax`, and returns it


@dataclass(frozen=True)
class Figure:
    drawings: Sequence[Drawing]
    caption: str


@dataclass(frozen=True)
class Section:
    heading: str = ""
    lines: Sequence[str] = ()
    table: Sequence[dict[str, str]] = ()
    legend: str = ""  # how to read the table, for the page
    remarks: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    page_only: bool = False


@dataclass(frozen=True)
class Method:
    """A sentence of the methods paragraph, and the works that it cites."""

    text: str
    cited: tuple[Reference, ...] = ()


@dataclass(frozen=True)
class Finding(ABC):
    label: str | None  # of the rows, if the file was divided
    data: Data

    @property
    def n(self) -> int:
        return self.data.n

    @property
    def is_rejected(self) -> bool:
        return False

    @abstractmethod
    def verdict(self) -> str: ...

    @abstractmethod
    def fields(self) -> dict[str, Any]:
        """What --json prints."""

    def sections(self) -> list[Section]:
        return []

    def methods(self) -> list[Method]:
        return []

    def to_dict(self) -> dict[str, Any]:
        return ({} if self.label is None else {"group": self.label}) | self.fields()


@dataclass(frozen=True)
class Refusal(Finding):
    cause: str

    def verdict(self) -> str:
        return f"Not tested. {self.cause}"

    def fields(self) -> dict[str, Any]:
        return {"n": self.data.n, "models": [], "error": self.cause}


@dataclass(frozen=True)
class Study:
    title: str
    readings: list[Data]
    findings: list[Finding]
    is_flipped: bool = False  # whether the rarer polarity was inverted
