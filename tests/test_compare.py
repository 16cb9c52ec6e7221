"""The ranking of models, and the relative test."""

import json

import numpy as np
import pytest

import manifoldstein as ms
from scripts.studies.families import mixtures
from tests.cases import assert_level, pvalues, standard_errors


def test_the_true_family_comes_first_and_one_without_a_fit_is_skipped():
    x = mixtures()["VonMises"].sample(200, rng=0)
    models = [
        ms.Uniform(ms.Circle()),
        ms.VonMises,
        ms.Mixture.of(ms.VonMises, 2),
        ms.Mixture.of(ms.VonMises, 90),
    ]
    table = ms.compare(x, models, rng=0)
    assert table.rows[0].name == "Mixture.of(VonMises, 2)"
    assert [row.result.pvalue < 0.01 for row in table.rows] == [False, True, True]
    assert "collapsed" in table.skipped["Mixture.of(VonMises, 90)"]
    assert table.closer is None
    assert json.loads(json.dumps(table.to_dict()))["models"][0]["name"] in str(table)


def test_the_discrepancy_is_unbiased_for_that_of_the_fitted_model():
    grid, truth, errors = np.linspace(-np.pi, np.pi, 200, endpoint=False), ms.VonMises(1, 2), []
    for seed in range(40):
        table = ms.compare(truth.sample(100, seed), [ms.GeneralizedVonMises], dependence="none", rng=seed)
        fit, chords = table.rows[0].model, np.cos(grid - grid[:, None]) - 1
        kernel = sum(w * np.exp(chords / h**2) for w, h in zip(table.weights, table.bandwidths, strict=True))
        gap = np.subtract(*(np.exp(m.log_density(grid) - m.log_normalizer) / 200 for m in (fit, truth)))
        errors.append(table.rows[0].discrepancy - gap @ kernel @ gap)
    assert standard_errors(np.array(errors)) < 3.5


def test_the_relative_test_holds_its_level_between_equally_wrong_models_and_finds_the_closer():
    truth, left = ms.VonMises(0, 3), ms.VonMises(-0.4, 3)

    def run(right, rng):
        return ms.compare(truth.sample(100, rng), {"left": left, "right": right}, rng=rng).closer

    assert_level(pvalues(lambda rng: run(ms.VonMises(0.4, 3), rng), 40))
    closer = run(ms.VonMises(1, 3), np.random.default_rng(1))
    assert closer.name == "left"
    assert closer.pvalue < 0.01


def test_models_without_draws_are_ranked_by_stein_discrepancy():
    models = {shift: ms.Model(ms.Euclidean(1), score=lambda x, shift=shift: shift - x) for shift in (1, 0)}
    table = ms.compare(np.random.default_rng(2).normal(size=200), models, rng=2)
    assert "Stein" in table.measure
    assert table.closer.name == table.rows[0].name == "0"


def test_models_on_two_manifolds_are_refused():
    with pytest.raises(ValueError, match="one manifold"):
        ms.compare(ms.Sphere(2).random_uniform(30, rng=3), [ms.VonMisesFisher, ms.Watson])
