"""The winds of NOAA's Integrated Surface Database, as CSV or in its fixed-width records."""

import csv
import re
from dataclasses import replace

import numpy as np

from manifoldstein.io.formats.described import Described, head
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table

RECORD = re.compile(
    rb"(?m)^\d{4}(\w{6}\d{5})(\d{4})(\d\d)(\d\d)(\d\d)(\d\d).[-+]\d{5}[-+]\d{6}.{19}(\d{3})(.)(.)(\d{4})(.).*"
)
RECORD_AS_CSV = rb'\1,\2-\3-\4T\5:\6,"\7,\8,\9,\10,\11"'
WIND = re.compile(r"(\d{3}),(.),(.),(\d{4}),.")  # direction, its quality, type, speed and its quality
DOUBTED = "2367"  # the qualities suspect and erroneous


def _fault(wind: re.Match[str] | None) -> str:
    if wind and (wind[3] == "C" or wind[4] == "0000"):
        return "calm"
    return "marked suspect or erroneous" if wind and wind[2] in DOUBTED else ""


def read(text: bytes, request: Request) -> Described | None:
    if RECORD.match(text):
        text, names, start = RECORD.sub(RECORD_AS_CSV, text), ["STATION", "DATE", "WND"], 0
    elif re.match(rb'"?STATION"?,.*\bWND\b', text):
        names, start = next(csv.reader(head(text, 1))), 1
    else:
        return None
    table = stated_table(text, replace(request, by=[*request.by, "STATION"]), names, start, ",", ragged=True)
    column = table.header.find("WND")
    codes, texts = table.texts(column)
    winds = list(map(WIND.fullmatch, texts))
    faults = np.array(list(map(_fault, winds)))[codes]
    bearings = [wind[1].replace("999", "") if wind else cell for wind, cell in zip(winds, texts, strict=True)]
    return Described(
        table.with_cells(column, codes, bearings),
        "an ISD record",
        "angles",
        [column],
        {column: "degrees"},
        invalid={str(fault): faults == fault for fault in np.unique(faults) if fault},
        apart=[0],
    )
