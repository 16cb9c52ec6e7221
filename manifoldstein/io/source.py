"""Turns a file of any supported kind into text or an array."""

import codecs
import csv
import io
import os
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np

from manifoldstein.arrays import Array

MOST_BYTES = 500_000_000
MOST_LINE = 1_000_000
MOST_COLUMNS = 20_000
# One code page a script: a few letters among numbers cannot tell any more apart.
ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 latin-1 cp1251 cp932 gb18030"


def limit_size(size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(
            f"The file holds more than the limit of {MOST_BYTES // 10**6} MB. Keep fewer columns."
        )


def limit_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise ValueError(
            f"The file has {count} columns, and the limit is {MOST_COLUMNS}. A row is one point."
        )


def load(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a file, or of standard input for "-"."""
    with open(sys.stdin.fileno() if path == "-" else Path(path), "rb", closefd=path != "-") as file:
        limit_size(size := os.fstat(file.fileno()).st_size)
        content = file.read(size or MOST_BYTES + 1)  # a pipe has no size
    limit_size(len(content))
    return content


def as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, which pandas reads, with \\n after every line; and the encoding that it had."""
    import chardet

    encoding = encoding or chardet.detect(content, include_encodings=ENCODINGS.split())["encoding"]
    if encoding is None:
        raise ValueError("The file is not text, xlsx or npy. Unpack it, or save it as CSV or xlsx.")
    if encoding not in ("ascii", "utf-8"):
        try:
            content = content.decode(encoding).encode()
        except LookupError:
            raise ValueError(f"--encoding takes a name like utf-8 or cp1250, not {encoding!r}.") from None
    codes = np.frombuffer(content, np.uint8)
    if b"\r" in content and ((codes[:-1] == 13) & (codes[1:] != 10)).any():  # \r\n needs no copy
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")
    return content + b"\n" * (not content.endswith(b"\n")), encoding


def limit_lines(text: bytes) -> None:
    start = 0
    while len(text) - start > MOST_LINE:
        end = text.rfind(b"\n", start, start + MOST_LINE + 1)
        if end < 0:
            line = 1 + text.count(b"\n", 0, start)
            raise ValueError(f"Line {line} is longer than the limit of {MOST_LINE:,} bytes.")
        start = end + 1


def _sheets(content: bytes, wanted: str | None) -> tuple[list[str], dict[str, list[list[str]]]]:
    """The names of all sheets, and the rows of those that are wanted and not empty."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        found = {}
        for sheet in book.worksheets:
            if wanted is None or sheet.title.casefold() == wanted.casefold():
                sheet.reset_dimensions()  # which writers often overstate or understate
                found[sheet.title] = [
                    ["" if cell is None else " ".join(str(cell).split()) for cell in row]
                    for row in sheet.iter_rows(values_only=True)
                ]
    return book.sheetnames, {name: rows for name, rows in found.items() if any(map(any, rows))}


def workbook_text(content: bytes, sheet: str | None) -> tuple[bytes, str]:
    """One sheet as CSV, with a line for each of its rows, and the sheet's name."""
    try:
        size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        names, sheets = _sheets(content, sheet) if size <= MOST_BYTES else ([], {})
    except Exception as error:  # a damaged workbook can raise nearly anything
        raise ValueError(f"The file is an archive, but no readable xlsx workbook ({error}).") from None
    limit_size(size)
    if len(sheets) != 1:
        raise ValueError(
            f"Choose a sheet that holds data with --sheet. The workbook has: {', '.join(names)}."
        )
    ((name, rows),) = sheets.items()
    width = max(index + 1 for row in rows for index, cell in enumerate(row) if cell)
    limit_size(width * sum(map(any, rows)))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        (row + [""] * width)[:width] if any(row) else [] for row in rows
    )
    return text.getvalue().encode(), name


def load_array(content: bytes) -> Array:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise ValueError(f"The npy file cannot be read: {error}") from None
    if array.ndim == 0 or array.dtype.kind not in "fiu":
        raise ValueError(
            f"The npy file must hold rows of real numbers, not {array.dtype} of shape {array.shape}."
        )
    return np.asarray(array, dtype=float)
