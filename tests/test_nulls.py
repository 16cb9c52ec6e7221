"""Each null by itself, on cheap skewed features, with enough trials to notice a small error."""

from dataclasses import dataclass

import numpy as np
import pytest

import manifoldstein as ms
from manifoldstein.data.dependence import Dependence, find_dependence
from manifoldstein.data.observed import Observed
from manifoldstein.data.sample import Sample
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.nulls.choose import Facts, against_model, against_sample, choose_null
from manifoldstein.nulls.combine import Statistic, joint_verdict
from manifoldstein.nulls.fit_correction import Fit
from scripts.hard_data import autoregression
from tests.cases import assert_uniform

LINE, NORMAL, TRIALS, RESAMPLES = ms.Euclidean(1), ms.Normal(0, 1), 2000, 99


@dataclass(frozen=True)
class Waves(FeatureMap):
    width = 2

    def __call__(self, rows):
        return np.hstack([np.sin(2 * rows.points), np.cos(rows.points + 0.5)])


def observed(x, dependence=None, weights=None):
    return Observed(Sample(LINE, x.reshape(-1, 1), weights=weights), dependence or Dependence())


def given(rng):
    return against_model(observed(rng.normal(size=8)), NORMAL, None, 400, RESAMPLES, rng)


def fitted(rng):
    x = rng.normal(size=16)
    model, fit = ms.Normal(x.mean(), x.var()), Fit(ms.Normal.family(), 16, other_data=False)
    return against_model(observed(x), model, fit, 500, RESAMPLES, rng)


def grouped(rng):
    labels = np.repeat(np.arange(30), 4)
    x = 0.8 * rng.normal(size=30)[labels] + 0.6 * rng.normal(size=120)
    return against_model(observed(x, Dependence("groups", labels)), NORMAL, None, 600, RESAMPLES, rng)


def weighted(rng):
    x = rng.normal(0, 1.5, 100)
    weights = np.exp(-(x**2) / 2 + x**2 / 4.5)
    return against_model(observed(x, weights=weights / weights.mean()), NORMAL, None, 600, RESAMPLES, rng)


def series(rng):
    x = autoregression(0.7, 300, 1, rng)
    dependence = find_dependence(Sample(LINE, x), "serial", None)
    return against_model(observed(x, dependence), NORMAL, None, 900, RESAMPLES, rng)


def permuted(rng):
    return against_sample(*(observed(rng.exponential(size=n)) for n in (7, 30)), False, RESAMPLES, rng)


def paired(rng):
    x, y = rng.exponential(size=25) + rng.normal(size=(2, 25))
    return against_sample(observed(x), observed(y), True, RESAMPLES, rng)


@pytest.mark.parametrize("calibrate", [given, fitted, grouped, weighted, series, permuted, paired])
def test_pvalues_are_uniform(calibrate):
    def pvalue(rng):
        (totals,) = calibrate(rng).run([Waves()])
        return joint_verdict([Statistic(totals)], [1]).pvalue

    # A series has its spectrum estimated, and errs on the safe side.
    values = np.array([pvalue(np.random.default_rng([2, seed])) for seed in range(TRIALS)])
    assert_uniform(values, conservative=calibrate is series)


@pytest.mark.parametrize(
    ("facts", "name"),
    [
        (Facts(50, independent=True, has_draws=True), "MonteCarlo"),
        (Facts(50, independent=True), "SignFlips"),
        (Facts(50, independent=False, has_draws=True), "SignFlips"),
        (Facts(5000, independent=True, has_draws=True), "SignFlips"),
        (Facts(5000, independent=True, second_sample=True), "Permutation"),
        (Facts(50, independent=False, second_sample=True), "SignFlips"),
    ],
)
def test_the_choice_is_the_manual_s_table(facts, name):
    assert choose_null(facts).__name__ == name


def test_the_check_notices_a_level_of_eight_percent():
    with pytest.raises(AssertionError):
        assert_uniform(np.linspace(0, 1, TRIALS) ** (np.log(0.05) / np.log(0.08)))
