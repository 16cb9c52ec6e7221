"""The six tests and four problems of Jitkrittum, Szabó, Chwialkowski and Gretton (2016)."""

from dataclasses import replace
from functools import partial

import numpy as np

import manifoldstein as ms
from manifoldstein.kernels import median_distance
from scripts.problems import TWO_SAMPLE

ALPHA = 0.01
FIRST_COORDINATE = {"SG": (0, 1), "GMD": (1, 1), "GVD": (0, 2)}  # its mean and variance under Q


def quadratic_mmd(x, y, **options):
    """On half of the rows, as many as the other tests are left with."""
    return ms.mmd_test(x[len(x) // 2 :], y[len(y) // 2 :], **options)


def linear_mmd(x, y, **options):
    """The first half chooses the bandwidth with the most evidence."""
    test, half = partial(ms.mmd_test, linear=True, **options), len(x) // 2
    median = median_distance(ms.Euclidean(x.shape[1]), x[:half])
    kernels = [ms.GaussianKernel(share * median) for share in (1, 0.35, 0.12)]
    kernel = min(kernels, key=lambda each: test(x[:half], y[:half], kernel=each).pvalue)
    return test(x[half:], y[half:], kernel=kernel)


# The rows are known to be independent and not rounded, as the poster's tests assume.
TESTS = {
    name: partial(test, dependence="none", resolution=0)
    for name, test in {
        "ME-full": ms.me_test,
        "ME-grid": partial(ms.me_test, locations="random"),
        "SCF-full": ms.scf_test,
        "SCF-grid": partial(ms.scf_test, frequencies="random"),
        "MMD-quad": quadratic_mmd,
        "MMD-lin": linear_mmd,
    }.items()
}


def gaussian(mean, variance, d):
    def sample(n, rng):
        x = rng.standard_normal((n, d))
        x[:, 0] = mean + np.sqrt(variance) * x[:, 0]
        return x

    return sample


def against_n(problem, sizes, **options):
    """`sizes` count the tested points of each sample. As many again are for training."""
    totals = [2 * size for size in sizes]
    result = ms.power(*TWO_SAMPLE[problem], totals, tests=TESTS, two_sample=True, alpha=ALPHA, **options)
    return replace(result, values=result.values // 2)


def against_d(problem, dimensions, size, **options):
    p, q = partial(gaussian, 0, 1), partial(gaussian, *FIRST_COORDINATE[problem])
    return ms.power(
        p, q, 2 * size, values=dimensions, name="d", tests=TESTS, two_sample=True, alpha=ALPHA, **options
    )
