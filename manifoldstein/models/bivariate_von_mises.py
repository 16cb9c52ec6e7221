"""The sine and the cosine model of two angles."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import i0e, i1e

from manifoldstein.arrays import Array, parameter
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import Torus, wrap
from manifoldstein.models.angles import (
    draw_angles,
    draw_von_mises,
    half_turn_nodes,
    log_mean_and_weights,
    turned,
    versine_and_sine,
)
from manifoldstein.models.built_in import FromMeans
from manifoldstein.models.columns import in_blocks
from manifoldstein.models.likelihood import NoFit, maximize, no_fit
from manifoldstein.models.parameters import angle_parameter, move_angle, move_real, move_size

# The statistics are exp(i·h·x) for each row h. The density has the first four, and a fit starts from all.
HARMONICS = np.array([[1, 0], [0, 1], [1, -1], [1, 1], [2, 0], [0, 2]])


class _TwoAngles(FromMeans):
    """With d = x - mu, the coupling multiplies a·cos(d₁ - d₂) + b·cos(d₁ + d₂), for `mix` = (a, b)."""

    manifold = Torus(2)
    moves: ClassVar = {"mu": move_angle, "kappa": move_size, "coupling": move_real}
    mix: ClassVar[Array]

    def __init__(self, mu: Any, kappa: Any, coupling: float) -> None:
        self.mu = angle_parameter(mu, "mu", (2,))
        self.kappa = parameter(kappa, "kappa", (2,), least=0)
        self.coupling = float(parameter(coupling, "coupling", ()))
        self._theta = np.array([*self.mu, *self.kappa, self.coupling])
        self.log_normalizer = self._integrals(self._theta[2:])[0]

    @classmethod
    def _link(cls, angle: Array) -> Array:
        """The pull on the second angle, as a complex number, that a coupling of 1 gives."""
        versine, sine = versine_and_sine(angle)
        return np.asarray(cls.mix.sum() * (1 - versine) + 1j * (cls.mix[0] - cls.mix[1]) * sine)

    @classmethod
    def _log_marginal(cls, angle: Array, sizes: Array) -> Array:
        """The density with the second angle averaged out, at offsets of the first from its mu."""
        pull = np.abs(sizes[1] + sizes[2] * cls._link(angle))
        return np.asarray(np.log(i0e(pull)) + pull - sizes[1] - sizes[0] * versine_and_sine(angle)[0])

    @classmethod
    def _integrals(cls, sizes: Array) -> tuple[float, Array]:
        """The log normaliser and its gradient in sizes = (kappa, coupling)."""
        angle = half_turn_nodes(np.abs(sizes).sum())
        log_mean, weights = log_mean_and_weights(cls._log_marginal(angle, sizes))
        link = cls._link(angle)
        pull = sizes[1] + sizes[2] * link
        length = np.maximum(np.abs(pull), 1e-100)
        mean = i1e(length) / i0e(length) / length * pull
        return log_mean, np.stack([np.cos(angle) - 1, mean.real - 1, (mean * link.conj()).real]) @ weights

    @classmethod
    def _derivatives(cls, theta: Array, waves: Array) -> Array:
        """∂ log p in theta = (mu, kappa, coupling), from the first four harmonics of x - mu."""
        by_mu = waves.imag * np.r_[theta[2:4], theta[4] * cls.mix] @ HARMONICS[:4]
        return np.column_stack([by_mu, waves.real[:, :2] - 1, waves.real[:, 2:] @ cls.mix])

    def _offsets(self, points: Array) -> tuple[Array, Array]:
        """1 - cos and sin of x - mu, each (2, n)."""
        return versine_and_sine(np.subtract(points.T, self.mu[:, None], order="C"))

    def _coupled(self, versines: Array, sines: Array) -> Array:
        """What the coupling multiplies."""
        by_cosines, by_sines = self.mix.sum(), self.mix[0] - self.mix[1]
        return np.asarray(by_cosines * (1 - versines[0]) * (1 - versines[1]) + by_sines * sines[0] * sines[1])

    def _scores(self, versines: Array, sines: Array) -> Array:
        by_cosines, by_sines = self.coupling * self.mix.sum(), self.coupling * (self.mix[0] - self.mix[1])
        cosines = 1 - versines
        pulls = self.kappa[:, None] + by_cosines * cosines[::-1]
        return np.asarray(by_sines * cosines * sines[::-1] - pulls * sines)

    def log_density_at(self, points: Array) -> Array:
        versines, sines = self._offsets(points)
        return np.asarray(self.coupling * self._coupled(versines, sines) - self.kappa @ versines)

    def score_at(self, points: Array) -> Array:
        return in_blocks(lambda block: self._scores(*self._offsets(block)).T, points)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        curvature = self.kappa[0] + abs(self.coupling)
        first = draw_angles(lambda angle: self._log_marginal(angle, self._theta[2:]), curvature, n, rng)
        pull = self.kappa[1] + self.coupling * self._link(first)
        second = draw_von_mises(self.mu[1] + np.angle(pull), np.abs(pull), n, rng)
        return np.column_stack([turned(self.mu[0], np.tan(first / 2)), second])

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return cls.manifold

    @classmethod
    def statistics(cls, points: Array) -> Array:
        versines, sines = versine_and_sine(points.T)
        first, second = 1 - versines + 1j * sines
        waves = np.column_stack([first, second, first * second.conj(), first * second, first**2, second**2])
        return waves.view(float)

    @property
    def natural(self) -> Array:
        waves = np.r_[self.kappa, self.coupling * self.mix, 0, 0] * np.exp(1j * HARMONICS @ self.mu)
        return np.append(waves.view(float), -self.kappa.sum() - self.log_normalizer)

    @classmethod
    def _start(cls, waves: Array, mu: Array) -> tuple[Array, Array]:
        """A guess at theta from the covariance of the sines about mu, and the scale of each derivative."""
        about = (waves * np.exp(-1j * HARMONICS @ mu)).real
        variances, cross = (1 - about[4:]) / 2, (about[2] - about[3]) / 2
        determinant = variances.prod() - cross**2
        if variances.min() < 1e-14 or determinant < 1e-15 * variances.max():
            raise no_fit(cls, "too few points, or an angle that is constant or follows from the other")
        coupling = cross / determinant
        kappa = variances[::-1] / determinant * about[:2] - cls.mix.sum() * coupling
        # The sines and their squares vary as those of a normal law would.
        axes = np.linalg.cholesky(np.diag(variances) + cross * (1 - np.eye(2)))
        offsets = np.array([[1.7, 0], [0, 1.7], [1.2, 1.2], [1.2, -1.2], [0, 0]]) @ axes.T
        theta, phases = np.array([*mu, *kappa, coupling]), np.vstack([offsets, -offsets]) @ HARMONICS[:4].T
        # The last rows give mu a unit where kappa starts at zero.
        return theta, np.vstack([cls._derivatives(theta, np.exp(1j * phases)), np.eye(2, 5)])

    @classmethod
    def from_means(cls, means: Array, manifold: Manifold, fixed: dict[str, Any]) -> Self:
        waves = means[0::2] + 1j * means[1::2]
        free = np.repeat([name not in fixed for name in cls.parameter_names], [2, 2, 1])
        held = cls(**{"mu": (0, 0), "kappa": (0, 0), "coupling": 0, **fixed})._theta if fixed else np.zeros(5)

        def likelihood(values: Array) -> tuple[float, Array]:
            theta = held.copy()
            theta[free] = values
            if np.abs(theta[2:]).sum() > most:  # a search that runs away would need ever finer grids
                return -np.inf, values
            slopes = cls._derivatives(theta, (waves * np.exp(-1j * HARMONICS @ theta[:2]))[None, :4])[0]
            log_normalizer, expected = cls._integrals(theta[2:])
            return theta[2:] @ slopes[2:] - log_normalizer, (slopes - np.r_[0, 0, expected])[free]

        centres, fits, most = [np.angle(waves[:2])], [], 0.0
        if np.abs(waves[:2]).min() < 0.5:  # weak mean directions may mislead, so the principal axes join in
            difference, total = np.angle(waves[2:4] * [1, -1])
            centres.append(np.array([total + difference, total - difference]) / 2)
        for mu in centres:
            start, terms = cls._start(waves, mu)
            most = max(most, 100 * (1 + np.abs(start[2:]).sum() + np.abs(held[2:]).sum()))
            try:
                fits.append(maximize(likelihood, start[free], terms[:, free]))
            except NoFit:
                if mu is centres[-1] and not fits:
                    raise
        theta = held.copy()
        theta[free] = max(fits, key=lambda values: likelihood(values)[0])
        negative = theta[2:4] < 0  # the same law as a positive kappa half a turn on
        if negative.any() and ("mu" in fixed or fixed.get("coupling")):
            raise no_fit(cls, "with the fixed parameters the best kappa is negative")
        mu = fixed.get("mu", wrap(theta[:2] + np.pi * negative))
        return cls(mu, np.abs(theta[2:4]), theta[4] * (-1) ** negative.sum())

    def sensitivities(self, points: Array) -> dict[str, Array]:
        versines, sines = self._offsets(points)
        by_mu, by_coupling = -self._scores(versines, sines), self._coupled(versines, sines)
        return {"mu": by_mu.T, "kappa": -versines.T, "coupling": by_coupling}


class BivariateVonMises(_TwoAngles):
    """The sine model of two angles, exp(κ₁cos d₁ + κ₂cos d₂ + coupling·sin d₁·sin d₂), with d = x - mu.

    `fit` is by maximum likelihood.

    Parameters
    ----------
    mu : array_like, shape (2,)
        The mean directions, in radians.
    kappa : array_like, shape (2,)
        The concentrations, at least 0.
    coupling : float
        Positive if the angles move together. The law has one mode if coupling² < κ₁κ₂.

    References
    ----------
    Singh, Hnizdo and Demchuk (2002). Probabilistic model for two dependent circular variables. Biometrika 89,
    719-723.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.BivariateVonMises([0, 1], [3, 4], 2).sample(5000, rng=0)
    >>> fit = ms.BivariateVonMises.fit(x)
    >>> round(fit.coupling)
    2
    """

    mix = np.array([0.5, -0.5])


class CosineVonMises(_TwoAngles):
    """The cosine model of two angles, exp(κ₁cos d₁ + κ₂cos d₂ + coupling·cos(d₁ - d₂)), with d = x - mu.

    `fit` is by maximum likelihood.

    Parameters
    ----------
    mu : array_like, shape (2,)
        The mean directions, in radians.
    kappa : array_like, shape (2,)
        The concentrations, at least 0.
    coupling : float
        Positive if the angles move together. Some authors write it with a minus sign.

    References
    ----------
    Mardia, Taylor and Subramaniam (2007). Protein bioinformatics and mixtures of bivariate von Mises
    distributions for angular data. Biometrics 63, 505-512.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.CosineVonMises([0, 1], [3, 4], 2).sample(5000, rng=0)
    >>> fit = ms.CosineVonMises.fit(x)
    >>> round(fit.coupling)
    2
    """

    mix = np.array([1.0, 0.0])
