"""Families that users write, fitted by score matching, which needs no normalising constant."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from manifoldstein.arrays import (
    Array,
    Function,
    flatten,
    limit_work,
    parameter,
    renumbered,
    require_finite,
    whitener,
)
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.family import ModelFamily, Neighbourhood
from manifoldstein.models.model import Model, describe_parameters

MOST_STEPS = 200


def _in_chunks(rows: Rows) -> list[Rows]:
    length = 1 + 100_000 // rows.points[0].size
    return [rows.take(slice(start, start + length)) for start in range(0, len(rows), length)]


def matching_terms(manifold: Manifold, values: Function, rows: Rows) -> tuple[Array, Array]:
    """The gradient at each point, (n, q), of the objective ½|∇log p|² + Δlog p, and its total curvature.

    `values` gives log p in its first column and the derivatives of log p in the parameters in the
    others. The curvature, (q, q), is exact where log p is linear in the parameters.
    """
    terms, curvature = [], np.zeros(())
    for chunk in _in_chunks(rows):
        gradient, laplacian = manifold.calculus(values, chunk.points)
        terms.append(laplacian[:, 1:] + np.einsum("nr,nrq->nq", gradient[:, :, 0], gradient[:, :, 1:]))
        slopes = gradient[:, :, 1:]
        curvature = curvature + np.tensordot(chunk.weighted(slopes), slopes, ((0, 1), (0, 1)))
    return np.concatenate(terms), curvature


class Member(Model):
    """The model of a user's family with parameters `theta`."""

    parameter_names = ("theta",)

    def __init__(self, family: "Family", theta: Array) -> None:
        super().__init__(family.manifold, partial(_at_theta, family.log_density, theta))
        self.theta = theta

    def __repr__(self) -> str:
        return f"Model({describe_parameters(self.parameters)})"


def _at_theta(log_density: Callable[[Any, Array], Any], theta: Array, x: Any) -> Any:
    return log_density(x, theta.copy())


class Family(ModelFamily):
    """The models with log density ``log_density(x, theta)``, up to a constant that may depend on theta.

    `fit` minimises the score-matching objective from `start`, and returns a model with the
    attribute `theta`. The log density must be smooth in x and in theta.

    Parameters
    ----------
    manifold : Manifold
    log_density : callable
        Maps a sample of n points and a vector theta to shape (n,).
    start : array_like
        The theta from which the search starts.
    """

    rank_tolerance = 1e-5

    def __init__(self, manifold: Any, log_density: Callable[[Any, Array], Any], start: Any) -> None:
        self.manifold, self.log_density = as_manifold(manifold), log_density
        self.start = parameter(np.atleast_1d(start), "start", (None,))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.manifold})"

    def manifold_for(self, x: Any) -> Manifold:
        return self.manifold

    def _derivatives(self, theta: Array, points: Array) -> Array:
        columns = []
        for shift in np.diag(1e-4 * np.maximum(np.abs(theta), np.minimum(np.abs(self.start) + 0.1, 1))):
            ahead, back = (Member(self, theta + s).log_density_at(points) for s in (shift, -shift))
            columns.append((ahead - back) / (2 * shift.sum()))
        return np.column_stack(columns)

    def _values(self, theta: Array, points: Array) -> Array:
        return np.column_stack([Member(self, theta).log_density_at(points), self._derivatives(theta, points)])

    def _objective(self, theta: Array, sample: Sample) -> float:
        def total(chunk: Rows) -> Array:
            gradient, laplacian = self.manifold.calculus(Member(self, theta).log_density_at, chunk.points)
            return chunk.total(np.sum(gradient[:, :, 0] ** 2, axis=1) / 2 + laplacian[:, 0])

        return float(sample.mean(lambda rows: np.sum([total(chunk) for chunk in _in_chunks(rows)])))

    def _newton_step(self, theta: Array, sample: Sample) -> tuple[Array, float]:
        """A Gauss-Newton step, and its length in standard errors of the fit."""
        size = sample.pilot[0].size
        limit_work(
            len(sample), size * (size + len(theta)), "Score matching", "Use fewer rows, or a built-in family."
        )
        with renumbered(lambda row: sample.pilot_rows[row]):
            derivatives = self._derivatives(theta, sample.pilot)
            require_finite(derivatives, "The family's derivative in theta", f"Here theta is {theta}.")
        units = whitener(derivatives, self.rank_tolerance)
        if not 0 < units.shape[1] < len(sample) - 1:
            raise ValueError(
                f"The family cannot be fitted to these {len(sample)} points: they are too few, "
                "or its log density does not change with theta."
            )

        def totals(rows: Rows) -> Array:
            terms, curvature = matching_terms(self.manifold, partial(self._values, theta), rows)
            require_finite(terms, "The log density's second derivative", "It must be smooth in x.")
            return np.vstack([rows.total(terms), curvature])

        means = sample.mean(totals)
        # The cut-off leaves alone what the score cannot see, such as weights of far-apart modes.
        inverse = np.linalg.pinv(units.T @ means[1:] @ units, rcond=1e-8, hermitian=True)
        step = -inverse @ (means[0] @ units)
        return units @ step, float(np.linalg.norm(step) * np.sqrt(len(sample)))

    def estimate(self, sample: Sample) -> Model:
        theta = self.start
        Member(self, theta).check(sample)
        if sample.pieces:  # most steps need no more than the pilot
            theta = cast(Member, self.estimate(sample.thinned(len(sample.pilot)))).theta
        with np.errstate(all="ignore"):
            objective = self._objective(theta, sample)
            for _ in range(MOST_STEPS):
                step, length = self._newton_step(theta, sample)
                if length < 1e-3:
                    return Member(self, theta + step)
                for fraction in 0.5 ** np.arange(30):
                    if (value := self._objective(theta + fraction * step, sample)) < objective:
                        break
                else:
                    if length < 0.3:  # as close as round-off in the objective allows
                        return Member(self, theta)
                    break
                theta, objective = theta + fraction * step, value
        raise ValueError(
            f"The fit did not converge; it stopped at theta = {theta}. Start closer to the answer, "
            "and check that the log density is smooth and that the data determine every parameter."
        )

    def sensitivity(self, model: Model, points: Array) -> Array:
        return self._derivatives(cast(Member, model).theta, points)

    def neighbourhood(self, model: Model) -> Neighbourhood:
        theta = cast(Member, model).theta
        return Neighbourhood(len(theta), lambda step: Member(self, theta + (0.1 + np.abs(theta)) * step))

    def estimating_function(self, model: Model, points: Array) -> Array:
        return matching_terms(
            self.manifold, partial(self._values, cast(Member, model).theta), Rows.of(points)
        )[0]


def _linear(statistics: Callable[[Any], Any], x: Any, theta: Array) -> Any:
    values = statistics(x)
    return values.reshape((len(values), -1)) @ theta


class ExponentialFamily(Family):
    """The models with log density ``statistics(x) @ theta``. Score matching is one linear solve.

    Parameters
    ----------
    manifold : Manifold
    statistics : callable
        Maps a sample of n points to an array of shape (n, q). Columns may be redundant.
    """

    rank_tolerance = 1e-9

    def __init__(self, manifold: Any, statistics: Callable[[Any], Any]) -> None:
        super().__init__(manifold, partial(_linear, statistics), [])
        self.statistics = statistics

    def _derivatives(self, theta: Array, points: Array) -> Array:
        values = np.asarray(self.statistics(self.manifold.unpack(points.copy())), dtype=float)
        if values.shape[:1] != (len(points),):
            raise ValueError(f"The statistics must have shape ({len(points)}, q), not {values.shape}.")
        return flatten(values)

    def _values(self, theta: Array, points: Array) -> Array:
        statistics = self._derivatives(theta, points)
        return np.column_stack([statistics @ theta, statistics])

    def estimate(self, sample: Sample) -> Member:
        zero = np.zeros(self._derivatives(self.start, sample.pilot[:3]).shape[1])
        return Member(self, self._newton_step(zero, sample)[0])
