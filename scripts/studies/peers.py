"""The specialists' test statistics, from their definitions.

Each maps a batch of samples, (batch, n) angles or (batch, n, d) vectors, to one value a sample. Large
values count against the null.
"""

from functools import cache

import numpy as np
from scipy import integrate, special, stats


def _embedded(x):
    return np.stack([np.cos(x), np.sin(x)], axis=-1) if x.ndim == 2 else x


def _cosines(x):
    x = _embedded(x).astype(np.float32)
    return np.clip(x @ x.swapaxes(1, 2), -1, 1)


def _kuiper(u):
    gaps = np.sort(u, axis=1) - np.arange(u.shape[1]) / u.shape[1]
    return np.ptp(gaps, axis=1)


def _watson(u):
    return np.var(np.sort(u, axis=1) - np.arange(u.shape[1]) / u.shape[1], axis=1)


def rayleigh(x):
    return np.sum(_embedded(x).mean(axis=1) ** 2, axis=1)


def hermans_rasson(x):
    cosines = _cosines(x)
    return -np.mean(np.arccos(cosines) + 2.895 * np.sqrt(1 - cosines**2), axis=(1, 2))


def pycke(x):
    cosines, root = _cosines(x), 0.5**0.5
    return np.mean((cosines - root) / (1.5 - 2 * root * cosines), axis=(1, 2))


CIRCLE = {
    "Rayleigh": rayleigh,
    "Kuiper": lambda x: _kuiper(x / (2 * np.pi) % 1),
    "Watson": lambda x: _watson(x / (2 * np.pi) % 1),
    "Hermans-Rasson": hermans_rasson,
    "Pycke": pycke,
}


def _harmonic_count(degree, d):
    return special.comb(degree + d - 1, d - 1) - special.comb(degree + d - 3, d - 1)


def _zonal(degree, d, cosines):
    return special.eval_gegenbauer(degree, d / 2 - 1, cosines) / special.eval_gegenbauer(degree, d / 2 - 1, 1)


def _mean_over_pairs(table, x):
    """The mean of a function of the cosine, tabulated at even steps from -1 to 1."""
    places = np.round((_cosines(x) + 1) * (len(table) - 1) / 2).astype(np.int32)
    return table[places].mean(axis=(1, 2))


GRID = np.linspace(-1, 1, 20_001)


def gine(x):
    d, cosines = x.shape[2], _cosines(x)
    factor = (d - 1) / 4 * np.exp(2 * (special.gammaln((d - 1) / 2) - special.gammaln(d / 2)))
    return -np.mean(2 / np.pi * np.arccos(cosines) + factor * np.sqrt(1 - cosines**2), axis=(1, 2))


@cache
def _anderson_darling_kernel(d):
    """The Anderson-Darling statistic of a projection, averaged over directions, as a function of pairs."""
    t = GRID[1:-1]
    law = stats.beta((d - 1) / 2, (d - 1) / 2, -1, 2)
    density, variance = law.pdf(t), law.cdf(t) * law.sf(t)
    inner, kernel = variance > 1e-9, 0
    for degree in range(1, 40):
        running = integrate.cumulative_trapezoid(_zonal(degree, d, t) * density, t, initial=0)
        weight = np.mean((running**2 * density)[inner] / variance[inner])
        kernel = kernel + weight * _harmonic_count(degree, d) * _zonal(degree, d, GRID)
    return kernel


@cache
def _zonal_table(degree, d):
    return _harmonic_count(degree, d) * _zonal(degree, d, GRID)


def data_driven_sobolev(x):
    _, n, d = x.shape
    scores = np.cumsum([n * _mean_over_pairs(_zonal_table(k, d), x) for k in range(1, 6)], axis=0)
    counts = np.cumsum([_harmonic_count(k, d) for k in range(1, 6)])[:, None]
    return np.take_along_axis(scores, np.argmax(scores - counts * np.log(n), axis=0)[None], axis=0)[0]


SPHERE = {
    "Rayleigh": rayleigh,
    "Bingham": lambda x: np.mean(_cosines(x) ** 2, axis=(1, 2)),
    "Giné": gine,
    "projected Anderson-Darling": lambda x: _mean_over_pairs(_anderson_darling_kernel(x.shape[2]), x),
    "data-driven Sobolev": data_driven_sobolev,
}


def _von_mises_fit(x):
    """Offsets from the mean direction, and the maximum-likelihood κ."""
    resultant, kappas = np.exp(1j * x).mean(axis=1, keepdims=True), np.geomspace(1e-3, 1e3, 2000)
    kappa = np.interp(np.abs(resultant), special.i1e(kappas) / special.i0e(kappas), kappas)
    return np.angle(np.exp(1j * x) / resultant), kappa


def _score_test(extra, fitted, weights, observed):
    """For more statistics in an exponential family, from their values at nodes, (batch, nodes, k)."""
    both, weights = np.concatenate([extra, fitted], axis=2), weights / weights.sum(axis=1, keepdims=True)
    means = np.einsum("bn,bnk->bk", weights, both)
    centred, count = both - means[:, None], extra.shape[2]
    precision = np.linalg.inv(np.einsum("bn,bni,bnj->bij", weights, centred, centred))[:, :count, :count]
    gap = observed - means[:, :count]
    return np.einsum("bi,bij,bj->b", gap, precision, gap)


def second_harmonic(x):
    offsets, kappa = _von_mises_fit(x)
    nodes = np.broadcast_to(np.linspace(-np.pi, np.pi, 128, endpoint=False), (len(x), 128))
    weights = np.exp(kappa * (np.cos(nodes) - 1))
    return _score_test(_embedded(2 * nodes), _embedded(nodes), weights, _embedded(2 * offsets).mean(axis=1))


def fitted_watson(x):
    offsets, kappa = _von_mises_fit(x)
    orders = np.arange(1, 25)
    ratios = special.ive(orders, kappa) / special.i0e(kappa) / orders
    waves = np.einsum("bnk,bk->bn", np.sin(offsets[:, :, None] * orders), ratios)
    return _watson(0.5 + offsets / (2 * np.pi) + waves / np.pi)


VON_MISES = {"Watson's U²": fitted_watson, "score test": second_harmonic}


def _fisher_fit(x):
    """Cosines from the mean direction, the parts across it as complex numbers, and κ."""
    mean, kappas = x.mean(axis=1), np.geomspace(1e-2, 1e3, 2000)
    length = np.linalg.norm(mean, axis=1, keepdims=True)
    east = np.cross(mean, [0.3, 0.9, 0.1])
    east /= np.linalg.norm(east, axis=1, keepdims=True)
    along, across = (
        np.einsum("bnd,bd->bn", x, axis)
        for axis in (mean / length, east + 1j * np.cross(mean / length, east))
    )
    return along, across, np.interp(length, 1 / np.tanh(kappas) - 1 / kappas, kappas)


def colatitude(x):
    along, _, kappa = _fisher_fit(x)
    u = np.sort(np.expm1(kappa * (along - 1)) / np.expm1(-2 * kappa), axis=1)
    return np.abs(u - (np.arange(u.shape[1]) + 0.5) / u.shape[1]).max(axis=1)


def kent_score(x):
    _, across, kappa = _fisher_fit(x)
    return (
        np.abs(np.mean(across**2, axis=1)) ** 2
        * (kappa**2 * special.ive(0.5, kappa) / special.ive(2.5, kappa))[:, 0]
    )


def fisher_bingham_score(x):
    along, across, kappa = _fisher_fit(x)
    heights, turns = np.meshgrid(np.polynomial.legendre.leggauss(40)[0], np.arange(8) * np.pi / 4)
    heights, rings = heights.ravel(), (np.sqrt(1 - heights**2) * np.exp(1j * turns)).ravel()
    weights = np.tile(np.polynomial.legendre.leggauss(40)[1], 8) * np.exp(kappa * (heights - 1))

    def quadratics(z, w):
        return np.stack([z**2, (w**2).real, (w**2).imag, z * w.real, z * w.imag], axis=-1)

    nodes = quadratics(heights, rings), np.column_stack([heights, rings.real, rings.imag])
    extra, fitted = (np.broadcast_to(each, (len(x), *each.shape)) for each in nodes)
    return _score_test(extra, fitted, weights, quadratics(along, across).mean(axis=1))


FISHER = {
    "colatitude": colatitude,
    "longitude": lambda x: _kuiper(np.angle(_fisher_fit(x)[1]) / (2 * np.pi) % 1),
    "Kent score": kent_score,
    "Fisher-Bingham score": fisher_bingham_score,
}


def _standardised(x):
    x = x - x.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(x.swapaxes(1, 2) @ x / x.shape[1])
    return x @ (axes / np.sqrt(variances)[:, None] @ axes.swapaxes(1, 2))


def henze_zirkler(x):
    z, (_, n, d) = _standardised(x).astype(np.float32), x.shape
    beta, squares = (n * (2 * d + 1) / 4) ** (2 / (d + 4)) / 2, np.sum(z**2, axis=2)
    pairs = np.exp(beta * (z @ z.swapaxes(1, 2) - squares[:, None] / 2 - squares[:, :, None] / 2))
    singles = np.exp(-beta * squares / (2 + 2 * beta)).mean(axis=1) * (1 + beta) ** (-d / 2)
    return pairs.mean(axis=(1, 2)) - 2 * singles


def mardia_kurtosis(x):
    z, (_, n, d) = _standardised(x), x.shape
    return np.abs(np.mean(np.sum(z**2, axis=2) ** 2, axis=1) - d * (d + 2) * (n - 1) / (n + 1))


NORMAL = {
    "Shapiro-Wilk": lambda x: -stats.shapiro(_standardised(x), axis=1).statistic.mean(axis=1),
    "Henze-Zirkler": henze_zirkler,
    "Mardia's skewness": lambda x: np.mean(
        np.einsum("bni,bnj,bnk->bijk", *[_standardised(x)] * 3) ** 2, axis=(1, 2, 3)
    ),
    "Mardia's kurtosis": mardia_kurtosis,
}

# For two samples, the first half of the rows is one sample and the second half the other.


def _halves(x):
    return np.repeat(np.float32([1, -1]), x.shape[1] // 2)


def _distances(x):
    return np.sqrt(np.maximum(2 - 2 * _cosines(x), 0))


def two_sample_watson(x):
    return np.var(np.cumsum(_halves(x)[np.argsort(x % (2 * np.pi), axis=1)], axis=1), axis=1)


def mmd_fuse(x):
    distances, signs, n = _distances(x), _halves(x), x.shape[1] // 2
    rows, columns = np.triu_indices(2 * n, 1)
    pairs, products = distances[:, rows, columns], signs[rows] * signs[columns]
    weights = np.where(products > 0, 2 / (n * (n - 1)), -2 / n**2).astype(np.float32)
    low, high = np.quantile(pairs, [0.05, 0.95], axis=1, keepdims=True).astype(np.float32)
    values = []
    for share in np.linspace(0, 1, 10, dtype=np.float32):
        scaled = pairs / (low / 2 + share * (2 * high - low / 2))
        for kernel in (np.exp(-(scaled**2) / 2), np.exp(-scaled * np.float32(2**0.5))):
            values.append(
                kernel @ weights / np.sqrt(2 * np.einsum("bp,bp->b", kernel, kernel) / (n * (n - 1)))
            )
    return special.logsumexp(np.sqrt(n * (n - 1)) * np.array(values), axis=0)


TWO_SAMPLES = {
    "MANOVA": lambda x: np.sum((_halves(x) @ _standardised(_embedded(x))) ** 2, axis=1),
    "energy": lambda x: -_distances(x) @ _halves(x) @ _halves(x),
    "MMD-FUSE": mmd_fuse,
}
