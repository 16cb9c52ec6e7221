"""Efficiency and power along a parameter, each with its intervals."""

from typing import TYPE_CHECKING

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.plots.canvas import axes_or_new, without_tex

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARKERS = "os^vD<>P"  # so that curves differ in more than colour


def _curve(ax: "Axes", x: Array, y: Array, low: Array, high: Array, label: str) -> None:
    marker = MARKERS[len(ax.get_legend_handles_labels()[1]) % len(MARKERS)]
    order = np.argsort(x)
    (line,) = ax.plot(x[order], y[order], marker=marker, markersize=4, label=label)
    ax.vlines(x, low, high, color=line.get_color(), alpha=0.45, linewidth=1.2)


def _finish(ax: "Axes", reference: float, x: Array, xlabel: str, ylabel: str) -> "Axes":
    ax.axhline(reference, color="0.5", linestyle=":", linewidth=1)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    if x.max() >= 16 * x.min() > 0:
        ax.set_xscale("log")
        ticks = np.outer(10.0 ** np.arange(np.floor(np.log10(x.min())), np.log10(x.max()) + 1), [1, 2, 5])
        ticks = ticks[(ticks >= x.min()) & (ticks <= x.max())][:: 1 + 2 * (x.max() > 2000 * x.min())]
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.minorticks_off()
    ax.legend(frameon=False)
    return without_tex(ax)


def plot_efficiency(x: Array, y: Array, margin: Array, label: str, xlabel: str, ax: "Axes | None") -> "Axes":
    ax = axes_or_new(ax, 6, 3.8)
    _curve(ax, x, y, y - margin, y + margin, label)
    return _finish(ax, 1, x, xlabel, "Bahadur efficiency")


def plot_power(x: Array, curves: dict[str, Array], alpha: float, xlabel: str, ax: "Axes | None") -> "Axes":
    """Each curve has three rows: the rates, and the lower and upper ends of their intervals."""
    ax = axes_or_new(ax, 6, 3.8)
    for name, (rate, low, high) in curves.items():
        _curve(ax, x, rate, low, high, name)
    ax.set_ylim(-0.03, 1.03)
    return _finish(ax, alpha, x, xlabel, f"share rejected at α = {alpha:g}")
