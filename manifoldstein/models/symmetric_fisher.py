"""One texture component: the isotropic matrix Fisher law on crystal orientations."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, flatten, normalize, parameter, row_dot
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import TURNS, Orientations
from manifoldstein.geometry.stiefel import crystal_orientations
from manifoldstein.models.built_in import BuiltIn
from manifoldstein.models.columns import in_blocks, log_sums_and_shares
from manifoldstein.models.family import ModelFamily
from manifoldstein.models.likelihood import maximize, no_fit
from manifoldstein.models.matrix_fisher import IsotropicMatrixFisher, MatrixFisher
from manifoldstein.models.quadrics import bingham_integrals
from manifoldstein.models.weighting import typical_points

TRACE_FROM_SQUARES = np.array([3.0, -1, -1, -1])  # of a rotation, from its quaternion (w, x, y, z)


class SymmetrizedFisher(BuiltIn):
    """Σ exp(kappa·tr(MᵀX)) over the copies M of one matrix under a crystal's point group."""

    manifold: Orientations
    kappa: float
    _modes: Array  # the copies, one a row

    def _log_sums_and_shares(self, points: Array) -> tuple[Array, Array]:
        return log_sums_and_shares(self.kappa * self._modes @ flatten(points).T)

    def log_density_at(self, points: Array) -> Array:
        return in_blocks(lambda block: self._log_sums_and_shares(block)[0], points)

    def _mean_mode(self, points: Array) -> Array:
        """The equivalents of the mean, weighted by their shares of the density at each point."""
        modes = in_blocks(lambda block: self._log_sums_and_shares(block)[1].T @ self._modes, points)
        return modes.reshape(points.shape)

    def score_at(self, points: Array) -> Array:
        return self.kappa * self._mean_mode(points)

    @classmethod
    def family(cls, *, manifold: Any = None, **fixed: Any) -> ModelFamily:
        symmetry = fixed.setdefault("symmetry", getattr(manifold, "symmetry", None))
        if symmetry is None:
            cls.default_manifold(())
        return super().family(manifold=manifold or crystal_orientations(symmetry), **fixed)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        raise ValueError(f"Say which symmetry the crystal has, as in {cls.__name__}.family(symmetry='O').")


class SymmetricFisher(SymmetrizedFisher):
    """One texture component, Σ exp(kappa·tr(meanᵀXS)) over the S of a crystal's point group.

    It lives on ``SpecialOrthogonal(3, symmetry)``. `fit` is by maximum likelihood, and needs ``symmetry=`` or
    ``manifold=``. For several components use `Mixture.of`.

    Parameters
    ----------
    mean : array_like, shape (3, 3), or Rotation
        The central orientation.
    kappa : float
        The concentration, at least 0.
    symmetry : str
        The point group, such as "O" (cubic), "D6" (hexagonal) or "C1" (none).

    References
    ----------
    Bunge (1982). Texture Analysis in Materials Science. Butterworths.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> x = ms.SymmetricFisher(np.eye(3), 30, "O").sample(2000, rng=0)
    >>> fit = ms.SymmetricFisher.fit(x, symmetry="O")
    >>> abs(fit.kappa - 30) < 4
    True
    """

    moves: ClassVar = IsotropicMatrixFisher.moves
    parameter_names = ("mean", "kappa", "symmetry")

    def __init__(self, mean: Any, kappa: float, symmetry: str) -> None:
        self.manifold, self.symmetry = crystal_orientations(symmetry), symmetry
        mean = parameter(mean.as_matrix() if hasattr(mean, "as_matrix") else mean, "mean", (3, 3))
        self.mean = self.manifold.check(mean[None])[0]
        self.kappa = float(parameter(kappa, "kappa", (), least=0))
        self._modes = flatten(self.mean @ self.manifold.group)

    @cached_property
    def log_normalizer(self) -> float:
        return bingham_integrals(self.kappa * TRACE_FROM_SQUARES)[0] + float(np.log(len(self._modes)))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        return self.manifold.reduce(MatrixFisher(self.kappa * self.mean).draw(n, rng))

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        from scipy.spatial.transform import Rotation  # slow to import

        manifold, points = crystal_orientations(fixed["symmetry"]), np.asarray(sample.points)
        rough = cls._rough(manifold, typical_points(sample, 500), fixed)
        relative = Rotation.from_matrix(rough.mean.T @ points).as_quat()
        # Multiplying quaternions by that of S is linear, so the rotations X·S are never stored.
        units = Rotation.from_quat(np.eye(4))
        products = np.stack([(units * turn).as_quat() for turn in Rotation.from_matrix(manifold.group)])
        weights = (np.ones(len(points)) if sample.weights is None else sample.weights) / len(points)
        free = np.array(["mean" not in fixed] * 3 + ["kappa" not in fixed])

        def member(theta: Array) -> tuple[Array, float]:
            """θ is the tangent of half the turn from the rough mean, and then log κ."""
            return normalize(np.r_[theta[:3], 1]), fixed.get("kappa", np.exp(np.clip(theta[3], -20, 25)))

        def likelihood(theta: Array) -> tuple[float, Array]:
            quaternion, kappa = member(theta)
            cosines = products @ quaternion @ relative.T
            traces = 4 * cosines**2 - 4  # less the greatest, to keep digits
            log_mean, squares = bingham_integrals(kappa * (TRACE_FROM_SQUARES - 3))
            log_sums, shares = log_sums_and_shares(kappa * traces)
            shares *= weights
            pull = 8 * np.einsum("sa,sab->b", shares * cosines @ relative, products)
            pull = quaternion[3] * (pull - quaternion * (pull @ quaternion))
            by_kappa = np.vdot(shares, traces) + 4 * squares[1:].sum()
            value = float(log_sums @ weights) - log_mean
            return value, kappa * np.r_[pull[:3], by_kappa] * free

        spread = np.diag(np.r_[[np.sqrt(8 * rough.kappa + 1)] * 3, 1])[free]
        theta = maximize(likelihood, np.r_[0, 0, 0, np.log(rough.kappa + 1e-9)], np.vstack([spread, -spread]))
        quaternion, kappa = member(theta)
        if kappa > 1e10:
            raise no_fit(cls, "they are all one orientation")
        return cls(rough.mean @ Rotation.from_quat(quaternion).as_matrix(), kappa, manifold.symmetry)

    @classmethod
    def _rough(cls, manifold: Orientations, points: Array, fixed: dict[str, Any]) -> Self:
        """A member about the most central point, with the best of a few concentrations."""
        position = manifold.embed(points)
        offsets = position - position.mean(axis=0)
        mean = fixed.get("mean", points[np.argmin(row_dot(offsets, offsets))])
        gaps = np.sum((position - manifold.embed(cls(mean, 0, manifold.symmetry).mean[None])) ** 2, axis=1)
        kappas = [fixed["kappa"]] if "kappa" in fixed else 3 / (gaps.mean() + 1e-20) * 2.0 ** np.arange(-3, 2)
        members = [cls(mean, kappa, manifold.symmetry) for kappa in kappas]
        return max(members, key=lambda model: model.log_density_at(points).mean() - model.log_normalizer)

    def sensitivities(self, points: Array) -> dict[str, Array]:
        turned = flatten(points @ self._mean_mode(points).swapaxes(1, 2))
        return {"mean": turned @ flatten(TURNS).T, "kappa": turned @ np.eye(3).reshape(9, 1)}
