"""How often ksd_test rejects each family, on 200 points from one of its members."""

from functools import partial

import numpy as np
from scipy import stats
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts import study
from scripts.problems import NORTH, unit
from scripts.studies.level import pvalue

TURN = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()


def members(k):
    """A member of each built-in family, with a concentration of about k and its mean on an axis."""
    return {
        "VonMises": ms.VonMises(np.pi, k),
        "WrappedCauchy": ms.WrappedCauchy(np.pi, 1 - (1 + k) ** -0.5),
        "WrappedNormal": ms.WrappedNormal(np.pi, (k + 1e-3) ** -0.5),
        "GeneralizedVonMises": ms.GeneralizedVonMises([0, 0.9], [k, 0.5 * k]),
        "SineSkewedVonMises": ms.SineSkewedVonMises(0, k, 0.6),
        "BivariateVonMises": ms.BivariateVonMises([0, 3], [k, 2 * k], 0.7 * k),
        "CosineVonMises": ms.CosineVonMises([0, 3], [k, 2 * k], 0.7 * k),
        "BivariateWrappedCauchy": ms.BivariateWrappedCauchy(
            [0, 3], 1 - np.array([1 + k, 1 + 2 * k]) ** -0.5, -0.4
        ),
        "ProjectedNormal, circle": ms.ProjectedNormal([-np.sqrt(k), 0], [[1, 0.4], [0.4, 1]]),
        "ProjectedNormal": ms.ProjectedNormal(np.sqrt(k) * NORTH, TURN @ np.diag([0.5, 1, 1.5]) @ TURN.T),
        "IndependentVonMises": ms.IndependentVonMises([0, 3], [k, 2 * k]),
        "MultivariateVonMises": ms.MultivariateVonMises([0, 3, -1], [k, 2 * k, k], 0.3 * k),
        "VonMisesFisher": ms.VonMisesFisher(NORTH, k),
        "Kent": ms.Kent(NORTH, 3 * k, k, [1, 0, 0]),
        "FisherBingham": ms.FisherBingham(NORTH, 2 * k, k * TURN @ np.diag([-1.0, -0.3, 0]) @ TURN.T),
        "Watson": ms.Watson(NORTH, 2 * k),
        "Watson, girdle": ms.Watson(NORTH, -2 * k),
        "Bingham": ms.Bingham(k * np.diag([-3.0, -1, 0])),
        "AngularCentralGaussian": ms.AngularCentralGaussian(np.diag([1, 1 + min(k, 1), 1 + 2 * k])),
        "MatrixFisher": ms.MatrixFisher(k * TURN @ np.diag([1.5, 1, 0.5])),
        "MatrixFisher, V(4,3)": ms.MatrixFisher(k * np.eye(4, 3) * [1.5, 1, 0.5]),
        "IsotropicMatrixFisher": ms.IsotropicMatrixFisher(np.eye(3), k),
        "IsotropicMatrixFisher, V(3,2)": ms.IsotropicMatrixFisher(np.eye(3, 2), k),
        "IsotropicMatrixFisher, SO(4)": ms.IsotropicMatrixFisher(np.eye(4), k),
        "MatrixBingham": ms.MatrixBingham(k * np.diag([-0.6, -0.2, 0]), [2, 1]),
        "Normal": ms.Normal([1, 0], np.array([[1, 0.5], [0.5, 1]]) / (1 + k)),
    }


def mixtures():
    """Mixtures of two, by name."""
    pairs = {
        "VonMises": (ms.VonMises(1, 3), ms.VonMises(4, 8)),
        "VonMises, overlapping": (ms.VonMises(1, 4), ms.VonMises(2.2, 6)),
        "VonMisesFisher": (ms.VonMisesFisher(NORTH, 10), ms.VonMisesFisher(unit([1, 0, 0.3]), 30)),
        "VonMisesFisher, overlapping": (
            ms.VonMisesFisher(NORTH, 8),
            ms.VonMisesFisher(unit([1, 0, 1.5]), 15),
        ),
        "Watson": (ms.Watson(NORTH, 8), ms.Watson(unit([1, 0, 0.3]), 15)),
        "BivariateVonMises": (
            ms.BivariateVonMises([-1, 2], [4, 6], 2),
            ms.BivariateVonMises([1, 0], [9, 5], -3),
        ),
        "MatrixFisher": (ms.MatrixFisher(np.diag([9.0, 6, 4])), ms.MatrixFisher(12 * TURN @ TURN)),
    }
    return {name: ms.Mixture(pair, [0.6, 0.4]) for name, pair in pairs.items()}


def _two_harmonics(x, theta):
    return theta[0] * np.cos(x - theta[1]) + theta[2] * np.sin(2 * (x - theta[1]))


def cases():
    """A model and a family that holds it, by name."""
    models, own = members(2), ms.Family(ms.Circle(), _two_harmonics, [1, 0, 0])
    found = {name: (model, type(model)) for name, model in models.items()}
    for name, model in mixtures().items():
        found[f"mixture of two: {name}"] = model, ms.Mixture.of(type(model.components[0]), 2)
    return found | {
        "cylinder": (
            ms.Independent(models["VonMises"], ms.Normal([3], 4)),
            ms.Independent.of(ms.VonMises, ms.Normal),
        ),
        "vMF, mean held": (models["VonMisesFisher"], ms.VonMisesFisher.family(mu=NORTH)),
        "sine model, coupling held at 0": (
            models["IndependentVonMises"],
            ms.BivariateVonMises.family(coupling=0),
        ),
        "vMF by minimum KSD": (models["VonMisesFisher"], ms.MinimumKSD(ms.VonMisesFisher)),
        "a user's Family": (ms.GeneralizedVonMises([0.3, 0.3 + np.pi / 4], [2, 0.5]), own),
    }


def slow_cases():
    """Those whose fits are too slow for the tests that run on every case."""
    states = [ms.Independent(ms.VonMises(3, 1), stats.gamma(1.5, scale=20))]
    states.append(ms.Independent(ms.VonMises(0, 4), stats.gamma(4, scale=60)))
    return {
        "FibreTexture, crystal axis held": (
            ms.FibreTexture([1, 1, 1], NORTH, 30, "O"),
            ms.FibreTexture.family(symmetry="O", crystal_axis=[1, 1, 1]),
        ),
        "mixture of two: turn and gamma step": (
            ms.Mixture(states, [0.6, 0.4]),
            ms.Mixture.of(ms.Independent.of(ms.VonMises, stats.gamma), 2),
        ),
    }


def family_level(run):
    def trial(model, family, rng):
        return pvalue(model.sample(100, rng), family, "given", rng)

    kinds = {"built-in families": [], "mixtures": [], "other fits": []}
    for name, (model, family) in (cases() | slow_cases()).items():
        kind = "mixtures" if isinstance(model, ms.Mixture) else "other fits"
        pvalues = run.run(name, partial(trial, model, family), 30)
        kinds["built-in families" if isinstance(family, type) else kind].append(pvalues)
        print(name, "lowest p-values:", np.sort(pvalues)[:4], flush=True)
    kinds["all"] = [each for found in kinds.values() for each in found]
    rows = [
        [
            kind,
            len(found),
            np.isfinite(found).sum(),
            f"{np.sum(np.less_equal(found, 0.05)) / np.isfinite(found).sum():.3f}",
        ]
        for kind, found in kinds.items()
    ]
    return ["pooled over", "cases", "trials", "level"], rows


if __name__ == "__main__":
    study.main(__doc__, family_level)
