"""Which rows may depend on each other, and the blocks that follow from that."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.data import order
from manifoldstein.data.blocks import Blocks, even_sizes
from manifoldstein.data.columns import group_numbers
from manifoldstein.data.sample import Sample


class TooFewStretches(ValueError):
    """The rows form a series that is too short to test.

    Parameters
    ----------
    pvalue_if_independent : float
        The p-value if the rows are independent after all, and only ordered. It is an attribute too.

    Examples
    --------
    >>> import numpy as np
    >>> import manifoldstein as ms
    >>> walk = np.random.default_rng(0).normal(0, 0.01, 300).cumsum().cumsum() / 10
    >>> try:
    ...     ms.ksd_test(walk, ms.Normal, rng=0)
    ... except ms.TooFewStretches as error:
    ...     print(error.pvalue_if_independent < 0.05)
    True
    """

    cause = (
        "The rows form a series with too few independent stretches to test: it drifts about as slowly as "
        "it is long. Record a longer series."
    )
    reason = (
        f"{cause} If neighbouring rows are replicates, pass groups=. If they are independent and only "
        "ordered, pass dependence='none'."
    )

    def __init__(self, pvalue_if_independent: float) -> None:
        super().__init__(pvalue_if_independent)
        self.pvalue_if_independent = pvalue_if_independent

    def __str__(self) -> str:
        return f"{self.reason} That gives p = {self.pvalue_if_independent:.2g}."


@dataclass(frozen=True)
class Dependence:
    kind: Literal["independent", "series", "groups"] = "independent"
    labels: Array | None = None  # of the groups, from 0
    band: order.Band | None = None  # of a series
    too_short: bool = False  # whether the series cannot be tested
    plain_order: bool = False  # whether the order was looked at, and showed nothing

    def __str__(self) -> str:
        if self.labels is not None:
            return f"{self.labels.max() + 1} groups"
        return f"a series, worth {self.band.used + 1} stretches" if self.band else "independent rows"

    def blocks(self, sample: Sample, rng: np.random.Generator) -> Blocks:
        """Whole groups, short stretches of a series, or independent rows taken at random."""
        if self.labels is not None:
            dealt = (rng.permutation(self.labels.max() + 1) % constants.MOST_BLOCKS).astype(np.int16)
            return Blocks(np.bincount(dealt[self.labels]), dealt[self.labels])
        n = len(sample)
        sizes = even_sizes(
            n, min(n, constants.MOST_BLOCKS) if n <= constants.PRECISE_ROWS else constants.USUAL_BLOCKS
        )
        # Stretches of a large sample are quicker to sum, and allow for any dependence that is short.
        in_order = self.kind == "series" or (self.plain_order and sample.pieces)
        return Blocks(sizes, seed=None if in_order else int(rng.integers(2**62)))

    def of_rows(self, numbers: Array) -> "Dependence":
        """That of some rows from all over the sample."""
        if self.labels is not None:
            return replace(self, labels=np.unique(self.labels[numbers], return_inverse=True)[1])
        return self


def _groups(labels: Array) -> Dependence:
    if (count := labels.max() + 1) < constants.LEAST_GROUPS:
        raise ValueError(f"Too few groups: {count}, and at least {constants.LEAST_GROUPS} are needed.")
    return Dependence("groups", labels)


def find_dependence(
    sample: Sample, dependence: str, groups: Any, partner: Sample | None = None
) -> Dependence:
    """What the caller states, and otherwise what the order of the rows shows."""
    if groups is not None:
        if dependence == "serial":
            raise ValueError("Groups are taken to be independent of each other: drop dependence='serial'.")
        return _groups(group_numbers(groups, len(sample)))
    if dependence == "none":
        return Dependence()
    features = order.leading_features(sample, partner)
    pvalue, each = order.independence_pvalues(features)
    if dependence == "auto" or not len(each):
        if pvalue > constants.SUSPECTED:
            return Dependence(plain_order=True)
        if (
            order.is_sorted(sample)
            or (partner and order.is_sorted(partner))
            or order.is_stacked(features, constants.MOST_SOURCES, constants.SUSPECTED)
        ):
            return Dependence()
    band = order.flat_band(features[:, each <= max(each.min(), constants.SUSPECTED)])
    # A slow cycle under much noise, such as a season, is tested on the fewest frequencies and not refused.
    is_path = band.flat < constants.LEAST_FLAT and band.slow_share > 0.5 and pvalue < constants.CERTAIN
    too_short = is_path and not order.is_stacked(features, 4 * constants.MOST_SOURCES, 1e-3)
    return Dependence("series", band=band, too_short=too_short)
