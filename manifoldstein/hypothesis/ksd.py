"""The kernel Stein test of goodness of fit (mKSD)."""

from copy import deepcopy
from typing import Any

import numpy as np

from manifoldstein.arrays import Seed
from manifoldstein.calibration.dependence import Blocking, find_blocks
from manifoldstein.calibration.forms import quadratic_forms
from manifoldstein.calibration.model_design import Budget, ModelDesign
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.rounding import Grid, find_grid
from manifoldstein.hypothesis.discrepancy import checked_kernel, discrepancy, scored_rows, v_statistic
from manifoldstein.hypothesis.multiscale import multiscale_probes
from manifoldstein.hypothesis.results import KernelResult, Probe
from manifoldstein.kernels import Kernel
from manifoldstein.models.family import resolve
from manifoldstein.models.model import Model
from manifoldstein.stein.operators import SteinOperator, as_operator
from manifoldstein.stein.routes import MOST_EXACT, summarize
from manifoldstein.threads import tiled_work

LEAST_POINTS = 5


@tiled_work
def ksd_test(
    x: Any,
    model: Any,
    *,
    operator: int | SteinOperator | None = None,
    kernel: Kernel | None = None,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rng: Seed = None,
) -> KernelResult:
    """Test whether the sample `x` was drawn from `model`.

    Parameters
    ----------
    x : array_like
        At least 5 points on the model's manifold.
    model : Model or family
        A family is fitted to `x`. The p-value allows for that, and for any model that came
        from a family's `fit`.
    operator : {0, 1, 2} or SteinOperator, optional
        By default order 1 and, with no `kernel`, order 0 too where the model can be sampled.
    kernel : Kernel, optional
        Gives plain mKSD. By default several bandwidths, plain and whitened, share one p-value.
    dependence : {"auto", "none", "serial"}
        Whether the rows form a series. "auto" looks, and tells a series from sorted or stacked rows.
    groups : array_like, optional
        A label for each row. Rows with the same label are replicates, and may be dependent.
    resolution : float or array_like, optional
        The step to which each chart coordinate was rounded, in radians for angles. By default
        it is found from the data. 0 says that they were not rounded.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    KernelResult

    Raises
    ------
    ValueError
        For bad input, and for a series with too few independent stretches.
    """
    generator = np.random.default_rng(rng)
    sample, model = resolve(x, model, LEAST_POINTS)
    # A stream of their own leaves the generator's first draws to order 0, as `ksd` takes them.
    blocking = find_blocks(
        sample, dependence, groups, np.random.default_rng(deepcopy(generator).integers(2**62))
    )
    return tested(sample, model, operator, kernel, blocking, find_grid(sample, resolution), generator)


def tested(
    sample: Sample,
    model: Model,
    operator: int | SteinOperator | None,
    kernel: Kernel | None,
    blocking: Blocking,
    grid: Grid | None,
    rng: np.random.Generator,
) -> KernelResult:
    """`ksd_test`, on checked inputs."""
    plain = kernel is not None
    stein, kernel = as_operator(1 if operator is None else operator), checked_kernel(kernel, sample)
    zeroth = stein.degree == 0
    measured = discrepancy(sample, model, stein, kernel, rng, MOST_EXACT) if zeroth else None
    if plain:
        # Sign flips need more rows at the other orders, whose features are more skewed.
        budget = Budget(99 if stein.degree == 1 else 1000, 2000, zeroth, zeroth)
    else:
        budget = Budget(4000, 5000, zeroth or operator is None, zeroth)
    design = ModelDesign(sample, model, blocking, grid, budget, rng)
    rows = scored_rows(model, stein, design.partition)
    if plain:
        summary = summarize(rows, kernel, MOST_EXACT)
        (form,) = quadratic_forms(design, design.terms(summary.sums, not zeroth))
        probes = [Probe("given", stein.degree, getattr(kernel, "bandwidth", None), 1, form, form)]
        if not design.has_draws:
            measured = v_statistic(summary, design.partition), 0.0, summary.route
    else:
        probes = multiscale_probes(design, model, rows, mix=operator is None)
    value, _, route = measured or discrepancy(sample, model, stein, kernel, rng, MOST_EXACT)

    return KernelResult.of(
        probes, "Kernel Stein test", sample, model, len(sample) * value, kernel, stein, route
    )
