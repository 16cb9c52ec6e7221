"""Rounding that only one of two samples had is no difference between their laws."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.observed import Observed
from manifoldstein.data.recording import Grid, Recording, Steps


def _on_lattice(values: Array, steps: Steps) -> bool:
    if steps.offset is None:
        return False
    places = (values - steps.offset) / steps.size
    return bool(np.abs(places - places.round()).max() < 1e-4)


def _own_part(x: Observed, y: Observed) -> Recording | None:
    """The rounding of x, without the columns in which y has the same steps or takes the same values."""
    own, theirs = x.rounded, y.recording
    if not isinstance(own, Grid):
        return own
    here, there = (own.form.write(each.sample.spread(2000)).round(9).T for each in (x, y))
    same_form = (
        isinstance(theirs, Grid) and type(theirs.form) is type(own.form) and theirs.rounding == own.rounding
    )
    others = theirs.columns if isinstance(theirs, Grid) and same_form else ()
    columns = list(own.columns)
    for index, steps in enumerate(columns):
        their_size = others[index].size if index < len(others) else 0
        same_step = abs(their_size - steps.size) < 0.1 * steps.size
        a, b = here[index], there[index]
        same_values = min(np.isin(a, b).mean(), np.isin(b, a).mean()) > 0.8
        if not steps.size or same_step or same_values or (not their_size and _on_lattice(b, steps)):
            columns[index] = Steps()
    return replace(own, columns=tuple(columns)) if any(steps.size for steps in columns) else None


def _changed(observed: Observed, change: Callable[[Array, np.random.Generator], Array]) -> Observed:
    def on_piece(points: Array) -> Array:
        # The same rows must give the same points in every pass.
        return change(points, np.random.default_rng(zlib.crc32(np.ascontiguousarray(points[:50]).tobytes())))

    return replace(observed, sample=observed.sample.mapped(on_piece, observed.sample.manifold))


def recorded_alike(x: Observed, y: Observed) -> tuple[Observed, Observed, bool]:
    """Each sample with the other's rounding error too, and whether either had to be changed."""
    first, second = _own_part(x, y), _own_part(y, x)
    if first and second:  # rounding one grid to another would move whole cells one way
        return _changed(x, second.blur), _changed(y, first.blur), True
    if first:
        return _changed(x, lambda points, _: first.tidy(points)), _changed(y, first.apply), True
    if second:
        return _changed(x, second.apply), _changed(y, lambda points, _: second.tidy(points)), True
    return x, y, False


def all_recorded_alike(samples: list[Observed]) -> tuple[list[Observed], bool]:
    """The same for any number of samples: each is blurred once by every rounding that it lacks."""
    alike, changed = list(samples), False
    for index, target in enumerate(samples):
        taken: list[Observed] = []
        for source in samples[:index] + samples[index + 1 :]:
            if (part := _own_part(source, target)) and all(_own_part(source, other) for other in taken):
                alike[index], changed = _changed(alike[index], part.blur), True
                taken.append(source)
    return alike, changed
