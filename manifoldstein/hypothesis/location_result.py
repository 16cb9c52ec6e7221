"""The result of a test at locations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from manifoldstein.arrays import Array, flatten, spread_rows
from manifoldstein.calibration.design import Design
from manifoldstein.calibration.forms import Form, joint_verdict
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.hypothesis.comparison import Comparison
from manifoldstein.hypothesis.maps import Maps, local_excess, local_width
from manifoldstein.hypothesis.results import NOT_LISTED, Result, common_fields
from manifoldstein.kernels import Kernel, kernel_length
from manifoldstein.locations.search import Training
from manifoldstein.models.model import brief
from manifoldstein.plots.bars import plot_ranking
from manifoldstein.plots.null import plot_null
from manifoldstein.plots.panels import plot_panels, undoubled

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _ranking(
    manifold: Manifold, names: tuple[str, ...] | None, offsets: Array, weights: Array
) -> tuple[tuple[str, float], ...]:
    """Each coordinate's share of the weighted squared offsets, largest first."""
    shares = weights @ flatten(offsets) ** 2
    labels = names or [f"x[{', '.join(map(str, index or (0,)))}]" for index in np.ndindex(manifold.shape)]
    return tuple(
        (labels[i], float(shares[i] / (shares.sum() or 1))) for i in np.argsort(-shares, kind="stable")
    )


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
        The coordinates, by their share in how far the telling locations lie from the centre.
        For SCF, by their share in the best frequency.
    frequencies : ndarray or None
        Those of SCF, in the embedding, the most telling first.
    """

    locations: Any
    z_scores: Array | None
    ratios: Array | None
    kernel: Kernel
    ranking: tuple[tuple[str, float], ...]
    frequencies: Array | None
    maps: Maps = field(metadata=NOT_LISTED)

    @classmethod
    def of(
        cls,
        test: str,
        comparison: Comparison,
        form: Form,
        scale: float,
        locations: Array,
        kernel: Kernel,
        held_design: Callable[[], Design],
        training: Training | None,
        frequencies: Array | None = None,
    ) -> Self:
        """`scale` is the form's value over the statistic's. `held_design` gives one that can be mapped."""
        design, manifold = form.design, comparison.sample.manifold
        z_scores = ratios = None
        pilot = design.partition.pilot
        if design.partition.rows > design.data_rows:
            width = local_width(manifold, pilot, kernel_length(kernel))
            null, data, reference = local_excess(design, manifold, design.partition, locations, width)
            tiny = 1e-12 * (data + reference) + 1e-300
            z_scores, ratios, strength = null[0], (data + tiny) / (reference + tiny), null[0] ** 2
        else:
            strength = form.strengths(len(locations))
        order = np.argsort(-strength, kind="stable")
        locations, strength = (
            manifold.written_like(locations[order], comparison.sample.pilot),
            strength[order],
        )
        if z_scores is not None and ratios is not None:
            z_scores, ratios = z_scores[order], ratios[order]
        if frequencies is None:
            centre = manifold.embed(pilot[spread_rows(len(pilot), 2000)]).mean(axis=0)
            offsets, weights = manifold.uphill(locations, manifold.embed(locations) - centre), strength**2
        else:
            offsets, weights = manifold.uphill(locations[:1], frequencies[:1]), np.ones(1)
        fields = common_fields(comparison.sample, comparison.other, joint_verdict([form], [1]), form, form)
        fields["null"] = form.null / scale
        if design.data_rows < len(comparison.sample):
            fields["calibration"] += f"; tested on {design.data_rows} rows, trained on others"
        return cls(
            test=test,
            statistic=form.observed / scale,
            locations=manifold.unpack(locations),
            z_scores=z_scores,
            ratios=ratios,
            kernel=kernel,
            ranking=_ranking(manifold, comparison.sample.names, offsets, weights),
            frequencies=frequencies,
            maps=Maps(comparison, held_design, locations, kernel, training),
            **fields,
        )

    @property
    def excess(self) -> Array | None:
        """For each location, whether the data have too many points there, and not too few."""
        return None if self.z_scores is None else self.z_scores > 0

    def _details(self) -> list[str]:
        lines, places = [], self.maps.locations
        for index, place in enumerate(places[:5]):
            line = f"location {index + 1}" + f" at {brief(place.round(12).tolist())}" * (place.size <= 9)
            if self.z_scores is not None and self.ratios is not None:
                z = self.z_scores[index]
                verdict = (
                    "no clear difference" if abs(z) < 2 else "too many points" if z > 0 else "too few points"
                )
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
            lines = [undoubled(each) if axial and each.nodes.ndim == 1 else each for each in panels]
            return plot_panels(lines, title, stereonet, ax)
        if kind == "criterion":
            return plot_panels([self.maps.criterion()], title, stereonet, ax)
        raise ValueError(f"kind must be 'misfit', 'criterion', 'ranking' or 'null', not {kind!r}.")
