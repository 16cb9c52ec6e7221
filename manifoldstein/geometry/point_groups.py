"""The names of crystals' rotation groups, and their members."""

import re
from typing import Any

import numpy as np

from manifoldstein.arrays import Array

SCHOENFLIES = re.compile("[TOI]|[CD]([1-9]|1[0-2])|C2[xyz]|D3[xy]")
# Diffraction cannot see a centre of inversion, so each point group has the rotations of its Laue class.
LAUE_CLASSES = {
    "C1": "1 -1",
    "C2": "2 m 2/m",
    "C2x": "211 m11 2/m11",
    "C2y": "121 1m1 12/m1",
    "C2z": "112 11m 112/m",
    "D2": "222 mm2 mmm",
    "C4": "4 -4 4/m",
    "D4": "422 4mm -42m -4m2 4/mmm",
    "C3": "3 -3",
    "D3": "32 321 312 3m 3m1 31m -3m -3m1 -31m",
    "C6": "6 -6 6/m",
    "D6": "622 6mm -6m2 -62m 6/mmm",
    "T": "23 m3 m-3",
    "O": "432 -43m m3m m-3m",
}
INTERNATIONAL = {name: group for group, names in LAUE_CLASSES.items() for name in names.split()}
# Programs differ in which Cartesian axis is the two-fold one of these groups. SciPy's is first.
SETTINGS = {"C2": ("C2z", "C2y", "C2x"), "D3": ("D3x", "D3y")}


def schoenflies(name: Any) -> str:
    """The rotation group that a Schoenflies or a Hermann-Mauguin symbol stands for."""
    group = INTERNATIONAL.get(name, name) if isinstance(name, str) else ""
    if not SCHOENFLIES.fullmatch(group):
        raise ValueError(
            f"symmetry must name a group of rotations, not {name!r}: 'O' or 'm-3m' (cubic), 'D6' or '6/mmm' "
            "(hexagonal), 'D2' or 'mmm' (orthorhombic), 'T', 'I', or 'Cn' or 'Dn' with n up to 12."
        )
    return group


def standard_name(name: Any) -> str:
    """One name for each group: SciPy's, if its axes are SciPy's."""
    group = schoenflies(name)
    if group in SETTINGS and name != group:
        raise ValueError(f"{name} does not say which axis is two-fold. Use {' or '.join(SETTINGS[group])}.")
    return {settings[0]: plain for plain, settings in SETTINGS.items()}.get(group, group)


def rotations_of(group: str) -> Array:
    """The matrices of the group with this `standard_name`."""
    from scipy.spatial.transform import Rotation  # slow to import

    if group == "D3y":
        quarter = Rotation.from_euler("z", np.pi / 2)
        members = quarter * Rotation.create_group("D3") * quarter.inv()
    elif group in ("C2x", "C2y"):
        members = Rotation.create_group("C2", axis=group[-1].upper())
    else:
        members = Rotation.create_group(group)
    return np.asarray(members.as_matrix().reshape(-1, 3, 3))
