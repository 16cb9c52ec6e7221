"""Confidence regions for a family's parameters, with the numbers that a paper gives beside them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldstein.arrays import Array, Seed
from manifoldstein.data.dependence import TooFewStretches
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.region import Region
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle
from manifoldstein.geometry.turns import is_rotations, turned
from manifoldstein.hypothesis.regions import OUTLINE, Cone, Interval
from manifoldstein.hypothesis.results import NOT_LISTED, Record
from manifoldstein.hypothesis.sample_results import in_degrees
from manifoldstein.hypothesis.samples import mid_cell
from manifoldstein.hypothesis.uncertainty import jackknife, sandwich
from manifoldstein.models.base_family import MAXIMUM_LIKELIHOOD
from manifoldstein.models.conditional.laws import RowFamily
from manifoldstein.models.estimation import Estimation, log_likelihood
from manifoldstein.models.family import ModelFamily, as_family, model_for
from manifoldstein.models.model import Model
from manifoldstein.models.named import values_of
from manifoldstein.models.von_mises import VonMisesFisher
from manifoldstein.models.weighting import mean_of
from manifoldstein.plots.regions import Outlined, plot_regions
from manifoldstein.plots.views import View
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEAST_POINTS = 3
MOST_PARAMETERS = 70
DRAWN_ROWS = 2000


def _axis_outline(cone: Cone, axis: Array) -> Array:
    """Around where one axis of a rotation points, as the rotation ranges over its ellipsoid."""
    spokes = np.cross(cone.semi_axes[:, None] * cone.axes, axis)
    _, widths, ways = np.linalg.svd(spokes)
    return turned(
        Sphere(2), axis, np.column_stack([np.cos(OUTLINE), np.sin(OUTLINE)]) * widths[:2] @ ways[:2]
    )


def _outlined(name: str, region: Cone | Interval, view: View) -> list[Outlined]:
    if isinstance(region, Interval):
        if not region.is_angle or view.space.dim != 1 or np.ndim(region.estimate):
            return []
        return [Outlined(name, np.asarray(region.estimate), np.linspace(region.low, region.high, 60))]
    if is_rotations(region.space):
        axes = enumerate(region.estimate.T, 1)
        return [Outlined(f"{name}, axis {j}", axis, _axis_outline(region, axis)) for j, axis in axes]
    if region.space != view.space:  # such as the major axis of Kent's ovals
        return []
    return [Outlined(name, region.estimate, region.outline(), region.outline("cone"))]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Confidence(Record):
    """The result of `confidence`. Index it by a parameter's name for an `Interval` or a `Cone`.

    Attributes
    ----------
    regions : dict
        By name, for every parameter that was fitted. Those of a mixture or a product are named as in Python,
        such as "components[0].mu". Bingham's law, the angular central Gaussian and the matrix Fisher law on
        SO(3) also have a "mode".
    level : float
        Each region has it alone.
    n : int
    model, estimator, method : str
        The fitted law, how it was fitted, and how the regions were found.
    log_likelihood, aic : float or None
        Over the manifold's volume, where the normalising constant is known.
    mean_resultant_length : float or None
        R̄, for angles and directions.
    k, alpha95 : float or None
        For Fisher's law on S², the estimate (n - 1)/(n - R) of kappa, and the half angle of Fisher's 95% cone
        in radians. Unlike the regions, these take the law to be exact and the rows to be independent.
    notes : tuple of str

    Examples
    --------
    >>> import manifoldstein as ms
    >>> result = ms.confidence(ms.VonMisesFisher([0, 0, 1], 30).sample(50, rng=0), ms.VonMisesFisher)
    >>> list(result), result.estimator
    (['mu', 'kappa'], 'maximum likelihood')
    """

    regions: dict[str, Cone | Interval] = field(metadata=NOT_LISTED)
    level: float
    n: int
    manifold: str
    model: str
    estimator: str
    method: str
    log_likelihood: float | None = None
    aic: float | None = None
    mean_resultant_length: float | None = None
    k: float | None = None
    alpha95: float | None = None
    notes: tuple[str, ...] = ()
    view: View | None = field(default=None, metadata=NOT_LISTED)

    def __getitem__(self, name: str) -> Any:
        if name not in self.regions:
            raise KeyError(f"No parameter {name!r} was fitted, only {', '.join(self.regions)}.")
        return self.regions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.regions)

    def to_dict(self) -> dict[str, Any]:
        """The fields and the regions, in types that JSON can hold."""
        return super().to_dict() | {"regions": {name: own.to_dict() for name, own in self.regions.items()}}

    def __repr__(self) -> str:
        lines = [f"{name}: {region}" for name, region in self.regions.items()]
        if self.mean_resultant_length is not None:
            lines.append(f"mean resultant length: {self.mean_resultant_length:.4f}")
        if self.alpha95 is not None:
            lines.append(f"Fisher's k: {self.k:.4g}, α95: {in_degrees(self.alpha95)}")
        if self.log_likelihood is not None:
            lines.append(f"log likelihood: {self.log_likelihood:.2f}, AIC: {self.aic:.2f}")
        lines += [f"method: {self.estimator}, with {self.method}", *(f"note: {note}" for note in self.notes)]
        title = f"{100 * self.level:g}% confidence regions from {self.n} points on {self.manifold}"
        return "\n  ".join([title, f"fit: {self.model}", *lines])

    def outlines(self) -> list[Outlined]:
        """The curves that `plot` draws, as angles or unit vectors. A rotation has one for each axis."""
        view = self.view
        return [part for pair in self.regions.items() for part in _outlined(*pair, view)] if view else []

    def plot(self, ax: "Axes | None" = None, *, stereonet: bool = False) -> "Axes":
        """Draw the data with the regions of the mean angle, direction, axis or rotation.

        Ellipses are solid and cones dashed. With `stereonet`, directions are drawn on an equal-area net, with
        x north, y east and z down.
        """
        if not (self.view and (outlines := self.outlines())):
            raise ValueError(
                "Only regions of angles, and of directions, axes and rotations in space, are drawn."
            )
        return plot_regions(self.view, outlines, f"{100 * self.level:g}% confidence", stereonet, ax)


def _view(manifold: Manifold, points: Array) -> View | None:
    manifold = manifold.base if isinstance(manifold, Region) else manifold
    if manifold in (Circle(), Sphere(2), Projective(2)):
        return View(manifold, points)
    if isinstance(manifold, Orientations):
        points = (points[: 1 + DRAWN_ROWS // len(manifold.group), None] @ manifold.group).reshape(-1, 3, 3)
    return View(Projective(2), points.swapaxes(1, 2).reshape(-1, 3)) if is_rotations(manifold) else None


def estimation_of(family: ModelFamily, model: Model) -> Estimation:
    if isinstance(family, RowFamily):  # its members have no one density
        return Estimation(
            family.estimator(model), sum(each.size for each in values_of(model).values()), False
        )
    return Estimation.of(model)


def _summaries(sample: Sample, model: Model, estimation: Estimation) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if estimation.constant_known:
        found["log_likelihood"] = log_likelihood(model, sample)
        found["aic"] = 2 * (estimation.free_parameters - found["log_likelihood"])
    if isinstance(sample.manifold, Circle | Sphere):
        n, length = len(sample), float(np.linalg.norm(mean_of(sample, sample.manifold.embed)))
        found["mean_resultant_length"] = length
        if isinstance(model, VonMisesFisher) and sample.manifold.dim == 2 and sample.weights is None:
            cosine = 1 - (1 - length) / max(length, 1e-300) * (20 ** (1 / (n - 1)) - 1)
            found |= {"k": (n - 1) / (n * (1 - length)), "alpha95": float(np.arccos(max(cosine, -1)))}
    return found


@tiled_work
def confidence(
    x: Any,
    family: Any,
    *,
    level: float = 0.95,
    given: Any = None,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
    rng: Seed = None,
) -> Confidence:
    """Fit a family, and give confidence regions that hold even if the family is only roughly right.

    They are for the member that fits the population best. For a fit by maximum likelihood the covariance is
    the sandwich H⁻¹JH⁻¹, where H is the observed information and J the variance of the total score. For any
    other fit it is the jackknife's. The limits are Student's and Hotelling's.

    Parameters
    ----------
    x : sample
    family : family
        Any that `ksd_test` takes, such as `VonMisesFisher` or ``Mixture.of(VonMises, 2)``.
    level : float
    given, weights, counts, dependence, groups, resolution, rounding, rng
        As for `ksd_test`.

    Returns
    -------
    Confidence

    References
    ----------
    White (1982), Maximum likelihood estimation of misspecified models, Econometrica 50.

    Fisher (1953), Dispersion on a sphere, Proceedings of the Royal Society A 217.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.VonMisesFisher([0, 0, 1], 30).sample(40, rng=0)
    >>> mu = ms.confidence(x, ms.VonMisesFisher, level=0.999)["mu"]
    >>> mu.contains([0, 0, 1]), mu.contains([0, 0.6, 0.8]), mu.radius < 0.2
    (True, False, True)
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    family = as_family(family)
    sample = Sample.of(x, family.manifold_for(x), LEAST_POINTS, weights, counts, given)
    observed = Observed.of(sample, Stated(dependence, groups, resolution, rounding))
    if observed.dependence.too_short:
        raise ValueError(TooFewStretches.reason)
    if recording := observed.recording:
        observed, sample = mid_cell(observed), sample.mapped(recording.centred, sample.manifold)
    model = model_for(sample, family)
    estimation = estimation_of(family, model)
    size = estimation.free_parameters
    if size > MOST_PARAMETERS:
        raise ValueError(
            f"Regions are found for at most {MOST_PARAMETERS} parameters, not {size}. Hold some fixed."
        )
    if len(observed.sample) < size:
        raise ValueError(f"Too few points for the regions of {size} parameters: {len(observed.sample)}.")
    if estimation.constant_known and estimation.estimator == MAXIMUM_LIKELIHOOD:
        errors = sandwich(observed, family, model, Streams(rng)("confidence"))
    else:
        errors = jackknife(observed, family, model, size, Streams(rng)("confidence"))
    if not errors.each:
        raise ValueError(f"The fit {model} has no free parameter that these rows determine.")
    notes = observed.notes + errors.notes
    if observed.dependence.kind == "series":
        notes += ("Rows that are close in order are alike, and were taken as a series.",)
    return Confidence(
        regions={
            name: (Cone if e.parameter.space else Interval).of(e, level) for name, e in errors.each.items()
        },
        level=level,
        n=len(sample),
        manifold=repr(sample.manifold),
        model=repr(errors.model),
        estimator=estimation.estimator,
        method=errors.method,
        notes=notes,
        view=_view(sample.manifold, sample.spread(DRAWN_ROWS)),
        **_summaries(sample, model, estimation),
    )
