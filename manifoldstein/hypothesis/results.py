"""What the tests return."""

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any

from manifoldstein.arrays import Array
from manifoldstein.kernels import Kernel
from manifoldstein.plots.null import plot_null
from manifoldstein.stein.operators import SteinOperator

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Component:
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
class Effect:
    """By how many standard deviations the data shift the most telling test function.

    `low` and `high` bound an approximate 95% interval. Unlike a p-value, `size` does not grow with n.
    """

    size: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.size:.2g} (95% interval {self.low:.2g} to {self.high:.2g})"


def _plain(value: Any) -> Any:
    if isinstance(value, Component | Effect):
        return asdict(value)
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return repr(value) if isinstance(value, Kernel | SteinOperator) else value


@dataclass(frozen=True, repr=False, eq=False)
class KSDResult:
    """The result of `ksd_test`.

    Attributes
    ----------
    statistic : float
        n times `ksd` for `kernel` and `operator`.
    pvalue : float
        One p-value for all the components together.
    effect : Effect
    components : tuple of Component
    strongest : Component
        The component with the most evidence.
    null : ndarray
        The strongest component's statistic in each resample under the model.
    parameters : dict
        The model's parameters, as given or as fitted.
    calibration, route : str
        How the p-value and the statistic were computed.
    """

    statistic: float
    pvalue: float
    n: int
    manifold: str
    model: str
    parameters: dict[str, Any]
    kernel: Kernel
    operator: SteinOperator
    effect: Effect
    components: tuple[Component, ...]
    strongest: Component
    calibration: str
    route: str
    null: Array

    def __repr__(self) -> str:
        scale = "strongest scale" if len(self.components) > 1 else "kernel"
        return "\n".join(
            [
                f"Kernel Stein test of {self.n} points on {self.manifold}",
                f"  model: {self.model}",
                f"  p-value: {self.pvalue:.3g}",
                f"  effect size: {self.effect}",
                f"  {scale}: {self.strongest}",
                f"  statistic: {self.statistic:.5g}, by {self.route}",
                f"  calibration: {self.calibration}",
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        """Every field but `null`, in types that JSON can hold."""
        return {item.name: _plain(getattr(self, item.name)) for item in fields(self) if item.name != "null"}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the strongest component's null distribution, and where the data fall in it."""
        return plot_null(self.null, self.strongest.statistic, self.pvalue, f"statistic: {self.strongest}", ax)
