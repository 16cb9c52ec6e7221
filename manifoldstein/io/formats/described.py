"""What a format says about its table."""

import io
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.io.table import Table

HEAD_BYTES = 200_000


@dataclass(frozen=True)
class Phase:
    name: str
    symmetry: str | None


@dataclass(frozen=True)
class Described:
    table: Table
    name: str = ""  # of the format
    form: str | None = None
    columns: list[int] = field(default_factory=list)  # of a point, in the form's order
    units: dict[int, str] = field(default_factory=dict)  # by column
    periods: dict[int, float] = field(default_factory=dict)
    # The rest holds where the point is in `columns`.
    invalid: dict[str, Array] = field(default_factory=dict)  # a mask of rows, by the reason
    apart: list[int] = field(default_factory=list)  # columns whose labels are not to be pooled
    maps: str | None = None
    phase_column: int | None = None
    phases: dict[int, Phase] = field(default_factory=dict)  # by the number in that column
    positions: Array | None = None  # of the rows on a map's grid


def head(text: bytes, most: int | None = None) -> list[str]:
    """The first lines, in which a format states itself."""
    return [
        line.decode(errors="replace").rstrip("\r\n") for line in islice(io.BytesIO(text[:HEAD_BYTES]), most)
    ]


def first_row(lines: list[str], marks: tuple[str, ...]) -> int:
    """The first line that is neither blank nor starts with a mark."""
    return next(
        (i for i, line in enumerate(lines) if line.strip() and not line.lstrip().startswith(marks)),
        len(lines),
    )


def floats(table: Table, column: int) -> Array:
    """A column's numbers, with NaN for anything else."""
    import pandas as pd

    return np.asarray(pd.to_numeric(table.frame[column], errors="coerce"), dtype=float)


def is_among(table: Table, column: int, labels: set[str]) -> Array:
    codes, texts = table.texts(column)
    return np.asarray(np.array([text.lower() in labels for text in texts])[codes])
