"""What the engine sums."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows


@dataclass(frozen=True)
class Runs:
    """Consecutive rows that belong to one block each."""

    bounds: Array  # one more than there are runs
    weights: Array  # of the rows

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def _matrix(self) -> csr_array:
        entries = self.weights.astype(np.float32 if (self.weights == 1).all() else float)
        return csr_array((entries, np.arange(len(entries)), self.bounds), (len(self), len(entries)))

    def add(self, values: Array) -> Array:
        """The weighted sum of values, (rows, r), over each run."""
        if len(self) == 1:
            return np.asarray(self.weights.astype(values.dtype) @ values)[None]
        return np.asarray(self._matrix @ values)

    def add_narrow(self, values: Array) -> Array:
        """The same, and faster for a few features that are stored one after another. No run may be empty."""
        columns = values.T if (self.weights == 1).all() else values.T * self.weights
        return np.asarray(np.add.reduceat(columns, self.bounds[:-1], axis=1).T)


class FeatureMap(ABC):
    """Frozen arrays, and a call that maps rows to features of shape (rows, width)."""

    mean_is_zero = False  # under the model, as for a Stein operator's features

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def __call__(self, rows: Rows) -> Array: ...

    @property
    def tile_rows(self) -> int:
        """How many rows `sums` takes at a time, so that its arrays stay in the cache."""
        return int(np.clip(2**19 // self.width, 64, 4096))

    def sums(self, rows: Rows, runs: Runs) -> Array:
        """Sums over the runs, of the features or of anything that `finish` turns into them."""
        return runs.add(self(rows))

    def finish(self, sums: Array) -> Array:
        """A linear map that is cheaper to apply to each block than to each row."""
        return sums
