"""The result of `misfit_map`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.hypothesis.results import NOT_LISTED, Record, Result
from manifoldstein.models.model import brief
from manifoldstein.plots.bars import plot_counts
from manifoldstein.plots.null import plot_null
from manifoldstein.plots.panels import LEVEL, plot_panels, undoubled
from manifoldstein.plots.ranks import RankCurve, plot_ranks
from manifoldstein.plots.scenes import Scene

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PRINTED = 8


def _numbers(location: Any) -> list[Any]:
    if isinstance(location, tuple):
        return [number for part in location for number in _numbers(part)]
    return list(np.ravel(location).round(12).tolist())


@dataclass(frozen=True, repr=False, eq=False)
class MisfitRegion(Record):
    """A ball in which the data have significantly too many points or too few.

    Attributes
    ----------
    location : ndarray, float or tuple
        Its centre, a point of the manifold.
    radius : float
        In the distance that `MisfitMap.distance` names.
    observed : int or float
        The rows within `radius` of `location`. Weights count as scaled to a mean of 1.
    expected : float
        The share of the model's draws, or of the second sample, that lie there, times the number of rows.
    excess : bool
        Whether there are too many.
    pvalue : float
        Adjusted for all places and sizes. It is at least 0.001.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.Normal(0, 1).sample(1000, rng=0)
    >>> x = x[abs(x[:, 0]) > 0.2]
    >>> region = ms.misfit_map(x, ms.Normal(0, 1), rng=0).regions[0]
    >>> region.excess, region.observed == int((abs(x - region.location) <= region.radius).sum())
    (False, True)
    """

    location: Any
    radius: float
    observed: float
    expected: float
    excess: bool
    pvalue: float

    def __repr__(self) -> str:
        place = brief(_numbers(self.location))
        return (
            f"too {'many' if self.excess else 'few'} within {self.radius:.3g} of {place}: "
            f"{self.observed:.0f} observed, {self.expected:.1f} expected, p = {self.pvalue:.2g}"
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MisfitMap(Result):
    """The result of `misfit_map`. Its `pvalue` and `statistic` are those of the most significant ball.

    Attributes
    ----------
    regions : tuple of MisfitRegion
        Those that are significant at 5% over the whole map, the strongest first. No two of one sign overlap.
    distance : str
        What a region's radius measures.
    scales : ndarray or None
        What each coordinate of the embedding is divided by before a distance is taken, so that the
        units of Euclidean columns do not matter.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x, y = ms.VonMises(0, 4).sample(200, rng=0), ms.VonMises(1, 4).sample(300, rng=1)
    >>> result = ms.misfit_map(x, y, manifold=ms.Circle(), rng=0)
    >>> sorted({region.excess for region in result.regions}), result.distance
    ([False, True], 'angle in radians')
    """

    regions: tuple[MisfitRegion, ...]
    distance: str
    scales: Array | None
    scenes: tuple[Scene, ...] = field(metadata=NOT_LISTED)  # one for each panel; none in high dimensions
    ranks: RankCurve | None = field(metadata=NOT_LISTED)

    def _details(self) -> list[str]:
        if not self.regions:
            return [f"no region has too many points or too few, at {LEVEL:.0%} over the whole map"]
        lines = [f"region {number}: {each}" for number, each in enumerate(self.regions[:MOST_PRINTED], 1)]
        if len(self.regions) > MOST_PRINTED:
            lines.append(f"and {len(self.regions) - MOST_PRINTED} more")
        lines.append(f"radius: {self.distance}")
        if self.scales is not None:
            lines.append(f"scales: {brief(self.scales.tolist())}")
        return lines

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        kind: str = "misfit",
        stereonet: bool = False,
        axial: bool = False,
        panel: int | None = None,
    ) -> "Axes":
        """Draw the result.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
        kind : {"misfit", "counts", "qq", "null"}
            "misfit" draws the data and the regions or, in high dimensions, the regions' "counts".
            "qq" sets the rows' ranks by the model's density against uniform ones, within a band that
            holds all of a true model's curve 95% of the time. "null" shows the largest score in its
            null distribution.
        stereonet, axial, panel
            As for `LocationResult.plot`.
        """
        title = f"{self.test}, p = {self.pvalue:.3g}"
        if kind == "null":
            return plot_null(self.null, self.statistic, self.pvalue, "largest score of any ball", ax)
        if kind == "qq":
            if self.ranks is None:
                raise ValueError("Density ranks need a model with a density that is not uniform.")
            return plot_ranks(self.ranks, ax)
        if kind == "counts" or (kind == "misfit" and not self.scenes):
            return plot_counts([(each.observed, each.expected) for each in self.regions], title, ax)
        if kind == "misfit":
            panels = [each.panel() for each in (self.scenes if panel is None else [self.scenes[panel]])]
            return plot_panels(list(map(undoubled, panels)) if axial else panels, title, stereonet, ax)
        raise ValueError(f"kind must be 'misfit', 'counts', 'qq' or 'null', not {kind!r}.")
