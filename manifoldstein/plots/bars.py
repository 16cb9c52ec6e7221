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


def plot_counts(counts: list[tuple[float, float]], title: str, ax: "Axes | None") -> "Axes":
    """The observed and the expected count of each region."""
    counts = counts[:MOST_BARS]
    ax = axes_or_new(ax, 6, 1.6 + 0.35 * len(counts))
    ax.set(title=title, xlabel="points")
    ax.set_yticks(range(len(counts)), [f"region {index + 1}" for index in range(len(counts))])
    if not counts:
        ax.text(0.5, 0.5, "no region is significant", ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()
        return without_tex(ax)
    observed, expected = zip(*counts, strict=True)
    ax.barh(range(len(counts)), observed, -0.4, align="edge", color="0.2", label="observed")
    ax.barh(range(len(counts)), expected, 0.4, align="edge", color="0.7", label="expected")
    ax.invert_yaxis()
    ax.legend(frameon=False)
    return without_tex(ax)
