"""What every family of models supplies, and the base of the built-in ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np

from manifoldstein.arrays import Array, whitener
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sample import Sample
from manifoldstein.models.model import Fitted, Model


class ModelFamily(ABC):
    """A set of models, with a way to fit one."""

    rank_tolerance = 1e-9  # how far `sensitivity` can be trusted

    @abstractmethod
    def manifold_for(self, x: Any) -> Manifold:
        """The manifold on which this family takes `x` to lie."""

    @abstractmethod
    def estimate(self, sample: Sample) -> Model:
        """The member that fits a checked sample best."""

    @abstractmethod
    def sensitivity(self, model: Model, points: Array) -> Array:
        """∂ log p / ∂ parameters at a member, (n, q). Shifts and redundant columns do no harm."""

    def estimating_function(self, model: Model, points: Array) -> Array | None:
        """The terms, (n, q), whose sum the fit sets to zero. None means maximum likelihood."""
        return None

    def fit(self, x: Any) -> Model:
        """The member that fits `x` best. Tests know that it was fitted, and allow for it."""
        return self.fit_sample(Sample.of(x, self.manifold_for(x), least=2))

    def fit_sample(self, sample: Sample) -> Model:
        model = self.estimate(sample)
        model.fitted = Fitted(self, len(sample), sample.fingerprint)
        return model


class BuiltIn(Model, ABC):
    """A model in closed form, whose class stands for its family."""

    has_sampler = True
    has_log_density = True

    def check(self, sample: Sample) -> None:
        """A built-in density is sound everywhere."""

    @classmethod
    def family(cls, *, manifold: Any = None, **fixed: Any) -> ModelFamily:
        """The family of all such models, with the named parameters held at the given values."""
        return BuiltInFamily(cls, manifold, fixed)

    @classmethod
    def fit(cls, x: Any, *, manifold: Any = None, **fixed: Any) -> Self:
        """Short for ``family(**fixed).fit(x)``."""
        return cast(Self, cls.family(manifold=manifold, **fixed).fit(x))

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

    def estimating_function(self, points: Array) -> Array | None:
        return None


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
            model = cast(Callable[..., Model], self.kind)(**self.fixed)
        else:
            model = self.kind.estimate(sample, self.fixed)
        if model.manifold != sample.manifold:
            raise ValueError(f"{model} lives on {model.manifold}, but the sample on {sample.manifold}.")
        return model

    def sensitivity(self, model: Model, points: Array) -> Array:
        columns = cast(BuiltIn, model).sensitivities(points)
        free = [values for name, values in columns.items() if name not in self.fixed]
        return np.column_stack([np.empty((len(points), 0)), *free])

    def estimating_function(self, model: Model, points: Array) -> Array | None:
        return None if self.fixed else cast(BuiltIn, model).estimating_function(points)


def resolve(x: Any, model: Any, least: int) -> tuple[Sample, Model]:
    """The checked sample, and the model that a test is about: as given, or fitted to the sample."""
    if isinstance(model, type) and issubclass(model, BuiltIn):
        model = model.family()
    if isinstance(model, ModelFamily):
        sample = Sample.of(x, model.manifold_for(x), max(least, 2))
        model = model.fit_sample(sample)
    elif isinstance(model, Model):
        sample = Sample.of(x, model.manifold, least)
    else:
        raise ValueError(
            f"Expected a model or a family, not {model!r}. Wrap a function as Model(manifold, f)."
        )
    model.check(sample)
    return sample, model


def shape_error(kind: type, expected: str, shape: tuple[int, ...]) -> ValueError:
    found = str(("n", *shape)).replace("'", "")
    return ValueError(f"{kind.__name__} takes a sample of shape {expected}, not {found}.")


def no_fit(kind: type, cause: str) -> ValueError:
    return ValueError(f"No {kind.__name__} fits these data best: {cause}.")


def maximize(objective: Callable[[Array], tuple[float, Array]], start: Array, terms: Array) -> Array:
    """Maximise a mean log likelihood, given with its gradient.

    `terms` are rough derivatives of log p at some points. They set the units of the search,
    so that it works at any concentration.
    """
    from scipy.optimize import minimize  # slow to import

    units = whitener(terms)

    def loss(step: Array) -> tuple[float, Array]:
        value, gradient = objective(start + units @ step)
        return -value, -gradient @ units

    result = minimize(loss, np.zeros(units.shape[1]), jac=True, method="BFGS", options={"gtol": 1e-7})
    if not np.abs(result.jac).max() < 1e-3:
        raise ValueError("The likelihood has no maximum: the points are too few or too nearly degenerate.")
    return np.asarray(start + units @ result.x)
