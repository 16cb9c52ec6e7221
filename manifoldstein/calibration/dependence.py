"""Splits the rows into blocks that are independent of each other, or nearly so."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, spread_rows
from manifoldstein.data.sample import Sample
from manifoldstein.stein.partition import Blocks

MOST_BLOCKS = 200
MOST_TRAINED = 10_000  # independent rows; any more are better tested
LEAST_GROUPS = 6
LEAST_STRETCHES = 10
FAR_LAGS = range(6, 11)  # in multiples of the near lag
NUMBERS_SEARCHED = 60_000
NUMBERS_TIMED = 1_000_000
# z-scores from which rows are calibrated as a series, and from which a short one is refused.
SUSPECTED, CERTAIN = 2.75, 3.4


@dataclass(frozen=True, kw_only=True)
class Blocking(Blocks):
    """Blocks of rows that are independent of each other."""

    kind: str  # "independent", "serial" or "groups"
    description: str
    least: int = 0  # the fewest blocks that can be tested

    @classmethod
    def at_random(cls, n: int, seed: int) -> "Blocking":
        return cls(
            even_sizes(n, min(n, MOST_BLOCKS)), seed=seed, kind="independent", description="independent rows"
        )

    def _labels_of(self, rows: Array) -> Array:
        return (
            np.searchsorted(np.cumsum(self.sizes), rows, side="right")
            if self.labels is None
            else self.labels[rows]
        )

    def split(self, sample: Sample) -> tuple[Array, Sample, "Blocking"]:
        """Points for training, rows for testing that are independent of them, and the latter's blocks."""
        if self.seed is not None:
            count = min(len(sample.pilot) // 2, MOST_TRAINED)
            chosen = np.sort(
                np.random.default_rng([self.seed, 0, 2]).choice(sample.pilot_rows, count, replace=False)
            )
            blocking = self.at_random(len(sample) - count, self.seed + 1)

            def is_tested(rows: Array) -> Array:
                return ~np.isin(rows, chosen[slice(*np.searchsorted(chosen, [rows[0], rows[-1] + 1]))])

        else:
            if len(self.sizes) < (needed := self.least + self.least // 4):
                raise ValueError(
                    f"Too few independent stretches or groups to train on some and test on the others: "
                    f"{len(self.sizes)}, and {needed} are needed. ksd_test and mmd_test do not split."
                )
            first = len(self.sizes) - max(self.least, len(self.sizes) // 2)
            labels = None if self.labels is None else self.labels[self.labels >= first] - first
            blocking = replace(self, sizes=self.sizes[first:], labels=labels)

            def is_tested(rows: Array) -> Array:
                return self._labels_of(rows) >= first

        return sample.pilot[~is_tested(sample.pilot_rows)], sample.where(is_tested), blocking

    def thinned(self, sample: Sample) -> tuple[Sample, "Blocking"]:
        """The pilot as a sample of its own, with its blocks."""
        pilot = Sample(sample.manifold, sample.pilot, sample.names)
        if self.seed is not None:
            return pilot, self.at_random(len(pilot), self.seed)
        _, labels, sizes = np.unique(
            self._labels_of(sample.pilot_rows), return_inverse=True, return_counts=True
        )
        return pilot, replace(self, sizes=sizes, labels=labels)


def even_sizes(total: int, count: int) -> Array:
    return np.diff(np.arange(count + 1) * total // count)


def _gaps(position: Array, lag: int) -> Array:
    return np.asarray(np.square(position[lag:] - position[:-lag]) @ np.ones(position.shape[1]))


def _closeness(position: Array, lag: int) -> float:
    """A z-score for rows `lag` apart being closer than rows six to ten times as far apart.

    Stacked rows are alike at both distances, and ranks keep their few seams from counting for much.
    """
    count = len(position) - lag * FAR_LAGS[-1]
    near = _gaps(position, lag)[:count]
    wins = np.mean([np.sign(_gaps(position, lag * far)[:count] - near) for far in FAR_LAGS], axis=0)
    return float(wins.sum() / np.sqrt(max(wins @ wins, 1)))


def _is_sorted(sample: Sample, position: Array) -> bool:
    """Whether some coordinate only runs one way, but for a few jumps back to the start."""
    points = sample.head(len(position))
    steps = np.diff(np.hstack([flatten(points), sample.manifold.to_chart(points), position]), axis=0)
    for step in np.hstack([steps, -steps]).T:
        noise = 1e-9 * np.abs(step).max()
        forward, back = step[step > noise], -step[step < -noise]
        if len(back) < len(forward) and len(back) <= len(step) / 10 and (back > 3 * np.median(forward)).all():
            # A path can run one way too. Its other coordinates are smooth, and it never halts.
            smooth = np.median(_gaps(position, 1)) < 0.2 * np.median(_gaps(position, 8))
            halts = len(forward) + len(back) < len(step)
            return bool(sample.manifold.dim == 1 or halts or not smooth)
    return False


def series_lag(sample: Sample) -> tuple[int, float]:
    """The lag at which rows follow each other (1, more for interleaved series, or 0), and its z-score."""
    size = sample.manifold.embed(sample.pilot[:1]).size
    position = sample.manifold.embed(sample.head(max(1000, NUMBERS_SEARCHED // size)))
    for lag in range(1, 1 + min(4, (len(position) + 80) // 100)):
        if (evidence := _closeness(position[: len(position) // lag], lag)) > (SUSPECTED if lag == 1 else 4.5):
            return 0 if _is_sorted(sample, position) else lag, evidence
    return 0, 0.0


def _rows_for_one(position: Array, lag: int) -> float:
    position, n = position - position.mean(axis=0), len(position)
    _, spread, axes = np.linalg.svd(position[spread_rows(n, 1000)], full_matrices=False)
    longest = 1.0
    for axis in axes[spread > 1e-6 * spread[0]][:4]:
        covariances = np.fft.irfft(np.abs(np.fft.rfft(position @ axis, 2 * n)) ** 2)[:n:lag]
        correlations = covariances[1:] / covariances[0]
        longest = max(longest, 1 + 2 * correlations[: np.argmax(correlations < 0.05)].sum())
    return lag * longest


def correlation_time(sample: Sample, lag: int) -> float:
    """The rows that count for one independent row, along the slowest of the main axes."""
    pilot = sample.manifold.embed(sample.pilot)
    if not sample.pieces:
        return _rows_for_one(pilot, lag)
    # The first rows show fast changes, and the pilot slow ones.
    fast = _rows_for_one(sample.manifold.embed(sample.head(NUMBERS_TIMED // pilot.shape[1])), lag)
    return max(fast, (_rows_for_one(pilot, 1) - 1) * len(sample) / len(pilot))


def _by_stretches(sample: Sample, lag: int, certain: bool, least: int) -> Blocking:
    n, time = len(sample), correlation_time(sample, lag)
    count = int(n / (3 * time))
    if count < least and certain:
        raise ValueError(
            f"The rows form a series with too few independent stretches to test: about {time:.0f} "
            f"rows count for one, so the {n} rows hold {count} stretches, and {least} are "
            "needed. Record a longer series. If neighbouring rows are replicates, pass groups=; "
            "if they are independent and only ordered, pass dependence='none'."
        )
    # Stretches longer than the estimate asks cost little power, and guard against slow drifts.
    count = max(min(count, int(2 * np.sqrt(n)), MOST_BLOCKS), least)
    description = f"a series, in {count} stretches of about {n / count:.0f} rows"
    return Blocking(even_sizes(n, count), kind="serial", description=description, least=least)


def group_numbers(groups: Any, n: int) -> Array:
    """0, 1, ... for each row's label, or for its row of labels."""
    labels = np.asarray(groups)
    if labels.ndim not in (1, 2) or len(labels) != n:
        raise ValueError(f"groups must hold one label for each of the {n} rows, not shape {labels.shape}.")
    if labels.ndim == 1 and labels.dtype.kind in "biu":
        return np.unique(labels, return_inverse=True)[1]
    text = flatten(labels.astype(str))
    for row in np.flatnonzero(np.isin(text, ["nan", "None", "<NA>", "NaT"]).any(axis=1))[:1]:
        raise ValueError(f"The group label in row {row} is missing. Label every row.")
    return np.unique(text, axis=0, return_inverse=True)[1].ravel()


def _by_groups(numbers: Array, rng: np.random.Generator) -> Blocking:
    count = numbers.max() + 1
    if count < LEAST_GROUPS:
        raise ValueError(f"Too few groups: {count}, and at least {LEAST_GROUPS} are needed.")
    blocks = (rng.permutation(count) % MOST_BLOCKS).astype(np.int16)[numbers]
    return Blocking(
        np.bincount(blocks), blocks, kind="groups", description=f"{count} groups", least=LEAST_GROUPS
    )


def find_blocks(
    sample: Sample,
    dependence: str,
    groups: Any,
    rng: np.random.Generator,
    least_stretches: int = LEAST_STRETCHES,
) -> Blocking:
    """Whole groups, stretches of a series, or independent rows taken at random."""
    if dependence not in ("auto", "none", "serial"):
        raise ValueError(f"dependence must be 'auto', 'none' or 'serial', not {dependence!r}.")
    n, groups = len(sample), sample.groups if groups is None else groups
    if groups is not None:
        if dependence == "serial":
            raise ValueError("Groups are taken to be independent of each other: drop dependence='serial'.")
        return _by_groups(group_numbers(groups, n), rng)
    lag, evidence = (0, 0.0) if dependence == "none" else series_lag(sample)
    if lag or dependence == "serial":
        return _by_stretches(sample, lag or 1, certain=evidence > CERTAIN or not lag, least=least_stretches)
    return Blocking.at_random(n, int(rng.integers(2**62)))
