"""Formats that describe themselves. Each `read` gives None for a text that is not in its format."""

from collections.abc import Callable

from manifoldstein.io.formats import ang, colvars, ctf, gromacs, isd, magic, ndbc, plumed, r_table, star
from manifoldstein.io.formats.described import Described
from manifoldstein.io.request import Request

READERS: list[Callable[[bytes, Request], Described | None]] = [
    each.read for each in (ctf, ang, magic, plumed, colvars, gromacs, star, ndbc, isd, r_table)
]
