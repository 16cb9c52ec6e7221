"""EDAX's ang file. Angles are Bunge's, in radians, with x along a."""

import re

import numpy as np

from manifoldstein.geometry.point_groups import INTERNATIONAL
from manifoldstein.io.formats.described import Described, Phase, first_row, floats, head
from manifoldstein.io.formats.lattices import monoclinic
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table

NAMES = ["phi1", "Phi", "phi2", "x", "y", "IQ", "CI", "phase", "signal", "fit"]
GROUPS = INTERNATIONAL | {"20": "C2y", "22": "D2", "42": "D4", "62": "D6", "43": "O"}


def _phase(fields: dict[str, str]) -> Phase:
    group = GROUPS.get(fields.get("Symmetry", ""))
    if group in ("C2", "C2y"):
        angles = [float(value) for value in re.findall(r"[\d.]+", fields.get("LatticeConstants", ""))[3:6]]
        group = monoclinic(angles, "C2y" if group == "C2y" else "C2z")
    return Phase(fields.get("MaterialName", ""), "D3x" if group == "D3" else group)


def _phases(lines: list[str]) -> dict[int, Phase]:
    """A phase's lines start with its number or, in older files, with its name."""
    found: list[dict[str, str]] = []
    for key, value in re.findall(
        r"(?m)^#\s*(Phase|MaterialName|Symmetry|LatticeConstants)\b:?(.*)", "\n".join(lines)
    ):
        if not found or key in found[-1]:
            found.append({})
        found[-1][key] = value.strip()
    numbers = [
        int(each["Phase"]) if each.get("Phase", "").isdecimal() else i for i, each in enumerate(found, 1)
    ]
    return dict(zip(numbers, map(_phase, found), strict=True))


def read(text: bytes, request: Request) -> Described | None:
    lines = head(text) if text.startswith(b"#") else []
    start = first_row(lines, ("#",))
    if start == len(lines) or not any(re.match(r"#\s*MaterialName\b", line) for line in lines[:start]):
        return None
    width, phases = len(lines[start].split()), _phases(lines[:start])
    if width < 8:
        raise ValueError(f"Line {start + 1} has {width} fields, and a row of an ang file has 8 or more.")
    table = stated_table(text, request, (NAMES + [""] * width)[:width], start)
    # A point without a solution has angles of 4π, or a confidence index of -1.
    unindexed = (floats(table, 0) > 4 * np.pi - 0.01) | (floats(table, 6) == -1) | (floats(table, 7) < 0)
    if len(phases) == 1 and (floats(table, 7)[~unindexed] == 0).all():  # an only phase is numbered 0
        phases = dict(enumerate(phases.values()))
    elif 0 not in phases:
        unindexed |= floats(table, 7) == 0
    return Described(
        table,
        "an EBSD ang file",
        "bunge",
        [0, 1, 2],
        dict.fromkeys(range(3), "radians"),
        invalid={"not indexed": unindexed},
        phase_column=7,
        phases=phases,
        positions=np.column_stack([floats(table, 3), floats(table, 4)]),
    )
