"""Where data depart from a model or from a second sample: the regions of a misfit map."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.geometry.torus import Torus
from manifoldstein.hypothesis.misfit_result import MisfitMap, MisfitRegion
from manifoldstein.io.data import Data
from manifoldstein.plots.scenes import MOST_NUMBERED
from manifoldstein.report import references
from manifoldstein.report.finding import Figure, Method, Section
from manifoldstein.report.pictures import data_caption, is_axial, suits_a_net
from manifoldstein.report.quantities import angle_text, angle_value, row_of, row_text
from manifoldstein.report.words import LEVEL, count_text, pvalue_text, sentences

MOST_COLUMNS = 9  # of a centre that is written out
METHOD = Method(
    "Regions with too many or too few points were sought by a scan over balls of many sizes "
    f"({references.KULLDORFF}), with p-values adjusted for all places and sizes.",
    (references.KULLDORFF,),
)


def _radius_is_angle(data: Data) -> bool:
    space = data.manifold
    is_turn = isinstance(space, SpecialOrthogonal) and space.d <= 3
    return is_turn or isinstance(space, Torus | Sphere | Projective | Orientations)


def _centre_text(data: Data, row: list[float]) -> str:
    """In many columns, those in which the centre lies furthest from the data's mean."""
    if len(row) <= MOST_COLUMNS:
        return row_text(data, row)
    values = data.form.write(data.points[:: 1 + len(data) // 2000])
    gaps = np.abs(row - values.mean(axis=0)) / np.where(values.std(axis=0) > 0, values.std(axis=0), np.inf)
    return ", ".join(f"{data.names[column]} {row[column]:.3g}" for column in np.argsort(-gaps)[:4]) + ", …"


@dataclass(frozen=True)
class Places:
    """A map of the data against `other`, or why there is none."""

    data: Data
    found: MisfitMap | str
    other: str  # the model or the second sample, as a sentence names it
    first: str | None = None  # the name of the data, if they are one of two samples

    def _radius(self, found: MisfitMap, region: MisfitRegion) -> str:
        if _radius_is_angle(self.data):
            return angle_text(self.data, region.radius)
        if isinstance(self.data.manifold, Euclidean) and self.data.manifold.dim <= 3:
            reach = region.radius * (np.ones(1) if found.scales is None else found.scales)
            return " by ".join(f"{each:.3g}" for each in reach)
        return f"{region.radius:.3g}"

    def _row(self, found: MisfitMap, number: int, region: MisfitRegion) -> dict[str, str]:
        return {
            "region": f"{number}: too {'many' if region.excess else 'few'}",
            "centre": _centre_text(self.data, row_of(self.data, region.location)),
            "radius": self._radius(found, region),
            "observed": f"{region.observed:.0f}",
            "expected": f"{region.expected:.1f}",
            "p-value": pvalue_text(region.pvalue),
        }

    def _map_caption(self, found: MisfitMap) -> str:
        if not found.scenes:
            return "The observed and the expected number of points in each region."
        panels = [scene.bare for scene in found.scenes]
        shown = data_caption(self.data, panels, self.other, self.first)
        if not found.regions:
            return f"{shown} Nothing is marked, because no region is significant."
        discs = found.scenes[0].discs
        parts = [shown, "The regions are numbered as in the table."]
        if any(disc.excess for disc in discs):
            parts.append("Red ones have too many points.")
        if not all(disc.excess for disc in discs):
            parts.append("Blue ones have too few points.")
        if suits_a_net(self.data):
            parts.append("A part that lies in the other hemisphere is dashed.")
        if len(discs) < len(found.regions):
            parts.append(f"Only the first {count_text(len(discs))} are drawn.")
        if len(panels) > 1:
            parts.append("Each panel shows a part of each point, and so only the regions' shadows.")
        return sentences(*parts)

    def _figures(self, found: MisfitMap) -> list[Figure]:
        draw = partial(found.plot, stereonet=suits_a_net(self.data), axial=is_axial(self.data))
        drawings = [partial(draw, panel=number) for number in range(len(found.scenes))]
        if not drawings and found.regions:
            drawings = [partial(found.plot, kind="counts")]
        figures = [Figure(drawings, self._map_caption(found))] if drawings else []
        if found.ranks is not None:
            curve = found.ranks
            leaves = ((curve.observed < curve.low) | (curve.observed > curve.high)).any()
            course = "leaves it at the red points" if leaves else "stays within it"
            caption = (
                "A Q-Q plot of how deep each point lies in the model. Below the diagonal, the data reach "
                "further into the tails than the model does. A true model's curve stays within the grey band "
                f"95% of the time, and this one {course}."
            )
            figures.append(Figure([partial(found.plot, kind="qq")], caption))
        return figures

    def section(self, is_rejected: bool) -> Section:
        heading = f"Where do the data depart from {self.other}?"
        if self.first is not None:
            heading = f"Where does {self.first} differ from {self.other}?"
        found, lines = self.found, []
        if isinstance(found, str):
            return Section(heading, [f"These rows cannot show where. {found}"], page_only=not is_rejected)
        if not found.regions:
            lines.append(f"No region has too many points or too few, at {LEVEL:.0%} over the whole map.")
            if is_rejected:
                lines[0] += " The test saw more than any one region shows."
        elif not is_rejected:
            lines.append(
                "The test found no difference. This map is a second look, with its own 5% of false alarms."
            )
        if found.regions and self.first is not None:
            lines.append(
                f"The points of {self.first} are counted, and those of {self.other} say what to expect."
            )
        shown = found.regions[:MOST_NUMBERED]
        remarks = []
        if len(found.regions) > len(shown):
            remarks.append(f"There are {len(found.regions) - len(shown)} more, which --json lists.")
        if shown and found.scales is None and not _radius_is_angle(self.data):
            remarks.append(f"The radius is a {found.distance}.")
        if shown and found.scales is not None:
            remarks.append(
                "Each region is a ball, with every column of plain numbers scaled by its own spread."
            )
        return Section(
            heading,
            lines,
            [self._row(found, number, region) for number, region in enumerate(shown, 1)],
            "The p-values allow for the search over all places and sizes. None is below 0.001.",
            remarks,
            self._figures(found),
            page_only=not is_rejected,
        )

    def _entry(self, region: MisfitRegion) -> dict[str, Any]:
        return {
            "at": row_of(self.data, region.location),
            "radius": angle_value(self.data, region.radius) if _radius_is_angle(self.data) else region.radius,
            "observed": region.observed,
            "expected": region.expected,
            "excess": region.excess,
            "pvalue": region.pvalue,
            "z": float(ndtri(region.pvalue / 2)) * (-1 if region.excess else 1),
            "ratio": (region.observed + 0.5) / (region.expected + 0.5),
        }

    def fields(self) -> dict[str, Any]:
        if isinstance(self.found, str):
            return {}
        scales = {} if self.found.scales is None else {"scales": self.found.scales.tolist()}
        return {"locations": list(map(self._entry, self.found.regions))} | scales
