"""From a table to points, step by step: the form, the columns, the rows, the values, the parts."""

from dataclasses import dataclass, replace

import numpy as np

from manifoldstein.arrays import Array, row_dot
from manifoldstein.data.forms import SLACK, Angles, Form, Notation, RowError, Vectors, form_named
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.io import companions, grains
from manifoldstein.io.columns import choose_columns
from manifoldstein.io.coordinates import Coordinates, read_coordinates, settle
from manifoldstein.io.crystals import with_symmetry
from manifoldstein.io.data import Data
from manifoldstein.io.digits import notation_of
from manifoldstein.io.formats.described import Described, Phase, floats
from manifoldstein.io.request import Request
from manifoldstein.io.rows import Selection, labels_of, select
from manifoldstein.io.values import numbers

MOST_INVALID = 0.1  # of the rows. With more, it is the columns or the form that are wrong.


@dataclass(frozen=True)
class Reading:
    """The complete rows of a table, before they are points."""

    source: Described
    request: Request
    columns: list[int]
    selection: Selection
    coordinates: Coordinates
    counts_column: int | None
    groups: Array | None  # of all the rows of the table, as are the labels
    labels: Array | None

    @property
    def rows(self) -> Array:
        return self.selection.rows

    def without(self, dropped: Array, cause: str) -> "Reading":
        if not dropped.any():
            return self
        values = self.coordinates.values.T.compress(~dropped, axis=1).T
        selection = self.selection.without(dropped, cause)
        return replace(self, selection=selection, coordinates=replace(self.coordinates, values=values))

    def beside(self) -> dict[str, Array]:
        """The counts, the weights and the given values of the rows, where there are any."""
        table, request, found = self.source.table, self.request, {}
        missing = request.missing - {"0"}  # which stands for calm in a bearing, and for 0 here
        if self.counts_column is not None:
            found["counts"] = companions.amounts(table, self.counts_column, self.rows, missing, True)
        if request.weights:
            column = table.header.find(request.weights)
            found["weights"] = companions.amounts(table, column, self.rows, missing, False)
        if request.given:
            given = (
                numbers(table, table.header.find(name), self.rows, None, missing) for name in request.given
            )
            found["given"] = np.column_stack([values for values, _ in given])
        return found


def _form(source: Described, request: Request) -> Form:
    periodic = request.period is not None or request.units == "hours"
    form = form_named(request.form or ("angles" if periodic else source.form), request.units)
    if request.period is not None and not isinstance(form, Angles):
        raise ValueError(f"--period is for angles and times, not for {form.name}. Pass --as angles.")
    if request.counts and request.weights:
        raise ValueError("Give --counts or --weights, and not both.")
    return form


def _usual_columns(source: Described, form: Form, request: Request) -> list[int]:
    """The format's own columns, if the form is of their kind."""
    own = source.form and form_named(source.form)
    alike = own and type(own) is type(form) and len(own.roles) == len(form.roles)
    ignored = set(map(source.table.header.find, request.ignore))
    return [c for c in source.columns if c not in ignored] if alike and request.period is None else []


def complete_rows(source: Described, request: Request) -> Reading:
    table, form = source.table, _form(source, request)
    columns = choose_columns(table, form, request, _usual_columns(source, form, request))
    if not set(columns) & set(source.columns):  # what the format says of its own point does not hold
        source = Described(table, source.name, units=source.units, periods=source.periods)
    selection = select(table, request.where)
    labels, groups = (labels_of(table, names) if names else None for names in (request.by, request.groups))
    for cause, invalid in source.invalid.items():
        selection = selection.without(invalid[selection.rows], cause)
    for column in (each for each in (labels, groups) if each is not None):
        selection = selection.without(column[selection.rows] == "", "without a label")
    counts = companions.counts_column(table, form, columns, selection.rows, request)
    coordinates = read_coordinates(table, form, columns, selection.rows, request)
    reading = Reading(source, request, columns, selection, coordinates, counts, groups, labels)
    incomplete = np.asarray(np.isnan(coordinates.values).any(axis=1))
    for values in reading.beside().values():
        incomplete |= np.isnan(values).reshape(len(values), -1).any(axis=1)
    reading = reading.without(incomplete, "with a missing value")
    if counts is not None:
        reading = reading.without(reading.beside()["counts"] == 0, "with a count of 0")
    return replace(reading, coordinates=settle(source, reading.coordinates, columns, reading.rows, request))


def phases_of(reading: Reading) -> list[tuple[Phase | None, Reading]]:
    """The rows of each phase of an EBSD file, or else all rows."""
    source = reading.source
    if source.phase_column is None:
        return [(None, reading)]
    column = floats(source.table, source.phase_column)
    reading = reading.without(np.isnan(column[reading.rows]), "without a phase")
    found: list[tuple[Phase | None, Reading]] = []
    for number in np.unique(column[reading.rows]):
        phase = source.phases.get(int(number), Phase("", None))
        named = replace(phase, name=f"phase {number:g} ({phase.name or 'unnamed'})")
        found.append((named, reading.without(column[reading.rows] != number, "of another phase")))
    return found


def _points(reading: Reading, form: Form) -> tuple[Reading, Manifold, Array]:
    """The rows that are points, and those points."""
    allowed = max(1, MOST_INVALID * len(reading.rows))
    while True:  # each pass finds the rows with one kind of fault
        try:
            return reading, *form.read(reading.coordinates.values)
        except RowError as error:
            allowed -= (count := int(error.stray.sum()))
            few = allowed >= 0 and not error.stray.all()
            if not (few and reading.request.drop_invalid):
                advice = (
                    "pass --drop-invalid to leave them out" if few else "check --as, --columns and --missing"
                )
                fault = f"{error.fault} Such rows are {count} of {len(reading.rows)}; {advice}."
                reading.source.table.refuse(reading.rows[error.row], fault)
            reading = reading.without(error.stray, "that are no points of the manifold")


def _notation(reading: Reading, form: Form) -> tuple[Notation | None, list[str]]:
    """How the points were written, unless they are no longer what was written, and notes."""
    found, request = reading.coordinates, reading.request
    some = found.values[:: 1 + len(found.values) // 1000]
    scaled = isinstance(form, Vectors) and np.abs(row_dot(some, some) - 1).max() > 2 * SLACK
    if scaled or found.folded:
        if request.resolution is not None:
            raise ValueError("The rows are scaled or folded before the test, so leave out --resolution.")
        return None, ["each row divided by its length"] if scaled else []
    rounding = request.rounding or ("floor" if found.timed else None)
    return notation_of(form, found.values, request.resolution, rounding, found.marked or found.timed), []


def _as_grains(data: Data, source: Described, degrees: float | None) -> Data:
    if degrees is not None and not 0 <= degrees <= 180:
        raise ValueError(f"--grain-angle takes degrees from 0 to 180, not {degrees!r}.")
    if source.positions is None or degrees == 0 or not isinstance(data.manifold, Orientations):
        if degrees:
            raise ValueError("Only an EBSD map has grains, so leave out --grain-angle.")
        return data
    degrees = degrees or grains.GRAIN_ANGLE
    if data.counts is not None or data.weights is not None or data.given is not None:
        raise ValueError(
            "A grain has no one count, weight or given value. Pass --grain-angle 0 to keep the points."
        )
    places = np.full(len(source.positions), -1)
    places[data.rows] = np.arange(len(data))
    indexed = ~np.any(list(source.invalid.values()), axis=0)
    pairs = places[grains.neighbours(source.positions, indexed)]
    pairs = pairs[(pairs >= 0).all(axis=1)]
    if data.labels is not None:
        pairs = pairs[np.equal(*data.labels[data.rows][pairs.T])]
    firsts, means = grains.grain_means(data.points, pairs, data.manifold.group, degrees)
    note = f"{len(data)} points make {len(firsts)} grains, by --grain-angle {degrees:g}"
    data = replace(data, notes=(*data.notes, note))
    if len(firsts) == len(data):
        return data
    left_out = data.left_out | {"averaged into a grain's first": len(data) - len(firsts)}
    return replace(data.take(firsts), points=means, notation=None, left_out=left_out)


def assembled(reading: Reading, phase: Phase | None, file: str) -> Data:
    source, request, header = reading.source, reading.request, reading.source.table.header
    maps = request.maps or (source.maps if request.symmetry else None)
    form, crystal_notes = with_symmetry(
        reading.coordinates.form, request.symmetry, phase.symmetry if phase else None, maps
    )
    reading, manifold, points = _points(reading, form)
    notation, digit_notes = _notation(reading, form)
    notes = [source.name, *source.table.notes, phase.name if phase else "", *crystal_notes]
    notes += [*reading.coordinates.notes, *digit_notes]
    beside = reading.beside()
    if reading.counts_column is not None:
        beside["counts"] = beside["counts"].astype(np.int64)
        notes.append(f"{beside['counts'].sum()} points by the counts in {header.name(reading.counts_column)}")
    if request.weights:
        notes.append(f"weighted by {header.name(header.find(request.weights))}")
    names = tuple(map(header.name, reading.columns[: len(form.roles) or None]))
    data = Data(
        points=np.ascontiguousarray(points),
        manifold=manifold,
        form=form,
        names=names
        if len(names) >= len(form.roles)
        else tuple(f"{role} of {names[0]}" for role in form.roles),
        groups=None if reading.groups is None else reading.groups[reading.rows],
        left_out=reading.selection.left_out,
        file=file,
        notes=tuple(filter(None, notes)),
        rows=reading.rows,
        total=reading.selection.total,
        labels=reading.labels,
        notation=notation,
        counts=beside.get("counts"),
        weights=beside.get("weights"),
        given=beside.get("given"),
        given_names=tuple(header.name(header.find(name)) for name in request.given),
    )
    return _as_grains(data, source, request.grain_angle)
