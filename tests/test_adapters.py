"""SciPy's laws, simulators, single precision and poses."""

import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import transform

import manifoldstein as ms

LAWS = {
    "vonmises": (stats.vonmises(2, loc=7), ms.Circle()),
    "wrapcauchy": (stats.wrapcauchy(0.4), ms.Circle()),
    "norm": (stats.norm(3, 2), ms.Euclidean(1)),
    "t": (stats.t(4, scale=3), ms.Euclidean(1)),
    "gamma": (stats.gamma(3), ms.Region.box(0, np.inf)),
    "beta": (stats.beta(2, 3, loc=1), ms.Region.box(1, 2)),
    "vonmises_fisher": (stats.vonmises_fisher([0, 0.6, 0.8], 5), ms.Sphere(2)),
    "multivariate_normal": (stats.multivariate_normal([0, 1], [[2, 1], [1, 1]]), ms.Euclidean(2)),
    "multivariate_t": (stats.multivariate_t([0, 1], df=5), ms.Euclidean(2)),
}


@pytest.mark.parametrize("name", LAWS)
def test_a_frozen_law_is_a_model(name):
    law, manifold = LAWS[name]
    x, model = law.rvs(200, random_state=0), pickle.loads(pickle.dumps(ms.Model.of(law)))
    assert model.manifold == manifold
    assert np.ptp(model.log_density(x) - law.logpdf(x)) < 1e-9
    assert ms.ksd_test(x, law, rng=0).pvalue > 0.001


def test_wishart_is_taken_over_riemannian_volume():
    law = stats.wishart(6, np.eye(2))
    x = law.rvs(20, random_state=0)
    expected = 3 * np.log(np.linalg.det(x)) - np.trace(x, axis1=1, axis2=2) / 2
    assert np.ptp(ms.Model.of(law).log_density(x) - expected) < 1e-9


def test_a_law_over_one_turn_can_be_put_on_the_circle():
    model = ms.Model.of(stats.cosine(loc=np.pi), ms.Circle())
    assert model.log_density([-1.0]) == pytest.approx(stats.cosine.logpdf(np.pi - 1))


def test_arrays_of_parameters_are_laws_for_rows():
    shapes, x = np.array([1.0, 5, 20]), np.array([1.0, 2, 3])
    model = ms.Model.of(stats.gamma(shapes))
    assert model.log_density(x) == pytest.approx(stats.gamma.logpdf(x, shapes))
    assert ms.Model.of(stats.vonmises(shapes, loc=1))[2].parameters == pytest.approx({"mu": 1, "kappa": 20})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((stats.poisson(2),), "discrete"),
        ((stats.vonmises(2, scale=57),), "scale 1"),
        ((stats.gamma(-1),), "not valid"),
        ((stats.gamma(2), ms.Circle()), "no law on the circle"),
        ((stats.vonmises(2), ms.Sphere(2)), "lives on Circle"),
        ((np.cos,), "manifold"),
        (("vonmises",), "Expected a distribution"),
    ],
)
def test_what_is_no_model_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ms.Model.of(*arguments)


def single(values):
    return np.asarray(values, dtype=np.float32)


@pytest.mark.parametrize("kappa", [1, 100, 10_000])
def test_single_precision_is_accepted_and_faults_are_not(kappa):
    mu = single([0.48, 0.6, 0.64])
    x, angles = ms.VonMisesFisher(mu, kappa).sample(100, rng=0), ms.VonMises(1, kappa).sample(100, rng=0)

    def on_sphere(factor):
        return ms.Model(
            ms.Sphere(2), lambda x: kappa * single(x) @ mu, score=lambda x: 0 * x + factor * kappa * mu
        )

    def on_circle(period):
        return ms.Model(ms.Circle(), lambda x: kappa * (np.cos(single((x - 1) / period)) - 1))

    assert ms.ksd_test(x, on_sphere(1), rng=0).pvalue > 0.001
    assert ms.ksd_test(angles, on_circle(1), rng=0).pvalue > 0.001
    with pytest.raises(ValueError, match="not the gradient"):
        ms.ksd_test(x, on_sphere(1.1), rng=0)
    with pytest.raises(ValueError, match="not periodic"):
        ms.ksd_test(angles, on_circle(1.01), rng=0)


def test_poses_are_matrices_or_rigid_transforms():
    model = ms.Independent(ms.MatrixFisher(5 * np.eye(3)), ms.Normal([1, 2, 3], 1))
    turns, shifts = model.sample(30, rng=0)
    matrices = np.tile(np.eye(4), (30, 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = turns, shifts
    expected = model.log_density((turns, shifts))
    assert model.log_density(matrices) == pytest.approx(expected)
    assert ms.Independent(*model.factors[::-1]).log_density(matrices) == pytest.approx(expected)
    if hasattr(transform, "RigidTransform"):
        assert model.log_density(transform.RigidTransform.from_matrix(matrices)) == pytest.approx(expected)
    with pytest.raises(ValueError, match="Row 0 is not a pose"):
        model.log_density(matrices.swapaxes(1, 2))


def test_a_simulator_is_tested_and_ranked_by_its_draws():
    x = ms.VonMises(0, 3).sample(200, rng=0)
    true, wrong = (
        ms.Model(ms.Circle(), sampler=lambda n, rng, mu=mu: rng.vonmises(mu, 3, n)) for mu in (0, 0.4)
    )
    ranking = ms.compare(x, {"wrong": wrong, "true": true}, rng=0)
    assert [(row.name, row.result.pvalue < 0.001) for row in ranking.rows] == [
        ("true", False),
        ("wrong", True),
    ]
    with pytest.raises(ValueError, match="density or score"):
        ms.ksd_test(x, true, operator=1)


@pytest.mark.parametrize(
    ("law", "formula"),
    [
        (ms.VonMises(0, 3), lambda x: 3 * np.cos(x)),
        (ms.VonMisesFisher([0, 0, 1], 50), lambda x: 50 * x[:, 2]),
        (ms.MatrixFisher(9 * np.eye(3)), lambda x: 9 * (x[:, 0, 0] + x[:, 1, 1] + x[:, 2, 2])),
    ],
)
def test_a_costly_density_with_a_sampler_is_evaluated_little(law, formula):
    sizes = []

    def log_density(x):
        sizes.append(len(x))
        return formula(x)

    ms.ksd_test(law.sample(500, rng=0), ms.Model(law.manifold, log_density, sampler=law.sample), rng=0)
    assert sum(sizes) <= 20_000


def test_a_mode_with_no_data_is_refuted_and_the_limits_are_noted():
    bare = ms.Model(
        ms.Euclidean(2), lambda x: np.logaddexp(-(x**2).sum(1) / 2, -((x - [15, 0]) ** 2).sum(1) / 2)
    )
    result = ms.ksd_test(np.random.default_rng(0).standard_normal((100, 2)), bare, rng=0)
    assert result.pvalue < 0.001 and "30 standard deviations" in result.notes[0]


@pytest.mark.parametrize("chains", [1, 3, 40])
def test_mcmc_output_is_read_chain_by_chain(chains):
    law = ms.VonMisesFisher([0, 0, 1], 5)
    x = law.sample(1200, rng=0)
    result = ms.ksd_test(x.reshape(chains, -1, 3), ms.VonMisesFisher, rng=0)
    expected = ms.ksd_test(
        x, ms.VonMisesFisher, groups=np.arange(1200) // 30 if chains == 40 else None, rng=0
    )
    assert result.pvalue == expected.pvalue and f"{chains} × " in result.notes[0]


def test_a_family_is_fitted_to_pose_matrices():
    matrices = np.tile(np.eye(4), (50, 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = (
        ms.MatrixFisher(5 * np.eye(3)).sample(50, rng=0),
        ms.Normal([1, 2, 3], 1).sample(50, rng=0),
    )
    fit = ms.Independent.of(ms.Normal, ms.MatrixFisher).fit(matrices)
    assert fit.factors[0].mean == pytest.approx(matrices[:, :3, 3].mean(axis=0))


def test_a_simulator_can_be_part_of_a_model():
    simulator = ms.Model(ms.Circle(), sampler=lambda n, rng: rng.vonmises(0, 3, n))
    for model in (
        ms.Independent(simulator, ms.Normal(0, 1)),
        ms.Mixture([simulator, ms.VonMises(2, 9)], [0.5, 0.5]),
        ms.truncate(simulator, ms.Region.arc(0, 2)),
    ):
        assert ms.ksd_test(model.sample(50, rng=0), model, rng=0).pvalue > 0.001
