"""A user's own operator, manifold and kernel, the check of Stein's identity, and regions."""

import numpy as np
import pytest
from scipy import stats

import manifoldstein as ms
from scripts.problems import NORTH, unit
from scripts.studies import space_problems as problems
from scripts.studies.space_problems import KillingOperator, RationalKernel

TILTED = ms.VonMisesFisher(unit([1, 2, 2]), 2)
CASES = problems.cases()


class SlidesOperator(ms.SteinOperator):
    """Eq. (2) of Xu and Matsuda's slides, gⁱʲ∂ᵢ∂ⱼf + gⁱʲ∂ⱼf ∂ᵢlog(pJ), in the stereographic chart.

    There gⁱʲ = δⁱʲ(1 + |θ|²)²/4 and J = 1/g¹¹. If `mended`, it has the term (∂ᵢgⁱʲ)∂ⱼf too.
    """

    degree = 2

    def __init__(self, mended):
        self.mended = mended

    def coefficients(self, manifold, points, scores):
        def point(theta):
            square = np.sum(theta**2, axis=1, keepdims=True)
            return np.hstack([2 * theta, 1 - square]) / (1 + square)

        theta = points[:, :2] / (1 + points[:, 2:])
        scale = 1 + np.sum(theta**2, axis=1, keepdims=True)
        inverse, step = scale**2 / 4, 1e-4 * np.sqrt(scale)
        ahead, back = (np.stack([point(theta + s * step * e) for e in np.eye(2)], 1) for s in (1, -1))
        first = (ahead - back) / (2 * step[:, None])
        second = (ahead + back - 2 * points[:, None]).sum(axis=1) / step**2
        slope = np.einsum("nid,nd->ni", first, scores) - 4 * theta / scale
        flow = inverse * slope + self.mended * scale * theta
        fields = inverse[:, None] * first.swapaxes(1, 2) @ first
        return ms.Fields(points, fields, inverse * second + np.einsum("ni,nid->nd", flow, first))


@pytest.mark.parametrize("operator", [0, 1, 2, ms.ChartOperator(), KillingOperator()], ids=repr)
@pytest.mark.parametrize("cut", [False, True])
def test_valid_operators_pass(operator, cut):
    model = CASES["hemisphere, given vMF"][0] if cut else TILTED
    assert ms.check_stein_identity(model, operator=operator, rng=0)


def test_the_slides_second_order_fails_in_the_stereographic_chart():
    model = ms.VonMisesFisher(unit([1, 0, 3]), 8)
    for x in (None, model.sample(5000, rng=0)):
        check = ms.check_stein_identity(model, operator=SlidesOperator(mended=False), x=x, rng=0)
        assert not check and "FAILED" in repr(check) and check.defect > 1.5 * check.tolerance
        assert ms.check_stein_identity(model, operator=SlidesOperator(mended=True), x=x, rng=0)


def test_killing_fields_run_through_every_test():
    killing, wrong = KillingOperator(), ms.VonMisesFisher(NORTH, 2)
    x = TILTED.sample(300, rng=1)
    for test in (ms.ksd_test, ms.fssd_test):
        assert test(x, wrong, operator=killing, rng=0).pvalue < 0.001
        assert test(x, TILTED, operator=killing, rng=0).pvalue > 0.01
    flat, options = ms.Uniform(ms.Sphere(2)), {"kernel": ms.VonMisesKernel(1)}
    # Under the uniform law h is -Δk, so it has the eigenvalues l(l + 1)·kₗ where order 0 has kₗ.
    degree = np.arange(1, 20)
    nodes, weights = np.polynomial.legendre.leggauss(60)
    legendre = np.polynomial.legendre.legvander(nodes, 19).T[1:] * weights
    spectrum, moments = legendre @ np.exp(nodes), legendre @ np.exp(2 * nodes)
    killed, plain = (
        (2 * degree + 1) * values @ moments**2 / values.max()
        for values in (degree * (degree + 1) * spectrum, spectrum)
    )
    found = ms.bahadur_efficiency(flat, TILTED, operators=(killing, 0), **options)
    assert found.value == pytest.approx(killed / plain, rel=1e-6)


def test_own_draws_show_a_metric_that_is_not_theirs():
    model, by_area, (_, stretched) = CASES["ellipsoid"]
    rng = np.random.default_rng(2)
    assert ms.check_stein_identity(model, x=by_area(8000, rng), rng=0)
    assert not ms.check_stein_identity(model, x=stretched(8000, rng), rng=0)


def test_a_wrong_sampler_and_a_jump_fail():
    lying = ms.Model(ms.Sphere(2), lambda x: 3 * x[:, 2], sampler=ms.VonMisesFisher(NORTH, 2).sample)
    assert not ms.check_stein_identity(lying, operator=0, rng=0)
    jumping = ms.Model(ms.Circle(), lambda x: 2.0 * (np.sin(x) > 0), score=np.zeros_like)
    assert not ms.check_stein_identity(jumping, draws=5000, rng=0)


def test_an_own_kernel_is_checked_and_runs_through_every_test():
    class Slipped(RationalKernel):
        def profile(self, distance, order):
            return super().profile(distance, order) * (1 + (order == 4))

    class Indefinite(ms.Kernel):
        def profile(self, distance, order):
            return np.cos(distance + order * np.pi / 2)

    assert ms.check_stein_identity(TILTED, operator=2, kernel=RationalKernel(), rng=0)
    assert "order 4 is not" in repr(ms.check_stein_identity(TILTED, operator=2, kernel=Slipped(), rng=0))
    assert "not positive" in repr(ms.check_stein_identity(TILTED, kernel=Indefinite(), rng=0))
    x, wrong = TILTED.sample(300, rng=3), ms.VonMisesFisher(NORTH, 2)
    for test in (ms.ksd_test, ms.fssd_test, ms.me_test, ms.mmd_test):
        runs = [
            [test(x, m, kernel=RationalKernel(), rng=s).pvalue for m in (wrong, TILTED)] for s in range(3)
        ]
        pvalues = np.median(runs, axis=0)
        assert pvalues[0] < 0.002 and pvalues[1] > 0.01


@pytest.mark.parametrize(
    ("region", "log_density", "law"),
    [
        (ms.Region.arc(2, 4.5), lambda x: -((x % (2 * np.pi) - 3) ** 2) / 2, stats.truncnorm(-1, 1.5, 3)),
        (ms.Region.box(0, np.inf), lambda x: -x[:, 0], stats.expon()),
        (ms.Region(ms.Euclidean(1), lambda x: 1 - x**2), lambda x: -(x**2) / 2, stats.truncnorm(-1, 1)),
    ],
    ids=["arc", "half line", "own edge"],
)
@pytest.mark.parametrize("order", [1, 2])
def test_regions_keep_the_identity_on_scipys_draws(region, log_density, law, order):
    model, x = ms.Model(region, log_density), law.rvs(5000, random_state=4)
    assert ms.check_stein_identity(model, operator=order, x=x, rng=0)
    assert not ms.check_stein_identity(ms.Model(region, lambda x: 2 * log_density(x)), x=x, rng=0)


def test_a_band_keeps_the_identity():
    band = ms.truncate(TILTED, ms.Region.band(unit([0, 1, 1]), 0.5, 1.5))
    x = stats.vonmises_fisher.rvs(TILTED.mu, 2, 10_000, random_state=5)
    angles = np.arccos(x @ unit([0, 1, 1]))
    x = x[(angles > 0.5) & (angles < 1.5)]
    assert ms.check_stein_identity(band, x=x, rng=0)
    assert not ms.check_stein_identity(TILTED, x=x, rng=0)


@pytest.mark.parametrize("test", [ms.ksd_test, ms.fssd_test])
def test_a_cut_that_was_not_declared_is_refused(test):
    x = problems.hemisphere_sampler(3)(100, np.random.default_rng(6))
    cut = ms.Model(ms.Sphere(2), lambda x: np.where(x[:, 2] > 0, 3 * x @ problems.LOW_MODE, -np.inf))
    with pytest.raises(ValueError, match="Declare a cut as a Region"):
        test(x, cut, rng=0)
