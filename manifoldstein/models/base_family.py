"""What every family of models supplies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.chains import chain_shape, joined_chains
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.model import Fitted, Model

MAXIMUM_LIKELIHOOD = "maximum likelihood"
SCORE_MATCHING = "score matching"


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

    def estimator(self, model: Model) -> str:
        """The name of the method by which this member was fitted."""
        return "the family's own method"

    def free_parameters(self, model: Model) -> int:
        """How many numbers the fit chose. By default, one for each column of `sensitivity`."""
        manifold = model.manifold
        return int(
            self.sensitivity(model, manifold.pack(manifold.from_chart(np.ones((1, manifold.dim))))).shape[1]
        )

    def knows_constant(self, model: Model) -> bool:
        """Whether this member's `log_normalizer` is exact and quick, as a likelihood needs."""
        return False

    def manifold_of(self, x: Any) -> Manifold:
        """`manifold_for`, also where `x` is the output of MCMC, as (chain, draw, ...)."""
        try:
            return self.manifold_for(x)
        except ValueError:
            if chain_shape(x):
                with suppress(ValueError):  # the first error says more, if these are no chains either
                    return self.manifold_for(joined_chains(x))
            raise

    def fit(self, x: Any, *, weights: Any = None, counts: Any = None) -> Model:
        """The member that fits `x` best. Tests know that it was fitted, and allow for it.

        Parameters
        ----------
        x : array_like
            The sample, one point a row.
        weights : array_like, shape (n,), optional
            How much each row counts, as for importance weights or areas. Only their ratios matter.
        counts : array_like, shape (n,), optional
            How often each row was seen. The fit is that to the rows written out.

        Examples
        --------
        >>> import manifoldstein as ms
        >>> ms.Normal.family(cov=1).fit([0.0, 4.0], counts=[3, 1]).mean.tolist()
        [1.0]
        """
        return self.fit_sample(Sample.of(x, self.manifold_of(x), least=2, weights=weights, counts=counts))

    def fit_sample(self, sample: Sample) -> Model:
        model = self.estimate(sample)
        model.fitted = Fitted(self, len(sample), sample.fingerprint)
        return model
