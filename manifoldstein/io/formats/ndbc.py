"""The standard meteorological and continuous wind records of NOAA's National Data Buoy Center."""

import re

from manifoldstein.io.formats.described import Described, first_row, floats, head
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table

WIND = ("WDIR", "WD", "DIR")  # the last two before 2007
BEARINGS = (*WIND, "MWD", "GDR")
SPEEDS = ("WSPD", "SPD")


def read(text: bytes, request: Request) -> Described | None:
    if not re.match(rb"#?YY(YY)? +MM +DD +hh ", text):
        return None
    lines = head(text)
    names = lines[0].lstrip("#").split()
    table = stated_table(text, request, names, 1 + first_row(lines[1:], ("#",)))
    bearings = [column for column, name in enumerate(names) if name in BEARINGS]
    for column in bearings:  # archives write 999 where real-time files write MM
        table.frame[column] = table.frame[column].mask(floats(table, column) == 999)
    wind = [column for column in bearings if names[column] in WIND]
    speeds = [column for column, name in enumerate(names) if name in SPEEDS]
    calm = {"calm": floats(table, speeds[0]) == 0} if speeds else {}
    form = "angles" if bearings else None
    return Described(table, "an NDBC record", form, wind, dict.fromkeys(bearings, "degrees"), invalid=calm)
