"""Laws of directions with oval contours: Fisher-Bingham, and Kent's case of it."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, normalize, parameter, row_dot
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.coefficients import sphere_tangent
from manifoldstein.geometry.manifold import TOLERANCE, Manifold
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.models.axial import LEAST_SCATTER, quadratic_terms
from manifoldstein.models.built_in import BuiltIn, shape_error, vector_length
from manifoldstein.models.likelihood import maximize, no_fit
from manifoldstein.models.parameters import (
    move_real,
    move_size,
    move_unit,
    symmetric_parameter,
    unit_parameter,
)
from manifoldstein.models.quadrics import draw_fisher_bingham, fisher_bingham_integrals
from manifoldstein.models.sampling import SamplingError, draw_from_density
from manifoldstein.models.von_mises import VonMisesFisher, across
from manifoldstein.models.weighting import mean_of, mean_products, typical_points


def _frame(mu: Array, sample: Sample) -> tuple[Array, Array]:
    """The points' mean squares along their principal axes across mu, and those axes with mu last."""
    scatter = mean_products(sample, lambda points: sphere_tangent(mu, points))
    return np.linalg.eigh(scatter + 2 * np.outer(mu, mu))


class FisherBingham(BuiltIn):
    """The Fisher-Bingham law on a sphere, exp(kappa·⟨mu, x⟩ + xᵀAx).

    `fit` is by maximum likelihood. For concentrated data `kappa` and `A` nearly cancel, so that the fitted
    law is well determined but they are not. `Kent` is easier to read.

    Parameters
    ----------
    mu : array_like, shape (d,)
        A unit vector.
    kappa : float
        At least 0.
    A : array_like, shape (d, d)
        Only its symmetric part counts.

    References
    ----------
    Kent (1982). The Fisher-Bingham distribution on the sphere. Journal of the Royal Statistical Society B 44,
    71-80.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> model = ms.FisherBingham([0, 0, 1], 2, np.diag([1, 0, 0]))
    >>> model.log_density(np.eye(3)).tolist()
    [1.0, 0.0, 2.0]
    """

    moves: ClassVar = {"mu": move_unit, "kappa": move_size, "A": move_real}

    def __init__(self, mu: Any, kappa: float, A: Any) -> None:
        self.mu, self.kappa = unit_parameter(mu, "mu"), float(parameter(kappa, "kappa", (), least=0))
        self.A = symmetric_parameter(A, "A", len(self.mu))
        self.manifold = Sphere(len(self.mu) - 1)

    @cached_property
    def log_normalizer(self) -> float:
        return fisher_bingham_integrals(self.kappa * self.mu, self.A)[0]

    def log_density_at(self, points: Array) -> Array:
        return row_dot(points @ self.A + self.kappa * self.mu, points)

    def score_at(self, points: Array) -> Array:
        return np.asarray(2 * points @ self.A + self.kappa * self.mu)

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        try:
            return draw_fisher_bingham(self.kappa * self.mu, self.A, n, rng)
        except SamplingError:
            return draw_from_density(self.manifold, self.log_density_at, n, rng, hints)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return Sphere(vector_length(cls, shape) - 1)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        if not fixed and len(sample) <= (
            count := (sample.manifold.dim + 1) * (sample.manifold.dim + 4) // 2 - 1
        ):
            raise no_fit(cls, f"they are too few for {count:,} parameters")
        circular, few = (
            VonMisesFisher.estimate(sample, {}),
            typical_points(sample, max(2000, sample.manifold.dim**2)),
        )
        d, axes = len(circular.mu), _frame(circular.mu, sample)[1]
        if fixed:
            return cls.searched(sample, fixed, cls(circular.mu, circular.kappa, np.zeros((d, d))))
        rows, columns = (index[:-1] for index in np.triu_indices(d))

        def statistics(points: Array) -> Array:
            return np.hstack([points @ axes, quadratic_terms(points @ axes)])

        def unpacked(natural: Array) -> tuple[Array, Array]:
            half = np.zeros((d, d))
            half[rows, columns] = natural[d:] / 2
            return natural[:d], half + half.T

        def likelihood(natural: Array) -> tuple[float, Array]:
            log_mean, first, second = fisher_bingham_integrals(*unpacked(natural))
            return float(natural @ means - log_mean), means - np.r_[first, second[rows, columns]]

        terms = statistics(few)
        if np.linalg.matrix_rank(terms - terms.mean(axis=0), 1e-14 * np.sqrt(len(few))) < terms.shape[1]:
            raise no_fit(cls, "they are too few, or all lie on one conic, such as a circle")
        means = mean_of(sample, statistics)
        start = np.r_[circular.kappa * circular.mu @ axes, np.zeros(len(rows))]
        linear, quadratic = unpacked(maximize(likelihood, start, terms, exists=True))
        kappa = float(np.linalg.norm(linear))
        return cls(axes @ linear / kappa if kappa else circular.mu, kappa, axes @ quadratic @ axes.T)

    def sensitivities(self, points: Array) -> dict[str, Array]:
        # About the points' own centre, the terms of a tight cluster do not cancel to round-off.
        axes = np.linalg.eigh(self.A + self.kappa / 2 * np.outer(self.mu, self.mu))[1]
        return {"mu": across(self.mu, points), "kappa": points @ self.mu, "A": quadratic_terms(points @ axes)}


class Kent(FisherBingham):
    """Kent's law on S², exp(kappa·⟨mu, x⟩ + beta·(⟨major, x⟩² - ⟨minor, x⟩²)), with minor = mu × major.

    Its contours are ovals, and it has one mode if 2·beta < kappa. `fit` is by maximum likelihood, without
    that bound.

    Parameters
    ----------
    mu : array_like, shape (3,)
        The mean direction, a unit vector.
    kappa : float
        The concentration, at least 0.
    beta : float
        The ovalness, at least 0.
    major : array_like, shape (3,)
        A unit vector at right angles to `mu`, along which the contours are drawn out.

    References
    ----------
    Kent (1982). The Fisher-Bingham distribution on the sphere. Journal of the Royal Statistical Society B 44,
    71-80.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.Kent([0, 0, 1], 20, 6, [1, 0, 0]).sample(5000, rng=0)
    >>> fit = ms.Kent.fit(x)
    >>> abs(fit.beta - 6) < 1
    True
    """

    moves: ClassVar = {"mu": move_unit, "kappa": move_size, "beta": move_size, "major": move_unit}

    def __init__(self, mu: Any, kappa: float, beta: float, major: Any) -> None:
        mu, major = unit_parameter(mu, "mu", 3), unit_parameter(major, "major", 3)
        if abs(mu @ major) > 2 * TOLERANCE:
            raise ValueError(f"major must be at right angles to mu, but their cosine is {mu @ major:.3g}.")
        self.beta, self.major = (
            float(parameter(beta, "beta", (), least=0)),
            normalize(major - mu @ major * mu),
        )
        self.minor = mu[[1, 2, 0]] * self.major[[2, 0, 1]] - mu[[2, 0, 1]] * self.major[[1, 2, 0]]
        super().__init__(
            mu, kappa, self.beta * (np.outer(self.major, self.major) - np.outer(self.minor, self.minor))
        )

    def replaced(self, **changes: Any) -> Self:
        mu, major = np.asarray(changes.get("mu", self.mu)), np.asarray(changes.get("major", self.major))
        return super().replaced(**changes | {"major": normalize(sphere_tangent(mu, major))})

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        if shape != (3,):
            raise shape_error(cls, "(n, 3)", shape)
        return Sphere(2)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        if "major" in fixed and "mu" not in fixed:
            raise ValueError("To hold major fixed, hold mu too: the two are at right angles.")
        circular = VonMisesFisher.estimate(sample, {"mu": fixed["mu"]} if "mu" in fixed else {})
        squares, axes = _frame(circular.mu, sample)
        if squares[0] < LEAST_SCATTER:
            raise no_fit(cls, "they are too few, or all lie on one great circle")
        # Across a tight cluster the precisions are kappa ± 2·beta.
        narrow, wide = 1 / squares[:2]
        kappa = circular.kappa * (narrow + wide) ** 2 / (4 * narrow * wide)
        start = cls(circular.mu, kappa, (narrow - wide) / 4, fixed.get("major", axes[:, 1]))
        return cls.searched(sample, fixed, start)

    def sensitivities(self, points: Array) -> dict[str, Array]:
        u, v, w = self.major @ points.T, self.minor @ points.T, self.mu @ points.T
        by_mu = np.column_stack([u * (self.kappa - 2 * self.beta * w), v * (self.kappa + 2 * self.beta * w)])
        return {"mu": by_mu, "kappa": w, "beta": u**2 - v**2, "major": self.beta * u * v}
