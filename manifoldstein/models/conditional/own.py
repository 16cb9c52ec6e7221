"""Conditional models and families that users write."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, parameter, renumbered, require_finite, spread_rows
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.checks import check_aliases, check_gradient, one_number_a_row, require_functions
from manifoldstein.models.conditional.laws import RowFamily, RowLaws, repeated
from manifoldstein.models.conditional.rivals import exchangeable_rivals
from manifoldstein.models.model import describe_parameters
from manifoldstein.models.score_matching import matching_terms

MOST_STEPS = 200


def _given(rows: Rows) -> Array:
    assert rows.given is not None
    return rows.given.copy()


def _at(function: Callable[[Rows], Array], rows: Rows) -> Function:
    """A function of these rows as one of their points alone."""
    return lambda points: function(replace(rows, points=points))


class ConditionalModel(RowLaws):
    """A law for each row that depends on the row's covariates, `given`.

    Each function gets `given` as an array of shape (n, k), also where k is 1. One of the three is enough.
    With no sampler, a test compares each row with Markov chains that are exchangeable with it, and with
    only a score it uses the first-order Stein operator.

    Parameters
    ----------
    manifold : Manifold
    log_density : callable, optional
        ``log_density(x, given)`` has shape (n,). Each row's constant may be left out.
    score : callable, optional
        ``score(x, given)`` is its gradient in x, in the sample's shape.
    sampler : callable, optional
        ``sampler(given, rng)`` returns one draw for each row of `given`.

    References
    ----------
    Besag and Clifford (1989). Generalized Monte Carlo significance tests. Biometrika 76, 633-642.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> model = ms.ConditionalModel(ms.Circle(), lambda x, given: 5 * np.cos(x - given[:, 0]))
    >>> model.log_density([1.0, 2.0], given=[1.0, 2.0]).tolist()
    [5.0, 5.0]
    """

    def __init__(
        self,
        manifold: Any,
        log_density: Callable[[Any, Array], Any] | None = None,
        *,
        score: Callable[[Any, Array], Any] | None = None,
        sampler: Callable[[Array, np.random.Generator], Any] | None = None,
    ) -> None:
        require_functions("A ConditionalModel", log_density=log_density, score=score, sampler=sampler)
        self.manifold = as_manifold(manifold)
        self._row_density, self._row_score, self._row_sampler = log_density, score, sampler
        self.has_log_density, self.has_sampler = log_density is not None, sampler is not None
        self.has_score = self.has_log_density or score is not None

    def log_density_of(self, rows: Rows) -> Array:
        if self._row_density is None:
            return super().log_density_of(rows)
        values = self._row_density(self.manifold.unpack(rows.points.copy()), _given(rows))
        return one_number_a_row(values, len(rows))

    def score_of(self, rows: Rows) -> Array:
        manifold, points = self.manifold, rows.points
        if self._row_score is not None:
            scores = self._row_score(manifold.unpack(points.copy()), _given(rows))
            return self._returned(scores, len(rows), "The score")
        steps = manifold.difference_steps(points)
        slopes = manifold.coordinate_derivatives(_at(self.log_density_of, rows), points, steps)[0]
        return slopes.reshape(points.shape)

    def draw_like(self, rows: Rows, copies: int, rng: np.random.Generator) -> Array:
        if self._row_sampler is None:
            return exchangeable_rivals(self, rows, copies, rng)
        given = _given(repeated(rows, copies, rows.points))
        return self.manifold.check(self._returned(self._row_sampler(given, rng), len(given), "The sampler"))

    def check(self, sample: Sample) -> None:
        super().check(sample)
        if not self.has_score:
            return
        manifold = self.manifold
        known = self.log_density_of if self.has_log_density else self.score_of

        def check_finite(rows: Rows) -> Array:
            with np.errstate(all="ignore"):
                require_finite(known(rows), "The model", "Its density must be positive at every point.")
            return np.zeros(())

        sample.mean(check_finite)
        few = sample.rows.take(np.sort(spread_rows(len(sample.rows), 16)))
        log_density, score = _at(self.log_density_of, few), _at(self.score_of, few)
        with renumbered(lambda row: few.numbers[row]):
            if self.has_log_density:
                check_aliases(manifold, log_density, "log", few.points)
            else:
                check_aliases(
                    manifold, lambda x: manifold.coefficients(x, score(x)).drift, "score", few.points
                )
        if self.has_log_density and self._row_score is not None:
            check_gradient(manifold, log_density, few.points, score(few.points))


def _at_theta(log_density: Callable[[Any, Array, Array], Any], theta: Array, x: Any, given: Array) -> Any:
    return log_density(x, given, theta.copy())


class ConditionalMember(ConditionalModel):
    """The model of a `ConditionalFamily` with parameters `theta`."""

    parameter_names = ("theta",)

    def __init__(self, family: "ConditionalFamily", theta: Array) -> None:
        super().__init__(family.manifold, partial(_at_theta, family.log_density, theta))
        self._family, self.theta = family, theta

    def __repr__(self) -> str:
        return f"ConditionalModel({describe_parameters(self.parameters)})"

    def sensitivity_of(self, rows: Rows) -> Array:
        least, columns = np.minimum(np.abs(self._family.start) + 0.1, 1), []
        for shift in np.diag(1e-4 * np.maximum(np.abs(self.theta), least)):
            ahead, back = (ConditionalMember(self._family, self.theta + s) for s in (shift, -shift))
            columns.append((ahead.log_density_of(rows) - back.log_density_of(rows)) / (2 * shift.sum()))
        return np.column_stack(columns)


class ConditionalFamily(RowFamily):
    """The conditional models with log density ``log_density(x, given, theta)``.

    `fit(x, given)` minimises the mean of ½|∇log p|² + Δlog p over the rows (score matching), so each
    row's normalising constant may be left out. It returns a model with the attribute `theta`.

    Parameters
    ----------
    manifold : Manifold
    log_density : callable
        Maps n points, their covariates of shape (n, k) and a vector theta to shape (n,).
        It must be smooth in x and in theta.
    start : array_like
        The theta from which the search starts.

    References
    ----------
    Hyvärinen (2005). Estimation of non-normalized statistical models by score matching. JMLR 6, 695-709.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> t = np.linspace(-1, 1, 2000)
    >>> x = ms.VonMises.per_row(mu=2 * t, kappa=50).sample(rng=0)
    >>> def log_density(x, given, theta):
    ...     return theta[0] * np.cos(x - theta[1] * given[:, 0])
    >>> family = ms.ConditionalFamily(ms.Circle(), log_density, [10, 1.5])
    >>> round(float(family.fit(x, t).theta[1]), 1)
    2.0
    """

    rank_tolerance = 1e-5

    def __init__(self, manifold: Any, log_density: Callable[[Any, Array, Array], Any], start: Any) -> None:
        require_functions("A ConditionalFamily", log_density=log_density)
        self.manifold, self.log_density = as_manifold(manifold), log_density
        self.start = parameter(np.atleast_1d(start), "start", (None,))

    def __repr__(self) -> str:
        return f"ConditionalFamily({self.manifold})"

    def manifold_for(self, x: Any) -> Manifold:
        return self.manifold

    def _mean(self, sample: Sample, total: Callable[[Rows], Array]) -> Array:
        length = 1 + 50_000 // sample.pilot[0].size  # `matching_terms` must not part the rows further

        def in_chunks(rows: Rows) -> Array:
            chunks = (rows.take(slice(start, start + length)) for start in range(0, len(rows), length))
            return np.asarray(np.sum([total(chunk) for chunk in chunks], axis=0))

        return sample.mean(in_chunks)

    def _objective(self, model: ConditionalMember, sample: Sample) -> float:
        def total(rows: Rows) -> Array:
            gradient, laplacian = self.manifold.calculus(_at(model.log_density_of, rows), rows.points)
            return rows.total(np.sum(gradient[:, :, 0] ** 2, axis=1) / 2 + laplacian[:, 0])

        return float(self._mean(sample, total))

    def _newton_step(self, model: ConditionalMember, sample: Sample) -> tuple[Array, float]:
        """A Gauss-Newton step, and its length in standard errors of the fit."""

        def values(rows: Rows) -> Array:
            return np.column_stack([model.log_density_of(rows), model.sensitivity_of(rows)])

        def totals(rows: Rows) -> Array:
            terms, curvature = matching_terms(self.manifold, _at(values, rows), rows)
            require_finite(terms, "The log density's second derivative", "It must be smooth in x and theta.")
            return np.vstack([rows.total(terms), curvature, rows.weighted(terms).T @ terms])

        means = self._mean(sample, totals)
        gradient, (curvature, scatter) = means[0], np.split(means[1:], 2)
        if not curvature.any():
            raise ValueError(f"The log density's slope in x does not change with theta near {model.theta}.")
        sizes = np.sqrt(np.where(np.diag(curvature) > 0, np.diag(curvature), 1))
        curvature, scatter = (part / np.outer(sizes, sizes) for part in (curvature, scatter))
        step = -np.linalg.pinv(curvature, rcond=1e-8, hermitian=True) @ (gradient / sizes)
        left = curvature @ step
        squared = len(sample) * left @ np.linalg.pinv(scatter, rcond=1e-8, hermitian=True) @ left
        return step / sizes, float(np.sqrt(abs(squared)))

    def estimate(self, sample: Sample) -> ConditionalMember:
        self.given_of(sample)
        model = ConditionalMember(self, self.start)
        model.check(sample)
        if sample.pieces:  # most steps need no more than the pilot
            model = self.estimate(sample.thinned(len(sample.pilot)))
        with np.errstate(all="ignore"):
            objective = self._objective(model, sample)
            for _ in range(MOST_STEPS):
                step, length = self._newton_step(model, sample)
                if length < 1e-3:
                    return model
                for fraction in 0.5 ** np.arange(30):
                    moved = ConditionalMember(self, model.theta + fraction * step)
                    if (value := self._objective(moved, sample)) < objective:
                        break
                else:
                    if length < 0.3:  # as close as round-off in the objective allows
                        return model
                    break
                model, objective = moved, value
        raise ValueError(
            f"The fit did not converge; it stopped at theta = {model.theta}. Start closer to the answer, "
            "and check that the log density is smooth and that the data determine every parameter."
        )
