"""Chooses the columns of a point: by the user's word, by their names, or by how their cells are written."""

import re
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from manifoldstein.data.forms import FORMS, Angles, Form, Numbers, Rotations, TwoAngles
from manifoldstein.io import cells, names, planes, times
from manifoldstein.io.request import Request
from manifoldstein.io.table import Header, Table

QUANTITY = r"[-+(<>~$€£]{0,2}\d[\d .,']*\D{0,5}"
MARKED = r".*\d ?°.*|[nsew]{1,3}|(north|south|east|west| |-)+"  # cells that can only be angles


def _counts_rows(table: Table, column: int) -> bool:
    values = table.frame[column].iloc[:50].dropna().to_numpy()
    return (
        table.is_parsed(column)
        and len(values) > 3
        and values[0] in (0, 1)
        and bool((np.diff(values) == 1).all())
    )


def _is_no_coordinate(table: Table, column: int) -> bool:
    """Whether it is named like a time, a speed or a count, or rises in even steps as counters do."""
    if table.header.says(column, names.NO_COORDINATE):
        return True
    steps = np.diff(table.frame[column].iloc[:50].dropna().to_numpy()) if table.is_parsed(column) else []
    return len(steps) > 4 and steps[0] > 0 and bool(np.allclose(steps, steps[0]))


def _ask(table: Table, form: Form, likely: list[int]) -> NoReturn:
    wanted = f"the {', '.join(form.roles)}, in that order," if form.roles else "the columns of a point"
    fitting = likely and len(likely) == (len(form.roles) or len(likely)) and len(likely) < 10
    flag = f"--columns, as in {table.header.flag('--columns', *likely)}" if fitting else "--columns"
    raise ValueError(f"Choose {wanted} with {flag}. The file has: {table.header.listing()}.")


def _one_each(header: Header, free: list[int], patterns: Sequence[str | None]) -> list[int]:
    """The column that each pattern names, if each names one of its own."""
    free = [column for column in free if not header.says(column, names.ANCILLARY)]
    named = [[column for column in free if header.says(column, pattern)] for pattern in patterns]
    found = [matches[0] for matches in named if len(matches) == 1]
    return found if len(set(found)) == len(patterns) else []


def _families(header: Header, free: list[int], suffix: str) -> dict[str, dict[str, int]]:
    """Columns whose names differ only in a suffix, like qx and qy, by their stem and then by the suffix."""
    found: dict[str, dict[str, int]] = {}
    for column in free:
        name = re.sub(r"\s*[(\[].*[)\]]$|[ _]?(deg|rad)$", "", cells.key(header.name(column)))
        if header.rows and (match := re.fullmatch(rf"(.*?)[ _.]?({suffix})", name)):
            found.setdefault(match[1], {})[match[2]] = column
    return found


def _by_axes(header: Header, free: list[int], axes: tuple[str, ...]) -> list[int]:
    """The only family of names that ends in just these axes."""
    whole = [each for each in _families(header, free, "[wxyz]").values() if each.keys() == set(axes)]
    return [whole[0][axis] for axis in axes] if len(whole) == 1 else []


def _numbered(header: Header, free: list[int]) -> list[int]:
    """The only family of names like q0 to q3, if it stands in that order."""
    found = [each for each in _families(header, free, r"\d+").values() if len(each) > 1]
    in_order = len(found) == 1 and list(found[0]) == sorted(found[0], key=int)
    return list(found[0].values()) if in_order else []


def _named_for_roles(table: Table, form: Form, free: list[int]) -> list[int]:
    header = table.header
    choices: list[Sequence[str | None]] = [
        [*map(names.ROLES.get, form.roles)],
        *names.ALSO.get(form.name, []),
    ]
    if form.name.startswith("euler"):
        choices += [[rf"^{name}\b" for name in triple] for triple in names.TRIPLES]
    for patterns in choices:
        if found := _one_each(header, free, patterns):
            return found
    if form.name.startswith("quaternion"):
        return _by_axes(header, free, form.roles) or _numbered(header, free)
    if form.name == "rotvec":  # and not the position beside it
        return _by_axes(header, [column for column in free if header.says(column, "^r")], form.roles)
    return planes.paired_column(table, form, free)


def _times(table: Table, request: Request, free: list[int]) -> list[int]:
    """The columns that suit the stated period."""
    written = [column for column in free if times.suits(table, column, request.period)]
    pattern = names.WITHIN.get("day" if request.units == "hours" else str(request.period), names.PERIODIC)
    header = table.header
    named = [column for column in free if column in header.numeric and header.says(column, pattern)]
    if any(header.says(column, r"^months?$") for column in range(header.width)):
        named = [column for column in named if not header.says(column, "^days?$")]  # which is of the month
    return written or named


def _may_hold_a_size(table: Table, columns: list[int]) -> bool:
    """Whether one of some unnamed columns is positive and small beside another, as a speed is."""
    parsed = table.frame[[column for column in columns if table.is_parsed(column)]].iloc[:1000]
    return bool(((parsed.min() >= 0) & (parsed.max() < 0.4 * parsed.abs().max().max())).any())


def _named_angles(table: Table, form: Form, numeric: list[int]) -> list[int]:
    """The columns that are said to be angles. Several make one point only if they are of one kind."""
    header, other = table.header, f"{names.NO_COORDINATE}|{names.ANCILLARY}|{names.PLACE}"
    possible = [column for column in numeric if not header.says(column, other)]
    named = [column for column in possible if header.says(column, names.ANGLE)]
    found = [c for c in possible if c in named or header.units(c) or table.mostly(c, MARKED)]
    dihedrals = all(header.says(column, names.DIHEDRAL) for column in found)
    whole = found == numeric and named in ([], found) and len(set(map(table.is_parsed, found))) == 1
    if len(found) > 1 and not (dihedrals or whole):
        _ask(table, form, (named or found)[:1])
    return found


def _lone_clocks(table: Table, free: list[int], numeric: list[int]) -> tuple[list[int], bool]:
    """The columns of times of day, and whether all other numbers only count."""
    header = table.header
    clocks = [column for column in free if times.suits(table, column, "day")]
    clocks += [column for column in numeric if header.says(column, rf"^(decimal )?{names.HOURS}")]
    counting = f"{names.COUNTER}|{names.COUNTS}"
    return clocks, all(c in clocks or header.says(c, counting) or _counts_rows(table, c) for c in numeric)


def _angle_columns(
    table: Table, form: Form, request: Request, free: list[int], numeric: list[int]
) -> list[int]:
    if (request.period or request.units == "hours") and (found := _times(table, request, free)):
        return found if len(found) == 1 else _ask(table, form, found[:1])
    dates = [column for column in free if times.is_time(table, column)]
    numeric = [column for column in numeric if column not in dates]
    if named := _named_angles(table, form, numeric):
        return named
    clocks, alone = _lone_clocks(table, free, numeric)
    if len(clocks) == 1 and alone:
        return clocks
    if len(dates) == 1 and not numeric:
        return dates
    likely = [column for column in numeric if not _is_no_coordinate(table, column)]
    if table.header.rows:
        whole = len(numeric) == 1 or _numbered(table.header, numeric) == numeric
    else:
        whole = not _may_hold_a_size(table, numeric)
    if table.is_array or (numeric and likely == numeric and whole and not clocks):
        return numeric
    possible = [c for c in numeric if table.is_parsed(c) and not table.header.says(c, names.NO_COORDINATE)]
    widest = sorted(possible, key=lambda column: (_counts_rows(table, column), -table.frame[column].std()))
    _ask(table, form, (clocks or widest or dates)[:1])


def _refuse_quantities(table: Table, column: int) -> None:
    """A column like 1 250 or 12 km is no label, and must not be passed over in silence."""
    if table.mostly(column, QUANTITY) and not times.is_time(table, column):
        longest = max((cell for cell in table.first_cells(column) if re.fullmatch(QUANTITY, cell)), key=len)
        raise ValueError(
            f"The column {table.header.name(column)!r} has cells like {longest[:60]!r}. "
            "Write plain numbers, with no marks for thousands or units, or choose others with --columns."
        )


def _whole_table(table: Table, form: Form, numeric: list[int]) -> list[int]:
    """All columns of numbers, if they make one point and no name casts doubt on that."""
    header = table.header
    if form.name in planes.SIDED and not header.rows:
        numeric = planes.unnamed_columns(table, numeric)
    likely = [column for column in numeric if not header.says(column, names.NO_COORDINATE)]
    if (
        form.name in ("xyz", "axes", "rotvec")
        and len(likely) == 3
        and (axes := _by_axes(header, likely, tuple("xyz")))
    ):
        return axes
    # Any two or three numbers can be angles, so only their order or their names can say which is which.
    unordered = (
        form.angular
        and header.rows
        and (isinstance(form, TwoAngles) or _numbered(header, numeric) != numeric)
    )
    family = _numbered(header, numeric)
    if not form.roles and 3 * (len(numeric) - len(family)) <= len(family) < len(
        numeric
    ):  # p1 to p64 and a label
        _ask(table, form, family)
    if isinstance(form, Numbers):  # for which a time or a speed is a coordinate like any other
        likely = [column for column in numeric if not header.says(column, rf"^{names.COUNTER}$|\bid$")]
    doubtful = likely != numeric
    if unordered or doubtful or not numeric or len(numeric) != (len(form.roles) or len(numeric)):
        if len(likely) == len(form.roles):
            _check_roles(header, form, likely)
        _ask(table, form, likely)
    return numeric


def _default_columns(table: Table, form: Form, request: Request) -> list[int]:
    header = table.header
    filtered = (header.find(condition.column) for condition in request.where)
    taken = {*map(header.find, request.spoken_for)} - {c for c in filtered if header.says(c, names.ANGLE)}
    unignored = sorted(set(range(header.width)) - set(map(header.find, request.ignore)))
    free = [column for column in unignored if column not in taken]
    numeric = [column for column in header.numeric if column not in taken]
    if form.roles and (named := _named_for_roles(table, form, unignored)):
        return named
    if table.maybe_one_column and len(form.roles) != len(numeric):
        raise ValueError(
            "Rows like 12,5 may be two whole numbers, or one with a decimal comma. "
            "Pass --separator ',' for two columns, or --separator ';' for one."
        )
    if isinstance(form, Angles):
        index = [
            c for c in numeric[:1] if not header.words(c) and len(numeric) > 1 and _counts_rows(table, c)
        ]
        return _angle_columns(table, form, request, free, [c for c in numeric if c not in index])
    if not isinstance(form, TwoAngles | Rotations):
        for column in sorted(set(free) - set(numeric)):
            _refuse_quantities(table, column)
    return _whole_table(table, form, [c for c in numeric if len(numeric) == 1 or not _counts_rows(table, c)])


def _other_reading(header: Header, form: Form, columns: list[int]) -> str:
    """Advice on the form and the order that the columns' names suggest."""
    for other in [form, *FORMS.values()]:
        if other.roles and (found := _one_each(header, columns, [*map(names.ROLES.get, other.roles)])):
            return f"Pass --as {other.name} {header.flag('--columns', *found)}."
    return "Change --as or --columns."


def _check_roles(header: Header, form: Form, columns: list[int]) -> None:
    """Refuse a column whose name says that it has another role."""
    rivals = {*form.roles, *(("strike", "dip direction") if "dip" in form.roles else ())}
    patterns = {role: names.ROLES.get(role) for role in rivals}
    if form.name == "latlon" and any(
        header.says(column, names.ROLES["right ascension"]) for column in columns
    ):
        patterns = dict(zip(form.roles, names.ALSO["latlon"][0], strict=True))
    if form.name.startswith("quaternion"):
        patterns = {axis: rf"\bq?{axis}\b" for axis in form.roles}
    if len(columns) == 1:  # a cell that holds both angles may be named for the second
        rivals.discard(form.roles[-1] if form.roles else "")
    for column, role in zip(columns, form.roles, strict=False):
        others = (other for other in rivals - {role} if header.says(column, patterns[other]))
        if any(others) and not header.says(column, patterns[role]):
            raise ValueError(
                f"The column {header.name(column)!r} would be read as the {role}, since {form.name} "
                f"takes {', '.join(form.roles)} in that order. {_other_reading(header, form, columns)}"
            )


def choose_columns(table: Table, form: Form, request: Request, usual: list[int]) -> list[int]:
    """`usual` are the columns that the file's format gives for the form, if it does."""
    header = table.header
    columns: list[int] = []
    for name in request.columns:
        if span := re.fullmatch(r"(.+)\.\.(.+)", str(name)):
            first, last = map(header.find, span.groups())
            columns += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        else:
            columns.append(header.find(name))
    columns = columns or usual or _default_columns(table, form, request)
    if len(set(columns)) < len(columns):
        raise ValueError("--columns names a column twice.")
    if planes.is_paired(table, form, columns):
        _check_roles(header, form, columns)
        return columns
    with_side = form.name in planes.SIDED and len(columns) == 3
    if form.roles and len(columns) != len(form.roles) and not with_side:
        raise ValueError(
            f"{form.name} takes {len(form.roles)} --columns ({', '.join(form.roles)}), not {len(columns)}."
        )
    _check_roles(header, form, columns)
    return columns
