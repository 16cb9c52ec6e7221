"""From the bytes of a file to its table, and to what its format says of that table."""

import io
import json
import re
from dataclasses import replace

from manifoldstein.io import source
from manifoldstein.io.formats import READERS
from manifoldstein.io.formats.described import Described
from manifoldstein.io.request import Request
from manifoldstein.io.table import Table, array_table, frame_table
from manifoldstein.io.text import text_table
from manifoldstein.io.workbook import workbook_text

JSON = re.compile(rb'\s*(\{\s*"|\[\s*(\{|\[|"|-?\d[^]\n]*,|-?[\d.]+\s*,))')
JSON_LINES = re.compile(rb"\s*\{.*\}\s*\n\s*\{")


def _array(content: bytes, form: str | None) -> Table:
    array = source.load_array(content)
    # In an array of frames the vectors are the columns, as everywhere in the library.
    tall = form == "frame" and array.ndim == 3 and array.shape[1] >= array.shape[2]
    return array_table(array.transpose(0, 2, 1) if tall else array)


def _parquet(content: bytes, request: Request) -> Table:
    import pandas as pd

    try:
        frame = pd.read_parquet(io.BytesIO(content))
    except ImportError:
        raise ValueError("Parquet files need pyarrow. Install it with: pip install pyarrow.") from None
    except (ValueError, OSError, NotImplementedError) as error:
        raise ValueError(f"The parquet file cannot be read ({error}).") from None
    return frame_table(frame, request, "parquet")


def _json(text: bytes, request: Request) -> Table:
    import pandas as pd

    # pandas.read_json would guess at dates and types.
    try:
        lines = filter(bytes.strip, text.splitlines())
        frame = pd.DataFrame(list(map(json.loads, lines)) if JSON_LINES.match(text) else json.loads(text))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"The JSON is no list of rows, and no object of columns ({error}).") from None
    return frame_table(frame, request, "JSON")


def _text(text: bytes, request: Request) -> Described:
    if JSON.match(text):
        return Described(_json(text, request))
    source.limit_lines(text)
    for reader in READERS:
        if described := reader(text, request):
            return described
    return Described(text_table(text, request))


def opened(content: bytes, request: Request) -> Described:
    content = source.unpacked(content, request.sheet)
    if content.startswith(b"\x93NUMPY"):
        return Described(_array(content, request.form))
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return Described(_parquet(content, request))
    if content.startswith(source.ZIP):
        text, notes = workbook_text(content, request.sheet)
        table = text_table(text, replace(request, separator=","), "Row")
        return Described(replace(table, notes=[*notes, *table.notes]))
    try:
        text, encoding = source.as_utf8(content, request.encoding)
        described = _text(text, request)
    except UnicodeError as error:
        raise ValueError(f"Name the file's encoding, as in --encoding cp1252: {error}.") from None
    if not encoding.lower().startswith(("utf", "ascii")):
        described.table.notes.append(f"taken for {encoding}, which --encoding changes")
    return described
