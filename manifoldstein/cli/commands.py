"""What `check` and `two-sample` do."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import manifoldstein as ms
from manifoldstein.cli.catalogue import model_named, own_faults, usual_models
from manifoldstein.cli.options import READING, repeatable
from manifoldstein.io.data import Data, flipped, flipped_alike, minor_polarity
from manifoldstein.io.examples import EXAMPLES
from manifoldstein.io.reading import read_apart, read_together
from manifoldstein.io.request import Request
from manifoldstein.report.findings import Difference, Finding, Fit, Refusal, Study, Untested, as_text
from manifoldstein.report.page import check_destination, digests_of, write_page
from manifoldstein.report.words import printable

MOST_LABELS = 1000


def _sources(options: Namespace, most: int) -> list[tuple[Any, Request]]:
    """Each file's path, and what the flags say of it."""
    sources = [{"path": path} for path in options.files] + (
        [EXAMPLES[options.example]] if options.example else []
    )
    if not 1 <= len(sources) <= most:
        wanted = "one file" if most == 1 else "one file or two"
        raise ValueError(f"{options.command} takes {wanted}, not {len(sources)}.")
    flags = {name: value for name in READING if (value := getattr(options, name)) is not None}
    merged = [source | flags for source in sources]
    return [(keywords.pop("path"), Request.of(**keywords)) for keywords in merged]


def _announce(readings: list[Data], options: Namespace) -> None:
    """Say what was read, before anything is refused. With --json that stays apart from the result."""
    for data in readings:
        print(printable(str(data)), end="\n\n", file=sys.stderr if options.json else sys.stdout, flush=True)
    if len(readings) == 1 and readings[0].n == 1:
        (data,) = readings
        raise ValueError(
            f"{data.file} gives one point, in {len(data.names)} columns. Write one point a line."
        )


def _locate(test: Callable[..., ms.LocationResult], data: Data, other: Any, **options: Any) -> Any:
    """Where the data differ from `other`, or why that cannot be said."""
    if data.form.name == "axial-angles":  # the names label the plots' axes
        data = replace(data, names=tuple(f"2 × {name}" for name in data.names))
    try:
        return test(data, other, **options)
    except ValueError as error:
        return str(error)


def _fit(label: str | None, data: Data, models: dict[str, Any], options: Namespace, progress: Any) -> Finding:
    shared = {"dependence": options.dependence, "groups": data.groups, "rng": options.seed}

    def counted(items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            yield item
            progress.update()

    table = ms.compare(data, models, progress=counted, **shared)
    if table.untested:
        return Untested(label, data, table, table.untested)
    fit = Fit(label, data, table)
    if fit.is_rejected or options.report:
        return replace(fit, where=_locate(ms.fssd_test, data, table.rows[0].model, **shared))
    return fit


def check(options: Namespace) -> Study:
    from tqdm import tqdm

    (source,) = _sources(options, 1)
    readings = [flipped(data) if options.flip else data for data in read_apart(*source)]
    _announce(readings, options)
    jobs: list[tuple[str | None, Data, dict[str, Any]]] = []
    for data in readings:
        models = dict(model_named(spec, data) for spec in options.model or usual_models(data.manifold))
        if data.labels is None:
            jobs.append((None, data, models))
        elif len(jobs) + len(set(data.labels[data.rows])) > MOST_LABELS:
            raise ValueError(f"The rows fall into more than the limit of {MOST_LABELS} groups.")
        else:
            jobs += [(label, part, models) for label, part in data.split().items()]
    findings: list[Finding] = []
    # disable=None shows the bar on a terminal only.
    with tqdm(
        total=sum(len(models) for *_, models in jobs), unit="model", disable=None, leave=False
    ) as progress:
        for label, part, models in jobs:
            done = progress.n + len(models)
            try:
                findings.append(_fit(label, part, models, options, progress))
            except ValueError as error:
                findings.append(Refusal(label, part, str(error)))
            progress.update(done - progress.n)
    refusals = [finding for finding in findings if isinstance(finding, Refusal)]
    if len(refusals) == len(findings):
        label, cause = refusals[0].label, refusals[0].cause
        raise ValueError(cause if label is None else f"No group could be tested. {label!r}: {cause}")
    return Study(readings, findings)


def _read_samples(options: Namespace) -> list[Data]:
    sources, samples = _sources(options, 2), []
    for path, request in sources:
        try:
            samples.append(read_together(path, request))
        except ValueError as error:
            raise ValueError(f"{path}: {error}" if len(sources) > 1 else str(error)) from None
    return samples


def _two_samples(samples: list[Data], options: Namespace) -> tuple[list[Data], dict[str, Data]]:
    """The files as they were read, and the two samples by name."""
    readings = flipped_alike(samples) if options.flip else samples
    _announce(readings, options)
    if len({data.manifold for data in samples}) > 1:
        spaces = " and ".join(str(data.manifold) for data in samples)
        raise ValueError(f"The two files give points of {spaces}. Choose the same --columns in both.")
    if len(samples) == 2:
        if options.by:
            raise ValueError("Give two files, or one file and --by.")
        first, second = (data.file for data in readings)
        names = (first, second) if first != second else (f"the first {first}", f"the second {second}")
        return readings, dict(zip(names, readings, strict=True))
    if options.by:
        parts = readings[0].split()
        if len(parts) != 2:
            raise ValueError(
                f"--by {options.by} must give two samples, but gives {len(parts)}: "
                f"{', '.join([*parts][:12])!r}. Keep two with --where {options.by}=A,B."
            )
        return readings, parts
    if not options.flip or options.paired:
        raise ValueError("Give two files, or one file and --by, or --flip alone for the reversal test.")
    minor = minor_polarity(samples[0].points)
    return readings, {
        "the commoner polarity": readings[0].take(~minor),
        "the rarer one, inverted": readings[0].take(minor),
    }


def _pairs(x: Data, y: Data) -> tuple[Data, Data]:
    """Rows are matched by their place in the file, so that a gap drops its pair and shifts no other."""
    if x.total != y.total:
        raise ValueError(
            f"--paired needs the same number of rows in both samples, not {x.total} and {y.total}."
        )
    _, x_rows, y_rows = np.intersect1d(x.rows, y.rows, return_indices=True)
    x, y = x.take(x_rows), y.take(y_rows)
    if x.groups is not None and (x.groups != y.groups).any():
        raise ValueError(
            "--paired matches rows in order, but their --groups differ. Sort both samples alike."
        )
    return x, y


def two_sample(options: Namespace) -> Study:
    from tqdm import tqdm

    readings, parts = _two_samples(_read_samples(options), options)
    x, y = parts.values()
    if (
        x.names != y.names
        and {*map(str.casefold, x.names)} == {*map(str.casefold, y.names)}
        and not x.form.roles
    ):
        order = [[*map(str.casefold, y.names)].index(name.casefold()) for name in x.names]
        if order != sorted(order):
            raise ValueError("The files have the same columns in different orders. Name them with --columns.")
    groups: Any = x.groups
    if options.paired:
        x, y = _pairs(x, y)
        groups = x.groups
    elif x.groups is not None and y.groups is not None:
        if options.by and (both := set(x.groups) & set(y.groups)):
            raise ValueError(
                f"The group {min(both)!r} has rows in both samples, so they are not independent. "
                f"Pass --paired, or add {options.by} to --groups if only the names are the same."
            )
        groups = x.groups, y.groups
    shared = {"manifold": x.manifold, "paired": options.paired, "groups": groups}
    shared |= {"dependence": options.dependence, "rng": options.seed}
    with tqdm(total=2, unit="test", disable=None, leave=False) as progress:
        try:
            result = ms.mmd_test(x, y, **shared)
        except ValueError as error:
            sizes = " and ".join(f"{len(data)} ({name})" for name, data in zip(parts, (x, y), strict=True))
            raise ValueError(f"{error} The samples' rows: {sizes}.") from None
        progress.update()
        found = Difference(None, x, y, tuple(parts), options.paired, result)
        if found.is_rejected or options.report:
            found = replace(found, where=_locate(ms.me_test, x, y, **shared))
    return Study(readings, [found])


def run(arguments: list[str], options: Namespace) -> None:
    if options.report:
        check_destination(options.report, options.files)
    digests = digests_of(options.files) if options.report else []
    with own_faults(vars(options).get("model") or []):
        study = (check if options.command == "check" else two_sample)(options)
    if options.json:
        entries = [finding.to_dict() for finding in study.findings]
        print(json.dumps(entries[0] if study.findings[0].label is None else entries), flush=True)
    else:
        print(as_text(study.findings), flush=True)
    if options.report:
        write_page(options.report, study, repeatable(arguments, options), digests, ms.__version__)
