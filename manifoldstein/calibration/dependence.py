"""Splits the rows into blocks that are independent of each other, or nearly so."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, spread_rows
from manifoldstein.geometry.sample import Sample

MOST_BLOCKS = 200
MOST_TRAINED = 10_000  # independent rows; any more are better tested
LEAST_GROUPS = 6
LEAST_STRETCHES = 10
FAR_LAGS = range(6, 11)  # in multiples of the near lag
NUMBERS_SEARCHED = 60_000
# z-scores from which rows are calibrated as a series, and from which a short one is refused.
SUSPECTED, CERTAIN = 2.75, 3.4


@dataclass(frozen=True)
class Blocking:
    """The rows, block after block."""

    kind: str  # "independent", "serial" or "groups"
    order: Array
    sizes: Array
    description: str
    least: int = 0  # the fewest blocks that can be tested

    def split(self) -> tuple[Array, Array, "Blocking"]:
        """Rows for training, rows for testing that are independent of them, and the latter's blocks."""
        if self.kind == "independent":
            cut = min(len(self.order) // 2, MOST_TRAINED)
            sizes = even_sizes(len(self.order) - cut, min(len(self.order) - cut, MOST_BLOCKS))
        else:
            least, needed = self.least, self.least + self.least // 4
            sizes = self.sizes[-max(least, len(self.sizes) // 2) :]
            cut = len(self.order) - sizes.sum()
            if len(self.sizes) < needed:
                raise ValueError(
                    f"Too few independent stretches or groups to train on some and test on the others: "
                    f"{len(self.sizes)}, and {needed} are needed. ksd_test and mmd_test do not split."
                )
        held_out = Blocking(self.kind, np.arange(sizes.sum()), sizes, self.description)
        return self.order[:cut], self.order[cut:], held_out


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
    points = sample.points[: len(position)]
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
    size = sample.manifold.embed(sample.points[:1]).size
    position = sample.manifold.embed(sample.points[: max(1000, NUMBERS_SEARCHED // size)])
    for lag in range(1, 1 + min(4, (len(position) + 80) // 100)):
        if (evidence := _closeness(position[: len(position) // lag], lag)) > (SUSPECTED if lag == 1 else 4.5):
            return 0 if _is_sorted(sample, position) else lag, evidence
    return 0, 0.0


def correlation_time(sample: Sample, lag: int) -> float:
    """The rows that count for one independent row, along the slowest of the main axes."""
    position, n = sample.manifold.embed(sample.points), len(sample)
    position = position - position.mean(axis=0)
    _, spread, axes = np.linalg.svd(position[spread_rows(n, 1000)], full_matrices=False)
    longest = 1.0
    for axis in axes[spread > 1e-6 * spread[0]][:4]:
        covariances = np.fft.irfft(np.abs(np.fft.rfft(position @ axis, 2 * n)) ** 2)[:n:lag]
        correlations = covariances[1:] / covariances[0]
        longest = max(longest, 1 + 2 * correlations[: np.argmax(correlations < 0.05)].sum())
    return lag * longest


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
    return Blocking("serial", np.arange(n), even_sizes(n, count), description, least)


def group_numbers(groups: Any, n: int) -> Array:
    """0, 1, ... for each row's label, or for its row of labels."""
    labels = np.asarray(groups)
    if labels.ndim not in (1, 2) or len(labels) != n:
        raise ValueError(f"groups must hold one label for each of the {n} rows, not shape {labels.shape}.")
    text = flatten(labels.astype(str))
    for row in np.flatnonzero(np.isin(text, ["nan", "None", "<NA>", "NaT"]).any(axis=1))[:1]:
        raise ValueError(f"The group label in row {row} is missing. Label every row.")
    return np.unique(text, axis=0, return_inverse=True)[1].ravel()


def _by_groups(numbers: Array, rng: np.random.Generator) -> Blocking:
    count = numbers.max() + 1
    if count < LEAST_GROUPS:
        raise ValueError(f"Too few groups: {count}, and at least {LEAST_GROUPS} are needed.")
    blocks = rng.permutation(count)[numbers] % MOST_BLOCKS
    return Blocking(
        "groups", np.argsort(blocks, kind="stable"), np.bincount(blocks), f"{count} groups", LEAST_GROUPS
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
    n = len(sample)
    if groups is not None:
        if dependence == "serial":
            raise ValueError("Groups are taken to be independent of each other: drop dependence='serial'.")
        return _by_groups(group_numbers(groups, n), rng)
    lag, evidence = (0, 0.0) if dependence == "none" else series_lag(sample)
    if lag or dependence == "serial":
        return _by_stretches(sample, lag or 1, certain=evidence > CERTAIN or not lag, least=least_stretches)
    return Blocking("independent", rng.permutation(n), even_sizes(n, min(n, MOST_BLOCKS)), "independent rows")
