"""Markov chains that move within patches and jump between them, thinned by their measured memory."""

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.models.sampling.modes import Survey
from manifoldstein.models.sampling.patches import DEGREES, Patches

CHAINS = 2000
MOST_LAG = 150  # steps in which the chains must forget where they were
FORGOTTEN = 0.1  # a correlation; among this many chains, chance gives a quarter of it


class _Chains:
    """Each proposal is reversible for the patches' mixture, and is accepted by the density's ratio to it.

    It is a fresh draw, or a Crank-Nicolson step within the patch and at the scale that a point came from.
    """

    def __init__(self, patches: Patches, theta: Array, rng: np.random.Generator) -> None:
        self.patches, self.theta, self.rng = patches, theta.copy(), rng
        self.distances = patches.distances(theta)
        self.ratios = patches.ratios(theta, patches.chart.heights(theta))
        self.stride, self.jumping = 0.5, 0.5

    def step(self) -> tuple[float, float]:
        """Move every chain. Returns the shares of the jumps, and of the other steps, that were accepted."""
        patches, rng, (count, dim) = self.patches, self.rng, self.theta.shape
        jumps = rng.random(count) < self.jumping
        terms = np.where(jumps, np.log(patches.weights)[:, None], patches.log_terms_at(self.distances))
        labels = (terms + rng.gumbel(size=terms.shape)).argmax(axis=0)
        own = np.where(jumps, 0, self.distances[labels, np.arange(count)])
        scales = np.sqrt((DEGREES + own) / rng.chisquare(np.where(jumps, DEGREES, DEGREES + dim)))
        strides = np.where(jumps, 1, np.minimum(self.stride * 2 ** rng.uniform(-1, 1, count), 1))
        offsets = np.sqrt(1 - strides**2)[:, None] * patches.chart.offsets(
            self.theta, patches.centres[labels]
        )
        offsets += (strides * scales)[:, None] * patches.noise(labels, rng)
        theta, distances, ratios = patches.place(labels, offsets)
        accept = ratios > self.ratios - rng.standard_exponential(count)
        self.theta[accept], self.ratios[accept] = theta[accept], ratios[accept]
        self.distances[:, accept] = distances[:, accept]
        return float(accept[jumps].mean()), float(accept[~jumps].mean())

    def tune(self, steps: int) -> None:
        for _ in range(steps):
            jumped, stepped = self.step()
            self.stride = min(self.stride * np.exp(2 * (stepped - 0.3)), 1)
            self.jumping = float(np.clip(3 * jumped, 0.2, 0.5))

    def summaries(self) -> Array:
        """What the chains must forget, in standard units: place, height, ratio to the patches, and patch."""
        patches = self.patches
        terms = patches.log_terms_at(self.distances)
        place = patches.chart.manifold.embed(patches.chart.points(self.theta))
        values = np.column_stack([place, self.ratios, self.ratios + np.logaddexp.reduce(terms)])
        values = np.clip(values, *np.quantile(values, [0.02, 0.98], axis=0))  # long tails would be all noise
        shares = terms.argmax(axis=0)[:, None] == np.flatnonzero(patches.weights > 0.02)
        values = np.column_stack([values, shares])
        centred = values - values.mean(axis=0)
        return np.asarray(centred / (centred.std(axis=0) + 1e-12 * np.abs(values).max(axis=0) + 1e-100))

    def lag(self) -> int | None:
        """The number of steps after which no summary remembers its start, or None if that is too many."""
        first, steps = self.summaries(), 0
        while True:
            for _ in range(more := max(2, steps // 4)):
                self.step()
            steps += more
            memory = np.mean(first * self.summaries(), axis=0).max()
            if memory < FORGOTTEN:
                return steps
            if steps >= 20 and not memory <= FORGOTTEN ** (steps / MOST_LAG):
                return None


def by_chains(found: Survey, n: int, rng: np.random.Generator) -> Array | None:
    """n points, or None if the chains are slow to forget, as when they cannot pass between two modes."""
    patches, labels = found.patches, found.labels
    chances = (patches.weights / np.maximum(np.bincount(labels, minlength=len(patches.weights)), 1))[labels]
    theta = found.theta[rng.choice(len(labels), CHAINS, p=chances / chances.sum())]
    for _ in range(2):  # the survey's points are rough, so the patches are fitted again to better ones
        chains = _Chains(patches, theta, rng)
        chains.tune(20)
        theta = chains.theta
        # The survey's own points keep a patch on each mode that has lost its chains.
        lost = np.bincount(patches.log_terms(theta).argmax(axis=0), minlength=len(patches.weights)) < 100
        pooled = np.vstack([theta, found.theta[lost[patches.log_terms(found.theta).argmax(axis=0)]]])
        labels = patches.log_terms(pooled).argmax(axis=0)
        patches = Patches.fit(patches.chart, pooled, patches.chart.heights(pooled), labels)
    chains = _Chains(patches, theta, rng)
    chains.tune(10)
    if (lag := chains.lag()) is None:
        return None
    draws = []
    for _ in range(-(-n // CHAINS)):
        for _ in range(lag + lag // 2):
            chains.step()
        draws.append(chains.theta.copy())
    return patches.chart.points(rng.permutation(np.concatenate(draws))[:n])
