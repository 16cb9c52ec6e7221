"""The subcommands `symmetry` and `independence`."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

import manifoldstein as ms
from manifoldstein.cli.inputs import announce, findings_of, parts_of, progress_bar, read_one, sources, stated
from manifoldstein.data.forms import form_named
from manifoldstein.io.data import Data, flipped
from manifoldstein.io.reading import read_sides
from manifoldstein.io.request import Request
from manifoldstein.report.finding import Finding, Study
from manifoldstein.report.structure import Independence, Symmetry


def _usual_symmetry(data: Data) -> str:
    if isinstance(data.manifold, ms.Torus) or data.manifold.dim == 1:
        return "reflective"
    return "antipodal" if isinstance(data.manifold, ms.Euclidean) else "rotational"


def _axis(values: list[float] | None, data: Data) -> Any:
    """Written like a row of the file or, for rotations and frames, as a vector."""
    if values is None or len(data.manifold.shape) == 2:
        return values
    if len(values) != len(data.names):
        raise ValueError(f"--axis takes a number for each of {', '.join(data.names)}, not {len(values)}.")
    return data.form.read(np.array([values]))[1][0]


def symmetry(options: Namespace) -> Study:
    readings = read_one(options)
    parts = parts_of(readings)

    def find(label: str | None, part: Data) -> Finding:
        kind, axis = options.kind or _usual_symmetry(part), _axis(options.axis, part)
        result = ms.symmetry_test(part, kind, axis=axis, **stated(options))
        bar.update()
        return Symmetry(label, part, result)

    with progress_bar(len(parts), "test") as bar:
        return Study("Is the distribution symmetric?", readings, findings_of(parts, find))


def _second_request(first: Request, options: Namespace) -> Request:
    """The same rows of the same table, with another point in each."""
    form = options.with_form or ("angles" if options.with_units or options.with_period else "euclidean")
    takes_units = form_named(form).angular and not options.with_period
    return replace(
        first,
        form=form,
        columns=options.with_columns.split(","),
        units=options.with_units or (first.units if takes_units else None),
        period=options.with_period,
        resolution=None,
        rounding=None,
        symmetry=None,
        maps=None,
        grain_angle=None,
    )


def independence(options: Namespace) -> Study:
    ((path, request),) = sources(options, 1)
    first, second = read_sides(path, request, _second_request(request, options))
    first = flipped(first) if options.flip else first
    announce([first, second], options)
    if both := set(first.names) & set(second.names):
        raise ValueError(f"The column {min(both)!r} is on both sides. Choose the others with --columns.")
    readings = [first, second]
    _, own_rows, other_rows = np.intersect1d(first.rows, second.rows, return_indices=True)
    first, second = first.take(own_rows), second.take(other_rows)
    second = replace(second, counts=first.counts)
    parts, others = parts_of([first]), dict(parts_of([second]))

    def find(label: str | None, part: Data) -> Finding:
        result = ms.independence_test(part, others[label], **stated(options))
        bar.update()
        return Independence(label, part, others[label], result)

    with progress_bar(len(parts), "test") as bar:
        return Study("Are the columns independent?", readings, findings_of(parts, find))
