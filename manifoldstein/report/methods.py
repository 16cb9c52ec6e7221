"""The methods paragraph, which says only what this run did."""

from collections.abc import Iterable

from manifoldstein.hypothesis.results import Result
from manifoldstein.io.data import Data
from manifoldstein.report.finding import Method, Study
from manifoldstein.report.references import Reference
from manifoldstein.report.words import count_text, listed

OBSERVED = {
    "angles": "angles",
    "axial-angles": "undirected angles, which were doubled,",
    "latlon": "positions on the sphere",
    "radec": "positions in the sky",
    "decinc": "directions",
    "xyz": "directions",
    "axes": "axes",
    "trend-plunge": "lines",
    "strike-dip": "planes, taken by their poles,",
    "dipdir-dip": "planes, taken by their poles,",
    "frame": "orthonormal frames",
    "euclidean": "numbers",
    "angle-length": "an angle and a length",
}


def _kind_of(data: Data) -> str:
    """The forms that are not listed are all ways to write a rotation."""
    return "crystal orientations" if data.form.symmetry else OBSERVED.get(data.form.name, "rotations")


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
    kinds = listed(list(dict.fromkeys(_kind_of(data) for data in study.readings)))
    total = sum(finding.n for finding in study.findings)
    methods = [Method(f"We analysed {total} observations of {kinds} with manifoldstein {version}.")]
    if study.is_flipped:
        methods.append(Method("The directions of the rarer polarity were inverted."))
    if len(study.findings) > 1:
        groups = count_text(len(study.findings))
        methods.append(
            Method(f"Each of {groups} groups was analysed by itself, with no adjustment for their number.")
        )
    methods += dict.fromkeys(method for finding in study.findings for method in finding.methods())
    cited = sorted({reference for method in methods for reference in method.cited})
    return " ".join(method.text for method in methods), cited
