"""What every family of models supplies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.model import Fitted, Model, adapted


@dataclass(frozen=True)
class Neighbourhood:
    """Local coordinates on a family: `member(step)` is a model, and a step of zero is the centre."""

    size: int
    member: Callable[[Array], Model]

    @classmethod
    def joint(cls, parts: Sequence["Neighbourhood"], join: Callable[[list[Any]], Model]) -> "Neighbourhood":
        ends = np.cumsum([part.size for part in parts])

        def member(step: Array) -> Model:
            return join(
                [part.member(own) for part, own in zip(parts, np.split(step, ends[:-1]), strict=True)]
            )

        return cls(int(ends[-1]), member)

    def standardized(self, points: Array) -> "Neighbourhood":
        """Coordinates with none to spare, in each of which a step of 1 changes log p by up to about ±1."""
        columns = np.zeros((self.size, len(points)))
        for index, step in enumerate(1e-5 * np.eye(self.size)):
            ahead, back = (self.member(sign * step).log_density_at(points) for sign in (1, -1))
            columns[index] = (ahead - back - np.mean(ahead - back)) / (2e-5 * np.sqrt(len(points)))
        axes, effects, _ = np.linalg.svd(columns, full_matrices=False)
        # Where the density hardly changes, a longer step would only reach the parameters' own bends.
        units = (axes / np.hypot(effects, 0.1))[:, effects > 1e-4]
        return Neighbourhood(units.shape[1], lambda step: self.member(units @ step))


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

    def neighbourhood(self, model: Model) -> Neighbourhood:
        """The members near one."""
        raise ValueError(f"{self} has only its own way to fit.")

    def fit(self, x: Any) -> Model:
        """The member that fits `x` best. Tests know that it was fitted, and allow for it."""
        return self.fit_sample(Sample.of(x, self.manifold_for(x), least=2))

    def fit_sample(self, sample: Sample) -> Model:
        model = self.estimate(sample)
        model.fitted = Fitted(self, len(sample), sample.fingerprint)
        return model


def as_model_or_family(value: Any) -> Model | ModelFamily:
    """A built-in class stands for its family."""
    if isinstance(value, type) and hasattr(value, "family"):
        value = value.family()
    value = adapted(value) or value
    if not isinstance(value, Model | ModelFamily):
        raise ValueError(
            f"Expected a model or a family, not {value!r}. Wrap a function as Model(manifold, f)."
        )
    return value


def as_family(value: Any) -> ModelFamily:
    family = as_model_or_family(value)
    if isinstance(family, Model):
        raise ValueError(f"Expected a family, such as VonMises, but {value} is one model.")
    return family


def model_for(sample: Sample, candidate: Model | ModelFamily) -> Model:
    model = candidate.fit_sample(sample) if isinstance(candidate, ModelFamily) else candidate
    model.check(sample)
    return model


def resolve(x: Any, model: Any, least: int) -> tuple[Sample, Model]:
    """The checked sample, and the model that a test is about: as given, or fitted to the sample."""
    model = as_model_or_family(model)
    if isinstance(model, ModelFamily):
        sample = Sample.of(x, model.manifold_for(x), max(least, 2))
    else:
        sample = Sample.of(x, model.manifold, least)
    return sample, model_for(sample, model)
