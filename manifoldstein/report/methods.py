"""The methods paragraph, which says only what this run did."""

from collections.abc import Iterable

from manifoldstein.hypothesis.results import Result
from manifoldstein.io.data import Data
from manifoldstein.report.finding import Method, Study
from manifoldstein.report.references import Reference
from manifoldstein.report.words import count_text, listed


def assumptions(samples: Iterable[Data], results: Iterable[Result], label: str | None = None) -> list[Method]:
    """How the rows were taken to depend on each other, and to count."""
    samples, where = list(samples), "" if label is None else f" in {label}"
    if any(data.groups is not None for data in samples):
        texts = ["Rows with the same group label were resampled together."]
    elif any(result.pvalue_if_independent is not None for result in results):
        texts = [f"Neighbouring rows{where} were taken to be dependent, and were resampled as a series."]
    elif label is None:
        texts = ["Distinct rows were taken to be independent."]
    else:
        texts = []
    if any(data.counts is not None for data in samples):
        texts.append("Each row counted as often as it was recorded to occur.")
    if any(data.weights is not None for data in samples):
        texts.append("The rows were weighted in every fit and test.")
    return list(map(Method, texts))


def paragraph(study: Study, version: str) -> tuple[str, list[Reference]]:
    """The text, and the works that it cites."""
    kinds = listed(list(dict.fromkeys(data.form.convention for data in study.readings)))
    total = sum(finding.n for finding in study.findings)
    methods = [Method(f"We analysed {total} observations ({kinds}) with manifoldstein {version}.")]
    if len(study.findings) > 1:
        groups = count_text(len(study.findings))
        methods.append(
            Method(f"Each of {groups} groups was analysed by itself, with no adjustment for their number.")
        )
    methods += dict.fromkeys(method for finding in study.findings for method in finding.methods())
    cited = sorted({reference for method in methods for reference in method.cited})
    return " ".join(method.text for method in methods), cited
