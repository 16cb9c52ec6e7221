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


def default_level(run):
    """Each cell pools both concentrations. The last row and column pool the others."""
    sizes, names = (10, 20, 100, 1000), list(problems.null_models(False))
    columns = [(n, use) for n, use in product(sizes, USES) if (n, use) != (10, "fitted")]

    def trial(name, n, use, rng):
        return default_trial(problems.null_models(rng.random() < 0.5)[name], n, use, rng)

    cells = [
        [run.run(f"{name} {n} {use}", partial(trial, name, n, use), 60) for n, use in columns]
        for name in names
    ]
    rejected = np.array(cells) <= 0.05
    rows = [[name, own.size, f"{own.mean():.3f}"] for name, own in zip(names, rejected, strict=True)]
    for (n, use), own in zip(columns, rejected.swapaxes(0, 1), strict=True):
        rows.append([f"n = {n:,}, {use}", own.size, f"{own.mean():.3f}"])
    rows.append(["all", rejected.size, f"{rejected.mean():.3f}"])
    rows += [
        [f"all, at α = {alpha}", rejected.size, f"{np.mean(np.array(cells) <= alpha):.4f}"]
        for alpha in (0.01, 0.001)
    ]
    return ["pooled over", "trials", "level"], rows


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
            run.level(f"plain {name} {use}", partial(trial, model, tested), (0.035, 0.065), 500)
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
    cases["R³, fitted to a second sample, n = 60"] = fitted_elsewhere(models["R³"], 60)
    family = ms.ExponentialFamily(ms.Sphere(2), lambda x: x, estimator="score matching")
    cases["S², user's family by score matching, n = 20"] = lambda rng: (
        ms.ksd_test(models["S²"].sample(20, rng), family, rng=rng).pvalue
    )
    return ["case", "level"], [
        [name, run.level(name, trial, (0, 0.07), 300)] for name, trial in cases.items()
    ]


def _recorded_table(run, cases, most, uses=USES):
    """Each case is a model and a function of a generator that gives data and options."""

    def trial(model, draw, use, rng):
        x, options = draw(rng)
        return pvalue(x, model, use, rng, **options)

    rows = [
        [name, *(run.level(f"{name} {use}", partial(trial, *case, use), (0, most), 200) for use in uses)]
        for name, case in cases.items()
    ]
    return ["data", *uses], rows


def dependent_level(run):
    def series(name, correlation, degrees=None):
        def draw(rng):
            x = problems.series(name, correlation, 500, rng)
            return (problems.rounded(x, degrees) if degrees else x), {}

        return problems.FROM_NORMAL[name][0], draw

    def groups(name, count, stated):
        def draw(rng):
            x, labels = problems.replicates(name, count, 5, rng)
            return x, {"groups": labels} if stated else {}

        return problems.FROM_NORMAL[name][0], draw

    cases = {"circle, series at 0.3": series("circle", 0.3), "S², series at 0.8, to 5°": series("S²", 0.8, 5)}
    for name, count, stated in (("SO(3)", 46, True), ("circle", 10, True), ("S²", 46, False)):
        label = f"{name}, {count} groups of 5, {'with' if stated else 'without'} `groups=`"
        cases[label] = groups(name, count, stated)
    return _recorded_table(run, cases, 0.08)


if __name__ == "__main__":
    study.main(__doc__, default_level, dependent_level, other_level, plain_level)
