"""A built-in law with parameters of its own in each row."""

import inspect
from abc import abstractmethod
from itertools import combinations
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, normalize
from manifoldstein.data.rows import Rows
from manifoldstein.geometry.manifold import TOLERANCE
from manifoldstein.models.conditional import batches
from manifoldstein.models.conditional.batches import Batch
from manifoldstein.models.conditional.laws import RowLaws
from manifoldstein.models.model import Model
from manifoldstein.progress import progress
from manifoldstein.tensors import plain


class Batched(RowLaws):
    """Laws that are drawn and evaluated for all rows at once."""

    is_cheap = True

    @abstractmethod
    def batch(self, rows: Rows) -> Batch:
        """The laws of these rows."""

    def log_density_of(self, rows: Rows) -> Array:
        return np.asarray(self.batch(rows).log_density(rows.points[None])[0])

    def log_densities_like(self, rows: Rows, points: Array) -> Array:
        return self.batch(rows).log_density(points)

    def draw_like(self, rows: Rows, copies: int, rng: np.random.Generator) -> Array:
        return self.batch(rows).draw(copies, rng).reshape(-1, *self.manifold.shape)


class PerRow(RowLaws):
    """What `per_row` returns. `model[i]` is the law of row i. Any class can be served so, row by row."""

    has_score = True
    n_rows: int

    def __init__(self, kind: Any, own: dict[str, Array], shared: dict[str, Any]) -> None:
        self.kind, self.own, self.shared = kind, own, shared
        self.n_rows = len(next(iter(own.values())))
        self.manifold = self[0].manifold
        for name, values in own.items():
            self._refuse(~np.isfinite(flatten(values)).all(axis=1), name)

    def __repr__(self) -> str:
        return f"{self.kind.__name__}.per_row({', '.join(self.own)} for {self.n_rows} rows)"

    def __getitem__(self, row: int) -> Any:
        try:
            return self.kind(**self.shared, **{name: values[row] for name, values in self.own.items()})
        except ValueError as error:
            raise ValueError(f"In the law with index {row}: {error}") from None

    def _refuse(self, faulty: Any, name: str) -> None:
        """Let the class itself say what is wrong with the first faulty row."""
        if faulty.any():
            law = self[int(faulty.argmax())]
            raise ValueError(f"In the law with index {faulty.argmax()}, {law}, {name} is not valid.")

    def _by_law(self, rows: Rows) -> list[tuple[Model, Array]]:
        order = np.argsort(rows.numbers, kind="stable")
        numbers, starts = np.unique(rows.numbers[order], return_index=True)
        return list(zip(map(self.__getitem__, numbers), np.split(order, starts[1:]), strict=True))

    def log_density_of(self, rows: Rows) -> Array:
        values = np.empty(len(rows))
        for law, places in self._by_law(rows):
            values[places] = law.log_density_at(rows.points[places])
        return values

    def score_of(self, rows: Rows) -> Array:
        scores = np.empty(rows.points.shape)
        for law, places in self._by_law(rows):
            scores[places] = law.score_at(rows.points[places])
        return scores

    def draw_like(self, rows: Rows, copies: int, rng: np.random.Generator) -> Array:
        draws = np.empty((copies, *rows.points.shape))
        with progress("Drawing from each row's law", "rows", len(rows)) as bar:
            for place, number in enumerate(rows.numbers):
                draws[:, place] = self[number].draw(copies, rng)
                bar.update()
        return draws.reshape(-1, *self.manifold.shape)


class BatchedPerRow(Batched, PerRow):
    """The same, for the classes that have a `Batch`."""

    def __init__(self, kind: Any, own: dict[str, Array], shared: dict[str, Any]) -> None:
        super().__init__(kind, own, shared)
        self._batch: Batch = _BUILDERS[kind.__name__](self)

    def batch(self, rows: Rows) -> Batch:
        return self._batch.take(rows.numbers)

    def values(self, name: str, low: float = -np.inf, high: float = np.inf) -> Array:
        """A parameter for every row, checked against its range."""
        if name not in self.own:
            return np.repeat(np.asarray(getattr(self[0], name))[None], self.n_rows, axis=0)
        values = self.own[name]
        self._refuse(flatten((values < low) | (values > high)).any(axis=1), name)
        return values

    def angles(self, name: str) -> Array:
        return self.values(name, -4 * np.pi, 4 * np.pi)

    def directions(self, name: str) -> Array:
        values = self.values(name)
        self._refuse(np.abs(np.linalg.norm(values, axis=1) - 1) > TOLERANCE, name)
        return normalize(values)

    def normal(self) -> Batch:
        mean, cov = flatten(self.values("mean")), self.values("cov")
        if cov.ndim == 1:
            cov = cov[:, None, None] * np.eye(mean.shape[1])
        self._refuse(
            flatten(np.abs(cov - cov.swapaxes(1, 2))).max(axis=1) > 1e-5 * cov.max(axis=(1, 2)), "cov"
        )
        self._refuse(np.linalg.eigvalsh(cov)[:, 0] <= 0, "cov")
        root = np.linalg.cholesky(cov)
        return batches.NormalBatch(mean, root, np.linalg.inv(root))

    def watson(self) -> Batch:
        mu = self.directions("mu")
        return batches.BinghamBatch(self.values("kappa")[:, None, None] * mu[:, :, None] * mu[:, None])


_BUILDERS: dict[str, Any] = {
    "VonMises": lambda laws: batches.VonMisesBatch(laws.angles("mu"), laws.values("kappa", 0)),
    "WrappedCauchy": lambda laws: batches.WrappedCauchyBatch(
        laws.angles("mu"), laws.values("rho", 0, np.nextafter(1, 0))
    ),
    "VonMisesFisher": lambda laws: batches.FisherBatch(laws.directions("mu"), laws.values("kappa", 0)),
    "Normal": BatchedPerRow.normal,
    "Watson": BatchedPerRow.watson,
    "Bingham": lambda laws: batches.BinghamBatch((laws.values("A") + laws.values("A").swapaxes(1, 2)) / 2),
    "MatrixFisher": lambda laws: batches.RotationBatch(laws.values("F")),
    "IsotropicMatrixFisher": lambda laws: batches.IsotropicRotationBatch(
        laws.manifold.check(laws.values("mean")), laws.values("kappa", 0)
    ),
}


def _as_array(value: Any) -> Any:
    value = value.as_matrix() if hasattr(value, "as_matrix") else plain(value)
    return np.array(value, dtype=float) if np.ndim(value) else value


def _laws(kind: Any, values: dict[str, Any], names: tuple[str, ...]) -> PerRow:
    own = {name: values[name] for name in names}
    laws = PerRow(kind, own, {name: value for name, value in values.items() if name not in own})
    is_ours = kind.__module__.startswith("manifoldstein.") and kind.__name__ in _BUILDERS
    is_other_frame = len(laws.manifold.shape) == 2 and laws.manifold.shape != (3, 3)
    return BatchedPerRow(kind, own, laws.shared) if is_ours and not is_other_frame else laws


def _readings(values: dict[str, Any]) -> list[tuple[str, ...]]:
    """The sets of parameters that could have one entry a row, the largest first."""
    arrays = [name for name, value in values.items() if np.ndim(value) and len(value)]
    sets = [names for size in range(len(arrays), 0, -1) for names in combinations(arrays, size)]
    sets = [names for names in sets if len({len(values[name]) for name in names}) == 1]
    return sorted(sets, key=lambda names: -len(values[names[0]]))


def per_row(kind: Any, *arguments: Any, **named: Any) -> PerRow:
    """Finds which parameters have one entry a row: those whose first entries make a valid law."""
    bound = inspect.signature(kind).bind(*arguments, **named).arguments
    values = {name: _as_array(value) for name, value in bound.items()}
    errors = []
    for names in _readings(values):
        try:
            kind(**values | {name: values[name][0] for name in names})
        except ValueError as error:
            errors.append(f" In the first row: {error}")
        else:
            return _laws(kind, values, names)
    shapes = ", ".join(f"{name} {np.shape(value)}" for name, value in values.items())
    raise ValueError(
        f"Each parameter of {kind.__name__}.per_row is shared or has one entry for each row, and at least "
        f"one is not shared. Their shapes are {shapes}.{''.join(errors[:1])}"
    )
