"""What `check` found: which models fit, their parameters, and where the closest one fails."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.torus import Circle
from manifoldstein.hypothesis.ranking import Ranked, Ranking
from manifoldstein.hypothesis.results import KernelResult
from manifoldstein.hypothesis.row_result import RowResult
from manifoldstein.models.conditional.laws import RowLaws
from manifoldstein.models.mixture import Mixture
from manifoldstein.report import places, references
from manifoldstein.report.estimates import Estimate, Law, confidence_methods, confidence_text, means_figures
from manifoldstein.report.finding import Figure, Finding, Method, Section
from manifoldstein.report.methods import assumptions
from manifoldstein.report.pictures import data_figures, is_axial, row_figures
from manifoldstein.report.places import Places
from manifoldstein.report.quantities import parameters_text
from manifoldstein.report.words import (
    LEVEL,
    SHORT_SERIES,
    capitalised,
    count_text,
    detectable_text,
    listed,
    note_texts,
    order_text,
    p_equals,
    polarity_hint,
    pvalue_text,
    sentences,
    size_text,
)

KINDS = {
    "place": "the bulk of the data lies elsewhere than the model puts it",
    "spread": "the data are more scattered than the model allows, or less",
    "shape": "the data are skewed, stretched or clustered otherwise than the model",
    "tails": "too many points lie far out in the model, or too few",
    "fine structure": "the data have clumps or gaps that the model smooths over",
}
TEST_FIELDS = ("statistic", "pvalue", "pvalue_error", "pvalue_if_independent", "kind", "detectable")
LEGEND = (
    "The p-value is how often a true model would look at least this bad, and it allows for the fitting. "
    "Models are ranked by their discrepancy from the data, with its standard error; it can be below 0 by "
    "chance. A smaller AIC is better, but it takes the rows to be independent."
)
SHARED_TEST = Method(
    "Goodness of fit was tested by joining kernel discrepancies at several scales "
    f"({references.MMD}; {references.XU}) and, where a model can be sampled, moments and density ranks "
    "into one p-value, which was found by resampling and allows for any fitted parameters.",
    (references.MMD, references.XU),
)
ROW_TEST = Method(
    "Goodness of fit was tested by comparing each row's residuals with those of its own law, overall and "
    "along any covariates, with one p-value that was found by resampling and allows for any fitting."
)
ENERGY = Method(
    f"Models were ranked by their mean energy score ({references.GNEITING}).", (references.GNEITING,)
)


def _kind_text(result: KernelResult | RowResult) -> str:
    if result.kind is None:
        return ""
    meaning = result.diagnosis if isinstance(result, RowResult) else KINDS.get(result.kind)
    return f"The misfit is chiefly one of {result.kind}" + (f": {meaning}." if meaning else ".")


def _is_refuted(row: Ranked) -> bool:
    return row.result is not None and bool(row.result.pvalue <= LEVEL)


@dataclass(frozen=True)
class Fit(Finding):
    ranked: Ranking
    laws: dict[str, Law]
    estimates: dict[str, Estimate]
    places: Places | None = None

    @property
    def best(self) -> Ranked:
        return self.ranked.rows[0]

    @property
    def is_rejected(self) -> bool:
        return _is_refuted(self.best)

    def _names(self, rows: list[Ranked], conjunction: str) -> str:
        return listed([str(self.laws[row.name]) for row in rows], conjunction)

    def _standing(self, result: KernelResult | RowResult) -> str:
        rows, best = self.ranked.rows, f"{self.laws[self.best.name]} ({p_equals(result)})"
        if len(rows) == 1:
            return f"The data {'refute' if self.is_rejected else 'do not refute'} {best}."
        refuted, kept = (
            [row for row in rows if _is_refuted(row)],
            [row for row in rows if not _is_refuted(row)],
        )
        every = "both" if len(rows) == 2 else f"all {count_text(len(rows))}"
        if not kept:
            return f"The data refute {every} models. The closest is {best}."
        if not refuted:
            none = "neither model" if len(rows) == 2 else f"none of the {count_text(len(rows))} models"
            return f"The data refute {none}. The closest is {best}."
        return (
            f"The data do not refute {self._names(kept, 'or')}. They refute {self._names(refuted, 'and')}. "
            f"The closest is {best}{', though it is refuted' if self.is_rejected else ''}."
        )

    def verdict(self) -> str:
        untested = [row for row in self.ranked.rows if not row.result]
        if untested or not (result := self.best.result):
            which = "they" if len(untested) == len(self.ranked.rows) else self._names(untested, "and")
            return f"The models were fitted and ranked, but {which} cannot be tested. {SHORT_SERIES}"
        if self.is_rejected:
            detail = sentences(_kind_text(result), f"Its size is {size_text(result, self.data)}.")
            if not all(map(_is_refuted, self.ranked.rows)):
                detail += " A model that passes where a closer one fails deserves little trust."
        else:
            bound = detectable_text(result, self.data, "misfit")
            detail = f"A model that is not refuted may still be wrong. {bound}"
        orders = [
            order_text(row.result, f"The verdict on {self.laws[row.name]}")
            for row in self.ranked.rows
            if row.result
        ]
        return sentences(self._standing(result), detail, *orders, polarity_hint(self.data))

    def _discrepancy_text(self, row: Ranked) -> str:
        """To the second digit of the table's least standard error."""
        errors = [each.error for each in self.ranked.rows if each.error]
        if not row.error or min(errors) < 1e-6:
            return f"{row.discrepancy:.3g}"
        decimals = max(0, 1 - int(np.floor(np.log10(min(errors)))))
        return f"{row.discrepancy:.{decimals}f} ± {row.error:.{decimals}f}"

    def _row(self, row: Ranked) -> dict[str, str]:
        estimate = self.estimates[row.name]
        outcome = "refuted" if _is_refuted(row) else "not refuted"
        cells = {
            "model": self.laws[row.name].label,
            "p-value": pvalue_text(row.result.pvalue) if row.result else "-",
            "at 5%": outcome if row.result else "untested",
            "discrepancy": self._discrepancy_text(row),
        }
        if any(each.log_likelihood is not None for each in self.estimates.values()):
            for name, value in (("log lik.", estimate.log_likelihood), ("AIC", estimate.aic)):
                cells[name] = "-" if value is None else f"{value:.1f}"
        return cells

    def _ranking(self) -> Section:
        best, rows = self.laws[self.best.name], self.ranked.rows
        remarks = []
        if tied := [row for row in rows if row.name in self.ranked.tied]:
            remarks.append(f"By discrepancy, these rows cannot tell {best} from {self._names(tied, 'or')}.")
        elif len(rows) > 1:
            remarks.append(f"{capitalised(str(best))} is clearly the closest.")
        if isinstance(self.best.model, Mixture) and all(map(_is_refuted, rows)):
            more = len(self.best.model.components) + 1
            remarks.append(f"If the data have more clusters, try a --model that ends in :components={more}.")
        for name, cause in self.ranked.skipped.items():
            remarks.append(f"{capitalised(str(self.laws[name]))} was left out. {cause}")
        return Section(table=list(map(self._row, rows)), legend=LEGEND, remarks=remarks)

    def _summary(self) -> dict[str, Any]:
        data = self.data
        if not isinstance(data.manifold, Circle | Sphere):
            return {"n": data.n}
        amounts = data.weights if data.counts is None else data.counts
        mean = np.average(data.manifold.embed(data.points), axis=0, weights=amounts)
        return {"n": data.n, "mean_resultant_length": float(np.linalg.norm(mean))}

    def _estimate_text(self, row: Ranked) -> str:
        law, estimate = self.laws[row.name], self.estimates[row.name]
        text = f"{capitalised(law.label)}, by {estimate.estimator}: {parameters_text(self.data, row.model)}."
        if estimate.confidence:
            return f"{text} {confidence_text(self.data, estimate.confidence)}"
        if estimate.why_no_confidence:
            return f"{text} It has no confidence regions. {estimate.why_no_confidence}"
        return text

    def _mean_figures(self) -> list[Figure]:
        """For the closest model that has a mean to draw. Laws that differ by row have no one mean."""
        if isinstance(self.best.model, RowLaws):
            return []
        for row in self.ranked.rows:
            law, found = self.laws[row.name], self.estimates[row.name].confidence
            subject = f"each mean of {law}" if isinstance(row.model, Mixture) else f"the mean of {law}"
            if found and (figures := means_figures(self.data, {law.label: found}, subject)):
                return figures
        return []

    def _estimates(self) -> Section:
        size, length = f"n = {self.data.n}", self._summary().get("mean_resultant_length")
        if length is not None:
            doubled = " of the doubled angles" if is_axial(self.data) else ""
            size += f", and the mean resultant length{doubled} is R̄ = {length:.4f}"
        fitted = [row for row in self.ranked.rows if self.estimates[row.name].estimator]
        lines = [f"{size}.", *map(self._estimate_text, fitted)]
        return Section("Estimates", lines, figures=self._mean_figures())

    def _where(self) -> list[Section]:
        law, result = self.laws[self.best.name], self.best.result
        sections = [self.places.section(self.is_rejected)] if self.places else []
        if isinstance(result, RowResult):
            worst = ", ".join(map(str, result.rows[:8]))
            lines = [f"The rows most affected are {worst}, counted from 0 among those read."] if worst else []
            sections.insert(0, Section(f"How do the rows lie in {law}?", lines, figures=row_figures(result)))
        if result is None or (self.places and isinstance(self.places.found, str)):
            model = None if isinstance(self.best.model, RowLaws) else self.best.model
            sections.append(
                Section("The data", figures=data_figures(self.data, model, str(law)), page_only=True)
            )
        return sections

    def sections(self) -> list[Section]:
        sections = [self._ranking(), *self._where(), self._estimates()]
        if result := self.best.result:
            calibration = f"Calibration for {self.laws[self.best.name]}: {result.calibration}."
            sections.append(Section("Notes", [*note_texts(result.notes), calibration]))
        return sections

    def _fitting_methods(self) -> list[Method]:
        """In the order in which the models were asked for, which is the same for every group."""
        by_estimator: dict[str | None, list[Law]] = {}
        for name, law in self.laws.items():
            if name in self.estimates:
                by_estimator.setdefault(self.estimates[name].estimator, []).append(law)
        methods = []
        for estimator, laws in sorted(by_estimator.items(), key=lambda pair: pair[0] is None):
            sources = {law.source: law for law in reversed(laws) if law.source}  # each is cited once
            names = listed([f"{law} ({law.source})" if law in sources.values() else str(law) for law in laws])
            text = f"We fitted {names} by {estimator}." if estimator else f"We took {names} as given."
            methods.append(Method(text, tuple(sources)))
        return methods

    def methods(self) -> list[Method]:
        results = [row.result for row in self.ranked.rows if row.result]
        methods, by_rows = self._fitting_methods(), any(isinstance(each, RowResult) for each in results)
        if results:
            methods += [ROW_TEST if by_rows else SHARED_TEST, *assumptions([self.data], results, self.label)]
        if len(self.ranked.rows) > 1:
            methods.append(
                ENERGY
                if by_rows
                else Method("Models were ranked by a kernel discrepancy over several bandwidths.")
            )
        if self.places and not isinstance(self.places.found, str):
            methods.append(places.METHOD)
        return methods + confidence_methods(
            filter(None, (each.confidence for each in self.estimates.values()))
        )

    def _entry(self, row: Ranked) -> dict[str, Any]:
        entry = {"name": row.name, "label": self.laws[row.name].label}
        return entry | {
            "parameters": self.data.parameters(row.model),
            **{name: getattr(row.result, name) if row.result else None for name in TEST_FIELDS},
            "effect": row.result.effect.to_dict() if row.result else None,
            "discrepancy": row.discrepancy,
            "discrepancy_error": row.error,
            "notes": note_texts(row.result.notes) if row.result else [],
            **({"diagnosis": row.result.diagnosis} if isinstance(row.result, RowResult) else {}),
            **self.estimates[row.name].fields(self.data),
        }

    def fields(self) -> dict[str, Any]:
        fields = self._summary() | {"models": list(map(self._entry, self.ranked.rows))}
        fields["tied"] = list(self.ranked.tied)
        if self.ranked.skipped:
            fields["skipped"] = [{"name": name, "error": why} for name, why in self.ranked.skipped.items()]
        if self.ranked.untested:
            fields["untested"] = SHORT_SERIES
        return fields | (self.places.fields() if self.places and self.is_rejected else {})
