"""Kernels for what landmarks cannot see: structure as fine as the rows' spacing, and high dimensions."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.spatial import KDTree

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.data.recording import Recording
from manifoldstein.data.rows import Rows
from manifoldstein.engine.tiles import Pairwise
from manifoldstein.geometry.manifold import Manifold

STEP = 512


@dataclass(frozen=True)
class Neighbours(Pairwise):
    """Joins each row to its nearest neighbours, so that its bandwidth follows the density."""

    space: Manifold
    recordings: tuple[Recording, ...]  # within whose cells the rows are spread out first

    def reduced(self, rows: Rows, members: csr_array) -> Array:
        points, n, rng = rows.points, len(rows), np.random.default_rng(0)
        for recording in self.recordings:
            points = recording.blur(points, rng)
        order = rng.permutation(n)  # so that a tie is not settled by which sample came first
        position, count = self.space.embed(points[order]), constants.NEIGHBOURS + 1
        nearest = KDTree(position).query(position, count)[1]
        graph = csr_array((np.ones(n * count), nearest.ravel(), count * np.arange(n + 1)), (n, n))
        graph = graph + graph.T
        graph.setdiag(0)
        # A constant diagonal changes every resample alike, and makes the matrix positive semidefinite.
        graph = graph + graph.sum(axis=1).max() * eye_array(n)
        members = members[:, order]
        return np.asarray((members @ graph @ members.T).toarray())


@dataclass(frozen=True)
class Scatter(Pairwise):
    """The squared cosine between two rows' offsets from the centre. Its features are the scatter matrix."""

    space: Manifold
    fitted_rows: int = 0  # the first rows, if the model's mean was fitted to them

    def reduced(self, rows: Rows, members: csr_array) -> Array:
        offsets = self.space.embed(rows.points)
        offsets = offsets - offsets.mean(axis=0)
        if count := self.fitted_rows:
            # Their offsets sum to zero, which in high dimensions shows. They get back the error of a mean.
            offsets[:count] += (
                offsets[count:][np.random.default_rng(0).integers(len(rows) - count)] / count**0.5
            )
        offsets = (offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-300)).astype(np.float32)
        members, half = members.tocsc().astype(np.float32), np.zeros((members.shape[0],) * 2)
        for start in range(0, len(rows), STEP):
            strip = np.square(offsets[start:] @ offsets[start : start + STEP].T)
            strip[:STEP] /= 2
            half += members[:, start : start + STEP] @ (members[:, start:] @ strip).T
        return half + half.T
