"""What the test of a law for each row returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from manifoldstein.hypothesis.results import NOT_LISTED, Component, Result
from manifoldstein.plots import calibration
from manifoldstein.plots.calibration import Pictures

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RowResult(Result):
    """The result of `ksd_test` where each row has its own law, or has `given` values.

    Attributes
    ----------
    components : tuple of Component
        Each pairs a kind of residual with something that it may vary with, as in "bias by hour".
        `pvalue` is for all of them together.
    strongest : Component
        The one with the most evidence. `statistic` is its statistic.
    kind : str or None
        If the p-value is at most 0.05, what is wrong: "bias", "overconfidence", "underconfidence",
        "spread" (too wide for some rows beside others), "shape" or "outliers".
    diagnosis : str or None
        The same in words, and for which rows.
    rows : tuple of int
        Up to 50 of the rows that the misfit affects most, the worst first. It is empty if all are affected.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> mu = np.linspace(0, 6, 300)
    >>> x = ms.VonMises.per_row(mu, 20).sample(rng=0)
    >>> ms.ksd_test(x, ms.VonMises.per_row(mu, 10), rng=0).kind
    'underconfidence'
    """

    components: tuple[Component, ...]
    strongest: Component
    kind: str | None
    diagnosis: str | None
    rows: tuple[int, ...]
    pictures: Pictures = field(metadata=NOT_LISTED)

    def _details(self) -> list[str]:
        lines = [f"{self.kind}: {self.diagnosis}"] if self.kind else []
        lines += [f"rows most affected: {', '.join(map(str, self.rows[:8]))}"] if self.rows else []
        return [*lines, f"strongest component: {self.strongest}"]

    def plot_coverage(self, ax: "Axes | None" = None) -> "Axes":
        """Draw how often the laws' regions of each probability hold their row, with a 95% band."""
        return calibration.plot_coverage(self.pictures, ax)

    def plot_residuals(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the residuals in each law's own frame and units, over those of draws from the laws."""
        return calibration.plot_residuals(self.pictures, ax)

    def plot_along(self, covariate: Any = 0, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean residuals along a covariate, named or numbered, with two standard errors."""
        return calibration.plot_along(self.pictures, covariate, ax)

    def plot(self) -> "Figure":
        """Draw the coverage, the residuals, and the misfit along each covariate, in one figure."""
        return calibration.plot_all(self.pictures)
