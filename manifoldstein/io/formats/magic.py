"""MagIC tables, and contributions, which are such tables with a line of > between them."""

import re

from manifoldstein.io.formats.described import Described, head, is_among
from manifoldstein.io.request import Request
from manifoldstein.io.text import stated_table

TITLE = re.compile(rb"(?m)^tab(?: delimited)? *\t(\w+)\s*\n(.*)\n")
DIVIDER = re.compile(rb"(?m)^>{4,}")
# Versions 3 and 2.5 of the data model.
DIRECTIONS = [
    (f"{of}_dec", f"{of}_inc") for of in ("dir", "site", "sample", "specimen", "measurement", "average")
]
USUAL = ("sites", "pmag_sites")


def _names(title: re.Match[bytes]) -> list[str]:
    return title[2].decode().rstrip().split("\t")


def _direction(names: list[str]) -> list[int]:
    return next(([names.index(name) for name in pair] for pair in DIRECTIONS if set(pair) <= set(names)), [])


def _chosen(titles: dict[str, re.Match[bytes]], wanted: str | None) -> str:
    directed = [name for name, title in titles.items() if _direction(_names(title))]
    if len(titles) == 1:
        found = list(titles)
    elif wanted:
        found = [name for name in titles if name == wanted.lower()]
    else:
        found = [name for name in directed if name in USUAL] or directed
    if len(found) != 1:
        raise ValueError(
            f"Choose a table, as in --sheet {(directed or [*titles])[0]}. The file has: {', '.join(titles)}."
        )
    return found[0]


def read(text: bytes, request: Request) -> Described | None:
    if not TITLE.match("\n".join([*head(text, 2), ""]).encode()):
        return None
    titles = {title[1].decode().lower(): title for title in TITLE.finditer(text)}
    title = titles[name := _chosen(titles, request.sheet)]
    end, names = DIVIDER.search(text, title.end()), _names(title)
    start = text.count(b"\n", 0, title.end())
    table = stated_table(text[: end.start() if end else None], request, names, start, "\t", ragged=True)
    direction = _direction(names)
    flags = [
        i for i, each in enumerate(names) if each in ("result_quality", "quality") or each.endswith("_flag")
    ]
    return Described(
        table,
        f"the MagIC table {name}",
        "decinc" if direction else None,
        direction,
        {i: "degrees" for i, each in enumerate(names) if re.search(r"(^|_)(dec|inc|lat|lon)($|_)", each)},
        invalid={f"marked bad in {names[i]}": is_among(table, i, {"b"}) for i in flags},
    )
