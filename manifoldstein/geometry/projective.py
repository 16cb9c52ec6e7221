"""Axes."""

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.geometry.coefficients import Coefficients, Round, Roundness, sphere_tangent
from manifoldstein.geometry.sphere import UnitVectors


def projector_tangent(position: Array, vectors: Array) -> Array:
    """QS + SQ - 2QSQ, for projectors Q and the symmetric part S of each vector as a matrix."""
    side = round(position.shape[1] ** 0.5)
    outer, matrices = position.reshape(-1, side, side), vectors.reshape(*vectors.shape[:-1], side, side)
    half = outer @ (matrices + matrices.swapaxes(-1, -2)) @ (np.eye(side) - outer) / 2
    return np.asarray(half + half.swapaxes(-1, -2)).reshape(vectors.shape)


class Projective(UnitVectors):
    """Axes: RP^dim, the unit vectors in R^(dim + 1) with x and -x one point.

    A sample has shape (n, dim + 1), with either sign in each row. Kernels act on xxᵀ, and the metric is the
    one that this induces: twice the round one. A density must be the same at x and -x.

    Parameters
    ----------
    dim : int
        2 for lines in space, such as fold axes or the poles of planes.

    References
    ----------
    Mardia and Jupp (2000). Directional Statistics. Wiley.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> up, down = ms.Projective(2).embed([[0.6, 0, 0.8], [-0.6, 0, -0.8]])
    >>> bool((up == down).all())
    True
    """

    metric_scale = 2.0

    def to_chart(self, x: Array) -> Array:
        # The seam follows a meridian, so that the chart's vector fields do not flow through it.
        points = self.pack(x)
        return super().to_chart(np.where(points[:, :1] < 0, -points, points))

    def chart_scores(self, points: Array, scores: Array) -> Array:
        return np.where(points[:, :1] < 0, -scores, scores)

    def embed(self, x: Array) -> Array:
        points = self.pack(x)
        return flatten(points[:, :, None] * points[:, None, :])

    def aliases(self, points: Array) -> list[tuple[Array, str]]:
        return [(-points, "even on axes: it differs between x and -x")]

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        position = self.embed(points)
        outer = points[:, :, None] * sphere_tangent(points, scores)[:, None, :]
        gradient = flatten(outer + outer.transpose(0, 2, 1)) / 2
        across = (self.dim - 1) / 2
        space = Roundness(
            squared_radius=0.5, eigenvalue=self.d, overlap=(across, across), tangent_part=projector_tangent
        )
        return Round(position, gradient, np.eye(self.d).ravel() - self.d * position, space)
