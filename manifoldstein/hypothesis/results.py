"""What the tests return."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.calibration.forms import Form, Verdict, effect_size, joint_verdict
from manifoldstein.data.sample import Sample
from manifoldstein.kernels import Kernel
from manifoldstein.models.model import Model
from manifoldstein.plots.null import plot_null
from manifoldstein.stein.operators import SteinOperator

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOT_LISTED = {"listed": False}  # for fields that only the plots need


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.tolist()
    return repr(value) if isinstance(value, Kernel | SteinOperator) else value


@dataclass(frozen=True, repr=False, eq=False)
class Record:
    def to_dict(self) -> dict[str, Any]:
        """The fields that are not only for plots, in types that JSON can hold."""
        listed = (item.name for item in fields(self) if item.metadata.get("listed", True))
        return {name: _plain(getattr(self, name)) for name in listed}


@dataclass(frozen=True)
class Probe:
    """One component of a test, as it is calibrated."""

    scale: str
    order: int
    bandwidth: float | None
    weight: float  # its share of the chance to reject
    form: Form
    standardized: Form  # the form of its scale from which the effect size is read


@dataclass(frozen=True)
class Component(Record):
    """One scale of a test. Its p-value does not allow for the other scales."""

    scale: str  # "broad", "middle", "fine", "tail", or "given" for the caller's kernel
    order: int
    bandwidth: float | None
    whitened: bool
    statistic: float
    pvalue: float

    def __str__(self) -> str:
        bandwidth = "" if self.bandwidth is None else f", bandwidth {self.bandwidth:.3g}"
        return f"{self.scale} (order {self.order}{bandwidth}{', whitened' * self.whitened})"


@dataclass(frozen=True)
class Effect(Record):
    """By how many standard deviations the data shift the most telling test function.

    `low` and `high` bound an approximate 95% interval. Unlike a p-value, `size` does not grow with n.
    """

    size: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.size:.2g} (95% interval {self.low:.2g} to {self.high:.2g})"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result(Record):
    """What every test reports.

    Attributes
    ----------
    statistic, pvalue : float
    effect : Effect
    n : int
        The rows of the first sample.
    against : str
        The model, or the second sample.
    parameters : dict
        The model's parameters, as given or as fitted.
    calibration : str
        How the p-value was found, and what it allows for.
    null : ndarray
        The statistic, or that of the strongest component, in each resample under the null.
    """

    test: str
    statistic: float
    pvalue: float
    effect: Effect
    n: int
    manifold: str
    against: str
    parameters: dict[str, Any]
    calibration: str
    null: Array = field(metadata=NOT_LISTED)

    def _details(self) -> list[str]:
        return []

    def __repr__(self) -> str:
        lines = [f"against: {self.against}", f"p-value: {self.pvalue:.3g}", f"effect size: {self.effect}"]
        lines += [*self._details(), f"calibration: {self.calibration}"]
        return "\n  ".join([f"{self.test} of {self.n} points on {self.manifold}", *lines])


def common_fields(
    sample: Sample, other: Model | Sample, verdict: Verdict, form: Form, standardized: Form
) -> dict[str, Any]:
    """The fields of a Result that are filled in the same way by every test."""
    return {
        "pvalue": verdict.pvalue,
        "effect": Effect(*effect_size(standardized)),
        "n": len(sample),
        "manifold": repr(sample.manifold),
        "against": repr(other) if isinstance(other, Model) else f"a second sample of {len(other)} points",
        "parameters": other.parameters if isinstance(other, Model) else {},
        "calibration": form.design.describe() + "; p-value from the limiting tail" * verdict.from_tail,
        "null": form.null,
    }


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class KernelResult(Result):
    """The result of `ksd_test` or `mmd_test`.

    Attributes
    ----------
    kernel, operator
        Those for which `statistic` was computed.
    components : tuple of Component
        Every scale. `pvalue` is for all of them together.
    strongest : Component
        The component with the most evidence. Among several that beat every resample, the one with
        the largest effect.
    route : str
        How the statistic was computed.
    """

    kernel: Kernel
    operator: SteinOperator
    components: tuple[Component, ...]
    strongest: Component
    route: str

    @classmethod
    def of(
        cls,
        probes: list[Probe],
        test: str,
        sample: Sample,
        other: Model | Sample,
        statistic: float,
        kernel: Kernel,
        operator: SteinOperator,
        route: str,
    ) -> Self:
        verdict = joint_verdict([probe.form for probe in probes], [probe.weight for probe in probes])
        components = tuple(
            Component(
                probe.scale, probe.order, probe.bandwidth, probe.form.whitened, probe.form.observed, float(p)
            )
            for probe, p in zip(probes, verdict.pvalues, strict=True)
        )
        # Where the resamples cannot rank the scales, the surest effect does.
        index = max(verdict.strongest, key=lambda i: effect_size(probes[i].standardized)[1])
        best = probes[index]
        return cls(
            test=test,
            statistic=statistic,
            kernel=kernel,
            operator=operator,
            components=components,
            strongest=components[index],
            route=route,
            **common_fields(sample, other, verdict, best.form, best.standardized),
        )

    def _details(self) -> list[str]:
        scale = "strongest scale" if len(self.components) > 1 else "kernel"
        return [f"{scale}: {self.strongest}", f"statistic: {self.statistic:.5g}, by {self.route}"]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the strongest component's null distribution, and where the data fall in it."""
        return plot_null(self.null, self.strongest.statistic, self.pvalue, f"statistic: {self.strongest}", ax)
