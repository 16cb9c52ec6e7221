"""Families that users write: fitted by maximum likelihood where quadrature allows, else by score matching."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from manifoldstein.arrays import Array, flatten, limit_work, parameter, renumbered, require_finite, whitener
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.base_family import MAXIMUM_LIKELIHOOD, SCORE_MATCHING, ModelFamily, Neighbourhood
from manifoldstein.models.chart_box import NoQuadrature
from manifoldstein.models.cubature import Cubature
from manifoldstein.models.integrated_likelihood import IntegratedLikelihood
from manifoldstein.models.likelihood import NoFit
from manifoldstein.models.matching import matching_objective, matching_terms
from manifoldstein.models.model import Model, describe_parameters
from manifoldstein.models.volumes import log_reference
from manifoldstein.models.weighting import typical_points

__all__ = ["ExponentialFamily", "Family", "Member", "matching_terms"]

MOST_STEPS = 200
SEARCH_ROWS = 2000  # on which most steps are taken
HINTS = 200  # points that show quadrature where the mass lies


class Member(Model):
    """The model of a user's family with parameters `theta`."""

    parameter_names = ("theta",)
    cubature: Cubature | None = None  # which gives the constant, if the fit was by maximum likelihood
    rank: int | None = None  # the number of parameters that change the law

    def __init__(
        self, family: "Family", theta: Array, cubature: Cubature | None = None, rank: int | None = None
    ) -> None:
        super().__init__(family.manifold, partial(_at_theta, family.log_density, theta))
        self.theta, self.cubature, self.rank = theta, cubature, rank

    def __repr__(self) -> str:
        return f"Model({describe_parameters(self.parameters)})"

    @cached_property
    def log_normalizer(self) -> float:
        if self.cubature is None:
            return super().log_normalizer
        return self.cubature.integrate(self.log_density_at).log_value - log_reference(self.manifold)


def _at_theta(log_density: Callable[[Any, Array], Any], theta: Array, x: Any) -> Any:
    return log_density(x, theta.copy())


class Family(ModelFamily):
    """The models with log density ``log_density(x, theta)``, up to a constant that may depend on theta.

    `fit` climbs the likelihood from `start`, with the constant from quadrature, on manifolds of up to three
    dimensions. Elsewhere, and where that fails, it minimises the mean of ½|∇log p|² + Δlog p (score
    matching). It returns a model with the attribute `theta`.

    Parameters
    ----------
    manifold : Manifold
    log_density : callable
        Maps a sample of n points and a vector theta to shape (n,). It must be smooth in both.
    start : array_like
        The theta from which the search starts.
    estimator : {"maximum likelihood", "score matching"}, optional
        Use this one only.

    References
    ----------
    Hyvärinen (2005). Estimation of non-normalized statistical models by score matching. JMLR 6, 695-709.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> family = ms.Family(ms.Circle(), lambda x, theta: theta[0] * np.cos(x - theta[1]), [1, 0])
    >>> x = [0.1, 0.4, 0.5, 1.0, 2.0]
    >>> abs(float(family.fit(x).theta[0]) - ms.VonMises.fit(x).kappa) < 0.01
    True
    """

    rank_tolerance = 1e-5
    chosen_estimator: str | None = None

    def __init__(
        self,
        manifold: Any,
        log_density: Callable[[Any, Array], Any],
        start: Any,
        *,
        estimator: str | None = None,
    ) -> None:
        if estimator not in (None, MAXIMUM_LIKELIHOOD, SCORE_MATCHING):
            raise ValueError(
                f"estimator must be {MAXIMUM_LIKELIHOOD!r} or {SCORE_MATCHING!r}, not {estimator!r}."
            )
        self.chosen_estimator = estimator
        self.manifold, self.log_density = as_manifold(manifold), log_density
        self.start = parameter(np.atleast_1d(start), "start", (None,))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.manifold})"

    def manifold_for(self, x: Any) -> Manifold:
        return self.manifold

    def _log_density(self, theta: Array, points: Array) -> Array:
        return Member(self, theta).log_density_at(points)

    def _derivatives(self, theta: Array, points: Array) -> Array:
        columns = []
        for shift in np.diag(1e-4 * np.maximum(np.abs(theta), np.minimum(np.abs(self.start) + 0.1, 1))):
            ahead, back = (self._log_density(theta + s, points) for s in (shift, -shift))
            columns.append((ahead - back) / (2 * shift.sum()))
        return np.column_stack(columns)

    def _values(self, theta: Array, points: Array) -> Array:
        return np.column_stack([self._log_density(theta, points), self._derivatives(theta, points)])

    def _objective(self, theta: Array, sample: Sample) -> float:
        return matching_objective(partial(self._log_density, theta), sample)

    def _units(self, theta: Array, sample: Sample) -> Array:
        """Steps in theta, one a column, that change the log density by about 1 in unrelated ways."""
        with renumbered(lambda row: sample.pilot_rows[row]):
            derivatives = self._derivatives(theta, sample.pilot)
            require_finite(derivatives, "The family's derivative in theta", f"Here theta is {theta}.")
        units = whitener(derivatives, self.rank_tolerance)
        if not 0 < units.shape[1] < len(sample) - 1:
            raise ValueError(
                f"The family cannot be fitted to these {len(sample)} points: they are too few, "
                "or its log density does not change with theta."
            )
        return units

    def _newton_step(self, theta: Array, sample: Sample) -> tuple[Array, float]:
        """A Gauss-Newton step, and its length in standard errors of the fit."""
        size = sample.pilot[0].size
        limit_work(
            len(sample), size * (size + len(theta)), "Score matching", "Use fewer rows, or a built-in family."
        )
        units = self._units(theta, sample)

        def totals(rows: Rows) -> Array:
            terms, curvature = matching_terms(self.manifold, partial(self._values, theta), rows)
            require_finite(terms, "The log density's second derivative", "It must be smooth in x.")
            return np.vstack([rows.total(terms), curvature])

        means = sample.mean(totals)
        # The cut-off leaves alone what the score cannot see, such as weights of far-apart modes.
        inverse = np.linalg.pinv(units.T @ means[1:] @ units, rcond=1e-8, hermitian=True)
        step = -inverse @ (means[0] @ units)
        return units @ step, float(np.linalg.norm(step) * np.sqrt(len(sample)))

    def _matched(self, sample: Sample) -> Array:
        """The theta of score matching.

        Each step takes its units anew. SciPy's trust regions keep theirs, and stall on concentrated data.
        """
        # Most steps need no more than the pilot.
        theta = self._matched(sample.thinned(len(sample.pilot))) if sample.pieces else self.start
        with np.errstate(all="ignore"):
            objective = self._objective(theta, sample)
            for _ in range(MOST_STEPS):
                step, length = self._newton_step(theta, sample)
                if length < 1e-3:
                    return np.asarray(theta + step)
                for fraction in 0.5 ** np.arange(30):
                    if (value := self._objective(theta + fraction * step, sample)) < objective:
                        break
                else:
                    if length < 0.3:  # as close as round-off in the objective allows
                        return theta
                    break
                theta, objective = theta + fraction * step, value
        raise ValueError(
            f"The fit did not converge; it stopped at theta = {theta}. Start closer to the answer, "
            "and check that the log density is smooth and that the data determine every parameter."
        )

    def _starts(self, few: Sample) -> Iterator[Array]:
        """The values of theta from which the likelihood is climbed, until one leads to a maximum."""
        yield self.start
        yield self._matched(few)

    def _most_likely(self, sample: Sample) -> Member | None:
        """The maximum of the likelihood, if quadrature gives the constant and there is one."""
        few = sample.thinned(SEARCH_ROWS)
        try:
            box = Cubature.about(self.manifold, typical_points(sample, HINTS)).box
        except NoQuadrature:
            return None
        for start in self._starts(few):
            likelihood = IntegratedLikelihood(self._log_density, self._derivatives, Cubature(box))
            try:
                theta = likelihood.maximum(start, few, sample, self.rank_tolerance)
            except (NoQuadrature, NoFit):
                continue
            model = Member(self, theta, likelihood.cubature, self._units(theta, few).shape[1])
            vars(model).update(
                log_normalizer=model.log_normalizer, cubature=Cubature(box)
            )  # without its nodes
            return model
        return None

    def _check(self, sample: Sample) -> None:
        Member(self, self.start).check(sample)

    def estimate(self, sample: Sample) -> Model:
        self._check(sample)
        if self.chosen_estimator != SCORE_MATCHING and (model := self._most_likely(sample)):
            return model
        if self.chosen_estimator == MAXIMUM_LIKELIHOOD:
            raise NoFit(
                f"{self} cannot be fitted by maximum likelihood: quadrature does not give its constant, "
                "or the likelihood has no maximum near the start. Leave out estimator= to use score matching."
            )
        theta = self._matched(sample)
        return Member(self, theta, rank=self._units(theta, sample).shape[1])

    def sensitivity(self, model: Model, points: Array) -> Array:
        return self._derivatives(cast(Member, model).theta, points)

    def neighbourhood(self, model: Model) -> Neighbourhood:
        centre = cast(Member, model)
        units = 0.1 + np.abs(centre.theta)
        return Neighbourhood(
            len(units), lambda step: Member(self, centre.theta + units * step, centre.cubature, centre.rank)
        )

    def estimating_function(self, model: Model, points: Array) -> Array | None:
        if self.knows_constant(model):
            return None
        values = partial(self._values, cast(Member, model).theta)
        return matching_terms(self.manifold, values, Rows.of(points))[0]

    def estimator(self, model: Model) -> str:
        return MAXIMUM_LIKELIHOOD if self.knows_constant(model) else SCORE_MATCHING

    def free_parameters(self, model: Model) -> int:
        member = cast(Member, model)
        return member.rank or len(member.theta)

    def knows_constant(self, model: Model) -> bool:
        return cast(Member, model).cubature is not None


def _linear(statistics: Callable[[Any], Any], x: Any, theta: Array) -> Any:
    values = statistics(x)
    return values.reshape((len(values), -1)) @ theta


class ExponentialFamily(Family):
    """The models with log density ``statistics(x) @ theta``, up to a constant.

    It is fitted as a `Family` is, but needs no start. Score matching is one linear solve.

    Parameters
    ----------
    manifold : Manifold
    statistics : callable
        Maps a sample of n points to an array of shape (n, q). Columns may be redundant.
    estimator : {"maximum likelihood", "score matching"}, optional
        Use this one only.

    References
    ----------
    Hyvärinen (2005). Estimation of non-normalized statistical models by score matching. JMLR 6, 695-709.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> family = ms.ExponentialFamily(ms.Euclidean(1), lambda x: np.hstack([x, -(x**2) / 2]))
    >>> family.fit([0.0, 1.0, 2.0, 3.0, 4.0]).theta.round(2).tolist()
    [1.0, 0.5]
    """

    rank_tolerance = 1e-9

    def __init__(
        self, manifold: Any, statistics: Callable[[Any], Any], *, estimator: str | None = None
    ) -> None:
        super().__init__(manifold, partial(_linear, statistics), [], estimator=estimator)
        self.statistics = statistics

    def _derivatives(self, theta: Array, points: Array) -> Array:
        values = np.asarray(self.statistics(self.manifold.unpack(points.copy())), dtype=float)
        if values.shape[:1] != (len(points),):
            raise ValueError(f"The statistics must have shape ({len(points)}, q), not {values.shape}.")
        return flatten(values)

    def _values(self, theta: Array, points: Array) -> Array:
        statistics = self._derivatives(theta, points)
        return np.column_stack([statistics @ theta, statistics])

    def _zero(self, sample: Sample) -> Array:
        return np.zeros(self._derivatives(self.start, sample.pilot[:3]).shape[1])

    def _check(self, sample: Sample) -> None:
        self._units(self.start, sample)

    def _matched(self, sample: Sample) -> Array:
        return self._newton_step(self._zero(sample), sample)[0]

    def _starts(self, few: Sample) -> Iterator[Array]:
        yield self._matched(few.thinned(500))
        yield self._zero(few)
