"""The adapters against PyTorch, JAX and NumPyro themselves."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import manifoldstein as ms

ANGLES = ms.VonMises(3, 4).sample(200, rng=0) % (2 * np.pi)
DIRECTIONS = ms.VonMisesFisher([0, 0.6, 0.8], 100).sample(200, rng=0)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture
def numpyro():
    return pytest.importorskip("numpyro.distributions")


def test_no_framework_is_imported_unasked():
    program = "import sys, manifoldstein as ms; ms.Model(ms.Circle(), abs); "
    program += "print({'torch', 'jax'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def assert_is_von_mises(law):
    model = ms.Model.of(law)
    assert model.log_density(ANGLES) == pytest.approx(stats.vonmises.logpdf(ANGLES, 4, 3), abs=1e-4)
    assert model.score(ANGLES) == pytest.approx(-4 * np.sin(ANGLES - 3), abs=1e-4)
    assert (model.sample(5, rng=0) == model.sample(5, rng=0)).all()
    assert ms.ksd_test(ANGLES, law, rng=0).pvalue > 0.001
    assert ms.ksd_test(ANGLES + 0.3, law, rng=0).pvalue < 0.001


def test_torch_von_mises(torch):
    state = torch.get_rng_state()
    assert_is_von_mises(torch.distributions.VonMises(torch.tensor(3.0, requires_grad=True), 4.0))
    assert (torch.get_rng_state() == state).all()


def test_numpyro_von_mises(numpyro):
    assert_is_von_mises(numpyro.VonMises(3.0, 4.0, validate_args=True))


def test_supports_become_manifolds(torch, numpyro):
    laws, ones = torch.distributions, torch.ones(2)
    for law, manifold in [
        (laws.Independent(laws.VonMises(ones, ones), 1), ms.Torus(2)),
        (laws.MixtureSameFamily(laws.Categorical(ones), laws.VonMises(ones, ones)), ms.Circle()),
        (laws.MultivariateNormal(ones, torch.eye(2)), ms.Euclidean(2)),
        (laws.Gamma(2.0, 1.0), ms.Region.box(0, np.inf)),
        (numpyro.ProjectedNormal(np.ones(3)), ms.Sphere(2)),
        (numpyro.VonMises(np.ones(3), 1.0).to_event(1), ms.Torus(3)),
    ]:
        assert ms.Model.of(law).manifold == manifold
    with pytest.raises(ValueError, match="discrete"):
        ms.Model.of(laws.Poisson(1.0))


def test_a_batch_is_a_law_for_each_row(torch):
    mu = torch.linspace(0, 6, 200)
    model = ms.Model.of(torch.distributions.VonMises(mu, 400.0))
    x = model.sample(rng=0)
    assert np.cos(x - mu.numpy()).min() > 0.95
    assert model.log_density(x) == pytest.approx(stats.vonmises.logpdf(x, 400, mu), abs=1e-3)


def test_tensors_are_data(torch):
    tensor = torch.tensor(DIRECTIONS, requires_grad=True)
    assert (
        ms.ksd_test(tensor, ms.VonMisesFisher, rng=0).pvalue
        == ms.ksd_test(DIRECTIONS, ms.VonMisesFisher, rng=0).pvalue
    )


def test_a_module_is_a_log_density_with_its_own_gradient(torch):
    module = torch.nn.Linear(3, 1)
    module.weight.data = torch.tensor([[0.0, 60, 80]])
    model = ms.Model.of(module, ms.Sphere(2))
    assert (model.score(DIRECTIONS) == [0, 60, 80]).all()
    assert ms.ksd_test(DIRECTIONS, model, rng=0).pvalue > 0.001
    assert module.weight.grad is None
    with pytest.raises(ValueError, match="eval"):
        ms.Model.of(torch.nn.Sequential(torch.nn.Dropout(), module), ms.Sphere(2))


def test_faults_in_a_framework_are_caught(torch, jax):
    with pytest.raises(ValueError, match="jumps"):
        ms.ksd_test(ANGLES, ms.Model.of(lambda x: -2 * jax.numpy.square(x - 3), ms.Circle()))
    with pytest.raises(ValueError, match="not the gradient"):
        ms.ksd_test(ANGLES, ms.Model.of(lambda x: torch.cos(x) + torch.sin(x.detach()), ms.Circle()))


def test_a_jax_network_is_traced_once(jax):
    shapes, weights = [], np.random.default_rng(0).standard_normal((3, 32))

    @jax.jit
    def network(x):
        shapes.append(x.shape)
        inputs = jax.numpy.stack([jax.numpy.cos(x), jax.numpy.sin(x)], axis=1)
        return jax.nn.relu(inputs @ weights[:2]) @ weights[2] / 3

    model = ms.Model.of(network, ms.Circle())
    assert ms.ksd_test(model.sample(500, rng=0), model, rng=0).pvalue > 0.001
    assert len(set(shapes)) == 1 and len(shapes) <= 2


def test_a_padded_density_with_a_sampler_is_evaluated_little(jax):
    law, sizes = ms.VonMisesFisher([0, 0, 1], 100), []

    def log_density(x):
        sizes.append(len(x))
        return 100 * jax.numpy.asarray(x)[:, 2]

    ms.ksd_test(law.sample(500, rng=0), ms.Model(law.manifold, log_density, sampler=law.sample), rng=0)
    assert sum(sizes) <= 20_000 and len(set(sizes)) == 1


def test_batches_are_tested_row_by_row(torch, numpyro):
    mu = torch.linspace(-3, 3, 200, requires_grad=True)
    x = torch.tensor(ms.VonMises.per_row(mu, 30).sample(rng=0))
    for law in torch.distributions.VonMises(mu, 30.0), numpyro.VonMises(mu.detach().numpy(), 30.0):
        assert ms.ksd_test(x, law, given=mu, rng=0).pvalue > 0.001
        assert ms.ksd_test(x + 0.1, law, rng=0).kind == "bias"
