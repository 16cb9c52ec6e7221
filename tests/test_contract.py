"""What must hold for every manifold, operator and kernel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import manifoldstein as ms
from manifoldstein.kernels import median_distance
from tests.cases import (
    BUILT_IN_NAMES,
    NAMES,
    SINGULAR_POINTS,
    all_models,
    built_in_models,
    rotation,
    standard_errors,
)

KERNELS = {
    "Gaussian": ms.GaussianKernel,
    "IMQ": ms.IMQKernel,
    "von Mises": lambda bandwidth: ms.VonMisesKernel(bandwidth**-2),
}
every_concentration = pytest.mark.parametrize("kappa", [0, 2, 1e6])
every_order = pytest.mark.parametrize("order", [0, 1, 2])


def kernels_for(model, x):
    manifold = model.manifold
    bandwidth = median_distance(manifold, manifold.pack(x))
    names = [name for name in KERNELS if manifold.compact or name != "von Mises"]
    return [KERNELS[name](bandwidth) for name in names]


class ChartRoute(ms.SteinOperator):
    """The same operator, with P and H derived from the chart as for a user's manifold."""

    def __init__(self, degree):
        self.degree = degree

    def coefficients(self, manifold, points, scores):
        class ChartOnly(ms.Manifold):
            dim, shape = manifold.dim, manifold.shape
            from_chart, to_chart = manifold.from_chart, manifold.to_chart
            inverse_metric, embed = manifold.inverse_metric, manifold.embed
            pack, chart_scores = manifold.pack, manifold.chart_scores

        return ChartOnly().coefficients(points, scores)


@pytest.mark.parametrize("name", NAMES)
@every_concentration
@pytest.mark.parametrize("order", [1, 2])
def test_stein_identity(name, kappa, order):
    model = all_models(kappa)[name]
    x, y = model.sample(4000, rng=1), model.sample(4, rng=2)
    for kernel in kernels_for(model, x):
        assert standard_errors(ms.stein_kernel(x, y, model, operator=order, kernel=kernel)).max() < 4.5


@pytest.mark.parametrize("name", NAMES)
@every_concentration
def test_order_zero_is_centred(name, kappa):
    model = all_models(kappa)[name]
    x, y = model.sample(400, rng=1), model.sample(4, rng=2)
    kernels = kernels_for(model, x)
    for kernel in kernels if kappa == 2 else kernels[:1]:
        h = ms.stein_kernel(x, y, model, operator=0, kernel=kernel, rng=3)
        assert standard_errors(h).max() < 4.5


@pytest.mark.parametrize("name", NAMES)
def test_chart_operator_identity(name):
    model = all_models(2)[name]
    x, y = model.sample(4000, rng=1), model.sample(4, rng=2)
    for kernel in kernels_for(model, x):
        h = ms.stein_kernel(x, y, model, operator=ms.ChartOperator(), kernel=kernel)
        assert standard_errors(h).max() < 4.5


@pytest.mark.parametrize("name", BUILT_IN_NAMES)
@every_order
def test_the_identity_fails_for_another_model(name, order):
    model, other = built_in_models(1)[name], built_in_models(4)[name]
    x = other.sample(3000, rng=1)
    h = ms.stein_kernel(x, x[:20], model, operator=order, kernel=kernels_for(model, x)[0], rng=0)
    assert standard_errors(h).max() > 8


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("order", [1, 2])
def test_closed_forms_match_the_chart_route(name, order):
    model = all_models(2)[name]
    x = model.sample(12, rng=4)
    for kernel in kernels_for(model, x):
        closed = ms.stein_kernel(x, x, model, operator=order, kernel=kernel)
        derived = ms.stein_kernel(x, x, model, operator=ChartRoute(order), kernel=kernel)
        assert_allclose(derived, closed, atol=1e-6 * np.abs(closed).max())


@pytest.mark.parametrize("name", ["circle", "S2", "RP2", "SO3", "V42", "R3", "hyperbolic"])
@pytest.mark.parametrize("kernel", [ms.GaussianKernel(1.3), ms.IMQKernel(1.3)])
def test_order_two_is_the_langevin_generator_applied_twice(name, kernel):
    model = all_models(2)[name]
    manifold, (x, y) = model.manifold, np.split(model.sample(6, rng=5), 2)

    def generator(function, points):
        def values(z):
            return np.column_stack([model.log_density(z), function(z)])

        gradient, laplacian = manifold.calculus(values, points)
        return laplacian[:, 1:] + np.einsum("nr,nrq->nq", gradient[:, :, 0], gradient[:, :, 1:])

    def once(z):
        """A in closed form on k(z, ·) at y, from ∇k = 2f'u and ∇²k = 2f'I + 4f''uuᵀ."""
        at = ChartRoute(2).coefficients(manifold, y, model.score(y))
        u = at.position - manifold.embed(z)[:, None]
        first, second = (kernel.profile(np.sum(u**2, axis=2), j) for j in (1, 2))
        along = np.einsum("ijd,jde,ije->ij", u, at.fields, u)
        return 2 * first * (at.trace + np.sum(u * at.drift, axis=2)) + 4 * second * along

    h = ms.stein_kernel(x, y, model, operator=2, kernel=kernel)
    assert_allclose(generator(once, x), h, atol=1e-5 * np.abs(h).max())


def rotated(name, model, x):
    if name in ("circle", "T2"):
        moved = type(model)(**{**model.parameters, "mu": np.add(model.mu, 1.2)})
        return moved, x + 1.2
    turn = rotation(x.shape[1], seed=7)
    if x.ndim == 3:
        spin = rotation(x.shape[2], seed=8)
        return ms.MatrixFisher(turn @ model.F @ spin), turn @ x @ spin
    if name == "R3":
        return ms.Normal(turn @ model.mean, turn @ model.cov @ turn.T), x @ turn.T
    if name.startswith("RP"):
        return ms.Bingham(turn @ model.A @ turn.T), -x @ turn.T
    return ms.VonMisesFisher(turn @ model.mu, model.kappa), x @ turn.T


@pytest.mark.parametrize("name", BUILT_IN_NAMES)
@every_concentration
@pytest.mark.parametrize("order", [1, 2])
def test_rotating_data_and_model_together_changes_nothing(name, kappa, order):
    model = built_in_models(kappa)[name]
    x = model.sample(30, rng=6)
    if name in SINGULAR_POINTS and kappa < 1e6:
        x = np.concatenate([x, SINGULAR_POINTS[name]])
    moved, y = rotated(name, model, x)
    for kernel in kernels_for(model, x):
        before = ms.ksd(x, model, operator=order, kernel=kernel)
        assert ms.ksd(y, moved, operator=order, kernel=kernel) == pytest.approx(before, rel=1e-6)


@pytest.mark.parametrize("name", BUILT_IN_NAMES)
def test_rotation_keeps_the_pvalue_and_order_zero(name):
    model = built_in_models(2)[name]
    x = built_in_models(4)[name].sample(150, rng=6)
    (moved, y), kernel = rotated(name, model, x), ms.GaussianKernel(1)
    values = [ms.ksd(*pair, operator=0, kernel=kernel, rng=0) for pair in ((x, model), (y, moved))]
    assert abs(np.sqrt(values[0]) - np.sqrt(values[1])) < 4 * np.sqrt(2 / 4000)  # the draws' noise
    x = model.sample(150, rng=6)
    pairs = (x, model), rotated(name, model, x)[::-1]
    assert len({ms.ksd_test(*pair, kernel=kernel, rng=0).pvalue for pair in pairs}) == 1


@pytest.mark.parametrize("name", SINGULAR_POINTS)
@every_concentration
@pytest.mark.parametrize("order", [1, 2])
def test_poles_antipodes_and_gimbal_lock_are_ordinary_points(name, kappa, order):
    model, x = built_in_models(kappa)[name], SINGULAR_POINTS[name]
    nearby = model.manifold.retract(x, 1e-11 * np.random.default_rng(0).normal(size=x.shape))
    for kernel in kernels_for(model, x):
        h = ms.stein_kernel(x, x, model, operator=order, kernel=kernel)
        limit = ms.stein_kernel(nearby, nearby, model, operator=order, kernel=kernel)
        assert_allclose(h, limit, atol=1e-6 * np.abs(h).max())
        assert np.linalg.eigvalsh(h)[0] > -1e-9 * np.abs(h).max()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("operator", [1, 2, ms.ChartOperator()], ids=str)
def test_v_and_u_statistics_are_means_of_the_stein_kernel(name, operator):
    model = all_models(2)[name]
    x = model.sample(200, rng=9)
    for kernel in kernels_for(model, x):
        options = {"operator": operator, "kernel": kernel}
        h = ms.stein_kernel(x, x, model, **options)
        assert ms.ksd(x, model, **options) == pytest.approx(h.mean(), rel=1e-6)
        off_diagonal = h[~np.eye(200, dtype=bool)].mean()
        assert ms.ksd(x, model, statistic="U", **options) == pytest.approx(off_diagonal, abs=1e-6 * h.mean())
