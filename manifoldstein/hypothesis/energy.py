"""Ranks laws for each row by their energy score, E|X - x| - ½E|X - X′|, which the true laws minimise."""

from dataclasses import replace

import numpy as np
from scipy.fft import dct

from manifoldstein import constants
from manifoldstein.arrays import Array, row_dot, spread_rows, whitener
from manifoldstein.data.dependence import Dependence
from manifoldstein.data.rows import Rows
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import column_scales, rescaled
from manifoldstein.hypothesis.distances import Distances
from manifoldstein.hypothesis.row_test import RowData, candidates_for
from manifoldstein.models.conditional.laws import RowLaws, repeated
from manifoldstein.nulls.fit_correction import Fit
from manifoldstein.streams import Streams

PARTNERS = 4  # of each draw, among the others of its row


def _scores(data: RowData, laws: RowLaws, rows: Rows, space: Manifold, rng: np.random.Generator) -> Array:
    """Each row's score, without the optimism of a fit to these rows."""
    sample, recording = data.observed.sample, data.observed.recording
    copies = candidates_for(laws, sample) - 1
    points = laws.draw_like(rows, copies, rng)
    points = recording.apply(points, rng) if recording else points
    draws = space.embed(points).reshape(copies, len(rows), -1)
    shifts = range(1, min(PARTNERS + 1, copies))
    apart = np.array([np.linalg.norm(draws - np.roll(draws, shift, axis=0), axis=2) for shift in shifts])
    scores = (
        np.linalg.norm(draws - space.embed(rows.points), axis=2).mean(axis=0) - apart.mean(axis=(0, 1)) / 2
    )
    if (fit := Fit.of(laws, sample)) and not fit.other_data:
        # With T the whitened ∂log p/∂θ, a fit to n rows lowers the score by -E[T(X)·T(X′)·|X - X′|]/n.
        slopes = laws.sensitivity_of(repeated(rows, copies, points)).reshape(copies, len(rows), -1)
        slopes = slopes - slopes.mean(axis=0)
        if slopes.size:
            slopes = slopes @ whitener(slopes.reshape(len(points), -1), fit.family.rank_tolerance)
        products = np.array([row_dot(slopes, np.roll(slopes, shift, axis=0)) for shift in shifts])
        gain = 1 if sample.weights is None else np.mean(sample.weights**2)
        scores -= gain * np.mean(products * (apart - apart.mean(axis=(0, 1)))) / len(sample)
    return np.asarray(scores)


def _independent_parts(terms: Array, dependence: Dependence) -> Array:
    """Terms, (models, rows), as fewer that are independent, with the same variance of their sum."""
    if dependence.labels is not None:
        return np.array([np.bincount(dependence.labels, own) for own in terms])
    if band := dependence.band:
        slowest = dct(terms, norm="ortho")[:, 1 : band.used + 1]
        return np.asarray(slowest * np.sqrt(band.shortfall * terms.shape[1] / band.used))
    return terms


def energy_scores(data: RowData, models: list[RowLaws], streams: Streams) -> Distances:
    sample = data.observed.sample
    rows = sample.rows.take(np.sort(spread_rows(len(sample.pilot), constants.MONTE_CARLO_ROWS)))
    own = rows if data.origins is None else replace(rows, numbers=data.origins[rows.numbers])
    space = rescaled(sample.manifold, column_scales(sample.manifold, sample.pilot))
    scores = np.array([_scores(data, laws, own, space, streams("energy")) for laws in models])
    shares = np.ones(len(rows)) if rows.weights is None else rows.weights
    shares = shares / shares.sum()
    values = scores @ shares
    terms = (scores - values[:, None]) * shares
    dependence = data.in_order(terms.T, terms.T).dependence.of_rows(rows.numbers)
    measure = "mean energy score, for distances in the embedding"
    if len(rows) < len(sample):
        measure += f", from {len(rows)} of the rows"
    return Distances(values, _independent_parts(terms, dependence), measure, (), ())
