"""Polynomials in the embedding, orthonormal under the model, degree by degree."""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from manifoldstein.arrays import Array, row_dot, whitener
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap, Runs
from manifoldstein.engine.scoring import Scoring
from manifoldstein.geometry.units import free_columns

MOST_MONOMIALS = 125
MOST_WHITENED = 500  # coordinates
REACH = 6.0  # standard deviations, beyond which a Euclidean coordinate hardly grows
LEFT = 0.1  # a polynomial with less of its variance left was taken up by the fit


def highest_degree(size: int, wanted: int) -> int:
    """The degree, up to `wanted`, to which the monomials in `size` coordinates are still few."""
    return max(
        degree
        for degree in range(1, wanted + 1)
        if degree == 1 or comb(size + degree, size) <= MOST_MONOMIALS
    )


@dataclass(frozen=True)
class Polynomials(FeatureMap):
    scoring: Scoring
    origin: Array
    units: Array | None  # (D, size), which whiten the embedding; None in high dimensions
    free: Array  # which coordinates are Euclidean, and so unbounded
    reach: float  # the length at which those are bent back, so that every moment exists
    degree: int
    basis: Array | None = None  # from monomials to orthonormal polynomials
    degrees: Array | None = None  # of those

    @classmethod
    def of(cls, scoring: Scoring, pilot: Rows, wanted: int) -> "Polynomials":
        position = pilot.once(scoring).position
        free = free_columns(scoring.space, pilot.points)
        origin = np.median(position[:1000], axis=0) if free.any() else position.mean(axis=0)
        typical = np.sqrt(np.median(row_dot(*[(position[:1000] - origin)[:, free]] * 2)))
        reach = (1 + REACH / np.sqrt(max(free.sum(), 1))) * typical * 1.5 or 1.0
        bare = cls(scoring, origin, None, free, reach, 1)
        if position.shape[1] > min(MOST_WHITENED, len(pilot) / 10):
            return bare
        units = whitener(bare._bent(position[:3000]), 1e-6)
        raw = replace(bare, units=units, degree=highest_degree(units.shape[1], wanted))
        values = raw._monomials(pilot.take(slice(max(3000, 10 * raw.width)))).astype(float)
        values -= values.mean(axis=0)
        spread = np.sqrt(row_dot(values.T, values.T)) + 1e-300
        degrees = np.repeat(
            *np.transpose([(d, comb(units.shape[1] + d - 1, d)) for d in range(1, raw.degree + 1)])
        )
        bases = by_degree(values.T @ values / np.outer(spread, spread), degrees, 1e-8)
        basis = np.hstack(bases) * (np.sqrt(len(values)) / spread[:, None])
        counts = [each.shape[1] for each in bases]
        return replace(raw, basis=basis, degrees=np.repeat(np.arange(1, raw.degree + 1), counts))

    @property
    def width(self) -> int:
        size = len(self.origin) if self.units is None else self.units.shape[1]
        return comb(size + self.degree, size) - 1

    def _bent(self, position: Array) -> Array:
        offsets = np.subtract(position.T, self.origin[:, None], order="C")
        if self.free.any():
            own = offsets[self.free] / self.reach
            offsets[self.free] /= np.sqrt(np.hypot(1, np.einsum("dn,dn->n", own, own)))
        return np.asarray(offsets.T)

    def _monomials(self, rows: Rows) -> Array:
        offsets = self._bent(rows.once(self.scoring).position)
        if self.units is None:
            return offsets
        size, values = self.units.shape[1], np.empty((self.width, len(rows)), np.float32)
        values[:size] = (self.units.T @ offsets.T).clip(-1e4, 1e4)
        starts, end = list(range(size)), size  # where the last degree's monomials in x[j:] start, and end
        for _ in range(self.degree - 1):
            place = end
            for j in range(size):
                lower, starts[j] = values[starts[j] : end], place
                np.multiply(lower, values[j], out=values[place : place + len(lower)])
                place += len(lower)
            end = place
        return values.T

    def __call__(self, rows: Rows) -> Array:
        return self.finish(self._monomials(rows))

    def sums(self, rows: Rows, runs: Runs) -> Array:
        return runs.add(self._monomials(rows))

    def finish(self, sums: Array) -> Array:
        return sums if self.basis is None else np.asarray(sums @ self.basis)


def by_degree(covariance: Array, degrees: Array, least: float = LEFT) -> list[Array]:
    """For each degree, orthonormal combinations that are uncorrelated with those of lower degrees.

    Combinations with a variance under `least` are left out.
    """
    bases, lower = [], np.empty((len(covariance), 0))
    for degree in range(1, degrees.max() + 1):
        own = np.eye(len(covariance))[:, degrees == degree]
        own -= lower @ (lower.T @ covariance @ own)
        variances, axes = np.linalg.eigh(own.T @ covariance @ own)
        bases.append(own @ axes[:, variances > least] / np.sqrt(variances[variances > least]))
        lower = np.hstack([lower, bases[-1]])
    return bases
