"""SciPy's continuous distributions as families on the line, or on the part of it where they live."""

from typing import Any, cast

import numpy as np

from manifoldstein.arrays import Array, require_finite
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.region import Region
from manifoldstein.models.base_family import MAXIMUM_LIKELIHOOD, ModelFamily, Neighbourhood
from manifoldstein.models.likelihood import NoFit, most_likely
from manifoldstein.models.model import Model, describe_parameters
from manifoldstein.models.weighting import typical_points

CIRCULAR = {"vonmises": "VonMises", "wrapcauchy": "WrappedCauchy"}
STEP = 1e-5  # of central differences, as a share of the length over which the density changes


def is_scipy_family(value: Any) -> bool:
    """Whether this is one such as ``scipy.stats.gamma``. It spares the slow import of `scipy.stats`."""
    return all(hasattr(value, name) for name in ("logpdf", "shapes", "support", "fit"))


class ScipyMember(Model):
    """One law of a `ScipyFamily`. Its parameters are attributes, with SciPy's names."""

    has_sampler = True
    has_log_density = True

    def __init__(self, family: "ScipyFamily", values: dict[str, float]) -> None:
        self.distribution, self.manifold, self.values = family.distribution, family.manifold, values
        self.parameter_names = tuple(values)
        vars(self).update(values)
        low, high = self.ends = family.ends
        self.log_normalizer = -np.log(high - low) if self.manifold.compact else 0.0

    def __repr__(self) -> str:
        return f"{self.distribution.name}({describe_parameters(self.parameters)})"

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(self.distribution.logpdf(points[:, 0], **self.values))

    def score_at(self, points: Array) -> Array:
        (low, high), scale = self.ends, self.values["scale"]
        steps = STEP * np.minimum(np.minimum(points - low, high - points), scale)
        ahead, back = points + steps, points - steps
        return np.asarray((self.log_density_at(ahead) - self.log_density_at(back))[:, None] / (ahead - back))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return np.asarray(self.distribution.rvs(size=(n, 1), random_state=rng, **self.values))

    def check(self, sample: Sample) -> None:
        """SciPy's densities are sound within their support."""


class ScipyFamily(ModelFamily):
    """All laws of a SciPy distribution that have its standard support, fitted by maximum likelihood.

    So `loc` is held at 0 unless the support is the whole line, and `scale` at 1 if it would move an end.
    """

    rank_tolerance = 1e-6

    def __init__(self, distribution: Any) -> None:
        if distribution.name in CIRCULAR:
            raise ValueError(f"{distribution.name} is a law of angles. Use {CIRCULAR[distribution.name]}.")
        self.distribution, self.ends = distribution, (float(distribution.a), float(distribution.b))
        finite = [end for end in self.ends if np.isfinite(end)]
        self.manifold: Manifold = Region.box(*self.ends) if finite else Euclidean(1)
        self.held = {"loc": 0.0} if finite else {}
        if any(finite):
            self.held["scale"] = 1.0
        self.names = [*(distribution.shapes or "").replace(",", " ").split(), "loc", "scale"]
        self.free = [name for name in self.names if name not in self.held]

    def __repr__(self) -> str:
        return f"scipy.stats.{self.distribution.name}"

    def manifold_for(self, x: Any) -> Manifold:
        return self.manifold

    def member(self, **free: float) -> ScipyMember:
        values = free | self.held
        if np.isnan(ends := self.distribution.support(**values)).any():
            raise NoFit(f"{self} has no member with {describe_parameters(values)}.")
        if tuple(ends) != self.ends:
            raise ValueError(f"The support of {self} moves with its parameters, so it cannot be tested.")
        return ScipyMember(self, values)

    def estimate(self, sample: Sample) -> Model:
        with np.errstate(all="ignore"):
            gaps = np.log(np.minimum(sample.pilot - self.ends[0], self.ends[1] - sample.pilot).clip(max=1))
        advice = f"{self} has no density at an end of its range: leave such rows out, or model them apart."
        require_finite(gaps, "The log of the distance to the edge", advice)
        if not self.free:
            return self.member()
        few = typical_points(sample, 300)[:, 0]
        if not np.ptp(few):
            raise NoFit(f"No member of {self} fits these data best: they coincide.")
        # SciPy's own search starts at a scale of 1, so the points are brought to that.
        centre = self.held.get("loc", float(np.median(few)))
        unit = self.held.get("scale", float(np.abs(few - centre).mean()))
        held = {f"f{name}": value for name, value in self.held.items()}
        with np.errstate(all="ignore"):
            *shapes, loc, scale = map(float, self.distribution.fit((few - centre) / unit, **held))
        values = dict(zip(self.names, [*shapes, centre + unit * loc, unit * scale], strict=True))
        return most_likely(self.neighbourhood, [self.member(**values)], sample)

    def neighbourhood(self, model: Model) -> Neighbourhood:
        values = cast(ScipyMember, model).values

        def member(step: Array) -> Model:
            moved = dict(values)
            for name, own in zip(self.free, step, strict=True):
                if name == "scale":
                    moved[name] *= float(np.exp(own))
                else:
                    moved[name] += float(
                        own * (values["scale"] if name == "loc" else 0.1 + abs(values[name]))
                    )
            return self.member(**moved)

        return Neighbourhood(len(self.free), member)

    def sensitivity(self, model: Model, points: Array) -> Array:
        near = self.neighbourhood(model)
        columns = np.empty((near.size, len(points)))
        for index, step in enumerate(STEP * np.eye(near.size)):
            columns[index] = near.member(step).log_density_at(points) - near.member(-step).log_density_at(
                points
            )
        return columns.T / (2 * STEP)

    def estimator(self, model: Model) -> str:
        return MAXIMUM_LIKELIHOOD

    def free_parameters(self, model: Model) -> int:
        return len(self.free)

    def knows_constant(self, model: Model) -> bool:
        return True
