"""Von Mises laws of any number of angles."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, parameter, row_dot
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import Torus, wrap
from manifoldstein.models.bessel import concentration, log_mean_exp, mean_cosine
from manifoldstein.models.built_in import BuiltIn, shape_error
from manifoldstein.models.likelihood import no_fit
from manifoldstein.models.parameters import (
    angle_parameter,
    move_angle,
    move_real,
    move_size,
    symmetric_parameter,
)
from manifoldstein.models.sampling import draw_from_density, estimate_log_normalizer
from manifoldstein.models.weighting import mean_of

MOST_CONTRACTION = 0.95  # a sweep of Gibbs sampling must shrink the error to this share or less


class IndependentVonMises(BuiltIn):
    """exp(Σ κᵢcos(xᵢ - μᵢ)) on a torus. `fit` is by maximum likelihood."""

    moves: ClassVar = {"mu": move_angle, "kappa": move_size}

    def __init__(self, mu: Any, kappa: Any) -> None:
        self.mu = angle_parameter(mu, "mu", (None,))
        self.kappa = parameter(kappa, "kappa", self.mu.shape, least=0)
        self.manifold = Torus(len(self.mu))

    @cached_property
    def log_normalizer(self) -> float:
        return float(log_mean_exp(2, self.kappa).sum())

    def log_density_at(self, points: Array) -> Array:
        return np.asarray((np.cos(points - self.mu) - 1) @ self.kappa)

    def score_at(self, points: Array) -> Array:
        return np.asarray(-self.kappa * np.sin(points - self.mu))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return rng.vonmises(self.mu, self.kappa, (n, len(self.mu)))

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        if len(shape) != 1:
            raise shape_error(cls, "(n, d)", shape)
        return Torus(shape[0])

    @staticmethod
    def _directions(sample: Sample, fixed: dict[str, Any]) -> tuple[Array, Array]:
        """The mean directions, and the mean cosines about them."""
        resultants = mean_of(sample, np.cos) + 1j * mean_of(sample, np.sin)
        mu = angle_parameter(fixed.get("mu", np.angle(resultants)), "mu", resultants.shape)
        return mu, (resultants * np.exp(-1j * mu)).real

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        mu, cosines = cls._directions(sample, fixed)
        return cls(mu, fixed["kappa"] if "kappa" in fixed else [concentration(2, each) for each in cosines])

    def sensitivities(self, points: Array) -> dict[str, Array]:
        return {"mu": -self.score_at(points), "kappa": np.cos(points - self.mu)}


def _move_coupling(value: Array, step: Array) -> Array:
    return move_real(value, np.triu(step, 1) + np.triu(step, 1).T)


class MultivariateVonMises(IndependentVonMises):
    """exp(Σ κᵢcos(xᵢ - μᵢ) + sᵀ·coupling·s / 2) on a torus, with sᵢ = sin(xᵢ - μᵢ).

    `coupling` is symmetric with a zero diagonal, or one number for all pairs. `fit` takes the mean
    directions for `mu`, and the rest by score matching.
    """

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

    def log_density_at(self, points: Array) -> Array:
        sin = np.sin(points - self.mu)
        return np.asarray(super().log_density_at(points) + row_dot(sin @ self.coupling, sin) / 2)

    def score_at(self, points: Array) -> Array:
        cos, sin = np.cos(points - self.mu), np.sin(points - self.mu)
        return np.asarray(cos * (sin @ self.coupling) - self.kappa * sin)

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
        offsets, sines = np.zeros((2, len(self.mu), n))
        for _ in range(1 + int(np.log(1e-3) / np.log(max(self._contraction, 1e-4)))):
            for index, (kappa, row) in enumerate(zip(self.kappa, self.coupling, strict=True)):
                pull = row @ sines
                offsets[index] = rng.vonmises(np.arctan2(pull, kappa), np.hypot(pull, kappa))
                sines[index] = np.sin(offsets[index])
        return wrap(self.mu + offsets.T)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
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
        sin, (first, second) = np.sin(points - self.mu), np.triu_indices(len(self.mu), 1)
        return super().sensitivities(points) | {"coupling": sin[:, first] * sin[:, second]}

    def estimating_functions(self, points: Array) -> dict[str, Array]:
        cos, sin, score = np.cos(points - self.mu), np.sin(points - self.mu), self.score_at(points)
        first, second = np.triu_indices(len(self.mu), 1)
        flow = score * cos - sin
        by_coupling = flow[:, first] * sin[:, second] + flow[:, second] * sin[:, first]
        return {"mu": sin, "kappa": cos + score * sin, "coupling": by_coupling}
