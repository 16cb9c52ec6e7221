"""Crystal orientations, hyperbolic space, positive definite matrices and subspaces."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts.studies import space_problems as problems
from tests.cases import standard_errors

GROUPS = ["C1", "C2", "C3", "C6", "D1", "D2", "D3", "D4", "D6", "T", "O", "I"]
SPACES = [
    *(ms.SpecialOrthogonal(3, symmetry=group) for group in ("O", "D6", "C2")),
    *map(ms.Hyperboloid, (1, 3)),
    *map(ms.SPDMatrices, (1, 2, 3)),
    ms.Grassmannian(5, 2),
]


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_closed_forms_match_differences_in_the_chart(space):
    rng = np.random.default_rng(0)
    theta = rng.uniform(0.2, 1.2, (6, space.dim))
    x = space.check(space.from_chart(theta))
    assert_allclose(space.to_chart(x), theta, atol=1e-10)
    assert_allclose(space.log_jacobian(theta), ms.Manifold.log_jacobian(space, theta), atol=1e-10)
    scores = rng.normal(size=x.shape)
    closed, derived = space.coefficients(x, scores), ms.Manifold.coefficients(space, x, scores)
    assert_allclose(closed.fields, derived.fields, atol=1e-8)
    assert_allclose(closed.drift, derived.drift, atol=1e-5)
    assert pickle.loads(pickle.dumps(space)) == space


@pytest.mark.parametrize("name", ["ellipsoid", "hyperbolic plane", "SPD(2)", "hemisphere, given vMF"])
@pytest.mark.parametrize("order", [1, 2])
def test_stein_identity_on_independent_draws(name, order):
    model, true, (_, wrong) = problems.cases()[name]
    rng, options = np.random.default_rng(1), {"operator": order, "kernel": ms.GaussianKernel(1)}
    x, y = true(8000, rng), true(6, rng)
    assert standard_errors(ms.stein_kernel(x, y, model, **options)).max() < 4
    assert standard_errors(ms.stein_kernel(wrong(8000, rng), y, model, **options)).max() > 6


@pytest.mark.parametrize("name", ["ellipsoid", "hyperbolic plane", "SPD(2)", "hemisphere, given vMF"])
def test_draws_match_the_independent_sampler(name):
    model, true, _ = problems.cases()[name]
    ours, theirs = (
        model.manifold.embed(draw(4000, np.random.default_rng(2))) for draw in (model.sample, true)
    )
    assert standard_errors(np.hstack([ours - theirs[::-1], ours**2 - theirs[::-1] ** 2])).max() < 4


def test_the_origin_and_the_identity_matrix_are_ordinary_points():
    for space in (ms.Hyperboloid(2), ms.SPDMatrices(2), ms.SPDMatrices(3)):
        x = space.from_chart(np.outer([0, 1e-7], np.arange(space.dim)))
        at = space.coefficients(x, np.ones(x.shape))
        assert_allclose(at.fields[0], np.eye(space.dim), atol=1e-12)
        assert_allclose(at.drift[0], at.drift[1], atol=1e-5)


def test_uniform_subspaces_pass_and_tilted_ones_fail():
    space = ms.Grassmannian(4, 2)
    tilted = ms.Model(space, lambda x: 3 * x[:, 0, 0])
    x = tilted.sample(150, rng=0)
    assert ms.ksd_test(x, ms.Uniform(space), rng=0).pvalue < 0.001 < ms.ksd_test(x, tilted, rng=0).pvalue
    # On Grassmannian(4, 2) a diagonal entry is uniform, so here it is a cut exponential.
    assert standard_errors(x[:, 0, 0], 1 / (1 - np.exp(-3)) - 1 / 3) < 4


@pytest.mark.parametrize("group", GROUPS)
def test_the_embedding_has_just_the_symmetry_and_keeps_short_distances(group):
    space, turns = ms.SpecialOrthogonal(3, symmetry=group), Rotation.create_group(group).as_matrix()
    x = Rotation.random(1500, random_state=0).as_matrix()
    assert np.ptp(space.embed(x[0] @ turns), axis=0).max() < 1e-10
    near = x[:20] @ Rotation.from_rotvec(1e-4 * x[20:40, 0]).as_matrix()
    assert_allclose(np.linalg.norm(space.embed(near) - space.embed(x[:20]), axis=1), 2**0.5 * 1e-4, rtol=1e-4)
    nearest = np.linalg.norm(space.reduce(x) - np.eye(3), axis=(1, 2))
    assert (np.linalg.norm(space.embed(x) - space.embed(np.eye(3)[None]), axis=1) > 0.1 * nearest).all()


def test_reduced_cubic_crystals_look_textured_only_without_their_symmetry():
    rotations = Rotation.random(300, random_state=1)
    x = problems.reduced(rotations)
    assert_allclose(problems.CUBIC.reduce(rotations), x, atol=1e-12)
    assert ms.ksd_test(x, ms.Uniform(ms.SpecialOrthogonal(3)), rng=0).pvalue < 1e-6
    results = [ms.ksd_test(each, ms.Uniform(problems.CUBIC), rng=0) for each in (x, rotations)]
    assert results[0].statistic == pytest.approx(results[1].statistic)
    assert results[0].pvalue > 0.01


@pytest.mark.parametrize("group", ["O", "D6"])
def test_the_symmetric_fisher_law_is_normalised_and_obeys_the_identity(group):
    model = ms.SymmetricFisher(problems.TEXTURE, 4, group)
    uniform = Rotation.random(20_000, random_state=2)
    assert standard_errors(np.exp(model.log_density(uniform) - model.log_normalizer), 1) < 4
    x = model.sample(4000, rng=3)
    assert standard_errors(ms.stein_kernel(x, x[:5], model, kernel=ms.GaussianKernel(0.5))).max() < 4


@pytest.mark.parametrize(("group", "kappa"), [("O", 3), ("D6", 20), ("C2", 1), ("O", 1e5)])
def test_the_fit_maximises_the_likelihood(group, kappa):
    x = ms.SymmetricFisher(problems.TEXTURE, kappa, group).sample(200, rng=4)
    fit = ms.SymmetricFisher.family(manifold=ms.SpecialOrthogonal(3, symmetry=group)).fit(x)

    def loss(model):
        return model.log_normalizer - model.log_density(x).mean()

    def near_truth(theta):
        mean = problems.TEXTURE @ Rotation.from_rotvec(theta[:3] / kappa**0.5).as_matrix()
        return loss(ms.SymmetricFisher(mean, kappa * np.exp(theta[3]), group))

    assert loss(fit) < minimize(near_truth, np.zeros(4), tol=1e-3).fun + 1e-6
    assert ms.SymmetricFisher.fit(x, symmetry=group, kappa=kappa).kappa == kappa
    assert_allclose(ms.SymmetricFisher.fit(x, symmetry=group, mean=fit.mean).kappa, fit.kappa, rtol=1e-3)


CRYSTALS = Rotation.random(20, random_state=5).as_matrix()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.SpecialOrthogonal(3, symmetry="cubic"), "must name a group"),
        (lambda: ms.SpecialOrthogonal(4, symmetry="O"), "d = 3"),
        (lambda: ms.ksd_test(CRYSTALS, ms.SymmetricFisher), "which symmetry"),
        (lambda: ms.ksd_test(CRYSTALS, ms.Model(problems.CUBIC, lambda x: x[:, 0, 0])), "not symmetric"),
        (lambda: ms.ksd(CRYSTALS, ms.Uniform(problems.CUBIC), operator=ms.ChartOperator()), "many times"),
        (lambda: ms.Hyperboloid(2).check([[1, 0, 0], [1, 1, 0]]), "Row 1.*first entry"),
        (lambda: ms.SPDMatrices(2).check([np.eye(2), np.ones((2, 2))]), "Row 1 is not positive definite"),
        (lambda: ms.SPDMatrices(2).check([[[1, 0.5], [0, 1]]]), "off symmetry"),
        (lambda: ms.Grassmannian(3, 1).check([np.eye(3)]), "projector of rank 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
