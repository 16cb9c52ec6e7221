"""The files that a subcommand reads, and the parts of them that it tests."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import manifoldstein as ms
from manifoldstein.cli.covariates import with_lengths
from manifoldstein.cli.options import READING
from manifoldstein.io.data import Data, flipped
from manifoldstein.io.examples import EXAMPLES
from manifoldstein.io.reading import read_apart
from manifoldstein.io.request import Request
from manifoldstein.report.finding import Finding, Refusal
from manifoldstein.report.pictures import named_for_plots
from manifoldstein.report.words import error_text, printable

MOST_LABELS = 1000

Part = tuple[str | None, Data]  # some rows, and their label if the file was divided


def sources(options: Namespace, most: int) -> list[tuple[Any, Request]]:
    """Each file's path, and what the flags say of it."""
    found = [{"path": path} for path in options.files] + (
        [EXAMPLES[options.example]] if options.example else []
    )
    if not 1 <= len(found) <= most:
        wanted = "one file" if most == 1 else f"from 1 to {most} files"
        raise ValueError(f"{options.command} takes {wanted}, not {len(found)}.")
    if options.groups and options.dependence == "serial":
        raise ValueError("Groups are taken to be independent of each other. Leave out --dependence serial.")
    flags = {name: value for name in READING if (value := getattr(options, name)) is not None}
    merged = [source | flags for source in found]
    return [(keywords.pop("path"), Request.of(**keywords)) for keywords in merged]


def stated(options: Namespace) -> dict[str, Any]:
    """The keywords that every test takes. Groups, counts and weights travel with the data."""
    return {"dependence": options.dependence, "rng": options.seed}


def announce(readings: list[Data], options: Namespace) -> None:
    """Say what was read, before anything is refused. With --json that stays apart from the result."""
    for data in readings:
        print(printable(str(data)), end="\n\n", file=sys.stderr if options.json else sys.stdout, flush=True)
    if len(readings) == 1 and readings[0].n == 1:
        (data,) = readings
        raise ValueError(
            f"{data.file} gives one point, in {len(data.names)} columns. Write one point a line."
        )


def read_one(options: Namespace, columns: Sequence[str] = (), length: str | None = None) -> list[Data]:
    """The data of one file, with these columns as `given`. An EBSD file has some for each phase."""
    ((path, request),) = sources(options, 1)
    readings = read_apart(path, replace(request, given=[*columns, *([length] if length else [])]))
    if options.flip:
        readings = list(map(flipped, readings))
    if length:
        readings = list(map(with_lengths, readings))
    announce(readings, options)
    return readings


def parts_of(readings: list[Data]) -> list[Part]:
    parts: list[Part] = []
    for data in readings:
        if data.labels is None:
            parts.append((None, data))
        elif len(parts) + len(set(data.labels[data.rows])) > MOST_LABELS:
            raise ValueError(f"The rows fall into more than the limit of {MOST_LABELS} groups.")
        else:
            parts += data.split().items()
    return parts


def findings_of(parts: list[Part], find: Callable[[str | None, Data], Finding]) -> list[Finding]:
    """A part that cannot be tested does not stop the others."""
    findings: list[Finding] = []
    for label, part in parts:
        try:
            findings.append(find(label, part))
        except ValueError as error:
            findings.append(Refusal(label, part, error_text(error)))
    refusals = [finding for finding in findings if isinstance(finding, Refusal)]
    if len(refusals) == len(findings):
        label, cause = refusals[0].label, refusals[0].cause
        raise ValueError(cause if label is None else f"No group could be tested. {label!r}: {cause}")
    return findings


def progress_bar(total: int, unit: str) -> Any:
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, disable=None, leave=False)  # None shows it on a terminal only


def misfit(data: Data, other: Any, **keywords: Any) -> ms.MisfitMap | str:
    """Where the data differ from `other`, or why that cannot be said."""
    try:
        return ms.misfit_map(named_for_plots(data), other, **keywords)
    except ValueError as error:
        return error_text(error)
