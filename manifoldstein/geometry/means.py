"""The extrinsic mean: the point whose embedding is nearest to the mean of the embedded points."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array, flatten, row_dot
from manifoldstein.geometry.manifold import Manifold

MOST_STEPS = 60
LONGEST_STEP = 0.5  # in the embedding of a curved space, whose radius is about 1


@dataclass(frozen=True)
class Tangent:
    """Coordinates about a point, in each of which a step of 1 moves the embedding by 1."""

    space: Manifold
    point: Array
    position: Array  # its embedding, (D,)
    basis: Array  # (D, dim), orthonormal
    moves: Array  # (dim, R): the same directions in the point's own coordinates
    short: Array  # (dim,): steps that suit differences

    @classmethod
    def at(cls, space: Manifold, point: Array, examples: Array) -> "Tangent":
        """`examples` are points that show the scale of any unbounded coordinate."""
        sizes = np.atleast_2d(space.difference_steps(np.concatenate([point[None], examples[:50]])))[0]
        shifts = np.vstack([np.zeros(len(sizes)), np.diag(sizes), -np.diag(sizes)])
        embedded = space.embed(space.project(point + shifts.reshape(-1, *space.shape)))
        ahead, back = np.split(embedded[1:], 2)
        own, lengths, basis = np.linalg.svd((ahead - back) / 2, full_matrices=False)
        short = lengths[: space.dim]
        moves = own[:, : space.dim].T * sizes / short[:, None]
        return cls(space, point, embedded[0], basis[: space.dim].T, moves, short)

    @property
    def is_flat(self) -> bool:
        return len(self.basis) == self.space.dim

    def points(self, steps: Array) -> Array:
        """The points at these coordinates, (m, dim)."""
        return self.space.project(self.point + (steps @ self.moves).reshape(-1, *self.space.shape))

    def offsets(self, positions: Array) -> Array:
        """The part along the manifold of each position's offset from the point."""
        return np.asarray((positions - self.position) @ self.basis)

    def stiffness(self, means: Array) -> Array:
        """For each mean position, (k, D), the Hessian of half the squared distance to it, (k, dim, dim)."""
        dim = self.space.dim
        identities = np.tile(np.eye(dim), (len(means), 1, 1))
        if self.is_flat:
            return identities
        normal = means - self.position - self.offsets(means) @ self.basis.T
        single = np.diag(self.short)
        pairs = (single[:, None] + single).reshape(-1, dim)
        heights = (self.space.embed(self.points(np.vstack([pairs, -pairs]))) - self.position) @ normal.T
        sums = heights.reshape(2, dim, dim, -1).sum(axis=0).transpose(2, 0, 1)
        alone = np.diagonal(sums, axis1=1, axis2=2) / 4
        bends = (sums - alone[:, :, None] - alone[:, None]) / (2 * np.outer(self.short, self.short))
        return np.asarray(identities - bends)

    def towards(self, step: Array, examples: Array) -> "Tangent":
        """The coordinates about the end of a step, which is cut short where the space bends too much."""
        for _ in range(MOST_STEPS):
            with np.errstate(all="ignore"):
                point = self.points(step[None])
                miss = np.linalg.norm(self.space.embed(point)[0] - self.position - self.basis @ step)
            if miss <= LONGEST_STEP / 2 * np.linalg.norm(step) + 1e-3 * self.short.min():
                return Tangent.at(self.space, point[0], examples)
            step = step / 2
        return self


def nearest(space: Manifold, position: Array, examples: Array) -> Tangent:
    """The point whose embedding is nearest to `position`, by Newton's method from the nearest example."""
    gaps = flatten(space.embed(examples)) - position
    here = Tangent.at(space, examples[row_dot(gaps, gaps).argmin()], examples)
    for _ in range(MOST_STEPS):
        curvatures, axes = np.linalg.eigh(here.stiffness(position[None])[0])
        step = axes @ (here.offsets(position) @ axes / np.maximum(np.abs(curvatures), 1e-6))
        here = here.towards(step, examples)
        # The next step would be about the square of this one.
        if np.linalg.norm(step) < 0.1 * here.short.min():
            break
    return here
