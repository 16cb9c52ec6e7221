"""The ranking of coordinates."""

from typing import TYPE_CHECKING

from manifoldstein.plots.canvas import axes_or_new, without_tex

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 15


def plot_ranking(ranking: tuple[tuple[str, float], ...], title: str, ax: "Axes | None") -> "Axes":
    names, shares = zip(*ranking[:MOST_BARS], strict=True)
    ax = axes_or_new(ax, 6, 1.3 + 0.25 * len(names))
    ax.barh(range(len(names)), shares, color="C0")
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.invert_yaxis()
    ax.set(title=title, xlabel="share in the most telling features")
    return without_tex(ax)
