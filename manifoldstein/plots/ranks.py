"""The Q-Q plot of density ranks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.plots.canvas import axes_or_new, without_tex

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class RankCurve:
    """Shares of points that lie below each of some levels of the model's density."""

    expected: Array  # of the model's draws: the density rank
    observed: Array
    low: Array  # the band that holds all of a true model's curve 95% of the time
    high: Array
    pvalue: float


def plot_ranks(curve: RankCurve, ax: "Axes | None") -> "Axes":
    ax = axes_or_new(ax, 5, 5)
    ranks, shares, low, high = (
        np.r_[0, each, 1] for each in (curve.expected, curve.observed, curve.low, curve.high)
    )
    ax.fill_betweenx(ranks, low, high, color="0.85", label="95% band for the whole curve")
    ax.plot([0, 1], [0, 1], color="0.5", linestyle=":", linewidth=1)
    ax.plot(shares, ranks, color="0.1", label="the data")
    outside = (shares < low) | (shares > high)
    if outside.any():
        ax.plot(shares[outside], ranks[outside], "o", color="C3", markersize=4, label="outside the band")
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", title=f"Density ranks, p = {curve.pvalue:.3g}")
    ax.set(xlabel="quantile of a true model's ranks", ylabel="the data's rank: 0 in the tails, 1 at the mode")
    ax.legend(frameon=False, loc="upper left")
    return without_tex(ax)
