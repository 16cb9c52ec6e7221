"""What the tests of means, of several samples, of symmetry and of independence return."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from manifoldstein.hypothesis.results import Component, Record, Result
from manifoldstein.plots.null import plot_null

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def in_degrees(angle: float) -> str:
    return f"{np.degrees(angle):.3g}°"


def in_brief(value: Any) -> str:
    """A number or an array on one line."""
    text = np.array2string(np.asarray(value), threshold=16, formatter={"float_kind": "{:.4g}".format})
    return " ".join(text.split())


@dataclass(frozen=True)
class Pair(Record):
    """Two of three or more samples, by their places among the arguments, from 0.

    `pvalue` is adjusted for the number of pairs, and `unadjusted` is not. `angle` is that between their
    means, in radians, in a test of means that are angles, directions, axes or rotations.
    """

    first: int
    second: int
    pvalue: float
    unadjusted: float
    angle: float | None = None

    def __str__(self) -> str:
        apart = "" if self.angle is None else f"{in_degrees(self.angle)} apart, "
        return f"{self.first} and {self.second} ({apart}adjusted p = {self.pvalue:.2g})"


def _pair_lines(pairs: tuple[Pair, ...]) -> list[str]:
    differing = ", ".join(str(pair) for pair in pairs if pair.pvalue <= 0.05)
    return [f"pairs that differ at 5%: {differing or 'none'}"] if pairs else []


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ScalesResult(Result):
    """The result of `independence_test`, and what the other tests at several scales share with it.

    It has the attributes of every result, such as `pvalue`, `pvalue_error`, `effect` and `notes`.

    Attributes
    ----------
    components : tuple of Component
        Every scale. `pvalue` is for all of them together.
    strongest : Component
        The one with the most evidence. `statistic` and `null` are its own.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.VonMises(0, 1).sample(50, rng=0)
    >>> result = ms.independence_test(x, x + 1, manifolds=(ms.Circle(), ms.Circle()), rng=0)
    >>> result.strongest in result.components
    True
    """

    components: tuple[Component, ...]
    strongest: Component

    def _details(self) -> list[str]:
        return [f"strongest component: {self.strongest}"]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the strongest component's null distribution, and where the data fall in it."""
        return plot_null(self.null, self.statistic, self.pvalue, f"statistic: {self.strongest}", ax)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SamplesResult(ScalesResult):
    """The result of `mmd_test` for three or more samples.

    Attributes
    ----------
    sizes : tuple of int
        The rows of each sample. `n` is their sum.
    pairs : tuple of Pair
        Each has `first`, `second`, and a `pvalue` that is adjusted for the number of pairs.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x, y, z = (ms.VonMises(mu, 8).sample(40, rng=seed) for seed, mu in enumerate([0, 0, 2]))
    >>> result = ms.mmd_test(x, y, z, manifold=ms.Circle(), rng=0)
    >>> [(pair.first, pair.second) for pair in result.pairs if pair.pvalue < 0.005]
    [(0, 2), (1, 2)]
    """

    sizes: tuple[int, ...]
    pairs: tuple[Pair, ...]

    def _details(self) -> list[str]:
        return [*_pair_lines(self.pairs), *super()._details()]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SymmetryResult(ScalesResult):
    """The result of `symmetry_test`.

    Attributes
    ----------
    symmetry : str
        "rotational", "reflective" or "antipodal".
    axis : float, ndarray or None
        As given, or as estimated.
    estimated : bool
        Whether the axis was estimated.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.VonMises(1, 50).sample(500, rng=0)
    >>> result = ms.symmetry_test(x, "reflective", manifold=ms.Circle(), rng=0)
    >>> round(result.axis, 1), result.estimated
    (1.0, True)
    """

    symmetry: str
    axis: Any
    estimated: bool


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MeanResult(Result):
    """The result of `mean_test`. Angles are in radians.

    Attributes
    ----------
    sizes : tuple of int
        The rows of each sample. `n` is their sum.
    means
        The mean of each sample, in the form of a sample on the manifold.
    mean
        The stated mean or, if none was stated, the estimate of the common one.
    angle : float or None
        Between the means of two samples, or between one sample's mean and the stated one. It is given for
        angles, directions, axes and rotations.
    critical_angle : float or None
        For two samples of directions, the angle from which this test rejects at 5%.
    critical_angle_if_fisher : float or None
        On S², the same by Watson's V, which takes the rows to be independent and to follow Fisher's law.
    reversal_class : str or None
        With a critical angle: "negative" if the means differ at 5%. Otherwise "A", "B" or "C" if the critical
        angle is at most 5°, 10° or 20°, and else "indeterminate".
    pairs : tuple of Pair
        For three or more samples. Each has `first`, `second`, `angle` and an adjusted `pvalue`.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x, y = (ms.VonMisesFisher([0, 0, 1], 40).sample(50, rng=seed) for seed in (0, 1))
    >>> ms.mean_test(x, -y, manifold=ms.Sphere(2), rng=0).reversal_class
    'negative'
    """

    sizes: tuple[int, ...]
    means: Any
    mean: Any
    angle: float | None = None
    critical_angle: float | None = None
    critical_angle_if_fisher: float | None = None
    reversal_class: str | None = None
    pairs: tuple[Pair, ...] = ()

    def _details(self) -> list[str]:
        lines = [] if self.angle is None else [f"angle between the means: {in_degrees(self.angle)}"]
        if self.critical_angle is not None:
            lines.append(f"critical angle at 5%: {in_degrees(self.critical_angle)}")
            if self.critical_angle_if_fisher is not None:
                lines[-1] += f" ({in_degrees(self.critical_angle_if_fisher)} by Watson's V, for Fisher's law)"
            lines.append(f"class, as a reversal test: {self.reversal_class}")
        return [*lines, *_pair_lines(self.pairs)]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the statistic's null distribution, and where the data fall in it."""
        return plot_null(self.null, self.statistic, self.pvalue, "statistic", ax)
