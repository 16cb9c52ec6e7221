"""Regions that are balls, as a panel."""

from dataclasses import dataclass, replace

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.distances import Distance, distance_on
from manifoldstein.plots.panels import Marks, Panel
from manifoldstein.plots.views import finer

MOST_NUMBERED = 8


def smoothed(points: Array, nodes: Array, distance: Distance) -> Array:
    """The density of some draws at the nodes, up to a constant, for drawing its contours."""
    gaps = distance.gaps(nodes, points[:2000]).astype(np.float32)
    width = np.quantile(distance.gaps(points[:200], points[:200]), 0.08 if distance.manifold.dim > 1 else 0.2)
    density = np.exp(-np.minimum(gaps / np.float32(width + 1e-30), 50)).sum(axis=1)
    return np.asarray(density / density.max())


@dataclass(frozen=True)
class Disc:
    centres: Array  # several in a pole figure
    radius: float
    excess: bool


@dataclass(frozen=True)
class Scene:
    """A panel, and the discs that are marked on it when it is drawn."""

    bare: Panel
    discs: tuple[Disc, ...]
    scales: Array | None

    def panel(self) -> Panel:
        space = self.bare.data.space
        nodes, distance = finer(space, self.bare.nodes), distance_on(space, self.scales)
        many, few = np.full((2, len(nodes)), -1.0)
        for disc in self.discs:
            depth = 1 - distance(nodes, disc.centres).min(axis=1) / (disc.radius + 1e-300)
            side = many if disc.excess else few
            np.maximum(side, depth, out=side)
        locations = np.array([disc.centres[0] for disc in self.discs[:MOST_NUMBERED]])
        return replace(
            self.bare, locations=locations.reshape(-1, *space.shape), marks=Marks(nodes, many, few)
        )
