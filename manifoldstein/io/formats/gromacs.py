"""GROMACS's xvg files. Lines that start with @ label the axes and the series."""

import re

from manifoldstein.io.formats.described import Described, first_row, head
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table

NAME = "a GROMACS xvg file"
RAMA_ROW = re.compile(
    r"\s*-?[\d.e-]+\s+-?[\d.e-]+\s+[A-Z]\w{1,4}-\d+\s*"
)  # phi, psi and a residue like ALA-2


def _label(top: str, of: str) -> str:
    found = re.search(rf'(?m)^@\s*{of}\s+"(.*)"', top)
    return found[1] if found else ""


def read(text: bytes, request: Request) -> Described | None:
    lines = head(text, 500)
    start = first_row(lines, ("#", "@"))
    if start == len(lines):
        return None
    top = "\n".join(lines[:start])
    if all(map(RAMA_ROW.fullmatch, lines[start : start + 5])):
        table = stated_table(text, request, ["phi", "psi", "residue"], start)
        return Described(table, NAME, "angles", [0, 1], {0: "degrees", 1: "degrees"}, apart=[2])
    across, up = _label(top, r"xaxis\s+label"), _label(top, r"yaxis\s+label")
    if not across:
        return None
    series = list(range(1, len(lines[start].split())))
    names = [_label(top, rf"s{column - 1}\s+legend") or (up if len(series) == 1 else "") for column in series]
    if second := re.search(rb"\n&\s*\n\s*[-\d@]", text):
        line = 2 + text.count(b"\n", 0, second.start())
        raise ValueError(f"Line {line} starts another set of data. Split the file there.")
    table = stated_table(text.rstrip(b"&\r\n") + b"\n", request, [across, *names], start)
    if not across.lower().startswith("time") or "deg" not in up.lower():
        return Described(table, NAME)
    # Of several series, the first may be the average of the others.
    return Described(
        table, NAME, "angles", series if len(series) == 1 else [], dict.fromkeys(series, "degrees")
    )
