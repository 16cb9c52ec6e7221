"""The bases of the built-in models, whose classes stand for their families."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self, cast

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.base_family import MAXIMUM_LIKELIHOOD, SCORE_MATCHING, ModelFamily, Neighbourhood
from manifoldstein.models.conditional.per_row import PerRow, per_row
from manifoldstein.models.likelihood import NoFit, most_likely
from manifoldstein.models.model import Model
from manifoldstein.models.parameters import Move


class BuiltIn(Model, ABC):
    """A model in closed form."""

    has_sampler = True
    has_log_density = True
    has_constant = True  # whether `log_normalizer` is exact. If not, the fit is by score matching
    moves: ClassVar[dict[str, Move]] = {}  # for each parameter, in the constructor's order

    def __init_subclass__(cls) -> None:
        if "moves" in vars(cls) and "parameter_names" not in vars(cls):
            cls.parameter_names = tuple(cls.moves)

    def check(self, sample: Sample) -> None:
        """A built-in density is sound everywhere."""

    @classmethod
    def family(cls, *, manifold: Any = None, **fixed: Any) -> ModelFamily:
        """The family of all such models, with the named parameters held at the given values.

        Parameters
        ----------
        manifold : Manifold, optional
            By default it follows from the shape of the data.
        **fixed
            Values for some of the class's parameters.

        Examples
        --------
        >>> import manifoldstein as ms
        >>> ms.VonMises.family(mu=0).fit([0.2, 0.5, 0.8]).mu
        0.0
        """
        return BuiltInFamily(cls, manifold, fixed)

    @classmethod
    def fit(
        cls, x: Any, *, manifold: Any = None, weights: Any = None, counts: Any = None, **fixed: Any
    ) -> Self:
        """The model of this class that fits `x` best. Tests know that it was fitted, and allow for it.

        Parameters
        ----------
        x : array_like
            The sample, one point a row.
        manifold : Manifold, optional
            By default it follows from the shape of the data.
        weights : array_like, shape (n,), optional
            How much each row counts, as for importance weights or areas. Only their ratios matter.
        counts : array_like, shape (n,), optional
            How often each row was seen. The fit is that to the rows written out.
        **fixed
            Values at which to hold some of the parameters.

        Examples
        --------
        >>> import manifoldstein as ms
        >>> ms.Normal.fit([0.0, 4.0], counts=[3, 1])
        Normal(mean=[1], cov=[[3]])
        """
        return cast(Self, cls.family(manifold=manifold, **fixed).fit(x, weights=weights, counts=counts))

    @classmethod
    def per_row(cls, *arguments: Any, **parameters: Any) -> PerRow:
        """A law of this class for each row of a sample.

        It takes the class's own parameters. Each is shared, or has one entry a row along its first axis.

        Examples
        --------
        >>> import manifoldstein as ms
        >>> laws = ms.VonMises.per_row(mu=[0.0, 1.0, 2.0], kappa=5)
        >>> laws[2]
        VonMises(mu=2, kappa=5)
        """
        return per_row(cls, *arguments, **parameters)

    @classmethod
    @abstractmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        """The manifold for points of this shape."""

    @classmethod
    @abstractmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        """The best fit among the models with the `fixed` parameters, of which one is free."""

    @abstractmethod
    def sensitivities(self, points: Array) -> dict[str, Array]:
        """For each parameter, columns that span the derivatives of log p in it."""

    def estimating_functions(self, points: Array) -> dict[str, Array] | None:
        """For each parameter, the terms whose sum its fit sets to zero. None means maximum likelihood."""
        return None

    def spare_columns(self, fixed: dict[str, Any]) -> int:
        """How many of the free parameters' `sensitivities` follow from the others."""
        return 0

    def replaced(self, **changes: Any) -> Self:
        """The same kind of model, with some parameters changed."""
        return type(self)(**{name: getattr(self, name) for name in self.parameter_names} | changes)

    def neighbourhood(self, fixed: dict[str, Any]) -> Neighbourhood:
        values = {name: np.asarray(getattr(self, name)) for name in self.moves if name not in fixed}
        ends = np.cumsum([0, *(value.size for value in values.values())])

        def member(step: Array) -> Model:
            parts = zip(values.items(), ends, ends[1:], strict=False)
            return self.replaced(
                **{
                    name: self.moves[name](value, step[a:b].reshape(value.shape))
                    for (name, value), a, b in parts
                }
            )

        return Neighbourhood(int(ends[-1]), member)

    @classmethod
    def searched(cls, sample: Sample, fixed: dict[str, Any], *starts: Self) -> Self:
        """The maximum of the likelihood, by a search from each start."""
        models = [start.replaced(**fixed) for start in starts]
        require_manifold(models[0], sample.manifold)
        return cast(Self, most_likely(lambda model: cast(Self, model).neighbourhood(fixed), models, sample))


class FromMeans(BuiltIn):
    """An exponential family, fitted from the means of its statistics. Mixtures of these can be fitted."""

    @classmethod
    @abstractmethod
    def statistics(cls, points: Array) -> Array:
        """The sufficient statistics, (n, q)."""

    @classmethod
    def totals(cls, rows: Rows) -> Array:
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        return np.asarray(weights @ cls.statistics(rows.points))

    @classmethod
    @abstractmethod
    def from_means(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Self:
        """The most likely model for data whose statistics have these means."""

    @property
    @abstractmethod
    def natural(self) -> Array:
        """(η, c), for which the normalised log density is η·statistics + c."""

    @classmethod
    def naturals(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Array:
        """`natural` of the fit to each row of means, or NaN where there is none."""
        result = np.full((len(means), means.shape[1] + 1), np.nan)
        for index in np.flatnonzero(np.isfinite(means).all(axis=1)):
            try:
                result[index] = cls.from_means(means[index], manifold, fixed).natural
            except NoFit:
                continue
        return result

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        return cls.from_means(sample.mean(cls.totals), sample.manifold, fixed)


class BuiltInFamily(ModelFamily):
    def __init__(self, kind: type[BuiltIn], manifold: Any, fixed: dict[str, Any]) -> None:
        for name in fixed.keys() - kind.parameter_names:
            raise ValueError(f"{kind.__name__} has no parameter {name!r}, only {kind.parameter_names}.")
        self.kind, self.fixed = kind, fixed
        self.manifold = None if manifold is None else as_manifold(manifold)

    def __repr__(self) -> str:
        fixed = ", ".join(f"{name}={value!r}" for name, value in self.fixed.items())
        return f"{self.kind.__name__}.family({fixed})"

    def manifold_for(self, x: Any) -> Manifold:
        if self.manifold is not None:
            return self.manifold
        return self.kind.default_manifold(np.shape(x.as_matrix() if hasattr(x, "as_matrix") else x)[1:])

    def estimate(self, sample: Sample) -> Model:
        if self.fixed and len(self.fixed) == len(self.kind.parameter_names):
            model = self.kind(**self.fixed)
        else:
            model = self.kind.estimate(sample, self.fixed)
        require_manifold(model, sample.manifold)
        return model

    def _free(self, columns: dict[str, Array], rows: int) -> Array:
        free = [values.T for name, values in columns.items() if name not in self.fixed]
        return np.vstack([np.empty((0, rows)), *free]).T

    def sensitivity(self, model: Model, points: Array) -> Array:
        return self._free(cast(BuiltIn, model).sensitivities(points), len(points))

    def estimating_function(self, model: Model, points: Array) -> Array | None:
        columns = cast(BuiltIn, model).estimating_functions(points)
        return None if columns is None else self._free(columns, len(points))

    def neighbourhood(self, model: Model) -> Neighbourhood:
        return cast(BuiltIn, model).neighbourhood(self.fixed)

    def estimator(self, model: Model) -> str:
        return MAXIMUM_LIKELIHOOD if self.knows_constant(model) else SCORE_MATCHING

    def free_parameters(self, model: Model) -> int:
        member = cast(BuiltIn, model)
        if "kappa" not in self.fixed and not np.any(getattr(member, "kappa", 1)):
            member = member.replaced(kappa=np.add(member.parameters["kappa"], 1))  # at 0 it has no columns
        return super().free_parameters(member) - member.spare_columns(self.fixed)

    def knows_constant(self, model: Model) -> bool:
        return cast(BuiltIn, model).has_constant


def require_manifold(model: Model, manifold: Manifold) -> None:
    if model.manifold != manifold:
        raise ValueError(f"{model} lives on {model.manifold}, but the sample on {manifold}.")


def shape_error(kind: type, expected: str, shape: tuple[int, ...]) -> ValueError:
    found = str(("n", *shape)).replace("'", "")
    return ValueError(f"{kind.__name__} takes a sample of shape {expected}, not {found}.")


def too_wide(kind: type, columns: int, most: int) -> ValueError:
    return ValueError(
        f"{kind.__name__} can be fitted to at most {most:,} columns, not {columns:,}. A sample has one point "
        "a row: if these data have one a column, pass x.T."
    )


def vector_length(kind: type, shape: tuple[int, ...]) -> int:
    if len(shape) != 1 or shape[0] < 2:
        raise shape_error(kind, "(n, d) with d ≥ 2", shape)
    return shape[0]
