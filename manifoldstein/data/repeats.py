"""Finds rows that repeat more than rounding explains, and takes them as replicates."""

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, spread_rows
from manifoldstein.data.recording import Grid, Recording
from manifoldstein.data.sample import Sample

MOST_COLUMNS = 64


def _keys(values: Array) -> Array:
    """One whole number for each row of 64-bit values. Rows that differ all but never share one."""
    factors = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    return np.asarray(np.ascontiguousarray(values).view(np.uint64) @ factors)


def point_keys(points: Array) -> Array:
    """One whole number for each point, which only equal points share."""
    bits = np.add(points.reshape(len(points), -1), 0.0, order="C").view(np.uint64)  # -0.0 becomes 0.0
    return _keys(bits ^ (bits >> np.uint64(32)))


def distinct_rows(points: Array) -> tuple[Array, Array, Array]:
    """The first of each set of equal rows, in order; each row's set; and the size of each set."""
    keys = point_keys(points)
    ordered = np.sort(keys)
    if not (ordered[1:] == ordered[:-1]).any():
        return np.arange(len(keys)), np.arange(len(keys)), np.ones(len(keys), dtype=int)
    _, firsts, sets, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[sets], counts[order]


def _neighbouring_pairs(grid: Grid, points: Array) -> float:
    """The pairs of rows that are one step apart in one column. Rounding makes about as many ties."""
    codes = np.array(grid.form.write(points))
    for index, steps in enumerate(grid.columns):
        column = codes[:, index]
        if steps.size:
            codes[:, index] = np.round((column - column[0]) / steps.size)
        else:
            codes[:, index] = np.unique(column, return_inverse=True)[1]
    cells, counts = np.unique(_keys(codes.astype(np.int64)), return_counts=True)
    pairs = [0.0]
    for index in spread_rows(codes.shape[1], MOST_COLUMNS):
        if grid.columns[index].size:
            beside = cells + _keys(np.eye(1, codes.shape[1], index, dtype=np.int64))
            _, here, there = np.intersect1d(beside, cells, assume_unique=True, return_indices=True)
            pairs.append(float(counts[here] @ counts[there]))
    return max(pairs)


def _are_replicates(sample: Sample, counts: Array, recording: Recording | None) -> bool:
    """Whether many distinct rows repeat, beyond rounding. A few much repeated values are a misfit."""
    seen = len(sample.pilot) / len(sample)  # the chance that a row's copy is in the pilot too
    if np.sum(counts > 1) < max(constants.LEAST_REPEATED_ROWS, 0.05 * seen * len(counts)):
        return False
    few_values = len(counts) < counts.sum() / 20
    if not isinstance(recording, Grid):
        return recording is None and not (few_values and len(counts) < 30)
    usual = np.sort(counts)[:-3]
    return not few_values and usual @ (usual - 1) > 3 * _neighbouring_pairs(recording, sample.pilot)


def without_replicates(sample: Sample, recording: Recording | None) -> tuple[Sample, Array | None]:
    """The sample with its replicates merged, and the numbers of the rows kept, or None if that is all.

    If every row occurs a multiple of k times, one in k is kept. Otherwise a row's count is its weight.
    """
    _, sets, counts = distinct_rows(sample.pilot)
    multiple = np.gcd.reduce(counts) if len(counts) >= constants.LEAST_REPEATED_ROWS else 1
    if _are_replicates(sample, counts, recording):
        points = sample.points
        kept, sets, counts = distinct_rows(points)
        weights = np.bincount(sets, sample.weights)
        if sample.weights is not None or np.gcd.reduce(counts) == 1:
            return sample.part(points[kept], kept, weights), kept
        multiple = np.gcd.reduce(counts)
    elif multiple == 1 or sample.pieces:
        return sample, None
    by_set = np.argsort(sets, kind="stable")
    place = np.arange(len(sets)) - np.repeat(np.cumsum(counts) - counts, counts)
    kept = np.sort(by_set[place < np.repeat(counts // multiple, counts)])
    return sample.part(sample.points[kept], kept), kept
