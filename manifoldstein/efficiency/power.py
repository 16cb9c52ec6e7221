"""Power studies by simulation."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Seed, parameter, positive_integer
from manifoldstein.efficiency.power_result import PowerResult, require_share
from manifoldstein.hypothesis.ksd import ksd_test
from manifoldstein.hypothesis.question import is_model
from manifoldstein.models.model import Model

SEARCH_SIZES = 25 * 2 ** np.arange(11)
ROUND = 16  # trials for each worker between two updates of the progress bar

Test = Callable[..., Any]


def _sampler(source: Any, name: str) -> Callable[[int, np.random.Generator], Any]:
    if isinstance(source, Model):
        return source.sample
    if is_model(source) or not callable(source):
        raise ValueError(f"{name} must be a model to draw from, or a function (n, rng), not {source!r}.")
    sampler: Callable[[int, np.random.Generator], Any] = source
    return sampler


def _named(tests: Any) -> dict[str, Test]:
    if not isinstance(tests, Mapping):
        listed = tests if isinstance(tests, list | tuple) else [tests]
        named = {getattr(getattr(test, "func", test), "__name__", "test"): test for test in listed}
        if len(named) < len(listed):
            raise ValueError("Two of the tests have the same name. Give them as a dict from name to test.")
        tests = named
    if not tests or not all(map(callable, tests.values())):
        raise ValueError(f"tests must hold functions such as ksd_test, not {tests!r}.")
    return {str(name): test for name, test in tests.items()}


@dataclass(frozen=True)
class _Setting:
    """One point of a power curve. It is sent to the workers."""

    null: Any
    alternative: Any
    n: int
    two_sample: bool
    tests: dict[str, Test]

    def trial(self, seed: list[int]) -> list[float | str]:
        """Each test's p-value on the same data, or its reason for refusing them."""
        rng, against = np.random.default_rng([*seed, 0]), self.null
        x = _sampler(self.alternative, "alternative")(self.n, rng)
        if self.two_sample:
            against = _sampler(self.null, "For two samples, null")(self.n, rng)
        return [self._run(test, x, against, [*seed, 1]) for test in self.tests.values()]

    def _run(self, test: Test, x: Any, against: Any, seed: list[int]) -> float | str:
        options: dict[str, Any] = {"rng": np.random.default_rng(seed)}
        models = [source for source in (self.null, self.alternative) if isinstance(source, Model)]
        if self.two_sample and models:
            # Two samples do not say where they live, so a test that has not been told learns it here.
            option = inspect.signature(test).parameters.get("manifold")
            if option and option.default is None:
                options["manifold"] = models[0].manifold
        try:
            result = test(x, against, **options)
        except ValueError as error:
            return str(error)
        return float(result.pvalue if hasattr(result, "pvalue") else result)

    def pvalues(self, outcomes: list[list[float | str]]) -> Array:
        """Shape (tests, trials). A test that refuses most samples has been set up wrongly."""
        for name, column in zip(self.tests, zip(*outcomes, strict=True), strict=True):
            reasons = [outcome for outcome in column if isinstance(outcome, str)]
            if len(reasons) > len(column) / 2:
                raise ValueError(f"{name} refused most samples of {self.n} points: {reasons[0]}")
        return np.array([[np.nan if isinstance(p, str) else p for p in row] for row in outcomes]).T


def _grid(n: Any, values: Any, name: str) -> tuple[list[int], Array]:
    """The sample size at each point of the curve, and the value of what varies."""
    sizes = [positive_integer(size, "n") for size in (SEARCH_SIZES if n is None else np.ravel(n).tolist())]
    if not sizes or (values is not None and not len(parameter(values, "values", (None,)))):
        raise ValueError("n and values must not be empty.")
    if values is None:
        return sorted(set(sizes)), np.unique(sizes)
    if len(sizes) > 1 or name == "n":
        raise ValueError("With values=, n must be one number: a study varies either n or one parameter.")
    return sizes * len(values), np.array(values)


def _at(source: Any, value: Any) -> Any:
    return source(value) if callable(source) and not is_model(source) else source


def power(
    null: Any,
    alternative: Any,
    n: Any = None,
    *,
    tests: Any = ksd_test,
    values: Any = None,
    name: str = "parameter",
    two_sample: bool = False,
    trials: int = 200,
    alpha: float = 0.05,
    target: float = 0.8,
    n_jobs: int | None = None,
    progress: bool | None = None,
    rng: Seed = None,
) -> PowerResult:
    """How often tests reject `null` on samples from `alternative`.

    The power is the share of simulated samples whose p-value is at most `alpha`, with Clopper and Pearson's
    95% interval. A sample that a test refuses counts as not rejected.

    Parameters
    ----------
    null : Model or family
    alternative : Model or callable
        A callable is a sampler, ``alternative(n, rng)``. The null itself gives the level.
    n : int or sequence of int, optional
        By default n doubles from 25 until every test is surely past the power `target`, or to 25,600.
    tests : callable, list or dict
        Each is called as ``test(x, null, rng=rng)``, and returns a result or a p-value. Set
        options with `functools.partial`. All tests see the same samples.
    values : array_like, optional
        Vary a parameter, at one n. A function given as `null` or `alternative` then takes a
        value, and returns the model or the sampler.
    name : str
        The parameter's, for printing and plots.
    two_sample : bool
        Give the tests n draws from `null`, which may then be a sampler, in its place.
    trials : int
        The number of samples at each point of the curve.
    alpha, target : float
        The level of the tests, and the power for which a sample size is sought.
    n_jobs : int, optional
        As in joblib, whose `parallel_config` also chooses a backend such as Dask. The numbers
        do not depend on it.
    progress : bool, optional
        By default a bar is shown in a terminal.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    PowerResult

    References
    ----------
    Clopper and Pearson (1934). The use of confidence or fiducial limits illustrated in the case of the
    binomial. Biometrika 26, 404-413.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> from functools import partial
    >>> test = partial(ms.ksd_test, kernel=ms.VonMisesKernel(1))
    >>> study = ms.power(ms.Uniform(ms.Circle()), ms.VonMises(0, 2), n=60, tests=test, trials=5, rng=0)
    >>> study.rates.tolist()
    [[1.0]]
    """
    from joblib import Parallel, delayed, effective_n_jobs  # slow to import
    from tqdm import tqdm

    named, (sizes, grid) = _named(tests), _grid(n, values, name)
    alpha, target = require_share(alpha, "alpha"), require_share(target, "target")
    trials, entropy = positive_integer(trials, "trials"), int(np.random.default_rng(rng).integers(2**63))
    total, columns = None if n is None else len(grid) * trials, []
    bar = tqdm(total=total, unit="trial", leave=False, disable=None if progress is None else not progress)
    with bar, Parallel(n_jobs=n_jobs) as parallel:
        step = ROUND * effective_n_jobs(n_jobs)
        for index, (size, value) in enumerate(zip(sizes, grid.tolist(), strict=True)):
            sources = (null, alternative) if values is None else (_at(null, value), _at(alternative, value))
            setting, outcomes = _Setting(*sources, size, two_sample, named), []
            seeds = [[entropy, size if values is None else index, trial] for trial in range(trials)]
            # In rounds, since not every backend can hand results back one by one.
            for start in range(0, trials, step):
                outcomes += parallel(map(delayed(setting.trial), seeds[start : start + step]))
                bar.update(len(outcomes) - start)
            columns.append(setting.pvalues(outcomes))
            pvalues = np.stack(columns, axis=1)
            result = PowerResult(
                tuple(named), "n" if values is None else name, grid[: index + 1], pvalues, alpha, target
            )
            # With few trials, even a rate of 1 leaves the target within its interval.
            if n is None and ((result.intervals[0] >= target) | (result.rates == 1))[:, -1].all():
                break
    return result
