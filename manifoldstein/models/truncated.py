"""Models and families that are cut off to a region."""

from contextlib import suppress
from copy import copy
from typing import Any, cast

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.region import Region
from manifoldstein.models.base_family import SCORE_MATCHING, ModelFamily
from manifoldstein.models.built_in import BuiltIn
from manifoldstein.models.likelihood import NoFit
from manifoldstein.models.matching import matching_terms
from manifoldstein.models.model import Model
from manifoldstein.models.sampling import SamplingError, accept_until, draw_from_density
from manifoldstein.models.score_matching import Family, Member
from manifoldstein.models.weighting import typical_points


class Truncated(Model):
    """The model `whole`, given that a point lies in a region. It has the parameters of `whole`."""

    def __init__(self, whole: Model, region: Region) -> None:
        self.whole, self.manifold = whole, region
        # A user's density is differenced and checked within the region only.
        self._part = copy(whole)
        self._part.manifold = region if type(whole) is Model else whole.manifold
        vars(self).update({name: getattr(whole, name) for name in whole.parameter_names})

    def __repr__(self) -> str:
        return f"{self.whole} cut off to {self.manifold}"

    @property
    def parameters(self) -> dict[str, Any]:
        return self.whole.parameters

    @property
    def has_sampler(self) -> bool:
        return self.whole.has_sampler

    @property
    def has_score(self) -> bool:
        return self.whole.has_score

    @property
    def has_log_density(self) -> bool:
        return self.whole.has_log_density

    def log_density(self, x: Any) -> Array:
        return np.where(self.manifold.contains(x), super().log_density(x), -np.inf)

    def log_density_at(self, points: Array) -> Array:
        return self._part.log_density_at(points)

    def score_at(self, points: Array) -> Array:
        return self._part.score_at(points)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        def propose(count: int) -> Array:
            points = self.whole.draw(count, rng)
            return np.asarray(points[self.manifold.contains(points)])

        with suppress(SamplingError):  # the region may hold little of the model
            if self.has_sampler:
                return accept_until(n, propose)
        return draw_from_density(self.manifold, self.log_density_at, n, rng, hints)

    def check(self, sample: Sample) -> None:
        self._part.check(sample)


class TruncatedFamily(ModelFamily):
    """The members of `whole`, each cut off to a region, and fitted by score matching on that region."""

    def __init__(self, whole: ModelFamily, region: Region) -> None:
        self.whole, self.region, self.rank_tolerance = whole, region, whole.rank_tolerance

    def __repr__(self) -> str:
        return f"truncate({self.whole}, {self.region})"

    def manifold_for(self, x: Any) -> Manifold:
        return self.region

    def estimate(self, sample: Sample) -> Model:
        """From the fit that ignores the cut, in the coordinates of its neighbourhood."""
        space = self.region.base
        start = self.whole.estimate(sample.mapped(np.asarray, space))
        near = self.whole.neighbourhood(start).standardized(typical_points(sample, 1000))
        if not near.size:
            return Truncated(start, self.region)

        def log_density(x: Any, theta: Array) -> Array:
            return near.member(theta).log_density(x)

        try:
            fit = Family(self.region, log_density, np.zeros(near.size), estimator=SCORE_MATCHING).estimate(
                sample
            )
        except ValueError as error:
            raise NoFit(
                f"No member of {self.whole} fits these data best on {self.region}. The part that was cut off "
                "may leave the parameters undetermined."
            ) from error
        return Truncated(near.member(cast(Member, fit).theta), self.region)

    def estimator(self, model: Model) -> str:
        return SCORE_MATCHING

    def free_parameters(self, model: Model) -> int:
        return self.whole.free_parameters(cast(Truncated, model).whole)

    def sensitivity(self, model: Model, points: Array) -> Array:
        return self.whole.sensitivity(cast(Truncated, model).whole, points)

    def estimating_function(self, model: Model, points: Array) -> Array:
        def values(x: Array) -> Array:
            return np.column_stack(
                [cast(Truncated, model).whole.log_density_at(x), self.sensitivity(model, x)]
            )

        return matching_terms(self.region, values, Rows.of(points))[0]


def truncate(model: Any, region: Region) -> Any:
    """Cut a model or a family off to a region, so that only the density within it counts.

    Parameters
    ----------
    model : Model or family
        On the manifold of which `region` is a part. A built-in family is then fitted by score matching, and a
        `Family` as it would be on the region.
    region : Region

    Returns
    -------
    Model or family
        A model has the uncut one as its attribute `whole`.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> upper = ms.truncate(ms.VonMisesFisher([0, 0, 1], 1), ms.Region.cap([0, 0, 1], np.pi / 2))
    >>> bool(upper.sample(100, rng=0)[:, 2].min() >= 0)
    True
    """
    if not isinstance(region, Region):
        raise ValueError(f"region must be a Region, such as Region.cap([0, 0, 1], 1), not {region!r}.")
    if isinstance(model, type) and issubclass(model, BuiltIn):
        model = model.family(manifold=region.base)
    if not isinstance(model, Model | ModelFamily):
        raise ValueError(f"Expected a model or a family, not {model!r}.")
    if isinstance(model, Model) and model.fitted:
        raise ValueError(
            "A model that was fitted without the region would be tested as if it were exact. "
            "Cut its family off, and fit that: truncate(family, region).fit(x)."
        )
    if (getattr(model, "manifold", None) or region.base) != region.base:
        raise ValueError(f"{model} does not live on {region.base}, of which the region is a part.")
    if isinstance(model, Model):
        return Truncated(model, region)
    if not isinstance(model, Family):
        return TruncatedFamily(model, region)
    family = copy(model)  # its fit needs no help on any manifold
    family.manifold = region
    return family
