"""The components of the test of a law for each row: which residuals are tried against which contexts."""

from dataclasses import dataclass, replace

from manifoldstein.features.contexts import Context
from manifoldstein.hypothesis.components import Entry


@dataclass(frozen=True, kw_only=True)
class RowEntry(Entry):
    view: str  # of the residuals
    source: str = "rows"  # of the context
    form: str = "line"


def _entries(kind: str, view: str, *contexts: tuple[str, str, float]) -> list[RowEntry]:
    return [
        RowEntry(
            kind, weight, "broad" if form == "line" else "middle", kind, view=view, source=source, form=form
        )
        for source, form, weight in contexts
    ]


# An entry for "covariate" is made for each covariate, and these share its weight.
TABLE = (
    *_entries(
        "bias",
        "turn",
        ("rows", "line", 2),
        ("place", "line", 1),
        ("place", "near", 1.5),
        ("spread", "line", 0.25),
        ("covariate", "line", 1.5),
        ("covariate", "curve", 1),
        ("covariates", "line", 1.5),
        ("covariates", "near", 0.5),
    ),
    *_entries("bias", "offset", ("rows", "line", 0.5)),
    *_entries("bias", "shift", ("covariate", "line", 0.5), ("covariates", "line", 0.5)),
    *_entries(
        "spread",
        "spread",
        ("rows", "line", 2.5),
        ("spread", "line", 1.5),
        ("place", "near", 0.5),
        ("covariate", "line", 1),
        ("covariate", "curve", 0.5),
        ("covariates", "line", 1),
        ("covariates", "near", 0.25),
    ),
    *_entries(
        "shape", "anisotropy", ("rows", "line", 1.5), ("place", "line", 0.25), ("covariate", "line", 0.25)
    ),
    *_entries("shape", "point", ("rows", "line", 1.5)),
    *_entries("shape", "skew", ("rows", "line", 0.5)),
    *_entries("shape", "ring", ("rows", "line", 0.5)),
    *_entries("outliers", "outlier", ("rows", "line", 1.5)),
)


def label(context: Context, names: tuple[str, ...]) -> str:
    """What the context is of, in words."""
    if context.source == "covariate":
        return names[context.column]
    return {"place": "the law's place", "spread": "the law's spread", "covariates": "the covariates"}[
        context.source
    ]


def entries_for(
    views: set[str], contexts: list[Context], names: tuple[str, ...]
) -> list[tuple[RowEntry, int]]:
    """The entries that these residuals and contexts allow, each with the index of its context."""
    found = []
    for entry in TABLE:
        own = [i for i, each in enumerate(contexts) if (each.source, each.form) == (entry.source, entry.form)]
        for index in own if entry.view in views else []:
            name = (
                entry.name if entry.source == "rows" else f"{entry.name} by {label(contexts[index], names)}"
            )
            found.append((replace(entry, name=name, weight=entry.weight / len(own)), index))
    return found
