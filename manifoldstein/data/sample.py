"""A checked sample."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, by_columns, spread_rows
from manifoldstein.data.chains import LEAST_GROUPED, chains_in, joined_chains
from manifoldstein.data.columns import checked_counts, checked_given, checked_weights
from manifoldstein.data.pieces import Pieces, Result, is_dask, leaves, rows_of
from manifoldstein.data.rows import Rows
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.threads import tiled_work

MOST_HELD = 30_000  # rows; a larger sample is read in pieces
MOST_ROWS = 10**9 - 1  # NumPy's hypergeometric draws, which deal rows into blocks, end here
MOST_GATHERED = 10**9  # numbers, for work that needs all rows at once
MOST_EMBEDDED = 10_000  # coordinates, where the embedding is much larger than the point
PROFILE_RUNS = 4096


def _piece_length(manifold: Manifold) -> int:
    return int(np.clip(2 ** int(19 - np.log2(np.prod(manifold.shape))), 256, 2**15))


def _survey(manifold: Manifold, origin: Array, run: int, points: Array) -> tuple[Array, Array]:
    """Sums of the embedding's offsets and of their squares; and the offsets' sums over runs of rows."""
    totals, runs = np.zeros((2, origin.size)), []
    step = run * (1 + 100_000 // (run * origin.size))  # rows that stay in the cache
    for start in range(0, len(points), step):
        offsets = np.subtract(manifold.embed(points[start : start + step]).T, origin.T, order="C")
        runs.append(np.add.reduceat(offsets, np.arange(0, offsets.shape[1], run), axis=1).T)
        totals += runs[-1].sum(axis=0), np.einsum("dn,dn->d", offsets, offsets)
    return totals, np.concatenate(runs)[: len(points) // run]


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
    notation: Any = None  # how a file wrote the points
    counted: bool = False  # whether the rows were written out from a table of counts
    counts: Array | None = None  # that table's
    chains: tuple[int, int] | None = None  # how many, and of what length, if it came as (chain, draw, ...)
    _profile: Array | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls,
        x: Any,
        manifold: Manifold,
        least: int = 1,
        weights: Any = None,
        counts: Any = None,
        given: Any = None,
    ) -> "Sample":
        """Check `x`, which must have `least` rows and, if that is above 1, two that differ."""
        known: dict[str, Any] = {"names": tuple(map(str, x.columns)) if hasattr(x, "columns") else None}
        if was_read(x):
            known = {"groups": x.groups, "notation": x.notation, "given_names": x.given_names}
            known["names"] = x.names if len(x.names) == np.prod(manifold.shape) else None
            weights = x.weights if weights is None else weights
            counts = x.counts if counts is None else counts
            x, given = x.points, x.given if given is None else given
        if chains := chains_in(x, manifold):
            x, known["chains"] = joined_chains(x), chains
            weights = joined_chains(weights) if np.shape(weights) == chains else weights
            if chains[0] >= LEAST_GROUPED:
                known["groups"] = np.repeat(np.arange(chains[0]), chains[1])
        source = x
        if (n := _stored_rows(x)) <= MOST_HELD or counts is not None:
            source = manifold.pack(rows_of(x, 0, n) if n else x)
            n = len(source)
        if given is not None:
            known["given"], names = checked_given(given, n)
            known["given_names"] = known.get("given_names") or names
        if weights is not None:
            known["weights"] = checked_weights(weights, n)
        if counts is not None:
            if weights is not None or known.get("groups") is not None:
                raise ValueError("Rows with counts are independent and count alike: drop weights or groups.")
            known["counts"] = checked_counts(counts, n, MOST_GATHERED // source[:1].size)
            numbers = np.repeat(np.arange(n), known["counts"])
            source, n, known["counted"] = manifold.check(source)[numbers], len(numbers), True
            known["given"] = None if given is None else known["given"][numbers]
        if n < least:
            raise ValueError(f"Too few points: {n}, and at least {least} are needed.")
        sample = replace(cls._checked(source, n, manifold), **known)
        if sample._all_identical() and least > 1:
            raise ValueError(
                f"All {n} points are identical (to row 0), which no density explains. "
                "Check that the right columns were taken."
            )
        return sample

    @classmethod
    @tiled_work
    def _checked(cls, source: Any, n: int, manifold: Manifold) -> "Sample":
        if n <= MOST_HELD:
            points = manifold.check(source).view()
            points.flags.writeable = False  # it may be the caller's own array
            return cls(manifold, points)
        if n > MOST_ROWS:
            raise ValueError(
                f"A sample has at most {MOST_ROWS:,} rows, not {n:,}. Test a part, such as x[::10]."
            )
        length, chosen = _piece_length(manifold), np.sort(spread_rows(n, MOST_HELD))
        on_dask = any(map(is_dask, leaves(source)))
        pieces = Pieces.of(source, n, length, lambda _, rows: by_columns(manifold.pack(rows)), on_dask)
        origin = _origin(manifold, manifold.check(rows_of(source, 0, 1)))
        run = min(length, 2 ** int(np.log2(1 + n / PROFILE_RUNS)))

        def survey(index: int, rows: Array) -> list[tuple[Array, bool, Array, Array]]:
            points = manifold.check(rows)
            own = chosen[slice(*np.searchsorted(chosen, [index * length, (index + 1) * length]))]
            moved = points is not rows and bool(np.abs(points - rows).max() > 1e-14)
            return [(points[own % length], moved, *_survey(manifold, origin, run, points))]

        pilot, moved, moments, runs = zip(*pieces.reduce(survey, operator.add), strict=True)
        if any(moved):
            pieces = pieces.then(lambda _, rows: manifold.project(rows))
        profile = np.vstack([_fingerprint(origin, np.sum(moments, axis=0) / n), *runs])
        return cls(manifold, np.concatenate(pilot), None, pieces, chosen, _profile=profile)

    def drawn(self, n: int, draw: Callable[[int, np.random.Generator], Array], seed: int) -> "Sample":
        """A sample of n draws in pieces, which are made anew, and alike, in each pass."""
        length = _piece_length(self.manifold)

        def load(index: int, _: None) -> Array:
            return draw(min(length, n - index * length), np.random.default_rng([seed, index, 1]))

        pieces = Pieces.of(None, n, length, load, bool(self.pieces and self.pieces.on_dask))
        return Sample(self.manifold, draw(MOST_HELD, np.random.default_rng(seed)), None, pieces)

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
        return np.concatenate(self.reduce(lambda _, rows: [rows.points], operator.add))

    @property
    def profile(self) -> Array:
        """The embedding along the rows. A large sample gives its sums over short runs."""
        return self.manifold.embed(self.pilot) if self._profile is None else self._profile[2:]

    def _rows(self, points: Array, numbers: Array) -> Rows:
        weights = None if self.weights is None else self.weights[numbers]
        return Rows(points, numbers, weights, None if self.given is None else self.given[numbers])

    @cached_property
    def rows(self) -> Rows:
        """The pilot, with what is known of each of its rows."""
        return self._rows(self.pilot, self.pilot_rows)

    def spread(self, limit: int) -> Array:
        """Up to `limit` points from all over the sample."""
        return self.pilot[spread_rows(len(self.pilot), limit)]

    def part(self, points: Array, numbers: Array, weights: Array | None = None) -> "Sample":
        """Some of the rows, as a sample of their own. By default they keep their weights."""
        rows = self._rows(points, numbers)
        weights = rows.weights if weights is None else weights
        whole = self._checked(points, len(points), self.manifold) if len(points) > MOST_HELD else None
        return replace(
            whole or Sample(self.manifold, points),
            names=self.names,
            weights=None if weights is None else weights / weights.mean(),
            given=rows.given,
            given_names=self.given_names,
        )

    def thinned(self, limit: int) -> "Sample":
        """Up to `limit` rows from all over, in their order."""
        chosen = np.sort(spread_rows(len(self.pilot), limit))
        return self.part(self.pilot[chosen], self.pilot_rows[chosen])

    def reduce(
        self, function: Callable[[int, Rows], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Merge function(number, rows) over the pieces."""
        if not self.pieces:
            return function(0, self.rows)
        bounds = np.r_[0, np.cumsum(self.piece_sizes)]
        bare = replace(self, pilot=self.pilot[:0], pieces=None, groups=None, _profile=None)  # light to send

        def on_piece(index: int, points: Array) -> Result:
            return function(index, bare._rows(points, np.arange(bounds[index], bounds[index + 1])))

        with tiled_work:
            return self.pieces.reduce(on_piece, merge)

    def mean(self, total: Callable[[Rows], Array]) -> Array:
        """A mean over all rows, from a function that gives the weighted total over some of them."""
        return np.asarray(self.reduce(lambda _, rows: total(rows), operator.add) / len(self))

    def mapped(self, function: Function, manifold: Manifold) -> "Sample":
        """The sample after a function that takes each point to one of `manifold`."""
        pieces = self.pieces and self.pieces.then(lambda _, points: function(points))
        return replace(self, manifold=manifold, pilot=function(self.pilot), pieces=pieces, _profile=None)

    def where(self, keep: Function) -> "Sample":
        """The rows whose numbers `keep` maps to True."""
        kept = keep(self.pilot_rows)
        if not self.pieces:
            return self.part(self.pilot[kept], self.pilot_rows[kept])
        if self.weights is not None or self.given is not None:
            numbers = np.flatnonzero(keep(np.arange(len(self))))
            return self.part(self.points[numbers], numbers)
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
        if self._profile is not None:
            return self._profile[:2]
        manifold, origin = self.manifold, _origin(self.manifold, self.pilot)
        return _fingerprint(origin, self.mean(lambda rows: _survey(manifold, origin, 256, rows.points)[0]))

    def matches(self, size: int, fingerprint: Array) -> bool:
        """Whether these are the same data, but for order, round-off and how a point is written."""
        # Another sample from the same law would be off by about σ/√n.
        slack = 1e-3 * fingerprint[1].max() / np.sqrt(size)
        return size == len(self) and bool((np.abs(self.fingerprint - fingerprint) <= slack).all())
