"""Points that are an angle and a length, such as an animal's turn and its step."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.forms import Form
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.product import Product
from manifoldstein.geometry.region import Region


@dataclass(frozen=True, kw_only=True)
class AngleAndLength(Form):
    angle: Form

    @classmethod
    def of(cls, angle: Form) -> "AngleAndLength":
        return cls("angle-length", "an angle and a length", angle=angle)

    def read(self, values: Array) -> tuple[Manifold, Array]:
        circle, angles = self.angle.read(values[:, :1])
        return Product(circle, Region.box(0, np.inf)), np.column_stack([angles, values[:, 1]])

    def write(self, points: Array) -> Array:
        return np.column_stack([self.angle.write(points[:, :1]), points[:, 1]])
