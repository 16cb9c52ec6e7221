"""What spheres, axes, Stiefel manifolds and rotations share: k orthonormal columns in R^d."""

import numpy as np

from manifoldstein.arrays import Array, flatten, normalize
from manifoldstein.geometry.manifold import Submanifold


def _turn(frames: Array, row: int, angle: Array) -> None:
    """Rotate coordinate `row + 1` towards coordinate `row`, in place."""
    cos, sin = np.cos(angle)[:, None], np.sin(angle)[:, None]
    upper, lower = frames[:, row], frames[:, row + 1]
    frames[:, row], frames[:, row + 1] = cos * upper + sin * lower, cos * lower - sin * upper


class Frames(Submanifold):
    """Orthonormal frames, charted by the plane rotations that take the last k axes to them.

    On S² the chart is (π/2 - longitude, colatitude), and on SO(3) the ZXZ Euler angles, negated.
    """

    compact = True

    def __init__(self, d: int, k: int, shape: tuple[int, ...]) -> None:
        self.d, self.k, self.shape = d, k, shape
        # The column that each angle places, and the first of the two rows that it turns.
        self._planes = [(k - 1 - done, row) for done in range(k) for row in range(d - 1 - done)]
        self.dim = len(self._planes)

    def _matrices(self, x: Array) -> Array:
        return self.pack(x).reshape(-1, self.d, self.k)

    def from_chart(self, theta: Array) -> Array:
        frames = np.tile(np.eye(self.d, self.k, self.k - self.d), (len(theta), 1, 1))
        for (_, row), angle in zip(self._planes[::-1], np.transpose(theta)[::-1], strict=True):
            _turn(frames, row, angle)
        return frames.reshape(-1, *self.shape)

    def to_chart(self, x: Array) -> Array:
        frames = self._matrices(x).copy()
        theta = np.empty((len(frames), self.dim))
        for index, (column, row) in enumerate(self._planes):
            upper = frames[:, row, column]
            # Past a column's first angle `upper` is a length, so a minus sign is round-off.
            theta[:, index] = np.arctan2(np.abs(upper) if row else upper, frames[:, row + 1, column])
            _turn(frames, row, -theta[:, index])
        return theta

    def inverse_metric(self, theta: Array) -> Array:
        # Each angle enters through its sine and cosine, so this difference is the exact derivative.
        tangents = np.stack(
            [
                flatten(self.from_chart(theta + turn) - self.from_chart(theta - turn)) / 2
                for turn in np.eye(self.dim) * np.pi / 2
            ],
            axis=1,
        )
        return np.asarray(np.linalg.inv(self.metric_scale * tangents @ tangents.transpose(0, 2, 1)))

    def log_jacobian(self, theta: Array) -> Array:
        powers = np.array([row for _, row in self._planes])
        with np.errstate(divide="ignore"):
            sines = np.log(np.abs(np.sin(np.asarray(theta)[:, powers > 0]))) @ powers[powers > 0]
        # A turn within the frame moves two columns, so it is √2 times as long.
        scale = self.k * (self.k - 1) / 4 * np.log(2) + self.dim / 2 * np.log(self.metric_scale)
        return np.asarray(sines + scale)

    def embed(self, x: Array) -> Array:
        return flatten(self.pack(x))

    @property
    def chart_angles(self) -> Array:
        return np.ones(self.dim, dtype=bool)

    def random_move(self, points: Array, size: Array, rng: np.random.Generator) -> Array:
        # Two reflections in nearby mirrors make a small rotation, as likely as its inverse.
        frames = self._matrices(points)
        centre, offset = rng.standard_normal((2, len(frames), self.d))
        offset *= size[:, None] * np.sqrt(self.d) / 4
        for mirror in (normalize(centre + offset), normalize(centre - offset)):
            frames = frames - 2 * mirror[:, :, None] * np.einsum("nd,ndk->nk", mirror, frames)[:, None]
        return frames.reshape(points.shape)
