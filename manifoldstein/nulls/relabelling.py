"""Resamples under which any number of samples share one law."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.data.blocks import Blocks, even_sizes
from manifoldstein.data.observed import Observed
from manifoldstein.engine.accumulate import accumulate
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.engine.partition import Partition
from manifoldstein.nulls.null import Resampled
from manifoldstein.nulls.terms import Terms, random_signs

SINGLE_ROWS, OTHER_BLOCKS = 200, 100  # of a large sample of independent rows


@dataclass(frozen=True)
class Summed:
    """One sample's terms, of which the first `singles` are one independent row each."""

    terms: Terms
    singles: int

    @classmethod
    def of(cls, observed: Observed, features: FeatureMap, rng: np.random.Generator) -> "Summed":
        sample, n = observed.sample, len(observed.sample)
        if not observed.is_plain:
            return cls(Terms.of(observed, features, rng), 0)
        blocks: Blocks = observed.dependence.blocks(sample, rng)
        if len(blocks.sizes) < n:
            sizes = np.r_[np.ones(SINGLE_ROWS, int), even_sizes(n - SINGLE_ROWS, OTHER_BLOCKS)]
            blocks = replace(blocks, sizes=sizes)
        (moments,) = accumulate(Partition(((sample, blocks),), sample.rows), [features])
        return cls(Terms(moments.sums, moments.masses), n if len(blocks.sizes) == n else SINGLE_ROWS)


@dataclass(frozen=True)
class Relabelling:
    """Single independent rows are dealt among the samples anew, and all other terms have their signs flipped.

    For small samples of independent rows that is the exact permutation test.
    """

    totals: Array  # (1 + resamples, samples, r), about the pooled mean
    terms: Array  # (terms, r)
    loads: Array  # (terms, samples): what each term adds to each total
    masses: Array
    is_permutation: bool

    @classmethod
    def of(cls, samples: Sequence[Summed], resamples: int, rng: np.random.Generator) -> "Relabelling":
        counts, k = [len(each.terms) for each in samples], len(samples)
        sums, masses = (
            np.vstack([s.terms.sums for s in samples]),
            np.hstack([s.terms.masses for s in samples]),
        )
        sums = sums - np.outer(masses, sums.sum(axis=0) / masses.sum())
        labels, shares = (
            np.repeat(np.arange(k), counts),
            np.array([s.terms.mass for s in samples]) / masses.sum(),
        )
        single = np.hstack([np.arange(len(each.terms)) < each.singles for each in samples])
        growth = 1 / np.sqrt(1 - masses / masses.sum())  # centring shrinks each term
        totals = np.zeros((1 + resamples, k, sums.shape[1]))
        signs = random_signs(rng, resamples, int(np.sum(~single)) + 1)
        if single.any():
            dealt, pool = np.tile(labels[single].astype(np.int8), (1 + resamples, 1)), sums[single]
            rng.permuted(dealt, axis=1, out=dealt)
            centred = (pool - pool.mean(axis=0)).astype(np.float32)
            for index in np.unique(labels[single]):
                totals[:, index] = (dealt == index).astype(np.float32) @ centred
                totals[:, index] += np.outer(signs[:, -1], samples[index].singles * pool.mean(axis=0))
        for index in np.unique(labels[~single]):
            own = labels[~single] == index
            totals[:, index] += (signs[:, :-1][:, own] * growth[~single][own]) @ sums[~single][own]
        totals -= shares[:, None] * totals.sum(axis=1, keepdims=True)
        loads = (np.eye(k)[labels] - shares) / np.sqrt(shares)
        totals /= np.sqrt(shares)[:, None]
        totals[0] = loads.T @ sums
        return cls(totals, sums, loads, masses, bool(single.all()))

    def __str__(self) -> str:
        kinds = "permutations" if self.is_permutation else "permutations or sign flips"
        return f"{len(self.totals) - 1} {kinds}"

    def resample(self, columns: slice) -> Resampled:
        """Its square over n is Σ nⱼ|meanⱼ - mean|² of these features, over the samples j."""
        # The totals sum to zero, so one combination of the samples is spare.
        contrasts = np.linalg.eigh(self.loads.T @ self.loads)[1][:, 1:]
        totals = flatten(contrasts.T @ self.totals[:, :, columns])
        terms = flatten((self.loads @ contrasts)[:, :, None] * self.terms[:, None, columns])
        n = float(self.masses.sum())
        return Resampled(totals, terms, self.masses / n, n, None, terms[:0])
