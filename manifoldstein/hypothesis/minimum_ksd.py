"""The fit that minimises the kernel Stein discrepancy, for any family."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, flatten, squared_distances
from manifoldstein.data.rows import Rows as SampleRows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.scoring import scored
from manifoldstein.features.locations import Centred, Chords
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.hypothesis.discrepancy import checked_kernel
from manifoldstein.kernels import Kernel
from manifoldstein.models.family import ModelFamily, Neighbourhood, as_family
from manifoldstein.models.likelihood import NoFit
from manifoldstein.models.model import Model
from manifoldstein.models.weighting import typical_points
from manifoldstein.stein.gram import pivoted_cholesky
from manifoldstein.stein.operators import Order

CANDIDATES = 300
MOST_ROUNDS = 20
MOST_STEPS = 30  # in a round
ROWS = 1000  # at a time


@dataclass(frozen=True)
class _Witness:
    """The first-order operator on the kernel at landmarks. `basis` makes those functions orthonormal."""

    kernel: Kernel
    landmarks: Array
    basis: Array

    def _chords(self, model: Model, points: Array) -> Chords:
        at = scored(model, Order(1), points).at()
        return Chords(Centred(at, 1, self.landmarks[0]), self.landmarks)

    def sums(self, models: list[Model], rows: SampleRows) -> Array:
        """For each model, the total of the features. Over n², its square is the squared discrepancy."""
        total = np.zeros((len(models), *self.landmarks.shape))
        for start in range(0, len(rows), ROWS):
            part = rows.take(slice(start, start + ROWS))
            chords = self._chords(models[0], part.points)
            total += part.total(chords.features(self.kernel, 1)[0]).reshape(self.landmarks.shape)
            weights = part.weighted(self.kernel.profile(chords.distance, 0).T).T
            for index, model in enumerate(models[1:], 1):  # only the drift depends on the model
                drift = scored(model, Order(1), part.points).at().drift
                total[index] += weights @ (drift - chords.rows.at.drift)
        return flatten(self.basis @ total)

    def terms(self, model: Model, slopes: Array, points: Array) -> Array:
        """Each row's features along `slopes`, the derivatives of their mean in the parameters."""
        weights = flatten(self.basis.T @ slopes.reshape(len(slopes), *self.landmarks.shape)).T
        parts = np.array_split(points, 1 + len(points) // ROWS)
        return np.vstack([self._chords(model, part).features(self.kernel, 1)[0] @ weights for part in parts])


def _least_squares(witness: _Witness, near: Neighbourhood, sample: Sample) -> tuple[Array, Array]:
    """The step to the least discrepancy, and there the derivatives of the mean features."""
    from scipy.optimize import least_squares  # slow to import

    def means(steps: Array) -> Array:
        return sample.mean(partial(witness.sums, [near.member(step) for step in steps]))

    def residuals(step: Array) -> Array:
        try:
            return np.asarray(means(step[None])[0])
        except ValueError:  # a step too long for the parameters' range
            return np.full(len(witness.basis) * witness.landmarks.shape[1], np.inf)

    def jacobian(step: Array) -> Array:
        ahead, back = np.split(means(step + 1e-3 * np.vstack([np.eye(near.size), -np.eye(near.size)])), 2)
        return np.asarray((ahead - back).T / 2e-3)

    options = {"ftol": 1e-6, "xtol": 1e-4, "gtol": None, "max_nfev": MOST_STEPS}
    found = least_squares(residuals, np.zeros(near.size), jacobian, **options)
    return found.x, found.jac.T


class MinimumKSD(ModelFamily):
    """The same models as `family`, fitted by the least first-order kernel Stein discrepancy.

    The search starts from the family's own fit, and needs no normalising constant.

    Parameters
    ----------
    family : family
    kernel : Kernel, optional
        By default, the Gaussian kernel at the median distance between points.

    References
    ----------
    Barp, Briol, Duncan, Girolami and Mackey (2019). Minimum Stein discrepancy estimators. Advances in Neural
    Information Processing Systems 32.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.VonMises(1, 2).sample(2000, rng=0)
    >>> fit = ms.MinimumKSD(ms.VonMises).fit(x)
    >>> round(fit.mu), round(fit.kappa)
    (1, 2)
    """

    def __init__(self, family: Any, kernel: Kernel | None = None) -> None:
        self.family, self.kernel = as_family(family), kernel
        self.rank_tolerance = max(self.family.rank_tolerance, 1e-7)

    def __repr__(self) -> str:
        return f"MinimumKSD({self.family})"

    def manifold_for(self, x: Any) -> Manifold:
        return self.family.manifold_for(x)

    def _witness(self, sample: Sample) -> _Witness:
        kernel, position = (
            checked_kernel(self.kernel, sample),
            sample.manifold.embed(sample.spread(CANDIDATES)),
        )
        factor, pivots = pivoted_cholesky(kernel.profile(squared_distances(position, position), 0), 1e-7)
        return _Witness(kernel, position[pivots], np.linalg.inv(factor[pivots]))

    def estimate(self, sample: Sample) -> Model:
        """Least squares on the mean features, until a step is a small share of a standard error."""
        model, witness = self.family.estimate(sample), self._witness(sample)
        for _ in range(MOST_ROUNDS):  # far from the start its coordinates no longer suit
            near = self.neighbourhood(model).standardized(typical_points(sample, 1000))
            if not near.size:
                return model
            step, slopes = _least_squares(witness, near, sample)
            model = near.member(step)
            if step @ step < 1:
                model.estimating_terms = partial(witness.terms, model, slopes)
                return model
        raise NoFit(
            f"No member of {self.family} has the least discrepancy: the search was still moving at {model}."
        )

    def sensitivity(self, model: Model, points: Array) -> Array:
        return self.family.sensitivity(model, points)

    def estimating_function(self, model: Model, points: Array) -> Array | None:
        return model.estimating_terms(points) if model.estimating_terms else None

    def estimator(self, model: Model) -> str:
        return "minimum KSD"

    def free_parameters(self, model: Model) -> int:
        return self.family.free_parameters(model)

    def knows_constant(self, model: Model) -> bool:
        return self.family.knows_constant(model)

    def neighbourhood(self, model: Model) -> Neighbourhood:
        return self.family.neighbourhood(model)
