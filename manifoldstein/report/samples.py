"""What `two-sample` found: whether samples differ, in their distributions or in their means."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.hypothesis.confidence import Confidence
from manifoldstein.hypothesis.regions import Cone
from manifoldstein.hypothesis.results import KernelResult, Result
from manifoldstein.hypothesis.sample_results import MeanResult, Pair, SamplesResult
from manifoldstein.io.data import Data
from manifoldstein.report import places, references
from manifoldstein.report.estimates import (
    centre_of,
    confidence_fields,
    confidence_methods,
    is_open,
    means_figures,
    region_text,
)
from manifoldstein.report.finding import Finding, Method, Section
from manifoldstein.report.methods import assumptions
from manifoldstein.report.outcome import notes_section, result_fields
from manifoldstein.report.places import Places
from manifoldstein.report.quantities import angle_text, angle_value, row_of, row_text
from manifoldstein.report.words import (
    LEVEL,
    count_text,
    detectable_text,
    listed,
    order_text,
    p_equals,
    pvalue_text,
    sentences,
    size_text,
)

MOST_NAMED = 4  # pairs, in the verdict
CONES = "The 95% cone allows for groups, series and heavy tails. Fisher's α₉₅ does not."
PAIRS_METHOD = Method(
    f"The p-values of pairs were adjusted for their number ({references.HOLM}; {references.SHAFFER}).",
    (references.HOLM, references.SHAFFER),
)
MEANS_METHOD = Method(
    "A common mean was tested with a Wald statistic that does not assume equal spreads, calibrated by "
    "flipping the signs of the rows' offsets and studentising each resample."
)
REVERSAL_METHOD = Method(
    f"The reversal test was classed by its critical angle ({references.MCFADDEN}).", (references.MCFADDEN,)
)


@dataclass(frozen=True)
class Samples(Finding):
    """Two or more samples, of which `data` is the first."""

    samples: dict[str, Data]
    titles: dict[str, str]  # the samples as a sentence names them
    summaries: dict[str, Confidence]  # of those samples whose mean has a confidence region
    result: Result

    @property
    def n(self) -> int:
        return sum(data.n for data in self.samples.values())

    @property
    def names(self) -> list[str]:
        return list(self.samples)

    @property
    def is_rejected(self) -> bool:
        return bool(self.result.pvalue <= LEVEL)

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return self.result.pairs if isinstance(self.result, MeanResult | SamplesResult) else ()

    def means(self) -> dict[str, list[float]]:
        """As rows of the file."""
        centres = {name: centre_of(found) for name, found in self.summaries.items()}
        return {name: row_of(self.data, centre.estimate) for name, centre in centres.items() if centre}

    def _pair_text(self, pair: Pair) -> str:
        return f"{self.names[pair.first]} and {self.names[pair.second]}"

    def _pairs_verdict(self) -> str:
        if not self.pairs:
            return ""
        differing = [pair for pair in self.pairs if pair.pvalue <= LEVEL]
        if not differing:
            return "No single pair differs clearly, once the number of pairs is allowed for."
        if len(differing) > MOST_NAMED:
            return f"Of the {len(self.pairs)} pairs, {len(differing)} differ."
        titles = list(self.titles.values())
        texts = [f"{titles[pair.first]} differs from {titles[pair.second]}" for pair in differing]
        return f"Pair by pair, {listed(texts)}."

    def _sample_row(self, name: str, means: dict[str, list[float]]) -> dict[str, str]:
        data, found = self.samples[name], self.summaries.get(name)
        row = {"sample": name, "n": str(data.n)}
        if name in means:
            row["mean"] = row_text(data, means[name])
        if centre := centre_of(found):
            if isinstance(centre, Cone):
                row["95% cone"] = "not determined" if is_open(centre) else angle_text(data, centre.radius)
            elif np.size(centre.estimate) == 1:
                row["95% interval"] = region_text(data, "mean", centre)
        if found and found.alpha95 is not None:
            row |= {"k": f"{found.k:.1f}", "α₉₅": angle_text(data, found.alpha95)}
        if found and found.mean_resultant_length is not None:
            row["R̄"] = f"{found.mean_resultant_length:.4f}"
        return row

    def _samples_section(self) -> Section:
        means = self.means()
        rows = [self._sample_row(name, means) for name in self.samples]
        columns = dict.fromkeys(column for row in sorted(rows, key=len, reverse=True) for column in row)
        return Section(
            "The samples",
            table=[{column: row.get(column, "-") for column in columns} for row in rows],
            legend=CONES if "α₉₅" in columns else "",
            figures=means_figures(self.data, self.summaries, "each sample's mean"),
        )

    def _pairs_section(self) -> Section:
        table = [
            {"pair": self._pair_text(pair)}
            | ({} if pair.angle is None else {"angle between means": angle_text(self.data, pair.angle)})
            | {"adjusted p": pvalue_text(pair.pvalue)}
            | {"at 5%": "differ" if pair.pvalue <= LEVEL else "no difference found"}
            for pair in self.pairs
        ]
        return Section(
            "Which pairs differ?", table=table, legend="The p-values allow for the number of pairs."
        )

    def sections(self) -> list[Section]:
        return [
            self._pairs_section(),
            self._samples_section(),
            notes_section(self.result, [*self.titles.values()]),
        ]

    def methods(self) -> list[Method]:
        methods = assumptions(self.samples.values(), [self.result]) + ([PAIRS_METHOD] if self.pairs else [])
        return methods + confidence_methods(self.summaries.values())

    def _pair_fields(self, pair: Pair) -> dict[str, Any]:
        fields = {"samples": [self.names[pair.first], self.names[pair.second]], "pvalue": pair.pvalue}
        angle = {} if pair.angle is None else {"angle": angle_value(self.data, pair.angle)}
        return fields | {"unadjusted": pair.unadjusted} | angle

    def fields(self) -> dict[str, Any]:
        fields = {"n": [data.n for data in self.samples.values()], "samples": self.names}
        summaries = {
            name: confidence_fields(self.data, found) | {"mean_resultant_length": found.mean_resultant_length}
            for name, found in self.summaries.items()
        }
        pairs = {"pairs": list(map(self._pair_fields, self.pairs))} if self.pairs else {}
        return fields | result_fields(self.result, self.names) | pairs | {"summaries": summaries}


@dataclass(frozen=True)
class Difference(Samples):
    paired: bool = False
    places: Places | None = None

    @property
    def kind(self) -> str | None:
        return self.result.kind if isinstance(self.result, KernelResult) else None

    def verdict(self) -> str:
        result, tested = self.result, "This tests equal distributions, not equal means"
        if not self.is_rejected:
            return sentences(
                f"No difference was found ({p_equals(result)}), which does not show that there is none.",
                detectable_text(result, self.data, "difference"),
                order_text(result),
                f"{tested} (see --means).",
            )
        return sentences(
            f"The {count_text(len(self.samples))} samples differ ({p_equals(result)}).",
            self._pairs_verdict(),
            f"The difference is chiefly one of {self.kind}." if self.kind else "",
            f"The size of the difference is {size_text(result, self.data)}.",
            order_text(result),
            f"{tested}: a different spread or shape counts too (see --means).",
        )

    def sections(self) -> list[Section]:
        *sections, notes = super().sections()
        if self.paired:
            pairing = "The rows are paired in order, and a pair with a row left out is dropped."
            notes = Section(notes.heading, [pairing, *notes.lines])
        return [*sections, *([self.places.section(self.is_rejected)] if self.places else []), notes]

    def methods(self) -> list[Method]:
        samples = f"{count_text(len(self.samples))} {'paired samples' if self.paired else 'samples'}"
        test = Method(
            f"The distributions of the {samples} were compared by joining maximum mean discrepancies at "
            f"several scales ({references.MMD}) and low moments into one p-value, found by resampling.",
            (references.MMD,),
        )
        is_mapped = self.places and not isinstance(self.places.found, str)
        return [test, *super().methods(), *([places.METHOD] if is_mapped else [])]

    def fields(self) -> dict[str, Any]:
        fields = super().fields() | {"kind": self.kind}
        if self.places and self.is_rejected:
            names = {title: name for name, title in self.titles.items()}
            located = [names[str(self.places.first)], names[self.places.other]]
            return fields | self.places.fields() | {"located": located}
        return fields


@dataclass(frozen=True)
class Means(Samples):
    result: MeanResult
    is_reversal: bool = False

    def means(self) -> dict[str, list[float]]:
        return dict(zip(self.samples, self.data.express(self.result.means).tolist(), strict=True))

    def _angles_text(self) -> str:
        result = self.result
        if result.angle is None:
            return ""
        text = f"The means are {angle_text(self.data, result.angle)} apart"
        if result.critical_angle is None:
            return f"{text}."
        text += f", and the critical angle is {angle_text(self.data, result.critical_angle)}"
        if result.critical_angle_if_fisher is None:
            return f"{text}."
        classical = angle_text(self.data, result.critical_angle_if_fisher)
        return f"{text} ({classical} by Watson's V, which assumes Fisher's law and independent rows)."

    def _reversal_text(self) -> str:
        grade, p = self.result.reversal_class, p_equals(self.result)
        if grade == "negative":
            return f"The reversal test is negative: the polarities are not antipodal ({p})."
        if grade == "indeterminate":
            return f"The reversal test is indeterminate ({p}): its critical angle is over 20°."
        return f"The reversal test is positive, of class {grade} ({p})."

    def verdict(self) -> str:
        result = self.result
        if self.is_reversal:
            lead = self._reversal_text()
        elif self.is_rejected:
            lead = f"The {count_text(len(self.samples))} means differ ({p_equals(result)})."
        else:
            lead = f"No difference between the means was found ({p_equals(result)})."
        has_bound = self.is_rejected or result.critical_angle is not None
        return sentences(
            lead,
            self._angles_text(),
            self._pairs_verdict() if self.is_rejected else "",
            "" if has_bound else detectable_text(result, self.data, "difference"),
            order_text(result),
            "The test does not assume equal spreads.",
        )

    def methods(self) -> list[Method]:
        return [MEANS_METHOD, *([REVERSAL_METHOD] if self.is_reversal else []), *super().methods()]

    def fields(self) -> dict[str, Any]:
        fields = super().fields() | {"means": list(self.means().values())}
        for name in ("angle", "critical_angle", "critical_angle_if_fisher"):
            if (radians := getattr(self.result, name)) is not None:
                fields[name] = angle_value(self.data, radians)
        return fields | ({"class": self.result.reversal_class} if self.is_reversal else {})
