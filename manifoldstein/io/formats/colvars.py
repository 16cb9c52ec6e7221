"""The trajectories of Colvars. A variable in brackets is a vector, or a quaternion with its scalar first."""

import re

from manifoldstein.io.formats.described import Described, first_row, head
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table

DERIVED = ("v_", "fa_", "ft_", "r_", "vr_", "x0_")  # velocities, forces, extended variables and centres
PARTS = {3: "xyz", 4: "wxyz"}
FORMS = {3: "xyz", 4: "quaternion-wxyz"}


def read(text: bytes, request: Request) -> Described | None:
    lines = head(text) if re.match(rb"#\s+step\s", text) else []
    start = first_row(lines, ("#",))
    if start == len(lines) or "(" not in lines[start]:  # scalars make a plain table
        return None
    titles, values = lines[0].split()[1:], re.findall(r"\([^)]*\)|\S+", lines[start])
    if len(titles) != len(values):
        raise ValueError(f"Line 1 names {len(titles)} variables, but line {start + 1} has {len(values)}.")
    names: list[str] = []
    points = []
    for title, value in zip(titles, values, strict=True):
        size = value.count(",") + 1
        if size in FORMS and not title.startswith(DERIVED):
            points.append(list(range(len(names), len(names) + size)))
        names += [title] if size == 1 else [f"{title}_{part}" for part in PARTS.get(size, range(1, size + 1))]
    table = stated_table(text.translate(bytes.maketrans(b"(),", b"   ")), request, names, start)
    forms = {FORMS[len(point)] for point in points}
    form = forms.pop() if len(forms) == 1 else None
    return Described(table, "a Colvars trajectory", form, points[0] if len(points) == 1 else [])
