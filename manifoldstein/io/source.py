"""Turns a file of any supported kind into text or an array."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from manifoldstein.arrays import Array

MOST_BYTES = 500_000_000
MOST_LINE = 1_000_000
MOST_COLUMNS = 20_000
# One code page a script: a few letters among numbers cannot tell any more apart.
ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 latin-1 cp1251 cp932 gb18030"
PACKED: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
ZIP = b"PK\x03\x04"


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


def _member(archive: zipfile.ZipFile, wanted: str | None) -> zipfile.ZipInfo:
    files = [f for f in archive.infolist() if not f.is_dir() and not f.filename.startswith("__MACOSX/")]
    found = files if len(files) == 1 else [file for file in files if file.filename == wanted]
    if len(found) != 1:
        listing = ", ".join(file.filename for file in files[:30])
        raise ValueError(f"Choose a file of the archive with --sheet. It has: {listing}.")
    return found[0]


def unpacked(content: bytes, member: str | None) -> bytes:
    """What a gz, bz2, xz or zip file holds. Anything else, a workbook too, stays as it is."""
    try:
        for signature, opener in PACKED.items():
            if content.startswith(signature):
                content = opener(io.BytesIO(content)).read(MOST_BYTES + 1)
        if content.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                limit_size((chosen := _member(archive, member)).file_size)
                content = archive.read(chosen)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"The file is packed, but is no readable xlsx, zip, gz, bz2 or xz ({error})."
        ) from None
    limit_size(len(content))
    return content


def as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, which pandas reads, with \\n after every line; and the encoding that it had."""
    import chardet

    encoding = encoding or chardet.detect(content, include_encodings=ENCODINGS.split())["encoding"]
    if encoding is None:
        raise ValueError("The file is not text, xlsx, parquet or npy. Save it as CSV or xlsx.")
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
