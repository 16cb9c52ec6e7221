"""Searches for the maximum of a likelihood."""

from collections.abc import Callable, Sequence

import numpy as np

from manifoldstein.arrays import Array, whitener
from manifoldstein.data.sample import Sample
from manifoldstein.models.base_family import Neighbourhood
from manifoldstein.models.model import Model
from manifoldstein.models.weighting import typical_points

Objective = Callable[[Array], tuple[float, Array]]
MOST_STEPS = 300


class NoFit(ValueError):
    """No member of the family fits the data best."""


def no_fit(kind: type, cause: str) -> NoFit:
    return NoFit(f"No {kind.__name__} fits these data best: {cause}.")


def climb(objective: Objective, size: int, enough: float = 1e-14) -> tuple[Array, bool]:
    """BFGS from zero, in units where the curvature is about 1, and whether it came to rest.

    It stops on the gain that is left, which no unit affects, and at the latest when that is `enough`.
    SciPy's BFGS is no faster, and its line search gives up where the value is mostly round-off, as it is
    at high concentration.
    """
    here, inverse = np.zeros(size), np.eye(size)
    value, gradient = objective(here)
    for steps in range(MOST_STEPS):
        step = inverse @ gradient
        if not (gain := step @ gradient) > max(
            enough, min(1e-14 * 1.4**steps, 1e-8)
        ):  # a long search is on a plateau
            break
        step /= max(1, np.linalg.norm(step) / (1 + np.linalg.norm(here)))
        while step @ gradient > 1e-16:
            new_value, new_gradient = objective(here + step)
            # Near the top the value is all round-off, and only the slope can be trusted.
            if new_value > value or (new_value > value - 1e-9 and abs(step @ new_gradient) < step @ gradient):
                break
            step /= 3
        else:
            break
        change = gradient - new_gradient
        if (curvature := step @ change) > 0:
            shear = np.eye(size) - np.outer(step, change) / curvature
            inverse = shear @ inverse @ shear.T + np.outer(step, step) / curvature
        else:
            inverse *= 2
        here, value, gradient = here + step, new_value, new_gradient
    return here, bool(np.isfinite(value) and gain < max(enough, 1e-6))


def no_maximum() -> NoFit:
    return NoFit("The likelihood has no maximum: the points are too few, or too many of them coincide.")


def maximize(objective: Objective, start: Array, terms: Array, exists: bool = False) -> Array:
    """Maximise a mean log likelihood, given with its gradient.

    `terms` are rough derivatives of log p at some points. They set the units of the search,
    so that it works at any concentration. If a maximum `exists`, a search that stalls has reached it.
    """
    units = whitener(terms)

    def in_units(step: Array) -> tuple[float, Array]:
        value, gradient = objective(start + units @ step)
        return value, gradient @ units

    step, converged = climb(in_units, units.shape[1])
    if not (converged or exists):
        raise no_maximum()
    return np.asarray(start + units @ step)


def log_likelihoods(models: Sequence[Model], sample: Sample) -> Array:
    """Each model's mean normalised log density, from one pass over the rows."""
    means = sample.mean(
        lambda rows: np.array([rows.total(model.log_density_at(rows.points)) for model in models])
    )
    return np.asarray(means - [model.log_normalizer for model in models])


def _search(around: Callable[[Model], Neighbourhood], model: Model, sample: Sample) -> Model | None:
    def likelihood(step: Array) -> tuple[float, Array]:
        try:
            values = log_likelihoods([near.member(step + shift) for shift in shifts], sample)
        except ValueError:  # a step too long for the parameters' range
            return -np.inf, step
        return values[0], (values[1 : 1 + near.size] - values[1 + near.size :]) / 2e-4

    for _ in range(3):  # far from the start its units no longer suit
        near = around(model).standardized(typical_points(sample, 1000))
        shifts = 1e-4 * np.vstack([np.zeros(near.size), np.eye(near.size), -np.eye(near.size)])
        with np.errstate(all="ignore"):
            step, converged = climb(likelihood, near.size)
        model = near.member(step)
        if converged and step @ step < 4:
            return model
    return None


def most_likely(around: Callable[[Model], Neighbourhood], starts: Sequence[Model], sample: Sample) -> Model:
    """The best of the maxima that the starts lead to. The models need a normalising constant."""
    few = sample.thinned(5000)
    fits = [fit for start in starts if (fit := _search(around, start, few))]
    best = fits[int(log_likelihoods(fits, few).argmax())] if fits else None
    if best and len(few) < len(sample):
        # A start that was made from all rows may suit them better than the fit to a few.
        rivals = [best, *starts]
        best = _search(around, rivals[int(log_likelihoods(rivals, sample).argmax())], sample)
    if best is None:
        raise no_maximum()
    return best
