"""Random streams of our own, so that a seed can be used twice without tying two results together."""

import zlib

import numpy as np

from manifoldstein.arrays import Seed


class Streams:
    """Independent generators, one for each named purpose, all derived from the caller's `rng`."""

    def __init__(self, rng: Seed) -> None:
        self._entropy = np.random.default_rng(rng).integers(2**63, size=2).tolist()

    def __call__(self, purpose: str) -> np.random.Generator:
        """A generator at the start of this purpose's stream."""
        return np.random.default_rng([*self._entropy, zlib.crc32(purpose.encode())])
