"""Resamples made of the model's draws.

The data are cut into slots, and each slot has rivals drawn from the model. Under the model a slot's
candidates are exchangeable, so a sample of one candidate a slot is distributed just as the data are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from manifoldstein import constants
from manifoldstein.arrays import Array, row_dot
from manifoldstein.data.blocks import Blocks, even_sizes
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition, pooled_pilot
from manifoldstein.nulls.null import Null, Resampled, with_noise


def _cheapest(costs: Array) -> Array:
    """`argmin` along a short axis 1. Each cost carries its index in its last bits, and `min` is faster."""
    bits = costs.view(np.int32)
    bits &= ~31
    bits |= np.arange(costs.shape[1], dtype=np.int32)[:, None]
    return np.asarray(costs.min(axis=1).view(np.int32) & 31)


def _match(picks: Array, statistics: Array, rng: np.random.Generator) -> None:
    """Gibbs sweeps that bring each resample's sum of a fit's statistics near that of the data, in place.

    A sample with the same sum refits to the same parameters, so nothing need be fitted again.
    `picks` are (slots, pools, resamples), and `statistics` (slots, pools, candidates, q).
    """
    slots, pools, candidates, _ = statistics.shape
    statistics = (statistics - statistics.mean(axis=(1, 2), keepdims=True)).astype(np.float32)
    statistics /= np.sqrt(np.mean(statistics**2)) + 1e-30
    halves, size = row_dot(statistics, statistics)[..., None] / 2, picks[0].size * candidates
    flat, starts = statistics.reshape(slots, pools * candidates, -1), candidates * np.arange(pools)[:, None]
    excess = sum(own.take(pick + starts, axis=0) for own, pick in zip(flat, picks, strict=True))
    excess -= flat[:, 0].sum(axis=0)
    # Each update reads its own window of one table of Gumbel noise, which is slow to draw.
    gumbel = np.log(rng.standard_exponential(2 * size, dtype=np.float32) + 1e-30)
    for temperature in constants.TEMPERATURES:
        noise = temperature * gumbel
        for slot, start in enumerate(rng.integers(size, size=slots)):
            excess -= flat[slot].take(picks[slot] + starts, axis=0)
            costs = statistics[slot] @ excess.swapaxes(1, 2)
            costs += halves[slot]
            costs += noise[start : start + size].reshape(costs.shape)
            picks[slot] = _cheapest(costs)
            excess += flat[slot].take(picks[slot] + starts, axis=0)


@dataclass(frozen=True)
class MonteCarlo(Null):
    partition: Partition  # the data's blocks; the rivals' slots, copy after copy; and any other draws
    slots: Array  # how many of the data's blocks each has
    rivals: int
    resamples: int
    seed: int

    @classmethod
    def of(
        cls,
        sample: Sample,
        blocks: Blocks,
        draw: Callable[[Rows, int], Sample],
        copies: int,
        resamples: int,
        seed: int,
        parameters: int = 0,
    ) -> "MonteCarlo":
        """With `copies` draws for each row. Those that are not needed as rivals sharpen the model's mean.

        Many rivals steady the p-value, and many slots let resamples match the fitted `parameters`.
        """
        n, budget = len(sample), constants.MOST_RIVAL_BLOCKS * resamples // constants.RESAMPLES
        candidates, (least, most) = 1 + copies if copies < 25 else int(0.6 * copies), constants.SLOTS
        count = min(max(budget // candidates, least + 3 * parameters), most, len(blocks.sizes))
        slots, candidates = even_sizes(len(blocks.sizes), count), min(candidates, budget // count)
        if candidates >= 2 * constants.CANDIDATES_A_POOL:
            candidates -= candidates % constants.CANDIDATES_A_POOL
        order = blocks.arrangement(sample.piece_sizes)(0)[0]
        draws = draw(sample.rows if order is None else sample.rows.take(order), copies)
        sizes = np.tile(np.add.reduceat(blocks.sizes, np.cumsum(slots) - slots), candidates - 1)
        # Features must be chosen on rows that treat the data and their rivals alike.
        if spare := n * (copies + 1 - candidates):
            sizes = np.r_[sizes, spare]
            pilot = draws.rows.take(slice(-min(spare, constants.PILOT_ROWS), None))
        else:
            pilot = pooled_pilot([sample, draws])
        partition = Partition(((sample, blocks), (draws, Blocks(sizes))), pilot)
        return cls(partition, slots, candidates - 1, resamples, seed)

    def __str__(self) -> str:
        return f"Monte Carlo ({self.resamples} samples)"

    def _candidates(self, sums: Array) -> Array:
        """(1 + rivals) × slots rows of sums: the data's slots, and then each rival's."""
        own, rivals, _ = np.split(sums, self.slots.sum() + np.array([0, self.rivals * len(self.slots)]))
        return np.vstack([np.add.reduceat(own, np.cumsum(self.slots) - self.slots), rivals])

    def _picks(self, statistics: Moments | None) -> csr_array:
        """A row of candidates for the data, and one for each resample.

        Each resample draws on one small pool of copies, which keeps the Gibbs sweeps short.
        """
        rng, slots, total = np.random.default_rng(self.seed), len(self.slots), 1 + self.resamples
        pools = max(1, (1 + self.rivals) // constants.CANDIDATES_A_POOL)
        size = (1 + self.rivals) // pools
        picks = rng.integers(size, size=(slots, pools, -(-total // pools)))
        if statistics:
            by_slot = self._candidates(statistics.sums).reshape(pools, size, slots, -1)
            _match(picks, by_slot.transpose(2, 0, 1, 3), rng)
        picks[:, 0, 0] = 0
        copies = (picks + size * np.arange(pools)[:, None]).reshape(slots, -1)[:, :total].T
        columns, ones = (copies * slots + np.arange(slots)).ravel(), np.ones(copies.size, np.float32)
        return csr_array((ones, columns, slots * np.arange(total + 1)), (total, slots * (1 + self.rivals)))

    def resample(self, features: Sequence[Moments], statistics: Moments | None) -> list[Resampled]:
        picks, own, results = self._picks(statistics), slice(self.slots.sum()), []
        for moments in features:
            centre = np.zeros(moments.sums.shape[1]) if moments.mean_is_zero else moments.mean()
            candidates, n = self._candidates(moments.sums), moments.masses[own].sum()
            candidates -= self._candidates(moments.masses[:, None]) * centre
            size = max(candidates.max(), -candidates.min()) or 1.0  # single precision overflows sooner
            totals = size * (picks @ np.divide(candidates, size, out=candidates).astype(np.float32))
            terms = moments.sums[own] - np.outer(moments.masses[own], centre)
            totals[0] = terms.sum(axis=0)
            totals, noise = with_noise(totals, moments.noise, self.seed + 1)
            results.append(Resampled(totals, terms, moments.masses[own] / n, n, moments.covariance, noise))
        return results
