"""Coverage of the confidence regions, and level and power of the tests of means, symmetry and independence.

python -m scripts.studies.inference
"""

from functools import partial

import numpy as np
from joblib import parallel_config
from scipy import stats
from scipy.signal import lfilter
from scipy.spatial.distance import pdist, squareform
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts.study import main

SIZES, TRIALS, FEWER_TRIALS = (20, 200), 1000, 300
CIRCLE, SPHERE, AXES, ROTATIONS = ms.Circle(), ms.Sphere(2), ms.Projective(2), ms.SpecialOrthogonal(3)
LINE, POLE, EAST = ms.Euclidean(1), np.array([0.0, 0, 1]), np.array([1.0, 0, 0])
KENT = ms.Kent(POLE, 30, 10, EAST)


def fisher(kappa, degrees=0):
    angle = np.radians(degrees)
    return ms.VonMisesFisher([np.sin(angle), 0, np.cos(angle)], kappa)


def about_pole(offsets):
    return ms.Sphere(2).project(np.column_stack([offsets, np.ones(len(offsets))]))


def in_groups(n, rng, columns=2):
    """Normal offsets in groups of two (n = 20) or ten rows, which share half of their variance."""
    labels = np.arange(n) // (2 if n < 100 else 10)
    return (rng.normal(size=(n, columns))[labels] + rng.normal(size=(n, columns))) / np.sqrt(2), labels


def in_series(n, rng, columns=2):
    """Normal offsets with a lag-1 correlation of 0.6."""
    return lfilter([0.8], [1, -0.6], rng.normal(size=(n + 50, columns)), axis=0)[50:]


def grouped_directions(n, rng):
    offsets, labels = in_groups(n, rng)
    return about_pole(0.2 * offsets), labels


# Coverage.


def _of_model(model):
    return lambda n, rng: (model.sample(n, rng), None)


def _best_fit(family, draw):
    """The member that fits the population best."""
    fit = family.fit(draw(400_000, np.random.default_rng(0))[0])
    return {"mu": POLE if np.ndim(fit.mu) else 0.0, "kappa": fit.kappa}


def coverage_problems():
    exact = {
        "von Mises, κ = 2": ms.VonMises(0, 2),
        "Fisher, κ = 20": fisher(20),
        "Kent, κ = 30, β = 10": KENT,
        "Watson, κ = 8": ms.Watson(POLE, 8),
        "Bingham, diag(-12, -5, 0)": ms.Bingham(np.diag([-12.0, -5, 0])),
        "matrix Fisher, diag(9, 6, 3)": ms.MatrixFisher(np.diag([9.0, 6, 3])),
    }
    for name, model in exact.items():
        modes = {ms.Bingham: {"mode": POLE}, ms.MatrixFisher: {"mode": np.eye(3)}}
        yield name, type(model), _of_model(model), model.parameters | modes.get(type(model), {})
    rough = {
        "von Mises, for wrapped Cauchy data (ρ = 0.7)": (ms.VonMises, _of_model(ms.WrappedCauchy(0, 0.7))),
        "Fisher, for data with a fifth at κ = 5 and the rest at 50": (
            ms.VonMisesFisher,
            _of_model(ms.Mixture([fisher(50), fisher(5)], [0.8, 0.2])),
        ),
        "Fisher, for Kent data": (ms.VonMisesFisher, _of_model(KENT)),
        "Fisher, in groups": (ms.VonMisesFisher, grouped_directions),
    }
    for name, (family, draw) in rough.items():
        yield name, family, draw, _best_fit(family, draw)


def _covers(family, draw, truth, n, rng):
    x, groups = draw(n, rng)
    regions = ms.confidence(x, family, groups=groups, rng=rng)
    first = next(iter(truth))
    cone = [regions[first].contains(truth[first], "cone")] if isinstance(regions[first], ms.Cone) else []
    return [regions[name].contains(value) for name, value in truth.items()] + cone


def confidence_coverage(study):
    rows = []
    for name, family, draw, truth in coverage_problems():
        cells = []
        for n in SIZES:
            rates = study.run(f"{name} {n}", partial(_covers, family, draw, truth, n), TRIALS).mean(axis=0)
            labels = [*(f"`{key}`" for key in truth), "the cone"]
            cells.append(", ".join(f"{key} {rate:.3f}" for key, rate in zip(labels, rates, strict=False)))
        print(name, *cells, sep="\n  ", flush=True)
        rows.append([name, *cells])
    return ["family and data", *(f"n = {n}" for n in SIZES)], rows


# Level.


def _levels(study, main_problems, others):
    rows = []
    for problems, trials in [(main_problems, TRIALS), (others, FEWER_TRIALS)]:
        for name, trial in problems.items():
            rates = [study.power(f"{name} {n}", partial(trial, n), trials) for n in SIZES]
            rows.append([name, f"{trials:,}", *(f"{rate:.3f}" for rate in rates)])
    return ["data", "trials", *(f"n = {n}" for n in SIZES)], rows


def _samples(test, manifold, *models, **options):
    def trial(n, rng):
        return test(*(each.sample(n, rng) for each in models), manifold=manifold, rng=rng, **options).pvalue

    return trial


def grouped_samples(test, count):
    def trial(n, rng):
        samples, groups = zip(*(grouped_directions(n, rng) for _ in range(count)), strict=True)
        return test(*samples, manifold=SPHERE, groups=groups, rng=rng).pvalue

    return trial


def unequal_sizes(n, rng):
    return ms.mean_test(
        fisher(10).sample(n, rng), fisher(40).sample(3 * n, rng), manifold=SPHERE, rng=rng
    ).pvalue


def mean_level(study):
    of, matrix = partial(_samples, ms.mean_test), ms.MatrixFisher(np.diag([9.0, 6, 3]))
    return _levels(
        study,
        {
            "a stated mean, Kent": of(SPHERE, KENT, mean=POLE),
            "Fisher, κ = 10 and 40": of(SPHERE, fisher(10), fisher(40)),
        },
        {
            "the same, with 3n rows at κ = 40": unequal_sizes,
            "three samples of angles, κ = 1.5, 3 and 6": of(
                CIRCLE, *(ms.VonMises(1, k) for k in (1.5, 3, 6))
            ),
            "axes, Watson and Bingham": of(AXES, ms.Watson(POLE, 20), ms.Bingham(np.diag([-12.0, -5, 0]))),
            "rotations, F and 4F": of(ROTATIONS, matrix, ms.MatrixFisher(4 * matrix.F)),
            "directions in groups": grouped_samples(ms.mean_test, 2),
        },
    )


def samples_level(study):
    return _levels(
        study, {"three samples of angles": _samples(ms.mmd_test, CIRCLE, *[ms.VonMises(0, 2)] * 3)}, {}
    )


def symmetric(kind, manifold, model, axis=None):
    def trial(n, rng):
        return ms.symmetry_test(model.sample(n, rng), kind, manifold=manifold, axis=axis, rng=rng).pvalue

    return trial


def symmetry_level(study):
    return _levels(
        study,
        {
            "antipodal, Bingham": symmetric(
                "antipodal", SPHERE, ms.FisherBingham(POLE, 0, np.diag([-6, -2, 0]))
            ),
            "reflective, estimated axis, von Mises": symmetric("reflective", CIRCLE, ms.VonMises(1, 2)),
            "rotational, estimated axis, Fisher": symmetric("rotational", SPHERE, fisher(10)),
        },
        {
            "reflective, given axis, von Mises": symmetric("reflective", CIRCLE, ms.VonMises(1, 2), 1),
            "reflective, estimated axis, wrapped Cauchy": symmetric(
                "reflective", CIRCLE, ms.WrappedCauchy(1, 0.7)
            ),
            "rotational, given axis, Fisher": symmetric("rotational", SPHERE, fisher(10), POLE),
            "rotational, estimated axis, a girdle of axes": symmetric(
                "rotational", AXES, ms.Watson(POLE, -10)
            ),
        },
    )


def angle_and_direction(n, rng):
    x, y = rng.vonmises(0, 2, n), fisher(5).sample(n, rng)
    return ms.independence_test(x, y, manifolds=(CIRCLE, SPHERE), rng=rng).pvalue


def rotation_and_number(n, rng):
    x, y = Rotation.random(n, rng), rng.standard_t(2, n)
    return ms.independence_test(x, y, rng=rng).pvalue


def grouped_angles(n, rng):
    offsets, labels = in_groups(n, rng)
    return ms.independence_test(*offsets.T, manifolds=(CIRCLE, CIRCLE), groups=labels, rng=rng).pvalue


def two_series(n, rng):
    try:
        return ms.independence_test(*in_series(n, rng).T, manifolds=(CIRCLE, CIRCLE), rng=rng).pvalue
    except ms.TooFewStretches:
        return np.nan


def independence_level(study):
    return _levels(
        study,
        {"an angle and a direction": angle_and_direction},
        {
            "a rotation and a heavy-tailed number": rotation_and_number,
            "two angles, in groups": grouped_angles,
            "two series of angles, with a lag-1 correlation of 0.6": two_series,
        },
    )


# Power, beside peers that are written from their definitions.


def watson_f(x, y):
    """Watson's (1956) test for two samples from Fisher laws of one concentration."""
    n = len(x) + len(y)
    apart, pooled = sum(np.linalg.norm(z.sum(axis=0)) for z in (x, y)), np.linalg.norm(x.sum(0) + y.sum(0))
    return stats.f.sf((n - 2) * (apart - pooled) / (n - apart), 2, 2 * (n - 2))


def _both_mean_tests(n, kappa, degrees, rng):
    x, y = fisher(kappa).sample(n, rng), fisher(kappa, degrees).sample(n, rng)
    return ms.mean_test(x, y, manifold=SPHERE, rng=rng).pvalue, watson_f(x, y)


def mean_power(study):
    rows = []
    for n, kappa, degrees in [(10, 30, 14), (20, 10, 16), (20, 50, 7), (20, 50, 9), (200, 10, 5)]:
        rates = study.power(
            f"means {n} {kappa} {degrees}", partial(_both_mean_tests, n, kappa, degrees), TRIALS
        )
        rows.append([n, kappa, f"{degrees}°", *(f"{rate:.3f}" for rate in rates)])
    return ["n, each", "κ", "angle", "`mean_test`", "Watson's F"], rows


def _by_permutation(left, right, rng):
    """For the statistic Σ leftᵢⱼ·rightᵢⱼ."""
    orders = [np.arange(len(left)), *(rng.permutation(len(left)) for _ in range(199))]
    values = np.array([np.vdot(left, right[order][:, order]) for order in orders])
    return np.mean(values >= values[0]), np.mean(np.abs(values) >= abs(values[0]))


def distance_correlation(x, y, rng):
    """Székely, Rizzo and Bakirov (2007), on the embedded points."""
    a, b = (squareform(pdist(z)) for z in (x, y))
    return _by_permutation(a - a.mean(0) - a.mean(1)[:, None] + a.mean(), b, rng)[0]


def jupp_mardia(x, y, rng):
    """The sum of the squared canonical correlations. For an angle and a number it is Mardia's (1976) R²."""
    a, b = (np.linalg.qr(z - z.mean(axis=0))[0] for z in (x, y))
    return _by_permutation(a @ a.T, b @ b.T, rng)[0]


def fisher_lee(x, y, rng):
    """Σ sin(xᵢ - xⱼ) sin(yᵢ - yⱼ), of Fisher and Lee (1983)."""
    return _by_permutation(np.sin(x - x[:, None]), np.sin(y - y[:, None]), rng)[1]


def jammalamadaka_sarma(x, y, rng):
    """The correlation of the sines about the mean directions, of Jammalamadaka and Sarma (1988)."""
    a, b = (np.sin(z - stats.circmean(z)) for z in (x, y))
    return np.mean(np.abs(np.r_[a @ b, rng.permuted(np.tile(b, (199, 1)), axis=1) @ a]) >= abs(a @ b))


def _link(kappa, function):
    def draw(n, rng):
        x = rng.vonmises(0, kappa, n)
        return x, function(x, rng)

    return draw


LINKS = {  # x is von Mises of the stated concentration
    "y = x + noise, x uniform": (CIRCLE, _link(0, lambda x, rng: x + rng.vonmises(0, 0.7, len(x)))),
    "y = x/3 + noise, κ = 2": (CIRCLE, _link(2, lambda x, rng: x / 3 + rng.vonmises(0, 2.5, len(x)))),
    "y = -x/3 + noise, κ = 10": (CIRCLE, _link(10, lambda x, rng: -x / 3 + rng.vonmises(0, 10, len(x)))),
    "y = 2x + noise, x uniform": (CIRCLE, _link(0, lambda x, rng: 2 * x + rng.vonmises(0, 1.2, len(x)))),
    "y = cos x + noise, κ = 2": (CIRCLE, _link(2, lambda x, rng: np.cos(x) + rng.vonmises(0, 1.8, len(x)))),
    "the spread of y follows x": (CIRCLE, _link(0, lambda x, rng: rng.vonmises(0, np.exp(1 + np.cos(x))))),
    "a number, cos x + noise": (LINE, _link(0, lambda x, rng: np.cos(x) + rng.normal(0, 1.7, len(x)))),
    "a number, cos 3x + noise": (LINE, _link(0, lambda x, rng: np.cos(3 * x) + rng.normal(0, 0.8, len(x)))),
}


def _all_independence_tests(space, draw, rng):
    x, y = draw(50, rng)
    own = ms.independence_test(x, y, manifolds=(CIRCLE, space), rng=rng).pvalue
    embedded = CIRCLE.embed(x), space.embed(y)
    pvalues = [own, distance_correlation(*embedded, rng), jupp_mardia(*embedded, rng)]
    return pvalues + ([fisher_lee(x, y, rng), jammalamadaka_sarma(x, y, rng)] if space == CIRCLE else [])


def independence_power(study):
    rates = {
        name: study.power(name, partial(_all_independence_tests, *link), FEWER_TRIALS)
        for name, link in LINKS.items()
    }
    own = list(rates.values())
    rates["mean, for two angles"] = np.mean([each for each in own if len(each) == 5], axis=0)
    rates["mean of all"] = np.mean([each[:3] for each in own], axis=0)
    rows = [
        [name, *(f"{rate:.2f}" for rate in each), *[""] * (5 - len(each))] for name, each in rates.items()
    ]
    peers = ["distance correlation", "Jupp-Mardia", "Fisher-Lee", "Jammalamadaka-Sarma"]
    return ["link", "`independence_test`", *peers], rows


if __name__ == "__main__":
    tables = confidence_coverage, mean_level, mean_power, samples_level, symmetry_level
    with parallel_config(backend="sequential"):
        main(__doc__, *tables, independence_level, independence_power)
