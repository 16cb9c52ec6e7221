"""Any number of samples on one manifold, checked, and the comparison of their pairs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from manifoldstein.data.notes import about_sample
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.hypothesis.question import default_manifold, is_model
from manifoldstein.hypothesis.sample_results import Pair

MOST_SAMPLES = 30


def _for_each(value: Any, name: str, count: int) -> Sequence[Any]:
    if value is None or count == 1:
        return [value] * count
    if not isinstance(value, tuple) or len(value) != count:
        raise ValueError(f"For {count} samples {name} is a tuple, with the {name} of each sample or None.")
    return value


def observe_all(
    given: Sequence[Any], manifold: Any, least: int, stated: Stated, weights: Any, counts: Any
) -> tuple[list[Observed], tuple[int, ...]]:
    """The samples, and their sizes before any replicates were merged. A resolution holds for them all."""
    if len(given) > MOST_SAMPLES:
        raise ValueError(f"At most {MOST_SAMPLES} samples can be compared, not {len(given)}.")
    if any(map(is_model, given)):
        raise ValueError("This test takes samples, and one of these is a model or a family.")
    space, count = default_manifold(given[0]) if manifold is None else as_manifold(manifold), len(given)
    columns = zip(
        given,
        _for_each(weights, "weights", count),
        _for_each(counts, "counts", count),
        _for_each(stated.groups, "groups", count),
        strict=True,
    )
    samples, sizes = [], []
    for index, (x, own_weights, own_counts, groups) in enumerate(columns):
        try:
            sample = Sample.of(x, space, least, own_weights, own_counts)
            samples.append(Observed.of(sample, replace(stated, groups=groups)))
            sizes.append(len(sample))
        except ValueError as error:
            if count == 1:
                raise
            raise ValueError(f"Sample {index}: {error}") from None
    orders = {each.sample.names for each in samples if each.sample.names}
    if len(orders) > len({frozenset(names) for names in orders}):
        raise ValueError("The samples have the same columns in different orders. Use y[x.columns].")
    return samples, tuple(sizes)


def notes_of(samples: Sequence[Observed]) -> tuple[str, ...]:
    if len(samples) == 1:
        return samples[0].notes
    return tuple(
        about_sample(note, index, f"Sample {index}")
        for index, each in enumerate(samples)
        for note in each.notes
    )


def dependence_of(samples: Sequence[Observed]) -> str:
    return " and ".join(dict.fromkeys(str(each.dependence) for each in samples))


def mid_cell(observed: Observed) -> Observed:
    """With values that were cut off moved to the middles of their cells."""
    if not observed.recording:
        return observed
    return replace(
        observed, sample=observed.sample.mapped(observed.recording.centred, observed.sample.manifold)
    )


def compared_pairs(
    count: int, overall: float, compare: Callable[[int, int, int], tuple[float, float | None]]
) -> tuple[Pair, ...]:
    """Holm's adjustment, after the test of all samples. compare(i, j, pairs) gives a p-value and an angle.

    Once not all k samples are alike, at least k - 1 pairs differ, so only the others count (Shaffer).
    """
    indices = list(combinations(range(count), 2))
    pvalues, angles = zip(*(compare(i, j, len(indices)) for i, j in indices), strict=True)
    order, adjusted = np.argsort(pvalues, kind="stable"), np.empty(len(indices))
    factors = np.minimum(len(indices) - np.arange(len(indices)), len(indices) - count + 1)
    adjusted[order] = np.maximum.accumulate(np.take(pvalues, order) * factors).clip(overall, 1)
    return tuple(
        Pair(*indices[index], float(adjusted[index]), pvalues[index], angles[index])
        for index in range(len(indices))
    )
