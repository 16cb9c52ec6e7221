"""How a model was fitted, and how likely it makes the data."""

from dataclasses import dataclass

from manifoldstein.data.sample import Sample
from manifoldstein.models.likelihood import log_likelihoods
from manifoldstein.models.model import Model
from manifoldstein.models.volumes import log_reference


@dataclass(frozen=True)
class Estimation:
    """What a report says of a fit."""

    estimator: str  # such as "maximum likelihood", "score matching" or "minimum KSD"
    free_parameters: int  # not counting those that are held, or that follow from the others
    constant_known: bool  # whether `log_normalizer` is exact, as a likelihood needs

    @classmethod
    def of(cls, model: Model) -> "Estimation":
        """For a model that a family's `fit` returned."""
        if model.fitted is None:
            raise ValueError(f"{model} was given, not fitted.")
        family = model.fitted.family
        return cls(family.estimator(model), family.free_parameters(model), family.knows_constant(model))


def log_likelihood(model: Model, sample: Sample) -> float:
    """The sum over the rows of the log density over volume, for a model whose constant is known."""
    return float(len(sample) * (log_likelihoods([model], sample)[0] - log_reference(model.manifold)))
