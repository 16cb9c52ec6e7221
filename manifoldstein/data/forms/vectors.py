"""Points written by their coordinates."""

import numpy as np

from manifoldstein.arrays import Array, flatten, normalize, row_dot
from manifoldstein.data.forms.form import SLACK, Form, RowError
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sphere import Sphere


class Numbers(Form):
    def read(self, values: Array) -> tuple[Manifold, Array]:
        return Euclidean(values.shape[1]), values

    def write(self, points: Array) -> Array:
        return flatten(points)


def checked_lengths(values: Array, any_length: bool) -> Array:
    lengths = np.sqrt(row_dot(values, values))
    stray = ~(np.abs(lengths - 1) <= SLACK)
    # One long row among unit vectors is a mistake, and no choice of scale.
    if any_length and stray.mean() > 0.5:
        stray = (lengths == 0) | np.isinf(lengths)
    if stray.any():
        length = lengths[stray][0]
        raise RowError(stray, f"has length {length:.4g}, {'and not 1' if length else 'and so no direction'}.")
    return np.asarray(lengths)


def nonzero(values: Array) -> Array:
    """Coarse rounding can leave a row of zeros, to which every unit vector is equally near."""
    return np.where(values.any(axis=1, keepdims=True), values, np.eye(1, values.shape[1]))


class Vectors(Form):
    def to_points(self, values: Array) -> Array:
        return normalize(nonzero(values))

    def read(self, values: Array) -> tuple[Manifold, Array]:
        if values.shape[1] < 2:
            raise ValueError(f"{self.name} needs two columns or more. Choose them with --columns.")
        space = Projective if self.name == "axes" else Sphere
        return space(values.shape[1] - 1), np.divide(
            values, checked_lengths(values, any_length=True)[:, None], order="C"
        )

    def write(self, points: Array) -> Array:
        return points
