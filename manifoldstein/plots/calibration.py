"""Pictures of how rows lie in their own laws."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.plots.canvas import axes_or_new, without_tex

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

KOLMOGOROV = 1.358  # the 95% point of √n times the largest gap
UNIT = "standard deviations"


@dataclass(frozen=True)
class Pictures:
    """All that is drawn, for up to some thousands of rows."""

    levels: Array | None  # the probability of the smallest predicted region that holds each row
    names: tuple[str, ...]
    residuals: Array  # (names, 1 or 2, rows): of the data, and of one draw a row if there are any
    along: dict[str, Array]
    weights: Array


def plot_coverage(pictures: Pictures, ax: "Axes | None") -> "Axes":
    if pictures.levels is None:
        raise ValueError("Coverage needs draws from the laws, and this test had only their scores.")
    ax, weights, grid = axes_or_new(ax, 4, 3.8), pictures.weights, np.linspace(0, 1, 101)
    reach = KOLMOGOROV * np.sqrt(weights @ weights) / weights.sum()
    low, high = np.clip([grid - reach, grid + reach], 0, 1)
    ax.fill_between(grid, low, high, color="0.87", label="95% band, for independent rows")
    ax.plot(grid, grid, color="0.5", linewidth=0.8)
    ax.plot(grid, (pictures.levels <= grid[:, None]) @ weights / weights.sum(), color="C3", label="the data")
    ax.set(
        xlabel="probability of the predicted region", ylabel="share of rows inside", xlim=(0, 1), ylim=(0, 1)
    )
    ax.legend(frameon=False, loc="upper left", fontsize="small")
    return without_tex(ax)


def plot_residuals(pictures: Pictures, ax: "Axes | None") -> "Axes":
    ax, residuals, weights = axes_or_new(ax, 4, 3.8), pictures.residuals, pictures.weights
    has_draws = residuals.shape[1] > 1
    if len(residuals) == 1:
        edges = np.histogram_bin_edges(residuals, min(40, 5 + len(weights) // 15)).tolist()
        if has_draws:
            ax.hist(residuals[0, 1], edges, density=True, color="0.8", label="draws from the laws")
        ax.hist(
            residuals[0, 0],
            edges,
            weights=weights,
            density=True,
            histtype="step",
            color="C3",
            label="the data",
        )
        ax.set(xlabel=f"{pictures.names[0]}, in {UNIT}", ylabel="density")
    else:
        # The two of the first three coordinates in which the data's mean or variance is furthest off.
        gaps = residuals[:, 0].mean(axis=1) ** 2 + (residuals[:, 0].var(axis=1) - 1) ** 2 / 2
        across, up = np.sort(np.argsort(-gaps[:3])[:2])
        size = np.clip(3000 / len(weights), 3, 14)
        if has_draws:
            ax.scatter(
                residuals[across, 1],
                residuals[up, 1],
                size,
                "0.75",
                linewidths=0,
                label="draws from the laws",
            )
        ax.scatter(
            residuals[across, 0],
            residuals[up, 0],
            size * weights,
            "C3",
            alpha=0.7,
            linewidths=0,
            label="the data",
        )
        ax.set(xlabel=f"{pictures.names[across]}, in {UNIT}", ylabel=pictures.names[up])
        ax.set_aspect("equal", adjustable="datalim")
    ax.legend(frameon=False, loc="upper left", fontsize="small")
    return without_tex(ax)


def _binned(values: Array, bins: Array, weights: Array) -> tuple[Array, Array]:
    """Each bin's weighted mean, and its standard error."""
    masses = np.bincount(bins, weights)
    means = np.bincount(bins, weights * values) / masses
    return means, np.sqrt(np.bincount(bins, (weights * (values - means[bins])) ** 2)) / masses


def plot_along(pictures: Pictures, covariate: Any, ax: "Axes | None") -> "Axes":
    names = list(pictures.along)
    name = names[covariate] if isinstance(covariate, int) and covariate < len(names) else covariate
    if name not in names:
        raise ValueError(f"There is no covariate {covariate!r}, only {names}.")
    kept = np.isfinite(pictures.along[name]) & (pictures.weights > 0)
    values, weights = pictures.along[name][kept], pictures.weights[kept]
    ordered, count = np.sort(values), int(np.clip(len(values) // 30, 2, 10))
    ranks = np.searchsorted(ordered, values) + np.searchsorted(
        ordered, values, side="right"
    )  # ties share a bin
    bins = np.unique(count * ranks // (2 * len(values)), return_inverse=True)[1]
    curves = dict(zip(pictures.names[:3], pictures.residuals[:, 0], strict=False))
    if pictures.levels is not None:
        curves["distance (above 0: overconfident)"] = np.sqrt(12) * (pictures.levels - 0.5)
    ax, centres = axes_or_new(ax, 5, 3.8), _binned(values, bins, weights)[0]
    ax.axhline(0, color="0.5", linewidth=0.8)
    for label, residuals in curves.items():
        means, errors = _binned(residuals[kept], bins, weights)
        ax.errorbar(centres, means, 2 * errors, marker="o", markersize=3, elinewidth=0.8, label=label)
    ax.set_xlabel(name, parse_math=False)
    ax.set_ylabel(f"mean residual, in {UNIT}")
    ax.legend(frameon=False, fontsize="small")
    return without_tex(ax)


def plot_all(pictures: Pictures) -> "Figure":
    import matplotlib.pyplot as plt

    panels = [] if pictures.levels is None else [partial(plot_coverage, pictures)]
    panels += [
        partial(plot_residuals, pictures),
        *(partial(plot_along, pictures, name) for name in pictures.along),
    ]
    columns = 2 if len(panels) in (2, 4) else min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = plt.figure(figsize=(4.2 * columns, 3.6 * rows), layout="constrained")
    for number, panel in enumerate(panels, 1):
        panel(figure.add_subplot(rows, columns, number))
    return figure
