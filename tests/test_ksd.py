"""ksd_test: its routes, its result, its level and its power."""

import json
import pickle

import numpy as np
import pytest
from scipy import stats

import manifoldstein as ms
from benchmarks.timing import textbook_test
from scripts import problems
from tests.cases import NAMES, all_models, assert_level, assert_uniform, pvalues

SPHERE, MISFITS = problems.misfit_panels()["S²"]
KERNEL = ms.GaussianKernel(0.8)


@pytest.mark.parametrize(
    ("model", "bandwidth", "route"),
    [
        (SPHERE, 0.8, "low rank"),
        (ms.Normal(np.zeros(3), 1), 2.2, "low rank"),
        (ms.Normal(np.zeros(30), 1), 7, "exact tiles"),
    ],
)
@pytest.mark.parametrize("strays", [0, 6])
def test_each_route_gives_the_textbook_answer(model, bandwidth, route, strays):
    x, on_sphere = model.sample(3000, rng=0), model is SPHERE
    x[100 : 100 + 50 * strays : 50] = -x[0] if on_sphere else 9
    statistic, pvalue = textbook_test(x, model.score(x), bandwidth, on_sphere, np.random.default_rng(1), 5000)
    result = ms.ksd_test(x, model, kernel=ms.GaussianKernel(bandwidth), rng=0)
    assert result.route.startswith(route)
    assert result.statistic == pytest.approx(statistic, rel=1e-3)
    repeats = pvalues(lambda rng: ms.ksd_test(x, model, kernel=result.kernel, rng=rng), 8)
    assert repeats.mean() == pytest.approx(pvalue, abs=4 * np.sqrt(repeats.var() / 8 + 0.25 / 5000))


def test_too_many_rows_of_high_rank_take_landmarks(monkeypatch):
    monkeypatch.setattr("manifoldstein.hypothesis.ksd.MOST_EXACT", 1000)
    model, kernel = ms.Normal(np.zeros(30), 1), ms.GaussianKernel(7)
    x = model.sample(1500, rng=0)
    true, shifted = (ms.ksd_test(z, model, kernel=kernel, rng=0) for z in (x, x + 0.1))
    assert "landmarks" in true.route
    assert true.pvalue > 0.01 and shifted.pvalue < 1e-6


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("operator", [None, 0, 2, ms.ChartOperator()], ids=str)
def test_the_statistic_is_n_times_ksd(name, operator):
    model = all_models(2)[name]
    x = model.sample(30, rng=0)
    result = ms.ksd_test(x, model, operator=operator, rng=0)
    assert result.statistic == pytest.approx(
        30 * ms.ksd(x, model, operator=result.operator, kernel=result.kernel, rng=0)
    )
    assert result.pvalue > 0.001


def test_order_zero_is_the_mean_of_its_stein_kernel():
    x, options = MISFITS["shift"](80, rng=0), {"operator": 0, "kernel": KERNEL, "rng": 0}
    h = ms.stein_kernel(x, x, SPHERE, **options)
    assert ms.ksd(x, SPHERE, **options) == pytest.approx(h.mean(), rel=1e-3)
    assert ms.ksd(x, SPHERE, statistic="U", **options) == pytest.approx(
        h[~np.eye(80, dtype=bool)].mean(), abs=1e-3 * h.mean()
    )


def test_results_print_pickle_plot_and_repeat():
    x = MISFITS["bump"](300, rng=0)
    result = ms.ksd_test(x, ms.VonMisesFisher, rng=0)
    assert "Sphere(2)" in str(result) and "3 parameters fitted to these data" in str(result)
    again = ms.ksd_test(x, ms.VonMisesFisher.fit(x), rng=np.random.default_rng(0))
    assert json.dumps(pickle.loads(pickle.dumps(result)).to_dict()) == json.dumps(again.to_dict())
    assert result.plot().lines[0].get_xdata()[0] == result.strongest.statistic


def test_a_fitted_model_knows_its_data_in_any_order():
    x = SPHERE.sample(100, rng=0)
    model = pickle.loads(pickle.dumps(ms.VonMisesFisher.fit(x)))
    assert "these data" in ms.ksd_test(x[::-1].astype(np.float32), model, rng=0).calibration
    assert "other data" in ms.ksd_test(SPHERE.sample(100, rng=1), model, rng=0).calibration


def test_a_fit_stopped_by_its_bound_hides_no_misfit():
    family = ms.VonMisesFisher.family(mu=[0, 0, -1])
    assert ms.ksd_test(SPHERE.sample(100, rng=0), family, rng=0).pvalue < 1e-6


def test_uniform_is_fitted_from_the_class_or_an_instance():
    x, sphere = SPHERE.sample(10, rng=0), SPHERE.manifold
    assert ms.Uniform(sphere).fit(x).manifold == ms.Uniform.fit(x, manifold=sphere).manifold == sphere


def two_modes(x, theta):
    return np.logaddexp(theta[0] * x[:, 2] + theta[1], -theta[0] * x[:, 2])


LEVEL_CASES = {
    "given, n = 10": (10, SPHERE, {}),
    "fitted, n = 20": (20, ms.VonMisesFisher, {}),
    "plain": (200, SPHERE, {"kernel": KERNEL}),
    "plain, fitted": (60, ms.VonMisesFisher, {"kernel": KERNEL}),
    "plain, fitted, large": (1100, ms.VonMisesFisher, {"kernel": KERNEL}),
    "plain, order 2": (20, SPHERE, {"kernel": KERNEL, "operator": 2}),
    "score matching, large": (
        1100,
        ms.ExponentialFamily(ms.Sphere(2), lambda x: x, estimator="score matching"),
        {"kernel": KERNEL},
    ),
    "score only": (50, ms.Model(ms.Sphere(2), score=SPHERE.score), {}),
}


def test_level():
    """Each case by itself, and all together, which notices a level of 7.5%."""

    def case(n, model, options):
        return lambda rng: ms.ksd_test(SPHERE.sample(n, rng), model, rng=rng, **options)

    def after_a_fit_to_other_data(n):
        def run(rng):
            model = ms.VonMisesFisher.fit(SPHERE.sample(n, rng))
            return ms.ksd_test(SPHERE.sample(n, rng), model, kernel=KERNEL, rng=rng)

        return run

    runs = [case(*each) for each in LEVEL_CASES.values()] + list(map(after_a_fit_to_other_data, (40, 1100)))
    values = [pvalues(run, 120, stream) for stream, run in enumerate(runs, 1)]
    for own in values:
        assert_level(own)
    assert_uniform(np.concatenate(values))


def test_level_of_a_user_s_family_with_weights_that_the_score_cannot_see():
    family, truth = ms.Family(ms.Sphere(2), two_modes, [30, 0]), problems.opposite_modes([0.7, 0.3])
    assert_level(
        pvalues(lambda rng: ms.ksd_test(truth.sample(100, rng), family, rng=rng), 25), conservative=True
    )


@pytest.mark.parametrize(
    ("misfit", "scale"), [("shift", "broad"), ("oval", "broad"), ("outliers", "tail"), ("ripple", "fine")]
)
def test_each_kind_of_misfit_is_found_at_its_scale(misfit, scale):
    results = [
        ms.ksd_test(MISFITS[misfit](700, np.random.default_rng(seed)), SPHERE, rng=seed) for seed in range(6)
    ]
    assert sum(result.pvalue < 0.05 and result.strongest.scale == scale for result in results) >= 3


def test_order_zero_sees_wrong_weights_of_a_bare_density():
    x = problems.opposite_modes([0.7, 0.3]).sample(200, rng=0)
    result = ms.ksd_test(x, ms.Model(ms.Sphere(2), lambda z: two_modes(z, [50, 0])), rng=0)
    assert result.pvalue < 0.01 and result.strongest.order == 0


def test_strong_evidence_is_reported_and_never_as_zero():
    result = ms.ksd_test(ms.Sphere(2).random_uniform(2000, rng=0), SPHERE, rng=0)
    assert 0 < result.pvalue < 1e-12


@pytest.mark.parametrize("shift", [0.05, 0.3])
def test_the_effect_of_a_normal_shift_is_its_size_in_standard_deviations(shift):
    result = ms.ksd_test(np.random.default_rng(0).normal(shift, 1, 30_000), ms.Normal(0, 1), rng=0)
    assert result.pvalue < 1e-6
    assert result.effect.size == pytest.approx(shift, abs=4 * 30_000**-0.5 + 0.1 * shift)
    assert result.effect.low < result.effect.size < result.effect.high < result.effect.low + 0.05


@pytest.mark.parametrize("degrees", [1, 5, 100])
@pytest.mark.parametrize("tail", [1e-3, 1e-12, 1e-100])
def test_the_saddlepoint_tail_matches_the_chi_square(degrees, tail):
    from manifoldstein.nulls.tails import chi_square_sum_tail

    value = 3 * stats.chi2.isf(tail, degrees)
    assert chi_square_sum_tail(np.full(degrees, 3.0), value) == pytest.approx(tail, rel=0.17, abs=0)
