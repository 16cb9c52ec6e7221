"""RELION's star files. Rot, tilt and psi are ZYZ angles in degrees, from the image's axes to the map's."""

import re

from manifoldstein.geometry.point_groups import schoenflies
from manifoldstein.io.formats.described import Described, first_row, head
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table

LOOP = re.compile(rb"(?m)^data_(\S*)\s+(?:#.*\s+)*loop_\s+((?:_.*\s*\n)+)")
END = re.compile(rb"(?m)^(data_|loop_)")
ANGLES = ["rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi"]


def read(text: bytes, request: Request) -> Described | None:
    lines = head(text, 500)
    if not re.fullmatch(r"data_\S*\s*", "".join(lines[first_row(lines, ("#",)) :][:1])):
        return None
    loops = {loop[1].decode(): loop for loop in LOOP.finditer(text)}
    if not loops:
        return None
    found = [name for name, loop in loops.items() if b"_rlnAngle" in loop[2]] or list(loops)
    if request.sheet in loops:
        found = [request.sheet]
    if len(found) > 1:
        raise ValueError(f"Choose a block, as in --sheet {found[-1]}. The file has: {', '.join(loops)}.")
    loop = loops[found[0]]
    names = [line.split()[0][1:] for line in loop[2].decode().splitlines() if line.strip()]
    end = END.search(text, loop.end())
    table = stated_table(
        text[: end.start() if end else None], request, names, text.count(b"\n", 0, loop.end())
    )
    title = f"the block data_{found[0]} of a star file"
    units = {column: "degrees" for column, name in enumerate(names) if name.startswith("rlnAngle")}
    if not set(ANGLES) <= set(names):
        return Described(table, title, units=units)
    if request.symmetry and schoenflies(request.symmetry) in ("T", "I"):
        raise ValueError("RELION sets the axes of T and I in ways of its own, which are not supported.")
    return Described(
        table, title, "euler-ZYZ", list(map(names.index, ANGLES)), units, maps="sample-to-crystal"
    )
