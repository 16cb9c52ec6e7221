"""A fitted model with what a paper gives beside it: the likelihood, and confidence regions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.geometry.projective import Projective
from manifoldstein.hypothesis.confidence import Confidence
from manifoldstein.hypothesis.regions import Cone, Interval
from manifoldstein.io.data import Data
from manifoldstein.models.base_family import MAXIMUM_LIKELIHOOD
from manifoldstein.models.estimation import Estimation
from manifoldstein.plots.means import Cloud, plot_means
from manifoldstein.report import references
from manifoldstein.report.finding import Figure, Method
from manifoldstein.report.pictures import is_axial, net_caption, suits_a_net
from manifoldstein.report.quantities import (
    MOST_WRITTEN,
    angle_text,
    angle_value,
    angular_form,
    label_of,
    numbers_text,
    own_angle_text,
    row_of,
)
from manifoldstein.report.references import Reference
from manifoldstein.report.words import sentences

CENTRES = ("mu", "mean", "mode")
SANDWICH_METHOD = Method(
    f"Confidence regions are from the sandwich covariance ({references.WHITE}), and so do not assume that a "
    "law is exact.",
    (references.WHITE,),
)
JACKKNIFE_METHOD = Method(
    "Where a fit's likelihood was not available, confidence regions are the jackknife's."
)
FISHER_METHOD = Method(
    f"The values k and α₉₅ are those of {references.FISHER.cited_by_name}.", (references.FISHER,)
)


@dataclass(frozen=True)
class Law:
    """A model as the user asked for it."""

    name: str  # as --model spells it
    label: str  # such as "mixture of two Fisher laws"
    article: str = "the"
    source: Reference | None = None

    def __str__(self) -> str:
        return f"{self.article} {self.label}"


@dataclass(frozen=True)
class Estimate:
    """What is known of a fit. A model that was given has no `estimation`."""

    estimation: Estimation | None = None
    log_likelihood: float | None = None
    confidence: Confidence | None = None
    why_no_confidence: str = ""

    @property
    def aic(self) -> float | None:
        if self.estimation is None or self.log_likelihood is None:
            return None
        return 2 * (self.estimation.free_parameters - self.log_likelihood)

    @property
    def estimator(self) -> str | None:
        return self.estimation.estimator if self.estimation and self.estimation.free_parameters else None

    def fields(self, data: Data) -> dict[str, Any]:
        known = {"estimator": self.estimator, "log_likelihood": self.log_likelihood, "aic": self.aic}
        return known | (confidence_fields(data, self.confidence) if self.confidence else {})


def _finite(values: Any) -> Any:
    """With None for an open end, since JSON has no infinity."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def _limits(data: Data, name: str, region: Interval) -> tuple[Any, Any, Any]:
    """The estimate and its limits. Angles are in the file's units, and the estimate in the file's range."""
    values = np.array([region.estimate, region.low, region.high])
    if region.is_angle:
        form = angular_form(data)
        values = form.in_range(values[0]) + (values - values[0]) / form.radians
    elif name.rpartition(".")[2] == "sigma":
        values = np.array(angle_value(data, values))
    return values[0], values[1], values[2]


def _region_fields(data: Data, name: str, region: Cone | Interval) -> dict[str, Any]:
    if isinstance(region, Interval):
        return dict(zip(("estimate", "low", "high"), map(_finite, _limits(data, name, region)), strict=True))
    is_point = np.shape(region.estimate) == data.manifold.shape
    return {
        "estimate": row_of(data, region.estimate) if is_point else region.estimate.tolist(),
        "radius": angle_value(data, region.radius),
        "semi_axes": angle_value(data, region.semi_axes),
    }


def confidence_fields(data: Data, found: Confidence) -> dict[str, Any]:
    fields: dict[str, Any] = {"confidence": {name: _region_fields(data, name, found[name]) for name in found}}
    if found.alpha95 is not None:
        fields |= {"k": found.k, "alpha95": angle_value(data, found.alpha95)}
    return fields


def _label(data: Data, name: str) -> str:
    """From a name like components[0].mu to "mean of component 1"."""
    *owners, own = name.split(".")
    parts = [owner.removeprefix("components[").removesuffix("]") for owner in owners]
    return " of ".join([label_of(data, own), *(f"component {int(p) + 1}" for p in parts if p.isdecimal())])


def is_open(cone: Cone) -> bool:
    """Whether it rules nothing out."""
    return cone.radius >= (np.pi / 2 if isinstance(cone.space, Projective) else np.pi) - 1e-9


def region_text(data: Data, name: str, region: Cone | Interval) -> str:
    if isinstance(region, Cone):
        if is_open(region):
            return "not determined"
        text = f"within {angle_text(data, region.radius)}"
        if len(region.semi_axes) not in (2, 3):
            return text
        shape = "ellipse" if len(region.semi_axes) == 2 else "ellipsoid"
        return f"{text} ({shape} {' by '.join(angle_text(data, each) for each in region.semi_axes)})"
    _, lows, highs = _limits(data, name, region)
    if region.is_angle:  # as bearings, so that an arc may run from 352° to 20°
        lows, highs = (angular_form(data).in_range(np.asarray(end)) for end in (region.low, region.high))
    is_angle = region.is_angle or name.rpartition(".")[2] == "sigma"
    write = partial(own_angle_text, data) if is_angle else numbers_text
    spans = []
    for low, high, width in zip(*map(np.ravel, (lows, highs, region.high - region.low)), strict=True):
        is_whole = region.is_angle and width >= 2 * np.pi - 1e-9
        spans.append("not determined" if is_whole else f"{write(low)} to {write(high)}")
    return " and ".join(spans)


def _coefficient_lines(data: Data, region: Interval) -> list[str]:
    rows = zip(["intercept", *data.given_names], region.low, region.high, strict=True)
    return [
        f"{name} "
        + " and ".join(f"{numbers_text(a)} to {numbers_text(b)}" for a, b in zip(*ends, strict=True))
        for name, *ends in rows
    ]


def confidence_text(data: Data, found: Confidence) -> str:
    """The regions of all parameters but the matrices, whose entries say little one by one."""
    parts = []
    for name, region in found.regions.items():
        if isinstance(region, Cone) or (np.ndim(region.estimate) < 2 and np.size(region.estimate) <= 4):
            parts.append(f"{_label(data, name)} {region_text(data, name, region)}")
        elif name == "coefficients" and np.size(region.estimate) <= 2 * MOST_WRITTEN:
            parts += _coefficient_lines(data, region)
    text = f"With 95% confidence: {'; '.join(parts) or 'see --json'}."
    if found.alpha95 is None:
        return text
    return f"{text} Fisher's k = {found.k:.1f} and α₉₅ = {angle_text(data, found.alpha95)}."


def confidence_methods(results: Iterable[Confidence]) -> list[Method]:
    methods = []
    for found in results:
        has_likelihood = found.log_likelihood is not None and found.estimator == MAXIMUM_LIKELIHOOD
        methods.append(SANDWICH_METHOD if has_likelihood else JACKKNIFE_METHOD)
        if found.alpha95 is not None:
            methods.append(FISHER_METHOD)
    return methods


def centre_of(found: Confidence | None) -> Cone | Interval | None:
    """The region of the mean."""
    return next((found[name] for name in CENTRES if name in found.regions), None) if found else None


def means_figures(data: Data, fits: dict[str, Confidence], subject: str) -> list[Figure]:
    """The points of each fit, by its name, with the confidence regions of its means."""
    clouds = [Cloud(name, found.view, found.outlines()) for name, found in fits.items() if found.view]
    if not any(cloud.outlines for cloud in clouds):
        return []
    if clouds[0].view.space.dim == 1:
        shown = f"The arcs are 95% confidence intervals for {subject}."
    elif len(data.manifold.shape) == 2:
        shown = f"The three axes of each rotation, with 95% confidence ellipses for those of {subject}."
        clouds = [replace(cloud, view=replace(cloud.view, is_pole_figure=True)) for cloud in clouds]
    else:
        shown = f"A 95% confidence ellipse (solid) and cone (dashed) for {subject}."
    draw = partial(plot_means, clouds, suits_a_net(data), is_axial(data))
    return [Figure([draw], sentences(shown, net_caption(data)))]
