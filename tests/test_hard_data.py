"""The default verdict on data as they come. scripts/studies/as_they_come.py measures the rates."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import manifoldstein as ms
from manifoldstein.data.dependence import find_dependence
from manifoldstein.data.sample import Sample
from scripts import hard_data, problems
from tests.cases import assert_level, pvalues

CIRCLE, SPHERE = hard_data.CIRCLE, hard_data.SPHERE
ANGLES, DIRECTIONS = CIRCLE.sample(300, rng=0), SPHERE.sample(600, rng=0)
units = st.floats(-6, 6).map(lambda power: 10**power)
few_examples = settings(max_examples=4, deadline=None, derandomize=True)


def test_true_models_are_not_refuted():
    cases = hard_data.ROUNDED_OR_REPEATED | hard_data.DEPENDENT
    values = {name: pvalues(case, 4) for name, case in cases.items()}
    assert not [name for name, own in values.items() if np.median(own) < 0.05]
    assert_level(np.concatenate([*values.values()]), conservative=True)


@pytest.mark.parametrize("name", hard_data.WRONG)
def test_wrong_models_are_refuted(name):
    assert hard_data.WRONG[name](np.random.default_rng(1)).pvalue < 0.01


def test_evidence_grows_with_how_impossible_a_row_is():
    x = np.random.default_rng(0).normal(size=999)
    results = [ms.ksd_test(np.r_[x, far], ms.Normal(0, 1), dependence="none", rng=0) for far in (7, 10, 30)]
    assert 0.01 > results[0].pvalue > results[1].pvalue > results[2].pvalue
    assert results[0].kind == "tails" and "Row 999" in results[0].notes[0]


def test_a_rare_broad_part_of_a_model_makes_no_row_impossible():
    model = ms.Mixture([ms.VonMises(0, 1e6), ms.Uniform(ms.Circle())], [1 - 1e-4, 1e-4])
    x = np.r_[ms.VonMises(0, 1e6).sample(2999, rng=0), 2.0]  # one sample in four has such a row
    assert min(ms.ksd_test(x, model, rng=seed).pvalue for seed in range(3)) > 0.01


def test_replicates_are_counted_and_a_point_mass_among_them_is_still_a_misfit():
    result = ms.ksd_test(np.tile(ANGLES, 3), CIRCLE, rng=0)
    assert "600 of the 900 rows repeat" in str(result)
    assert result.pvalue == ms.ksd_test(ANGLES, CIRCLE, rng=0).pvalue
    assert ms.ksd_test(np.tile(np.r_[ANGLES, [2.0] * 40], 2), CIRCLE, dependence="auto", rng=0).pvalue < 0.01


def test_a_file_s_digits_reach_the_test(tmp_path):
    model = ms.MatrixFisher(2000 * hard_data.TURN.as_matrix())
    rows = ms.from_points(model.sample(800, rng=0), "quaternion-xyzw")
    np.savetxt(tmp_path / "q.csv", rows, "%.2f", ",", header="qx,qy,qz,qw", comments="")
    result = ms.ksd_test(ms.read(tmp_path / "q.csv", "quaternion-xyzw"), model, rng=0)
    assert "rounding to 0.01" in result.calibration and result.pvalue > 0.01


def test_counts_give_the_result_of_the_rows_written_out():
    values, counts = np.unique(problems.rounded(ANGLES, 30), return_counts=True)
    binned, written = (
        ms.ksd_test(values, ms.VonMises, counts=counts, rng=0),
        ms.ksd_test(np.repeat(values, counts), ms.VonMises, dependence="none", rng=0),
    )
    assert binned.to_dict() == written.to_dict()


def test_weights_are_used_and_too_uneven_ones_refused():
    x = ms.Uniform(ms.Circle()).sample(600, rng=0)

    def run(rng):
        x = ms.Uniform(ms.Circle()).sample(200, rng)
        return ms.ksd_test(x, CIRCLE, weights=np.exp(CIRCLE.log_density(x)), rng=rng)

    assert_level(pvalues(run, 20))
    assert ms.ksd_test(x, CIRCLE, weights=np.exp(CIRCLE.log_density(x + 0.5)), rng=0).pvalue < 0.01
    with pytest.raises(ValueError, match=r"effective size of 1\.\d"):
        ms.ksd_test(x, CIRCLE, weights=np.r_[1e4, np.ones(599)])


def test_numbers_that_scipy_fitted_are_taken_as_fitted():
    kappa, mu, _ = stats.vonmises.fit(ANGLES, fscale=1)
    result = ms.ksd_test(ANGLES, ms.VonMises(mu, kappa), rng=0)
    assert "taken as fitted" in result.notes[0] and not ms.ksd_test(ANGLES, CIRCLE, rng=0).notes
    assert result.pvalue == pytest.approx(ms.ksd_test(ANGLES, ms.VonMises, rng=0).pvalue, abs=0.02)


def test_shuffled_rows_are_seldom_a_series_and_never_refused():
    samples = (Sample(SPHERE.manifold, SPHERE.sample(20 + seed % 300, seed)) for seed in range(1000))
    found = [find_dependence(sample, "auto", None) for sample in samples]
    assert sum(each.kind == "series" for each in found) <= stats.binom.isf(0.001, 1000, 0.025)
    assert not any(each.too_short for each in found)


def test_rows_sorted_within_bands_or_stacked_stay_independent():
    bands = np.lexsort([np.arctan2(*DIRECTIONS[:, 1::-1].T) % (2 * np.pi), DIRECTIONS[:, 2].round(1)])
    sources = [ms.VonMisesFisher(problems.unit([k, k % 2, 2]), 5 + 5 * k).sample(60, k) for k in range(5)]
    for x in (DIRECTIONS[bands], np.vstack(sources)):
        assert "independent rows" in ms.ksd_test(x, SPHERE, rng=0).calibration


def test_a_misfit_in_ten_blocks_is_tested_both_ways():
    centres = ms.Sphere(2).random_uniform(10, rng=1)
    x = np.vstack([ms.VonMisesFisher(mu, 200).sample(50, seed) for seed, mu in enumerate(centres)])
    result = ms.ksd_test(x, ms.Uniform(ms.Sphere(2)), rng=0)
    assert result.pvalue_if_independent < 1e-6 < 0.05 < result.pvalue and "rests on the order" in str(result)


def test_a_path_is_ranked_but_not_tested():
    path = hard_data.TO_SPHERE(hard_data.autoregression(0.999, 500, 2, np.random.default_rng(0)))
    with pytest.raises(ms.TooFewStretches) as refusal:
        ms.ksd_test(path, SPHERE, rng=0)
    ranking = ms.compare(path, [SPHERE, ms.VonMisesFisher], rng=0)
    assert refusal.value.pvalue_if_independent < 0.01
    assert ranking.untested and ranking.rows[0].name == "VonMisesFisher" and ranking.rows[0].result is None


@few_examples
@given(units, units)
def test_no_result_depends_on_a_column_s_unit(first, second):
    lengths = np.random.default_rng(0).standard_t(5, (120, 2))
    family, space = ms.Independent.of(ms.VonMises, ms.Normal), ms.Product(ms.Circle(), ms.Euclidean(2))

    def answers(z):
        x, y = (ANGLES[:60], z[:60]), (ANGLES[60:120] + 0.4, z[60:])
        results = [test(x, y, manifold=space, rng=0) for test in (ms.mmd_test, ms.me_test, ms.scf_test)]
        results += [ms.ksd_test(x, family, rng=0), ms.ksd_test(z, ms.Normal, operator=1, rng=0)]
        return [result.pvalue for result in results] + [ms.compare(x, [family], rng=0).rows[0].discrepancy]

    assert answers(lengths * [first, second]) == pytest.approx(answers(lengths), rel=0.02, abs=2e-3)


def test_no_result_depends_on_the_order_of_listed_models():
    models = [ms.VonMises, ms.WrappedCauchy, ms.WrappedNormal]
    first, second = (ms.compare(ANGLES[:50], each, rng=0).to_dict() for each in (models, models[::-1]))
    assert first == second


def test_a_tight_cluster_is_closer_to_its_own_law_than_to_the_uniform():
    space = ms.SpecialOrthogonal(3)
    truth = ms.Mixture([ms.MatrixFisher(5e4 * np.eye(3)), ms.Uniform(space)], [0.9, 0.1])
    models = {"uniform": ms.Uniform(space), "broad": ms.IsotropicMatrixFisher, "true": truth}
    ranking = ms.compare(truth.sample(200, rng=0), models, rng=0)
    assert [row.name for row in ranking.rows] == ["true", "broad", "uniform"] and not ranking.tied


def test_close_pairs_and_scatter_in_high_dimensions_are_seen():
    rng = np.random.default_rng(0)
    pairs = np.repeat(ms.Sphere(2).random_uniform(500, rng), 2, axis=0) + rng.normal(0, 0.01, (1000, 3))
    stretched = rng.normal(size=(200, 100)) * np.r_[[1.6] * 5, [1] * 95]
    for x, name in ((rng.permutation(pairs), "nearest neighbours"), (stretched, "scatter")):
        points = x / np.linalg.norm(x, axis=1, keepdims=True)
        result = ms.ksd_test(points, ms.Uniform(ms.Sphere(x.shape[1] - 1)), rng=0)
        assert result.pvalue < 0.02 and min(c.pvalue for c in result.components if c.name == name) < 0.002


def test_a_fitted_mean_direction_is_tested_with_fewer_rows_than_dimensions():
    axes = np.eye(64)
    one, two = (ms.VonMisesFisher(problems.unit(axes[0] + sign * axes[1]), 100) for sign in (1, -1))
    assert ms.ksd_test(one.sample(40, rng=0), ms.VonMisesFisher, rng=0).pvalue > 0.01
    assert ms.ksd_test(ms.Mixture([one, two]).sample(40, rng=0), ms.VonMisesFisher, rng=0).pvalue < 0.02


def test_the_lavas_are_far_from_uniform():
    assert ms.ksd_test(ms.load_lavas(), ms.Uniform(ms.Sphere(2)), rng=0).pvalue < 1e-6


def test_a_model_that_stands_gets_the_misfit_that_would_have_shown():
    rng = np.random.default_rng(3)
    size = ms.ksd_test(rng.normal(size=100), ms.Normal(0, 1), rng=0).detectable
    found = pvalues(lambda rng: ms.ksd_test(rng.normal(size, 1, 100), ms.Normal(0, 1), rng=rng), 25) <= 0.05
    assert 0.25 < size < 0.45 and found.sum() >= stats.binom.ppf(0.001, 25, 0.8)


def test_a_transposed_array_and_a_hopeless_discrepancy_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=r"x\.T"):
        ms.ksd_test(rng.normal(size=(6, 20_000)), ms.Normal)
    with pytest.raises(ValueError, match="rank is not low"):
        ms.ksd(rng.normal(size=(300_000, 10)), ms.Normal(np.zeros(10), 1))
