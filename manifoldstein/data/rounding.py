"""Finds how data were rounded. Only a file's digits, the user's word and exact ties are evidence of it."""

from typing import Any

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, parameter, squared_distances
from manifoldstein.data.forms import Form
from manifoldstein.data.recording import Cells, Chart, Grid, Recording, Steps
from manifoldstein.data.repeats import distinct_rows
from manifoldstein.data.sample import Sample

ROWS_SEARCHED = 4000
NUMBERS_SEARCHED = 200_000
ANCHORS = 48


def _tallied(values: Array) -> tuple[Array, Array]:
    """The distinct values, but for round-off, and how often each occurs."""
    values = np.sort(values)
    firsts = np.flatnonzero(np.r_[True, np.diff(values) > _round_off(values)])
    return values[firsts], np.diff(np.r_[firsts, len(values)])


def _round_off(ordered: Array) -> Array:
    spread = ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]
    return np.asarray(1e-10 * spread + 1e-14 * np.abs(ordered[1:]))


def _on_lattice(values: Array, counts: Array, size: float) -> tuple[Steps, Array]:
    """The best lattice with this step, and how many steps each value is off it."""
    phase = np.angle(counts @ np.exp(2j * np.pi * (values - values[0]) / size))
    offset = float(values[0] + size * phase / (2 * np.pi))
    nodes = (values - offset) / size
    misses = np.abs(nodes - np.round(nodes))
    return Steps(size, offset, untidy=bool(misses.max() > 1e-6)), misses


def _lattice(values: Array, counts: Array, turn: float) -> Steps:
    """An exact lattice that holds all but a few strays, with neighbouring nodes in use."""
    gaps = np.diff(values)
    for guess in np.unique(np.quantile(gaps, [0.5, 0.25, 0], method="lower"))[::-1]:
        size = float(gaps[np.abs(gaps / guess - 1) < 0.1].mean())
        whole = np.round(gaps / size)
        fitting = np.abs(gaps / size - whole) < 0.1
        size = float(gaps[fitting].sum() / whole[fitting].sum())
        steps, misses = _on_lattice(values, counts, size)
        if turn and steps.untidy and abs(turn / size / max(round(turn / size), 1) - 1) < 0.02:
            steps, misses = _on_lattice(values, counts, turn / round(turn / size))
        held = misses < constants.LATTICE_SLACK
        strays_allowed = 0.03 * counts.sum() + (counts.sum() >= 20)
        if held.sum() >= constants.LEAST_GRID_VALUES and counts[~held].sum() <= strays_allowed:
            return steps
    return Steps()


def _heaps(values: Array, counts: Array, turn: float) -> Steps:
    """The spacing of the most heavily tied values, if it is nearly even."""
    level = np.sort(counts)[-constants.LEAST_GRID_VALUES]
    if level < 3:
        return Steps()
    if turn:  # so that the seam lies where the data are fewest
        centre = np.angle(counts @ np.exp(2j * np.pi * values / turn)) * turn / (2 * np.pi)
        values = (values - centre + turn / 2) % turn
    heavy = counts >= max(2, level / 2.5)
    places = np.sort(values[heavy])
    gaps = np.diff(places)
    even = (gaps > 0.65 * np.median(gaps)) & (gaps < 1.55 * np.median(gaps))
    if even.mean() < 0.7:
        return Steps()
    size = float(gaps[even].mean())
    among = np.abs(values[:, None] - places).min(axis=1) <= size / 2
    return Steps(size, None, float(counts[heavy].sum() / counts[among].sum()))


def _column_steps(column: Array, turn: float) -> Steps:
    values, counts = _tallied(column)
    if len(values) < constants.LEAST_GRID_VALUES:
        return Steps()
    lattice, heaps = _lattice(values, counts, turn), _heaps(values, counts, turn)
    # On a fine lattice, heaps count only if they hold far more than their share of its nodes.
    if heaps.size * heaps.share <= 1.9 * lattice.size:
        return lattice
    return _rounded_twice(values, heaps.size) or heaps


def _rounded_twice(values: Array, guess: float) -> Steps | None:
    """A lattice to within a finer step, as for inches given in centimetres: its gaps take two sizes."""
    gaps = np.diff(values)
    counts = np.round(gaps / guess)
    sizes = _tallied(gaps[counts == 1])[0] if (counts == 1).any() else gaps[:0]
    if len(sizes) != 2 or not counts.all():
        return None
    nodes = np.r_[0, np.cumsum(counts)]
    size, offset = np.polyfit(nodes, values, 1)
    fits = np.abs(values - offset - size * nodes).max() < 0.7 * (sizes[1] - sizes[0])
    return Steps(float(size), float(offset), untidy=True) if fits else None


def _stated(column: Array, size: float, index: int, turn: float) -> Steps:
    values, counts = _tallied(column)
    steps, misses = _on_lattice(values, counts, size)
    if counts[misses > 0.2].sum() <= 0.03 * len(column) + 1 and not 0 < turn < 2 * size:
        return steps
    if len(values) >= constants.LEAST_GRID_VALUES:  # as for the middles of months, or with finer values too
        heaps = _heaps(values, counts, turn)
        if abs(heaps.size - size) < 0.25 * size:
            return Steps(size, None, heaps.share)
    raise ValueError(
        f"The data are not on a grid of resolution {size:g}: coordinate {index} is up to {misses.max():.2f} "
        "steps off it. For angles, resolution is in radians, or for a file in its own units."
    )


def _cell_edges(offsets: Array, dim: int) -> tuple[list[Array], int]:
    """The shortest independent offsets to a point's neighbours, and how many have an opposite one."""
    edges: list[Array] = []
    left, lengths = offsets, np.linalg.norm(offsets, axis=1)
    while len(edges) < dim and (free := np.linalg.norm(left, axis=1) > 0.5 * lengths).any():
        edges.append(offsets[free.argmax()])
        axis = left[free.argmax()] / np.linalg.norm(left[free.argmax()])
        left = left - np.outer(left @ axis, axis)
    opposed = [np.linalg.norm(offsets + edge, axis=1).min() < 0.25 * np.linalg.norm(edge) for edge in edges]
    return edges, sum(opposed)


def _cells(sample: Sample, points: Array, counts: Array) -> Cells | None:
    """Cells from the offsets between much repeated points, if those lie in rows, as a grid's nodes do."""
    heaviest, dim = np.argsort(-counts, kind="stable"), sample.manifold.dim
    if np.sum(counts > 1) < constants.LEAST_GRID_VALUES or dim > 6:
        return None
    level = counts[heaviest[constants.LEAST_GRID_VALUES - 1]]
    nodes = sample.manifold.embed(points[heaviest[counts[heaviest] >= level / 8]])
    anchors = nodes[: min(ANCHORS, np.sum(counts >= max(2, level / 2)))]
    nearest = np.argsort(squared_distances(anchors, nodes), axis=1)[:, 1:60]
    found = [_cell_edges(nodes[near] - anchor, dim) for anchor, near in zip(anchors, nearest, strict=True)]
    whole = [index for index, (edges, _) in enumerate(found) if len(edges) == dim]
    if not whole or sum(opposed for _, opposed in found) < max(3, 0.3 * dim * len(found)):
        return None
    edges = np.array([found[index][0] for index in whole])
    sizes = np.sum(edges**2, axis=(1, 2))
    usual = sizes <= 1.2 * np.median(sizes)  # an empty neighbour makes a cell look larger
    bias = np.sqrt(len(sample) * dim / 2) * _tie_chance(counts) ** (2 / dim)
    return Cells(sample.manifold, float(bias), anchors[whole][usual], edges[usual])


def _tie_chance(counts: Array) -> float:
    return float(counts @ (counts - 1) / (counts.sum() * (counts.sum() - 1)))


def _step_text(size: float, turn: float, form: Any) -> str:
    """A file's step in the file's own units, and a chart's angles in degrees."""
    if not isinstance(form, Form):
        return f"{np.degrees(size):.4g}°" if turn else f"{size:.4g}"
    if form.angular and form.units == "degrees":
        return f"{size:.4g}°"
    is_mixed = form.name == "radec" and form.units == "hours"  # its declination is in degrees
    if not form.angular or form.units is None or is_mixed:
        return f"{size:.4g}"
    if form.units == "hours" and size < 0.999:
        return f"{60 * size:.4g} min"
    return f"{size:.4g} {form.units.removesuffix('s') if np.isclose(size, 1) else form.units}"


def _grid(
    sample: Sample, form: Any, values: Array, columns: list[Steps], turns: Array, rounding: str
) -> Grid:
    squared_bias, names = 0.0, []
    for column, steps, turn in zip(values.T, columns, turns, strict=True):
        if steps.size:
            # Sheppard's step²/12, over σ², is about the squared chance that two rows share a cell.
            chance = _tie_chance(
                np.unique(np.round((column - column[0]) / steps.size), return_counts=True)[1]
            )
            squared_bias += len(sample) / 2 * chance**4 + len(sample) * 3 * chance**2 * (rounding == "floor")
            name = _step_text(steps.size, turn, form)
            names.append(name if steps.offset is not None else f"about {name}")
    description = " and ".join(list(dict.fromkeys(names))[:4])
    return Grid(sample.manifold, float(np.sqrt(squared_bias)), form, tuple(columns), rounding, description)


def _form_of(sample: Sample, points: Array, in_chart: bool) -> tuple[Any, Array, Array]:
    """The form in which points were rounded, their values in it, and each column's full turn or 0."""
    if not in_chart:
        form = sample.notation.form
        values = form.write(points)
        return form, values, np.full(values.shape[1], 2 * np.pi / form.radians if form.angular else 0.0)
    theta = sample.manifold.to_chart(points)
    from_zero = (theta.min(axis=0) >= 0) & (theta.max(axis=0) > np.pi)
    chart = Chart(sample.manifold, np.where(from_zero, 0, -np.pi))
    return chart, chart.write(points), 2 * np.pi * sample.manifold.chart_angles


def find_recording(sample: Sample, resolution: Any = None, rounding: str | None = None) -> Recording | None:
    """The stated resolution; else a grid in the file's columns or the chart; else cells in any frame."""
    if rounding not in (None, "nearest", "floor"):
        raise ValueError(f"rounding must be 'nearest' or 'floor', not {rounding!r}.")
    notation = sample.notation if resolution is None else None
    rounding = rounding or (sample.notation.rounding if sample.notation else "nearest")
    points = sample.spread(int(np.clip(NUMBERS_SEARCHED // sample.pilot[0].size, 200, ROWS_SEARCHED)))
    form, values, turns = _form_of(sample, points, in_chart=notation is None)
    if resolution is not None:
        shape = (len(turns),) if np.ndim(resolution) else ()
        sizes = parameter(resolution, "resolution", shape, least=0) * np.ones(len(turns))
        columns = [
            _stated(values[:, i], size, i, turns[i]) if size else Steps() for i, size in enumerate(sizes)
        ]
        return _grid(sample, form, values, columns, turns, rounding) if sizes.any() else None
    firsts, _, counts = distinct_rows(points)
    columns = [Steps(float(size), 0.0) for size in notation.steps] if notation else [Steps()] * len(turns)
    # Rows that repeat whole tie in every column of any form, so they are no evidence for this one.
    ordered = np.sort(values[firsts] if len(turns) > 1 else values, axis=0)
    for index in np.flatnonzero((np.diff(ordered, axis=0) <= _round_off(ordered)).any(axis=0)).tolist():
        digits, found = columns[index], _column_steps(values[:, index], turns[index])
        if notation and notation.stated:
            found = _stated(values[:, index], digits.size, index, turns[index]) if digits.size else digits
        columns[index] = found if found.size > 0.99 * digits.size else digits
    complete = all(steps.size for steps in columns) or len(turns) == 1 or (notation and notation.stated)
    if not complete and (cells := _cells(sample, points[firsts], counts)):
        return cells
    return _grid(sample, form, values, columns, turns, rounding) if any(s.size for s in columns) else None
