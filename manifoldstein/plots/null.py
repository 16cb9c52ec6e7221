"""The null distribution with the observed statistic."""

from typing import TYPE_CHECKING

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.plots.canvas import axes_or_new, without_tex

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_null(null: Array, observed: float, pvalue: float, label: str, ax: "Axes | None") -> "Axes":
    """A histogram of the resampled statistics, on a log axis if the data lie far beyond them."""
    ax = axes_or_new(ax, 6, 3.5)
    far = observed > 3 * null.max() and null.min() > 0
    edges = (np.geomspace if far else np.linspace)(null.min(), null.max(), 30)
    ax.hist(null, bins=edges.tolist(), color="0.7", label="resamples under the null")
    ax.axvline(observed, color="C3", linewidth=2, label=f"the data (p = {pvalue:.3g})")
    ax.set(xscale="log" if far else "linear", xlabel=label, ylabel="count")
    ax.legend(frameon=False)
    return without_tex(ax)
