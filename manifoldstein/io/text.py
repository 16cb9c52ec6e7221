"""Parses a text, once its layout is known."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from manifoldstein.io import cells, source
from manifoldstein.io.layout import (
    CHARACTERS_SEARCHED,
    OPEN_QUOTE,
    SEPARATORS,
    WIDE_GAP,
    Layout,
    Score,
    close_gaps,
    comment_pattern,
    filled,
    find_layout,
    records,
    swallows,
)
from manifoldstein.io.request import Request
from manifoldstein.io.table import Header, Table, label_columns, numeric_columns


def _body(text: bytes, layout: Layout) -> io.BytesIO:
    """The text from its first row on, which is not copied."""
    stream = io.BytesIO(text)
    for _ in range(layout.start):
        stream.readline()
    return stream


def _records(text: bytes, layout: Layout) -> Iterator[tuple[int, int, list[str]]]:
    return records(map(bytes.decode, _body(text, layout)), layout.separator)


def _check_records(text: bytes, layout: Layout) -> None:
    """Refuse the first record that has lost or gained a field, or has swallowed others."""
    last = -1
    try:
        for first, last, row in _records(text, layout):
            line = layout.start + first + 1
            if last > first and swallows(row, layout.separator, layout.used):
                raise ValueError(OPEN_QUOTE.format(line))
            if (count := filled(row)) and not (layout.used <= len(row) and count <= layout.width):
                marks = SEPARATORS.get(layout.separator, "separators")
                raise ValueError(
                    f"Line {line} has {len(row)} field(s) between {marks}, but the table has {layout.width}. "
                    "Write NA for a missing value, quotes around text, and # before a comment."
                )
    except csv.Error:
        raise ValueError(f'Line {layout.start + last + 2} opens a quote (") that is not closed.') from None


def _frame(text: bytes, layout: Layout, labels: set[int], **options: Any) -> Any:
    """A DataFrame with a row for each record, or None if a record is too long."""
    import pandas as pd

    body, columns = _body(text, layout), range(layout.width)
    # Chunks are faster, but older pandas does not count the fields of a chunk's first row.
    options.setdefault("low_memory", np.lib.NumpyVersion(pd.__version__) >= "3.1.0")
    if layout.separator == WIDE_GAP:
        body = io.BytesIO(close_gaps(body.read().decode()).encode())
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                body,
                sep={" ": r"\s+", WIDE_GAP: "\t"}.get(layout.separator, layout.separator),
                header=None,
                names=columns,
                decimal=layout.decimal,
                dtype=dict.fromkeys(labels, object),  # a category would take 1.10 for 1.1
                na_values={column: [""] if column in labels else cells.MISSING for column in columns},
                keep_default_na=False,  # NA may be a label
                skip_blank_lines=False,
                skipinitialspace=layout.separator != " " and b" " in text,  # slow, so only if needed
                **options,
            )
    except pd.errors.DtypeWarning:  # text far down a column, so that its chunks differ in type
        return _frame(text, layout, labels, **options | {"low_memory": False})
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    return frame if isinstance(frame.index, pd.RangeIndex) else None  # a long first row makes an index


def _is_whole(frame: Any, text: bytes, layout: Layout) -> bool:
    """Whether counts show that pandas has padded no short row, and joined no lines."""
    body, quoted = np.frombuffer(text, np.uint8)[_body(text, layout).tell() :], b'"' in text
    if quoted and len(frame) != np.count_nonzero(body == ord("\n")):
        return False
    if not frame[layout.used - 1].hasnans:
        return True
    countable = not quoted and layout.separator.strip(" ") and layout.separator.isascii()
    return bool(
        countable and np.count_nonzero(body == ord(layout.separator)) == len(frame) * (layout.width - 1)
    )


def _parse(text: bytes, layout: Layout, labels: set[int]) -> Any:
    frame = _frame(text, layout, labels) if layout.score.regular else None
    if frame is None or not _is_whole(frame, text, layout):
        _check_records(text, layout)
    if frame is None and not text[_body(text, layout).tell() :].strip():
        raise ValueError("The file has a header, but no rows of numbers.")
    if frame is None:  # some rows end in more separators than others
        frame = _frame(text, layout, labels, usecols=range(layout.width), index_col=False)
    if frame is None:
        raise ValueError('A quote (") near the end of the file is not closed.')
    return frame


def _table(text: bytes, layout: Layout, request: Request, notes: list[str], unit: str = "Line") -> Table:
    """`unit` is what the user calls a line."""
    header, start = Header(layout.headers, layout.width, layout.numeric), _body(text, layout).tell()
    if any(text.find(mark, start) >= 0 for mark in b"#%/@`"):
        text = re.sub(rf"(?m)\n{comment_pattern(text)}.*".encode(), b"\n", text)

    def place(row: int) -> str:
        first, _, _ = next(islice(_records(text, layout), row, None))
        return f"{unit} {layout.start + first + 1}"

    return Table(header, _parse(text, layout, label_columns(header, request)), place, notes, layout.decimal)


def stated_table(
    text: bytes,
    request: Request,
    names: list[str],
    start: int,
    separator: str = " ",
    *,
    decimal: str = ".",
    ragged: bool = False,
) -> Table:
    """A table as its format lays it out. Rows start after `start` lines, and `ragged` ones may be short."""
    source.limit_columns(width := len(names))
    score = Score(True, True, True, not ragged, False, False, width, -width)
    layout = Layout(separator, width, 1 if ragged else width, [], [names], start, decimal, score, "")
    table = _table(text, layout, request, [f"data from line {start + 1}"])
    return replace(table, header=Header([names], width, numeric_columns(table.frame)))


def _guessed_layout(text: bytes, request: Request) -> Layout:
    def with_codes(kind: Callable[[str], str], cell: str) -> str:
        return "missing" if cells.key(cell) in request.missing and kind(cell) == "text" else kind(cell)

    def layout_by(kind: Callable[[str], str]) -> Layout | None:
        return find_layout(text, request.separator, request.skip, cache(partial(with_codes, kind)))

    # Times and planes count as values only where numbers make no table with names. 23 06 35 is one value.
    plain = None if request.form == "radec" else layout_by(cells.kind)
    if plain and plain.headers:
        return plain
    joined = layout_by(cells.joined_kind)
    if layout := (joined if joined and joined.score.names_split else plain or joined):
        return layout
    first = text[:CHARACTERS_SEARCHED].decode(errors="replace").strip().split("\n")[:2]
    if not any(first):
        raise ValueError("The file has no rows of numbers. It is empty.")
    flags = "--separator and --skip" if "".join(first).isascii() else "--encoding, --separator and --skip"
    starts = " and ".join(repr(line.strip()[:60]) for line in first)
    raise ValueError(f"The file has no rows of numbers. It starts with {starts}; see {flags}.")


def text_table(text: bytes, request: Request, unit: str = "Line") -> Table:
    """A table whose layout has to be found."""
    layout = _guessed_layout(text, request)
    notes = [f"data from {unit.lower()} {layout.start + 1}"]
    if not layout.headers:
        notes.append("no header")
    if unit == "Line" and layout.width > 1:
        notes.append(f"separated by {SEPARATORS.get(layout.separator, repr(layout.separator))}")
    if layout.decimal == ",":
        notes.append("decimal commas")
    unnamed = not request.separator and not layout.score.named and (layout.width == 1 or not layout.headers)
    paired = unnamed and all(
        re.fullmatch(rb"\s*(-?\d+,\d+\s*)?", line) for line in islice(_body(text, layout), 99)
    )
    return replace(_table(text, layout, request, notes, unit), maybe_one_column=paired)
