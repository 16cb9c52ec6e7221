"""The pass over the rows for a law in each: from a checked sample to the sums that the null resamples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, spread_rows, whitener
from manifoldstein.data.blocks import Blocks
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.features.contexts import contexts_for, without_trends
from manifoldstein.features.products import Products
from manifoldstein.features.residuals import AmongRivals, ByStein, Residuals
from manifoldstein.hypothesis.row_components import RowEntry, entries_for
from manifoldstein.nulls.by_row import RowSums

MOST_PARAMETERS = 1000


@dataclass(frozen=True)
class Totals:
    """Weighted sums over the blocks, each (blocks, candidates, r), and the row deepest in its tail."""

    features: list[Array]
    statistics: Array
    masses: Array
    trends: Array  # (blocks, g): the contexts themselves
    deepest: tuple[float, int]

    def merge(self, other: "Totals") -> "Totals":
        return Totals(
            [a + b for a, b in zip(self.features, other.features, strict=True)],
            self.statistics + other.statistics,
            self.masses + other.masses,
            self.trends + other.trends,
            max(self.deepest, other.deepest),
        )


@dataclass(frozen=True, eq=False)
class RowPass:
    """A small sample is its own pilot. Of a large one only the data's sums are kept, and not the rivals'."""

    sample: Sample
    source: AmongRivals | ByStein
    blocks: Blocks
    pilot: Residuals
    entries: list[RowEntry]
    products: Products
    units: Array  # that whiten the fit's statistics

    @classmethod
    def of(cls, sample: Sample, source: AmongRivals | ByStein, blocks: Blocks) -> "RowPass":
        rows = sample.rows
        if len(sample) > constants.MONTE_CARLO_ROWS:
            rows = rows.take(np.sort(spread_rows(len(rows), constants.MONTE_CARLO_ROWS)))
        pilot = source(rows)
        contexts = contexts_for(pilot, source.parts, source.candidates)
        views = {name for name, view in pilot.views.items() if np.abs(view).max() > 1e-4 or name == "outlier"}
        found = entries_for(views, contexts, sample.given_names)
        products = Products(contexts, [(entry.view, index) for entry, index in found])
        if (count := len(pilot.sensitivities)) > MOST_PARAMETERS:
            raise ValueError(
                f"A test by rows can allow for {MOST_PARAMETERS:,} fitted parameters, not {count:,}."
            )
        units = np.empty((0, 0))
        if count and source.laws.fitted:
            units = whitener(
                pilot.sensitivities.reshape(count, -1).T, source.laws.fitted.family.rank_tolerance
            )
        return cls(sample, source, blocks, pilot, [entry for entry, _ in found], products, units)

    @property
    def is_held(self) -> bool:
        return len(self.pilot.rows) == len(self.sample)

    @cached_property
    def factors(self) -> list[Array]:
        """The contexts of the pilot."""
        return self.products.factors(self.pilot)

    @cached_property
    def totals(self) -> Totals:
        arrangement = self.blocks.arrangement(self.sample.piece_sizes)
        if self.is_held:
            return _totals(self.products, self.pilot, self.factors, *arrangement(0), slice(None))
        products, source = self.products, self.source

        def on_piece(index: int, rows: Rows) -> Totals:
            residuals = source(rows)
            return _totals(products, residuals, products.factors(residuals), *arrangement(index), slice(1))

        return self.sample.reduce(on_piece, Totals.merge)

    @cached_property
    def sums(self) -> tuple[list[RowSums], RowSums | None]:
        """Those of each entry, and of the fit's statistics."""
        features, pilot = [RowSums(each) for each in self.totals.features], self.pilot
        # Weights that depend on the point change the variances in ways that rivals cannot show.
        if self.source.candidates > 1 and self.sample.weights is None:
            variances = self.products.variances(pilot, self.factors)
            features = [replace(each, variances=own) for each, own in zip(features, variances, strict=True)]
        if not self.units.size:
            return features, None
        products = self.products.covariances(
            pilot, self.factors, np.tensordot(self.units.T, pilot.sensitivities, 1)
        )
        features = [
            replace(each, products=own.astype(float)) for each, own in zip(features, products, strict=True)
        ]
        return features, RowSums(self.totals.statistics @ self.units)

    def sequences(self) -> tuple[Array, Array]:
        """The data's residuals in their order, by rows or by blocks: as they are, and without trends."""
        if self.is_held:
            names = [name for name in ("turn", "spread") if name in self.pilot.views]
            values = self.pilot.rows.weighted(np.vstack([self.pilot.views[name][:, 0] for name in names]).T)
            contexts = _trends(self.products, self.factors)
        else:
            pairs = zip(self.products.pairs, self.totals.features, strict=True)
            plain = [sums[:, 0] for (name, index), sums in pairs if name in ("turn", "spread") and not index]
            values = np.hstack([np.zeros((len(self.blocks.sizes), 1)), *plain])
            contexts = self.totals.trends
        return values.astype(float), without_trends(values.astype(float), contexts.astype(float))


def _trends(products: Products, factors: list[Array]) -> Array:
    """The simplest contexts first."""
    pairs = list(zip(products.contexts, factors, strict=True))[1:]
    chosen = [factor for form in ("line", "curve") for context, factor in pairs if context.form == form]
    return np.hstack([factors[0][:, :0], *chosen])


def _totals(
    products: Products,
    residuals: Residuals,
    factors: list[Array],
    order: Array | None,
    counts: Array,
    kept: slice,
) -> Totals:
    """The sums for some rows, of which the blocks hold `counts` once they are put in `order`."""
    rows, index = residuals.rows, slice(None) if order is None else order
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    filled = np.flatnonzero(counts)
    bounds = np.r_[0, np.cumsum(counts[filled])]

    def in_blocks(sums: Array) -> Array:
        whole = np.zeros((len(counts), *sums.shape[1:]), sums.dtype)
        whole[filled] = sums
        return whole

    def summed(values: Array) -> Array:
        return in_blocks(np.add.reduceat(rows.weighted(values)[index], bounds[:-1]))

    views = {name: view[:, kept, index] for name, view in residuals.views.items()}
    weighted = [rows.weighted(factor).astype(np.float32, copy=False)[index] for factor in factors]
    drops = np.zeros(len(rows)) if residuals.drops is None else residuals.drops[0]
    return Totals(
        [in_blocks(sums) for sums in products.sums(views, weighted, bounds)],
        summed(residuals.sensitivities[:, kept].T),
        in_blocks(np.add.reduceat(weights[index], bounds[:-1])),
        summed(_trends(products, factors)),
        (float(drops.max()), int(rows.numbers[drops.argmax()])),
    )
