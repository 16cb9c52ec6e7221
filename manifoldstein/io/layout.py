"""Finds the table in a text: its separator, its header, and the line on which its rows start."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from manifoldstein.io import cells
from manifoldstein.io.source import limit_columns

WIDE_GAP = "  "  # two spaces or more, between cells that may hold one
SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    " ": "spaces",
    WIDE_GAP: "wide gaps",
}
# Spreadsheet errors start with # too.
COMMENT = r"[ \t]*(?:#(?!N/A|[A-Z/0]+[!?])|%|//|@|```|sep=.$)"
UNITS = {"degrees": r"°|\bdeg(rees?|t)?\b", "radians": r"\brad(ians?|s)?\b"}
NO_VALUE = {"calm", "vrb", "variable", "missing", "nd", "n.d.", "no data", "unknown"}
OPEN_QUOTE = 'Line {} opens a quote (") that takes in the rows below. Remove it.'
LINES_SEARCHED, CHARACTERS_SEARCHED = 300, 200_000


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    used: int  # the columns, without empty ones at the end
    numeric: list[int]
    headers: list[list[str]]  # the row of names first, then any rows of units or groups
    start: int  # the lines before the first row
    decimal: str
    score: tuple[int, ...]  # the larger, the likelier this separator
    fault: str = ""

    @property
    def is_regular(self) -> bool:
        """Whether the rows that were searched all have the table's width."""
        return bool(self.score[2])

    @property
    def has_header_row(self) -> bool:
        """Whether there are names, and not only in a comment."""
        return self.score[1] >= 2


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first and last line, from 0, and its cells."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    elif separator == WIDE_GAP:
        lines, separator = map(close_gaps, lines), "\t"
    reader, first = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for row in reader:
        yield first, reader.line_num - 1, row
        first = reader.line_num


def close_gaps(text: str) -> str:
    return re.sub(r"[ \t]{2,}", "\t", re.sub(r"(?m)^[ \t]+|(?<![ \t])[ \t]+$", "", text))


def filled(row: list[str]) -> int:
    """The length of a row without the empty cells at its end."""
    count = len(row)
    while count and not row[count - 1].strip():
        count -= 1
    return count


def swallows(row: list[str], separator: str, used: int) -> bool:
    """Whether a record's further lines look like rows, and not like a cell's own text."""
    later = "".join(row).split("\n")[1:]
    return any(part.count(separator) >= used - 1 and re.search(r"\d", part) for part in later)


def comment_pattern(text: bytes) -> str:
    """Where most lines start like #12, those are labels."""
    head = b"\n" + text[:CHARACTERS_SEARCHED]
    labelled = 2 * len(re.findall(rb"\n#\d", head)) >= head.count(b"\n")
    return r"(?!#\d)" * labelled + COMMENT


def _head(text: bytes, skip: int) -> tuple[list[str], dict[int, str]]:
    """The first lines, with comments and skipped lines blank, and the comments by line."""
    lines: list[str] = []
    comments, pattern, count, size = {}, re.compile(comment_pattern(text)), 0, 0
    for raw in io.BytesIO(text):
        if count >= LINES_SEARCHED or (size >= CHARACTERS_SEARCHED and count >= 8):
            break
        line = "\n" if len(lines) < skip else raw.decode()
        if mark := pattern.match(line):
            comments[len(lines)], line = line[mark.end() :].lstrip("#% "), "\n"
        lines.append(line)
        count, size = count + bool(line.strip()), size + len(line)
    return lines, comments


def _names_first(headers: list[list[str]]) -> list[list[str]]:
    def names(row: list[str]) -> int:
        unit = rf"\W*({'|'.join(UNITS.values())})?\W*"
        return len({cell for cell in map(cells.key, row) if not re.fullmatch(unit, cell)})

    return sorted(reversed(headers), key=names, reverse=True)


def _arrange(
    lines: list[str], comments: dict[int, str], separator: str, kind: Callable[[str], str]
) -> Layout | None:
    """The table that one separator gives, if it holds numbers."""
    rows = {first: row for first, _, row in records(lines, separator) if filled(row)}
    values = ("number", "compass")
    later = [row for row in rows.values() if any(kind(cell) in values for cell in row)]
    if not later:
        return None
    holding, later = len(later), later[len(later) // 3 :]
    width = Counter(map(len, later)).most_common(1)[0][0]
    limit_columns(width)
    later = [row for row in later if len(row) == width]
    counts = [Counter(map(kind, column)) for column in zip(*later, strict=True)]
    numeric = [i for i, count in enumerate(counts) if count["number"] + count["compass"] > count["text"]]
    used = max(map(filled, later))

    def fits(row: list[str]) -> bool:
        return used <= len(row) and filled(row) <= width

    def is_header(row: list[str]) -> bool:
        titles = [row[index].strip() for index in numeric if index < len(row)]
        counted = [title for title in titles if title]  # pandas numbers the columns of an array
        if len(titles) > 1 and counted == [*map(str, range(len(counted) or 1))] and "." in "".join(later[-1]):
            return fits(row) and row is next(iter(rows.values()))
        worded = any(kind(title) == "text" and not title[0].isdigit() for title in titles)
        return fits(row) and worded and "number" not in map(kind, titles)

    def is_note(line: int, row: list[str]) -> bool:
        """Whether it is like "Samples: 25", above the header."""
        pair = kind(row[0]) == "text" and sum(bool(cell.strip()) for cell in row) <= 2
        return row[0].strip().endswith(":") or (pair and (used > 2 or line + 1 not in rows))

    def lacks_values(line: int, row: list[str]) -> bool:
        """Whether it is a row like "2024-01-01,calm", and no header."""
        words = {cells.key(row[index]) for index in numeric if index < len(row)}
        dated = line - 1 in headers and re.match(r"\s*\d", row[0])
        return fits(row) and bool(dated or words <= NO_VALUE)

    headers: dict[int, list[str]] = {}
    start = None
    for line, row in rows.items():
        if lacks_values(line, row):
            start = line if start is None else start
            break
        if is_header(row):
            headers, start = {**(headers if line - 1 in headers else {}), line: row}, line + 1
        elif all(kind(cell) != "text" for cell in row):
            start = line if start is None else start
            break
        elif 0 in numeric and row[0].strip().endswith(":"):
            continue
        elif fits(row) and any(kind(row[index]) in values for index in numeric):
            start = line if start is None else start
            if not is_note(line, row):
                break
    if start is None or not numeric:
        return None
    named, fault = 2 * bool(headers), ""
    above = rows.get(start - 1, [])
    if not headers and len(above) > 1 and separator.strip(" ") and set(map(kind, above)) == {"text"}:
        fault = (
            f"Line {start} names {len(above)} columns, but line {start + 1} has {width} fields. Fields with "
            f"decimal commas need quotes or semicolons. If line {start} is a title, pass --skip {start}."
        )
    line = start - 1
    while not named and line in comments:
        splits = (next(records([comments[line]], mark))[2] for mark in (separator, " ") if comments[line])
        for row in filter(is_header, splits):
            headers[line] = row
        line -= 1
    body = [row for line, row in rows.items() if line >= start]
    commas = any(re.fullmatch(r"-?\d+,\d+", row[index].strip()) for row in later for index in numeric)
    for line, row in rows.items():
        if line < start and swallows(row, separator, used):
            fault = OPEN_QUOTE.format(line + 1)
    score = (
        2 * holding >= len(rows),
        named + (width > 1) if named else bool(headers),
        all(map(fits, body)),
        separator in "\t;|" and width > 1,
        len(numeric),
        -width,
    )
    names = _names_first([(row + [""] * width)[:width] for _, row in sorted(headers.items())])
    decimal = "," if commas and separator == ";" else "."
    return Layout(separator, width, used, numeric, names, start, decimal, score, fault)


def find_layout(text: bytes, separator: str | None, skip: int, missing: set[str]) -> Layout:
    """The best of the layouts that the separators give."""
    lines, comments = _head(text, skip)
    kind = cache(
        lambda cell: (
            "missing" if cells.key(cell) in missing and cells.kind(cell) == "text" else cells.kind(cell)
        )
    )
    # Separators that do not occur all give one column, so one of them is enough.
    seen = set("".join(lines).replace("\t", "\t "))
    absent = [mark for mark in SEPARATORS if mark[0] not in seen]
    layouts = []
    for mark in [separator] if separator else [mark for mark in SEPARATORS if mark not in absent[1:]]:
        try:
            layouts.append(_arrange(lines, comments, mark, kind))
        except csv.Error:  # a field of over 128 kB, so this is not the separator
            continue
    if not any(layouts):
        first = next(io.StringIO("".join(lines).strip()), "").strip()
        found = f"It starts with {first[:60]!r}; see --separator and --skip." if first else "It is empty."
        raise ValueError(f"The file has no rows of numbers. {found}")
    best = max(filter(None, layouts), key=lambda layout: layout.score)
    if best.fault:
        raise ValueError(best.fault)
    return best
