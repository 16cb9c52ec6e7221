"""PLUMED's COLVAR files. A periodic variable has its range in the header."""

import math
import re

from manifoldstein.io.formats.described import Described, first_row, head
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table


def _bound(word: str) -> float:
    """A number, or a multiple of pi such as -pi or 2*pi."""
    factor = re.fullmatch(r"([-+]?)([\d.]*)\*?pi", word.lower())
    return float(factor[1] + (factor[2] or "1")) * math.pi if factor else float(word)


def read(text: bytes, request: Request) -> Described | None:
    if not text.startswith(b"#! FIELDS"):
        return None
    lines = head(text)
    names, start = lines[0].split()[2:], first_row(lines, ("#",))
    for later in re.finditer(rb"\n#! FIELDS(.*)", text):  # a restart writes the header again
        if later[1].decode().split() != names:
            line = 2 + text.count(b"\n", 0, later.start())
            raise ValueError(f"Line {line} starts a table with other fields. Split the file there.")
    settings = dict(re.findall(r"#! SET\s+(\S+)\s+(\S+)", "\n".join(lines[:start])))
    periods = {
        column: _bound(settings[f"max_{name}"]) - _bound(settings[f"min_{name}"])
        for column, name in enumerate(names)
        if {f"min_{name}", f"max_{name}"} <= settings.keys()
    }
    radians = {
        column: "radians" for column in periods if math.isclose(periods[column], math.tau, rel_tol=1e-5)
    }
    table = stated_table(text, request, names, start)
    if not request.weights and any(name.endswith("bias") for name in names):
        table.notes.append("the rows are not reweighted for the bias")
    others = {column: period for column, period in periods.items() if column not in radians}
    return Described(table, "a PLUMED file", "angles" if periods else None, list(periods), radians, others)
