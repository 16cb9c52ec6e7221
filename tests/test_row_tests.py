"""The test of a law for each row: its level, what it finds, and how it says so."""

import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import manifoldstein as ms
from scripts.studies import per_row
from scripts.studies.row_problems import KINDS, MISFITS, TRUTHS, draws, predictions, regression_laws
from tests.cases import all_models


def assert_uniform(pvalues):
    assert stats.kstest(pvalues, "uniform").pvalue > 0.001
    assert np.sum(np.array(pvalues) <= 0.05) <= stats.binom.ppf(0.9995, len(pvalues), 0.05)


def rounded(space, n, rng):
    t, step = rng.standard_normal(n), np.pi / 8
    x = np.round(regression_laws(space, t).sample(rng=rng) / step) * step
    return ms.ksd_test(x, ms.Regression(ms.VonMises), given=t, rng=rng)


def grouped(space, n, rng):
    groups, t = np.arange(n) // 10, rng.standard_normal(n)
    x = t + rng.standard_normal(n) + rng.standard_normal(n)[groups]
    return ms.ksd_test(x, ms.Regression(ms.Normal), given=t, groups=groups, rng=rng)


def written(space, n, rng, **functions):
    mu, kappa = predictions(space, n, rng)
    x = ms.VonMisesFisher.per_row(mu, kappa).sample(rng=rng)
    return ms.ksd_test(x, ms.ConditionalModel(ms.Sphere(2), **functions), given=mu * kappa[:, None], rng=rng)


def test_true_laws_give_uniform_pvalues():
    cases = [
        lambda rng: per_row.given_laws("S²", 30, rng),
        lambda rng: per_row.ensemble("circle", 30, rng),
        lambda rng: per_row.fitted_regression("circle", 40, rng),
        lambda rng: per_row.weighted_rows("circle", 60, rng),
        lambda rng: rounded("circle", 100, rng),
        lambda rng: grouped(None, 150, rng),
        lambda rng: written("S²", 60, rng, score=lambda x, given: given),
    ]
    assert_uniform(
        [case(np.random.default_rng([i, s])).pvalue for i, case in enumerate(cases) for s in range(20)]
    )


@pytest.mark.parametrize("space", MISFITS)
@pytest.mark.parametrize(
    ("index", "kind", "name"),
    [
        (0, "overconfidence", "spread"),
        (1, "bias", "bias"),
        (2, "spread", "spread by the law's spread"),
        (3, "bias", "bias by hour"),
        (5, "outliers", None),
        (6, "shape", "shape"),
    ],
)
def test_a_misfit_is_found_and_named(space, index, kind, name):
    rng = np.random.default_rng(0)
    (mean, kappa), given = predictions(space, 5000, rng), rng.standard_normal((5000, 2))
    x = TRUTHS[space](MISFITS[space][index], mean, kappa, given[:, 1], rng)
    given = pd.DataFrame(given, columns=["season", "hour"])
    result = ms.ksd_test(x, KINDS[space].per_row(mean, kappa), given=given, rng=0)
    assert result.pvalue < 1e-3 and result.kind == kind
    assert name in (None, result.strongest.name)


MU = np.random.default_rng(0).uniform(-3, 3, 300)
LAWS = ms.VonMises.per_row(MU, 50)
X = LAWS.sample(rng=0)


def test_the_rows_at_fault_are_named():
    t = np.random.default_rng(1).permutation(300)
    result = ms.ksd_test(X + 0.2 * (np.abs(t - 150) < 40), LAWS, given={"t": t}, rng=0)
    assert "changes with t" in result.diagnosis and np.mean(np.abs(t[list(result.rows)] - 150) < 40) > 0.9
    far = ms.ksd_test(X + 2 * (t == 7), LAWS, rng=0)
    assert far.pvalue < 1e-10 and far.rows == (np.argmax(t == 7),)


def test_a_trend_along_a_sorted_covariate_is_a_misfit_and_no_series():
    t = np.linspace(-1, 1, 300)
    result = ms.ksd_test(X + 0.2 * t**2, LAWS, given=t, rng=0)
    assert result.pvalue < 0.001 and result.pvalue_if_independent is None


def test_a_series_is_seen_in_the_residuals_and_not_in_the_points():
    assert "series" in per_row.series("SO(3)", 200, np.random.default_rng(0)).calibration
    drifting = ms.VonMises.per_row(np.sort(MU), 50)
    assert "independent rows" in ms.ksd_test(drifting.sample(rng=0), drifting, rng=0).calibration


@pytest.mark.parametrize(
    "functions",
    [
        {"log_density": lambda x, given: 50 * np.cos(x - given[:, 0])},
        {"score": lambda x, given: -50 * np.sin(x - given[:, 0])},
        {"sampler": lambda given, rng: rng.vonmises(given[:, 0], 50)},
    ],
)
def test_any_one_function_is_enough(functions):
    model = ms.ConditionalModel(ms.Circle(), **functions)
    assert ms.ksd_test(X, model, given=MU, rng=0).pvalue > 0.01
    assert ms.ksd_test(X + 0.06, model, given=MU, rng=0).kind == "bias"
    assert ms.ksd_test(MU + 1.5 * np.sin(X - MU), model, given=MU, rng=0).kind == "overconfidence"


@pytest.mark.parametrize("name", ["R3", "T2", "S4", "RP2", "SO2", "V42", "product", "hyperbolic"])
def test_a_shared_law_is_checked_along_covariates_on_any_manifold(name):
    model = all_models(1)[name]
    x = model.sample(150, rng=0)
    t = model.manifold.embed(x)[:, 0]
    assert ms.ksd_test(x, model, given=np.random.default_rng(0).permutation(t), rng=0).pvalue > 0.001
    assert ms.ksd_test(x, model, given=t, rng=0).pvalue < 0.002


def test_no_unit_changes_the_result():
    rng = np.random.default_rng(0)
    members, t, units = (
        rng.standard_normal((100, 9, 2)) + rng.standard_normal((100, 1, 2)),
        rng.random(100),
        [1e4, 1e-3],
    )
    plain = ms.ksd_test(members[:, 0], ms.Ensemble(ms.Euclidean(2), members[:, 1:]), given=t, rng=0)
    scaled = ms.Ensemble(ms.Euclidean(2), members[:, 1:] * units)
    assert ms.ksd_test(members[:, 0] * units, scaled, given=1e6 * t, rng=0).pvalue == pytest.approx(
        plain.pvalue, abs=0.002
    )


def test_counts_give_the_result_of_the_rows_written_out():
    counts = np.arange(300) % 3
    written_out = ms.VonMises.per_row(np.repeat(MU, counts), 50)
    expected = ms.ksd_test(np.repeat(X, counts), written_out, dependence="none", rng=0)
    assert ms.ksd_test(X, LAWS, counts=counts, rng=0).pvalue == expected.pvalue


def test_a_table_appended_twice_counts_once():
    result = ms.ksd_test(np.tile(X, 2), ms.VonMises.per_row(np.tile(MU, 2), 50), rng=0)
    assert "300 groups" in result.calibration


def test_a_sample_in_pieces():
    t = np.random.default_rng(0).standard_normal(40_000)
    x = regression_laws("circle", t).sample(rng=0)
    assert ms.ksd_test(x, ms.Regression(ms.VonMises), given=t, rng=0).pvalue > 0.001
    assert ms.ksd_test(x + 0.05 * np.sin(3 * t), ms.Regression(ms.VonMises), given=t, rng=0).kind == "bias"


def test_a_result_is_drawn_and_stored():
    result = pickle.loads(pickle.dumps(ms.ksd_test(X, ms.VonMises.per_row(MU, 200), given={"$t": MU}, rng=0)))
    assert json.loads(json.dumps(result.to_dict()))["kind"] == result.kind
    figure = result.plot()
    figure.canvas.draw()
    assert [ax.get_xlabel() for ax in figure.axes][2] == "$t"
    nominal, covered = figure.axes[0].lines[1].get_data()
    # Regions half as wide as they should be.
    assert np.abs(covered - (2 * stats.norm.cdf(stats.norm.ppf(0.5 + nominal / 2) / 2) - 1))[:90].max() < 0.1
    plt.close("all")


def test_compare_ranks_laws_for_rows_by_their_energy_score():
    t = np.random.default_rng(0).standard_normal(400)
    laws = ms.Normal.per_row(t, 1)
    x, members = laws.sample(rng=0), draws(ms.Normal.per_row(t + 1, 1), 10, np.random.default_rng(0))
    models = {"true": laws, "biased": ms.Ensemble(ms.Euclidean(1), members), "shared": ms.Normal}
    ranking = ms.compare(x, models, given=t, rng=0)
    assert ranking.rows[0].name == "true" and not ranking.tied
    assert abs(ranking.rows[0].discrepancy - 1 / np.sqrt(np.pi)) < 4 * ranking.rows[0].error
    assert [row.result.pvalue < 0.001 for row in ranking.rows] == [False, True, True]


def test_spare_covariates_do_not_improve_the_energy_score():
    gaps = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x, given = rng.standard_normal(60), rng.standard_normal((60, 9))
        ranking = ms.compare(
            x, {"true": ms.Normal(0, 1), "fitted": ms.Regression(ms.Normal)}, given=given, rng=0
        )
        scores = {row.name: row.discrepancy for row in ranking.rows}
        gaps.append(scores["fitted"] - scores["true"])
    assert np.mean(gaps) > 0


def test_compare_ranks_generated_samples():
    x = ms.VonMises(0, 3).sample(400, rng=0)
    samples = [ms.VonMises(mu, 3).sample(n, rng=1) for mu, n in [(1.2, 60), (0, 900), (0.5, 400)]]
    ranking = ms.compare(x, samples, manifold=ms.Circle(), rng=0)
    assert [row.name for row in ranking.rows] == ["sample 2", "sample 3", "sample 1"]
    assert [row.result.pvalue < 0.001 for row in ranking.rows] == [False, True, True]
    assert ms.compare(x, [samples[2], ms.VonMises], rng=0).rows[0].name == "VonMises"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.ksd_test(X[:10], LAWS), "300 rows, but the sample has 10"),
        (lambda: ms.ksd_test(X, ms.Regression(ms.VonMises)), "given="),
        (lambda: ms.ksd_test(X, LAWS, kernel=ms.GaussianKernel(1)), "no kernel"),
        (lambda: ms.fssd_test(X, LAWS), "a law for each row"),
        (lambda: ms.mmd_test(X, LAWS), "a law for each row"),
        (
            lambda: ms.ksd_test(X, ms.ConditionalModel(ms.Circle(), lambda x, c: -x * x), given=MU),
            "not periodic",
        ),
        (lambda: ms.ksd_test(X[:9], ms.Regression(ms.VonMises), given=MU[:9]), "Too few points"),
    ],
)
def test_bad_calls_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("groups", [None, np.arange(600) // 3])
def test_a_map_finds_points_that_the_laws_do_not_expect(groups):
    rng = np.random.default_rng(0)
    t = rng.standard_normal(600)
    laws, stuck = regression_laws("circle", t), rng.random(600) < 0.12
    x = laws.sample(rng=0)
    for model in laws, ms.Regression(ms.VonMises):
        assert not ms.misfit_map(x, model, given=t, groups=groups, rng=0).regions
        result = ms.misfit_map(
            np.where(stuck, rng.normal(1, 0.02, 600), x), model, given=t, groups=groups, rng=0
        )
        assert result.regions[0].excess and abs(result.regions[0].location - 1) < 0.1
    result.plot()
    plt.close("all")
