"""A fibre texture: crystals that share one axis, and are turned at random about it."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, flatten, normalize, parameter, spread_rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.stiefel import crystal_orientations
from manifoldstein.models.bessel import concentration, log_mean_exp
from manifoldstein.models.columns import log_sums_and_shares
from manifoldstein.models.matrix_fisher import MatrixFisher
from manifoldstein.models.parameters import move_size, move_unit
from manifoldstein.models.symmetric_fisher import SymmetrizedFisher
from manifoldstein.models.von_mises import across
from manifoldstein.models.weighting import typical_points

SEARCH_ROWS = 600
PAIRS = 12  # of rows, each of which suggests fibres through both
KEPT = 10  # of those fibres, which EM improves
EM_STEPS = 8


def _axis_parameter(value: Any, name: str) -> Array:
    vector = parameter(value, name, (3,))
    if not vector.any():
        raise ValueError(f"{name} must be a direction, not {value!r}.")
    return normalize(vector)


def _candidates(points: Array, group: Array, fixed: dict[str, Any]) -> tuple[Array, Array]:
    """Crystal and sample axes of fibres through some of the points."""
    first, second = np.resize(points[spread_rows(len(points), 2 * PAIRS)], (2, PAIRS, 3, 3))
    if "crystal_axis" in fixed:
        through = (first[:, None] @ group).reshape(-1, 3, 3)  # any copy may be the one on the fibre
        crystal = np.tile(_axis_parameter(fixed["crystal_axis"], "crystal_axis"), (len(through), 1))
    elif "sample_axis" in fixed:
        through = np.vstack([first, second])
        crystal = _axis_parameter(fixed["sample_axis"], "sample_axis") @ through
    else:
        # Two orientations on a fibre differ by a turn about its axis, if the right copy of one is taken.
        turns = (first.swapaxes(1, 2) @ second)[:, None] @ group
        crystal = np.linalg.eigh(turns + turns.swapaxes(2, 3))[1][..., -1].reshape(-1, 3)
        through = np.repeat(first, len(group), axis=0)
    if "sample_axis" in fixed:
        return crystal, np.tile(_axis_parameter(fixed["sample_axis"], "sample_axis"), (len(crystal), 1))
    return crystal, np.einsum("nab,nb->na", through, crystal)


class FibreTexture(SymmetrizedFisher):
    """A fibre texture: crystals that share one axis, and are turned at random about it.

    The density is Σ exp(kappa·⟨sample_axis, X·S·crystal_axis⟩) over the S of the crystal's point group, on
    ``SpecialOrthogonal(3, symmetry)``. `fit` is by maximum likelihood, and needs ``symmetry=`` or
    ``manifold=``. Hold `crystal_axis` if it is known: on an axis of symmetry it is poorly determined.

    Parameters
    ----------
    crystal_axis : array_like, shape (3,)
        A direction of any length in the crystal's Cartesian coordinates, such as [1, 1, 1].
    sample_axis : array_like, shape (3,)
        The direction in the sample's coordinates along which it lies.
    kappa : float
        The concentration of Fisher's law about that direction.
    symmetry : str
        The point group, such as "O" (cubic), "D6" (hexagonal) or "C1" (none).

    References
    ----------
    Bunge (1982). Texture Analysis in Materials Science. Butterworths.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.FibreTexture([1, 1, 1], [0, 0, 1], 50, "O").sample(500, rng=0)
    >>> fit = ms.FibreTexture.fit(x, symmetry="O", crystal_axis=[1, 1, 1])
    >>> round(abs(float(fit.sample_axis[2])), 2)
    1.0
    """

    moves: ClassVar = {"crystal_axis": move_unit, "sample_axis": move_unit, "kappa": move_size}
    parameter_names = ("crystal_axis", "sample_axis", "kappa", "symmetry")

    def __init__(self, crystal_axis: Any, sample_axis: Any, kappa: float, symmetry: str) -> None:
        self.manifold, self.symmetry = crystal_orientations(symmetry), symmetry
        self.crystal_axis = _axis_parameter(crystal_axis, "crystal_axis")
        self.sample_axis = _axis_parameter(sample_axis, "sample_axis")
        self.kappa = float(parameter(kappa, "kappa", (), least=0))
        self._modes = flatten(np.outer(self.sample_axis, self.crystal_axis) @ self.manifold.group)

    @cached_property
    def log_normalizer(self) -> float:
        return float(log_mean_exp(3, self.kappa)[0] + self.kappa + np.log(len(self._modes)))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        one_copy = MatrixFisher(self.kappa * np.outer(self.sample_axis, self.crystal_axis))
        return self.manifold.reduce(one_copy.draw(n, rng))

    def _nearest_copies(self, points: Array) -> Array:
        """Each point's copies X·Sᵀ, averaged by their shares of the density."""
        shares = log_sums_and_shares(self.kappa * self._modes @ flatten(points).T)[1]
        return np.asarray(points @ (shares.T @ flatten(self.manifold.group)).reshape(-1, 3, 3).swapaxes(1, 2))

    def _improved(self, points: Array, fixed: dict[str, Any]) -> Self:
        """A step of EM, in which what is unseen is the copy of each point that lies on the fibre."""
        mean = self._nearest_copies(points).mean(axis=0)
        sample_axis = self.sample_axis if "sample_axis" in fixed else normalize(mean @ self.crystal_axis)
        crystal_axis = self.crystal_axis if "crystal_axis" in fixed else normalize(sample_axis @ mean)
        kappa = fixed["kappa"] if "kappa" in fixed else concentration(3, sample_axis @ mean @ crystal_axis)
        return self.replaced(crystal_axis=crystal_axis, sample_axis=sample_axis, kappa=kappa)

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        group, points = crystal_orientations(fixed["symmetry"]).group, typical_points(sample, SEARCH_ROWS)
        crystal_axes, sample_axes = _candidates(points, group, fixed)
        poles = (sample_axes[:, None, :, None] * (crystal_axes @ group).swapaxes(0, 1)[:, :, None]).reshape(
            -1, 9
        )
        cosines = (
            (poles @ flatten(points).T).reshape(len(crystal_axes), len(group), -1).max(axis=1).mean(axis=1)
        )
        starts = []
        for index in np.argsort(-cosines)[:KEPT]:
            kappa = fixed["kappa"] if "kappa" in fixed else concentration(3, cosines[index])
            model = cls(crystal_axes[index], sample_axes[index], kappa, fixed["symmetry"])
            for _ in range(EM_STEPS):
                model = model._improved(points, fixed)
            starts.append(model)
        starts.sort(key=lambda model: model.log_normalizer - model.log_density_at(points).mean())
        return cls.searched(sample, fixed, *starts[:3])

    def sensitivities(self, points: Array) -> dict[str, Array]:
        copies = self._nearest_copies(points)
        in_sample, in_crystal = copies @ self.crystal_axis, self.sample_axis @ copies
        return {
            "crystal_axis": across(self.crystal_axis, in_crystal),
            "sample_axis": across(self.sample_axis, in_sample),
            "kappa": in_sample @ self.sample_axis,
        }
