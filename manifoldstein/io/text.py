"""Parses a text, once its layout is known."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from manifoldstein.io import cells, source
from manifoldstein.io.layout import (
    OPEN_QUOTE,
    SEPARATORS,
    WIDE_GAP,
    Layout,
    close_gaps,
    comment_pattern,
    filled,
    find_layout,
    records,
    swallows,
)
from manifoldstein.io.table import Header, Table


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
                dtype=dict.fromkeys(labels, "category"),
                na_values={column: [""] if column in labels else cells.MISSING for column in columns},
                keep_default_na=False,  # NA may be a label
                skip_blank_lines=False,
                skipinitialspace=layout.separator != " " and b" " in text,  # slow, so only if needed
                **options,
            )
    except pd.errors.DtypeWarning:  # text far down a column, so that its chunks differ in type
        return _frame(text, layout, labels, **options | {"low_memory": False})
    except pd.errors.ParserError:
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
    if frame is None:  # some rows end in more separators than others
        frame = _frame(text, layout, labels, usecols=range(layout.width), index_col=False)
    if frame is None:
        raise ValueError('A quote (") near the end of the file is not closed.')
    return frame


def text_table(
    text: bytes, separator: str | None, skip: int, missing: set[str], labels: list[str], unit: str
) -> Table:
    """`labels` name the columns that are kept as text, and `unit` is what the user calls a line."""
    source.limit_lines(text)
    layout = find_layout(text, separator, skip, missing)
    header, start = Header(layout.headers, layout.width, layout.numeric), _body(text, layout).tell()
    if any(text.find(mark, start) >= 0 for mark in b"#%/@`"):
        text = re.sub(rf"(?m)\n{comment_pattern(text)}.*".encode(), b"\n", text)

    def place(row: int) -> str:
        first, _, _ = next(islice(_records(text, layout), row, None))
        return f"{unit} {layout.start + first + 1}"

    notes = [f"data from {unit.lower()} {layout.start + 1}"] + ["no header"] * (not layout.headers)
    if unit == "Line" and layout.width > 1:
        notes.append(f"separated by {SEPARATORS.get(layout.separator, repr(layout.separator))}")
    notes += ["decimal commas"] * (layout.decimal == ",")
    unnamed = not separator and not layout.score.named and (layout.width == 1 or not layout.headers)
    paired = unnamed and all(
        re.fullmatch(rb"\s*(-?\d+,\d+\s*)?", line) for line in islice(_body(text, layout), 99)
    )
    frame = _parse(text, layout, {header.find(label) for label in labels})
    return Table(header, frame, place, notes, layout.decimal, paired)
