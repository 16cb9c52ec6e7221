"""Whether a fitted mixture is at least as likely as the random mixture that made the data."""

import argparse
import time

import numpy as np
from scipy import stats
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from manifoldstein.arrays import normalize
from manifoldstein.models.scipy_family import ScipyFamily
from scripts.study import write_table

SLACK = 0.01  # in log likelihood


def log_uniform(low, high, rng):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def direction(rng):
    return normalize(rng.standard_normal(3))


def von_mises(rng):
    return ms.VonMises(rng.uniform(-np.pi, np.pi), log_uniform(1, 100, rng))


def kent(rng):
    frame, kappa = Rotation.random(random_state=rng).as_matrix(), log_uniform(5, 100, rng)
    return ms.Kent(frame[0], kappa, rng.uniform(0, 0.4) * kappa, frame[1])


def turn_and_step(rng):
    step = ScipyFamily(stats.gamma).member(a=log_uniform(1, 8, rng), scale=log_uniform(1, 100, rng))
    return ms.Independent(ms.VonMises(rng.uniform(-np.pi, np.pi), log_uniform(0.3, 10, rng)), step)


# For each name: the family, a random member, the most components, and the share of the trials.
FAMILIES = {
    "von Mises": (ms.VonMises, von_mises, 4, 1),
    "von Mises-Fisher": (
        ms.VonMisesFisher,
        lambda rng: ms.VonMisesFisher(direction(rng), log_uniform(2, 200, rng)),
        4,
        1,
    ),
    "Watson": (
        ms.Watson,
        lambda rng: ms.Watson(direction(rng), rng.choice([-1, 1, 1]) * log_uniform(4, 100, rng)),
        4,
        1,
    ),
    "wrapped Cauchy": (
        ms.WrappedCauchy,
        lambda rng: ms.WrappedCauchy(rng.uniform(-3, 3), rng.uniform(0.4, 0.95)),
        3,
        0.1,
    ),
    "Kent": (ms.Kent, kent, 3, 0.1),
    "von Mises × gamma": (ms.Independent.of(ms.VonMises, stats.gamma), turn_and_step, 3, 0.1),
    "cubic texture components": (
        ms.SymmetricFisher.family(symmetry="O"),
        lambda rng: ms.SymmetricFisher(Rotation.random(random_state=rng), log_uniform(10, 200, rng), "O"),
        3,
        0.1,
    ),
    "hexagonal fibres": (
        ms.FibreTexture.family(symmetry="D6", crystal_axis=[0, 0, 1]),
        lambda rng: ms.FibreTexture([0, 0, 1], direction(rng), log_uniform(10, 200, rng), "D6"),
        3,
        0.1,
    ),
}


def trial(family, member, most, rng):
    """The fit's log likelihood less the truth's, or NaN for a refusal, and the seconds that it took."""
    k, n = int(rng.integers(2, most + 1)), int(log_uniform(100, 2000, rng))
    weights = 0.05 + (1 - 0.05 * k) * rng.dirichlet(np.ones(k))
    truth = ms.Mixture([member(rng) for _ in range(k)], weights)
    x, start = truth.sample(n, rng), time.process_time()
    try:
        gain = np.sum(ms.Mixture.of(family, k).fit(x).log_density(x) - truth.log_density(x))
    except ValueError:
        gain = np.nan
    return gain, time.process_time() - start


def row(name, trials, seed):
    *problem, share = FAMILIES[name]
    seeds = range(round(share * trials))
    gains, seconds = np.transpose([trial(*problem, np.random.default_rng([seed, index])) for index in seeds])
    counts = [len(gains), np.sum(gains < -SLACK), np.isnan(gains).sum()]
    return [name, f"2 to {problem[-1]}", *counts, f"{1e3 * np.median(seconds):.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    header = ["components", "how many", "mixtures", "below the truth", "refused", "median ms"]
    write_table("mixtures", header, [row(name, options.trials, options.seed) for name in FAMILIES])
