"""Products of independent models: wind speed with direction, or position with orientation."""

from functools import cached_property
from typing import Any, cast

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.data.sample import Sample, was_read
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.poses import are_poses, pose_parts
from manifoldstein.geometry.product import Product
from manifoldstein.models.family import ModelFamily, Neighbourhood, as_family
from manifoldstein.models.model import Model, adapted
from manifoldstein.models.volumes import log_reference


class Independent(Model):
    """The model on a `Product` whose factors are independent: its density is the product of theirs.

    Parameters
    ----------
    *factors : Model
        One for each factor. Frozen SciPy distributions serve too.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> wind = ms.Independent(ms.VonMises(0, 2), ms.Normal([8], 4))
    >>> direction, speed = wind.sample(10, rng=0)
    >>> direction.shape, speed.shape
    ((10,), (10, 1))
    """

    manifold: Product
    factors: tuple[Model, ...]

    def __init__(self, *factors: Any) -> None:
        factors = tuple(adapted(factor) or factor for factor in factors)
        if not factors or not all(isinstance(factor, Model) for factor in factors):
            raise ValueError(
                "Independent takes models. For families, write Independent.of(VonMises, Normal)."
            )
        self.factors, self.manifold = factors, Product(*(factor.manifold for factor in factors))

    @staticmethod
    def of(*families: Any) -> "IndependentFamily":  # type: ignore[override]
        """The family in which each factor is fitted by its own family.

        Parameters
        ----------
        *families : family
            One for each factor. A SciPy distribution that is not frozen, such as ``scipy.stats.gamma``, is
            fitted by maximum likelihood, with `loc` at 0 if its support has an end.

        Examples
        --------
        >>> import manifoldstein as ms
        >>> from scipy import stats
        >>> turns, steps = ms.Independent(ms.VonMises(0, 2), stats.gamma(3)).sample(5000, rng=0)
        >>> fit = ms.Independent.of(ms.VonMises, stats.gamma).fit((turns, steps))
        >>> round(fit.factors[1].a)
        3
        """
        return IndependentFamily([as_family(family) for family in families])

    def __repr__(self) -> str:
        return f"Independent({', '.join(map(repr, self.factors))})"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"factors": [factor.parameters for factor in self.factors]}

    @property
    def has_sampler(self) -> bool:
        return all(factor.has_sampler for factor in self.factors)

    @property
    def has_score(self) -> bool:
        return all(factor.has_score for factor in self.factors)

    @property
    def has_log_density(self) -> bool:
        return all(factor.has_log_density for factor in self.factors)

    @cached_property
    def log_normalizer(self) -> float:
        total = sum(factor.log_normalizer for factor in self.factors)
        if self.manifold.compact:
            return total
        return total + sum(map(log_reference, self.manifold.factors))

    def split(self, points: Array) -> list[tuple[Model, Array]]:
        return [
            (model, part) for model, (_, part) in zip(self.factors, self.manifold.parts(points), strict=True)
        ]

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(sum(factor.log_density_at(part) for factor, part in self.split(points)))

    def score_at(self, points: Array) -> Array:
        return np.hstack([flatten(factor.score_at(part)) for factor, part in self.split(points)])

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        parts = [(factor, None) for factor in self.factors] if hints is None else self.split(hints)
        return np.hstack([flatten(factor.draw(n, rng, part)) for factor, part in parts])

    def check(self, sample: Sample) -> None:
        for index, factor in enumerate(self.factors):
            factor.check(_factor(sample, index))


def _factor(sample: Sample, index: int) -> Sample:
    product = cast(Product, sample.manifold)
    return sample.mapped(lambda points: product.parts(points)[index][1], product.factors[index])


def _takes(family: ModelFamily, x: Array) -> bool:
    try:
        return family.manifold_for(x).shape == x.shape[1:]
    except ValueError:
        return False


class IndependentFamily(ModelFamily):
    def __init__(self, families: list[ModelFamily]) -> None:
        if not families:
            raise ValueError("Independent.of needs a family for each factor.")
        self.families, self.rank_tolerance = families, max(family.rank_tolerance for family in families)

    def __repr__(self) -> str:
        return f"Independent.of({', '.join(map(repr, self.families))})"

    def manifold_for(self, x: Any) -> Manifold:
        if was_read(x):
            x = x.manifold.unpack(x.points)
        if len(self.families) == 2 and are_poses(x):
            turns, shifts = pose_parts(x)
            x = (turns, shifts) if _takes(self.families[0], turns) else (shifts, turns)
        if not isinstance(x, tuple | list) or len(x) != len(self.families):
            raise ValueError(f"A sample for {self} is a tuple of {len(self.families)} samples.")
        return Product(*(family.manifold_for(part) for family, part in zip(self.families, x, strict=True)))

    def estimate(self, sample: Sample) -> Model:
        return Independent(*(family.estimate(_factor(sample, i)) for i, family in enumerate(self.families)))

    def _each(self, model: Model, points: Array) -> list[tuple[ModelFamily, tuple[Model, Array]]]:
        return list(zip(self.families, cast(Independent, model).split(points), strict=True))

    def sensitivity(self, model: Model, points: Array) -> Array:
        return np.hstack([family.sensitivity(*own) for family, own in self._each(model, points)])

    def estimating_function(self, model: Model, points: Array) -> Array | None:
        each = self._each(model, points)
        terms = [family.estimating_function(*own) for family, own in each]
        if all(term is None for term in terms):
            return None
        pairs = zip(terms, each, strict=True)
        return np.hstack(
            [family.sensitivity(*own) if term is None else term for term, (family, own) in pairs]
        )

    def _pairs(self, model: Model) -> list[tuple[ModelFamily, Model]]:
        return list(zip(self.families, cast(Independent, model).factors, strict=True))

    def estimator(self, model: Model) -> str:
        return " and ".join(dict.fromkeys(family.estimator(factor) for family, factor in self._pairs(model)))

    def free_parameters(self, model: Model) -> int:
        return sum(family.free_parameters(factor) for family, factor in self._pairs(model))

    def knows_constant(self, model: Model) -> bool:
        return all(family.knows_constant(factor) for family, factor in self._pairs(model))

    def neighbourhood(self, model: Model) -> Neighbourhood:
        parts = [family.neighbourhood(factor) for family, factor in self._pairs(model)]
        return Neighbourhood.joint(parts, lambda factors: Independent(*factors))
