"""How often ksd_test rejects a false model."""

from functools import partial

import numpy as np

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
            run.power(f"{name} {kind}", partial(trial, model, sampler)) for kind, sampler in misfits.items()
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
    rows = [[name, f"{run.power(name, case):.2f}"] for name, case in cases.items()]
    return ["misfit", "power"], rows


def order_power(run):
    def trial(model, sampler, keys, rng):
        x = sampler(400, rng)
        orders = np.arange(400), *(np.argsort(key, kind="stable") for key in keys(x))
        return [ms.ksd_test(x[order], model, rng=rng).pvalue for order in orders]

    sphere, misfits = problems.misfit_panels()["S²"]
    cases = {
        "S², oval": (sphere, misfits["oval"], lambda x: (x[:, 2], 2 * (x[:, 0] > 0) + (x[:, 1] > 0))),
        "circle, shift": (ms.VonMises(0, 2), ms.VonMises(0.13, 2).sample, lambda x: (x, x > 0)),
    }
    rows = [[name, *_formatted(run.power(name, partial(trial, *case)))] for name, case in cases.items()]
    return ["misfit, n = 400", "as drawn", "sorted", "stacked by sector"], rows


def euclidean_power(run):
    from kt.ksdagg import ksdagg

    def trial(model, sampler, n, rng):
        x = sampler(n, rng)
        rejected = ksdagg(x, model.score(x), B1=500, B2=500, seed=rng.integers(2**31))
        return ms.ksd_test(x, model, rng=rng).pvalue, 1 - rejected

    rows = [
        [name, case[2], *_formatted(run.power(name, partial(trial, *case)))]
        for name, case in problems.euclidean_misfits().items()
    ]
    return ["misfit", "n", "default test", "KSDAgg"], rows


if __name__ == "__main__":
    study.main(__doc__, panel_power, special_power, order_power, euclidean_power)
