"""One column of a table against another."""

from typing import TYPE_CHECKING

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.plots.canvas import axes_or_new, without_tex

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_pair(across: Array, up: Array, names: tuple[str, str], ax: "Axes | None") -> "Axes":
    ax = axes_or_new(ax, 5, 4.5)
    ax.scatter(across, up, np.clip(2500 / len(up), 4, 14), "0.15", alpha=0.6, linewidths=0)
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    return without_tex(ax)
