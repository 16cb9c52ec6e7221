"""Mixtures of models."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from manifoldstein.arrays import Array, flatten, parameter, positive_integer
from manifoldstein.data.sample import Sample
from manifoldstein.models.base_family import MAXIMUM_LIKELIHOOD
from manifoldstein.models.built_in import BuiltInFamily, FromMeans
from manifoldstein.models.columns import log_sums_and_shares
from manifoldstein.models.em import most_likely_totals
from manifoldstein.models.family import ModelFamily, Neighbourhood, as_family
from manifoldstein.models.likelihood import NoFit
from manifoldstein.models.mixture_search import State, most_likely_mixture
from manifoldstein.models.model import Model, adapted


class Mixture(Model):
    """A mixture of models on one manifold, Σ weightsᵢ·pᵢ(x), with each pᵢ normalised.

    A component that is a user's density has its normalising constant estimated, to 0.3%.

    Parameters
    ----------
    components : sequence of Model
    weights : array_like, optional
        The components' probabilities. By default they are equal.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> model = ms.Mixture([ms.VonMises(0, 5), ms.VonMises(np.pi, 5)], [0.75, 0.25])
    >>> model.shares(np.array([np.pi / 2])).round(2).tolist()
    [[0.75], [0.25]]
    """

    log_normalizer = 0.0

    def __init__(self, components: Sequence[Model], weights: Any = None) -> None:
        self.components = tuple(adapted(part) or part for part in components)
        if not self.components or not all(isinstance(part, Model) for part in self.components):
            raise ValueError("A Mixture needs a list of models, each with its parameters given.")
        self.manifold = self.components[0].manifold
        for part in self.components:
            if part.manifold != self.manifold:
                raise ValueError(f"The components lie on both {self.manifold} and {part.manifold}.")
        count = len(self.components)
        weights = np.full(count, 1 / count) if weights is None else weights
        self.weights = parameter(weights, "weights", (count,), least=0)
        if abs(self.weights.sum() - 1) > 0.011:  # thirds typed as 0.33 pass
            raise ValueError(f"The weights must sum to 1, not {self.weights.sum():g}.")
        self.weights /= self.weights.sum()

    @staticmethod
    def of(family: Any, k: int) -> "MixtureFamily":  # type: ignore[override]
        """The family of mixtures of k members of a family, fitted by maximum likelihood.

        The search is by EM from several seeded starts, so the same rows give the same fit. Each component
        must hold 2(dim + 1) rows' worth of weight. They come in order of falling weight.

        Parameters
        ----------
        family : family
            Any that is fitted by maximum likelihood.
        k : int
            The number of components.

        References
        ----------
        Varadhan and Roland (2008). Simple and globally convergent methods for accelerating the convergence of
        any EM algorithm. Scandinavian Journal of Statistics 35, 335-353.

        Examples
        --------
        >>> import manifoldstein as ms
        >>> x = ms.Mixture([ms.VonMises(0, 9), ms.VonMises(2, 9)], [0.7, 0.3]).sample(5000, rng=0)
        >>> fit = ms.Mixture.of(ms.VonMises, 2).fit(x)
        >>> fit.weights.round(1).tolist()
        [0.7, 0.3]
        """
        return MixtureFamily(as_family(family), positive_integer(k, "k"))

    def __repr__(self) -> str:
        return f"Mixture({list(self.components)}, weights={self.weights.round(4).tolist()})"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"components": [part.parameters for part in self.components], "weights": self.weights.tolist()}

    @property
    def has_sampler(self) -> bool:
        return all(part.has_sampler for part in self.components)

    @property
    def has_score(self) -> bool:
        return all(part.has_score for part in self.components)

    @property
    def has_log_density(self) -> bool:
        return all(part.has_log_density for part in self.components)

    def _log_terms(self, points: Array) -> Array:
        terms = [part.log_density_at(points) - part.log_normalizer for part in self.components]
        with np.errstate(divide="ignore"):
            return np.asarray(np.stack(terms) + np.log(self.weights)[:, None])

    def log_density_at(self, points: Array) -> Array:
        return log_sums_and_shares(self._log_terms(points))[0]

    def shares(self, points: Array) -> Array:
        """The chance that each point came from each component, (k, n)."""
        return log_sums_and_shares(self._log_terms(points))[1]

    def score_at(self, points: Array) -> Array:
        scores = np.stack([flatten(part.score_at(points)) for part in self.components])
        return np.asarray(np.einsum("cn,cns->ns", self.shares(points), scores)).reshape(points.shape)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        counts = rng.multinomial(n, self.weights)
        parts = zip(self.components, counts, strict=True)
        return np.concatenate([part.draw(int(count), rng) for part, count in parts if count])[
            rng.permutation(n)
        ]

    def check(self, sample: Sample) -> None:
        for part in self.components:
            part.check(sample)


class MixtureFamily(ModelFamily):
    def __init__(self, family: ModelFamily, k: int) -> None:
        self.family, self.k, self.rank_tolerance = family, k, family.rank_tolerance

    def __repr__(self) -> str:
        family = self.family
        whole = isinstance(family, BuiltInFamily) and not family.fixed
        return f"Mixture.of({cast(BuiltInFamily, family).kind.__name__ if whole else family}, {self.k})"

    def manifold_for(self, x: Any) -> Any:
        return self.family.manifold_for(x)

    def _require_likelihood(self, sample: Sample) -> None:
        single = self.family.estimate(sample.thinned(1000))
        if not self.family.knows_constant(single) or self.family.estimator(single) != MAXIMUM_LIKELIHOOD:
            raise NoFit(
                f"Mixtures of {self.family} cannot be fitted on {sample.manifold}: that needs a fit by "
                f"maximum likelihood, and its own is by {self.family.estimator(single)}."
            )

    def _most_likely(self, sample: Sample) -> State:
        family = self.family
        if isinstance(family, BuiltInFamily) and issubclass(family.kind, FromMeans):
            totals = most_likely_totals(family.kind, family.fixed, self.k, sample)
            means, weights = totals[:, :-1] / totals[:, -1:], totals[:, -1]
            return State(
                [family.kind.from_means(row, sample.manifold, family.fixed) for row in means], weights
            )
        self._require_likelihood(sample)
        return most_likely_mixture(family, self.k, sample)

    def estimate(self, sample: Sample) -> Model:
        state = self._most_likely(sample)
        order = np.argsort(-state.weights)
        return Mixture([state.components[index] for index in order], state.weights[order])

    def estimator(self, model: Model) -> str:
        return MAXIMUM_LIKELIHOOD

    def free_parameters(self, model: Model) -> int:
        return sum(map(self.family.free_parameters, cast(Mixture, model).components)) + self.k - 1

    def knows_constant(self, model: Model) -> bool:
        return True

    def sensitivity(self, model: Model, points: Array) -> Array:
        mixture = cast(Mixture, model)
        shares, parts = mixture.shares(points), mixture.components
        own = [
            share[:, None] * self.family.sensitivity(part, points)
            for share, part in zip(shares, parts, strict=True)
        ]
        return np.column_stack([shares[1:].T, *own])

    def neighbourhood(self, model: Model) -> Neighbourhood:
        mixture = cast(Mixture, model)
        parts = Neighbourhood.joint([self.family.neighbourhood(part) for part in mixture.components], Mixture)

        def member(step: Array) -> Model:
            weights = mixture.weights * np.exp(step[parts.size :])
            return Mixture(
                cast(Mixture, parts.member(step[: parts.size])).components, weights / weights.sum()
            )

        return Neighbourhood(parts.size + self.k, member)
