"""Work on many points with few coordinates, which is fastest with the points along the last axis."""

import numpy as np

from manifoldstein.arrays import Array, Function

CACHED = 16_000  # numbers, which with their temporaries stay in the processor's cache


def in_blocks(function: Function, points: Array, width: int | None = None) -> Array:
    """A function of each row, taken a block at a time. `width` is the numbers that it holds for a row."""
    step = 64 + CACHED // (width or int(np.prod(points.shape[1:])))
    first = function(points[:step])
    values = np.empty((len(points), *first.shape[1:]))
    values[:step] = first
    for start in range(step, len(points), step):
        values[start : start + step] = function(points[start : start + step])
    return values


def pair_products(columns: Array, offset: int = 0) -> Array:
    """The products of the rows i and j of a (d, n) array, in the order of ``triu_indices(d, offset)``."""
    columns = np.ascontiguousarray(columns)
    count = len(columns) - offset
    products, start = np.empty((count * (count + 1) // 2, columns.shape[1])), 0
    for index in range(count):
        np.multiply(columns[index], columns[index + offset :], out=products[start : start + count - index])
        start += count - index
    return products


def log_sums_and_shares(exponents: Array) -> tuple[Array, Array]:
    """log Σ exp down each column, and each entry's share of its column's sum. It overwrites `exponents`."""
    top = exponents.max(axis=0)
    exponents -= np.where(np.isfinite(top), top, 0)
    shares = np.exp(np.maximum(exponents, -700, out=exponents), out=exponents)  # underflow is slow
    totals = shares.sum(axis=0)
    shares /= totals
    return top + np.log(totals), shares
