"""Array types and helpers that every layer uses."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Function: TypeAlias = Callable[[Array], Array]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None

MOST_WORK = 10**10  # numbers in one pass of slow elementwise work: some minutes


def flatten(values: Array) -> Array:
    """One row a point."""
    return values.reshape(len(values), math.prod(values.shape[1:]))


def by_columns(values: Array) -> Array:
    """The same values, with narrow rows stored column by column. NumPy is several times faster on those."""
    if values.ndim < 2 or values[:1].size > 16:
        return values
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(values, 0, -1)), -1, 0)


def row_dot(left: Array, right: Array) -> Array:
    """Inner products along the last axis."""
    return np.asarray(np.einsum("...i,...i->...", left, right))


def normalize(vectors: Array) -> Array:
    """Unit vectors along the last axis."""
    return np.asarray(vectors / np.sqrt(row_dot(vectors, vectors))[..., None])


def squared_distances(x: Array, y: Array) -> Array:
    """All |xᵢ - yⱼ|² from one matrix product."""
    # A nearby origin keeps the digits of data that are concentrated or far from zero.
    x, y = x - y[0], y - y[0]
    left = np.column_stack([-2 * x, row_dot(x, x), np.ones(len(x))])
    right = np.column_stack([y, np.ones(len(y)), row_dot(y, y)])
    return np.asarray(left @ right.T)


def spread_rows(n: int, limit: int) -> Array:
    """Up to `limit` of n row numbers, in no order, and the same on every call."""
    return np.random.default_rng(0).choice(n, min(n, limit), replace=False)


def require_finite(values: Array, what: str, advice: str) -> None:
    """Raise a ValueError that names the first row with a NaN or an infinity."""
    finite = np.isfinite(values)
    if not finite.all():
        place = tuple(np.argwhere(~finite)[0])
        number = "NaN" if np.isnan(values[place]) else values[place]
        raise ValueError(f"{what} is not finite in row {place[0]} ({number}). {advice}")


@contextmanager
def renumbered(number: Callable[[int], int]) -> Iterator[None]:
    """Errors about some of a sample's rows name them by their numbers in the whole sample."""
    try:
        yield
    except ValueError as error:
        error.args = (re.sub(r"(?<=\b[Rr]ow )\d+", lambda row: str(number(int(row[0]))), str(error)),)
        raise


def positive_integer(value: Any, name: str, least: int = 1) -> int:
    """Check a dimension or a count."""
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def limit_work(rows: int, numbers_a_row: int, work: str, advice: str) -> None:
    """Refuse work that would take hours."""
    if rows * numbers_a_row > MOST_WORK:
        most = MOST_WORK // numbers_a_row
        raise ValueError(
            f"{work} would take too long for {rows:,} rows: the limit here is {most:,}. {advice}"
        )


def parameter(value: Any, name: str, shape: tuple[int | None, ...], least: float = -np.inf) -> Array:
    """A checked copy of a parameter. None in `shape` stands for any length."""
    array = np.array(value, dtype=float)
    if array.ndim != len(shape) or any(
        wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    ):
        expected = f"have shape {shape}".replace("None", "any") if shape else "be one number"
        raise ValueError(f"{name} must {expected}, but has shape {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, not {value!r}.")
    if (array < least).any():
        raise ValueError(f"{name} must be at least {least:g}, not {value!r}.")
    return array


def whitener(values: Array, tolerance: float = 1e-9) -> Array:
    """A matrix W such that values @ W has identity covariance.

    It drops the combinations of columns that vary by less than `tolerance` of their size.
    """
    size = np.sqrt(np.mean(values**2, axis=0))
    size[size == 0] = 1
    centred = (values - values.mean(axis=0)) / (size * np.sqrt(len(values)))
    _, spread, axes = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
    kept = spread > tolerance
    return np.asarray(axes[kept].T / spread[kept] / size[:, None])
