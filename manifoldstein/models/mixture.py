"""Mixtures of models."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, parameter
from manifoldstein.geometry.sample import Sample
from manifoldstein.models.model import Model


class Mixture(Model):
    """A mixture of models on one manifold, in which each has the probability given by `weights`.

    A component that is a user's density has its normalising constant estimated, to 0.3%.
    """

    log_normalizer = 0.0

    def __init__(self, components: Sequence[Model], weights: Any = None) -> None:
        self.components = tuple(components)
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

    def __repr__(self) -> str:
        return f"Mixture({list(self.components)}, weights={self.weights.round(4).tolist()})"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"components": [part.parameters for part in self.components], "weights": self.weights.tolist()}

    @property
    def has_sampler(self) -> bool:
        return all(part.has_sampler for part in self.components)

    @property
    def has_log_density(self) -> bool:
        return all(part.has_log_density for part in self.components)

    def _log_terms(self, points: Array) -> Array:
        terms = [part.log_density_at(points) - part.log_normalizer for part in self.components]
        with np.errstate(divide="ignore"):
            return np.asarray(np.stack(terms) + np.log(self.weights)[:, None])

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(np.logaddexp.reduce(self._log_terms(points)))

    def score_at(self, points: Array) -> Array:
        terms = self._log_terms(points)
        shares = np.exp(terms - np.logaddexp.reduce(terms))
        scores = np.stack([flatten(part.score_at(points)) for part in self.components])
        return np.asarray(np.einsum("cn,cns->ns", shares, scores)).reshape(points.shape)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        counts = rng.multinomial(n, self.weights)
        parts = zip(self.components, counts, strict=True)
        return np.concatenate([part.draw(int(count), rng) for part, count in parts if count])[
            rng.permutation(n)
        ]

    def check(self, sample: Sample) -> None:
        for part in self.components:
            part.check(sample)
