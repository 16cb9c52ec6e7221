"""From a user's file to points of a manifold."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.io import companions, source
from manifoldstein.io.assembly import Reading, assembled, complete_rows, phases_of
from manifoldstein.io.data import Data, flipped
from manifoldstein.io.opening import opened
from manifoldstein.io.request import Request

FilePath = str | os.PathLike[str]


def _file_name(path: FilePath) -> str:
    return "standard input" if path == "-" else Path(path).name


def _dividing(reading: Reading) -> list[int]:
    form = reading.coordinates.form
    return companions.dividing_columns(reading.source, form, reading.columns, reading.rows, reading.request)


def _labelled(reading: Reading, labels: Array) -> Reading:
    return replace(reading, labels=labels if reading.labels is None else labels + ", " + reading.labels)


def read_apart(path: FilePath, request: Request) -> list[Data]:
    """The data of each phase. Rows that must not be pooled get labels that `Data.split` divides them by."""
    reading = complete_rows(opened(source.load(path), request), request)
    table = reading.source.table
    for column in _dividing(reading):
        reading = _labelled(reading, companions.cell_labels(table, column))
    phases, found = phases_of(reading), []
    for phase, part in phases:
        if phase and len(phases) > 1:
            part = _labelled(part, np.full(len(table.frame), phase.name, dtype=object))
        found.append(assembled(part, phase, _file_name(path)))
    return found


def read_together(path: FilePath, request: Request) -> Data:
    """The data as one sample. Rows that must not be pooled are refused."""
    return _together(complete_rows(opened(source.load(path), request), request), path)


def read_sides(path: FilePath, first: Request, second: Request) -> tuple[Data, Data]:
    """Two points from each row. The second's columns are named, and are not taken for the first's."""
    content = source.load(path)
    other = complete_rows(opened(content, second), second)
    first = replace(first, ignore=[*first.ignore, *(str(column + 1) for column in other.columns)])
    return _together(complete_rows(opened(content, first), first), path), _together(other, path)


def _together(reading: Reading, path: FilePath) -> Data:
    request, table, header = reading.request, reading.source.table, reading.source.table.header
    if dividing := _dividing(reading):
        raise ValueError(
            f"{companions.pooling_fault(table, dividing[0], reading.rows)}; divide them with "
            f"{header.flag('--by', dividing[0])}; or pool them with {header.flag('--ignore', dividing[0])}."
        )
    phases, column = [phase for phase, _ in phases_of(reading)], reading.source.phase_column
    if len(phases) == 1 or column is None:
        return assembled(reading, phases[0], _file_name(path))
    listing = ", ".join(phase.name for phase in phases if phase)
    # Phases of one symmetry lie on one manifold, so labels can keep them apart.
    if column in map(header.find, request.by) and len({phase.symmetry for phase in phases if phase}) == 1:
        return assembled(reading, phases[0] and replace(phases[0], name=listing), _file_name(path))
    raise ValueError(f"{companions.pooling_fault(table, column, reading.rows)}. The file has {listing}.")


def read(
    path: FilePath,
    form: str | None = None,
    *,
    columns: str | Sequence[str | int] | None = None,
    units: str | None = None,
    period: str | float | None = None,
    date_format: str | None = None,
    where: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    groups: str | Sequence[str] | None = None,
    counts: str | None = None,
    weights: str | None = None,
    given: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    drop_invalid: bool = False,
    resolution: float | str | Sequence[float] | None = None,
    rounding: str | None = None,
    symmetry: str | None = None,
    maps: str | None = None,
    grain_angle: float | None = None,
    flip: bool = False,
    zero_is_north: bool = False,
    sheet: str | None = None,
    separator: str | None = None,
    skip: int = 0,
    encoding: str | None = None,
) -> Data:
    """Read points from a table, or from a file in a field's own format.

    A column is used because it is named in `columns`, or because its name or the file's format says
    what it is. Error messages call each keyword by the command's flag for it.

    Parameters
    ----------
    path : path-like
        Text, xlsx, parquet, JSON or npy, which may be packed as gz, bz2, xz or zip. "-" is standard input.
    form : str, optional
        What a row is: "angles", "axial-angles", "latlon", "decinc", "radec", "xyz", "axes", "trend-plunge",
        "strike-dip", "dipdir-dip", "quaternion-wxyz", "quaternion-xyzw", "euler-ZYX" and the like,
        "bunge", "rotvec", "matrix", "frame" or "euclidean". EBSD, MagIC, PLUMED, Colvars, GROMACS,
        RELION, NDBC and ISD files say it themselves.
    columns : sequence of str or int, optional
        Names in any case, numbers from 1, or spans like "p00..p77".
    units : {"degrees", "radians", "hours"}, optional
        Needed for angles, unless the file states them.
    period : float or {"day", "week", "year"}, optional
        The length of one cycle, for times and phases.
    date_format : str, optional
        How the day of a date is written, such as "%d/%m/%Y", where the dates do not show it.
    where : str or sequence of str, optional
        Conditions that a row must meet, like "site=A", "site!=A,B" or "depth<70".
    by : str or sequence of str, optional
        The columns by which `Data.split` divides the rows.
    groups : str or sequence of str, optional
        The columns that label replicates, for `Data.groups`.
    counts, weights : str, optional
        The column that says how often each row occurred, or how much it weighs.
    given : str or sequence of str, optional
        The columns on which a row's law may depend, for `Data.given`.
    ignore : str or sequence of str, optional
        Columns that have no bearing on the points, though they are named as if they had.
    missing : str, float or a sequence of them, optional
        Further codes for no value.
    drop_invalid : bool
        Leave out rows that are no points of the manifold, if they are a tenth or fewer.
    resolution : float or sequence of float, optional
        The step to which each column was rounded, in the file's units.
    rounding : {"nearest", "floor"}, optional
        By default "floor" for clock times and dates, and otherwise "nearest".
    symmetry : str, optional
        A crystal's group, such as "m-3m", "6/mmm", "O" or "C2y".
    maps : {"crystal-to-sample", "sample-to-crystal"}, optional
        Which way the rotations go. Needed with a symmetry, unless the form or the format says it.
    grain_angle : float, optional
        The misorientation in degrees from which neighbours on an EBSD map lie in different grains.
        The default is 5, and 0 keeps every point.
    flip : bool
        Invert the directions of the rarer polarity.
    zero_is_north : bool
        Accept degrees that hold both 0 and 360.
    sheet : str, optional
        A workbook's sheet, a MagIC table, a star file's block or a zip file's member.
    separator, encoding : str, optional
        For a file in which they cannot be found.
    skip : int
        Lines to pass over at the top.

    Returns
    -------
    Data

    Raises
    ------
    ValueError
        For a file that is ambiguous or damaged, with the line and the cause.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "visits.csv")
    ...     _ = path.write_text("id,time\\n1,23:30\\n2,00:45\\n3,NA\\n")
    ...     data = ms.read(path, period="day")
    >>> data.names, data.left_out
    (('time',), {'with a missing value': 1})
    >>> data.express(data.points).round(2).tolist()
    [[23.5], [0.75]]
    """
    keywords = {name: value for name, value in locals().items() if name not in ("path", "flip")}
    data = read_together(path, Request.of(**keywords))
    return flipped(data) if flip else data
