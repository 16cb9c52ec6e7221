"""The result of a test at locations."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from manifoldstein.arrays import Array
from manifoldstein.hypothesis.maps import Maps
from manifoldstein.hypothesis.results import NOT_LISTED, Result
from manifoldstein.kernels import Kernel
from manifoldstein.models.model import brief
from manifoldstein.plots.bars import plot_ranking
from manifoldstein.plots.null import plot_null
from manifoldstein.plots.panels import LEVEL, Panel, plot_panels, undoubled

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LocationResult(Result):
    """The result of `fssd_test`, `me_test` or `scf_test`.

    Attributes
    ----------
    locations : ndarray
        Points of the manifold, the most telling first.
    z_scores : ndarray or None
        By how many standard errors the tested rows are too many (positive) or too few near each
        location. None if the model cannot be sampled, since only order 0 has a sign.
    ratios : ndarray or None
        The data's density over the model's, or the second sample's, near each location.
    kernel : Kernel
        The kernel of the features. "Near" is its bandwidth, or less if that is wide.
    ranking : tuple of (str, float)
        The coordinates, by their share in how the data's mean near the locations differs from the model's
        or the second sample's. Without draws, by how far the telling locations lie from the centre. For
        SCF, by their share in the best frequency.
    frequencies : ndarray or None
        Those of SCF, in the embedding, the most telling first.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.Mixture([ms.VonMises(0, 2), ms.VonMises(2, 100)], [0.8, 0.2]).sample(500, rng=0)
    >>> result = ms.me_test(x, ms.VonMises(0, 2), rng=0)
    >>> round(result.locations[0]), bool(result.excess[0])
    (2, True)
    """

    locations: Any
    z_scores: Array | None
    ratios: Array | None
    kernel: Kernel
    ranking: tuple[tuple[str, float], ...]
    frequencies: Array | None
    maps: Maps = field(metadata=NOT_LISTED)

    @property
    def excess(self) -> Array | None:
        """For each location, whether the data have too many points there, and not too few."""
        return None if self.z_scores is None else self.z_scores > 0

    @property
    def significant(self) -> Array:
        """For each location, whether the test rejects at 5% and its z-score passes Bonferroni's bound.

        With no z-scores only the first location counts.
        """
        count = len(self.maps.locations)
        if self.z_scores is None:
            return np.asarray((self.pvalue <= LEVEL) & (np.arange(count) == 0))
        return np.asarray((self.pvalue <= LEVEL) & (np.abs(self.z_scores) > -ndtri(LEVEL / 2 / count)))

    def _as_judged(self, panel: Panel) -> Panel:
        """With the significant locations, which come first, and with regions only if the test rejects."""
        panel = replace(panel, locations=panel.locations[: self.significant.sum()])
        return panel if self.pvalue <= LEVEL or panel.threshold is None else replace(panel, threshold=np.inf)

    def _details(self) -> list[str]:
        lines, places = [], self.maps.locations
        for index, place in enumerate(places[:5]):
            line = f"location {index + 1}"
            if place.size <= 9:
                line += f" at {brief(place.round(12).tolist())}"
            if self.z_scores is not None and self.ratios is not None:
                z = self.z_scores[index]
                verdict = "too many points" if z > 0 else "too few points"
                if not self.significant[index]:
                    verdict = "no clear difference"
                line += f": {verdict} (z = {z:.1f}, density ratio {self.ratios[index]:.2g})"
            lines.append(line)
        if not self.maps.views:
            top = ", ".join(f"{name} ({share:.0%})" for name, share in self.ranking[:5])
            lines.append(f"most telling coordinates: {top}")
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
        kind : {"misfit", "criterion", "ranking", "null"}
            "misfit" maps where the data are too many and too few or, in high dimensions, gives the
            "ranking" of the coordinates. "criterion" maps the training criterion over a second
            location, with the first held. "null" shows the statistic in its null distribution.
        stereonet : bool
            Draw directions as declination and inclination (x north, y east, z down), and not on a map.
        axial : bool
            Draw points of the circle as the undirected lines whose doubled angles they are.
        panel : int, optional
            Draw only this one of the misfit's panels, counted from 0.
        """
        title = f"{self.test}, p = {self.pvalue:.3g}"
        if kind == "null":
            return plot_null(self.null, self.statistic, self.pvalue, "statistic", ax)
        if kind == "ranking" or (kind == "misfit" and not self.maps.views):
            return plot_ranking(self.ranking, title, ax)
        if kind == "misfit":
            panels = self.maps.misfit if panel is None else [self.maps.misfit[panel]]
            panels = list(map(self._as_judged, panels))
            return plot_panels(list(map(undoubled, panels)) if axial else panels, title, stereonet, ax)
        if kind == "criterion":
            return plot_panels([self.maps.criterion()], title, stereonet, ax)
        raise ValueError(f"kind must be 'misfit', 'criterion', 'ranking' or 'null', not {kind!r}.")
