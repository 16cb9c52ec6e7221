"""The likelihood of a family whose normalising constant comes from quadrature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from manifoldstein.arrays import Array, whitener
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.models.cubature import Cubature
from manifoldstein.models.likelihood import climb, no_maximum
from manifoldstein.models.weighting import typical_points

MOST_ROUNDS = 10
PRECISION = 1e-3  # of the fit, in standard errors
LEAST_MASS = 1e-10  # of a node that counts in a mean


@dataclass(frozen=True)
class IntegratedLikelihood:
    """Each function takes theta and points: the log density, (n,), and its derivatives in theta, (n, q)."""

    log_density: Callable[[Array, Array], Array]
    derivatives: Callable[[Array, Array], Array]
    cubature: Cubature

    def _at(self, theta: Array, sample: Sample) -> tuple[float, Array]:
        """The mean log likelihood, and its gradient."""

        def totals(rows: Rows) -> Array:
            value = rows.total(self.log_density(theta, rows.points))
            return np.append(value, rows.total(self.derivatives(theta, rows.points)))

        means = sample.mean(totals)
        if not np.isfinite(means).all():
            return -np.inf, theta
        integral = self.cubature.integrate(partial(self.log_density, theta))
        heavy = integral.weights > LEAST_MASS
        expected = integral.weights[heavy] @ self.derivatives(theta, integral.points[heavy])
        return means[0] - integral.log_value, means[1:] - expected / integral.weights[heavy].sum()

    def _climbed(self, start: Array, units: Array, sample: Sample) -> tuple[Array, bool]:
        def in_units(step: Array) -> tuple[float, Array]:
            try:
                value, gradient = self._at(start + units @ step, sample)
            except ValueError:  # a step too long for the parameters' range, or for quadrature
                if not step.any() or self.cubature.exhausted:
                    raise
                return -np.inf, step
            return (value, gradient @ units) if np.isfinite(gradient).all() else (-np.inf, step)

        return climb(in_units, units.shape[1], PRECISION**2 / len(sample))

    def maximum(self, theta: Array, few: Sample, sample: Sample, tolerance: float) -> Array:
        """Climb on a few rows, and then on all. Derivatives below `tolerance` of their size count as zero."""
        points, rows = typical_points(few, len(few)), few
        settled_rank = 0  # how many parameters mattered in the last round, if it hardly moved
        with np.errstate(all="ignore"):
            for _ in range(MOST_ROUNDS):  # far from the start its units no longer suit
                terms = self.derivatives(theta, points)
                if not np.isfinite(terms).all():
                    break
                units = whitener(terms, tolerance)
                if not 0 < units.shape[1] < len(sample) - 1:
                    break
                if settled_rank >= units.shape[1]:
                    if len(rows) == len(sample):
                        return theta
                    rows = sample
                step, converged = self._climbed(theta, units, rows)
                theta, short = theta + units @ step, step @ step < 0.1
                if short and not converged:
                    break
                settled_rank = units.shape[1] if short else 0
        raise no_maximum()
