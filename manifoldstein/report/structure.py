"""What `symmetry` and `independence` found."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from manifoldstein.arrays import spread_rows
from manifoldstein.hypothesis.sample_results import ScalesResult, SymmetryResult
from manifoldstein.io.data import Data
from manifoldstein.plots.pairs import plot_pair
from manifoldstein.report import references
from manifoldstein.report.finding import Figure, Finding, Method, Section
from manifoldstein.report.methods import assumptions
from manifoldstein.report.outcome import notes_section, result_fields
from manifoldstein.report.pictures import MOST_DRAWN, data_figures, null_figure
from manifoldstein.report.quantities import numbers_text, row_of, row_text
from manifoldstein.report.words import LEVEL, detectable_text, order_text, p_equals, sentences, size_text

MOST_PAIRS = 6  # of columns that are drawn
INDEPENDENCE_METHOD = Method(
    f"Independence was tested by joining the Hilbert-Schmidt criterion at several scales ({references.HSIC}) "
    f"and canonical correlations ({references.JUPP}) into one p-value, found by resampling.",
    (references.HSIC, references.JUPP),
)


@dataclass(frozen=True)
class Symmetry(Finding):
    result: SymmetryResult

    @property
    def is_rejected(self) -> bool:
        return bool(self.result.pvalue <= LEVEL)

    @property
    def _axis_is_a_row(self) -> bool:
        """The axis of rotations and frames is a vector, and so no point of theirs."""
        return len(self.data.manifold.shape) < 2

    def _axis(self) -> Any:
        axis = self.result.axis
        if axis is None:
            return None
        if self._axis_is_a_row:
            return row_of(self.data, np.reshape(axis, self.data.manifold.shape))
        return np.asarray(axis).tolist()

    def _claim(self) -> str:
        claim = f"{self.result.symmetry} symmetry"
        if (axis := self._axis()) is None:
            return claim
        place = row_text(self.data, axis) if self._axis_is_a_row else numbers_text(axis)
        return f"{claim} with the {'estimated' if self.result.estimated else 'given'} axis at {place}"

    def verdict(self) -> str:
        result = self.result
        if self.is_rejected:
            detail = f"The size of the asymmetry is {size_text(result, self.data)}."
        else:
            detail = detectable_text(result, self.data, "asymmetry")
        refute = "refute" if self.is_rejected else "do not refute"
        return sentences(
            f"The data {refute} {self._claim()} ({p_equals(result)}).", detail, order_text(result)
        )

    def sections(self) -> list[Section]:
        figures = [*data_figures(self.data), null_figure(self.result)]
        return [Section("The data", figures=figures, page_only=True), notes_section(self.result)]

    def methods(self) -> list[Method]:
        axis = ", and allows for the estimated axis" if self.result.estimated else ""
        test = Method(
            f"We tested {self.result.symmetry} symmetry by comparing the sample with its symmetrised copy, "
            f"with kernel discrepancies at several scales ({references.MMD}) and low moments. The p-value "
            f"was found by applying the symmetry to the rows at random{axis}.",
            (references.MMD,),
        )
        return [test, *assumptions([self.data], [self.result], self.label)]

    def fields(self) -> dict[str, Any]:
        fields = {"n": self.data.n, "symmetry": self.result.symmetry, "axis": self._axis()}
        return fields | {"estimated": self.result.estimated} | result_fields(self.result)


@dataclass(frozen=True)
class Independence(Finding):
    other: Data  # the other columns of the same rows
    result: ScalesResult

    @property
    def is_rejected(self) -> bool:
        return bool(self.result.pvalue <= LEVEL)

    @property
    def sides(self) -> list[str]:
        names = self.data.names, self.other.names
        return [each[0] if len(each) == 1 else f"({', '.join(each)})" for each in names]

    def verdict(self) -> str:
        result, (first, second) = self.result, self.sides
        if self.is_rejected:
            lead = f"The data refute the independence of {first} and {second} ({p_equals(result)})."
            detail = f"The size of the dependence is {size_text(result, self.data)}."
        else:
            lead = f"No dependence between {first} and {second} was found ({p_equals(result)})."
            detail = detectable_text(result, self.data, "dependence")
        return sentences(lead, detail, order_text(result))

    def _scatter(self) -> list[Figure]:
        if len(self.data.names) * len(self.other.names) > MOST_PAIRS:
            return []
        rows = spread_rows(len(self.data), MOST_DRAWN)
        ups, acrosses = (
            zip(side.names, side.form.write(side.points[rows]).T, strict=True)
            for side in (self.data, self.other)
        )
        drawings = [partial(plot_pair, x, y, (across, up)) for (up, y), (across, x) in product(ups, acrosses)]
        return [Figure(drawings, "Each dot is a row, in the units of the file.")]

    def sections(self) -> list[Section]:
        figures = [*self._scatter(), null_figure(self.result)]
        return [Section("The data", figures=figures, page_only=True), notes_section(self.result, self.sides)]

    def methods(self) -> list[Method]:
        return [INDEPENDENCE_METHOD, *assumptions([self.data], [self.result], self.label)]

    def fields(self) -> dict[str, Any]:
        columns = [list(self.data.names), list(self.other.names)]
        return {"n": self.data.n, "columns": columns} | result_fields(self.result, self.sides)
