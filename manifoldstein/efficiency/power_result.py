"""Rejection rates with their intervals, and the sample size that a power needs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

from manifoldstein.arrays import Array
from manifoldstein.hypothesis.results import Record
from manifoldstein.plots.curves import plot_power

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SampleSize(NamedTuple):
    """Where a power curve reaches its target, and where the two ends of its intervals do.

    Each is the first size if the target was met there already, and infinite if it was never met.
    """

    n: float
    low: float
    high: float


def require_share(value: Any, name: str) -> float:
    if not isinstance(value, float) or not 0 < value < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}.")
    return value


def _crossing(sizes: Array, rates: Array, target: float, trials: int) -> float:
    """Between two sizes, the probit of the power is taken to be linear in √n, as it is for a z-test."""
    below = np.flatnonzero(rates < target)
    if not len(below):
        return float(sizes[0])
    if below[-1] == len(sizes) - 1:
        return np.inf
    ends = slice(below[-1], below[-1] + 2)
    probits = ndtri(np.clip(rates[ends], 0.25 / trials, 1 - 0.25 / trials))
    return float(np.ceil(np.interp(ndtri(target), probits, np.sqrt(sizes[ends])) ** 2 - 1e-9))


@dataclass(frozen=True, repr=False, eq=False)
class PowerResult(Record):
    """The result of `power`.

    Attributes
    ----------
    tests : tuple of str
    parameter : str
        "n", or the name of the parameter that varies.
    values : ndarray
    pvalues : ndarray, shape (tests, values, trials)
        NaN where a test refused a sample. That counts as not rejected.
    alpha, target : float
    """

    tests: tuple[str, ...]
    parameter: str
    values: Array
    pvalues: Array
    alpha: float
    target: float

    @property
    def trials(self) -> int:
        return int(self.pvalues.shape[2])

    @property
    def rates(self) -> Array:
        """The shares rejected, shape (tests, values)."""
        return np.asarray(np.mean(self.pvalues <= self.alpha, axis=2))

    @property
    def intervals(self) -> Array:
        """The two ends of the rates' 95% Clopper-Pearson intervals, shape (2, tests, values)."""
        hits = np.sum(self.pvalues <= self.alpha, axis=2)
        misses = self.trials - hits
        low, shortfall = (
            np.where(k > 0, betaincinv(np.maximum(k, 1), self.trials - k + 1, 0.025), 0)
            for k in (hits, misses)
        )
        return np.stack([low, 1 - shortfall])

    def _curves(self) -> dict[str, Array]:
        return dict(zip(self.tests, np.stack([self.rates, *self.intervals], axis=1), strict=True))

    def sample_size(self, target: float | None = None) -> dict[str, SampleSize]:
        """For each test, the n at which its power reaches `target`, by default that of the study."""
        if self.parameter != "n":
            raise ValueError(f"This study varies {self.parameter}, not n. Run one without values=.")
        wanted = require_share(self.target if target is None else target, "target")
        return {
            name: SampleSize(
                *(_crossing(self.values, each, wanted, self.trials) for each in (rate, high, low))
            )
            for name, (rate, low, high) in self._curves().items()
        }

    def _needed(self, size: SampleSize) -> str:
        if size.n == np.inf:
            return f"over {self.values[-1]}"
        if size.n == self.values[0]:
            return f"at most {size.n:.0f}"
        high = f"over {self.values[-1]}" if size.high == np.inf else f"{size.high:.0f}"
        return f"{size.n:.0f} ({size.low:.0f} to {high})"

    def __repr__(self) -> str:
        columns = [[self.parameter, *(f"{value:g}" for value in self.values)]]
        for name, curve in self._curves().items():
            columns.append([name, *(f"{rate:.3f} ({low:.2f} to {high:.2f})" for rate, low, high in curve.T)])
        if self.parameter == "n" and len(self.values) > 1:
            needed = [f"n for {self.target:g}", *map(self._needed, self.sample_size().values())]
            columns = [[*column, last] for column, last in zip(columns, needed, strict=True)]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        lines = ["   ".join(row).rstrip() for row in zip(*padded, strict=True)]
        for name, refused in zip(self.tests, np.isnan(self.pvalues).sum(axis=(1, 2)), strict=True):
            lines += [f"{name} refused {refused} of the samples, which count as not rejected"] * bool(refused)
        title = f"Share of {self.trials} trials rejected at level {self.alpha:g}, with 95% intervals"
        return "\n  ".join([title, *lines])

    def to_dict(self) -> dict[str, Any]:
        """The rates, intervals and counts of refusals in place of the p-values, in types for JSON."""
        plain = {name: value for name, value in super().to_dict().items() if name != "pvalues"}
        refused = np.isnan(self.pvalues).sum(axis=2)
        arrays = {"rates": self.rates, "intervals": self.intervals, "refused": refused}
        return plain | {"trials": self.trials} | {name: array.tolist() for name, array in arrays.items()}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each test's power curve, with its intervals."""
        return plot_power(self.values, self._curves(), self.alpha, self.parameter, ax)
