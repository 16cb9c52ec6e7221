"""Approximate Bahadur slopes and efficiencies, for any two models on any manifold."""

from collections.abc import Callable
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed, parameter, positive_integer
from manifoldstein.data.sample import Sample
from manifoldstein.efficiency.choices import Setup, set_up
from manifoldstein.efficiency.quadrature import Nodes, require_model, rules
from manifoldstein.efficiency.results import Efficiency, EfficiencyCurve, Slope
from manifoldstein.efficiency.statistics import Statistic
from manifoldstein.kernels import Kernel
from manifoldstein.models.model import Model
from manifoldstein.stein.operators import SteinOperator
from manifoldstein.threads import tiled_work

PILOT_DRAWS = 2000
BATCH = 1000
CONVERGED, ACCEPTED = 1e-7, 5e-3  # relative changes from one rule to the next
BEYOND_DRAWS = 1e-6  # an error that Monte Carlo would not better, however small the slope
NEGLIGIBLE = 1e-12  # a slope that is zero but for round-off


def _by_quadrature(setup: Setup, alternative: Model, pilots: list[Array]) -> tuple[float, float, str] | None:
    value, error, count = np.nan, np.nan, 0
    for p, q in zip(rules(setup.null, pilots[0]), rules(alternative, pilots[1]), strict=False):
        if p is None or q is None:
            continue
        centre = sum(nodes.weights @ alternative.manifold.embed(nodes.points) for nodes in (p, q)) / 2
        statistic = setup.statistic(np.asarray(centre))
        signal, noise = statistic.terms(p, q)
        finer = max(signal, 0) ** statistic.exponent / noise
        value, error, count = finer, abs(finer - value), max(len(p.weights), len(q.weights))
        if error <= CONVERGED * value + NEGLIGIBLE:
            break
    settled = error <= ACCEPTED * value + BEYOND_DRAWS
    return (value, error, f"quadrature on {count} nodes") if settled else None


def _by_draws(statistic: Statistic, draws: list[Array]) -> tuple[float, float, str]:
    """Means over batches, and the standard error by the delta method."""
    batches = zip(*(np.array_split(part, len(part) // BATCH) for part in draws), strict=True)
    terms = np.array([statistic.terms(Nodes.of_draws(p), Nodes.of_draws(q)) for p, q in batches])
    signal, noise = np.nanmean(terms, axis=0)
    signal_error, noise_error = np.nanstd(terms, axis=0, ddof=1) / np.sqrt(np.isfinite(terms).sum(axis=0))
    value = max(signal, 0) ** statistic.exponent / noise
    # The step is taken whole, so that a signal near zero does not look exact when it is squared.
    step = (max(signal, 0) + signal_error) ** statistic.exponent / noise - value
    return value, np.hypot(step, value * noise_error / noise), f"Monte Carlo on {len(draws[0])} draws"


@tiled_work
def bahadur_slope(
    null: Model,
    alternative: Model,
    *,
    test: str = "ksd",
    operator: int | SteinOperator | None = None,
    kernel: Kernel | None = None,
    locations: Any = None,
    normalizer: str = "eigenvalue",
    method: str = "auto",
    draws: int = 20_000,
    rng: Seed = None,
) -> Slope:
    """The limit of -2·log(p-value)/n on data from `alternative`, under a test's limiting null law.

    For the KSD test it is KSD²/λ, where λ is the top eigenvalue of the Stein kernel under the null. The
    larger the slope, the fewer points a test needs.

    Parameters
    ----------
    null, alternative : Model
        On the same manifold. Neither need be normalised.
    test : {"ksd", "linear_ksd", "fssd", "me", "scf"}
        n counts the tested points: for ME and SCF, those of each sample.
    operator : {0, 1, 2} or SteinOperator, optional
        By default order 1, and order 2 for mFSSD.
    kernel : Kernel, optional
        By default Gaussian: at the alternative's median distance for KSD, and else trained.
        For SCF it is the window.
    locations : array_like, optional
        Points of the manifold, or frequencies for SCF. By default five are trained, as the test
        would on 2,000 points. What is trained does not depend on `rng`.
    normalizer : {"eigenvalue", "norm"}
        mKSD² is divided by the top eigenvalue of h under the null, which gives the slope, or by
        √E h², which some papers use in its place.
    method : {"auto", "quadrature", "monte_carlo"}
        "auto" takes quadrature in up to three dimensions, if it settles to within 0.5%.
    draws : int
        From each model, for Monte Carlo.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    Slope

    References
    ----------
    Bahadur (1960). Stochastic comparison of tests. Annals of Mathematical Statistics 31, 276-295.

    Xu and Matsuda (2021). Interpretable Stein goodness-of-fit tests on Riemannian manifolds. ICML.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> slope = ms.bahadur_slope(ms.Uniform(ms.Circle()), ms.VonMises(0, 1), kernel=ms.VonMisesKernel(1))
    >>> round(slope.value, 2)
    0.26
    """
    models = require_model(null, "null"), require_model(alternative, "alternative")
    if null.manifold != alternative.manifold:
        raise ValueError(f"The null lives on {null.manifold}, but the alternative on {alternative.manifold}.")
    if method not in ("auto", "quadrature", "monte_carlo"):
        raise ValueError(f"method must be 'auto', 'quadrature' or 'monte_carlo', not {method!r}.")
    positive_integer(draws, "draws", least=8 * BATCH)
    pilots = [model.draw(PILOT_DRAWS, np.random.default_rng(seed)) for seed, model in enumerate(models)]
    null.check(Sample(null.manifold, np.concatenate(pilots)))
    setup = set_up(null, pilots, test, operator, kernel, locations, normalizer)
    found = None if method == "monte_carlo" else _by_quadrature(setup, alternative, pilots)
    if found is None and method == "quadrature":
        raise ValueError(
            "Quadrature does not settle here. It needs at most three dimensions, a box in the chart, "
            "and densities and a kernel that a few thousand nodes resolve. Use method='monte_carlo'."
        )
    if found is None:
        generator = np.random.default_rng(rng)
        drawn = [model.draw(draws, generator) for model in models]
        centre = sum(null.manifold.embed(points).mean(axis=0) for points in drawn) / 2
        found = _by_draws(setup.statistic(np.asarray(centre)), drawn)
    value, error, route = found
    places = setup.locations
    if places is not None and test != "scf":
        places = null.manifold.unpack(places)
    return Slope(float(value), float(error), route, test, setup.operator, setup.kernel, places)


def _pair(value: Any, name: str) -> tuple[Any, ...]:
    pair = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(pair) != 2:
        raise ValueError(f"{name} must be one for both tests, or a pair, not {len(pair)} of them.")
    return pair


def bahadur_efficiency(
    null: Model,
    alternative: Model,
    *,
    test: str | tuple[str, str] = "ksd",
    operators: Any = None,
    kernel: Any = None,
    locations: Any = None,
    rng: Seed = None,
    **options: Any,
) -> Efficiency:
    """The first test's `bahadur_slope` over the second's. Above 1, the first needs fewer points.

    Parameters
    ----------
    null, alternative : Model
    test, operators, kernel
        Each is a pair, or one for both tests. ``operators=(0, 1)`` gives E₀,₁. If the test and
        the kernel are the same for both, the default is (1, 2), and else each test's own.
    locations : array_like, optional
        For those of the two tests that have any.
    rng, **options
        As for `bahadur_slope`.

    Returns
    -------
    Efficiency

    References
    ----------
    Bahadur (1960). Stochastic comparison of tests. Annals of Mathematical Statistics 31, 276-295.

    Xu and Matsuda (2021). Interpretable Stein goodness-of-fit tests on Riemannian manifolds. ICML.

    Examples
    --------
    Here the test of order 2 needs twice as many points as that of order 1.

    >>> import manifoldstein as ms
    >>> null, alternative = ms.Uniform(ms.Circle()), ms.VonMises(0, 1)
    >>> ratio = ms.bahadur_efficiency(null, alternative, operators=(1, 2), kernel=ms.VonMisesKernel(1))
    >>> round(float(ratio), 2)
    2.05
    """
    generator, tests, kernels = np.random.default_rng(rng), _pair(test, "test"), _pair(kernel, "kernel")
    if operators is None and tests[0] == tests[1] and kernels[0] == kernels[1]:
        operators = 1, 2
    # If neither test has locations, they are passed on, to be refused.
    located = [not str(name).endswith("ksd") for name in tests]
    places = [locations if wanted or not any(located) else None for wanted in located]
    first, second = (
        bahadur_slope(null, alternative, test=t, operator=o, kernel=k, locations=v, rng=generator, **options)
        for t, o, k, v in zip(tests, _pair(operators, "operators"), kernels, places, strict=True)
    )
    if second.value <= 2 * second.standard_error + NEGLIGIBLE:
        raise ValueError(
            f"The slope of {second.name} is {second.value:.2g} ± {second.standard_error:.2g}, too near 0 "
            "to divide by. Take an alternative farther from the null or, for Monte Carlo, more draws."
        )
    ratio = first.value / second.value
    error = np.hypot(first.standard_error, ratio * second.standard_error) / second.value
    return Efficiency(ratio, float(error), (first, second))


def efficiency_curve(
    null: Model,
    alternative: Callable[[Any], Model],
    values: Any,
    *,
    name: str = "parameter",
    rng: Seed = None,
    **options: Any,
) -> EfficiencyCurve:
    """`bahadur_efficiency` along a path of alternatives.

    Parameters
    ----------
    null : Model
    alternative : callable
        Gives the model for each of `values`.
    values : array_like
    name : str
        The parameter's, for printing and plots.
    rng, **options
        As for `bahadur_efficiency`.

    Returns
    -------
    EfficiencyCurve

    References
    ----------
    Bahadur (1960). Stochastic comparison of tests. Annals of Mathematical Statistics 31, 276-295.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> null, kernel = ms.Uniform(ms.Circle()), ms.VonMisesKernel(1)
    >>> curve = ms.efficiency_curve(null, lambda kappa: ms.VonMises(0, kappa), [1, 8], kernel=kernel)
    >>> [round(float(ratio), 2) for ratio in curve.efficiencies]
    [2.05, 1.16]
    """
    if not callable(alternative):
        raise ValueError(f"alternative must be a function from a value to a model, not {alternative!r}.")
    generator, values = np.random.default_rng(rng), parameter(values, "values", (None,))
    if not len(values):
        raise ValueError("values is empty.")
    results = (bahadur_efficiency(null, alternative(value), rng=generator, **options) for value in values)
    return EfficiencyCurve(name, values, tuple(results))
