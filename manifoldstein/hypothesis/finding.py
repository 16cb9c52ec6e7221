"""From a test's statistics to the fields of its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.hypothesis.components import Entry, PolynomialEntry
from manifoldstein.hypothesis.results import Component, Effect, KernelResult
from manifoldstein.kernels import Kernel
from manifoldstein.nulls.choose import Calibration
from manifoldstein.nulls.combine import Statistic, joint_verdict, simulation_error
from manifoldstein.stein.operators import SteinOperator


@dataclass(frozen=True)
class Probe:
    """One component of a test, as it is calibrated."""

    entry: Entry
    statistic: Statistic
    order: int = 0
    bandwidth: float | None = None

    def component(self, pvalue: float) -> Component:
        entry, value = self.entry, float(self.statistic.values[0])
        return Component(
            entry.scale,
            self.order,
            self.bandwidth,
            self.statistic.whitened,
            value,
            pvalue,
            entry.name,
            entry.kind,
        )


def _strongest(probes: list[Probe]) -> int:
    """The component with the most evidence. Where the resamples cannot rank them, the surest effect does."""
    floor = 1 / len(probes[0].statistic.values)
    pvalues = np.array([max(probe.statistic.surprise[0], floor) for probe in probes])
    near = np.flatnonzero(pvalues <= 4 * pvalues.min()).tolist()
    # Outliers move every polynomial, so those speak only if nothing bounded does or the tails are quiet.
    tails = [index for index in near if probes[index].entry.kind == "tails"]
    if tails and all(index in tails or isinstance(probes[index].entry, PolynomialEntry) for index in near):
        near = tails
    best = [index for index in near if pvalues[index] <= max(2.01 * floor, pvalues[near].min())]
    return int(max(best, key=lambda index: probes[index].statistic.effect()[1]) if best[1:] else best[0])


@dataclass(frozen=True)
class Finding:
    pvalue: float
    error: float
    components: tuple[Component, ...]
    strongest: Component
    kind: str | None
    effect: Effect
    detectable: float
    null: Array
    calibration: str
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, probes: list[Probe], calibration: Calibration) -> "Finding":
        rows = calibration.partition.rows - calibration.draws
        return cls.described(probes, calibration.description, rows, calibration.draws)

    @classmethod
    def described(cls, probes: list[Probe], description: str, rows: int = 0, draws: int = 0) -> "Finding":
        """`rows` and `draws` matter only where a model's mean was simulated."""
        statistics, weights = [probe.statistic for probe in probes], [probe.entry.weight for probe in probes]
        verdict = joint_verdict(statistics, weights)
        components = tuple(
            probe.component(float(p)) for probe, p in zip(probes, verdict.pvalues, strict=True)
        )
        strongest = _strongest(probes)
        best, main = statistics[strongest], statistics[int(np.argmax(weights))]
        telling = [probe for probe in probes if probe.entry.kind]
        kind = telling[_strongest(telling)].entry.kind if telling else None
        resamples = len(best.values) - 1
        return cls(
            pvalue=verdict.pvalue,
            error=simulation_error(verdict.pvalue, resamples, rows, draws),
            components=components,
            strongest=components[strongest],
            kind=kind,
            effect=Effect(*best.effect()),
            detectable=main.detectable(0.05 * np.sqrt(max(weights) / sum(weights))),
            null=best.values[1:],
            calibration=description + ("; p-value from the limiting tail" if verdict.from_tail else ""),
        )

    def fields(self, facts: dict[str, Any]) -> dict[str, Any]:
        """Those that every result has, given what the question says of itself."""
        refuted = self.pvalue <= 0.05
        return facts | {
            "pvalue": self.pvalue,
            "pvalue_error": self.error,
            # The strongest of many components is above zero by chance, so the test decides on that.
            "effect": self.effect if refuted else Effect(self.effect.size, 0.0, self.effect.high),
            "detectable": None if refuted else self.detectable,
            "calibration": self.calibration,
            "null": self.null,
            "notes": facts["notes"] + self.notes,
        }

    def as_result(
        self,
        test: str,
        facts: dict[str, Any],
        statistic: float,
        kernel: Kernel,
        operator: SteinOperator,
        route: str,
    ) -> KernelResult:
        return KernelResult(
            test=test,
            statistic=statistic,
            kernel=kernel,
            operator=operator,
            components=self.components,
            strongest=self.strongest,
            kind=self.kind if self.pvalue <= 0.05 else None,
            route=route,
            **self.fields(facts),
        )
