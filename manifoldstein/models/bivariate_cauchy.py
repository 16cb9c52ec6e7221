"""The bivariate wrapped Cauchy law."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, parameter
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import Circle, Torus
from manifoldstein.models.angles import turned, versine_and_sine
from manifoldstein.models.built_in import BuiltIn
from manifoldstein.models.columns import in_blocks
from manifoldstein.models.parameters import angle_parameter, move_angle
from manifoldstein.models.weighting import typical_points
from manifoldstein.models.wrapped import WrappedCauchy, move_rho


def _move_coupling(value: Array, step: Array) -> Array:
    """The density has a kink at a coupling of 0, so a search keeps to one sign."""
    return np.asarray(np.copysign(move_rho(np.abs(value), step), value))


@dataclass(frozen=True)
class _Parts:
    """What the density is made of at n points. Each angle's own law takes it to a uniform angle a."""

    versines: Array  # 1 - cos(x - mu), (2, n)
    sines: Array
    chords: Array  # 1 + rho² - 2·rho·cos(x - mu)
    gap_versine: Array  # 1 - cos g, for g = a₂ - a₁, or a₂ + a₁ if the coupling is negative
    gap_sine: Array
    link: Array  # 1 + coupling² - 2·|coupling|·cos g


class BivariateWrappedCauchy(BuiltIn):
    """The bivariate wrapped Cauchy law: two dependent angles, each with a wrapped Cauchy law.

    Write w(t, r) = (1 - r²) / (1 + r² - 2r·cos t), d = x - mu, and tan(aᵢ/2) = tan(dᵢ/2)·(1 + ρᵢ)/(1 - ρᵢ),
    which makes each aᵢ uniform. The density is w(d₁, ρ₁)·w(d₂, ρ₂)·w(a₂ - s·a₁, c), where c is the size of
    `coupling` and s its sign. `fit` is by maximum likelihood.

    Parameters
    ----------
    mu : array_like, shape (2,)
        The mean directions, in radians.
    rho : array_like, shape (2,)
        The angles' mean resultant lengths, in [0, 1).
    coupling : float
        In (-1, 1): positive if the angles move together, and 0 if they are independent.

    References
    ----------
    Kato and Pewsey (2015). A Möbius transformation-induced distribution on the torus. Biometrika 102,
    359-370.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.BivariateWrappedCauchy([0, 1], [0.5, 0.8], -0.6).sample(5000, rng=0)
    >>> fit = ms.BivariateWrappedCauchy.fit(x)
    >>> round(fit.coupling, 1)
    -0.6
    """

    manifold = Torus(2)
    log_normalizer = 0.0
    moves: ClassVar = {"mu": move_angle, "rho": move_rho, "coupling": _move_coupling}

    def __init__(self, mu: Any, rho: Any, coupling: float) -> None:
        self.mu, self.rho = angle_parameter(mu, "mu", (2,)), parameter(rho, "rho", (2,), least=0)
        self.coupling = float(parameter(coupling, "coupling", ()))
        if self.rho.max() >= 1:
            raise ValueError(f"rho must be below 1, not {rho!r}.")
        if abs(self.coupling) >= 1:
            raise ValueError(f"coupling must lie between -1 and 1, not {coupling!r}.")
        self._strength, self._sign = abs(self.coupling), np.copysign(1.0, self.coupling)

    def _parts(self, points: Array) -> _Parts:
        rho = self.rho[:, None]
        versines, sines = versine_and_sine(np.subtract(points.T, self.mu[:, None], order="C"))
        chords = (1 - rho) ** 2 + 2 * rho * versines
        cos, sin = 1 - (1 + rho) ** 2 * versines / chords, (1 - rho**2) * sines / chords
        sin[0] *= self._sign
        gap_versine = ((cos[1] - cos[0]) ** 2 + (sin[1] - sin[0]) ** 2) / 2
        link = (1 - self._strength) ** 2 + 2 * self._strength * gap_versine
        return _Parts(versines, sines, chords, gap_versine, sin[1] * cos[0] - cos[1] * sin[0], link)

    def _pulls(self, parts: _Parts) -> Array:
        """∂ log p in the two uniform angles, (2, n)."""
        return np.outer([-self._sign, 1], -2 * self._strength * parts.gap_sine / parts.link)

    def _scores(self, parts: _Parts) -> Array:
        rho = self.rho[:, None]
        return np.asarray(((1 - rho**2) * self._pulls(parts) - 2 * rho * parts.sines) / parts.chords)

    def log_density_at(self, points: Array) -> Array:
        def of_block(block: Array) -> Array:
            parts = self._parts(block)
            return np.asarray(np.log(top / (parts.chords[0] * parts.chords[1] * parts.link)))

        top = np.prod(1 - self.rho**2) * (1 - self.coupling**2)
        return in_blocks(of_block, points)

    def score_at(self, points: Array) -> Array:
        return in_blocks(lambda block: self._scores(self._parts(block)).T, points)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        first, gap = np.tan(np.pi * (rng.random((2, n)) - 0.5))  # tangents of half of uniform angles
        gap *= (1 - self._strength) / (1 + self._strength)
        second = (self._sign * first + gap) / (1 - self._sign * first * gap)
        return turned(self.mu, np.column_stack([first, second]) * (1 - self.rho) / (1 + self.rho))

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return cls.manifold

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        """From each angle's own fit, with a coupling of each sign."""
        few = typical_points(sample, 1000)
        margins = [WrappedCauchy.start(Sample(Circle(), angles), fixed) for angles in few.T]
        mu, rho = np.transpose([(margin.mu, margin.rho) for margin in margins])
        couplings = [fixed["coupling"]] if "coupling" in fixed else [-0.3, 0.3]
        return cls.searched(sample, fixed, *(cls(mu, rho, coupling) for coupling in couplings))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        parts = self._parts(points)
        by_rho = (1 - self.rho[:, None] - parts.versines + self._pulls(parts) * parts.sines) / parts.chords
        by_coupling = (1 - self._strength - parts.gap_versine) / parts.link
        return {"mu": self._scores(parts).T, "rho": by_rho.T, "coupling": by_coupling}
