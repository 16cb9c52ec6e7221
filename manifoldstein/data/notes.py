"""Notes on a result. Each is its own text, and also has fields, from which the command words it."""

from typing import Self


class Note(str):
    """What was assumed, with the sample that it concerns and the keyword that would undo it."""

    fact: str
    sample: int | None  # its place among the test's samples
    if_independent: bool  # whether dependence="none" undoes the assumption

    def __new__(cls, fact: str, *, if_independent: bool = False) -> Self:
        advice = " If they are independent, pass dependence='none'." if if_independent else ""
        note = super().__new__(cls, fact + advice)
        note.fact, note.sample, note.if_independent = fact, None, if_independent
        return note


def about_sample(note: str, index: int, title: str) -> Note:
    """The note, as that of one among several samples."""
    own = note if isinstance(note, Note) else Note(note)
    titled = Note(f"{title}: {own}")
    titled.fact, titled.sample, titled.if_independent = own.fact, index, own.if_independent
    return titled


def replicates_note(repeats: int, rows: int) -> Note:
    fact = f"{repeats} of the {rows} rows repeat others, and were taken as replicates."
    return Note(fact, if_independent=True)
