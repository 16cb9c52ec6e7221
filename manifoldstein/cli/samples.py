"""The subcommand `two-sample`."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

import manifoldstein as ms
from manifoldstein.cli.catalogue import FAMILIES, WITH_A_MEAN, first_suited
from manifoldstein.cli.covariates import with_lengths
from manifoldstein.cli.inputs import announce, misfit, progress_bar, sources, stated
from manifoldstein.hypothesis.confidence import Confidence
from manifoldstein.hypothesis.ksd import LEAST_POINTS
from manifoldstein.hypothesis.samples import MOST_SAMPLES
from manifoldstein.io.data import Data, flipped_alike, minor_polarity
from manifoldstein.io.reading import read_together
from manifoldstein.report.finding import Study
from manifoldstein.report.places import Places
from manifoldstein.report.samples import Difference, Means
from manifoldstein.report.words import error_text, listed

MOST_SUMMARISED = 3  # dimensions of a mean that the table of samples shows


def _read_files(options: Namespace) -> list[Data]:
    found, files = sources(options, MOST_SAMPLES), []
    for path, request in found:
        try:
            data = read_together(path, replace(request, given=[options.length] if options.length else []))
            files.append(with_lengths(data) if options.length else data)
        except ValueError as error:
            raise ValueError(f"{path}: {error}" if len(found) > 1 else str(error)) from None
    return files


def _by_file(readings: list[Data]) -> dict[str, Data]:
    if len({data.manifold for data in readings}) > 1:
        spaces = listed([str(data.manifold) for data in readings])
        raise ValueError(f"The files give points of {spaces}. Choose the same --columns in each.")
    orders = {tuple(map(str.casefold, data.names)) for data in readings}
    if len(orders) > len(set(map(frozenset, orders))) and not readings[0].form.roles:
        raise ValueError("The files have the same columns in different orders. Name them with --columns.")
    if len({data.file for data in readings}) == len(readings):
        return {data.file: data for data in readings}
    return {f"file {number} ({data.file})": data for number, data in enumerate(readings, 1)}


def _by_label(data: Data, options: Namespace) -> dict[str, Data]:
    parts = data.split()
    if not 2 <= len(parts) <= MOST_SAMPLES:
        raise ValueError(
            f"--by {options.by} must give from 2 to {MOST_SAMPLES} samples, but gives {len(parts)}: "
            f"{', '.join([*parts][:12])!r}. Choose some with --where {options.by}=A,B."
        )
    return parts


def _require_groups_apart(samples: dict[str, Data], remedy: str) -> None:
    """Of samples from one file, whose groups are labelled alike."""
    seen: set[str] = set()
    for data in samples.values():
        own = set() if data.groups is None else set(data.groups)
        if shared := own & seen:
            raise ValueError(
                f"The group {min(shared)!r} has rows in two samples, so they are not independent. {remedy}"
            )
        seen |= own


def _samples(files: list[Data], readings: list[Data], options: Namespace) -> dict[str, Data]:
    """The samples by name, from the files before and after any --flip."""
    if len(files) > 1:
        if options.by:
            raise ValueError("Give two files or more, or one file and --by.")
        return _by_file(readings)
    if options.by:
        samples = _by_label(readings[0], options)
        if not options.paired:
            remedy = f"Pass --paired, or add {options.by} to --groups if only the names are the same."
            _require_groups_apart(samples, remedy)
        return samples
    if not options.flip or options.paired:
        raise ValueError(
            "Give two files or more, or one file and --by, or --flip alone for the reversal test."
        )
    minor = minor_polarity(files[0].points)
    if not minor.any():
        raise ValueError("All the directions have one polarity, so there is no reversal to test.")
    return {
        "the commoner polarity": readings[0].take(~minor),
        "the inverted polarity": readings[0].take(minor),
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
    for flag, own, other in (("--counts", x.counts, y.counts), ("--weights", x.weights, y.weights)):
        if own is not None and other is not None and not np.array_equal(own, other):
            raise ValueError(
                f"With --paired, {flag} belong to the pairs, and must be the same in both samples."
            )
    return x, y


def _summaries(samples: dict[str, Data], options: Namespace) -> dict[str, Confidence]:
    """The confidence region of each sample's mean, where it has one."""
    summaries = {}
    for name, data in samples.items():
        family = first_suited(WITH_A_MEAN, data.manifold)
        if family and data.manifold.dim <= MOST_SUMMARISED:
            with suppress(ValueError):  # the table then shows a dash, and the test stands
                own = FAMILIES[family].kind.family(manifold=data.manifold)
                summaries[name] = ms.confidence(data, own, **stated(options))
    return summaries


def _tested(samples: dict[str, Data], options: Namespace) -> Any:
    if small := [f"{name!r} has {data.n}" for name, data in samples.items() if data.n < LEAST_POINTS]:
        raise ValueError(f"Too few points: each sample needs {LEAST_POINTS}, but {listed(small)}.")
    try:
        if options.means:
            return ms.mean_test(*samples.values(), **stated(options))
        return ms.mmd_test(*samples.values(), paired=options.paired, **stated(options))
    except ValueError as error:
        sizes = listed([f"{data.n} in sample {i} ({name})" for i, (name, data) in enumerate(samples.items())])
        raise ValueError(f"{error_text(error)} The points are {sizes}.") from None


def _are_opposite(files: list[Data], options: Namespace) -> bool:
    """Whether two samples are the two polarities. Those of --by, or of two files, need not be."""
    if len(files) == 1 and not options.by:
        return True
    first, second = files if len(files) > 1 else files[0].split().values()
    return bool(first.points.mean(axis=0) @ second.points.mean(axis=0) < 0)


def _places(found: Difference, options: Namespace) -> Places:
    """For the two samples, or for the pair that differs most clearly."""
    first, second = found.names[:2]
    if found.pairs:
        pair = min(found.pairs, key=lambda each: each.unadjusted)
        first, second = found.names[pair.first], found.names[pair.second]
    x, y = found.samples[first], found.samples[second]
    return Places(
        x, misfit(x, y, paired=options.paired, **stated(options)), found.titles[second], found.titles[first]
    )


def two_sample(options: Namespace) -> Study:
    files = _read_files(options)
    readings = flipped_alike(files) if options.flip else files
    announce(readings, options)
    samples = _samples(files, readings, options)
    if options.paired:
        if options.means or len(samples) > 2:
            raise ValueError("--paired compares the distributions of two samples: not more, and not --means.")
        samples = dict(zip(samples, _pairs(*samples.values()), strict=True))
    with progress_bar(2, "step") as bar:
        result, first = _tested(samples, options), next(iter(samples.values()))
        bar.update()
        summaries = _summaries(samples, options)
        titles = {name: f'"{name}"' if options.by else name for name in samples}
        if options.means:
            is_reversal = options.flip and len(samples) == 2 and _are_opposite(files, options)
            means = Means(None, first, samples, titles, summaries, result, is_reversal)
            return Study(
                "Are the polarities antipodal?" if is_reversal else "Do the means differ?", readings, [means]
            )
        found = Difference(None, first, samples, titles, summaries, result, options.paired)
        if found.is_rejected or options.report:
            found = replace(found, places=_places(found, options))
    return Study("Do the samples differ?", readings, [found])
