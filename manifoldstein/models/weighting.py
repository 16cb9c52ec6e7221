"""What fits need of a sample whose rows may have weights."""

import numpy as np

from manifoldstein.arrays import Array, Function
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample


def mean_of(sample: Sample, function: Function) -> Array:
    """The weighted mean over all rows of a function of the points."""
    return sample.mean(lambda rows: rows.total(function(rows.points)))


def mean_products(sample: Sample, function: Function) -> Array:
    """The weighted mean of vvᵀ, where `function` gives a vector v for each point."""

    def total(rows: Rows) -> Array:
        values = function(rows.points)
        return np.asarray(rows.weighted(values).T @ values)

    return sample.mean(total)


def typical_points(sample: Sample, limit: int) -> Array:
    """Up to `limit` points, each as often as its weight says. They serve for starts and scales."""
    weights = sample.rows.weights
    if weights is None:
        return sample.spread(limit)
    ladder = np.cumsum(weights)
    return np.asarray(sample.pilot[np.searchsorted(ladder, (np.arange(limit) + 0.5) * ladder[-1] / limit)])
