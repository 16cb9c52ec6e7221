"""The tests at locations beside autograd with L-BFGS, and MMD beside pted: python -m benchmarks.locations"""

from functools import partial

import autograd.numpy as anp
import numpy as np
from autograd import value_and_grad
from hyppo import kgof, ksample
from pted import pted
from scipy import optimize, stats
from threadpoolctl import threadpool_limits

import manifoldstein as ms
from benchmarks.timing import seconds
from scripts import problems
from scripts.study import write_table

LOCATIONS, TRIALS = 5, 20


def _gaussian(x, v, width):
    distance = anp.sum(x**2, axis=1)[:, None] - 2 * anp.dot(x, v.T) + anp.sum(v**2, axis=1)
    return anp.exp(-distance / (2 * width**2))


def _me_features(x, y, v, width):
    return _gaussian(x, v, width) - _gaussian(y, v, width)


def _scf_features(x, y, v, width):
    def waves(z):
        u = z / width
        phase, window = anp.dot(u, v.T), anp.exp(-anp.sum(u**2, axis=1) / 2)[:, None]
        return window * anp.hstack([anp.sin(phase), anp.cos(phase)])

    return waves(x) - waves(y)


def _fssd_features(x, scores, v, width):
    """Order 2, as fssd_test has it by default."""
    chords = x[:, None] - v
    distance = anp.sum(chords**2, axis=2) / width**2
    return anp.exp(-distance / 2) * (distance - x.shape[1] - anp.sum(chords * scores[:, None], axis=2))


def _moments(features):
    mean = anp.mean(features, axis=0)
    covariance = anp.dot((features - mean).T, features - mean) / len(features)
    return mean, covariance + anp.eye(len(mean)) / len(features)


def _whitened(features):
    mean, covariance = _moments(features)
    return anp.dot(mean, anp.linalg.solve(covariance, mean))


def _ratio(features):
    (mean, covariance), n = _moments(features), len(features)
    variance = 4 * anp.dot(mean, anp.dot(covariance, mean)) + 2 * anp.sum(covariance**2) / n
    return (anp.dot(mean, mean) - anp.trace(covariance) / n) / anp.sqrt(variance)


@threadpool_limits.wrap(limits=1)  # on products this small, BLAS threads slow it down several times
def baseline(features, criterion, x, y, rng):
    """Train on half of the rows from a random start, for at most 50 L-BFGS steps, and test on the rest."""
    half = len(x) // 2

    def unpack(theta):
        return anp.reshape(theta[1:], (LOCATIONS, -1)), anp.exp(theta[0])

    loss = value_and_grad(lambda theta: -criterion(features(x[:half], y[:half], *unpack(theta))))
    median = np.median(np.linalg.norm(x[:500] - x[500:1000], axis=1))
    start = np.r_[np.log(median), rng.standard_normal(LOCATIONS * x.shape[1])]
    options = {"maxiter": 50, "ftol": 0, "gtol": 0}
    theta = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    tested = features(x[half:], y[half:], *unpack(theta))
    if criterion is _whitened:
        return stats.chi2.sf(len(tested) * _whitened(tested), tested.shape[1])
    mean, covariance = _moments(tested)
    null = rng.chisquare(1, (999, len(mean))) @ np.linalg.eigvalsh(covariance)
    return (1 + np.sum(null >= len(tested) * mean @ mean)) / 1000


def _side_by_side(name, draw, ours, theirs, rng):
    times, rejections = np.zeros((2, TRIALS)), np.zeros((2, TRIALS))
    for trial in range(TRIALS):
        data = draw()
        for index, test in enumerate((ours, theirs)):
            pvalues = []
            times[index, trial] = seconds(lambda: pvalues.append(test(*data, rng)), 1)  # noqa: B023
            rejections[index, trial] = pvalues[0] <= 0.01
    fast, slow = np.median(times, axis=1)
    return [
        name,
        f"{fast:.3f}",
        f"{slow:.2f}",
        f"{slow / fast:.1f}×",
        "{:.2f} and {:.2f}".format(*rejections.mean(axis=1)),
    ]


def beside_hyppo(rng):
    """hyppo's ME and SCF train nothing and read the chi-square limit, so they do less than ours."""
    rows, kernel = [], ms.GaussianKernel(2)
    for n in (50, 1000, 100_000):
        (x, y), places = rng.standard_normal((2, n, 3)), rng.standard_normal((5, 3))
        model, peer_model = ms.Normal(np.zeros(3), 1), kgof.IsotropicNormal(np.zeros(3), 1)
        cases = {
            "FSSD": (
                partial(ms.fssd_test, x, model, operator=1, kernel=kernel, locations=places),
                partial(kgof.FSSD(peer_model, kgof.KGauss(4), places).test, x),
            ),
            "ME": (
                partial(ms.me_test, x, y, kernel=kernel, locations=places),
                partial(ksample.MeanEmbeddingTest().test, x, y),
            ),
            "SCF": (
                partial(ms.scf_test, x, y, frequencies=places),
                partial(ksample.SmoothCFTest().test, x, y),
            ),
        }
        if n <= 1000:
            cases["MMD"] = partial(ms.mmd_test, x, y, kernel=kernel), partial(ksample.MMD().test, x, y)
        for name, (ours, theirs) in cases.items():
            theirs()  # its first call compiles
            fast, slow = seconds(ours), seconds(theirs)
            rows.append(
                [f"{name}, n = {n:,}", f"{1e3 * fast:.3g}", f"{1e3 * slow:.4g}", f"{slow / fast:.2g}×"]
            )
    write_table("hyppo-speed", ["test, in R³", "ours, ms", "`hyppo`, ms", "ratio"], rows)


def main(rng):
    beside_hyppo(rng)
    model = ms.Normal(np.zeros(5), 1)

    def gvd():
        return [sampler(10_000, rng) for sampler in problems.TWO_SAMPLE["GVD"]]

    rows = [
        _side_by_side(
            "mFSSD, Laplace, n = 20,000, d = 5",
            lambda: [rng.laplace(scale=0.5**0.5, size=(20_000, 5))],
            lambda x, rng: ms.fssd_test(x, model, rng=rng).pvalue,
            lambda x, rng: baseline(_fssd_features, _ratio, x, -x, rng),
            rng,
        )
    ]
    for name, test, features in (("ME", ms.me_test, _me_features), ("SCF", ms.scf_test, _scf_features)):
        ours = partial(lambda test, x, y, rng: test(x, y, rng=rng).pvalue, test)
        rows.append(
            _side_by_side(
                f"{name}, GVD, 10,000 a sample", gvd, ours, partial(baseline, features, _whitened), rng
            )
        )
    x, y = rng.standard_normal((2, 2000, 3))
    fast = seconds(partial(ms.mmd_test, x, y, kernel=ms.GaussianKernel(2.2), rng=rng), 9)
    slow = seconds(partial(pted, x, y, permutations=1000))
    rows.append(
        [
            "one-kernel MMD, 2,000 a sample, d = 3",
            f"{fast:.3f}",
            f"pted: {slow:.2f}",
            f"{slow / fast:.1f}×",
            "",
        ]
    )
    write_table("location-speed", ["test", "ours, s", "baseline, s", "ratio", "power at α = 0.01"], rows)


if __name__ == "__main__":
    main(np.random.default_rng(2027))
