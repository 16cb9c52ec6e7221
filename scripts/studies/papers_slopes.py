"""Checks the Bahadur calculator against series, and against the decay of p-values."""

import numpy as np
from scipy import optimize, special
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts.problems import NORTH

KERNEL = ms.VonMisesKernel(1)
OPERATORS = {"order 0": 0, "order 1": 1, "order 2": 2, "chart form": ms.ChartOperator()}
UNIFORM_AGAINST = {"S²": ms.VonMisesFisher(NORTH, 3), "SO(3)": ms.MatrixFisher(1.5 * np.eye(3))}


def circle_series(name, kappa):
    """KSD² for the uniform law against von Mises(κ), and the null's eigenvalues, each of which is double."""
    m = np.arange(1, 40)
    bessel = special.iv(m, 1)
    series = [bessel, m**2 * special.ivp(m, 1), m**4 * bessel, m**2 * bessel]
    eigenvalues = dict(zip(OPERATORS, series, strict=True))[name] / np.e
    return 2 * eigenvalues @ (special.ive(m, kappa) / special.ive(0, kappa)) ** 2, eigenvalues


def uniform_spectrum(manifold, order):
    """The eigenvalues of h under the uniform law, with repeats. There h depends on one angle alone."""
    nodes, weights = special.roots_legendre(80)
    angle, degree = np.pi * (nodes + 1) / 2, np.arange(10)[:, None]
    if manifold == ms.Sphere(2):
        x, origin = np.column_stack([np.sin(angle), 0 * angle, np.cos(angle)]), NORTH
        weights, zonal, power = weights * np.sin(angle), special.eval_legendre(degree, np.cos(angle)), 1
    else:
        x, origin, power = Rotation.from_rotvec(np.outer(angle, NORTH)), np.eye(3), 2
        weights = weights * np.sin(angle / 2) ** 2
        zonal = np.sin((degree + 0.5) * angle) / np.sin(angle / 2) / (2 * degree + 1)
    h = ms.stein_kernel(x, [origin], ms.Uniform(manifold), operator=order, kernel=KERNEL)[:, 0]
    return np.repeat(zonal @ (weights * h) / weights.sum(), (2 * degree[:, 0] + 1) ** power)


def log_tail(weights, value):
    """log P(Σ wᵢZᵢ² ≥ value) by the saddlepoint's leading term, for p-values too small for a float."""
    top = weights.max()
    twice_t = optimize.brentq(lambda s: np.sum(weights / (1 - s * weights)) - value, 0, (1 - 1e-12) / top)
    tilted = weights / (1 - twice_t * weights)
    exponent = -(twice_t * value + np.log1p(-twice_t * weights).sum()) / 2
    return exponent - np.log(twice_t * np.sqrt(np.pi * tilted @ tilted))


def evidence(alternative, order, sizes, rng):
    """-2·log p on the first n points of one sample, for each n, with p from the limiting null law."""
    null, x = ms.Uniform(alternative.manifold), alternative.sample(max(sizes), rng)
    spectrum = uniform_spectrum(null.manifold, order)
    statistics = [n * ms.ksd(x[:n], null, operator=order, kernel=KERNEL) for n in sizes]
    return np.array([-2 * log_tail(spectrum, value) for value in statistics])


def series_table():
    rows, kappas = [], np.geomspace(0.5, 20, 15)
    for name, operator in OPERATORS.items():
        errors = []
        for kappa in kappas:
            signal, eigenvalues = circle_series(name, kappa)
            models = ms.Uniform(ms.Circle()), ms.VonMises(0, kappa)
            slope = ms.bahadur_slope(*models, operator=operator, kernel=KERNEL)
            errors.append(abs(slope.value * eigenvalues.max() / signal - 1))
        rows.append(f"{max(errors):.0e}")
    return [*OPERATORS], [rows]


def decay_table(rng, sizes=(100, 1000, 10_000), samples=12):
    rows = []
    for name, alternative in UNIFORM_AGAINST.items():
        for order in (1, 2):
            null = ms.Uniform(alternative.manifold)
            slope = ms.bahadur_slope(null, alternative, operator=order, kernel=KERNEL)
            rates = np.array([evidence(alternative, order, sizes, rng) / sizes for _ in range(samples)])
            cells = map(
                "{:.3f} ± {:.3f}".format, rates.mean(axis=0), rates.std(axis=0, ddof=1) / samples**0.5
            )
            rows.append([name, order, *cells, f"{slope:.3f}"])
    return ["manifold", "order", *(f"n = {n:,}" for n in sizes), "slope"], rows
