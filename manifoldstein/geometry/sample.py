"""A checked sample."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from manifoldstein.arrays import Array, Function, spread_rows
from manifoldstein.geometry.manifold import Manifold


@dataclass(frozen=True)
class Sample:
    """Points that are known to lie on their manifold. Every entry point makes one, once."""

    manifold: Manifold
    points: Array
    names: tuple[str, ...] | None = None  # of the columns

    @classmethod
    def of(cls, x: Any, manifold: Manifold, least: int = 1) -> Self:
        """Check `x`, which must have `least` rows and, if that is above 1, two that differ."""
        points = manifold.check(x).view()
        points.flags.writeable = False  # it may be the caller's own array
        if len(points) < least:
            raise ValueError(f"Too few points: {len(points)}, and at least {least} are needed.")
        sample = cls(manifold, points, tuple(map(str, x.columns)) if hasattr(x, "columns") else None)
        if least > 1 and sample._all_identical():
            raise ValueError(
                f"All {len(points)} points are identical (to row 0), which no density explains. "
                "Check that the right columns were taken."
            )
        return sample

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Array) -> Self:
        return replace(self, points=self.points[rows])

    def mapped(self, function: Function, manifold: Manifold) -> "Sample":
        """The sample after a function that takes each point to one of `manifold`."""
        return Sample(manifold, function(self.points))

    def spread(self, limit: int) -> Array:
        """Up to `limit` points from all over the sample."""
        return self.points[spread_rows(len(self), limit)]

    def total(self, function: Function) -> Array:
        """The sum of a function over pieces of the sample."""
        return function(self.points)

    def _all_identical(self) -> bool:
        first = self.manifold.embed(self.points[:1])
        chunks = (self.points[start : start + 256] for start in range(0, len(self), 256))
        round_off = 1e-14 * np.abs(first).max()
        return all(np.abs(self.manifold.embed(chunk) - first).max() <= round_off for chunk in chunks)

    @cached_property
    def fingerprint(self) -> Array:
        """The first two moments of the embedding, which do not depend on the order of rows."""
        embedded = self.manifold.embed(self.points)
        return np.stack([embedded.mean(axis=0), embedded.std(axis=0)])

    def matches(self, size: int, fingerprint: Array) -> bool:
        """Whether these are the same data, but for order, round-off and how a point is written."""
        # Another sample from the same law would be off by about σ/√n.
        slack = 1e-3 * fingerprint[1].max() / np.sqrt(size)
        return size == len(self) and bool((np.abs(self.fingerprint - fingerprint) <= slack).all())
