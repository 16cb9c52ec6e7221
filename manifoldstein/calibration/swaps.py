"""Monte Carlo samples made by swapping slots of the data for the model's draws.

Each slot has one candidate from the data and several from the model. Under the model they are
exchangeable, so a sample of one candidate a slot is distributed just as the data are.
"""

import numpy as np

from manifoldstein.arrays import Array, row_dot

TEMPERATURES = (6.0, 2.0, 1.0, 1.0)  # in units of one slot's variance


def _match(picks: Array, statistics: Array, rng: np.random.Generator) -> None:
    """Gibbs sweeps that bring each sample's sum of `statistics` near that of the data, in place."""
    slots, candidates, _ = statistics.shape
    statistics = (statistics - statistics.mean(axis=1, keepdims=True)).astype(np.float32)
    statistics /= np.sqrt(np.mean(statistics**2))
    norms, draws = row_dot(statistics, statistics), picks.shape[1]
    excess = statistics[np.arange(slots)[:, None], picks].sum(axis=0) - statistics[:, 0].sum(axis=0)
    # Each update reads its own window of one table of Gumbel noise, which is slow to draw.
    noise = -np.log(rng.standard_exponential(2 * draws * candidates, dtype=np.float32) + 1e-30)
    for temperature in TEMPERATURES:
        for slot, start in enumerate(rng.integers(draws * candidates, size=slots)):
            excess -= statistics[slot].take(picks[slot], axis=0)
            logits = excess @ (statistics[slot].T / -temperature)
            logits -= norms[slot] / (2 * temperature)
            logits += noise[start : start + logits.size].reshape(logits.shape)
            picks[slot] = logits.argmax(axis=1)
            excess += statistics[slot].take(picks[slot], axis=0)


def draw_picks(statistics: Array, draws: int, rng: np.random.Generator) -> Array:
    """One candidate a slot for each of `draws` samples, shape (slots, draws). Candidate 0 is the data.

    `statistics`, (slots, candidates, q), are a fitted family's sufficient statistics. A sample
    whose sum matches the data's refits to the same parameters, so nothing need be fitted again.
    """
    slots, candidates, count = statistics.shape
    picks = rng.integers(candidates, size=(slots, draws))
    if count:
        _match(picks, statistics, rng)
    return picks
