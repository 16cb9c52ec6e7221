"""The one place where matplotlib is started."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_or_new(ax: "Axes | None", width: float, height: float) -> "Axes":
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def without_tex(ax: "Axes") -> "Axes":
    """Keep the text within `ax` from LaTeX, which under text.usetex fails on %, α or a name with a _."""
    from matplotlib.text import Text

    for text in ax.findobj(Text):
        text.set_usetex(False)
    return ax
