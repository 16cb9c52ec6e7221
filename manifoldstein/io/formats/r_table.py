"""What R's write.table writes: each row starts with its name, for which the header has no field."""

import csv

from manifoldstein.io import cells
from manifoldstein.io.formats.described import Described, head
from manifoldstein.io.layout import records
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table

LINES_SEARCHED = 50


def _are_row_names(lines: list[str], names: list[str]) -> bool:
    quoted = all(line.startswith('"') for line in lines)
    counted = names == [str(number) for number in range(1, len(names) + 1)]
    worded = all(cells.kind(name) == "text" for name in names)
    return len(set(names)) == len(names) > 1 and (quoted or counted or worded)


def read(text: bytes, request: Request) -> Described | None:
    lines = [] if request.skip else head(text, LINES_SEARCHED)
    if len(lines) < 3 or lines[0].startswith(("#", "%", "@", "//")):
        return None
    separator = request.separator or next((mark for mark in "\t;," if mark in lines[1]), " ")
    try:
        names, *rows = (row for _, _, row in records(filter(None, lines), separator))
    except (csv.Error, ValueError):
        return None
    if {len(row) for row in rows} != {len(names) + 1} or {*map(cells.kind, names)} != {"text"}:
        return None
    # Without quotes, one word above the rows may as well be a title.
    if not lines[0].startswith('"') and len(names) < 2:
        return None
    if "number" not in map(cells.kind, rows[0][1:]) or not _are_row_names(
        lines[1:], [row[0] for row in rows]
    ):
        return None
    table = stated_table(text, request, ["", *names], 1, separator)
    if 0 in table.header.numeric:
        table.header.numeric.remove(0)
    return Described(table, "a table with R's row names")
