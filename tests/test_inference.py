"""Confidence regions, and the tests of means, several samples, symmetry and independence."""

import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts.studies import inference as study

CIRCLE, SPHERE, POLE = study.CIRCLE, study.SPHERE, study.POLE
CUBIC = ms.SpecialOrthogonal(3, symmetry="O")


def assert_rate(events, chance):
    assert stats.binomtest(int(np.sum(events)), len(events), chance).pvalue > 1e-3


def assert_uniform(trial, trials):
    assert_rate([trial(np.random.default_rng([7, i])) <= 0.3 for i in range(trials)], 0.3)


def in_degrees(rows):
    return ms.to_points(rows, "decinc", units="degrees")


# Six directions of each polarity. PmagPy's fisher_mean and common_mean_watson gave the values below.
NORMAL = in_degrees([[352, 61], [8, 55], [15, 66], [341, 52], [2, 48], [359, 70]])
REVERSED = in_degrees([[190, -50], [171, -58], [185, -63], [200, -55], [178, -44], [195, -68]])


def test_fishers_statistics_and_the_reversal_angle_are_pmagpys():
    found = ms.confidence(NORMAL, ms.VonMisesFisher)
    assert (found.k, np.degrees(found.alpha95)) == pytest.approx((59.331127, 8.769150))
    result = ms.mean_test(NORMAL, -REVERSED, manifold=SPHERE, rng=0)
    assert np.degrees(result.angle) == pytest.approx(4.509935)
    assert np.degrees(result.critical_angle_if_fisher) == pytest.approx(11.5, rel=0.04)  # which it simulates
    assert result.reversal_class == "C"


def test_the_interval_of_a_normal_mean_is_students():
    x = np.random.default_rng(0).normal(5e6, 3e3, 15)
    found = ms.confidence(x, stats.norm, level=0.9, dependence="none")
    expected = stats.ttest_1samp(x, 0).confidence_interval(0.9)
    assert (found["loc"].low, found["loc"].high) == pytest.approx(expected, abs=1)
    assert found.log_likelihood == pytest.approx(stats.norm.logpdf(x, x.mean(), x.std()).sum())
    assert found.aic == pytest.approx(4 - 2 * found.log_likelihood)


@pytest.mark.parametrize("model", [study.fisher(20), study.KENT], ids=["right", "roughly right"])
def test_ellipses_and_cones_cover(model):
    regions = [ms.confidence(model.sample(20, i), ms.VonMisesFisher, level=0.7)["mu"] for i in range(120)]
    assert_rate([each.contains(POLE) for each in regions], 0.7)
    assert_rate([each.contains(POLE, "cone") for each in regions], 0.7)


def test_the_jackknife_agrees_with_the_sandwich_where_the_estimators_do():
    x = np.random.default_rng(0).standard_t(8, 40)

    def error(estimator):
        family = ms.Family(
            ms.Euclidean(1), lambda x, t: -((x[:, 0] - t[0]) ** 2) / 2, [0.0], estimator=estimator
        )
        return ms.confidence(x, family, rng=0)["theta"].standard_error[0]

    assert error("score matching") == pytest.approx(stats.sem(x), rel=1e-3)
    assert error("maximum likelihood") == pytest.approx(stats.sem(x), rel=1e-3)


def test_copies_in_a_group_add_nothing_and_counts_are_rows():
    x = study.fisher(10).sample(30, 0)
    plain = ms.confidence(x, ms.VonMisesFisher, dependence="none")["mu"]
    grouped = ms.confidence(np.repeat(x, 4, axis=0), ms.VonMisesFisher, groups=np.arange(120) // 4)["mu"]
    assert grouped.semi_axes == pytest.approx(plain.semi_axes, rel=1e-3)
    counted = ms.confidence(x, ms.VonMisesFisher, counts=np.full(30, 4))
    assert counted.n == 120 and counted["mu"].radius == pytest.approx(plain.radius / 2, rel=0.05)


def test_values_that_were_cut_off_give_the_true_parameters():
    step = np.radians(20)
    x = np.floor(ms.VonMises(1, 10).sample(8000, 0) / step) * step
    found = ms.confidence(x, ms.VonMises, level=0.999, resolution=step, rounding="floor", rng=0)
    assert found["mu"].contains(1 - 2 * np.pi) and found["kappa"].contains(10)
    assert not found["kappa"].contains(ms.VonMises.fit(x).kappa)


def test_regions_know_the_ways_to_write_one_law():
    bingham = ms.confidence(ms.Bingham(np.diag([-9, -4, 0])).sample(200, 0), ms.Bingham, level=0.999)
    assert bingham["A"].contains(np.diag([1, 6, 10])) and not bingham["A"].contains(np.diag([-4, -9, 0]))
    assert bingham["mode"].contains(-POLE) and not bingham["mode"].contains([1, 0, 0])
    x = ms.SymmetricFisher(np.eye(3), 30, "O").sample(50, 0)
    mean = ms.confidence(x, ms.SymmetricFisher.family(symmetry="O"), level=0.999)["mean"]
    assert all(map(mean.contains, CUBIC.group)) and not mean.contains(Rotation.from_rotvec([0.3, 0, 0]))
    assert list(ms.confidence([0.1, 0.5, -0.3, 0.2], ms.VonMises.family(mu=0))) == ["kappa"]


def test_an_outline_is_the_edge_of_its_region_and_is_drawn():
    found = ms.confidence(study.KENT.sample(30, 0), ms.VonMisesFisher)
    mu = found["mu"]
    assert np.arccos(mu.outline("cone") @ mu.estimate) == pytest.approx(mu.radius)
    for share, inside in [(0.98, True), (1.02, False)]:
        points = SPHERE.project(mu.estimate + share * (mu.outline()[::10] - mu.estimate))
        assert [mu.contains(point) for point in points] == [inside] * len(points)
    assert sum(len(line.get_xdata()) == len(mu.outline()) for line in found.plot(stereonet=True).lines) == 2
    plt.close("all")


def test_the_euclidean_mean_test_is_welchs():
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 1, 30), rng.normal(0.8, 3, 50)
    result, welch = ms.mean_test(x, y, dependence="none", rng=0), stats.ttest_ind(x, y, equal_var=False)
    assert result.statistic == pytest.approx(welch.statistic**2)
    assert result.pvalue == pytest.approx(welch.pvalue, abs=4 * result.pvalue_error)


def test_means_are_those_of_their_definitions():
    rotations = Rotation.from_matrix(ms.MatrixFisher(np.diag([5, 3, 1])).sample(40, 0))
    assert ms.mean_test(rotations, mean=np.eye(3)).means[0] == pytest.approx(
        rotations.mean().as_matrix(), abs=1e-7
    )
    axes = ms.Watson(POLE, 5).sample(40, 0)
    found = ms.mean_test(axes, manifold=ms.Projective(2), mean=POLE).means[0]
    assert abs(found @ np.linalg.eigh(axes.T @ axes)[1][:, -1]) == pytest.approx(1)


@pytest.mark.parametrize("degrees", [30, 90, 150, 180])
def test_means_far_apart_are_told_apart(degrees):
    x, other = study.fisher(30).sample(20, 0), study.fisher(10, degrees)
    result = ms.mean_test(x, other.sample(20, 1), manifold=SPHERE, rng=0)
    assert result.pvalue < 0.01 and result.reversal_class == "negative" and result.critical_angle < 0.4
    assert ms.mean_test(x, manifold=SPHERE, mean=other.mu, rng=0).pvalue < 0.01


@pytest.mark.parametrize("test", [ms.mean_test, ms.mmd_test])
@pytest.mark.parametrize("sizes", [(40, 40, 40), (900, 15, 700)])
def test_the_pairs_that_differ_are_named(test, sizes):
    shifts = (0, 0, 0.4 if sizes[0] > 100 else 1.2)
    samples = [ms.VonMises(mu, 4).sample(n, i) for i, (mu, n) in enumerate(zip(shifts, sizes, strict=True))]
    result = test(*samples, manifold=CIRCLE, rng=0)
    pvalues = {(pair.first, pair.second): pair.pvalue for pair in result.pairs}
    assert result.pvalue <= pvalues[0, 2] < 0.01 < pvalues[0, 1]
    assert all(pair.pvalue >= pair.unadjusted for pair in result.pairs)


def _unlike_rounding(rng):
    coarse, fine = (np.round(rng.vonmises(1, 4, 300) / step) * step for step in np.radians([20, 10]))
    return ms.mmd_test(coarse, rng.vonmises(1, 4, 30), fine, manifold=CIRCLE, rng=rng).pvalue


def _three_modes(rng):
    x = 0.4 + rng.vonmises(0, 20, 150) + 2 * np.pi / 3 * rng.integers(3, size=150)
    return ms.symmetry_test(x, "reflective", manifold=CIRCLE, rng=rng).pvalue


NULLS = {
    "means of unequal spread": lambda rng: study.unequal_sizes(12, rng),
    "a girdle's estimated axis": lambda rng: study.symmetric("rotational", study.AXES, ms.Watson(POLE, -10))(
        20, rng
    ),
    "independence": lambda rng: study.rotation_and_number(20, rng),
    "independence in many dimensions": lambda rng: (
        ms.independence_test(*rng.normal(size=(2, 130, 30)), rng=rng).pvalue
    ),
    "turns in many dimensions": lambda rng: study.symmetric(
        "rotational", ms.Sphere(15), ms.Uniform(ms.Sphere(15)), np.eye(16)[0]
    )(20, rng),
    "independence in groups": lambda rng: study.grouped_angles(200, rng),
    "three samples in groups": lambda rng: study.grouped_samples(ms.mmd_test, 3)(20, rng),
}


@pytest.mark.parametrize("name", NULLS)
def test_level(name):
    assert_uniform(NULLS[name], 50)


@pytest.mark.parametrize("trial", [_unlike_rounding, _three_modes, lambda rng: study.two_series(150, rng)])
def test_true_nulls_in_awkward_data_are_rarely_refuted(trial):
    assert sum(trial(np.random.default_rng(i)) <= 0.05 for i in range(10)) <= stats.binom.ppf(0.998, 10, 0.05)


@pytest.mark.parametrize(
    ("kind", "manifold", "model"),
    [
        ("reflective", CIRCLE, ms.Mixture([ms.VonMises(0, 9), ms.VonMises(1.5, 2)])),
        ("antipodal", SPHERE, study.fisher(1)),
        ("rotational", ms.Projective(2), ms.Bingham(np.diag([-12, -4, 0]))),
        ("rotational", ms.Sphere(3), ms.FisherBingham([0, 0, 0, 1], 20, np.diag([6, 0, 0, 0]))),
        ("rotational", ms.SpecialOrthogonal(3), ms.MatrixFisher(np.diag([5, 3, 1]))),
    ],
)
def test_asymmetry_is_found(kind, manifold, model):
    assert ms.symmetry_test(model.sample(200, 0), kind, manifold=manifold, rng=0).pvalue < 0.01


def test_the_axis_of_a_fibre_texture_is_found():
    axis = np.array([2, -1, 2]) / 3
    x = ms.FibreTexture(POLE, axis, 40, "O").sample(100, 0)
    result = ms.symmetry_test(x, "rotational", manifold=CUBIC, rng=0)
    assert abs(result.axis @ axis) > 0.995 and result.pvalue > 0.001


@pytest.mark.parametrize("n", [120, 3000])
def test_a_link_that_no_correlation_sees_is_found(n):
    rng = np.random.default_rng(0)
    x = rng.uniform(-np.pi, np.pi, n)
    assert (
        ms.independence_test(x, 3 * x + rng.vonmises(0, 3, n), manifolds=(CIRCLE, CIRCLE), rng=0).pvalue
        < 0.01
    )


def test_weights_undo_a_biased_sample():
    rng = np.random.default_rng(0)
    x = rng.vonmises(0.5, 1, 1500)  # weighted, these are von Mises about 0
    weights = np.exp(np.cos(x) - np.cos(x - 0.5))
    for test in (
        lambda **k: ms.mean_test(x, manifold=CIRCLE, mean=0, rng=0, **k),
        lambda **k: ms.symmetry_test(x, "reflective", manifold=CIRCLE, axis=0, rng=0, **k),
    ):
        assert test().pvalue < 0.002 < test(weights=weights).pvalue


CALLS = {
    "means": lambda x, y, z: ms.mean_test(x, y, z, rng=0),
    "samples": lambda x, y, z: ms.mmd_test(x, y, z, rng=0),
    "symmetry": lambda x, y, z: ms.symmetry_test(x, "antipodal", rng=0),
    "independence": lambda x, y, z: ms.independence_test(x, y, rng=0),
}


@pytest.mark.parametrize("name", CALLS)
def test_results_are_plain_and_free_of_units(name):
    samples = np.random.default_rng(1).normal(size=(3, 40, 2))
    result, other = CALLS[name](*samples), CALLS[name](*(samples * [1e-5, 1e4] + [3, 1e6]))
    assert other.pvalue == pytest.approx(result.pvalue, abs=0.01)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert json.loads(json.dumps(result.to_dict()))["pvalue_error"] == result.pvalue_error > 0


def test_regions_of_a_users_family_pickle():
    family = ms.Family(CIRCLE, lambda x, theta: theta[0] * np.cos(x), [1.0])
    found = pickle.loads(pickle.dumps(ms.confidence(ms.VonMises(0, 2).sample(50, 0), family)))
    assert json.loads(json.dumps(found.to_dict()))["regions"]["theta"]["low"] == found["theta"].low.tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.confidence(NORMAL, ms.VonMisesFisher, level=95), "between 0 and 1"),
        (lambda: ms.confidence(NORMAL, study.KENT), "Expected a family"),
        (lambda: ms.mean_test(NORMAL, manifold=SPHERE), "needs a mean"),
        (lambda: ms.mean_test(NORMAL, manifold=SPHERE, mean=[0, 0, 2]), "mean is not a point"),
        (lambda: ms.mean_test(NORMAL, NORMAL[:2], manifold=SPHERE), "Sample 1: Too few"),
        (lambda: ms.mmd_test(NORMAL, NORMAL, NORMAL, paired=True), "for two samples"),
        (lambda: ms.mmd_test(NORMAL, NORMAL, NORMAL, groups=range(6)), "is a tuple"),
        (lambda: ms.symmetry_test(NORMAL, "antipodal", manifold=ms.Projective(2)), "no test of antipodal"),
        (lambda: ms.symmetry_test(NORMAL, "mirror", manifold=SPHERE), "must be 'rotational'"),
        (lambda: ms.independence_test(NORMAL, NORMAL[:5]), "same number of rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
