"""A sample, with what is known or assumed of how it came about."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array, spread_rows
from manifoldstein.data.dependence import Dependence, find_dependence
from manifoldstein.data.notes import replicates_note
from manifoldstein.data.recording import Grid, Recording
from manifoldstein.data.repeats import without_replicates
from manifoldstein.data.rounding import find_recording
from manifoldstein.data.sample import Sample

MOST_TRAINED = 10_000  # independent rows; any more are better tested


@dataclass(frozen=True)
class Stated:
    """The keywords by which a caller says how the data came about."""

    dependence: str = "auto"
    groups: Any = None
    resolution: Any = None
    rounding: str | None = None

    def __post_init__(self) -> None:
        if self.dependence not in ("auto", "none", "serial"):
            raise ValueError(f"dependence must be 'auto', 'none' or 'serial', not {self.dependence!r}.")


@dataclass(frozen=True)
class Observed:
    sample: Sample
    dependence: Dependence
    recording: Recording | None = None
    notes: tuple[str, ...] = ()
    kept: Array | None = None  # the numbers of the rows as they were given, if replicates were merged

    @classmethod
    def of(cls, sample: Sample, stated: Stated, merge_replicates: bool = True) -> "Observed":
        """Ties are explained by rounding first, and then as replicates. Any others are a misfit."""
        groups = sample.groups if stated.groups is None else stated.groups
        if sample.counted and (groups is not None or stated.dependence == "serial"):
            raise ValueError("Rows with counts are independent: drop groups or dependence.")
        dependence, notes, kept = "none" if sample.counted else stated.dependence, [], None
        if sample.chains:
            notes.append(f"The sample was read as {sample.chains[0]} × {sample.chains[1]} (chain, draw).")
        recording = find_recording(sample, stated.resolution, stated.rounding)
        if recording and recording.bias > constants.NEGLIGIBLE_BIAS:
            floor = isinstance(recording, Grid) and recording.rounding == "floor"
            notes.append(
                f"Values were taken as {'cut off at' if floor else 'rounded (not cut off) to'} {recording}."
            )
        if merge_replicates and groups is None and dependence != "none" and sample.given is None:
            merged, kept = without_replicates(sample, recording)
            if kept is not None:
                notes.append(replicates_note(len(sample) - len(merged), len(sample)))
                sample = replace(merged, notation=sample.notation)
        if sample.weights is not None:
            effective = len(sample) / np.mean(sample.weights**2)
            if effective < constants.LEAST_EFFECTIVE_ROWS:
                raise ValueError(
                    f"The weights are too uneven to test: the {len(sample)} rows have an effective size of "
                    f"{effective:.1f}, and {constants.LEAST_EFFECTIVE_ROWS} is the least."
                )
        return cls(sample, find_dependence(sample, dependence, groups), recording, tuple(notes), kept)

    @property
    def rounded(self) -> Recording | None:
        """The recording, if it is coarse enough to matter."""
        return self.recording if self.recording and self.recording.bias > constants.NEGLIGIBLE_BIAS else None

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and count alike."""
        return self.dependence.kind == "independent" and self.sample.weights is None

    def thinned(self, limit: int) -> "Observed":
        """Up to `limit` rows from all over the sample."""
        sample = self.sample
        if len(sample) <= limit and not sample.pieces:
            return self
        numbers = sample.pilot_rows[np.sort(spread_rows(len(sample.pilot), limit))]
        return replace(self, sample=sample.thinned(limit), dependence=self.dependence.of_rows(numbers))

    def split(self, seed: int, most_trained: int = MOST_TRAINED) -> tuple[Array, "Observed"]:
        """Points for training, and rows for testing that are independent of them."""
        sample, dependence, rng = self.sample, self.dependence, np.random.default_rng(seed)
        is_tested: Callable[[Array], Array]
        if (labels := dependence.labels) is not None:
            count = labels.max() + 1
            _require_enough(count, constants.LEAST_GROUPS + 1)
            tested = rng.permutation(count) < max(constants.LEAST_GROUPS, count // 2)
            is_tested = tested[labels].__getitem__
            dependence = dependence.of_rows(np.flatnonzero(tested[labels]))
        elif band := dependence.band:
            _require_enough(band.used + 1, constants.BAND[0] + 1)
            is_tested = partial(np.less_equal, len(sample) // 2)
            dependence = replace(dependence, band=replace(band, used=max(constants.BAND[0], band.used // 2)))
        else:
            trained = np.sort(
                rng.choice(sample.pilot_rows, min(len(sample.pilot) // 2, most_trained), replace=False)
            )

            def is_tested(rows: Array) -> Array:
                return ~np.isin(rows, trained[slice(*np.searchsorted(trained, [rows[0], rows[-1] + 1]))])

        training = sample.rows.take(~is_tested(sample.pilot_rows))
        chosen = rng.permutation(len(training))
        if training.weights is not None:
            chosen = rng.choice(len(training), len(training), p=training.weights / training.weights.sum())
        return training.points[chosen], replace(self, sample=sample.where(is_tested), dependence=dependence)


def _require_enough(count: int, needed: int) -> None:
    if count < needed:
        raise ValueError(
            f"Too few independent stretches or groups to train on some and test on the others: {count}, "
            f"and {needed} are needed. ksd_test and mmd_test do not split."
        )
