"""How often ksd_test rejects a false model."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import manifoldstein as ms
from scripts import problems, study
from scripts.studies.level import median_kernel


def _formatted(rates):
    return [f"{rate:.2f}" for rate in rates]


def panel_power(run):
    def trial(model, sampler, rng):
        x = sampler(400, rng)
        return [
            ms.ksd_test(x, model, kernel=kernel, rng=rng).pvalue for kernel in (None, median_kernel(model, x))
        ]

    rows = []
    for name, (model, misfits) in problems.misfit_panels().items():
        rates = [
            run.power(f"{kind} on {name}", partial(trial, model, sampler), 100)
            for kind, sampler in misfits.items()
        ]
        for test, row in zip(("default", "plain"), np.transpose(rates), strict=True):
            rows.append([name, test, *_formatted(row), f"{row.mean():.3f}"])
    return ["manifold", "test", *misfits, "mean"], rows


def special_power(run):
    def trial(sampler, n, model, rng, arrange=lambda x: x, plain=False):
        x = arrange(sampler(n, rng))
        kernel = median_kernel(ms.Uniform(ms.Sphere(2)), x) if plain else None
        return ms.ksd_test(x, model, kernel=kernel, rng=rng).pvalue

    base, _ = problems.misfit_panels()["S²"]
    oval = problems.tilted(base, lambda x: 0.9 * (x[:, 0] ** 2 - x[:, 1] ** 2), 0.9)
    even, uneven = problems.opposite_modes([0.5, 0.5]), problems.opposite_modes([0.7, 0.3]).sample
    cases = {
        "oval of 0.9 against fitted vMF, median bandwidth, n = 200": partial(
            trial, oval, 200, ms.VonMisesFisher, plain=True
        ),
        "the same, default test": partial(trial, oval, 200, ms.VonMisesFisher),
        "opposite modes weighted 0.7/0.3 against 0.5/0.5, n = 200": partial(trial, uneven, 200, even),
        "the same, model as a bare log density": partial(
            trial, uneven, 200, ms.Model(even.manifold, even.log_density)
        ),
    }
    rows = [[name, f"{run.power(name, case, 100):.2f}"] for name, case in cases.items()]
    return ["misfit", "power"], rows


def blind_spots(run):
    """With MANIFOLDSTEIN_DATA set to a folder that holds earthquakes_usgs.csv, on those too."""

    def stretched(spread, rng):
        x = rng.normal(size=(500, 384)) * np.r_[[spread] * 10, [1] * 374]
        return ms.ksd_test(
            x / np.linalg.norm(x, axis=1, keepdims=True), ms.Uniform(ms.Sphere(383)), rng=rng
        ).pvalue

    def blurred(quakes, rng):
        tested, centres = np.split(rng.permutation(quakes)[:4000], [1000])

        def draw(n, rng):
            x = centres[rng.integers(len(centres), size=n)] + 0.05 * rng.normal(size=(n, 3))
            return x / np.linalg.norm(x, axis=1, keepdims=True)

        return ms.ksd_test(tested, ms.Model(ms.Sphere(2), sampler=draw), rng=rng).pvalue

    cases = {
        "S³⁸³, ten axes with twice the spread, n = 500": partial(stretched, 2),
        "the same, with twice the variance": partial(stretched, 2**0.5),
    }
    if folder := os.environ.get("MANIFOLDSTEIN_DATA"):
        table = pd.read_csv(Path(folder, "earthquakes_usgs.csv"))
        quakes = ms.to_points(table[["lat_deg", "lon_deg"]], "latlon", units="degrees")
        cases["1,000 earthquakes against a KDE of 3,000 others, bandwidth 0.05"] = partial(blurred, quakes)
    return ["misfit", "power"], [[name, f"{run.power(name, case, 40):.2f}"] for name, case in cases.items()]


def euclidean_power(run):
    from kt.ksdagg import ksdagg

    def trial(model, sampler, n, rng):
        x = sampler(n, rng)
        rejected = ksdagg(x, model.score(x), B1=500, B2=500, seed=rng.integers(2**31))
        return ms.ksd_test(x, model, rng=rng).pvalue, 1 - rejected

    rows = [
        [name, case[2], *_formatted(run.power(name, partial(trial, *case), 300 if "shift" in name else 100))]
        for name, case in problems.euclidean_misfits().items()
    ]
    return ["misfit", "n", "default test", "KSDAgg"], rows


if __name__ == "__main__":
    study.main(__doc__, panel_power, special_power, blind_spots, euclidean_power)
