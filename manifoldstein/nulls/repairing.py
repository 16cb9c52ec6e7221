"""Resamples under which the two halves of each row are independent."""

from dataclasses import dataclass

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.nulls.null import Resampled
from manifoldstein.nulls.terms import Terms, random_signs

NUMBERS_A_STEP = 500_000
LEAST_SHIFTS = 15  # fewer are repeated, which leaves their ranks as they are


@dataclass(frozen=True)
class Repairing:
    """Pairs the rows of x with those of y anew. It is exact if the rows of either are exchangeable."""

    left: Array  # (n, r): each row's features
    right: Array  # (n, s)
    orders: Array  # (1 + resamples, n), the data's first
    name: str

    @classmethod
    def of(cls, left: Array, right: Array, resamples: int, rng: np.random.Generator) -> "Repairing":
        orders = np.tile(np.arange(len(left)), (1 + resamples, 1))
        rng.permuted(orders[1:], axis=1, out=orders[1:])
        return cls(left - left.mean(axis=0), right - right.mean(axis=0), orders, "permutations")

    @classmethod
    def of_series(cls, left: Array, right: Array) -> "Repairing":
        """Every cyclic shift of y, forwards and backwards, keeps the dependence within each series."""
        rows = np.arange(len(left))
        shifts = (rows + rows[:, None]) % len(rows)
        orders = np.tile(np.vstack([shifts, shifts[:, ::-1]]), (1 + LEAST_SHIFTS // len(rows), 1))
        return cls(left - left.mean(axis=0), right - right.mean(axis=0), orders, "cyclic shifts")

    def __str__(self) -> str:
        return f"{len(self.orders) - 1} {self.name}"

    def resample(self, first: slice, second: slice) -> Resampled:
        """The totals of the products of these features of x with these of y."""
        left, right, n = self.left[:, first], self.right[:, second], len(self.left)
        fixed, moved = left.T.astype(np.float32), right.astype(np.float32)
        pieces = np.array_split(self.orders, 1 + self.orders.size * moved.shape[1] // NUMBERS_A_STEP)
        totals = np.concatenate([flatten(fixed @ moved.take(orders, axis=0)) for orders in pieces])
        terms = flatten(left[:, :, None] * right[:, None])
        return Resampled(totals, terms, np.full(n, 1 / n), n, None, terms[:0])


@dataclass(frozen=True)
class ProductFlips:
    """Flips the signs of independent sums of centred products: for groups, series, weights or many rows."""

    sums: Array  # (terms, r, s)
    terms: Terms
    signs: Array

    @classmethod
    def of(cls, terms: Terms, width: int, resamples: int, rng: np.random.Generator) -> "ProductFlips":
        """`terms` are those of (1, f) ⊗ (1, g), where f has this width."""
        sums, mean = terms.sums.reshape(len(terms), 1 + width, -1), terms.mean.reshape(1 + width, -1)
        sums = sums[:, 1:] - mean[1:, :1] * sums[:, :1]
        sums = sums[:, :, 1:] - sums[:, :, :1] * mean[0, 1:]
        return cls(sums, terms, random_signs(rng, resamples, len(terms)))

    def __str__(self) -> str:
        return f"{len(self.signs) - 1} sign flips"

    def resample(self, first: slice, second: slice) -> Resampled:
        own, terms = flatten(self.sums[:, first, second]), self.terms
        growth = 1 / np.sqrt(1 - terms.shares)[:, None]  # centring shrinks each term
        totals = self.signs @ (own * growth)
        totals[0] = own.sum(axis=0)
        return Resampled(totals, own, terms.shares, terms.mass, None, own[:0], growth)
