"""Results in plain words, which the terminal and the page share."""

import re
import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from manifoldstein.hypothesis.location_result import LocationResult
from manifoldstein.hypothesis.results import KernelResult
from manifoldstein.io.data import Data
from manifoldstein.models.model import describe_parameters

LEVEL = 0.05
SIZES = "where 0.1 is slight and 0.5 is gross"
FLAGS = {
    r"dependence='(\w+)'": r"--dependence \1",
    r"\bgroups=": "--groups",
    r" ksd_test and mmd_test do not split\.": "",
}


def in_flags(message: str) -> str:
    """A message of the library, for someone who uses the command."""
    for keyword, flag in FLAGS.items():
        message = re.sub(keyword, flag, message)
    return message


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _p(value: float) -> str:
    return f"{value:.2g}" if value < 0.04 or value > 0.06 else f"{value:.3g}"


def _described(parameters: dict[str, Any]) -> str:
    if "components" in parameters:
        parts = zip(parameters["weights"], parameters["components"], strict=True)
        return " + ".join(f"{weight:.0%} of ({_described(part)})" for weight, part in parts)
    return describe_parameters({name: value for name, value in parameters.items() if len(str(value)) < 400})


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
            return [f"No single place stands out (p = {_p(self.located.pvalue)}, from half of the rows)."]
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
        return {"n": len(self.data), "models": [], "error": in_flags(self.cause)}


@dataclass(frozen=True)
class Fit(Finding):
    ranked: Any  # what `compare` returns

    @property
    def question(self) -> str:
        return f"Where do the data depart from {self.ranked.rows[0].name}?"

    @property
    def is_rejected(self) -> bool:
        return bool(self.ranked.rows[0].result.pvalue <= LEVEL)

    def verdict(self) -> str:
        rows = self.ranked.rows
        best = f"{rows[0].name} (p = {_p(rows[0].result.pvalue)})"
        kept = [row.name for row in rows if row.result.pvalue > LEVEL]
        if not kept:
            opening = (
                f"The data refute {best}."
                if len(rows) == 1
                else f"The data refute all {len(rows)} models. The closest is {best}."
            )
            return f"{opening} The size of its misfit is {rows[0].result.effect}, {SIZES}."
        refuted = [row.name for row in rows if row.name not in kept]
        return (
            f"The data do not refute {_listed(kept) if len(rows) > 1 else best}. "
            + (f"They refute {_listed(refuted)}. " if refuted else "")
            + f"The closest is {best}. " * (len(rows) > 1)
            + f"A model not refuted may still be wrong, in ways that {len(self.data)} rows cannot show."
        )

    def table(self) -> list[dict[str, str]]:
        return [
            {
                "model": row.name,
                "p-value": _p(row.result.pvalue),
                "at 5%": "refuted" if row.result.pvalue <= LEVEL else "not refuted",
                "discrepancy": f"{row.discrepancy:.3g}",
                "parameters": _described(self.data.parameters(row.model)),
            }
            for row in self.ranked.rows
        ]

    def remarks(self) -> list[str]:
        best, closer = self.ranked.rows[0], self.ranked.closer
        lines = [f"Is {closer.name} really the closer of the two? p = {_p(closer.pvalue)}."] if closer else []
        lines += [f"{name} was not tested. {in_flags(cause)}" for name, cause in self.ranked.skipped.items()]
        return [*lines, f"Calibration for {best.name}: {best.result.calibration}."]

    def places(self) -> list[str]:
        return self._places("too many points", "too few points")

    def fields(self) -> dict[str, Any]:
        models = [
            {
                "name": row.name,
                "parameters": self.data.parameters(row.model),
                "statistic": row.result.statistic,
                "pvalue": row.result.pvalue,
                "discrepancy": row.discrepancy,
            }
            for row in self.ranked.rows
        ]
        skipped = [{"name": name, "error": in_flags(cause)} for name, cause in self.ranked.skipped.items()]
        return {"n": len(self.data), "models": models} | ({"skipped": skipped} if skipped else {})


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
        p, tested = _p(self.result.pvalue), "This tests equal distributions, not equal means"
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
        ]

    def places(self) -> list[str]:
        return self._places(f"more of {self.names[0]}", f"more of {self.names[1]}")

    def fields(self) -> dict[str, Any]:
        sizes = [len(self.data), len(self.other)]
        return {
            "n": sizes,
            "samples": self.names,
            "statistic": self.result.statistic,
            "pvalue": self.result.pvalue,
        }


@dataclass(frozen=True)
class Study:
    readings: list[Data]
    findings: list[Finding]


def _aligned(table: list[dict[str, str]]) -> list[str]:
    rows = [[*table[0]], *([*row.values()] for row in table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def as_text(readings: list[Data], findings: list[Finding]) -> str:
    blocks = [str(data) for data in readings]
    for finding in findings:
        heading = [] if finding.label is None else [f"== {finding.label} ({len(finding.data)} rows) =="]
        blocks.append("\n".join([*heading, textwrap.fill(finding.verdict(), 100, break_on_hyphens=False)]))
        if finding.table():
            blocks.append("\n".join(_aligned(finding.table())))
        if finding.places() and finding.is_rejected:
            blocks.append("\n  ".join([finding.question, *finding.places()]))
        if finding.remarks():
            blocks.append("\n".join(finding.remarks()))
    # A label must not steer the terminal.
    return re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f]", "?", "\n\n".join(blocks))
