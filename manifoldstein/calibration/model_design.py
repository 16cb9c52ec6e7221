"""The design of a test of one sample against a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from manifoldstein.arrays import Array
from manifoldstein.calibration.dependence import Blocking, even_sizes
from manifoldstein.calibration.design import DRAWS, Design, Terms, random_signs
from manifoldstein.calibration.fitting import FitEffect
from manifoldstein.calibration.swaps import draw_picks
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.rounding import Grid
from manifoldstein.models.model import Model
from manifoldstein.models.sampling import SamplingError
from manifoldstein.stein.partition import Blocks, Partition, pooled_pilot

SLOTS = 32
MOST_MCMC_DIMENSIONS = 10
LEAST_WITHOUT_DRAWS = 20


@dataclass(frozen=True)
class Budget:
    """What a test wants of the model's draws."""

    swap_rows: int  # independent rows up to this many are calibrated by Monte Carlo
    draws: int  # about how many draws it can afford for a small sample
    wants_mean: bool  # whether it has features whose mean only draws can tell
    needs_mean: bool  # and whether it has no others


def draws_beside(
    sample: Sample, model: Model, count: int, grid: Grid | None, rng: np.random.Generator
) -> Sample:
    """Draws from the model, rounded as the sample is."""
    hints = sample.pilot

    def draw(n: int, rng: np.random.Generator) -> Array:
        points = model.draw(n, rng, hints)
        return grid.round(points) if grid else points

    return sample.drawn(count, draw, rng)


class ModelDesign(Design):
    """The data and, where they help, the model's draws, in blocks.

    Independent rows are calibrated by swapping blocks for draws, which is exact at any n. Other
    data, and large samples, are calibrated by flipping the signs of whole blocks.
    """

    def __init__(
        self,
        sample: Sample,
        model: Model,
        blocking: Blocking,
        grid: Grid | None,
        budget: Budget,
        rng: np.random.Generator,
    ) -> None:
        self.n: int
        self.n, self.blocking, self.grid, self.rng = len(sample), blocking, grid, rng
        self.swaps = blocking.kind == "independent" and self.n <= budget.swap_rows
        sizes, draws = self._draw_sizes(budget, model), None
        if self.swaps or budget.wants_mean or grid:
            draws = self._draws(model, sample, int(sizes.sum()), self._need(budget))
        self.has_draws = draws is not None
        parts: list[tuple[Sample, Blocks]] = [(sample, blocking)]
        if draws is None:
            self.swaps, self.sizes = False, blocking.sizes[None]
        else:
            # Data that are a little off their grid, such as 23° for 22.5°, must tie with the draws.
            data = sample.mapped(grid.round, sample.manifold) if grid else sample
            parts = [(data, blocking), (draws, Blocks(sizes.ravel()))]
            self.sizes = np.vstack([blocking.sizes, sizes])
        self.rounds_draws = bool(grid) and self.has_draws
        pilot = pooled_pilot([part for part, _ in parts])
        self.fit, covariates = FitEffect.of(model, sample, pilot, not (self.swaps or self.rounds_draws))
        self.refits = self.fit.count > 0 and not self.fit.other_data_ratio
        self.partition = Partition(parts, covariates)
        self._covariate_sums = self.partition.covariate_sums.reshape(*self.sizes.shape, -1)
        self.data_rows, self.serial = self.n, blocking.kind == "serial"
        self.shares, self.regrowth = blocking.sizes / self.n, self._regrowth(sample.manifold.dim)

    def _draws(self, model: Model, sample: Sample, count: int, need: str) -> Sample | None:
        """Draws from the model, or None where they would be slow or unreliable."""
        quick = model.has_log_density and sample.manifold.dim <= MOST_MCMC_DIMENSIONS
        if not (model.has_sampler or need or quick):
            return None
        try:
            return draws_beside(sample, model, count, self.grid, self.rng)
        except SamplingError as error:
            if need:
                raise SamplingError(f"This test needs draws from the model, as {need}. {error}") from None
            return None

    def _need(self, budget: Budget) -> str:
        """Why the test cannot do without draws, if it cannot."""
        if budget.needs_mean:
            return "it is of order 0"
        if self.grid and self.grid.bias > 0.3:
            return "the data are coarsely rounded"
        return f"it has fewer than {LEAST_WITHOUT_DRAWS} points" if self.n < LEAST_WITHOUT_DRAWS else ""

    def _draw_sizes(self, budget: Budget, model: Model) -> Array:
        """The sizes of the draws' blocks, (copies, blocks)."""
        if self.swaps:
            return np.tile(self.blocking.sizes, (int(np.clip(budget.draws // self.n, 5, 24)), 1))
        essential = model.has_sampler and (self.grid or budget.needs_mean)
        total = max(budget.draws, 2 * self.n if essential else min(self.n, 20_000))
        return np.asarray(np.ceil(self.blocking.sizes * total / self.n), dtype=int)[None]

    def _blocks(self, sums: Array) -> Array:
        """The sums as (1 + copies, blocks, r), without the products with covariates."""
        return sums[: self.sizes.size].reshape(*self.sizes.shape, -1)

    def _contrasts(self, blocks: Array, centred: bool) -> Array:
        if not centred:
            return np.asarray(blocks[0])
        return np.asarray(
            blocks[0] - (self.sizes[0] / self.sizes[1:].sum(axis=0))[:, None] * blocks[1:].sum(axis=0)
        )

    def plain_contrasts(self, sums: Array, mean_is_zero: bool) -> Array:
        """The contrasts of `terms`, with no allowance for a fit."""
        return self._contrasts(self._blocks(sums), not mean_is_zero or self.rounds_draws)

    def terms(self, sums: Array, mean_is_zero: bool, covariance: Array | None = None) -> Terms:
        centred = not mean_is_zero or self.rounds_draws or (self.swaps and self.refits)
        blocks = self._blocks(sums)
        noise, sizes = np.empty((0, sums.shape[1])), self.sizes[:, :, None]
        if self.fit.count:
            covariates, spread = self._covariate_sums, self.partition.covariate_spread
            products = sums[self.sizes.size :] / self.partition.rows
            loadings = self.fit.loadings(spread, products, centred)
            covariates = covariates - sizes * covariates[0].sum(axis=0) / self.n
            change = loadings.T @ spread @ loadings if covariance is not None else np.zeros(())
            if self.refits:
                blocks = blocks - covariates @ loadings
                if covariance is not None:
                    covariance = covariance + change - loadings.T @ products - products.T @ loadings
            else:
                # The other sample is taken to be as dependent as this one.
                root = np.linalg.qr(covariates[0], mode="r")
                if self.blocking.kind == "independent":
                    variances, axes = np.linalg.eigh(self.n * spread)
                    root = np.sqrt(np.abs(variances))[:, None] * axes.T
                noise = np.sqrt(self.fit.other_data_ratio) * root @ loadings
                if covariance is not None:
                    covariance = covariance + self.fit.other_data_ratio * change
        if covariance is not None and not centred:  # about zero, so that no change of signs would alter it
            mean = blocks.sum(axis=(0, 1)) / self.partition.rows
            covariance = covariance + np.outer(mean, mean)
        return Terms(blocks, self._contrasts(blocks, centred), noise, centred, covariance)

    def _regrowth(self, dim: int) -> Array:
        """A factor for each block that undoes the shrinking of its residual by its own leverage."""
        sums = self._covariate_sums[0, :, : self.fit.count * self.refits]
        if self.blocking.kind == "independent":
            leverage = np.sum(sums**2, axis=1) / (self.blocking.sizes * self.partition.rows)
        else:  # a block may count for no more than one row
            leverage = np.sum(np.linalg.qr(sums)[0] ** 2, axis=1) * self.n / self.partition.rows
        # With many parameters a dimension, as in a covariance matrix, the fit also acts at second order.
        power = np.interp(self.fit.count / dim, [2, 5], [0.5, 0.75])
        return np.asarray((1 - np.minimum(leverage, 0.9)) ** -power)

    def _slots(self, blocks: Array) -> Array:
        """Blocks merged into fewer slots, as (slots, 1 + copies, r)."""
        counts = even_sizes(blocks.shape[1], min(SLOTS, blocks.shape[1]))
        return np.stack([part.sum(axis=1) for part in np.split(blocks, np.cumsum(counts)[:-1], axis=1)])

    @cached_property
    def _weights(self) -> Any:
        """One row for the data as they are, and one for each resample."""
        if not self.swaps:
            return random_signs(self.regrowth, self.rng)
        statistics = self._slots(self._covariate_sums[:, :, : self.fit.count * self.refits])
        slots, candidates, _ = statistics.shape
        picks = np.vstack([np.zeros(slots, dtype=int), draw_picks(statistics, DRAWS, self.rng).T])
        columns = (picks + candidates * np.arange(slots)).ravel()
        ones, pointers = np.ones(picks.size, dtype=np.float32), slots * np.arange(len(picks) + 1)
        return csr_array((ones, columns, pointers), (len(picks), slots * candidates))

    @cached_property
    def _fit_noise(self) -> Array:
        multipliers = self.rng.standard_normal((1 + DRAWS, self._covariate_sums.shape[2]))
        multipliers[0] = 0
        return multipliers

    def resampled_totals(self, terms: Terms) -> Array:
        if self.swaps:
            slots = self._slots(terms.blocks)
            if terms.centred:
                slots -= slots.mean(axis=1, keepdims=True)
                slots *= slots.shape[1] / (slots.shape[1] - 1)
            size = np.abs(slots).max() or 1.0  # single precision is faster, but overflows sooner
            totals = size * (self._weights @ (slots / size).reshape(-1, slots.shape[2]).astype(np.float32))
        else:
            totals = self._weights @ terms.contrasts
        if len(terms.noise):
            totals += self._fit_noise[:, : len(terms.noise)] @ terms.noise
        return np.asarray(totals)

    def means(self, sums: Array) -> tuple[Array, Array]:
        blocks = self._blocks(sums)
        return blocks[0].sum(axis=0) / self.n, blocks[1:].sum(axis=(0, 1)) / self.sizes[1:].sum()

    def describe(self) -> str:
        method = f"Monte Carlo ({DRAWS} samples)" if self.swaps else f"{DRAWS} sign flips"
        notes = [f"{method} on {self.blocking.description}"]
        if self.fit.count:
            source = "these" if self.refits else "other"
            notes.append(
                f"allows for {self.fit.count} parameter{'s'[: self.fit.count > 1]} fitted to {source} data"
            )
        if self.grid:
            notes.append(f"allows for rounding to {self.grid}")
        return "; ".join(notes)
