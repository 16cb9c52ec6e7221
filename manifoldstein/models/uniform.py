"""The uniform law on a compact manifold."""

from typing import Any, Self

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.models.built_in import BuiltIn


class Uniform(BuiltIn):
    """The uniform law: the normalised Riemannian volume of a compact manifold.

    Its log density is 0, and it has no parameters to fit.

    Parameters
    ----------
    manifold : Manifold
        A compact one.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> x = ms.Uniform(ms.Sphere(2)).sample(5000, rng=0)
    >>> bool(np.abs(x.mean(axis=0)).max() < 0.05)
    True
    """

    log_normalizer = 0.0

    def __init__(self, manifold: Any) -> None:
        self.manifold = as_manifold(manifold)
        if not self.manifold.compact:
            raise ValueError(f"{self.manifold} is not compact, so it has no uniform distribution.")
        # An instance knows its manifold, which the class's own `fit` must be told.
        vars(self)["fit"] = self.family(manifold=self.manifold).fit

    def replaced(self, **changes: Any) -> Self:
        return type(self)(self.manifold)

    def log_density_at(self, points: Array) -> Array:
        return np.zeros(len(points))

    def score_at(self, points: Array) -> Array:
        return np.zeros(points.shape)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return self.manifold.pack(self.manifold.random_uniform(n, rng))

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        raise ValueError("Say on which manifold: Uniform(Sphere(2)), or Uniform.fit(x, manifold=...).")

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        return cls(sample.manifold)

    def sensitivities(self, points: Array) -> dict[str, Array]:
        return {}
