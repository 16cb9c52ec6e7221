"""What the findings of a single test share."""

from collections.abc import Sequence
from typing import Any

from manifoldstein.hypothesis.results import Result
from manifoldstein.report.finding import Section
from manifoldstein.report.words import note_texts

FIELDS = ("statistic", "pvalue", "pvalue_error", "pvalue_if_independent", "detectable")


def result_fields(result: Result, samples: Sequence[str] = ()) -> dict[str, Any]:
    fields = {name: getattr(result, name) for name in FIELDS}
    return fields | {"effect": result.effect.to_dict(), "notes": note_texts(result.notes, samples)}


def notes_section(result: Result, samples: Sequence[str] = ()) -> Section:
    return Section("Notes", [*note_texts(result.notes, samples), f"Calibration: {result.calibration}."])
