"""Rows that are read a piece at a time: from an array, a memory map, a Dask array or a sampler.

The pieces and the order in which their results merge depend on the number of rows alone. So every
source, chunking and number of workers gives the same result.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, repeat
from typing import Any, Self, TypeVar
from uuid import uuid4

import numpy as np

from manifoldstein.arrays import Array, renumbered
from manifoldstein.threads import map_in_order, on_one_core

Result = TypeVar("Result")

FAN = 16  # pieces in one of Dask's tasks, and results in one merge


def is_dask(x: Any) -> bool:
    return hasattr(x, "to_delayed") and hasattr(x, "rechunk")


def _each(source: Any, function: Callable[[Any], Any]) -> Any:
    """A sample on a product is a tuple of samples."""
    return tuple(_each(part, function) for part in source) if isinstance(source, tuple) else function(source)


def leaves(source: Any) -> list[Any]:
    return [leaf for part in source for leaf in leaves(part)] if isinstance(source, tuple) else [source]


def rows_of(source: Any, start: int, stop: int) -> Any:
    def rows(array: Any) -> Any:
        if array is None:
            return None
        # Converting a Dask array would drop its mask.
        return np.asanyarray(array[start:stop].compute() if is_dask(array) else array[start:stop])

    return _each(source, rows)


def _tree(items: Iterable[Any], count: int, fold: Callable[[Iterator[Any]], Any]) -> Any:
    while count > 1:
        count = -(-count // FAN)
        items = (fold(islice(rest, FAN)) for rest in repeat(iter(items), count))
    return next(iter(items))


@dataclass(frozen=True)
class _Job:
    pieces: "Pieces"
    function: Callable[[int, Array], Any]
    merge: Callable[[Any, Any], Any]

    def one(self, index: int, source: Any, first: int) -> Any:
        """The result for a piece, given rows of the source from piece `first` on."""
        length = self.pieces.length
        with renumbered(lambda row: index * length + row):
            rows = rows_of(source, (index - first) * length, (index + 1 - first) * length)
            return self.function(index, self.pieces.load(index, rows))

    def fold(self, results: Iterable[Any]) -> Any:
        return functools.reduce(self.merge, results)

    def run(self, first: int, source: Any) -> Any:
        indices = range(first, min(first + FAN, len(self.pieces.sizes)))
        with on_one_core():
            return self.fold(self.one(index, source, first) for index in indices)


@dataclass(frozen=True)
class Pieces:
    source: Any  # an array or a tuple of them; None if `load` makes the rows
    length: int  # of a piece of the source
    sizes: Array  # of each piece, once loaded
    load: Callable[[int, Any], Array]  # from a piece's number and its rows of the source
    on_dask: bool

    @classmethod
    def of(
        cls, source: Any, rows: int, length: int, load: Callable[[int, Any], Array], on_dask: bool
    ) -> Self:
        return cls(source, length, np.diff(np.r_[0:rows:length, rows]), load, on_dask)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"source": None}  # a worker is handed its own rows

    def then(self, step: Callable[[int, Array], Array], sizes: Array | None = None) -> Self:
        load = self.load
        sizes = self.sizes if sizes is None else sizes
        return replace(self, load=lambda index, rows: step(index, load(index, rows)), sizes=sizes)

    def reduce(
        self, function: Callable[[int, Array], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Merge function(number, piece) over the pieces: on threads, or on Dask's current scheduler."""
        job, count = _Job(self, function, merge), len(self.sizes)
        if self.on_dask:
            result: Result = self._on_dask(job)
        else:
            result = _tree(
                map_in_order(lambda index: job.one(index, self.source, 0), range(count)), count, job.fold
            )
        return result

    def _on_dask(self, job: _Job) -> Any:
        from dask.array import from_array
        from dask.delayed import delayed

        def in_runs(array: Any) -> Iterator[Any]:
            if array is None:
                return repeat(None)
            chunks = (FAN * self.length, *array.shape[1:])
            lazy: Any = array if is_dask(array) else from_array(array, chunks)  # type: ignore[no-untyped-call]
            return iter(list(lazy.rechunk(chunks, method="tasks").to_delayed().ravel()))

        shared, runs = delayed(job, name=f"job-{uuid4().hex}", traverse=False), _each(self.source, in_runs)
        tasks = [
            delayed(_Job.run)(shared, first, _each(runs, next)) for first in range(0, len(self.sizes), FAN)
        ]
        return _tree(tasks, len(tasks), lambda results: delayed(_Job.fold)(shared, list(results))).compute()
