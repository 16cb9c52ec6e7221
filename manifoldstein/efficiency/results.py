"""Slopes and efficiencies, as the calculator returns them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.hypothesis.results import Record
from manifoldstein.kernels import Kernel
from manifoldstein.plots.curves import plot_efficiency
from manifoldstein.stein.operators import SteinOperator

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLES = {"ksd": "mKSD", "linear_ksd": "linear-time KSD", "fssd": "mFSSD", "me": "ME", "scf": "SCF"}


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Record):
    value: float
    standard_error: float

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else repr(self)

    @property
    def _figure(self) -> str:
        return f"{self.value:.5g} ± {self.standard_error:.2g}"


@dataclass(frozen=True, repr=False, eq=False)
class Slope(Estimate):
    """An approximate Bahadur slope c: with n points, the p-value is about exp(-n·c/2).

    Attributes
    ----------
    value, standard_error : float
        By quadrature, the error is the change from the next coarser rule.
    method : str
    test, operator, kernel, locations
        What the slope is of, with all that was left open filled in.
    """

    method: str
    test: str
    operator: SteinOperator
    kernel: Kernel
    locations: Any

    @property
    def name(self) -> str:
        return TITLES[self.test] + f" ({self.operator})" * (self.test not in ("me", "scf"))

    def __repr__(self) -> str:
        return f"Bahadur slope of {self.name}: {self._figure}\n  kernel: {self.kernel}\n  by {self.method}"


@dataclass(frozen=True, repr=False, eq=False)
class Efficiency(Estimate):
    """The ratio of two `slopes`. Above 1, the first test needs fewer points for a given p-value."""

    slopes: tuple[Slope, Slope]

    @property
    def name(self) -> str:
        return " over ".join(slope.name for slope in self.slopes)

    def __repr__(self) -> str:
        lines = [f"{slope.name}: slope {slope._figure}, by {slope.method}" for slope in self.slopes]
        return "\n  ".join([f"Bahadur efficiency: {self._figure}", *lines])


@dataclass(frozen=True, repr=False, eq=False)
class EfficiencyCurve(Record):
    """The `efficiencies` along a path of alternatives, one for each of the parameter's `values`."""

    parameter: str
    values: Array
    efficiencies: tuple[Efficiency, ...]

    def __repr__(self) -> str:
        pairs = zip(self.values, self.efficiencies, strict=True)
        lines = [f"{self.parameter} = {value:.4g}: {each._figure}" for value, each in pairs]
        return "\n  ".join([f"Bahadur efficiency of {self.efficiencies[0].name}", *lines])

    def plot(self, ax: "Axes | None" = None, label: str | None = None) -> "Axes":
        """Draw the efficiency, with bars of two standard errors."""
        ratios, errors = np.transpose([(each.value, each.standard_error) for each in self.efficiencies])
        label = label or self.efficiencies[0].name
        return plot_efficiency(self.values, ratios, 2 * errors, label, self.parameter, ax)
