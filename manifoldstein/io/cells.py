"""What one cell of a table means."""

import math
import re
import unicodedata

_MARKS = [
    "NA",
    "N/A",
    "NaN",
    "<NA>",
    "NULL",
    "None",
    "MM",
    "-",
    "--",
    "—",
    "–",
    ".",
    "?",
    "#N/A",
    "#DIV/0!",
    "#VALUE!",
    "#NUM!",
    "#REF!",
    "#NAME?",
    "#NULL!",
]
MISSING = {"", *_MARKS, *map(str.lower, _MARKS)}
_POINTS = ["n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"]
COMPASS = {word: 22.5 * index for index, word in enumerate(_POINTS)}

_UNSIGNED = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)"
PLAIN = re.compile(rf"[-+]?{_UNSIGNED}(?:e[-+]?\d+)?")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SEXAGESIMAL = re.compile(
    rf"(?P<before>[-+nsew]?) ?(?P<degrees>{_UNSIGNED}) ?(?:°|deg|degrees)? ?"
    r"(?:(?<![\d.,])(?P<minutes>[0-5]?\d(?:[.,]\d+)?) ?' ?(?:(?P<seconds>[0-5]?\d(?:[.,]\d+)?) ?(?:\"|''))?)?"
    r" ?(?P<after>[nsew]?)"
)
_SIXTIETHS = re.compile(
    r"(?P<before>[-+nsew]?) ?(?P<degrees>\d+)(?:[:hd] ?| (?=\d\d \d))(?P<minutes>[0-5]?\d(?:[.,]\d+)?)"
    r"(?:(?:[: ]|(?P<lettered>m) ?)(?P<seconds>[0-6]?\d(?:[.,]\d*)?)(?(lettered)s?)|m)? ?(?P<after>[nsew]?)"
)
# Numbers joined into one value: a time, a date, a sexagesimal angle or a plane.
JOINED = re.compile(r"[-+nsew]?\d+(?:\.\d+)?[nsew°]?[-/:. hd]+\d.*")
_SIGNS = {"latitude": {"n": 1, "s": -1}, "longitude": {"e": 1, "w": -1}}
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "º": "°", "˚": "°", "′": "'", "’": "'", "″": '"', "”": '"'})
BEARINGS = ("angle", "declination", "trend", "strike", "dip direction")


def tidy(text: str) -> str:
    """The same text however it was typed, but for its case."""
    return " ".join(unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY)).split())


def key(text: str) -> str:
    return tidy(text).casefold()


def _float(text: str | None) -> float:
    return float((text or "0").replace(",", "."))


def number(cell: str) -> float | None:
    """The value of a cell's `key`: NaN for a missing mark, and None for text."""
    if cell in MISSING:
        return math.nan
    return _float(cell) if len(cell) < 100 and PLAIN.fullmatch(cell) else None


def degrees(cell: str, role: str) -> float | None:
    """The value of a `key` such as NNE, N30E, 12°, 33°52'S or 33:52:30, if it suits the column's role."""
    if role in BEARINGS:
        word = re.sub(r"(north|south|east|west)[- ]?", lambda match: match[1][0], cell)
        if word in COMPASS:
            return COMPASS[word]
    match = len(cell) < 100 and (_SEXAGESIMAL.fullmatch(cell) or _SIXTIETHS.fullmatch(cell))
    if not match:
        return None
    size = _float(match["degrees"]) + _float(match["minutes"]) / 60 + _float(match["seconds"]) / 3600
    letters = match["before"] + match["after"]
    if role in BEARINGS and size <= 90 and letters in ("ne", "se", "sw", "nw"):
        return {"ne": size, "se": 180 - size, "sw": 180 + size, "nw": 360 - size}[letters]
    sign = {"": 1, "+": 1, "-": -1, **_SIGNS.get(role, {})}.get(letters)
    return None if sign is None else sign * size


def kind(cell: str) -> str:
    """ "missing", "number", "compass" or "text"."""
    if len(cell) < 100 and PLAIN.fullmatch(cell):
        return "number"
    cell = key(cell)
    if cell in MISSING:
        return "missing"
    if number(cell) is not None or (
        len(cell) < 100 and _SEXAGESIMAL.fullmatch(cell) and not cell[0].isalpha()
    ):
        return "number"
    # N1 may be a column's name.
    named = any(degrees(cell, role) is not None for role in ("angle", "latitude", "longitude"))
    return "compass" if named and not _SIXTIETHS.fullmatch(cell) else "text"


def joined_kind(cell: str) -> str:
    """Like `kind`, for a table whose values may be times or planes."""
    return "number" if JOINED.fullmatch(key(cell[:100])) else kind(cell)
