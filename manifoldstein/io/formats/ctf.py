"""Oxford's Channel Text File. Angles are Bunge's, in degrees, with x along a* and z along c."""

import re
from dataclasses import replace

import numpy as np

from manifoldstein.io.formats.described import Described, Phase, floats, head
from manifoldstein.io.formats.lattices import monoclinic
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table

LAUE_GROUPS = dict(enumerate(["C1", "C2y", "D2", "C4", "D4", "C3", "D3y", "C6", "D6", "T", "O"], 1))
# The trigonal space groups of the class -31m, whose two-fold axes are along a* and not along a.
TURNED = {"149", "151", "153", "157", "159", "162", "163"}


def _phase(line: str) -> Phase:
    _, angles, name, laue, space_group, *_ = [*line.split("\t"), "", "", "", ""]
    group = LAUE_GROUPS.get(int(laue)) if laue.strip().isdecimal() else None
    if group == "C2y":
        group = monoclinic([float(angle) for angle in re.findall(r"[\d.]+", angles.replace(",", "."))], group)
    elif group == "D3y" and space_group.strip() in TURNED:
        group = "D3x"
    return Phase(name.strip(), group)


def read(text: bytes, request: Request) -> Described | None:
    if not text.startswith(b"Channel Text File"):
        return None
    lines = head(text)
    top = next((i for i, line in enumerate(lines) if line.startswith("Phase\t")), None)
    if top is None:
        raise ValueError("The ctf file has no line of column names that starts with Phase.")
    listed = next((i for i, line in enumerate(lines[:top]) if re.search(r"\bPhases\t", line)), top)
    phases = dict(enumerate(map(_phase, filter(str.strip, lines[listed + 1 : top])), 1))
    decimal = "," if "," in "".join(lines[top + 1 : top + 2]) else "."
    table = stated_table(text, request, lines[top].strip().split("\t"), top + 1, "\t", decimal=decimal)
    find = table.header.find
    angles = [find("Euler1"), find("Euler2"), find("Euler3")]
    described = Described(
        table,
        "an EBSD ctf file",
        "bunge",
        angles,
        dict.fromkeys(angles, "degrees"),
        invalid={"not indexed": floats(table, 0) == 0},
        phase_column=0,
        phases=phases,
    )
    if any(line.split() == ["JobMode", "Interactive"] for line in lines[:top]):  # points chosen one by one
        return described
    return replace(described, positions=np.column_stack([floats(table, find(axis)) for axis in "XY"]))
