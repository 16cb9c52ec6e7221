"""Points that remember how they were written."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.forms import FORMS, Angles, Form, Notation, Numbers
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.sphere import Sphere, UnitVectors
from manifoldstein.geometry.stiefel import OrthonormalMatrices
from manifoldstein.io.lengths import AngleAndLength
from manifoldstein.models.independent import Independent
from manifoldstein.models.projected_normal import ProjectedNormal

POINT_PARAMETERS = ("mu", "mean", "major")
PER_POINT = ("points", "rows", "groups", "counts", "weights", "given")


def point_parameters(kind: Any) -> tuple[str, ...]:
    """The parameters of a model, or of its class, that are written like rows of the file."""
    is_vector = kind is ProjectedNormal or isinstance(kind, ProjectedNormal)  # whose mean has a length
    return () if is_vector else POINT_PARAMETERS


def _members(labels: Array) -> dict[str, Array]:
    """The rows of each label, with the labels in the order in which they first occur."""
    import pandas as pd

    found = pd.Series(labels).groupby(labels).indices
    return dict(sorted(found.items(), key=lambda item: item[1][0]))


@dataclass(frozen=True, repr=False, eq=False)
class Data:
    """The points of a file, with all that the file says of them. It prints what was read.

    `read` returns it. A test takes it as its sample, and with it the manifold, the groups, the
    counts or weights, and the rounding.

    Attributes
    ----------
    points : ndarray
    manifold : Manifold
    names : tuple of str
        The columns that were read.
    groups : ndarray or None
        A label for each point. Points with the same label are replicates.
    left_out : dict
        The number of rows left out, by the reason.
    counts, weights : ndarray or None
        How often each point occurred, or how much it weighs.
    given : ndarray of shape (n, c) or None
        The values on which each point's law may depend. `given_names` has their columns' names.
    notation : Notation or None
        The form, and in `steps` each column's last written digit or stated resolution. It is None
        where the points are no longer what the file wrote, as for the means of grains.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> from manifoldstein.io.examples import EXAMPLES
    >>> data = ms.read(**EXAMPLES["lavas"])
    >>> len(data), data.names, data.notation.steps.tolist()
    (133, ('dec', 'inc'), [0.1, 0.1])
    >>> data.express(data.points[:1]).round(1).tolist()
    [[258.6, 78.6]]
    """

    points: Array
    manifold: Manifold
    form: Form
    names: tuple[str, ...]
    groups: Array | None
    left_out: dict[str, int]
    file: str
    notes: tuple[str, ...]
    rows: Array  # of the points, among all the rows of the table or of their label
    total: int  # of those rows
    labels: Array | None  # of all the rows of the table
    notation: Notation | None = None
    counts: Array | None = None
    weights: Array | None = None
    given: Array | None = None
    given_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.points)

    @property
    def n(self) -> int:
        """The number of observations, which with `counts` is not that of the rows."""
        return len(self) if self.counts is None else int(self.counts.sum())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.points, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        names = (
            ", ".join(self.names)
            if len(self.names) <= 12
            else f"{self.names[0]} to {self.names[-1]} ({len(self.names)} columns)"
        )
        periodic = isinstance(self.form, Angles) and (self.form.period or self.form.units == "hours")
        convention = "times or phases" if periodic and self.form.name == "angles" else self.form.convention
        units = f", {self.form.measure}" if self.form.angular else ""
        reasons = "; ".join(f"{count} {reason}" for reason, count in self.left_out.items())
        return (
            f"Read {len(self)} rows of {self.file} ({'; '.join(self.notes)}).\n"
            f"Columns: {names}, as {convention}{units}: points of {self.manifold}.\n"
            f"Rows left out: {reasons or 'none'}."
        )

    def take(self, rows: Array) -> Self:
        """Some of the points, with all that is known of each."""
        known = {name: getattr(self, name) for name in PER_POINT}
        return replace(self, **{name: part[rows] for name, part in known.items() if part is not None})

    def split(self) -> dict[str, Self]:
        """The data for each label of the column `by`, in the order of the file."""
        if self.labels is None:
            raise ValueError("Name the column that splits the rows, with by=.")
        whole, parts = _members(self.labels), {}
        for label, rows in _members(self.labels[self.rows]).items():
            places = np.searchsorted(whole[label], self.rows[rows])
            parts[label] = replace(self.take(rows), rows=places, total=len(whole[label]), labels=None)
        return parts

    def factors(self) -> list[Self]:
        """The angles and the lengths, of data that have both."""
        assert isinstance(self.form, AngleAndLength)
        assert isinstance(self.manifold, Product)
        forms = self.form.angle, FORMS["euclidean"]
        return [
            replace(self, points=points, manifold=space, form=form, names=(name,))
            for (space, points), form, name in zip(
                self.manifold.parts(self.points), forms, self.names, strict=True
            )
        ]

    def express(self, points: Any) -> Array:
        """Points, such as a result's locations, as rows in the form and the units of the file."""
        return self.form.write(self.manifold.pack(points))

    def _point(self, point: Any) -> Any:
        if isinstance(self.form, Angles):  # a model may have more angles than a point has
            return self.form.in_range(np.array(point)).tolist()
        return self.express([point])[0].tolist()

    def parameters(self, model: Any) -> dict[str, Any]:
        """A model's parameters, with directions and rotations in the form and the units of the file.

        The matrices `A` and `F` stay as they are. They are joined by their axes or their mode, and
        by the concentrations that go with those.
        """
        if hasattr(model, "components"):
            return {
                "weights": model.weights.tolist(),
                "components": list(map(self.parameters, model.components)),
            }
        if isinstance(model, Independent) and isinstance(self.form, AngleAndLength):
            pairs = zip(self.factors(), model.factors, strict=True)
            return {"factors": [part.parameters(factor) for part, factor in pairs]}
        shown = dict(model.parameters)
        if isinstance(self.form, Numbers) or not point_parameters(model):
            return shown
        for name, value in model.parameters.items():
            if name in POINT_PARAMETERS:
                shown[name] = self._point(value)
            elif name == "sigma" and isinstance(self.form, Angles):
                shown[name] = value / self.form.radians
            elif name in ("A", "cov") and isinstance(self.manifold, UnitVectors):
                values, axes = np.linalg.eigh(value)
                shown |= {"axes": self.express(axes.T[::-1]).tolist(), "eigenvalues": values[::-1].tolist()}
            elif name == "F" and isinstance(self.manifold, OrthonormalMatrices):
                mode = self.manifold.project(np.array([value]))[0]
                values = np.linalg.eigvalsh(mode.T @ value)
                shown |= {"mode": self._point(mode), "concentrations": values[::-1].tolist()}
        return shown

    def native(self, name: str, value: Any) -> Any:
        """A parameter that is written like the file, as a model takes it."""
        if isinstance(self.form, Angles) and name in ("sigma", *POINT_PARAMETERS):
            return np.multiply(value, self.form.radians).tolist()
        if name not in POINT_PARAMETERS or isinstance(self.form, Numbers):
            return value
        size = len(self.names)
        if np.size(value) != size:
            raise ValueError(
                f"{name} takes {size} numbers in brackets, like a row of the file, not {value!r}."
            )
        try:
            return self.form.read(np.array(value, dtype=float).reshape(1, size))[1][0]
        except ValueError as error:
            raise ValueError(f"{name} {getattr(error, 'fault', error)}".split(". ")[0] + ".") from None


def minor_polarity(points: Array) -> Array:
    """Which directions lie on the emptier side of their principal axis."""
    along = points @ np.linalg.eigh(points.T @ points)[1][:, -1]
    along *= np.sign(np.sign(along).sum() or along[0])
    return np.asarray(along < 0)


def _inverted(data: Data, minor: Array) -> Data:
    note = f"{minor.sum()} directions of the rarer polarity inverted"
    points = np.where(minor[:, None], -data.points, data.points)
    # Inverting a direction keeps the cell to which it was rounded, but not the side at which it was cut off.
    notation = data.notation if data.notation and data.notation.rounding == "nearest" else None
    return replace(data, points=points, notes=(*data.notes, note), notation=notation)


def require_directions(data: Data) -> None:
    if not isinstance(data.manifold, Sphere):
        raise ValueError(f"--flip is for directions, such as decinc, not for {data.form.name}.")


def flipped(data: Data) -> Data:
    """With the rarer polarity inverted. The rows of each label have their own axis."""
    require_directions(data)
    minor = np.zeros(len(data), dtype=bool)
    for rows in [slice(None)] if data.labels is None else _members(data.labels[data.rows]).values():
        minor[rows] = minor_polarity(data.points[rows])
    return _inverted(data, minor)


def flipped_alike(samples: list[Data]) -> list[Data]:
    """With one polarity for all the rows of all the samples, so that they can be compared."""
    require_directions(samples[0])
    minor = minor_polarity(np.concatenate([data.points for data in samples]))
    return list(map(_inverted, samples, np.split(minor, np.cumsum([*map(len, samples)])[:-1])))
