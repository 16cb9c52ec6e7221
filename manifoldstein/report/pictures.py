"""The figures that several kinds of finding share, each with a caption made from what it draws."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import spread_rows
from manifoldstein.hypothesis.row_result import RowResult
from manifoldstein.io.data import Data
from manifoldstein.plots.null import plot_null
from manifoldstein.plots.overview import overview
from manifoldstein.plots.panels import Panel, has_contours, plot_panels, undoubled
from manifoldstein.report.finding import Figure
from manifoldstein.report.words import sentences

MOST_DRAWN = 1500  # points


def is_axial(data: Data) -> bool:
    return data.form.name == "axial-angles"


def named_for_plots(data: Data) -> Data:
    """With the names that label the axes of a torus, on which undirected angles are doubled."""
    return replace(data, names=tuple(f"2 × {name}" for name in data.names)) if is_axial(data) else data


def suits_a_net(data: Data) -> bool:
    """Declinations and inclinations are read on a net, on which those of the other hemisphere are open."""
    return data.form.name == "decinc"


def net_caption(data: Data) -> str:
    if data.form.name in ("strike-dip", "dipdir-dip"):
        return "Planes are drawn by their poles, on an equal-area net."
    if suits_a_net(data) and 0 < np.mean(data.points[:, 2] >= 0) < 1:
        return "On this equal-area net, open symbols lie in the other hemisphere."
    return ""


def data_caption(data: Data, panels: Sequence[Panel], other: str, first: str | None = None) -> str:
    """What the grey and the green of some panels are."""
    surfaces = [panel for panel in panels if panel.data.space.dim == 2]
    curves = [panel for panel in panels if panel.data.space.dim == 1]
    parts = []
    if surfaces:
        parts.append(f"Dark points are {first or 'the data'}.")
        if first is not None:
            parts.append(f"Green triangles are {other}.")
        elif any(map(has_contours, surfaces)):
            parts.append(f"Green contours hold 50% and 90% of {other}.")
    if curves:
        parts.append(f"Grey bars show {first or 'the data'}.")
        if first is not None or any(panel.density is not None for panel in curves):
            parts.append(f"The green outline shows {other}.")
    return sentences(*parts, net_caption(data))


def data_figures(data: Data, model: Any = None, name: str = "") -> list[Figure]:
    """The data, beside a model if there is one, with no claim about where they differ."""
    rows = spread_rows(len(data), MOST_DRAWN)
    if (amounts := data.weights if data.counts is None else data.counts) is not None:
        # Evenly spaced picks from the running total, so that each row is drawn as often as it counts.
        picks = (np.arange(MOST_DRAWN) + 0.5) / MOST_DRAWN * amounts.sum()
        rows = np.searchsorted(np.cumsum(amounts), picks)
    density = model.log_density if model is not None and model.has_log_density else None
    panels = overview(data.manifold, data.points[rows], named_for_plots(data).names, density)
    drawn = map(undoubled, panels) if is_axial(data) else panels
    drawings = [partial(plot_panels, [panel], "", suits_a_net(data)) for panel in drawn]
    return [Figure(drawings, data_caption(data, panels, name))] if drawings else []


def null_figure(result: Any) -> Figure:
    draw = partial(
        plot_null, result.null, result.statistic, result.pvalue, "statistic of the strongest scale"
    )
    caption = "Grey is what chance alone gives, and the red line is the data. The p-value is for all scales."
    return Figure([draw], caption)


def row_figures(result: RowResult) -> list[Figure]:
    """How the rows lie in their own laws."""
    drawings = [result.plot_residuals]
    caption = "The residuals, in each law's own frame and units: red for the data."
    if result.pictures.levels is not None:
        drawings.append(result.plot_coverage)
        caption += (
            " Grey residuals are draws from the laws. The curve shows how often the predicted regions hold "
            "their row; below the grey band, the laws are too confident."
        )
    figures = [Figure(drawings, caption)]
    if along := [partial(result.plot_along, name) for name in result.pictures.along]:
        caption = "Mean residuals in bins, with two standard errors. If the laws are right they stay near 0."
        figures.append(Figure(along, caption))
    return figures
