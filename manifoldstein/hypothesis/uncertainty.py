"""The error of a fit: by the sandwich formula for a likelihood, and else by the jackknife."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.observed import Observed
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.models.family import ModelFamily, Neighbourhood
from manifoldstein.models.model import Model
from manifoldstein.models.named import Parameter, parameters_of, values_of
from manifoldstein.models.weighting import typical_points
from manifoldstein.nulls.terms import Terms

STEP = 0.02  # of differences, in coordinates in which a step of 1 changes log p by about 1
CURVATURE_ROWS = 10_000
MOST_BENT = 16  # entries of one parameter
REFITS = 40  # of the jackknife, or two for each parameter if that is more


@dataclass(frozen=True)
class Error:
    """Of one parameter's estimate. Each root has a row of offsets for each independent part of the error."""

    parameter: Parameter
    root: Array  # of the covariance, as the data show it
    freedom: float  # of that estimate
    if_true: Array | None = None  # the root if the family is right, and the rows only depend on each other
    bends: Array | float = 0.0  # for each entry, c in: offset = t + ct², with t linear in the data


@dataclass(frozen=True)
class Errors:
    model: Model
    each: dict[str, Error]
    method: str
    notes: tuple[str, ...] = ()


def _heights(model: Model, points: Array) -> Array:
    return np.asarray(model.log_density_at(points) - model.log_normalizer)


@dataclass(frozen=True)
class _Scores(FeatureMap):
    """∂ log p/∂θ, from the members a step ahead and a step back in each coordinate."""

    ahead: list[Model]
    back: list[Model]

    @classmethod
    def of(cls, near: Neighbourhood) -> "_Scores":
        ahead, back = ([near.member(sign * step) for step in STEP * np.eye(near.size)] for sign in (1, -1))
        return cls(ahead, back)

    @property
    def width(self) -> int:
        return len(self.ahead)

    def __call__(self, rows: Rows) -> Array:
        pairs = zip(self.ahead, self.back, strict=True)
        changes = [_heights(ahead, rows.points) - _heights(back, rows.points) for ahead, back in pairs]
        return np.asarray(np.column_stack(changes) / (2 * STEP))


def _inverse_information(near: Neighbourhood, scores: _Scores, model: Model, rows: Rows) -> Array:
    """A root of the inverse of minus the mean Hessian of log p."""
    mass, steps = rows.total(np.ones(len(rows))), STEP * np.eye(near.size)
    centre = _heights(model, rows.points)

    def fall(ahead: Model, back: Model) -> float:
        return float(
            rows.total(2 * centre - _heights(ahead, rows.points) - _heights(back, rows.points)) / mass
        )

    falls = np.diag(list(map(fall, scores.ahead, scores.back)))
    for i, j in combinations(range(near.size), 2):
        both = fall(near.member(steps[i] + steps[j]), near.member(-steps[i] - steps[j]))
        falls[i, j] = falls[j, i] = (both - falls[i, i] - falls[j, j]) / 2
    values, axes = np.linalg.eigh(falls / STEP**2)
    return np.asarray(axes / np.sqrt(np.maximum(np.abs(values), 1e-8))).T


def _slopes(parameters: dict[str, Parameter], scores: _Scores) -> dict[str, Array]:
    """How each parameter that is not held moves with each coordinate, (q, entries)."""
    pairs = [(values_of(a), values_of(b)) for a, b in zip(scores.ahead, scores.back, strict=True)]
    slopes = {
        name: np.array([own.offset(a[name]) - own.offset(b[name]) for a, b in pairs]) / (2 * STEP)
        for name, own in parameters.items()
    }
    return {
        name: own
        for name, own in slopes.items()
        if np.abs(own).max() > 1e-12 * np.abs(parameters[name].value).max()
    }


@dataclass(frozen=True)
class _Bends:
    """How the parameters bend along the paths on which log p is linear, as a variance does in the precision.

    An estimate's error is nearly normal on those paths, and skewed off them.
    """

    near: Neighbourhood
    points: Array
    centre: Array  # log p at the points
    regression: Array  # (q, n): from a function's values at the points to its slopes on the scores
    inverse: Array  # of the information

    def of(self, name: str, parameter: Parameter, slopes: Array) -> Array:
        bends = np.zeros(slopes.shape[1])
        if parameter.space or parameter.is_angle or parameter.idle is not None or len(bends) > MOST_BENT:
            return bends
        for entry, slope in enumerate(slopes.T):
            if not slope.any():
                continue
            step = self.inverse @ slope
            step *= STEP / np.linalg.norm(step)
            members = [self.near.member(step), self.near.member(-step)]
            own = sum(parameter.offset(values_of(each)[name])[entry] for each in members)
            drift = self.regression @ (sum(_heights(each, self.points) for each in members) - 2 * self.centre)
            bends[entry] = (own - slope @ drift) / 2 / (slope @ step) ** 2
        return bends


def _bends(near: Neighbourhood, scores: _Scores, model: Model, inverse: Array, points: Array) -> _Bends:
    values = scores(Rows.of(points))
    return _Bends(
        near, points, _heights(model, points), np.linalg.pinv(values - values.mean(axis=0)), inverse
    )


def _without_rounding(
    observed: Observed, model: Model, near: Neighbourhood, rng: np.random.Generator
) -> Model:
    """The member whose rounded draws would be fitted as `model`, by one Newton step."""
    assert observed.rounded
    scores = _Scores.of(near)
    draws = model.draw(int(np.clip(30 * len(observed.sample), 5000, 300_000)), rng, observed.sample.pilot)
    true, seen = (
        scores(Rows.of(draws)),
        scores(Rows.of(observed.rounded.centred(observed.rounded.apply(draws, rng)))),
    )
    return near.member(np.linalg.lstsq(true.T @ true, np.sum(true - seen, axis=0), rcond=1e-6)[0])


def sandwich(observed: Observed, family: ModelFamily, model: Model, rng: np.random.Generator) -> Errors:
    """H⁻¹JH⁻¹, where H is the information and J the variance of the scores' total."""
    sample = observed.sample
    near = family.neighbourhood(model).standardized(typical_points(sample, 1000))
    if not near.size:
        return Errors(model, {}, "")
    scores, rows = _Scores.of(near), sample.thinned(CURVATURE_ROWS).rows
    root = _inverse_information(near, scores, model, rows)
    inverse, terms, singles = root.T @ root, Terms.of(observed, scores, rng), scores(rows)
    robust, alone = terms.errors() @ inverse, singles @ inverse / np.sqrt(len(rows) * (len(sample) - 1))
    points = model.draw(400, np.random.default_rng(0), sample.pilot) if model.has_sampler else rows.points
    parameters, bends, each = parameters_of(model), _bends(near, scores, model, inverse, points), {}
    notes: tuple[str, ...] = ()
    if observed.rounded and model.has_sampler:
        model = _without_rounding(observed, model, near, rng)
        notes = ("The estimates were corrected for the rounding.",)
    estimates = values_of(model)
    for name, slopes in _slopes(parameters, scores).items():
        units = np.linalg.norm(alone @ slopes, axis=0) + 1e-300
        design = np.sum((robust @ slopes / units) ** 2) / np.sum((alone @ slopes / units) ** 2)
        if_true = root @ slopes * np.sqrt((1 if observed.is_plain else max(design, 1)) / len(sample))
        own = replace(parameters[name], value=estimates[name])
        each[name] = Error(
            own, robust @ slopes, terms.effective - 1, if_true, bends.of(name, parameters[name], slopes)
        )
    return Errors(model, each, f"sandwich standard errors on {observed.dependence}", notes)


def _parts(observed: Observed, count: int, rng: np.random.Generator) -> Array:
    """A number for each row: of up to `count` parts that are independent of each other."""
    n, dependence = len(observed.sample), observed.dependence
    if dependence.labels is not None:
        return np.asarray((rng.permutation(dependence.labels.max() + 1) % count)[dependence.labels])
    if dependence.band:
        return np.arange(n) * min(count, dependence.band.used + 1) // n
    return rng.permutation(n) % count


def jackknife(
    observed: Observed, family: ModelFamily, model: Model, size: int, rng: np.random.Generator
) -> Errors:
    """From fits that each leave out one part of the rows."""
    parts, parameters = _parts(observed, max(REFITS, 2 * size), rng), parameters_of(model)
    count, band = parts.max() + 1, observed.dependence.band
    fits = [
        values_of(family.estimate(observed.sample.where((parts != part).__getitem__)))
        for part in range(count)
    ]
    shares, each = np.bincount(parts, observed.sample.weights) / len(parts), {}
    for name, own in parameters.items():
        offsets = np.array([own.offset(fit[name]) for fit in fits])
        root = (offsets - offsets.mean(axis=0)) * np.sqrt((1 - shares) * (band.shortfall if band else 1))[
            :, None
        ]
        if np.abs(root).max() > 1e-12 * np.abs(own.value).max():
            each[name] = Error(own, root, float(1 / np.sum(shares**2) - 1))
    return Errors(model, each, f"a jackknife of {count} fits on {observed.dependence}")
