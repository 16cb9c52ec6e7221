"""How often ksd_test rejects a true model."""

from functools import partial
from itertools import product

import numpy as np

import manifoldstein as ms
from scripts import problems, study

USES = ("given", "fitted")


def pvalue(x, model, use, rng, test=ms.ksd_test, **options):
    try:
        return test(x, model if use == "given" else type(model), rng=rng, **options).pvalue
    except ValueError as error:
        if "too few" not in str(error).lower():
            raise
        return np.nan


def default_trial(model, n, use, rng):
    return pvalue(model.sample(n, rng), model, use, rng)


def _default_table(run, sizes, bounds):
    rows = []
    for concentration in ("low", "high"):
        for name, model in problems.null_models(concentration == "high").items():
            cells = [
                run.level(f"{name} {concentration} {n} {use}", partial(default_trial, model, n, use), bounds)
                for n, use in product(sizes, USES)
            ]
            rows.append([name, concentration, *cells])
    return ["manifold", "concentration", *(f"n = {n}, {use}" for n, use in product(sizes, USES))], rows


def default_level(run):
    return _default_table(run, (20, 50, 500), (0.025, 0.07))


def tiny_level(run):
    return _default_table(run, (5, 10), (0, 0.07))


def strict_level(run):
    model = problems.null_models(False)["S²"]
    trial = partial(default_trial, model, 20, "fitted")
    return ["model", "level"], [["fitted vMF", run.level("strict", trial, (0, 0.002), 10_000, 0.001)]]


def median_kernel(model, x):
    position = model.manifold.embed(x)
    return ms.GaussianKernel(np.median(np.linalg.norm(position[1:] - position[:-1], axis=1)))


def plain_level(run):
    def trial(model, family, rng):
        x = model.sample(200, rng)
        return ms.ksd_test(x, family or model, kernel=median_kernel(model, x), rng=rng).pvalue

    cases = {name: (model, type(model)) for name, model in problems.null_models(False).items()}
    cases["cylinder"] = problems.cylinder()
    rows = [
        [name]
        + [
            run.level(f"plain {name} {use}", partial(trial, model, tested), (0.035, 0.065), 2000)
            for use, tested in zip(USES, (None, family), strict=True)
        ]
        for name, (model, family) in cases.items()
    ]
    return ["manifold", *USES], rows


def other_level(run):
    """Tests without draws from the model, and other kinds of fit."""
    models = problems.null_models(False)

    def unsampled(model, sampler, n):
        return lambda rng: (
            ms.ksd_test(sampler(n, rng), ms.Model(model.manifold, score=model.score), rng=rng).pvalue
        )

    def fitted_elsewhere(model, n):
        return lambda rng: (
            ms.ksd_test(model.sample(n, rng), type(model).fit(model.sample(n, rng)), rng=rng).pvalue
        )

    cases = {
        f"{name}, score only, n = {n}": unsampled(models[name], models[name].sample, n)
        for name, n in (("S²", 20), ("R³", 50), ("S²", 2000))
    }
    cases["RBM in R⁵⁰, score only, n = 500"] = unsampled(*problems.boltzmann_machine(0), 500)
    cases["S², fitted to a second sample, n = 100"] = fitted_elsewhere(models["S²"], 100)
    family = ms.ExponentialFamily(ms.Sphere(2), lambda x: x)
    cases["S², user's family, n = 20"] = lambda rng: (
        ms.ksd_test(models["S²"].sample(20, rng), family, rng=rng).pvalue
    )
    return ["case", "level"], [[name, run.level(name, trial, (0, 0.07))] for name, trial in cases.items()]


def _recorded_table(run, cases, most, uses=USES):
    """Each case is a model and a function of a generator that gives data and options."""

    def trial(model, draw, use, rng):
        x, options = draw(rng)
        return pvalue(x, model, use, rng, **options)

    rows = [
        [name, *(run.level(f"{name} {use}", partial(trial, *case, use), (0, most)) for use in uses)]
        for name, case in cases.items()
    ]
    return ["data", *uses], rows


def rounded_level(run):
    def case(model, degrees, n):
        return model, lambda rng: (problems.rounded(model.sample(n, rng), degrees), {})

    cases = {
        f"von Mises, κ = 2, to {degrees}°, n = {n}": case(ms.VonMises(1, 2), degrees, n)
        for degrees, n in product((10, 22.5), (365, 5000))
    }
    tight = ms.VonMisesFisher(problems.unit([1, 0.3, 1.2]), 500)
    cases["dec/inc, κ = 500, to 1°, n = 500"] = case(tight, 1, 500)
    return _recorded_table(run, cases, 0.07, ["fitted"])


def dependent_level(run):
    def series(name, correlation, degrees=None):
        def draw(rng):
            x = problems.series(name, correlation, 1000, rng)
            return (problems.rounded(x, degrees) if degrees else x), {}

        return problems.FROM_NORMAL[name][0], draw

    def groups(name, stated):
        def draw(rng):
            x, labels = problems.replicates(name, 46, 5, rng)
            return x, {"groups": labels} if stated else {}

        return problems.FROM_NORMAL[name][0], draw

    cases = {}
    for correlation in (0.3, 0.6, 0.8):
        cases[f"circle, series at {correlation}"] = series("circle", correlation)
        if correlation != 0.6:
            cases[f"circle, series at {correlation}, to 22.5°"] = series("circle", correlation, 22.5)
            cases[f"S², series at {correlation}"] = series("S²", correlation)
    for name, stated in (("SO(3)", True), ("S²", False)):
        cases[f"{name}, 46 groups of 5, {'with' if stated else 'without'} `groups=`"] = groups(name, stated)
    return _recorded_table(run, cases, 0.08)


if __name__ == "__main__":
    study.main(
        __doc__,
        plain_level,
        default_level,
        tiny_level,
        strict_level,
        rounded_level,
        dependent_level,
        other_level,
    )
