"""From what a user passes as a model or a family to the model that a test is about."""

from typing import Any

from manifoldstein.data.sample import Sample
from manifoldstein.models.base_family import ModelFamily, Neighbourhood
from manifoldstein.models.model import Model, adapted
from manifoldstein.models.scipy_family import ScipyFamily, is_scipy_family

__all__ = ["ModelFamily", "Neighbourhood", "as_family", "as_model_or_family", "model_for", "resolve"]


def as_model_or_family(value: Any) -> Model | ModelFamily:
    """A built-in class stands for its family, and so does a SciPy distribution that is not frozen."""
    if isinstance(value, type) and hasattr(value, "family"):
        value = value.family()
    value = adapted(value) or value
    if is_scipy_family(value):
        value = ScipyFamily(value)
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
        sample = Sample.of(x, model.manifold_of(x), max(least, 2))
    else:
        sample = Sample.of(x, model.manifold, least)
    return sample, model_for(sample, model)
