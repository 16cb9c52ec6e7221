"""Timing, and the textbook test that serves as the baseline."""

import time
import tracemalloc

import numpy as np


def seconds(function, repeats=3):
    """The median time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def textbook_test(x, scores, bandwidth, on_sphere, rng, draws=1000):
    """First-order KSD with a Gaussian kernel: the full Gram matrix, and all sign draws in one GEMM."""
    (n, d), gamma = x.shape, bandwidth**-2
    inner = x @ x.T
    if on_sphere:
        gradients = scores - np.sum(scores * x, axis=1, keepdims=True) * x
        drift = gradients - (d - 1) * x
        mixed = np.hstack([x, gradients]) @ np.hstack([gradients, x]).T
        sine_squared = 1 - inner * inner
        coupling = inner * mixed + (2 * d - 1 + gamma * inner) * sine_squared - (d - 1)
        gram = np.exp(gamma * (inner - 1)) * (drift @ drift.T - gamma * coupling)
    else:
        norms, own = np.sum(x * x, axis=1), np.sum(x * scores, axis=1)
        distance = norms[:, None] + norms - 2 * inner
        coupling = np.hstack([x, scores]) @ np.hstack([scores, x]).T - own[:, None] - (own + d)
        gram = np.exp(-gamma / 2 * distance) * (scores @ scores.T - gamma * (coupling + gamma * distance))
    signs = rng.choice([-1.0, 1.0], (n, draws))
    statistic, null = gram.sum() / n, np.einsum("nb,nb->b", signs, gram @ signs) / n
    return statistic, (1 + np.sum(null >= statistic)) / (1 + draws)
