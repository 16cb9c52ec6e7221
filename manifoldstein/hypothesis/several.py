"""The maximum mean discrepancy test for three or more samples."""

from collections.abc import Sequence

from manifoldstein.data.alike import all_recorded_alike
from manifoldstein.data.observed import Observed
from manifoldstein.engine.partition import pooled_pilot
from manifoldstein.hypothesis import scales
from manifoldstein.hypothesis.finding import Finding
from manifoldstein.hypothesis.question import with_order_checked
from manifoldstein.hypothesis.sample_results import SamplesResult
from manifoldstein.hypothesis.samples import compared_pairs, dependence_of, mid_cell, notes_of
from manifoldstein.nulls.relabelling import Relabelling, Summed
from manifoldstein.streams import Streams

WEIGHTS = {scales.BROAD: 3, scales.MIDDLE: 2, scales.FINE: 1.5, scales.LINEAR: 3, scales.QUADRATIC: 1}
MOST_FEATURES = 64  # of one scale
MOST_CONTRASTS = 600  # those of one scale, times the samples


def _test(
    samples: list[Observed], sizes: tuple[int, ...], notes: tuple[str, ...], streams: Streams
) -> SamplesResult:
    manifold, rng = samples[0].sample.manifold, streams("several samples")
    pilot = pooled_pilot([each.sample for each in samples], scales.PILOT_ROWS).points
    most = min(MOST_FEATURES, MOST_CONTRASTS // len(samples))
    found = scales.Scales.of(list(WEIGHTS), manifold, pilot, samples, most, rng)
    summed = [Summed.of(each, found.features, rng) for each in samples]

    def compare(chosen: Sequence[int], tests: int) -> Finding:
        def find(resamples: int) -> Finding:
            null = Relabelling.of([summed[index] for index in chosen], resamples, rng)
            probes = [
                scales.probe(scale, WEIGHTS[scale], null.resample(columns), found.bandwidths[scale])
                for scale, columns in found.columns.items()
            ]
            return Finding.described(probes, f"{null} on {dependence_of(samples)}")

        return scales.settled(find, tests)

    finding = compare(range(len(samples)), 1)
    pairs = compared_pairs(len(samples), finding.pvalue, lambda i, j, m: (compare((i, j), m).pvalue, None))
    against = f"one law for {len(sizes)} samples, of {', '.join(map(str, sizes))} points"
    facts = {"n": sum(sizes), "manifold": repr(manifold), "against": against, "notes": notes}
    return SamplesResult(test="MMD test", sizes=sizes, pairs=pairs, **scales.scale_fields(finding, facts))


def several_samples_test(samples: list[Observed], sizes: tuple[int, ...], streams: Streams) -> SamplesResult:
    alike, changed = all_recorded_alike(list(map(mid_cell, samples)))
    notes = notes_of(samples)
    if changed:
        notes += ("The samples were rounded differently, which was allowed for.",)
    return with_order_checked(alike, lambda change: _test(list(map(change, alike)), sizes, notes, streams))
