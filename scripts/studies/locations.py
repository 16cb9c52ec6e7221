"""The level and the power of mFSSD, ME, SCF and MMD, and whether they find a bump."""

from functools import partial

import numpy as np

import manifoldstein as ms
from scripts import problems, study
from scripts.studies.level import pvalue

SPHERE = ms.VonMisesFisher(problems.unit([1, 2, 2]), 5)
TWO_SAMPLE_TESTS = {
    "ME": ms.me_test,
    "SCF": ms.scf_test,
    "MMD": ms.mmd_test,
    "linear MMD": partial(ms.mmd_test, linear=True),
}


def two_samples(test, samplers, n, rng, m=None, **options):
    return test(samplers[0](n, rng), samplers[1](m or n, rng), rng=rng, **options).pvalue


def location_level(run):
    def against_model(use, test, n, rng):
        return pvalue(SPHERE.sample(n, rng), SPHERE, use, rng, test)

    def against_sample(test, n, rng):
        return two_samples(test, [SPHERE.sample] * 2, n, rng, m=3 * n // 2, manifold=SPHERE.manifold)

    cases = {
        f"mFSSD, order {order}, {use}": partial(against_model, use, partial(ms.fssd_test, operator=order))
        for order, use in ((2, "given"), (2, "fitted"), (1, "given"))
    }
    cases |= {
        f"{name}, second sample of 1.5 n": partial(against_sample, test)
        for name, test in TWO_SAMPLE_TESTS.items()
    }
    rows = [
        [name, *(run.level(f"{name} {n}", partial(case, n), (0.03, 0.07), 300) for n in (50, 1000))]
        for name, case in cases.items()
    ]
    return ["test, on S²", "n = 50", "n = 1,000"], rows


def same_gaussian_level(run):
    trials = {
        name: partial(two_samples, test, problems.TWO_SAMPLE["SG"], 500)
        for name, test in TWO_SAMPLE_TESTS.items()
    }
    return [*trials], [
        [run.level(f"SG {name}", trial, (0, 0.02), 200, alpha=0.01) for name, trial in trials.items()]
    ]


def recorded_location_level(run):
    circle = problems.FROM_NORMAL["circle"][0]

    def series(rng):
        return problems.rounded(problems.series("circle", 0.6, 1000, rng), 10)

    def groups(rng):
        x, labels = problems.replicates("circle", 46, 5, rng)
        return pvalue(x, circle, "given", rng, ms.fssd_test, groups=labels)

    cases = {
        "mFSSD, fitted, series at 0.6, to 10°": lambda rng: pvalue(
            series(rng), circle, "fitted", rng, ms.fssd_test
        ),
        "mFSSD, given, 46 groups of 5": groups,
        "mFSSD, fitted to a second sample, n = 100": lambda rng: (
            ms.fssd_test(circle.sample(100, rng), ms.VonMises.fit(circle.sample(100, rng)), rng=rng).pvalue
        ),
        "mFSSD, score only, n = 100": lambda rng: (
            ms.fssd_test(circle.sample(100, rng), ms.Model(ms.Circle(), score=circle.score), rng=rng).pvalue
        ),
        "ME, given, series at 0.6, to 10°": lambda rng: pvalue(series(rng), circle, "given", rng, ms.me_test),
        "ME, two series at 0.6, to 10°": lambda rng: (
            ms.me_test(series(rng), series(rng), manifold=ms.Circle(), rng=rng).pvalue
        ),
    }
    cases["ME, two short series at 0.8, n = 200"] = lambda rng: pvalue(
        problems.series("circle", 0.8, 200, rng),
        problems.series("circle", 0.8, 200, rng),
        "given",
        rng,
        ms.me_test,
        manifold=ms.Circle(),
    )
    return ["case, on the circle", "level"], [
        [name, run.level(name, trial, (0, 0.08), 200)] for name, trial in cases.items()
    ]


def laplace(rng, n=500):
    return rng.laplace(scale=0.5**0.5, size=(n, 5))


def location_power(run):
    cases = [
        (
            "ME",
            "GVD, 10,000 a sample",
            0.01,
            partial(two_samples, ms.me_test, problems.TWO_SAMPLE["GVD"], 10_000),
        ),
        (
            "SCF",
            "Blobs, 1,000 a sample",
            0.01,
            partial(two_samples, ms.scf_test, problems.TWO_SAMPLE["Blobs"], 1000),
        ),
        (
            "mFSSD",
            "Laplace against N(0, I₅), n = 500",
            0.05,
            lambda rng: ms.fssd_test(laplace(rng), ms.Normal(np.zeros(5), 1), rng=rng).pvalue,
        ),
    ]
    rows = [
        [test, name, alpha, f"{run.power(name, trial, 100, alpha):.2f}"] for test, name, alpha, trial in cases
    ]
    return ["test", "problem", "α", "power"], rows


def bump_found(run):
    def trial(model, bump, rng):
        x = ms.Mixture([model, bump], [0.92, 0.08]).sample(1000, rng)
        results = (
            ms.fssd_test(x, model, rng=rng),
            ms.me_test(x, model.sample(1000, rng), manifold=model.manifold, rng=rng),
        )
        edge = np.quantile(bump.log_density(bump.sample(2000, rng)), 0.05)
        return [
            not (bump.log_density(result.locations[:1])[0] > edge and result.excess[0]) for result in results
        ]

    rows = [
        [name, *(f"{rate:.2f}" for rate in run.power(name, partial(trial, *case), 100))]
        for name, case in problems.bumps().items()
    ]
    return ["manifold", "`fssd_test`", "`me_test`, second sample"], rows


if __name__ == "__main__":
    study.main(
        __doc__, location_level, same_gaussian_level, recorded_location_level, location_power, bump_found
    )
