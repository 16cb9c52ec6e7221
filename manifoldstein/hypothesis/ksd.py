"""The kernel Stein test of goodness of fit (mKSD)."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Seed
from manifoldstein.data.observed import Stated
from manifoldstein.data.sample import Sample
from manifoldstein.engine.moments import narrowed
from manifoldstein.engine.scoring import Scoring
from manifoldstein.geometry.units import rescaled
from manifoldstein.hypothesis import components
from manifoldstein.hypothesis.default_test import DefaultTest
from manifoldstein.hypothesis.discrepancy import (
    ALWAYS_EXACT,
    MOST_EXACT,
    Discrepancy,
    checked_kernel,
    default_kernel,
    discrepancy,
    kernel_source,
)
from manifoldstein.hypothesis.finding import Finding, Probe
from manifoldstein.hypothesis.probes import LANDMARKS, MOST_STEIN_FEATURES
from manifoldstein.hypothesis.question import Question, about_model
from manifoldstein.hypothesis.results import KernelResult
from manifoldstein.hypothesis.row_result import RowResult
from manifoldstein.hypothesis.row_test import RowData, goes_by_rows, row_test
from manifoldstein.kernels import Kernel
from manifoldstein.models.family import as_model_or_family, model_for
from manifoldstein.models.model import Model
from manifoldstein.nulls.choose import Calibration
from manifoldstein.nulls.combine import Statistic
from manifoldstein.nulls.fit_correction import Fit
from manifoldstein.stein.operators import Order, SteinOperator, as_operator
from manifoldstein.streams import Streams
from manifoldstein.threads import tiled_work

LEAST_POINTS = 5


@tiled_work
def ksd_test(
    x: Any,
    model: Any,
    *,
    operator: int | SteinOperator | None = None,
    kernel: Kernel | None = None,
    given: Any = None,
    weights: Any = None,
    counts: Any = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rounding: str | None = None,
    rng: Seed = None,
) -> KernelResult | RowResult:
    """Test whether the sample `x` was drawn from `model`.

    Features with mean zero under the model are summed over the rows, and the sums are compared with
    those of simulated or resampled data. No normalising constant is needed.

    Parameters
    ----------
    x : array_like
        At least 5 points on the model's manifold.
    model : Model or family
        A family is fitted to `x`. The p-value allows for that, and for any model that came
        from a family's `fit`. A model may have a law for each row, and may be a distribution of SciPy,
        PyTorch or NumPyro.
    operator : {0, 1, 2} or SteinOperator, optional
        Tests with kernels of this order alone. By default kernels, polynomials and density ranks are
        compared with the model's draws, and order 1 stands in where there are too few draws.
    kernel : Kernel, optional
        Gives plain mKSD, of order 1 unless `operator` says otherwise.
    given : array_like, DataFrame or dict, optional
        Covariates, one row for each point. Conditional models depend on them, and any model is checked
        for misfit along them.
    weights : array_like, optional
        A weight for each row, such as an importance weight or an area. The model is then that of the
        weighted rows.
    counts : array_like, optional
        How many independent observations each row stands for.
    dependence : {"auto", "none", "serial"}
        Whether the rows form a series. "auto" looks, and tells a series from sorted or stacked rows.
        "none" also says that repeated rows are independent.
    groups : array_like, optional
        A label for each row. Rows with the same label are replicates, and may be dependent.
    resolution : float or array_like, optional
        The step to which each chart coordinate was rounded, in radians for angles. By default
        it is found from the data. 0 says that they were not rounded.
    rounding : {"nearest", "floor"}, optional
        Whether values were rounded to the nearest step, as by default, or cut off.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    KernelResult or RowResult
        The second with `given`, or with a law for each row.

    Raises
    ------
    ValueError
        For bad input. For a series that is too short to test it is a `TooFewStretches`.

    References
    ----------
    Xu and Matsuda (2021), Interpretable Stein goodness-of-fit tests on Riemannian manifolds, ICML.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.Kent([0, 0, 1], 20, 8, [1, 0, 0]).sample(200, rng=0)
    >>> result = ms.ksd_test(x, ms.VonMisesFisher, rng=0)
    >>> result.pvalue < 0.01, result.kind
    (True, 'shape')
    """
    stated, stein = (
        Stated(dependence, groups, resolution, rounding),
        as_operator(1 if operator is None else operator),
    )
    model = as_model_or_family(model)
    if goes_by_rows(x, model, given):
        if kernel is not None or (operator is not None and stein not in (Order(0), Order(1))):
            raise ValueError("A test of each row's law takes no kernel, and only operator 0 or 1.")
        space = model.manifold if isinstance(model, Model) else model.manifold_of(x)
        sample = Sample.of(x, space, LEAST_POINTS, weights=weights, counts=counts, given=given)
        order = None if operator is None else stein.degree
        return row_test(RowData.of(sample, stated), model_for(sample, model), order, Streams(rng))
    question = about_model(x, model, LEAST_POINTS, stated, weights=weights, counts=counts)
    if kernel is None:
        return default_ksd_test(question, None if operator is None else stein, Streams(rng))
    kernel = checked_kernel(kernel, question.x.sample)
    return question.answered(partial(one_kernel_test, operator=stein, kernel=kernel, streams=Streams(rng)))


def one_kernel(
    question: Question, operator: SteinOperator, kernel: Kernel, streams: Streams
) -> tuple[Finding, Discrepancy]:
    """Plain mKSD or, at order 0, the MMD test."""
    degree, n, model = operator.degree, len(question.x.sample), question.other
    # Sign flips need more rows at the other orders, whose features are more skewed.
    few = question.x.is_plain and n <= constants.PLAIN_MONTE_CARLO_ROWS[degree]
    draws = min(24 * n, max(5 * n, 900)) if few else 0
    if not few and (question.x.rounded or question.need_for_draws(degree)):
        draws = question.draws_for_mean(2000)
    calibration = question.calibrate(draws, degree, constants.RESAMPLES // 2, streams("one kernel"))
    scoring = Scoring(
        rescaled(question.manifold, kernel.scales), operator, model if isinstance(model, Model) else None
    )
    source = kernel_source(calibration.partition, scoring, kernel, MOST_EXACT)
    (moments,), statistics = calibration.measure([source])
    statistic = Statistic(calibration.resample([narrowed(moments)], statistics)[0])
    probe = Probe(
        components.Entry("kernel", 1, "given", None), statistic, degree, getattr(kernel, "bandwidth", None)
    )
    return Finding.of([probe], calibration), Discrepancy.of(source, moments, calibration.partition)


def one_kernel_test(
    question: Question, operator: SteinOperator, kernel: Kernel, streams: Streams
) -> KernelResult:
    assert isinstance(question.other, Model)
    finding, value = one_kernel(question, operator, kernel, streams)
    if operator.degree == 0 or question.x.rounded:  # so that the statistic is that of `ksd`
        value = discrepancy(
            question.x.sample, Scoring.of(question.other, operator, kernel), kernel, streams, MOST_EXACT
        )
    return _result(question, finding, kernel, operator, value)


def _result(
    question: Question, finding: Finding, kernel: Kernel, operator: SteinOperator, value: Discrepancy
) -> KernelResult:
    statistic = len(question.x.sample) * value.value
    return finding.as_result("Kernel Stein test", question.facts(), statistic, kernel, operator, value.route)


def default_ksd_test(question: Question, operator: SteinOperator | None, streams: Streams) -> KernelResult:
    """`ksd_test` with no kernel, on checked inputs."""
    model, sample = question.other, question.x.sample
    assert isinstance(model, Model)
    stein = operator or Order(1 if model.has_score else 0)
    if not question.fit and not sample.pieces and (fit := Fit.made_elsewhere(model, sample)):
        note = "The model suits these rows better than a true one would, so it was taken as fitted to them."
        question = replace(question, fit=fit, notes=(*question.notes, note))

    def table_for(calibration: Calibration) -> tuple[components.Entry, ...]:
        if operator or not calibration.draws:
            return components.STEIN if stein.degree else components.OF_ORDER_ZERO
        # The Stein features' mean is known exactly, however few the draws are.
        few_draws = calibration.draws < 2 * len(sample) and stein.degree
        table = (
            components.FITTED if calibration.parameters and not calibration.other_fit else components.GIVEN
        )
        if calibration.second_order_bias > constants.TOLERATED_FIT_BIAS:  # only bounded features bear it
            table = tuple(entry for entry in table if isinstance(entry, components.KernelEntry))
        return table + components.STEIN if few_draws else table

    def test(question: Question) -> KernelResult:
        finding, probes = DefaultTest(table_for, stein, complete=operator is None)(question, streams)
        if len(sample) > ALWAYS_EXACT and (own := probes.at_median(stein=True)):
            return _result(question, finding, own[0], stein, own[1])
        kernel = default_kernel(sample.manifold, sample.pilot, stein)
        scoring = Scoring.of(model, stein, kernel)
        # The p-value does not use this statistic, so a large sample gets no more than a few landmarks.
        most = int(np.clip(MOST_STEIN_FEATURES // scoring.fields(sample.rows), 4, 2 * LANDMARKS))
        value = discrepancy(
            sample, scoring, kernel, streams, *([MOST_EXACT] if len(sample) <= ALWAYS_EXACT else [0, most])
        )
        return _result(question, finding, kernel, stein, value)

    return question.answered(test)
