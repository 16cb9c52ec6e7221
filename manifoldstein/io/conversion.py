"""Rows of numbers in memory to points, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, require_finite
from manifoldstein.data.forms import Angles, Form, form_named
from manifoldstein.io.coordinates import period_number


def _converter(form: str, units: str | None, period: float | None) -> Form:
    written = form_named(form, units)
    if period is not None and not isinstance(written, Angles):
        raise ValueError(f"A period is for angles, not for {form}.")
    period = None if period is None else period_number(period)
    return replace(written, signed=form.startswith("euler"), period=period)


def _masked_rows(rows: Any) -> Array:
    return np.asarray(flatten(np.ma.getmaskarray(rows)).any(axis=1))


def _spread(rows: Array, masked: Array) -> Array:
    """A masked array with these rows where there is no mask."""
    whole = np.ma.masked_array(np.full((len(masked), *rows.shape[1:]), np.nan), mask=True)
    whole[~masked] = rows
    return whole


def to_points(values: Any, form: str, *, units: str | None = None, period: float | None = None) -> Array:
    """Convert rows of numbers to points of a manifold.

    Parameters
    ----------
    values : array_like
        One point a row, in the form's order of columns. If it has a mask, so has the result: a point
        is masked if any of its values is.
    form : str
        As for `read`. Bunge's angles are "euler-ZXZ" too.
    units : {"degrees", "radians", "hours"}, optional
        Needed for the forms that are angles.
    period : float, optional
        The length of a cycle of "angles", in place of `units`.

    Returns
    -------
    ndarray
        Radians, unit vectors or matrices, as the models take them.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> ms.to_points([[90, 30]], "decinc", units="degrees").round(3).tolist()
    [[0.0, 0.866, 0.5]]
    >>> ms.to_points([6, 12], "angles", units="hours").round(3).tolist()
    [1.571, 3.142]
    """
    written = _converter(form, units, period)
    rows: Any = np.ma.atleast_1d(np.ma.asarray(values, dtype=float))
    masked, plain = _masked_rows(rows), flatten(rows.filled(0))
    require_finite(plain, "The sample", "Leave out rows with missing values.")
    if written.roles and plain.shape[1] != len(written.roles):
        raise ValueError(
            f"A row of {form} is {', '.join(written.roles)}, but the shape is {np.shape(values)}."
        )
    if not masked.any():
        return written.read(plain)[1]
    if masked.all():
        raise ValueError("Every row has a masked value.")
    # Masked rows take the values of a whole one, so that an error names the caller's row.
    points = written.read(np.where(masked[:, None], plain[np.argmin(masked)], plain))[1]
    return _spread(points[~masked], masked)


def from_points(points: Any, form: str, *, units: str | None = None, period: float | None = None) -> Array:
    """Write points of a manifold as rows of numbers: the inverse of `to_points`.

    Bearings run from 0, Euler angles about 0, and lines point down.

    Parameters
    ----------
    points : array_like
        A masked point gives a masked row.
    form, units, period
        As for `to_points`.

    Returns
    -------
    ndarray of shape (n, columns)

    Examples
    --------
    >>> import manifoldstein as ms
    >>> ms.from_points([[0, 0.6, -0.8]], "trend-plunge", units="degrees").round(1).tolist()
    [[270.0, 53.1]]
    """
    written, points = _converter(form, units, period), np.ma.atleast_1d(np.ma.asarray(points, dtype=float))
    masked = _masked_rows(points)
    rows = written.write(points.data[~masked])
    return _spread(rows, masked) if masked.any() else rows
