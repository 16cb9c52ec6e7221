"""The sine model of two angles."""

from typing import Any, Self

import numpy as np
from scipy.special import i0e, i1e

from manifoldstein.arrays import Array, parameter, spread_rows, whitener
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.sample import Sample
from manifoldstein.geometry.torus import Torus, wrap
from manifoldstein.models.family import BuiltIn, maximize, no_fit
from manifoldstein.models.sampling import accept_until
from manifoldstein.models.von_mises import angle_parameter


def _log_marginal(angle: Array, kappa: Array, coupling: float) -> Array:
    """The density with the second angle averaged out, at offsets of the first from its mu."""
    pull = np.hypot(kappa[1], coupling * np.sin(angle))
    return np.asarray(kappa[0] * (np.cos(angle) - 1) + np.log(i0e(pull)) + pull - kappa[1])


def _integrals(kappa: Array, coupling: float) -> tuple[float, Array]:
    """The log normaliser and its gradient in (kappa, coupling), by the midpoint rule."""
    count = 24 + int(4 * np.sqrt(min(np.abs(kappa).sum() + abs(coupling), 1e10)))
    angle = (np.arange(count) + 0.5) * np.pi / count
    log_marginal = _log_marginal(angle, kappa, coupling)
    weights = np.exp(log_marginal - log_marginal.max())
    pull = np.maximum(np.hypot(kappa[1], coupling * np.sin(angle)), 1e-100)
    gain = i1e(pull) / i0e(pull) / pull
    terms = np.stack([np.cos(angle) - 1, gain * kappa[1] - 1, gain * coupling * np.sin(angle) ** 2])
    return float(log_marginal.max() + np.log(weights.mean())), terms @ weights / weights.sum()


def _derivatives(theta: Array, points: Array) -> Array:
    """∂ log p in theta = (mu, kappa, coupling), shape (n, 5)."""
    cos, sin = np.cos(points - theta[:2]), np.sin(points - theta[:2])
    by_mu = theta[2:4] * sin - theta[4] * cos * sin[:, ::-1]
    return np.column_stack([by_mu, cos - 1, sin[:, 0] * sin[:, 1]])


def _starts(points: Array) -> list[Array]:
    """From the mean directions and, where those are weak, from the principal axes too."""
    resultant = np.exp(1j * points).mean(axis=0)
    centres = [np.angle(resultant)]
    if np.abs(resultant).min() < 0.5:
        first, second = np.stack([np.cos(points), np.sin(points)]).transpose(2, 0, 1)
        left, _, right = np.linalg.svd(first @ second.T)
        centres.append(np.array([np.arctan2(left[1, 1], left[0, 1]), np.arctan2(right[1, 1], right[1, 0])]))
    starts = []
    for mu in centres:
        sin = np.sin(points - mu)
        precision = np.linalg.pinv(sin.T @ sin / len(points))
        kappa = np.diag(precision) * np.cos(points - mu).mean(axis=0)
        starts.append(np.array([*mu, *kappa, -precision[0, 1]]))
    return starts


class BivariateVonMises(BuiltIn):
    """exp(κ₁cos(x₁ - μ₁) + κ₂cos(x₂ - μ₂) + coupling·sin(x₁ - μ₁)·sin(x₂ - μ₂)) on the torus.

    `mu` and `kappa` are pairs. `fit` is by maximum likelihood.
    """

    parameter_names = ("mu", "kappa", "coupling")

    def __init__(self, mu: Any, kappa: Any, coupling: float) -> None:
        self.manifold = Torus(2)
        self.mu = angle_parameter(mu, "mu", (2,))
        self.kappa = parameter(kappa, "kappa", (2,), least=0)
        self.coupling = float(parameter(coupling, "coupling", ()))
        self._theta = np.array([*self.mu, *self.kappa, self.coupling])
        self.log_normalizer = _integrals(self.kappa, self.coupling)[0]

    def log_density_at(self, points: Array) -> Array:
        return np.asarray(_derivatives(self._theta, points)[:, 2:] @ self._theta[2:])

    def score_at(self, points: Array) -> Array:
        return -_derivatives(self._theta, points)[:, :2]

    def _envelope(self) -> tuple[Array, Array]:
        """Knots on [0, π], and the marginal's log maximum between each two."""
        # The marginal is log-concave in the cosine, so it has one peak here: zoom in on it.
        low, high = 0.0, np.pi
        for _ in range(6):
            grid = np.linspace(low, high, 65)
            best = int(_log_marginal(grid, self.kappa, self.coupling).argmax())
            low, high = grid[max(best - 1, 0)], grid[min(best + 1, 64)]
        offsets = np.geomspace(1e-7, np.pi, 200)
        knots = np.unique(np.clip(grid[best] + np.r_[-offsets, 0, offsets], 0, np.pi))
        heights = _log_marginal(knots, self.kappa, self.coupling)
        return knots, np.maximum(heights[:-1], heights[1:])

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        knots, heights = self._envelope()
        masses = np.diff(knots) * np.exp(heights - heights.max())

        def propose(count: int) -> Array:
            cell = rng.choice(len(masses), count, p=masses / masses.sum())
            angle = rng.uniform(knots[cell], knots[cell + 1])
            slack = heights[cell] - _log_marginal(angle, self.kappa, self.coupling)
            return np.asarray(angle[slack < rng.standard_exponential(count)])

        first = accept_until(n, propose) * rng.choice([-1, 1], n)
        pull = self.kappa[1] + 1j * self.coupling * np.sin(first)
        return wrap(self.mu + np.column_stack([first, rng.vonmises(np.angle(pull), np.abs(pull))]))

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return Torus(2)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        points = sample.points
        free = np.repeat([name not in fixed for name in cls.parameter_names], [2, 2, 1])
        held = cls(**{"mu": (0, 0), "kappa": (0, 0), "coupling": 0, **fixed})._theta
        few = points[spread_rows(len(points), 1000)]
        if whitener(sample.manifold.embed(few), 1e-12).shape[1] < 3:
            raise no_fit(cls, "too few points, or an angle that is constant or follows from the other")
        turns = np.exp(1j * points)
        first, plus, minus = (
            turns.mean(axis=0),
            turns.prod(axis=1).mean(),
            np.mean(turns[:, 0] / turns[:, 1]),
        )

        def likelihood(values: Array) -> tuple[float, Array]:
            theta = held.copy()
            theta[free] = values
            back = np.exp(-1j * theta[:2])
            single, total, difference = first * back, plus * back.prod(), minus * back[0] / back[1]
            means = np.array([*(single.real - 1), (difference - total).real / 2])
            by_mu = theta[2:4] * single.imag
            by_mu += theta[4] / 2 * (difference.imag * np.array([1, -1]) - total.imag)
            log_normalizer, expected = _integrals(theta[2:4], theta[4])
            return theta[2:] @ means - log_normalizer, np.r_[by_mu, means - expected][free]

        fits = []
        for start in (np.where(free, start, held) for start in _starts(few)):
            # The ridge gives mu a unit where kappa starts at zero.
            terms = np.vstack([_derivatives(start, few), np.diag([1.0, 1, 0, 0, 0])])[:, free]
            fits.append(maximize(likelihood, start[free], terms))
        theta = held.copy()
        theta[free] = max(fits, key=lambda values: likelihood(values)[0])
        negative = theta[2:4] < 0  # the same law as a positive kappa half a turn on
        if negative.any() and ("mu" in fixed or fixed.get("coupling")):
            raise no_fit(cls, "with the fixed parameters the best kappa is negative")
        mu = fixed.get("mu", wrap(theta[:2] + np.pi * negative))
        return cls(mu, np.abs(theta[2:4]), theta[4] * (-1) ** negative.sum())

    def sensitivities(self, points: Array) -> dict[str, Array]:
        columns = np.split(_derivatives(self._theta, points), [2, 4], axis=1)
        return dict(zip(self.parameter_names, columns, strict=True))
