"""Bahadur slopes against series, closed forms, SciPy's quadrature and the decay of p-values."""

import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import manifoldstein as ms
from scripts.studies import papers_slopes as slopes
from scripts.studies.papers_slopes import KERNEL
from tests.cases import standard_errors

FLAT, PEAKED = ms.Uniform(ms.Circle()), ms.VonMises(1, 2)
UNIT = ms.GaussianKernel(1)


@pytest.mark.parametrize("name", slopes.OPERATORS)
@pytest.mark.parametrize("kappa", [0.5, 3, 20])
def test_the_circle_matches_the_bessel_series(name, kappa):
    signal, eigenvalues = slopes.circle_series(name, kappa)
    slope = ms.bahadur_slope(FLAT, ms.VonMises(3, kappa), operator=slopes.OPERATORS[name], kernel=KERNEL)
    assert float(slope) == pytest.approx(signal / eigenvalues.max(), rel=1e-6)


def test_the_linear_test_and_the_other_normalizer_match_the_series():
    signal, eigenvalues = slopes.circle_series("order 1", 2)
    mean_square = 2 * eigenvalues @ eigenvalues
    by_norm = ms.bahadur_slope(FLAT, PEAKED, kernel=KERNEL, normalizer="norm")
    ratio = ms.bahadur_efficiency(FLAT, PEAKED, test=("linear_ksd", "ksd"), kernel=KERNEL)
    assert by_norm.value == pytest.approx(signal / mean_square**0.5)
    assert ratio.slopes[0].value == pytest.approx(signal**2 / (2 * mean_square))
    assert ratio.value == pytest.approx(signal * eigenvalues.max() / (2 * mean_square))


def on_cylinder(twist):
    space = ms.Product(ms.Circle(), ms.Euclidean(1))
    return ms.Model(space, lambda x: np.cos(x[0]) - (x[1][:, 0] - twist * np.sin(x[0])) ** 2 / 2)


def expect(law, function):
    return integrate.quad_vec(lambda x: law.pdf(x) * function(x), -12, 12)[0]


def test_location_slopes_on_the_line_match_scipy():
    models, p, q = (ms.Normal([0], 1), ms.Normal([0.5], 1)), stats.norm(0), stats.norm(0.5)

    def bump(x):
        return np.exp(-((x - 1) ** 2) / 2)

    def stein(x):
        return (1 - 2 * x) * bump(x)

    def waves(x):  # about the centre of both samples
        return np.exp(-((x - 0.25) ** 2) / 2) * np.array([np.sin(2 * x - 0.5), np.cos(2 * x - 0.5)])

    def hotelling(f):
        means = [np.atleast_1d(expect(law, f)) for law in (p, q)]
        spread = sum(expect(law, lambda x: np.outer(f(x), f(x))) for law in (p, q))
        gap = means[0] - means[1]
        return gap @ np.linalg.solve(spread - sum(np.outer(mean, mean) for mean in means), gap)

    cases = [
        ("fssd", 1, [[1]], expect(q, stein) ** 2 / expect(p, lambda x: stein(x) ** 2)),
        ("me", 0, [[1]], hotelling(bump)),
        ("scf", 0, [[2]], hotelling(waves)),
    ]
    for test, operator, locations, wanted in cases:
        options = {"test": test, "operator": operator, "kernel": UNIT, "locations": locations}
        assert ms.bahadur_slope(*models, **options).value == pytest.approx(wanted, rel=1e-6)
        drawn = ms.bahadur_slope(*models, method="monte_carlo", rng=0, **options)
        assert abs(drawn.value - wanted) < 4 * drawn.standard_error < 0.4 * wanted


@pytest.mark.parametrize("test", ["fssd", "me", "scf"])
def test_trained_locations_can_be_given_back(test):
    trained = ms.bahadur_slope(FLAT, PEAKED, test=test)
    given = ms.bahadur_slope(FLAT, PEAKED, test=test, kernel=trained.kernel, locations=trained.locations)
    assert given.value == pytest.approx(trained.value)
    assert trained.value > 0.3


def test_monte_carlo_in_ten_dimensions_matches_the_closed_form():
    # Order 0 against N(0, I) with a Gaussian kernel: the top eigenfunctions are odd, one a coordinate.
    d, width = 10, 9.0
    a, b = 1 / 4, 1 / (2 * width)
    total = a + b + np.sqrt(a**2 + 2 * a * b)
    top = (2 * a / total) ** (d / 2) * b / total
    signal = 2 * (width / (width + 2)) ** (d / 2) * (1 - np.exp(-1 / (2 * (width + 2))))
    models = ms.Normal(np.zeros(d), 1), ms.Normal(np.eye(d)[0], 1)
    slope = ms.bahadur_slope(*models, operator=0, kernel=ms.GaussianKernel(3), draws=10_000, rng=0)
    assert "Monte Carlo" in slope.method
    assert abs(slope.value - signal / top) < 3 * slope.standard_error < 0.15 * slope.value


@pytest.mark.parametrize(
    "models",
    [
        (ms.Bingham(np.diag([0, 0, 1.0])), ms.Bingham(np.diag([0, 2, 1.0]))),
        (on_cylinder(0), on_cylinder(1.5)),
    ],
    ids=["axes", "cylinder"],
)
def test_quadrature_and_monte_carlo_agree(models):
    exact = ms.bahadur_slope(*models, method="quadrature")
    drawn = ms.bahadur_slope(*models, method="monte_carlo", draws=8000, rng=1)
    assert exact.standard_error < 1e-6
    assert abs(drawn.value - exact.value) < 4 * drawn.standard_error < 0.25 * exact.value


@pytest.mark.parametrize(("name", "order"), [("S²", 2), ("SO(3)", 1)])
def test_slopes_predict_the_decay_of_pvalues(name, order):
    alternative, rng = slopes.UNIFORM_AGAINST[name], np.random.default_rng(2)
    slope = ms.bahadur_slope(ms.Uniform(alternative.manifold), alternative, operator=order, kernel=KERNEL)
    sizes = [300, 1000]
    rates = np.diff([slopes.evidence(alternative, order, sizes, rng) for _ in range(8)])[:, 0] / np.diff(
        sizes
    )
    assert standard_errors(rates, slope.value) < 3
    assert rates.mean() == pytest.approx(slope.value, rel=0.1)


def test_the_far_tail_is_that_of_a_chi_square():
    assert slopes.log_tail(np.full(9, 2.0), 1000) == pytest.approx(stats.chi2.logsf(500, 9), abs=0.05)


def test_a_curve_prints_plots_and_pickles():
    curve = ms.efficiency_curve(FLAT, lambda kappa: ms.VonMises(0, kappa), [1, 5], name="κ", kernel=KERNEL)
    series = [[slopes.circle_series(f"order {order}", kappa) for order in (1, 2)] for kappa in (1, 5)]
    wanted = [a[0] / a[1].max() / (b[0] / b[1].max()) for a, b in series]
    assert_allclose(curve.plot().lines[0].get_ydata(), wanted)
    plt.close("all")
    assert f"κ = 5: {wanted[1]:.5g}" in repr(pickle.loads(pickle.dumps(curve)))
    assert json.loads(json.dumps(curve.to_dict()))["efficiencies"][0]["slopes"][1]["operator"] == "order 2"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.bahadur_slope(ms.VonMises, PEAKED), "null must be one model"),
        (lambda: ms.bahadur_slope(ms.Uniform(ms.Sphere(2)), PEAKED), "but the alternative on Circle"),
        (lambda: ms.bahadur_slope(FLAT, PEAKED, test="mmd"), "test must be one of"),
        (lambda: ms.bahadur_slope(FLAT, PEAKED, test="me", operator=1), "no operator but 0"),
        (lambda: ms.bahadur_slope(FLAT, PEAKED, test="fssd", normalizer="norm"), "normalizer"),
        (lambda: ms.bahadur_efficiency(FLAT, PEAKED, locations=[0.0]), "no locations"),
        (lambda: ms.bahadur_efficiency(FLAT, PEAKED, operators=(0, 1, 2)), "a pair"),
        (lambda: ms.bahadur_efficiency(PEAKED, PEAKED), "too near 0"),
        (lambda: ms.bahadur_slope(*[ms.Uniform(ms.Sphere(5))] * 2, method="quadrature"), "does not settle"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
