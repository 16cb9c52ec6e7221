"""Runs a table of components, with the checks beside them, and gives one p-value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from manifoldstein import constants
from manifoldstein.hypothesis.components import Entry
from manifoldstein.hypothesis.finding import Finding
from manifoldstein.hypothesis.probes import Probes
from manifoldstein.hypothesis.question import Question
from manifoldstein.hypothesis.results import Component
from manifoldstein.hypothesis.side_checks import impossible_row, pairs_probe
from manifoldstein.models.model import Model
from manifoldstein.nulls.choose import Calibration
from manifoldstein.stein.operators import SteinOperator
from manifoldstein.streams import Streams
from manifoldstein.threads import holds_users_code


def _usual_draws(question: Question) -> int:
    """As many as keep the seed from mattering, where they are cheap."""
    model, n = question.other, len(question.x.sample)
    if not isinstance(model, Model):
        return 0
    if not model.has_sampler:
        return max(constants.CHAIN_DRAWS, min(3 * n, constants.DRAWS[0]))
    # The model's mean should be known better than the data's. Past that, Stein components take over.
    for_mean = 5 * n // 2 if n <= constants.MOST_MATCHED_ROWS else constants.DRAWS[1]
    if holds_users_code(model):
        return max(constants.USERS_DRAWS, for_mean)
    size = question.manifold.embed(question.x.sample.pilot[:1]).size
    for_seed = n * constants.DRAWS_A_ROW[n > constants.PRECISE_ROWS] + constants.PILOT_ROWS
    return int(max(min(for_seed, constants.DRAWS[1]) * min(1, 9 / size), constants.CHAIN_DRAWS, for_mean))


def _with_side_check(finding: Finding, side: Finding, share: float) -> Finding:
    """Two nearly independent p-values as one, of which the second has this share of the chance to reject."""
    own, other = finding.pvalue / (1 - share), side.pvalue / share
    lead, least = (finding, own) if own <= other else (side, other)
    return replace(
        lead,
        pvalue=min(least - share * (1 - share) * least**2, 1),
        error=min(lead.error / lead.pvalue * least, least, 0.29),
        components=finding.components + side.components,
        calibration=finding.calibration,
        effect=finding.effect,
        detectable=finding.detectable,
        notes=finding.notes,
    )


@dataclass(frozen=True)
class DefaultTest:
    table_for: Callable[[Calibration], Sequence[Entry]]
    operator: SteinOperator  # of the table's Stein components
    complete: bool  # whether this is the full default, and not the test of one operator

    def _round(self, question: Question, effort: int, rng: np.random.Generator) -> tuple[Finding, Probes]:
        draws = effort * _usual_draws(question)
        if not self.complete:  # one operator's kernels are dear, and their mean is known or found below
            draws = min(draws, max(5 * len(question.x.sample), 2000))
        if question.need_for_draws(self.operator.degree):
            draws = question.draws_for_mean(draws)
        resamples = effort * (constants.RESAMPLES + 1) - 1
        calibration = question.calibrate(draws, self.operator.degree, resamples, rng)
        probes = Probes(self.table_for(calibration), question, calibration, self.operator)
        return Finding.of(list(probes), calibration), probes

    def __call__(self, question: Question, streams: Streams) -> tuple[Finding, Probes]:
        finding, probes = self._round(question, 1, streams("components"))
        model, (low, high) = question.other, constants.NEAR_THRESHOLD
        cheap = not isinstance(model, Model) or (model.has_sampler and not holds_users_code(model))
        if (
            cheap
            and self.complete
            and low < finding.pvalue < high
            and len(question.x.sample) <= constants.PRECISE_ROWS
        ):
            finding, probes = self._round(question, constants.MORE_EFFORT, streams("components again"))
        if isinstance(model, Model):
            finding = replace(finding, notes=tuple(model.unchecked(has_draws=probes.calibration.draws > 0)))
            if not probes.calibration.draws:
                return finding, probes
        if not self.complete:
            return finding, probes
        if probe := pairs_probe(question, probes.flat.space, streams("pairs")):
            finding = _with_side_check(
                finding, Finding.of([probe], probes.calibration), constants.PAIRS_SHARE
            )
        if found := impossible_row(question, probes.calibration.partition.pilot, streams("tail")):
            row, chance = found
            row = row if question.x.kept is None else int(question.x.kept[row])
            component = Component("tail", 0, None, False, -np.log(chance), chance, "lowest density", "tails")
            note = f"Row {row} lies where the model has next to no mass."
            finding = replace(
                finding, components=(*finding.components, component), notes=(*finding.notes, note)
            )
            if (pvalue := chance / constants.IMPOSSIBLE_SHARE) < finding.pvalue:
                null = -np.log(streams("picture").random(constants.RESAMPLES))
                finding = replace(
                    finding, pvalue=pvalue, error=pvalue, strongest=component, kind="tails", null=null
                )
        return finding, probes
