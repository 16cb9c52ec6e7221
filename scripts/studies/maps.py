"""How often a map marks a true model, and finds a planted misfit: python -m scripts.studies.maps"""

from functools import partial

import numpy as np
from joblib import parallel_config
from scipy import signal

import manifoldstein as ms
from scripts import problems
from scripts.study import main

LEVEL_TRIALS, POWER_TRIALS, ROWS = 300, 10, 2000
SPHERE, TORUS, ROTATIONS = (model for model, _ in problems.bumps().values())
PLANE = ms.Normal([0, 0], 1)

# How far each point lies from a surface through the model's mode.
ACROSS = {
    "S²": lambda x: np.abs(np.arcsin(x[:, 0])),
    "T²": lambda x: np.abs(np.angle(np.exp(1j * (x[:, 0] - x[:, 1])))) / np.sqrt(2),
    "SO(3)": lambda x: np.abs(np.arctan2(x[:, 2, 1] - x[:, 1, 2], x[:, 1, 1] + x[:, 2, 2])),
}


def grouped(rng):
    x = np.repeat(0.9 * rng.normal(size=(60, 2)), 5, axis=0) + np.sqrt(0.19) * rng.normal(size=(300, 2))
    return ms.misfit_map(x, PLANE, groups=np.arange(300) // 5, rng=rng)


def series(rng):
    x = signal.lfilter([np.sqrt(1 - 0.5**2)], [1, -0.5], rng.normal(size=(300, 2)), axis=0)[50:]
    return ms.misfit_map(x, ms.Normal, rng=rng)


def weighted(rng):
    x = rng.normal(size=(250, 2))
    return ms.misfit_map(x, ms.Normal([1, 0], 1), weights=np.exp(x[:, 0]), rng=rng)


TRUE = {
    "T², n = 100": lambda rng: ms.misfit_map(TORUS.sample(100, rng), TORUS, rng=rng),
    "S², fitted, n = 50": lambda rng: ms.misfit_map(SPHERE.sample(50, rng), ms.VonMisesFisher, rng=rng),
    "S², rounded to 10°, n = 200": lambda rng: ms.misfit_map(
        problems.rounded(SPHERE.sample(200, rng), 10), SPHERE, rng=rng
    ),
    "SO(3), 30 points against 3,000": lambda rng: ms.misfit_map(
        ROTATIONS.sample(30, rng), ROTATIONS.sample(3000, rng), manifold=ROTATIONS.manifold, rng=rng
    ),
    "R², 60 groups of 5": grouped,
    "R², fitted, a series with lag-1 correlation 0.5, n = 250": series,
    "R², log-normal weights, n = 250": weighted,
}


def marks(case, rng):
    """0 if the map has a region, and the p-value of the Q-Q plot."""
    result = TRUE[case](rng)
    return float(not result.regions), result.ranks.pvalue if result.ranks else np.nan


def misfit_map_level(study):
    rows = []
    for case in TRUE:
        pvalues = study.run(case, partial(marks, case), LEVEL_TRIALS)
        rates = [f"{np.mean(each <= 0.05):.3f}" if np.isfinite(each).all() else "" for each in pvalues.T]
        rows.append([case, *rates])
        print(rows[-1], flush=True)
    return ["true model", "a region is marked", "the Q-Q curve leaves its band"], rows


def planted(name, kind, n, rng):
    """A sample with a misfit, and a test of whether a region shows it."""
    (model, bump), across = problems.bumps()[name], ACROSS[name]
    if kind == "bump":
        least = np.quantile(bump.log_density(bump.sample(999, rng)), 0.01)
        x = ms.Mixture([model, bump], [0.97, 0.03]).sample(n, rng)
        return x, lambda region: region.excess and bump.log_density(region.location[None])[0] > least
    pool = model.sample(6 * n, rng)
    width = np.quantile(across(pool), 0.15 if kind == "empty band" else 0.03)
    if kind == "empty band":
        x = pool[across(pool) > width][:n]
    else:
        ridge = pool[n:][across(pool[n:]) < width]
        x = rng.permutation(np.concatenate([ridge, pool[: n - len(ridge)]]))

    def shows(region):
        on_it = across(region.location[None])[0] < max(width, region.radius / 2)
        return region.excess == (kind == "ridge") and on_it

    return x, shows


def misses(name, kind, rng):
    x, shows = planted(name, kind, ROWS, rng)
    return float(not any(map(shows, ms.misfit_map(x, problems.bumps()[name][0], rng=rng).regions)))


def misfit_map_power(study):
    kinds, rows = ("empty band", "bump", "ridge"), []
    for name in ACROSS:
        rates = [study.power(f"{name}, {kind}", partial(misses, name, kind), POWER_TRIALS) for kind in kinds]
        rows.append([name, *(f"{rate:.2f}" for rate in rates)])
    return ["manifold", *kinds], rows


if __name__ == "__main__":
    with parallel_config(backend="sequential"):
        main(__doc__, misfit_map_level, misfit_map_power)
