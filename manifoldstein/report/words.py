"""Pieces of wording."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from manifoldstein.data.dependence import TooFewStretches
from manifoldstein.data.notes import Note
from manifoldstein.hypothesis.results import Result
from manifoldstein.io.data import Data

LEVEL = 0.05
SCALE = "on a scale where 0.1 is slight and 0.5 is gross"
NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
SHORT_SERIES = (
    f"{TooFewStretches.cause} If neighbouring rows are replicates, pass --groups. If they are independent "
    "and only ordered, pass --dependence none."
)


def printable(text: str) -> str:
    """Without the control characters by which a file's text could steer a terminal."""
    return re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def count_text(count: int) -> str:
    return NUMBERS[count] if count < len(NUMBERS) else str(count)


def pvalue_text(value: float) -> str:
    """Two digits, or three where the third may decide at 5%."""
    return f"{value:.3g}" if 0.04 < value < 0.06 else f"{value:.2g}"


def p_equals(result: Result) -> str:
    """The p-value, with its error from the simulation where another seed may change the verdict."""
    text = f"p = {pvalue_text(result.pvalue)}"
    if result.pvalue_error and abs(result.pvalue - LEVEL) < 2 * result.pvalue_error:
        return f"{text} ± {result.pvalue_error:.1g}, too near 0.05 to be sure of the side"
    return text


def _is_dependent(result: Result, data: Data) -> bool:
    """Sizes are then measured against the noise of whole groups or stretches, and the usual scale fails."""
    return result.pvalue_if_independent is not None or data.groups is not None


def size_text(result: Result, data: Data) -> str:
    effect = result.effect
    size = f"{effect.size:.2f} (95% interval {effect.low:.2f} to {effect.high:.2f})"
    if _is_dependent(result, data):
        return f"{size}, {SCALE}; rows that depend on each other can make it look too small"
    return f"{size}, {SCALE}"


def detectable_text(result: Result, data: Data, what: str) -> str:
    """What a test that found nothing could have found."""
    if _is_dependent(result, data):
        return f"These rows depend on each other, so even a large {what} may have gone unseen."
    if result.detectable is None:
        return f"These rows cannot rule out a size of {what} up to {result.effect.high:.2g}, {SCALE}."
    size = f"{result.detectable:.2g}"
    return f"These rows would likely have shown any broad {what} of size {size} or more, {SCALE}."


def rests_on_order(result: Result) -> bool:
    other = result.pvalue_if_independent
    return other is not None and (other <= LEVEL) != (result.pvalue <= LEVEL)


def order_text(result: Result, verdict: str = "This verdict") -> str:
    """A warning, if the verdict at 5% would be the opposite for independent rows."""
    if result.pvalue_if_independent is None or not rests_on_order(result):
        return ""
    return (
        f"{verdict} rests on the order of the rows, which were taken as a series. If they are independent "
        f"and only ordered (--dependence none), p = {pvalue_text(result.pvalue_if_independent)}."
    )


def polarity_hint(data: Data) -> str:
    """For palaeomagnetic directions of which several lie within 45° of the antipode of the others."""
    if data.form.name != "decinc":
        return ""
    along = data.points @ np.linalg.eigh(data.points.T @ data.points)[1][:, -1]
    if min(np.mean(along > 0.7), np.mean(along < -0.7)) < 0.05 or np.mean(np.abs(along) > 0.7) < 0.7:
        return ""
    return "The directions seem to have two polarities. If so, --flip inverts the rarer one."


def error_text(error: ValueError) -> str:
    """An error of the library, for someone who uses the command."""
    if isinstance(error, TooFewStretches):
        return f"{SHORT_SERIES} That gives p = {pvalue_text(error.pvalue_if_independent)}."
    return str(error)


def note_texts(notes: Iterable[str], samples: Sequence[str] = ()) -> list[str]:
    """The notes of a result, with the command's flags and the samples' own names."""
    texts = []
    for note in notes:
        own = note if isinstance(note, Note) else Note(note)
        subject = "" if own.sample is None else f"In {samples[own.sample]}:"
        advice = "If they are independent, pass --dependence none." if own.if_independent else ""
        texts.append(sentences(subject, own.fact, advice))
    return texts
