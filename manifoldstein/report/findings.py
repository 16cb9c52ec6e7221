"""Results in plain words, which the terminal and the page share."""

import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from manifoldstein.hypothesis.location_result import LocationResult
from manifoldstein.hypothesis.ranking import Ranking
from manifoldstein.hypothesis.results import KernelResult
from manifoldstein.hypothesis.row_result import RowResult
from manifoldstein.io.data import Data
from manifoldstein.report.words import in_flags, listed, parameters_text, printable, pvalue_text

LEVEL = 0.05
SIZES = "where 0.1 is slight and 0.5 is gross"


@dataclass(frozen=True)
class Finding(ABC):
    label: str | None  # of the rows, if the file was divided
    data: Data
    where: LocationResult | str | None = field(default=None, kw_only=True)  # or why that is not known

    @property
    def question(self) -> str:
        """What `places` answers."""
        return ""

    @property
    def is_rejected(self) -> bool:
        return False

    @abstractmethod
    def verdict(self) -> str: ...

    @abstractmethod
    def fields(self) -> dict[str, Any]: ...

    @property
    def located(self) -> LocationResult | None:
        return self.where if isinstance(self.where, LocationResult) else None

    def table(self) -> list[dict[str, str]]:
        return []

    def remarks(self) -> list[str]:
        return []

    def to_dict(self) -> dict[str, Any]:
        group = {} if self.label is None else {"group": self.label}
        return (
            group
            | self.fields()
            | ({"locations": self._locations()} if self.located and self.is_rejected else {})
        )

    def _locations(self) -> list[dict[str, Any]]:
        assert self.located
        places, z, ratios = (
            self.data.express(self.located.locations),
            self.located.z_scores,
            self.located.ratios,
        )
        return [
            {"at": place.tolist(), **({} if z is None or ratios is None else {"z": z[i], "ratio": ratios[i]})}
            for i, place in enumerate(places)
        ]

    def _places(self, more: str, fewer: str) -> list[str]:
        """The locations at which the held-out rows differ clearly."""
        if not self.located:
            return [f"These rows cannot show where. {in_flags(str(self.where))}"] if self.where else []
        if self.located.pvalue > LEVEL:
            return [
                f"No single place stands out (p = {pvalue_text(self.located.pvalue)}, from half of the rows)."
            ]
        if len(self.data.names) > 9:
            return [f"The most telling columns: {', '.join(name for name, _ in self.located.ranking[:5])}."]
        lines = []
        for number, place in enumerate(self._locations(), 1):
            at = ", ".join(
                f"{name} {value:.4g}" for name, value in zip(self.data.names, place["at"], strict=True)
            )
            if "z" not in place:
                lines.append(f"Location {number}: {at}.")
            elif abs(place["z"]) >= 2:
                excess = more if place["z"] > 0 else fewer
                lines.append(f"Location {number}, near {at}: {excess} (z = {place['z']:.1f}).")
        return lines or ["The difference is spread out, and is clear at no single place."]

    def places(self) -> list[str]:
        return []


@dataclass(frozen=True)
class Refusal(Finding):
    cause: str

    def verdict(self) -> str:
        return f"Not tested. {in_flags(self.cause)}"

    def fields(self) -> dict[str, Any]:
        return {"n": self.data.n, "models": [], "error": in_flags(self.cause)}


def _ranking_fields(data: Data, ranked: Ranking) -> dict[str, Any]:
    models = [
        {
            "name": row.name,
            "parameters": data.parameters(row.model),
            "statistic": row.result.statistic if row.result else None,
            "pvalue": row.result.pvalue if row.result else None,
            "discrepancy": row.discrepancy,
            "notes": [in_flags(note) for note in row.result.notes] if row.result else [],
        }
        for row in ranked.rows
    ]
    skipped = [{"name": name, "error": in_flags(cause)} for name, cause in ranked.skipped.items()]
    return {"n": data.n, "models": models} | ({"skipped": skipped} if skipped else {})


@dataclass(frozen=True)
class Fit(Finding):
    ranked: Ranking  # in which every model was tested

    @property
    def results(self) -> dict[str, KernelResult | RowResult]:
        return {row.name: row.result for row in self.ranked.rows if row.result}

    @property
    def best(self) -> KernelResult | RowResult:
        return self.results[self.ranked.rows[0].name]

    @property
    def question(self) -> str:
        return f"Where do the data depart from {self.ranked.rows[0].name}?"

    @property
    def is_rejected(self) -> bool:
        return bool(self.best.pvalue <= LEVEL)

    def verdict(self) -> str:
        rows = self.ranked.rows
        best = f"{rows[0].name} (p = {pvalue_text(self.best.pvalue)})"
        kept = [row.name for row in rows if self.results[row.name].pvalue > LEVEL]
        if not kept:
            every = f"{'both' if len(rows) == 2 else f'all {len(rows)}'} models. The closest is " * (
                len(rows) > 1
            )
            return f"The data refute {every}{best}. The size of its misfit is {self.best.effect}, {SIZES}."
        refuted = [row.name for row in rows if row.name not in kept]
        return (
            f"The data do not refute {listed(kept, 'or') if len(rows) > 1 else best}. "
            + (f"They refute {listed(refuted, 'and')}. " if refuted else "")
            + f"The closest is {best}{', though it is refuted' * self.is_rejected}. " * (len(rows) > 1)
            + f"A model not refuted may still be wrong, in ways that {self.data.n} points cannot show."
        )

    def table(self) -> list[dict[str, str]]:
        return [
            {
                "model": row.name,
                "p-value": pvalue_text(self.results[row.name].pvalue),
                "at 5%": "refuted" if self.results[row.name].pvalue <= LEVEL else "not refuted",
                "discrepancy": f"{row.discrepancy:.3g}",
                "parameters": parameters_text(self.data.parameters(row.model)),
            }
            for row in self.ranked.rows
        ]

    def remarks(self) -> list[str]:
        best, closer = self.ranked.rows[0], self.ranked.closer
        lines = []
        if closer:
            sure = "" if closer.pvalue <= LEVEL else "not "
            lines.append(f"{closer.name} is {sure}clearly the closer one (p = {pvalue_text(closer.pvalue)}).")
        lines += [f"{name} was not tested. {in_flags(cause)}" for name, cause in self.ranked.skipped.items()]
        return [
            *lines,
            f"Calibration for {best.name}: {self.best.calibration}.",
            *map(in_flags, self.best.notes),
        ]

    def places(self) -> list[str]:
        return self._places("too many points", "too few points")

    def fields(self) -> dict[str, Any]:
        return _ranking_fields(self.data, self.ranked)


@dataclass(frozen=True)
class Untested(Finding):
    """Models that were fitted and ranked, on rows that allow no test of some or all of them."""

    ranked: Ranking
    cause: str

    @property
    def question(self) -> str:
        return f"The data and {self.ranked.rows[0].name}"

    def verdict(self) -> str:
        names = [row.name for row in self.ranked.rows if not row.result]
        which = "they" if len(names) == len(self.ranked.rows) else listed(names, "and")
        return f"The models were fitted and ranked, but {which} cannot be tested. {in_flags(self.cause)}"

    def table(self) -> list[dict[str, str]]:
        return [
            {
                "model": row.name,
                "p-value": pvalue_text(row.result.pvalue) if row.result else "cannot be tested",
                "discrepancy": f"{row.discrepancy:.3g}",
                "parameters": parameters_text(self.data.parameters(row.model)),
            }
            for row in self.ranked.rows
        ]

    def remarks(self) -> list[str]:
        return [f"{name} was not fitted. {in_flags(cause)}" for name, cause in self.ranked.skipped.items()]

    def fields(self) -> dict[str, Any]:
        return _ranking_fields(self.data, self.ranked) | {"untested": in_flags(self.cause)}


@dataclass(frozen=True)
class Difference(Finding):
    other: Data
    names: tuple[str, ...]
    paired: bool
    result: KernelResult

    @property
    def question(self) -> str:
        return "Where does the first sample differ from the second?"

    @property
    def is_rejected(self) -> bool:
        return self.result.pvalue <= LEVEL

    def verdict(self) -> str:
        p, tested = pvalue_text(self.result.pvalue), "This tests equal distributions, not equal means"
        if self.is_rejected:
            return f"The two samples differ (p = {p}). {tested}: a different spread or shape counts too."
        return f"No difference was found (p = {p}), which does not show that there is none. {tested}."

    def remarks(self) -> list[str]:
        pairs = " They are paired in order; a pair with a row left out is dropped." * self.paired
        return [
            f"First sample: {self.names[0]}, {len(self.data)} rows. "
            f"Second: {self.names[1]}, {len(self.other)} rows.{pairs}",
            f"Size of the difference: {self.result.effect}, {SIZES}.",
            f"Calibration of the {self.result.test}: {self.result.calibration}.",
            *map(in_flags, self.result.notes),
        ]

    def places(self) -> list[str]:
        return self._places(f"more of {self.names[0]}", f"more of {self.names[1]}")

    def fields(self) -> dict[str, Any]:
        sizes = [self.data.n, self.other.n]
        return {
            "n": sizes,
            "samples": self.names,
            "statistic": self.result.statistic,
            "pvalue": self.result.pvalue,
            "notes": [in_flags(note) for note in self.result.notes],
        }


@dataclass(frozen=True)
class Study:
    readings: list[Data]
    findings: list[Finding]


def _aligned(table: list[dict[str, str]]) -> list[str]:
    rows = [[*table[0]], *([*row.values()] for row in table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def as_text(findings: list[Finding]) -> str:
    blocks = []
    for finding in findings:
        heading = [] if finding.label is None else [f"== {finding.label} ({len(finding.data)} rows) =="]
        blocks.append("\n".join([*heading, textwrap.fill(finding.verdict(), 100, break_on_hyphens=False)]))
        if finding.table():
            blocks.append("\n".join(_aligned(finding.table())))
        if finding.places() and finding.is_rejected:
            blocks.append("\n  ".join([finding.question, *finding.places()]))
        if finding.remarks():
            blocks.append("\n".join(finding.remarks()))
    return printable("\n\n".join(blocks))
