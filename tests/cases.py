"""The manifolds, models and awkward points that the contract tests share."""

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import binom, special_ortho_group

import manifoldstein as ms
from scripts.problems import half_plane_model


def rotation(d, seed=0):
    return special_ortho_group.rvs(d, random_state=seed)


def built_in_models(k):
    """Models of concentration about k, with their modes on poles of the chart where possible."""
    return {
        "R3": ms.Normal([1, 0, -1], np.diag([1, 2, 0.5]) / max(k, 1)),
        "circle": ms.VonMises(np.pi, k),
        "T2": ms.BivariateVonMises([0, 3], [k, 2 * k], 0.5 * k),
        "S1": ms.VonMisesFisher([0, 1], k),
        "S2": ms.VonMisesFisher([0, 0, 1], k),
        "S4": ms.VonMisesFisher([0, 0.6, 0, 0, 0.8], k),
        "RP2": ms.Bingham(k * np.diag([-2.0, -1, 0])),
        "RP3": ms.Bingham(k * rotation(4) @ np.diag([-2.0, -1, -1, 0]) @ rotation(4).T),
        "SO2": ms.MatrixFisher(k * rotation(2)),
        "SO3": ms.MatrixFisher(k * np.diag([2, 1, -0.5])),
        "SO4": ms.MatrixFisher(k * rotation(4) @ np.diag([1, 1, 0.5, 0.2])),
        "V32": ms.MatrixFisher(k * rotation(3)[:, :2] * [1, 0.4]),
        "V42": ms.MatrixFisher(k * np.eye(4, 2, -2) * [1, 0.5]),
    }


def all_models(k):
    models = built_in_models(k)
    models["product"] = ms.Independent(models["circle"], models["R3"], models["RP2"])
    models["hyperbolic"] = half_plane_model()
    return models


NAMES = list(all_models(1))
BUILT_IN_NAMES = list(built_in_models(1))

GIMBAL_LOCK = Rotation.from_euler("ZXZ", [[0, 0, 0], [1, 0, 2], [1, np.pi, 0], [0, np.pi, 0]])
SINGULAR_POINTS = {
    "circle": np.array([0, np.pi, -np.pi, 2 * np.pi]),
    "S2": np.vstack([np.eye(3), -np.eye(3)]),
    "RP2": np.vstack([np.eye(3), -np.eye(3)]),
    "SO3": GIMBAL_LOCK.as_matrix(),
    "V42": np.stack([np.eye(4, 2), -np.eye(4, 2), np.eye(4, 2, -2)]),
}


def standard_errors(values, expected=0.0):
    """By how many standard errors each column's mean misses."""
    error = values.std(axis=0) / np.sqrt(len(values))
    return np.abs(values.mean(axis=0) - expected) / (error + 1e-13)


def pvalues(run, trials, stream=1):
    return np.array([run(np.random.default_rng([stream, seed])).pvalue for seed in range(trials)])


def assert_level(values, conservative=False):
    """Rejections at 5% and at 30% lie within the binomial's central 99.9%."""
    for alpha in (0.05, 0.3):
        low, high = binom.interval(0.999, len(values), alpha)
        assert (0 if conservative else low) <= np.sum(values <= alpha) <= high


def assert_uniform(values, conservative=False):
    """As `assert_level`, at more thresholds. It takes many p-values to be sharp."""
    for alpha in (0.01, 0.05, 0.1, 0.3, 0.6):
        low, high = binom.interval(0.9995, len(values), alpha)
        assert (0 if conservative else low) <= np.sum(values <= alpha) <= high, alpha
