"""The embedding itself, whose mean gives the extrinsic mean."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.geometry.manifold import Manifold


@dataclass(frozen=True)
class Embedding(FeatureMap):
    space: Manifold
    origin: Array  # near the rows, so that sums keep their digits

    @property
    def width(self) -> int:
        return len(self.origin)

    def __call__(self, rows: Rows) -> Array:
        return np.asarray(self.space.embed(rows.points) - self.origin)
