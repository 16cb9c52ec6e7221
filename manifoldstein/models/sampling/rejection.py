"""Rejection sampling, and the error for a model that cannot be sampled."""

from collections.abc import Callable

import numpy as np

from manifoldstein.arrays import Array

BATCH = 20_000
LEAST_ACCEPTANCE = 1 / 400  # a mode as wide as the main one is then met 50 times in a batch
GOOD_ACCEPTANCE = 1 / 25  # Markov chains take at least as many evaluations a draw
FEW_PROPOSALS = 300_000  # the search for modes takes about as many evaluations


class SamplingError(ValueError):
    """The model could not be sampled reliably.

    A model with no sampler of its own is sampled from its density. Where that fails its checks, the
    default test does without draws and says so, and whatever needs draws raises this error.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> try:
    ...     ms.Model(ms.Euclidean(1), lambda x: x[:, 0]).sample(10, rng=0)
    ... except ms.SamplingError:
    ...     print("no finite integral")
    no finite integral
    """


def not_mixed(reason: str) -> SamplingError:
    return SamplingError(
        f"The Markov chains have not mixed: {reason}. Check that the density can be normalised, "
        "or give the model a sampler of its own."
    )


def accept_until(n: int, propose: Callable[[int], Array]) -> Array:
    """Rejection sampling. `propose(count)` returns those of `count` proposals that it accepts."""
    parts, found, tried = [], 0, 0
    while found < n:
        if tried > 5 * BATCH and found < 1e-3 * tried:
            raise SamplingError("Rejection sampling accepts too few of its proposals.")
        count = min(int(1.2 * (n - found) * (tried + 1) / (found + 1)) + 16, max(n, BATCH) + 16)
        parts.append(propose(count))
        found, tried = found + len(parts[-1]), tried + count
    return np.concatenate(parts)[:n]


def by_rejection(
    propose: Callable[[int], tuple[Array, Array]], n: int, bound: float, rng: np.random.Generator
) -> Array | None:
    """n draws, or None if too few are accepted.

    `propose(count)` returns proposals, and the log ratio of the density to theirs. The `bound` on that
    ratio rises with each larger one seen.
    """
    least = np.clip(n / FEW_PROPOSALS, LEAST_ACCEPTANCE, GOOD_ACCEPTANCE)
    kept: list[Array] = []
    heights, tried = np.empty(0), 0
    while np.count_nonzero(heights > bound) < max(n, 200):
        batch, ratio = propose(BATCH)
        bound, tried = max(bound, ratio.max()), tried + BATCH
        own = ratio + rng.standard_exponential(BATCH)
        kept.append(batch[own > bound])
        heights = np.concatenate([heights, own[own > bound]])
        if np.count_nonzero(heights > bound) < least * tried:
            return None
    return np.asarray(np.concatenate(kept)[heights > bound][:n])
