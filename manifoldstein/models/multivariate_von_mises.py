"""Von Mises laws of any number of angles."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, parameter, row_dot
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import Torus
from manifoldstein.models.angles import (
    FEW_DRAWS,
    draw_half_tangents,
    draw_von_mises,
    from_half_tangents,
    turned,
    versine_and_sine,
)
from manifoldstein.models.bessel import concentration, log_mean_exp, mean_cosine
from manifoldstein.models.built_in import BuiltIn, shape_error, too_wide
from manifoldstein.models.columns import CACHED, in_blocks, pair_products
from manifoldstein.models.likelihood import no_fit
from manifoldstein.models.parameters import (
    angle_parameter,
    move_angle,
    move_real,
    move_size,
    symmetric_parameter,
)
from manifoldstein.models.sampling import draw_from_density, estimate_log_normalizer

MOST_ANGLES = 140  # the equations of a fit then take 800 MB
MOST_CONTRACTION = 0.95  # a sweep of Gibbs sampling must shrink the error to this share or less


class IndependentVonMises(BuiltIn):
    """Independent von Mises angles on a torus, exp(Σ κᵢcos(xᵢ - μᵢ)).

    `fit` is by maximum likelihood.

    Parameters
    ----------
    mu : array_like, shape (d,)
        The mean directions, in radians.
    kappa : array_like, shape (d,)
        The concentrations, at least 0.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.IndependentVonMises([0, 1, 2], [2, 2, 5]).sample(5000, rng=0)
    >>> fit = ms.IndependentVonMises.fit(x)
    >>> fit.kappa.round().tolist()
    [2.0, 2.0, 5.0]
    """

    moves: ClassVar = {"mu": move_angle, "kappa": move_size}

    def __init__(self, mu: Any, kappa: Any) -> None:
        self.mu = angle_parameter(mu, "mu", (None,))
        self.kappa = parameter(kappa, "kappa", self.mu.shape, least=0)
        self.manifold = Torus(len(self.mu))

    @cached_property
    def log_normalizer(self) -> float:
        return float(log_mean_exp(2, self.kappa).sum())

    def _offsets(self, points: Array) -> tuple[Array, Array]:
        """1 - cos and sin of x - mu."""
        return versine_and_sine(points - self.mu)

    def _log_density_from(self, versines: Array, sines: Array) -> Array:
        return np.asarray(-(versines @ self.kappa))

    def _score_from(self, versines: Array, sines: Array) -> Array:
        return np.asarray(-self.kappa * sines)

    def log_density_at(self, points: Array) -> Array:
        return in_blocks(lambda block: self._log_density_from(*self._offsets(block)), points)

    def score_at(self, points: Array) -> Array:
        return in_blocks(lambda block: self._score_from(*self._offsets(block)), points)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        if n <= FEW_DRAWS:
            return rng.vonmises(self.mu, self.kappa, (n, len(self.mu)))
        angles = [draw_von_mises(mu, kappa, n, rng) for mu, kappa in zip(self.mu, self.kappa, strict=True)]
        return np.ascontiguousarray(np.transpose(angles))

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        if len(shape) != 1:
            raise shape_error(cls, "(n, d)", shape)
        return Torus(shape[0])

    @staticmethod
    def _directions(sample: Sample, fixed: dict[str, Any]) -> tuple[Array, Array]:
        """The mean directions, and the mean cosines about them."""
        means = sample.mean(
            lambda rows: np.array([rows.total(part) for part in versine_and_sine(rows.points)])
        )
        resultants = 1 - means[0] + 1j * means[1]
        mu = angle_parameter(fixed.get("mu", np.angle(resultants)), "mu", resultants.shape)
        return mu, (resultants * np.exp(-1j * mu)).real

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        mu, cosines = cls._directions(sample, fixed)
        return cls(mu, fixed["kappa"] if "kappa" in fixed else [concentration(2, each) for each in cosines])

    def sensitivities(self, points: Array) -> dict[str, Array]:
        cosines = in_blocks(lambda block: 1 - self._offsets(block)[0], points)
        return {"mu": -self.score_at(points), "kappa": cosines}


def _move_coupling(value: Array, step: Array) -> Array:
    return move_real(value, np.triu(step, 1) + np.triu(step, 1).T)


class MultivariateVonMises(IndependentVonMises):
    """The multivariate von Mises law, exp(Σ κᵢcos(xᵢ - μᵢ) + sᵀ·coupling·s / 2), with sᵢ = sin(xᵢ - μᵢ).

    `fit` takes the mean directions for `mu`, and the rest by score matching. Draws come from Gibbs sweeps,
    until a bound on their error is 10⁻³, or from checked MCMC if the coupling is strong.

    Parameters
    ----------
    mu : array_like, shape (d,)
        The mean directions, in radians.
    kappa : array_like, shape (d,)
        The concentrations, at least 0.
    coupling : array_like, shape (d, d), or float
        Symmetric with a zero diagonal, or one number for all pairs.

    References
    ----------
    Mardia, Hughes, Taylor and Singh (2008). A multivariate von Mises distribution with applications to
    bioinformatics. Canadian Journal of Statistics 36, 99-109.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.MultivariateVonMises([0, 1, 2], [4, 4, 4], 1).sample(5000, rng=0)
    >>> fit = ms.MultivariateVonMises.fit(x)
    >>> fit.coupling[0].round().tolist()
    [0.0, 1.0, 1.0]
    """

    has_constant = False
    moves: ClassVar = {**IndependentVonMises.moves, "coupling": _move_coupling}

    def __init__(self, mu: Any, kappa: Any, coupling: Any) -> None:
        super().__init__(mu, kappa)
        dim = len(self.mu)
        matrix = coupling if np.ndim(coupling) else coupling * (1 - np.eye(dim))
        self.coupling = symmetric_parameter(matrix, "coupling", dim)
        if np.diag(self.coupling).any() or not np.allclose(self.coupling, matrix):
            raise ValueError("coupling must be symmetric, with zeros on its diagonal.")

    @cached_property
    def log_normalizer(self) -> float:
        return estimate_log_normalizer(self.manifold, self.log_density_at)

    def _log_density_from(self, versines: Array, sines: Array) -> Array:
        return np.asarray(row_dot(sines @ self.coupling, sines) / 2 - versines @ self.kappa)

    def _score_from(self, versines: Array, sines: Array) -> Array:
        return np.asarray((1 - versines) * (sines @ self.coupling) - self.kappa * sines)

    @cached_property
    def _contraction(self) -> float:
        """Dobrushin's coefficient: a sine's mean follows its pull by at most its variance under no pull."""
        kappa = np.maximum(self.kappa, 1e-100)
        spread = np.sqrt(mean_cosine(2, kappa) / kappa)
        return float(np.linalg.eigvalsh(np.abs(self.coupling) * np.outer(spread, spread))[-1])

    @property
    def has_sampler(self) -> bool:  # type: ignore[override]
        return self._contraction <= MOST_CONTRACTION

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        if not self.has_sampler:
            return draw_from_density(self.manifold, self.log_density_at, n, rng, hints)
        counts = np.diff(np.r_[0:n:CACHED, n])
        return np.vstack([self._gibbs_sweeps(int(count), rng) for count in counts])

    def _gibbs_sweeps(self, n: int, rng: np.random.Generator) -> Array:
        tangents, sines = np.zeros((2, len(self.mu), n))  # of half of x - mu, and of x - mu
        for _ in range(1 + int(np.log(1e-3) / np.log(max(self._contraction, 1e-4)))):
            for index, (kappa, row) in enumerate(zip(self.kappa, self.coupling, strict=True)):
                pull = row @ sines
                length = np.sqrt(pull * pull + kappa**2)
                centre, offset = pull / (length + kappa + 1e-300), draw_half_tangents(length, n, rng)
                tangents[index] = (centre + offset) / (1 - centre * offset)
                sines[index] = from_half_tangents(tangents[index])[1]
        return turned(self.mu, np.ascontiguousarray(tangents.T))

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        if sample.manifold.dim > MOST_ANGLES:
            raise too_wide(cls, sample.manifold.dim, MOST_ANGLES)
        mu, cosines = cls._directions(sample, fixed)
        dim, (first, second) = len(mu), np.triu_indices(len(mu), 1)
        # The score in angle i is linear in (kappaᵢ, couplingᵢ). `places` finds these among the unknowns.
        places = np.diag(np.arange(dim))
        places[first, second] = places[second, first] = dim + np.arange(len(first))

        def curvature(rows: Rows) -> Array:
            cos, sin = np.cos(rows.points - mu), np.sin(rows.points - mu)
            matrix = np.zeros((dim + len(first),) * 2)
            for index, own in enumerate(places):
                slopes = cos[:, [index]] * sin
                slopes[:, index] = -sin[:, index]
                matrix[np.ix_(own, own)] += rows.weighted(slopes).T @ slopes
            return np.vstack([matrix, 2 * np.r_[np.zeros(dim), (rows.weighted(sin).T @ sin)[first, second]]])

        moments = sample.mean(curvature)
        matrix, target = moments[:-1], moments[-1] + np.r_[cosines, np.zeros(len(first))]
        held = cls(**{"mu": mu, "kappa": np.zeros(dim), "coupling": 0, **fixed})
        theta = np.r_[held.kappa, held.coupling[first, second]]
        free = np.repeat(["kappa" not in fixed, "coupling" not in fixed], [dim, len(first)])
        if np.linalg.matrix_rank(matrix[np.ix_(free, free)], hermitian=True) < free.sum():
            raise no_fit(cls, "too few points, or an angle that is constant or follows from the others")
        theta[free] = np.linalg.solve(matrix[np.ix_(free, free)], (target - matrix @ theta)[free])
        return cls(mu, np.maximum(theta[:dim], 0), theta[places] * (1 - np.eye(dim)))

    def sensitivities(self, points: Array) -> dict[str, Array]:
        return super().sensitivities(points) | {"coupling": pair_products(self._offsets(points)[1].T, 1).T}

    def estimating_functions(self, points: Array) -> dict[str, Array]:
        versines, sin = self._offsets(points)
        cos, score = 1 - versines, self._score_from(versines, sin)
        first, second = np.triu_indices(len(self.mu), 1)
        flow = score * cos - sin
        flows, sines = np.ascontiguousarray(flow.T), np.ascontiguousarray(sin.T)
        by_coupling = (flows[first] * sines[second] + flows[second] * sines[first]).T
        return {"mu": sin, "kappa": cos + score * sin, "coupling": by_coupling}
