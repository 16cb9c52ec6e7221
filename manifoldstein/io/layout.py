"""Finds the table in a text: its separator, its header, and the line on which its rows start."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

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
VALUES = {"number", "compass"}
NO_VALUE = {"calm", "vrb", "variable", "missing", "nd", "n.d.", "no data", "unknown"}
OPEN_QUOTE = 'Line {} opens a quote (") that takes in the rows below. Remove it.'
LINES_SEARCHED, CHARACTERS_SEARCHED = 300, 200_000


class Score(NamedTuple):
    """What speaks for a separator, the weightiest first."""

    mostly_numbers: bool
    named: bool
    names_split: bool
    regular: bool  # all the rows that were searched have the table's width
    rare_separator: bool  # which seldom stands inside a cell
    named_in_comment: bool  # which may be mere prose
    numeric: int
    narrowness: int


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    used: int  # the columns, without empty ones at the end
    numeric: list[int]
    headers: list[list[str]]  # the row of names first, then any rows of units or groups
    start: int  # the lines before the first row
    decimal: str
    score: Score
    fault: str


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
    return re.sub(r"[ \t]{2,}", "\t", re.sub(r"(?m)^[ \t]+|(?<![ \t])[ \t\r]+$", "", text))


def filled(row: list[str]) -> int:
    """The length of a row without the empty cells at its end."""
    count = len(row)
    while count and not row[count - 1].strip():
        count -= 1
    return count


def swallows(row: list[str], separator: str, used: int) -> bool:
    """Whether a record's further lines look like rows, and not like a cell's own text."""
    later, mark = "".join(row).split("\n")[1:], separator.replace(WIDE_GAP, "\t")
    return any(part.count(mark) >= used - 1 and re.search(r"\d", part) for part in later)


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
        line = "\n" if len(lines) < skip else raw.decode().replace("\r", "")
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


class _Trial:
    """The first rows, by their line, as one separator splits them."""

    def __init__(self, lines: list[str], separator: str, kind: Callable[[str], str]) -> None:
        self.separator, self.kind = separator, kind
        self.rows = {first: row for first, _, row in records(lines, separator) if filled(row)}
        self.holding = [row for row in self.rows.values() if any(kind(cell) in VALUES for cell in row)]
        later = self.holding[len(self.holding) // 3 :] or [[]]  # past any titles that hold numbers
        self.width = Counter(map(len, later)).most_common(1)[0][0]
        limit_columns(self.width)
        self.later = [row for row in later if len(row) == self.width]
        counts = enumerate(Counter(map(kind, column)) for column in zip(*self.later, strict=True))
        self.numeric = [i for i, count in counts if count["number"] + count["compass"] > count["text"]]
        self.used = max(map(filled, self.later))

    def fits(self, row: list[str]) -> bool:
        return self.used <= len(row) and filled(row) <= self.width

    def among_numbers(self, row: list[str]) -> list[str]:
        return [row[index].strip() for index in self.numeric if index < len(row)]

    def is_header(self, row: list[str]) -> bool:
        titles = self.among_numbers(row)
        counted = [title for title in titles if title]  # pandas numbers the columns of an array
        numbered = len(titles) > 1 and counted == [*map(str, range(len(counted) or 1))]
        if numbered and "." in "".join(self.later[-1]):
            return self.fits(row) and row is next(iter(self.rows.values()))
        worded = any(self.kind(title) == "text" and not title[0].isdigit() for title in titles)
        return self.fits(row) and worded and "number" not in map(self.kind, titles)

    def is_note(self, line: int, row: list[str]) -> bool:
        """Whether it is like "Samples: 25", above the header."""
        pair = self.kind(row[0]) == "text" and sum(bool(cell.strip()) for cell in row) <= 2
        return row[0].strip().endswith(":") or (pair and (self.used > 2 or line + 1 not in self.rows))

    def lacks_values(self, row: list[str], below_header: bool) -> bool:
        """Whether it is a row like "2024-01-01,calm", and no header."""
        dated = below_header and row[0].strip()[:1].isdigit()
        return self.fits(row) and (dated or set(map(cells.key, self.among_numbers(row))) <= NO_VALUE)

    def top(self) -> tuple[dict[int, list[str]], int | None]:
        """The header's rows by their line, and the line on which the data start."""
        headers: dict[int, list[str]] = {}
        start = None
        for line, row in self.rows.items():
            worded = "text" in map(self.kind, row)
            if self.lacks_values(row, line - 1 in headers):
                return headers, line if start is None else start
            if self.is_header(row):
                headers, start = {**(headers if line - 1 in headers else {}), line: row}, line + 1
            elif 0 in self.numeric and row[0].strip().endswith(":"):
                continue
            elif not worded or (self.fits(row) and {*map(self.kind, self.among_numbers(row))} & VALUES):
                start = line if start is None else start
                if not worded or not self.is_note(line, row):
                    break
        return headers, start

    def commented_header(self, comments: dict[int, str], start: int) -> dict[int, list[str]]:
        headers, line = {}, start - 1
        while line in comments:
            for mark in (self.separator, " ") if comments[line] else ():
                if self.is_header(row := next(records([comments[line]], mark))[2]):
                    headers[line] = row
            line -= 1
        return headers

    def fault(self, start: int, named: bool) -> str:
        """Why the lines above the data cannot be passed over, if they cannot."""
        for line, row in self.rows.items():
            if line < start and swallows(row, self.separator, self.used):
                return OPEN_QUOTE.format(line + 1)
        above = self.rows.get(start - 1, [])
        if named or len(above) < 2 or not self.separator.strip(" ") or {*map(self.kind, above)} != {"text"}:
            return ""
        return (
            f"Line {start} names {len(above)} columns, but line {start + 1} has {self.width} fields. Fields "
            f"with decimal commas need quotes or semicolons. If line {start} is a title, pass --skip {start}."
        )

    def layout(self, comments: dict[int, str]) -> Layout | None:
        """None if the rows hold no table of numbers."""
        own, start = self.top() if self.numeric else ({}, None)
        if start is None:
            return None
        separator, width, headers = self.separator, self.width, own or self.commented_header(comments, start)
        regular = all(self.fits(row) for line, row in self.rows.items() if line >= start)
        named = bool(own) and (regular or separator != " ")  # any title has words between spaces
        score = Score(
            mostly_numbers=2 * len(self.holding) >= len(self.rows),
            named=named,
            names_split=named and width > 1,
            regular=regular,
            rare_separator=separator in "\t;|" and width > 1,
            named_in_comment=bool(headers),
            numeric=len(self.numeric),
            narrowness=-width,
        )
        names = _names_first([(row + [""] * width)[:width] for _, row in sorted(headers.items())])
        values = (cell for row in self.later for cell in self.among_numbers(row))
        decimal = (
            "," if separator == ";" and any(re.fullmatch(r"-?\d+,\d+", cell) for cell in values) else "."
        )
        fault = self.fault(start, bool(own))
        return Layout(separator, width, self.used, self.numeric, names, start, decimal, score, fault)


def find_layout(text: bytes, separator: str | None, skip: int, kind: Callable[[str], str]) -> Layout | None:
    """The best of the layouts that the separators give, if `kind` finds values in any."""
    lines, comments = _head(text, skip)
    # Separators that do not occur all give one column, so one of them is enough.
    seen = set("".join(lines).replace("\t", "\t "))
    absent = [mark for mark in SEPARATORS if mark[0] not in seen]
    layouts = []
    for mark in [separator] if separator else [mark for mark in SEPARATORS if mark not in absent[1:]]:
        try:
            layouts.append(_Trial(lines, mark, kind).layout(comments))
        except csv.Error:  # a field of over 128 kB, so this is not the separator
            continue
    if not any(layouts):
        return None
    best = max(filter(None, layouts), key=lambda layout: layout.score)
    if best.fault:
        raise ValueError(best.fault)
    return best
