"""What the tests return."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.kernels import Kernel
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
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return repr(value) if isinstance(value, Kernel | SteinOperator) else value


@dataclass(frozen=True, repr=False, eq=False)
class Record:
    def to_dict(self) -> dict[str, Any]:
        """The fields that are not only for plots, in types that JSON can hold."""
        listed = (item.name for item in fields(self) if item.metadata.get("listed", True))
        return {name: _plain(getattr(self, name)) for name in listed}


@dataclass(frozen=True)
class Component(Record):
    """One scale of a test. Its p-value does not allow for the other scales."""

    scale: str  # "broad", "middle", "fine", "tail", or "given" for the caller's kernel
    order: int
    bandwidth: float | None
    whitened: bool
    statistic: float
    pvalue: float
    name: str = "kernel"
    kind: str | None = None  # of the misfit that it shows

    def __str__(self) -> str:
        if self.name != "kernel":
            return self.name
        details = [f"order {self.order}"]
        details += [] if self.bandwidth is None else [f"bandwidth {self.bandwidth:.3g}"]
        details += ["whitened"] if self.whitened else []
        return f"{self.scale} ({', '.join(details)})"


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
    pvalue_error : float
        The standard deviation of the p-value over seeds, roughly.
    pvalue_if_independent : float or None
        Where the rows were taken as a series, the p-value if they are independent after all.
    effect : Effect
    detectable : float or None
        If the p-value is above 0.05, the size of a broad misfit that these rows would have shown four
        times in five, in the units of `effect`.
    notes : tuple of str
        What was assumed, and what could not be checked.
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
    pvalue_error: float | None = None
    pvalue_if_independent: float | None = None
    detectable: float | None = None
    notes: tuple[str, ...] = ()

    def _details(self) -> list[str]:
        return []

    def __repr__(self) -> str:
        error = f" ± {self.pvalue_error:.1g}" if self.pvalue_error and self.pvalue > 0.002 else ""
        lines = [
            f"against: {self.against}",
            f"p-value: {self.pvalue:.3g}{error}",
            f"effect size: {self.effect}",
        ]
        if self.detectable:
            lines.append(f"these rows would likely have shown an effect of {self.detectable:.2g} or more")
        lines += [
            *self._details(),
            f"calibration: {self.calibration}",
            *(f"note: {note}" for note in self.notes),
        ]
        return "\n  ".join([f"{self.test} of {self.n} points on {self.manifold}", *lines])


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
    kind : str or None
        If the p-value is at most 0.05, the kind of misfit that spoke most clearly: "place", "spread",
        "shape", "tails" or "fine structure".

    Examples
    --------
    >>> import manifoldstein as ms
    >>> result = ms.ksd_test(ms.VonMises(1, 4).sample(100, rng=0), ms.VonMises(0.5, 4), rng=0)
    >>> result.kind, result.n, sorted(result.to_dict()["effect"])
    ('place', 100, ['high', 'low', 'size'])
    """

    kernel: Kernel
    operator: SteinOperator
    components: tuple[Component, ...]
    strongest: Component
    route: str
    kind: str | None = None

    def _details(self) -> list[str]:
        lines = [f"kind of misfit: {self.kind}"] if self.kind else []
        label = "strongest component" if len(self.components) > 1 else "kernel"
        return [*lines, f"{label}: {self.strongest}", f"statistic: {self.statistic:.5g}, by {self.route}"]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the strongest component's null distribution, and where the data fall in it."""
        return plot_null(self.null, self.strongest.statistic, self.pvalue, f"statistic: {self.strongest}", ax)
