"""Power studies, against the z-test, whose power is known."""

import json
import pickle
from functools import partial

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import manifoldstein as ms

NULL = ms.Normal([0], 1)


def z_test(x, model, rng):
    return stats.norm.cdf(-x.sum() / np.sqrt(len(x)))


def shifted(shift):
    return lambda n, rng: rng.normal(shift, 1, n)


def test_rates_and_intervals_match_theory():
    shifts = np.array([0, 0.2, 0.4, 2])
    result = ms.power(NULL, shifted, 50, values=shifts, name="shift", tests=z_test, trials=500, rng=0)
    hits = np.round(result.rates[0] * 500).astype(int)
    rates = stats.norm.sf(1.645 - shifts * 50**0.5)
    for count, rate, interval in zip(hits, rates, result.intervals.T, strict=True):
        reference = stats.binomtest(count, 500, rate)
        assert reference.pvalue > 0.001
        assert_allclose(interval[0], reference.proportion_ci(), atol=1e-9)
    assert_array_equal(result.plot().lines[0].get_xydata().T, [shifts, result.rates[0]])
    plt.close("all")
    assert json.loads(json.dumps(pickle.loads(pickle.dumps(result)).to_dict()))["parameter"] == "shift"
    with pytest.raises(ValueError, match="varies shift"):
        result.sample_size()


def test_the_search_finds_the_n_that_theory_gives(capsys):
    result = ms.power(NULL, shifted(0.2), tests=z_test, trials=500, target=0.9, progress=True, rng=1)
    size = result.sample_size()["z_test"]
    assert size.low < (stats.norm.ppf([0.95, 0.9]).sum() / 0.2) ** 2 < size.high < 1.5 * size.low
    assert result.values[-1] == 400
    assert f"{size.n:.0f} ({size.low:.0f} to {size.high:.0f})" in repr(result)
    assert "trial" in capsys.readouterr().err
    short = ms.power(NULL, shifted(0.2), [10, 20], tests=z_test, trials=20, rng=1)
    assert short.sample_size()["z_test"].n == np.inf


def test_workers_and_other_tests_change_no_number():
    tests = {"plain": partial(ms.ksd_test, kernel=ms.VonMisesKernel(1)), "mFSSD": ms.fssd_test}
    study = partial(ms.power, ms.VonMises(0, 1), ms.VonMises(0.4, 1), [20, 40], trials=3, rng=2)
    alone = study(tests=tests).pvalues
    assert len(np.unique(alone)) > 8
    assert_array_equal(study(tests=ms.fssd_test).pvalues[0], alone[1])
    assert_array_equal(study(tests=tests, n_jobs=2).pvalues, alone)
    distributed = pytest.importorskip("distributed")
    client = distributed.Client(processes=False, n_workers=2, dashboard_address=None)
    with client, joblib.parallel_config(backend="dask"):
        assert_array_equal(study(tests=tests).pvalues, alone)


def test_two_sample_tests_get_draws_and_the_manifold():
    seen = []

    def spy(x, y, *, rng, manifold=None):
        seen.append((np.cos(x).mean() < 0 < np.cos(y).mean(), len(y), manifold))
        return 1.0

    models = ms.VonMises(0, 5), ms.VonMises(3, 5)
    result = ms.power(*models, 30, tests=[spy, ms.mmd_test], two_sample=True, trials=2, rng=3)
    assert seen == [(True, 30, ms.Circle())] * 2
    assert result.rates.tolist() == [[0], [1]]


def test_a_refused_sample_is_counted_and_not_rejected():
    def choosy(x, model, rng):
        if x[0] > 1:
            raise ValueError("Too far out.")
        return 0.0

    result = ms.power(NULL, NULL, 5, tests=choosy, rng=4)
    refused = result.to_dict()["refused"][0][0]
    assert stats.binomtest(refused, 200, stats.norm.sf(1)).pvalue > 0.001
    assert result.rates[0, 0] == pytest.approx(1 - refused / 200)
    assert f"refused {refused} of" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 3}, "ksd_test refused most samples of 3 points: Too few"),
        ({"n": 20.5}, "whole number"),
        ({"n": [20, 40], "values": [1, 2]}, "either n or one parameter"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"tests": "ksd"}, "must hold functions"),
        ({"tests": [ms.ksd_test, partial(ms.ksd_test, operator=2)]}, "same name"),
        ({"alternative": ms.Normal}, "a model to draw from"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ms.power(**{"null": NULL, "alternative": NULL, "n": 20, "trials": 2} | options)
