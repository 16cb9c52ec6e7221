"""Models with a law for each row: their draws, densities and fits, against the single laws."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from manifoldstein.data.rows import Rows

RNG = np.random.default_rng(0)
UNIT = ms.Sphere(2).random_uniform(4, RNG)
TURNS = Rotation.random(4, random_state=0)
MATRICES = RNG.standard_normal((4, 3, 3))
PER_ROW = {
    "VonMises": ms.VonMises.per_row([0, 1, 2, 3], [0, 1, 10, 1000]),
    "WrappedCauchy": ms.WrappedCauchy.per_row(mu=1, rho=[0, 0.5, 0.9, 0.99]),
    "WrappedNormal": ms.WrappedNormal.per_row(mu=[0, 1, 2, 3], sigma=0.5),
    "VonMisesFisher": ms.VonMisesFisher.per_row(mu=UNIT, kappa=[0, 1, 10, 1000]),
    "one mean, three rows": ms.VonMisesFisher.per_row(mu=UNIT[0], kappa=[1, 10, 100]),
    "Kent": ms.Kent.per_row([0, 0, 1], [10, 20], [2, 8], [1, 0, 0]),
    "Watson": ms.Watson.per_row(UNIT, [-50, -1, 5, 500]),
    "Bingham": ms.Bingham.per_row(5 * MATRICES),
    "MatrixFisher": ms.MatrixFisher.per_row(MATRICES * np.array([0.1, 1, 10, 100])[:, None, None]),
    "frames": ms.MatrixFisher.per_row(MATRICES[:, :, :2]),
    "Isotropic": ms.IsotropicMatrixFisher.per_row(TURNS, [0, 1, 10, 100]),
    "Normal": ms.Normal.per_row(UNIT, MATRICES @ MATRICES.swapaxes(1, 2)),
    "Normal on the line": ms.Normal.per_row([0, 5, 9], [1, 2, 3]),
}


def assert_same_law(law, x):
    drawn, exact = (
        np.column_stack([law.manifold.embed(z), law.manifold.embed(z) ** 2, law.log_density(z)])
        for z in (x, law.sample(len(x), rng=1))
    )
    error = np.sqrt((drawn.var(axis=0) + exact.var(axis=0)) / len(x))
    assert (np.abs(drawn.mean(axis=0) - exact.mean(axis=0)) <= 4.5 * error + 1e-12).all()


@pytest.mark.parametrize("name", PER_ROW)
def test_each_row_has_its_own_law(name):
    laws, copies = PER_ROW[name], 3000
    rows = Rows.of(laws.sample(rng=0))
    draws = laws.draw_like(rows, copies, np.random.default_rng(0)).reshape(copies, *rows.points.shape)
    heights = laws.log_densities_like(rows, draws[:5])
    for row in range(len(rows)):
        assert_same_law(laws[row], draws[:, row])
        assert np.ptp(heights[:, row] - laws[row].log_density(draws[:5, row])) < 1e-9


@pytest.mark.parametrize(
    "law",
    [
        ms.VonMises(3, 400),
        ms.VonMisesFisher([0, 0, 1], 5),
        ms.MatrixFisher(10 * np.eye(3)),
        ms.Normal([1e3, 0], np.diag([1e4, 1e-2])),
        ms.Model(
            ms.SPDMatrices(2),
            lambda x: 2.5 * np.log(np.linalg.det(x)) - np.trace(x, axis1=1, axis2=2) / 2,
            sampler=lambda n, rng: stats.wishart(5, np.eye(2)).rvs(n, rng),
        ),
    ],
)
def test_rivals_from_a_bare_density_have_its_law(law):
    x = law.sample(1500, rng=0)
    bare = ms.ConditionalModel(law.manifold, lambda x, given: law.log_density(x))
    rivals = bare.draw_like(Rows(x, np.arange(1500), given=np.zeros((1500, 1))), 1, np.random.default_rng(0))
    assert_same_law(law, rivals)
    assert np.corrcoef(law.log_density(x), law.log_density(rivals))[0, 1] < 0.15


@pytest.mark.parametrize(
    ("kind", "law_of", "size"),
    [
        (ms.VonMises, lambda eta: ms.VonMises(np.arctan2(eta[1], eta[0]), np.hypot(*eta)), 2),
        (ms.VonMisesFisher, lambda eta: ms.VonMisesFisher(eta / np.linalg.norm(eta), np.linalg.norm(eta)), 3),
        (ms.MatrixFisher, lambda eta: ms.MatrixFisher(eta.reshape(3, 3)), 9),
    ],
)
@pytest.mark.parametrize("scale", [1, 300])
def test_a_regression_on_a_category_is_each_groups_own_fit(kind, law_of, size, scale):
    etas = scale * np.random.default_rng(1).standard_normal((2, size))
    groups = [law_of(eta).sample(80, rng=0) for eta in etas]
    fit = ms.Regression(kind).fit(np.concatenate(groups), np.repeat([0, 1], 80))
    expected = np.array([kind.fit(group).natural[:-1] for group in groups])
    assert np.abs(np.cumsum(fit.coefficients, axis=0) - expected).max() < 2e-3 * np.abs(expected).max()


def test_a_regression_of_axes_is_each_groups_own_fit():
    groups = [ms.Bingham(8 * matrix).sample(80, rng=0) for matrix in MATRICES[:2]]
    fit = ms.Regression(ms.Bingham).fit(np.concatenate(groups), np.repeat([0, 1], 80))
    for label, group in enumerate(groups):
        gap = fit.log_density(group, np.full(80, label)) - ms.Bingham.fit(group).log_density(group)
        assert np.ptp(gap) < 0.01


def test_regressions_maximise_the_likelihood_in_any_unit():
    t = np.linspace(-1, 1, 200)
    x = ms.VonMises.per_row(t, 4).sample(rng=0)

    def loss(b):
        eta = b[:2] + np.outer(t, b[2:])
        return -stats.vonmises.logpdf(x, np.hypot(*eta.T), np.arctan2(eta[:, 1], eta[:, 0])).sum()

    expected = optimize.minimize(loss, np.ones(4)).x.reshape(2, 2)
    fit = ms.Regression(ms.VonMises).fit(x, np.column_stack([1e6 * t, 1e6 * t, np.ones(200)]))
    assert 1e6 * fit.coefficients[1:3].sum(axis=0) == pytest.approx(expected[1], abs=1e-3)
    assert ms.Regression(ms.Normal).fit(x, t).coefficients[::-1, 0] == pytest.approx(np.polyfit(t, x, 1))


def test_score_matching_of_a_normal_mean_is_least_squares():
    t = np.linspace(0, 1, 100)
    x = 1 + 2 * t + np.random.default_rng(0).standard_normal(100)
    family = ms.ConditionalFamily(
        ms.Euclidean(1), lambda x, c, b: -np.exp(b[2]) * (x - b[0] * c - b[1])[:, 0] ** 2, [0, 0, 0]
    )
    assert family.fit(x, t).theta[:2] == pytest.approx(np.polyfit(t, x, 1), abs=1e-3)


def test_an_ensemble_gives_a_random_choice_of_each_rows_members():
    members = np.arange(10) + 100.0 * np.arange(500)[:, None]
    rows = Rows.of(np.zeros((500, 1)))
    draws = ms.Ensemble(ms.Euclidean(1), members).draw_like(rows, 3, RNG).reshape(3, 500)
    assert (draws // 100 == np.arange(500)).all() and (draws[0] != draws[1]).all()
    assert stats.chisquare(np.bincount(draws.ravel().astype(int) % 100)).pvalue > 0.001


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.VonMises.per_row(0, 1), "at least one is not shared"),
        (lambda: ms.VonMises.per_row([0, 1], [1, 2, 3]), r"mu \(2,\), kappa \(3,\)"),
        (lambda: ms.VonMises.per_row(0, [1, 2, -3]), "index 2.*at least 0"),
        (lambda: ms.VonMises.per_row([0, 90], 1), "index 1.*degrees"),
        (lambda: ms.VonMises.per_row([0, np.nan], 1), "index 1.*finite"),
        (lambda: ms.VonMisesFisher.per_row(UNIT * [[1], [1], [2], [1]], 1), "index 2.*unit vector"),
        (lambda: ms.VonMises.per_row([0, 1], 1).log_density([1, 2, 3]), "2 rows, but the sample has 3"),
        (lambda: ms.Ensemble(ms.Circle(), np.zeros(5)), r"\(n, m, ...\)"),
        (lambda: ms.Ensemble(ms.Sphere(2), np.ones((5, 4, 3))), "5 × 4 points.*length"),
        (lambda: ms.Regression(ms.Kent), "ConditionalFamily"),
        (lambda: ms.Regression(ms.VonMises).fit(np.arange(9) / 3), "given="),
        (lambda: ms.Regression(ms.VonMises).fit(np.arange(9) / 3, np.arange(9) == 4), "no maximum"),
        (lambda: ms.ConditionalModel(ms.Circle()), "needs a log_density"),
    ],
)
def test_bad_laws_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
