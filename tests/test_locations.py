"""mFSSD, ME, SCF and MMD."""

import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist, pdist

import manifoldstein as ms
from manifoldstein.features.locations import Centred, Chords, frequency_features
from manifoldstein.locations.criteria import Criterion
from manifoldstein.stein.operators import as_operator
from scripts import problems
from tests.cases import NAMES, all_models, assert_level, pvalues

SPHERE = ms.VonMisesFisher([0, 0, 1], 5)
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(300, 3)), RNG.normal(size=(190, 3)) * [1.8, 1, 1]
every_two_sample_test = pytest.mark.parametrize("test", [ms.me_test, ms.scf_test, ms.mmd_test])


def assert_gradient(features, criterion, vectors, width):
    values, backward = features(vectors, width)
    by_vector, by_width = backward(criterion(values)[1])
    move = np.random.default_rng(1).normal(size=vectors.shape)
    ends = [criterion(features(vectors + t * move, width * np.exp(0.7 * t))[0])[0] for t in (1e-6, -1e-6)]
    assert np.sum(by_vector * move) + 0.7 * by_width == pytest.approx(np.subtract(*ends) / 2e-6, rel=1e-4)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("operator", [0, 1, 2, ms.ChartOperator()], ids=str)
def test_gradients_match_differences(name, operator):
    model, stein, rng = all_models(1)[name], as_operator(operator), np.random.default_rng(0)
    points = model.draw(60, rng)
    rows = Centred(
        stein.coefficients(model.manifold, points, model.score_at(points)), stein.degree, np.zeros(1)
    )
    criterion = Criterion(60 if stein.degree else 25, rng.normal(size=(60, 2)), whitened=not stein.degree)

    def features(vectors, width):
        return Chords(rows, vectors).features(ms.GaussianKernel(width), width)

    assert_gradient(features, criterion, rows.position[:3] + 0.1, 1.5)


@pytest.mark.parametrize("paired", [False, True])
def test_frequency_gradients_match_differences(paired):
    criterion = Criterion(150, np.empty((300, 0)), whitened=True, paired=paired)
    assert_gradient(partial(frequency_features, X), criterion, Y[:4], 2.0)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("order", [1, 2])
def test_features_have_mean_zero_under_the_model(name, order):
    model = all_models(2)[name]
    x, locations = model.sample(3000, rng=0), model.sample(3, rng=1)
    assert (
        ms.fssd_test(x, model, operator=order, locations=locations, kernel=ms.IMQKernel(1), rng=0).pvalue
        > 1e-3
    )


def test_the_fssd_statistic_is_the_textbook_s():
    v, chords = Y[:2], X[:, None] - Y[:2]
    features = np.exp(-np.sum(chords**2, axis=2, keepdims=True) / 8) * (-X[:, None] - chords / 4)
    result = ms.fssd_test(
        X, ms.Normal(np.zeros(3), 1), operator=1, locations=v, kernel=ms.GaussianKernel(2), rng=0
    )
    assert result.statistic == pytest.approx(300 * np.mean(features.mean(axis=0) ** 2), rel=1e-5)


def test_the_me_statistic_is_hotelling_s_on_all_rows_of_both_samples():
    first, second = (np.exp(-cdist(z, X[:2], "sqeuclidean") / 2) for z in (X, Y))
    gap, n = first.mean(axis=0) - second.mean(axis=0), 300 * 190 / 490
    covariance = np.cov(np.vstack([first, second]).T, bias=True) + np.eye(2) / n
    result = ms.me_test(X, Y, locations=X[:2], kernel=ms.GaussianKernel(1), rng=0)
    assert result.statistic == pytest.approx(n * gap @ np.linalg.solve(covariance, gap))


def test_mmd_agrees_with_a_direct_permutation_test():
    x, y = X[:40], Y[:25]
    gram = np.exp(-cdist(*[np.vstack([x, y])] * 2, "sqeuclidean") / 2)

    def statistic(first, second):
        weights = np.zeros(65)
        weights[first], weights[second] = 1 / 40, -1 / 25
        return 40 * 25 / 65 * weights @ gram @ weights

    expected = stats.permutation_test(
        (np.arange(40), np.arange(40, 65)), statistic, alternative="greater", rng=0
    )
    result = ms.mmd_test(x, y, kernel=ms.GaussianKernel(1), rng=0)
    assert result.statistic == pytest.approx(expected.statistic)
    assert result.pvalue == pytest.approx(expected.pvalue, abs=4 * np.sqrt(0.25 / 900))


def test_linear_mmd_estimates_the_closed_form():
    x, y = np.random.default_rng(0).normal([[0], [1]], 1, (2, 40_000))
    result = ms.mmd_test(x, y, kernel=ms.GaussianKernel(1), linear=True, rng=0)
    assert result.statistic == pytest.approx(
        2 / np.sqrt(3) * (1 - np.exp(-1 / 6)), abs=4 * 0.7 / np.sqrt(20_000)
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("test", [ms.fssd_test, ms.me_test, ms.scf_test])
def test_every_manifold_gives_distinct_locations_on_it(name, test):
    model = all_models(2)[name]
    result = test(model.sample(60, rng=0), model, n_locations=3, rng=0)
    assert_allclose(model.manifold.check(result.locations), model.manifold.pack(result.locations), atol=1e-9)
    assert pdist(model.manifold.embed(result.locations)).min() > 0.3 * result.kernel.bandwidth
    assert result.pvalue > 1e-3 and (np.diff(np.abs(result.z_scores)) <= 0).all()
    assert json.dumps(pickle.loads(pickle.dumps(result)).to_dict()) == json.dumps(result.to_dict())


@pytest.mark.parametrize("name", problems.bumps())
@pytest.mark.parametrize("test", [ms.fssd_test, ms.me_test])
def test_the_first_location_is_an_excess_in_the_bump(name, test):
    model, bump = problems.bumps()[name]
    result = test(ms.Mixture([model, bump], [0.92, 0.08]).sample(1000, rng=0), model, rng=0)
    assert result.pvalue < 0.01 and result.excess[0] and result.ratios[0] > 1
    assert bump.log_density(result.locations[:1]) > np.quantile(
        bump.log_density(bump.sample(999, rng=0)), 0.01
    )


def test_a_hole_is_a_deficit():
    x = SPHERE.sample(1500, rng=0)
    result = ms.me_test(x[x[:, 2] < 0.98], SPHERE, rng=0)
    assert result.locations[0, 2] > 0.98 and not result.excess[0] and "too few" in str(result)


def test_order_zero_is_me():
    x = SPHERE.sample(80, rng=0)
    assert ms.fssd_test(x, SPHERE, operator=0, rng=0).to_dict() == ms.me_test(x, SPHERE, rng=0).to_dict()


def test_a_model_that_cannot_be_sampled_gives_no_signs():
    result = ms.fssd_test(X, ms.Model(ms.Euclidean(3), score=lambda x: 1 - x), rng=0)
    assert result.pvalue < 0.01 and result.excess is None


def sphere_pair(rng, n, m):
    return SPHERE.sample(n, rng), SPHERE.sample(m, rng)


def matched(rng):
    return rng.normal(size=(60, 2)) + 0.3 * rng.normal(size=(2, 60, 2))


LEVEL_CASES = {
    "mFSSD, fitted": lambda rng: ms.fssd_test(SPHERE.sample(40, rng), ms.VonMisesFisher, rng=rng),
    "ME, unequal": lambda rng: ms.me_test(*sphere_pair(rng, 900, 20), manifold=ms.Sphere(2), rng=rng),
    "ME, paired": lambda rng: ms.me_test(*matched(rng), paired=True, rng=rng),
    "SCF, grid": lambda rng: ms.scf_test(*sphere_pair(rng, 30, 30), frequencies="random", rng=rng),
    "MMD": lambda rng: ms.mmd_test(*sphere_pair(rng, 15, 40), rng=rng),
    "linear MMD": lambda rng: ms.mmd_test(*sphere_pair(rng, 90, 60), linear=True, rng=rng),
}


@pytest.mark.parametrize("case", LEVEL_CASES)
def test_level(case):
    assert_level(pvalues(LEVEL_CASES[case], 100))


@every_two_sample_test
def test_pairing_finds_a_shift_that_is_small_beside_the_spread(test):
    y = X + 0.03 + 0.05 * np.random.default_rng(0).normal(size=X.shape)
    assert test(X, y, paired=True, rng=0).pvalue < 0.01 < test(X, y, rng=0).pvalue


@every_two_sample_test
def test_a_sample_paired_with_itself_does_not_differ(test):
    assert test(X, X, paired=True, rng=0).pvalue == 1


@every_two_sample_test
def test_rounding_one_sample_is_no_difference(test):
    x, y = np.split(ms.VonMises(0, 1).sample(3000, rng=0), 2)
    assert test(problems.rounded(x, 45), y, manifold=ms.Circle(), rng=0).pvalue > 0.01


@every_two_sample_test
@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-6)])
def test_euclidean_units_do_not_matter(test, shift, scale):
    expected, moved = test(X, Y, rng=0), test(shift + scale * X, shift + scale * Y, rng=0)
    assert (moved.statistic, moved.pvalue) == pytest.approx((expected.statistic, expected.pvalue), rel=1e-3)
    if test is not ms.mmd_test:
        assert_allclose((moved.locations - shift) / scale, expected.locations, atol=1e-5)


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-6)])
def test_euclidean_units_do_not_matter_to_fssd(shift, scale):
    expected, moved = (ms.fssd_test(z, ms.Normal, rng=0) for z in (Y, shift + scale * Y))
    assert moved.pvalue == pytest.approx(expected.pvalue, abs=0.01)
    assert_allclose((moved.locations - shift) / scale, expected.locations, atol=1e-5)


@pytest.mark.parametrize("test", [ms.me_test, ms.scf_test])
def test_the_column_that_differs_ranks_first(test):
    x, y = (
        pd.DataFrame(draw(10_000, np.random.default_rng(seed))).add_prefix("c")
        for seed, draw in enumerate(problems.TWO_SAMPLE["GVD"])
    )
    result = test(x, y, rng=0)
    assert result.pvalue < 0.01 and result.ranking[0][0] == "c0"


@pytest.mark.parametrize("turned", [False, True])
def test_me_finds_one_narrow_direction_among_forty(turned):
    rng = np.random.default_rng(5)
    turn = stats.ortho_group.rvs(40, random_state=rng) if turned else np.eye(40)
    for _ in range(3):
        x, y = rng.normal(size=(2, 6000, 40))
        assert ms.me_test(x, y * np.r_[0.7, np.ones(39)] @ turn, rng=rng).pvalue < 1e-3


def test_me_finds_the_telling_column_among_sparse_counts():
    rng = np.random.default_rng(0)
    x, y = rng.poisson(rng.exponential(0.1, 300), (2, 90, 300))
    x[:, 7] += rng.poisson(3, 90)
    result = ms.me_test(x, y, rng=0)
    assert result.pvalue < 0.01 and result.ranking[0][0] == "x[7]"
    assert not any("rounded differently" in note for note in result.notes)


def test_scf_finds_the_blobs():
    rng = np.random.default_rng(0)
    assert ms.scf_test(*(draw(1000, rng) for draw in problems.TWO_SAMPLE["Blobs"]), rng=0).pvalue < 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.me_test(X, Y, paired=True), "same number of rows"),
        (lambda: ms.me_test(X, Y[:, :2]), r"shape \(n, 3\)"),
        (lambda: ms.me_test(X[:9], Y), "Too few points: 9"),
        (lambda: ms.me_test(X, Y, groups=np.arange(300)), "tuple"),
        (lambda: ms.me_test(X, Y, n_locations=0), "at least 1"),
        (lambda: ms.me_test(X, Y, locations="best"), "'random'"),
        (lambda: ms.me_test(pd.DataFrame(X), pd.DataFrame(Y)[[2, 1, 0]]), "different orders"),
        (lambda: ms.scf_test(X, Y, frequencies=np.ones((2, 2))), "frequencies must have shape"),
        (lambda: ms.fssd_test(X, Y), "use me_test"),
        (lambda: ms.fssd_test(SPHERE.sample(20), SPHERE, locations=[[0, 0, 2]]), "length 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_power_bound_is_void_and_then_rises_to_one():
    def bound(n):
        return ms.me_power_bound(0.5 * n, n, n_locations=1, regularizer=n**-0.25, precision_norm=1)

    values = [bound(10**power) for power in range(2, 15)]
    assert values[0] == 0 and values == sorted(values) and values[-1] > 0.999
    # For large n the second term decides, and tends to 2·exp(-γ²·(λ/n)²·n/(288·4²·4)).
    assert bound(10**11) == pytest.approx(1 - 2 * np.exp(-(10**5.5) * 0.25 / 18432), abs=0.02)
