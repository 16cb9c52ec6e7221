"""The models and the misfits on which level and power are measured."""

import numpy as np
from scipy import signal, stats
from scipy.spatial.transform import Rotation

import manifoldstein as ms

NORTH = np.array([0.0, 0.0, 1.0])


def unit(vector):
    return np.asarray(vector, dtype=float) / np.linalg.norm(vector)


def null_models(concentrated):
    """One built-in model on each manifold, by the manifold's name."""
    k = 100.0 if concentrated else 1.0
    turn = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()
    return {
        "circle": ms.VonMises(1.0, k),
        "T²": ms.BivariateVonMises([1.0, -2.0], [k, 2 * k], 0.7 * k),
        "S²": ms.VonMisesFisher(unit([1, 2, 2]), 2 * k),
        "S⁹": ms.VonMisesFisher(unit(np.arange(10)), 3 * k),
        "RP²": ms.Bingham(k * turn @ np.diag([-3.0, -1.0, 0.0]) @ turn.T),
        "SO(3)": ms.MatrixFisher(k * turn @ np.diag([1.5, 1.0, 0.5])),
        "V(4,2)": ms.MatrixFisher(k * np.array([[1.5, 0], [0.5, 1], [0, 0.5], [0, 0]])),
        "R³": ms.Normal([1.0, 0, -1], turn @ np.diag([1 / k, 1 / np.sqrt(k), 1]) @ turn.T),
    }


class HalfPlane(ms.Manifold):
    """The hyperbolic plane, given only by its chart, metric and embedding."""

    dim = 2

    def from_chart(self, theta):
        return theta

    def to_chart(self, x):
        return x

    def inverse_metric(self, theta):
        return theta[:, 1, None, None] ** 2 * np.eye(2)

    def embed(self, x):
        return np.column_stack([x[:, 0], np.log(x[:, 1])])


def half_plane_model():
    """x normal and log y normal. The volume is dx dy / y², so the density gains a factor y."""
    return ms.Model(
        HalfPlane(),
        lambda x: -(x[:, 0] ** 2) / 2 - 2 * np.log(x[:, 1]) ** 2 + np.log(x[:, 1]),
        sampler=lambda n, rng: np.column_stack([rng.normal(size=n), rng.lognormal(0, 0.5, n)]),
    )


def cylinder():
    """A model on a product, and a family that holds it."""
    model = ms.Independent(ms.VonMises(1, 2), ms.Normal([3], 4))

    def statistics(x):
        return np.column_stack([np.cos(x[0]), np.sin(x[0]), x[1], x[1] ** 2])

    return model, ms.ExponentialFamily(model.manifold, statistics)


def tilted(model, log_factor, bound):
    """A sampler for the model's density times exp(log_factor), which is at most exp(bound)."""

    def sample(n, rng):
        kept = model.sample(1, rng)[:0]
        while len(kept) < n:
            x = model.sample(4 * n, rng)
            kept = np.concatenate([kept, x[log_factor(x) - bound > np.log(rng.random(len(x)))]])
        return kept[:n]

    return sample


def _panel(model, shifted, tighter, oval, bump, ripple):
    return model, {
        "shift": shifted.sample,
        "concentration": tighter.sample,
        "oval": tilted(model, *oval),
        "bump": ms.Mixture([model, bump], [0.94, 0.06]).sample,
        "outliers": ms.Mixture([model, ms.Uniform(model.manifold)], [0.97, 0.03]).sample,
        "ripple": tilted(model, *ripple),
    }


def misfit_panels():
    """For each manifold, a model and samplers of six kinds of data that it does not fit."""
    small_turn = Rotation.from_rotvec([0.08, 0, 0]).as_matrix()
    large_turn = Rotation.from_rotvec([0, 0.7, 0]).as_matrix()
    return {
        "S²": _panel(
            ms.VonMisesFisher(NORTH, 5),
            ms.VonMisesFisher(unit([0.14, 0, 1]), 5),
            ms.VonMisesFisher(NORTH, 6.3),
            (lambda x: 0.7 * (x[:, 0] ** 2 - x[:, 1] ** 2), 0.7),
            ms.VonMisesFisher(unit([1, 0, 1]), 200),
            (lambda x: 0.45 * np.sin(9 * x[:, 0]), 0.45),
        ),
        "T²": _panel(
            ms.BivariateVonMises([0, 0], [4, 4], 1),
            ms.BivariateVonMises([0.14, 0], [4, 4], 1),
            ms.BivariateVonMises([0, 0], [5, 5], 1),
            (lambda x: 0.65 * np.sin(x).prod(axis=1), 0.65),
            ms.BivariateVonMises([0.8, -0.3], [150, 150], 0),
            (lambda x: 0.45 * np.sin(7 * x[:, 0]), 0.45),
        ),
        "SO(3)": _panel(
            ms.MatrixFisher(4 * np.eye(3)),
            ms.MatrixFisher(4 * small_turn),
            ms.MatrixFisher(4.8 * np.eye(3)),
            (lambda x: 1.8 * (x[:, 0, 0] - x[:, 1, 1]), 1.8),
            ms.MatrixFisher(100 * large_turn),
            (lambda x: 0.55 * np.sin(9 * x[:, 0, 1]), 0.55),
        ),
    }


def opposite_modes(weights):
    return ms.Mixture([ms.VonMisesFisher(NORTH, 50), ms.VonMisesFisher(-NORTH, 50)], weights)


def boltzmann_machine(noise, visible=50, hidden=40):
    """A Gaussian-Bernoulli RBM known by its score, and a Gibbs sampler with perturbed weights."""
    fixed = np.random.default_rng(0)
    weights = fixed.choice([-1.0, 1.0], (visible, hidden)) / 2
    b, c = fixed.standard_normal(visible), fixed.standard_normal(hidden)

    def sample(n, rng):
        perturbed = weights + noise / 2 * rng.standard_normal(weights.shape)
        coupling, bias = perturbed.T @ perturbed, b @ perturbed + c
        h = rng.choice([-1.0, 1.0], (hidden, n))
        # Gibbs sweeps on the hidden units alone, with the visible ones integrated out.
        np.fill_diagonal(coupling, 0)
        for heat in np.minimum(np.linspace(0.05, 2, 40), 1):
            thresholds = rng.logistic(size=h.shape) / (2 * heat)
            for j in range(hidden):
                h[j] = np.sign(coupling[j] @ h + bias[j] - thresholds[j])
        return b + h.T @ perturbed.T + rng.standard_normal((n, visible))

    def score(x):
        return b - x + np.tanh(x @ weights + c) @ weights.T

    return ms.Model(ms.Euclidean(visible), score=score), sample


def euclidean_misfits():
    """(model, sampler of the data, n) by name."""

    def normal(d):
        return ms.Normal(np.zeros(d), 1)

    def laplace(d):
        return lambda n, rng: rng.laplace(scale=0.5**0.5, size=(n, d))

    return {
        "Laplace, d = 1": (normal(1), laplace(1), 100),
        "Laplace, d = 5": (normal(5), laplace(5), 200),
        "mean shift of 0.2, d = 1": (normal(1), ms.Normal([0.2], 1).sample, 200),
        "mean shift of 0.25, d = 10": (normal(10), ms.Normal(0.25 * np.eye(10)[0], 1).sample, 200),
        "RBM, noise 0.01": (*boltzmann_machine(0.01), 500),
        "RBM, noise 0.02": (*boltzmann_machine(0.02), 500),
    }


def _quantiles(log_density, low, high, shares):
    grid = np.linspace(low, high, 20_001)
    mass = np.exp(log_density((grid[1:] + grid[:-1]) / 2))
    return np.interp(shares, np.r_[0, np.cumsum(mass)] / mass.sum(), grid)


def _radially(log_density, z):
    """Unit directions and angles of the given law, as smooth functions of normal vectors z."""
    length = np.linalg.norm(z, axis=1, keepdims=True)
    return z / length, _quantiles(log_density, 0, np.pi, stats.chi.cdf(length, z.shape[1]))


def _circle_from_normal(z):
    sign, angle = _radially(lambda t: 2 * np.cos(t), z)
    return (1 + sign * angle)[:, 0]


def _sphere_from_normal(z):
    direction, angle = _radially(lambda t: 5 * np.cos(t) + np.log(np.sin(t)), z)
    return np.hstack([np.sin(angle) * direction, np.cos(angle)])


def _rotations_from_normal(z):
    axis, angle = _radially(lambda t: 10 * np.cos(t) + np.log(1 - np.cos(t)), z)
    return Rotation.from_rotvec(angle * axis).as_matrix()


# Models, each with a map that takes standard normal vectors to its draws, dependence and all.
FROM_NORMAL = {
    "circle": (ms.VonMises(1, 2), _circle_from_normal),
    "S²": (ms.VonMisesFisher(NORTH, 5), _sphere_from_normal),
    "SO(3)": (ms.MatrixFisher(5 * np.eye(3)), _rotations_from_normal),
}


def series(name, correlation, n, rng):
    """Draws from a model in FROM_NORMAL, made from an autoregression with this lag-1 correlation."""
    model, transform = FROM_NORMAL[name]
    shocks = rng.standard_normal((n, model.manifold.dim))
    shocks[1:] *= np.sqrt(1 - correlation**2)
    return transform(signal.lfilter([1], [1, -correlation], shocks, axis=0))


def replicates(name, groups, size, rng, correlation=0.8):
    """Draws from a model in FROM_NORMAL in adjacent groups, and their labels."""
    model, transform = FROM_NORMAL[name]
    labels = np.repeat(np.arange(groups), size)
    shared, own = (rng.standard_normal((count, model.manifold.dim)) for count in (groups, len(labels)))
    return transform(np.sqrt(correlation) * shared[labels] + np.sqrt(1 - correlation) * own), labels


def rounded(x, degrees):
    """Angles, or the declination and inclination of directions, rounded to a step."""
    step = np.radians(degrees)
    if x.ndim == 1 or x.shape[1] == 2:
        return np.round(x % (2 * np.pi) / step) * step
    dec, inc = np.round(np.stack([np.arctan2(x[:, 1], x[:, 0]), np.arcsin(x[:, 2])]) / step) * step
    return np.column_stack([np.cos(inc) * np.cos(dec), np.cos(inc) * np.sin(dec), np.sin(inc)])


def _blobs(first_variance):
    def sample(n, rng):
        return 5.0 * rng.integers(4, size=(n, 2)) + rng.standard_normal((n, 2)) * [first_variance**0.5, 1]

    return sample


def _normal(d, shift=0.0, first_variance=1.0):
    return ms.Normal(shift * np.eye(d)[0], np.diag([first_variance, *np.ones(d - 1)])).sample


# The problems of Jitkrittum, Szabó, Chwialkowski and Gretton (2016): samplers of P and of Q.
TWO_SAMPLE = {
    "SG": (_normal(50), _normal(50)),
    "GMD": (_normal(100), _normal(100, shift=1)),
    "GVD": (_normal(50), _normal(50, first_variance=2)),
    "Blobs": (_blobs(1), _blobs(2)),
}


def bumps():
    """A model, and a tight bump on its flank, by manifold."""
    turn = Rotation.from_rotvec([0, 0.7, 0]).as_matrix()
    return {
        "S²": (ms.VonMisesFisher(NORTH, 5), ms.VonMisesFisher(unit([1, 0, 1]), 200)),
        "T²": (ms.BivariateVonMises([0, 0], [2, 2], 1), ms.BivariateVonMises([1, -0.3], [150, 150], 0)),
        "SO(3)": (ms.MatrixFisher(4 * np.eye(3)), ms.MatrixFisher(100 * turn)),
    }
