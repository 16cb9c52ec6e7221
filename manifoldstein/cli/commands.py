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
from manifoldstein.io.reading import read
from manifoldstein.report.findings import Difference, Finding, Fit, Refusal, Study, as_text
from manifoldstein.report.page import check_destination, digests_of, write_page

MOST_LABELS = 1000


def _read(options: Namespace, most: int) -> list[Data]:
    sources = [{"path": path} for path in options.files] + [
        EXAMPLES[name] for name in [options.example] if name
    ]
    if not 1 <= len(sources) <= most:
        raise ValueError(f"{options.command} takes one file{' or two' * (most > 1)}, not {len(sources)}.")
    given = {name: value for name in READING if (value := getattr(options, name)) is not None}
    samples = []
    for source in sources:
        try:
            samples.append(read(**{"form": None, **source, **given}))
        except ValueError as error:
            raise ValueError(f"{source['path']}: " * (len(sources) > 1) + str(error)) from None
    for data in samples:
        if len(data) == 1:
            raise ValueError(
                f"{data.file} gives one point, in {len(data.names)} columns. Write one point a line."
            )
    if len({data.manifold for data in samples}) > 1:
        raise ValueError("The two files give different numbers of columns. Choose them with --columns.")
    return samples


def _locate(test: Callable[..., ms.LocationResult], data: Data, other: Any, **options: Any) -> Any:
    """Where the data differ from `other`, or why that cannot be said."""
    import pandas as pd

    # A DataFrame carries the columns' names to the plots.
    named = data.points.shape[1:] == (len(data.names),)
    names = ["2 × " * (data.form.name == "axial-angles") + name for name in data.names]
    try:
        return test(pd.DataFrame(data.points, columns=names) if named else data.points, other, **options)
    except ValueError as error:
        return str(error)


def _fit(label: str | None, data: Data, models: dict[str, Any], options: Namespace, progress: Any) -> Fit:
    shared = {"dependence": options.dependence, "groups": data.groups, "rng": options.seed}

    def counted(items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            yield item
            progress.update()

    table = ms.compare(data.points, models, progress=counted, **shared)
    fit = Fit(label, data, table)
    if fit.is_rejected or options.report:
        return replace(fit, where=_locate(ms.fssd_test, data, table.rows[0].model, **shared))
    return fit


def check(options: Namespace) -> Study:
    from tqdm import tqdm

    (data,) = _read(options, 1)
    data = flipped(data) if options.flip else data
    models = dict(model_named(spec, data) for spec in options.model or usual_models(data.manifold))
    if data.labels is not None and len(set(data.labels[data.rows])) > MOST_LABELS:
        raise ValueError(f"--by {options.by} gives more than the limit of {MOST_LABELS} groups.")
    parts: dict[Any, Data] = data.split() if options.by else {None: data}
    findings: list[Finding] = []
    # disable=None shows the bar on a terminal only.
    with tqdm(total=len(parts) * len(models), unit="model", disable=None, leave=False) as progress:
        for label, part in parts.items():
            try:
                findings.append(_fit(label, part, models, options, progress))
            except ValueError as error:
                findings.append(Refusal(label, part, str(error)))
            progress.update(len(findings) * len(models) - progress.n)
    refusals = [finding for finding in findings if isinstance(finding, Refusal)]
    if len(refusals) == len(findings):
        first = refusals[0]
        raise ValueError(f"No group could be tested. {first.label!r}: " * bool(options.by) + first.cause)
    return Study([data], findings)


def _two_samples(samples: list[Data], options: Namespace) -> tuple[list[Data], dict[str, Data]]:
    """The files as they were read, and the two samples by name."""
    readings = flipped_alike(samples) if options.flip else samples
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

    readings, parts = _two_samples(_read(options, 2), options)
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
            result = ms.mmd_test(x.points, y.points, **shared)
        except ValueError as error:
            sizes = " and ".join(f"{len(data)} ({name})" for name, data in zip(parts, (x, y), strict=True))
            raise ValueError(f"{error} The samples' rows: {sizes}.") from None
        progress.update()
        found = Difference(None, x, y, tuple(parts), options.paired, result)
        if found.is_rejected or options.report:
            found = replace(found, where=_locate(ms.me_test, x, y.points, **shared))
    return Study(readings, [found])


def run(arguments: list[str], options: Namespace) -> None:
    if options.report:
        check_destination(options.report, options.files)
    digests = digests_of(options.files) if options.report else []
    with own_faults(vars(options).get("model") or []):
        study = (check if options.command == "check" else two_sample)(options)
    if options.json:
        entries = [finding.to_dict() for finding in study.findings]
        print(json.dumps(entries if options.by and options.command == "check" else entries[0]))
    # With --json, what was read is still said, but apart from the result.
    text = as_text(study.readings, [] if options.json else study.findings)
    print(text, file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.report:
        write_page(options.report, study, repeatable(arguments, options), digests, ms.__version__)
