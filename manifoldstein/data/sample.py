"""A checked sample."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, spread_rows
from manifoldstein.data.pieces import Pieces, Result, is_dask, leaves, rows_of
from manifoldstein.data.rows import Rows
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.threads import tiled_work

MOST_HELD = 30_000  # rows; a larger sample is read in pieces
MOST_DRAWS_HELD = 2 * MOST_HELD + 1000
MOST_ROWS = 10**9 - 1  # NumPy's hypergeometric draws, which deal rows into blocks, end here
MOST_GATHERED = 10**9  # numbers, for work that needs all rows at once
MOST_EMBEDDED = 10_000  # coordinates, where the embedding is much larger than the point


def _piece_length(manifold: Manifold) -> int:
    return int(np.clip(2**19 // np.prod(manifold.shape), 256, 2**14))


def _moments(manifold: Manifold, origin: Array, points: Array) -> Array:
    totals, step = np.zeros((2, origin.size)), 1 + 50_000 // origin.size  # rows that stay in the cache
    for start in range(0, len(points), step):
        offsets = manifold.embed(points[start : start + step]) - origin
        totals[0] += np.ones(len(offsets)) @ offsets
        totals[1] += np.einsum("nd,nd->d", offsets, offsets)
    return totals


def _fingerprint(origin: Array, moments: Array) -> Array:
    return np.array([origin[0] + moments[0], np.sqrt(np.maximum(moments[1] - moments[0] ** 2, 0))])


def _origin(manifold: Manifold, points: Array) -> Array:
    origin = manifold.embed(points[:1])
    if origin.size > max(MOST_EMBEDDED, 2 * points[0].size):
        raise ValueError(
            f"A point of {manifold} has {origin.size:,} coordinates in its embedding, and the limit is "
            f"{MOST_EMBEDDED:,}. Project the data onto fewer dimensions first."
        )
    return origin


def was_read(x: Any) -> bool:
    """Whether `x` came from `read`, and so knows its manifold, columns and groups."""
    return isinstance(getattr(x, "manifold", None), Manifold) and hasattr(x, "points")


def _stored_rows(x: Any) -> int:
    """The number of rows, if `x` is made of arrays that can be read in pieces, and else 0."""
    arrays = leaves(x)
    if not all((isinstance(array, np.ndarray) or is_dask(array)) and array.ndim for array in arrays):
        return 0
    if any(math.isnan(size) for array in arrays for size in array.shape):
        raise ValueError("The Dask array's shape is not known. Call its compute_chunk_sizes() first.")
    return len(arrays[0]) if len({len(array) for array in arrays}) == 1 else 0


@dataclass(frozen=True)
class Sample:
    """Points that are known to lie on their manifold. Every entry point makes one, once.

    A large sample has `pieces`, and holds only its `pilot`: rows taken at random, on which bandwidths,
    landmarks and starts are chosen. A small sample is its own pilot, and its only piece.
    """

    manifold: Manifold
    pilot: Array
    names: tuple[str, ...] | None = None  # of the columns
    pieces: Pieces | None = None
    _pilot_rows: Array | None = field(default=None, repr=False)
    groups: Any = None  # the labels that came with the rows as they were read
    weights: Array | None = None  # of all rows, with mean 1
    given: Array | None = None  # (n, columns)
    given_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, x: Any, manifold: Manifold, least: int = 1) -> "Sample":
        """Check `x`, which must have `least` rows and, if that is above 1, two that differ."""
        names = tuple(map(str, x.columns)) if hasattr(x, "columns") else None
        groups = None
        if was_read(x):
            x, groups, names = (
                x.points,
                x.groups,
                x.names if len(x.names) == np.prod(manifold.shape) else None,
            )
        source = x if _stored_rows(x) > MOST_HELD else manifold.pack(x)
        if (n := _stored_rows(source)) < least:
            raise ValueError(f"Too few points: {n}, and at least {least} are needed.")
        if n > MOST_HELD:
            sample = cls._in_pieces(source, n, manifold, names, groups)
        else:
            sample = cls(manifold, manifold.check(source).view(), names, groups=groups)
            sample.pilot.flags.writeable = False  # it may be the caller's own array
        if sample._all_identical() and least > 1:
            raise ValueError(
                f"All {n} points are identical (to row 0), which no density explains. "
                "Check that the right columns were taken."
            )
        return sample

    @classmethod
    @tiled_work
    def _in_pieces(
        cls, source: Any, n: int, manifold: Manifold, names: tuple[str, ...] | None, groups: Any
    ) -> "Sample":
        if n > MOST_ROWS:
            raise ValueError(
                f"A sample has at most {MOST_ROWS:,} rows, not {n:,}. Test a part, such as x[::10]."
            )
        length, chosen = _piece_length(manifold), np.sort(spread_rows(n, MOST_HELD))
        pieces = Pieces.of(
            source, n, length, lambda _, rows: manifold.pack(rows), any(map(is_dask, leaves(source)))
        )
        origin = _origin(manifold, manifold.check(rows_of(source, 0, 1)))

        def survey(index: int, rows: Array) -> list[tuple[Array, Array, bool]]:
            points = manifold.check(rows)
            own = chosen[slice(*np.searchsorted(chosen, [index * length, (index + 1) * length]))]
            gaps = np.zeros(()) if points is rows else points - rows
            return [
                (
                    points[own % length],
                    _moments(manifold, origin, points),
                    max(gaps.max(), -gaps.min()) > 1e-14,
                )
            ]

        pilot, moments, moved = zip(*pieces.reduce(survey, operator.add), strict=True)
        if any(moved):
            pieces = pieces.then(lambda _, rows: manifold.project(rows))
        sample = cls(manifold, np.concatenate(pilot), names, pieces, chosen, groups)
        vars(sample)["fingerprint"] = _fingerprint(origin, np.sum(moments, axis=0) / n)
        return sample

    def drawn(
        self, n: int, draw: Callable[[int, np.random.Generator], Array], rng: np.random.Generator
    ) -> "Sample":
        """A sample of n draws to go beside this one. Many draws are made anew, alike, in each pass."""
        if n <= MOST_DRAWS_HELD:
            return Sample(self.manifold, draw(n, rng))
        length, seed = _piece_length(self.manifold), int(rng.integers(2**63))

        def load(index: int, _: None) -> Array:
            return draw(min(length, n - index * length), np.random.default_rng([seed, index]))

        pieces = Pieces.of(None, n, length, load, bool(self.pieces and self.pieces.on_dask))
        return Sample(self.manifold, draw(MOST_HELD, rng), None, pieces)

    def _all_identical(self) -> bool:
        first = _origin(self.manifold, self.pilot)
        round_off = 1e-14 * np.abs(first).max()
        ends_differ = np.abs(self.manifold.embed(self.pilot[-1:]) - first).max() > 100 * round_off
        return not ends_differ and bool(self.fingerprint[1].max() <= round_off)

    def __len__(self) -> int:
        return int(self.pieces.sizes.sum()) if self.pieces else len(self.pilot)

    @property
    def piece_sizes(self) -> Array:
        return self.pieces.sizes if self.pieces else np.array([len(self)])

    @property
    def pilot_rows(self) -> Array:
        return np.arange(len(self.pilot)) if self._pilot_rows is None else self._pilot_rows

    @property
    def points(self) -> Array:
        """All rows at once."""
        if not self.pieces:
            return self.pilot
        if len(self) * self.pilot[0].size > MOST_GATHERED:
            raise ValueError(
                f"This needs all {len(self):,} rows in memory at once, and the limit is {MOST_GATHERED:,} "
                "numbers. Use a part of the rows, such as x[::10]."
            )
        return np.concatenate(self.reduce(lambda _, points: [points], operator.add))

    def head(self, limit: int) -> Array:
        """The first rows of a sample as it was given."""
        if not self.pieces:
            return self.pilot[:limit]
        return self.manifold.project(self.manifold.pack(rows_of(self.pieces.source, 0, limit)))

    def spread(self, limit: int) -> Array:
        """Up to `limit` points from all over the sample."""
        return self.pilot[spread_rows(len(self.pilot), limit)]

    def reduce(
        self, function: Callable[[int, Array], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Merge function(number, points) over the pieces."""
        if not self.pieces:
            return function(0, self.pilot)
        with tiled_work:
            return self.pieces.reduce(function, merge)

    def _rows(self, points: Array, numbers: Array) -> Rows:
        weights = None if self.weights is None else self.weights[numbers]
        return Rows(points, numbers, weights, None if self.given is None else self.given[numbers])

    @cached_property
    def rows(self) -> Rows:
        """The pilot, with what is known of each of its rows."""
        return self._rows(self.pilot, self.pilot_rows)

    def thinned(self, limit: int) -> "Sample":
        """Up to `limit` rows from all over, as a sample of their own."""
        rows = self.rows.take(np.sort(spread_rows(len(self.pilot), limit)))
        weights = None if rows.weights is None else rows.weights / rows.weights.mean()
        return Sample(self.manifold, rows.points, self.names, weights=weights, given=rows.given)

    def mean(self, total: Callable[[Rows], Array]) -> Array:
        """A mean over all rows, from a function that gives the weighted total over some of them."""
        bounds = np.r_[0, np.cumsum(self.piece_sizes)]

        def on_piece(index: int, points: Array) -> Array:
            return total(self._rows(points, np.arange(bounds[index], bounds[index + 1])))

        return self.reduce(on_piece, operator.add) / len(self)

    def total(self, function: Function) -> Array:
        """The sum of a function over the pieces."""
        return self.reduce(lambda _, points: function(points), operator.add)

    def mapped(self, function: Function, manifold: Manifold) -> "Sample":
        """The sample after a function that takes each point to one of `manifold`."""
        pieces = self.pieces and self.pieces.then(lambda _, points: function(points))
        return replace(self, manifold=manifold, pilot=function(self.pilot), pieces=pieces)

    def where(self, keep: Function) -> "Sample":
        """The rows whose numbers `keep` maps to True."""
        kept = keep(self.pilot_rows)
        if not self.pieces:
            return replace(self, pilot=self.pilot[kept])
        bounds, sizes, places = np.r_[0, np.cumsum(self.piece_sizes)], [0], []

        def mask(index: int) -> Array:
            return keep(np.arange(bounds[index], bounds[index + 1]))

        rows = self.pilot_rows[kept]
        for index, own in enumerate(np.split(rows, np.searchsorted(rows, bounds[1:-1]))):
            numbers = np.flatnonzero(mask(index))
            places.append(sizes[-1] + np.searchsorted(numbers, own - bounds[index]))
            sizes.append(sizes[-1] + len(numbers))
        pieces = self.pieces.then(lambda index, points: points[mask(index)], np.diff(sizes))
        part = Sample(self.manifold, self.pilot[kept], self.names, pieces, np.concatenate(places))
        return part if len(part) > MOST_HELD else Sample(self.manifold, part.points, self.names)

    @cached_property
    def fingerprint(self) -> Array:
        """The mean and the spread of the embedding, which do not depend on the order of rows."""
        origin = _origin(self.manifold, self.pilot)
        return _fingerprint(origin, self.total(partial(_moments, self.manifold, origin)) / len(self))

    def matches(self, size: int, fingerprint: Array) -> bool:
        """Whether these are the same data, but for order, round-off and how a point is written."""
        # Another sample from the same law would be off by about σ/√n.
        slack = 1e-3 * fingerprint[1].max() / np.sqrt(size)
        return size == len(self) and bool((np.abs(self.fingerprint - fingerprint) <= slack).all())
