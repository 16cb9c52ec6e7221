"""The test of a law for each row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.data.blocks import Blocks, even_sizes
from manifoldstein.data.dependence import Dependence, find_dependence
from manifoldstein.data.notes import replicates_note
from manifoldstein.data.observed import Observed, Stated
from manifoldstein.data.repeats import distinct_rows
from manifoldstein.data.sample import Sample, was_read
from manifoldstein.features.residuals import AmongRivals, ByStein
from manifoldstein.features.turns import parts_of
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.hypothesis.finding import Probe
from manifoldstein.hypothesis.question import Question
from manifoldstein.hypothesis.results import Effect
from manifoldstein.hypothesis.row_diagnosis import Diagnosis, diagnose, impossible, pictures
from manifoldstein.hypothesis.row_pass import RowPass
from manifoldstein.hypothesis.row_result import RowResult
from manifoldstein.models.conditional.laws import RowFamily, RowLaws
from manifoldstein.models.conditional.shared import by_row
from manifoldstein.models.model import Model
from manifoldstein.nulls.by_row import RowCalibration
from manifoldstein.nulls.combine import Statistic, joint_verdict, simulation_error
from manifoldstein.streams import Streams
from manifoldstein.threads import holds_users_code


def goes_by_rows(x: Any, candidate: Any, given: Any) -> bool:
    """Whether the laws differ by row, or there are covariates to check a shared law along."""
    has_given = given is not None or (was_read(x) and x.given is not None)
    return has_given or isinstance(candidate, RowLaws | RowFamily)


@dataclass(frozen=True)
class RowData:
    """A sample whose order is yet to be read: only residuals can show whether it is a series."""

    observed: Observed
    dependence: str  # as the caller stated it

    @classmethod
    def of(cls, sample: Sample, stated: Stated) -> "RowData":
        unordered = replace(stated, dependence="none") if stated.dependence == "auto" else stated
        observed = Observed.of(sample, unordered, merge_replicates=False)
        if stated.dependence == "auto" and observed.dependence.kind == "independent" and not sample.counted:
            observed = _with_repeats_grouped(observed)
        return cls(observed, "none" if sample.counted else stated.dependence)

    @property
    def origins(self) -> Array | None:
        """Each row's place in the table, if the rows were written out from counts."""
        counts = self.observed.sample.counts
        return None if counts is None else np.repeat(np.arange(len(counts)), counts)

    def blocks(self, rng: np.random.Generator) -> Blocks:
        n, dependence = len(self.observed.sample), self.observed.dependence
        if dependence.kind == "groups" or (self.dependence == "none" and n > constants.MONTE_CARLO_ROWS):
            return dependence.blocks(self.observed.sample, rng)
        return Blocks(even_sizes(n, min(n, constants.MOST_BLOCKS)))

    def in_order(self, values: Array, without_trends: Array) -> Observed:
        """With the dependence that residuals show. A trend along a covariate is a misfit, not a series."""
        if (
            self.dependence == "none"
            or self.observed.dependence.kind == "groups"
            or not values.std(axis=0).any()
        ):
            return self.observed
        space = Euclidean(values.shape[1])
        if find_dependence(Sample(space, without_trends), self.dependence, None).kind != "series":
            return self.observed
        return replace(self.observed, dependence=find_dependence(Sample(space, values), "serial", None))


def _with_repeats_grouped(observed: Observed) -> Observed:
    """Rows that repeat a point which was not rounded are replicates."""
    sample = observed.sample
    if observed.recording or distinct_rows(sample.pilot)[2].max() == 1:
        return observed
    _, sets, counts = distinct_rows(sample.points)
    if np.sum(counts > 1) < constants.LEAST_REPEATED_ROWS:
        return observed
    note = replicates_note(len(sample) - len(counts), len(sample))
    return replace(observed, dependence=Dependence("groups", sets), notes=(*observed.notes, note))


def candidates_for(laws: RowLaws, sample: Sample) -> int:
    """A row and its rivals: as many as the cost of the model allows."""
    cheap = laws.is_cheap and not holds_users_code(laws)
    width = laws.manifold.embed(sample.pilot[:1]).size
    points = constants.ROW_DRAWS * min(1, 9 / width) if cheap else 0
    least, most = constants.ROW_CANDIDATES
    count = int(
        min(np.clip(max(points, constants.USERS_DRAWS) // len(sample), least, most), 1 + laws.most_copies)
    )
    pool = constants.CANDIDATES_A_POOL
    return count if count < 2 * pool else count - count % pool


def source_for(data: RowData, laws: RowLaws, order: int | None, streams: Streams) -> AmongRivals | ByStein:
    sample, has_draws = data.observed.sample, laws.has_sampler or laws.has_log_density
    parts, recording = parts_of(sample.manifold, sample.pilot), data.observed.recording
    if order == 0 or (order is None and has_draws):
        if not has_draws:
            raise ValueError("A test of order 0 needs draws. Give the model a log density or a sampler.")
        if sample.counted and laws.most_copies < np.inf:
            raise ValueError("Each observation needs members of its own, so an Ensemble takes no counts.")
        seed = int(streams("rivals").integers(2**62))
        source = AmongRivals(laws, parts, candidates_for(laws, sample), recording, data.origins, seed)
        return source.with_landmarks(sample.rows)
    if not laws.has_score or laws.fitted:
        raise ValueError(f"The Stein operator needs the scores of laws that were not fitted, unlike {laws}.")
    if len(sample) < constants.LEAST_WITHOUT_DRAWS or (recording and recording.bias > constants.COARSE_BIAS):
        raise ValueError(
            f"Fewer than {constants.LEAST_WITHOUT_DRAWS} rows, or coarsely rounded ones, cannot be tested by "
            "their scores alone. Give the model a log density or a sampler."
        )
    return ByStein.of(laws, parts, sample.rows.take(slice(2000)), data.origins)


def allowances(question: Question, measured: RowPass) -> tuple[list[str], float]:
    """What the null allows for, and the variance of a fit to other data over that of one to these."""
    words, fit, count, other_fit = [], question.fit, measured.units.shape[1], 0.0
    if fit and count:
        least = max(count + 1, int(np.ceil(constants.NUMBERS_PER_PARAMETER * count / question.manifold.dim)))
        if fit.rows < least:
            raise ValueError(
                f"Too few points: {fit.rows} were fitted, and a test that allows for {count} fitted "
                f"parameters on {question.manifold} needs at least {least}."
            )
        noun = "parameter" if count == 1 else "parameters"
        words.append(f"allows for {count} {noun} fitted to {'other' if fit.other_data else 'these'} data")
        if fit.other_data:  # the last factor is for what a small fit's error does beyond first order
            other_fit = question.n / fit.rows * (1 + 4 * np.sqrt(count / fit.rows))
    if question.x.recording and measured.source.candidates > 1:
        words.append(f"allows for rounding to {question.x.recording}")
    return words, other_fit


def _result(question: Question, measured: RowPass, streams: Streams) -> RowResult:
    observed, rivals = question.x, measured.source.candidates - 1
    words, other_fit = allowances(question, measured)
    seed = int(streams("resamples").integers(2**62))
    calibration = RowCalibration.of(observed, measured.blocks, measured.totals.masses, rivals, seed)
    features, statistics = measured.sums
    resampled, order = calibration.resample(features, statistics, other_fit), 0 if rivals else 1
    probes = [
        Probe(entry, Statistic(each, excess_only=entry.view == "outlier"), order)
        for entry, each in zip(measured.entries, resampled, strict=True)
    ]
    weights = [probe.entry.weight for probe in probes]
    verdict = joint_verdict([probe.statistic for probe in probes], weights)
    components = tuple(probe.component(float(p)) for probe, p in zip(probes, verdict.pvalues, strict=True))
    index, pvalue = int(np.argmin(verdict.pvalues / weights)), verdict.pvalue
    best, strongest = probes[index].statistic, components[index]
    diagnosis = diagnose(measured, index, best.resampled.totals[0])
    if (found := impossible(measured, question.fit)) and found[0] < pvalue:
        pvalue, diagnosis = found
    effect, refuted = Effect(*best.effect()), pvalue <= 0.05
    if not refuted:  # the strongest of many components is above zero by chance
        effect, diagnosis = Effect(effect.size, 0.0, effect.high), Diagnosis()
    method = f"{rivals} rivals for each row" if rivals else "each row's own score"
    tail = ["p-value from the limiting tail"] if verdict.from_tail else []
    facts = question.facts()
    facts["notes"] += tuple(measured.source.laws.unchecked(has_draws=rivals > 0))
    return RowResult(
        test="Test of each row's law",
        statistic=strongest.statistic,
        pvalue=pvalue,
        pvalue_error=simulation_error(pvalue, len(best.values) - 1, question.n, rivals * question.n),
        effect=effect,
        calibration="; ".join([f"{calibration.null} on {observed.dependence}", method, *words, *tail]),
        null=best.values[1:],
        components=components,
        strongest=strongest,
        kind=diagnosis.kind,
        diagnosis=diagnosis.sentence,
        rows=diagnosis.rows,
        pictures=pictures(measured, streams("ties")),
        **facts,
    )


def row_test(data: RowData, model: Model, order: int | None, streams: Streams) -> RowResult:
    """`ksd_test` for a model that has been fitted and checked."""
    sample, laws = data.observed.sample, by_row(model)
    measured = RowPass.of(sample, source_for(data, laws, order, streams), data.blocks(streams("blocks")))
    question = Question.about_model(data.in_order(*measured.sequences()), sample, laws)
    return question.answered(lambda each: _result(each, measured, streams))
