"""The kernel Stein test of goodness of fit (mKSD)."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Seed
from manifoldstein.calibration.dependence import find_blocks
from manifoldstein.calibration.forms import quadratic_forms
from manifoldstein.calibration.model_design import Budget, ModelDesign
from manifoldstein.geometry.rounding import find_grid
from manifoldstein.hypothesis.discrepancy import checked_kernel, discrepancy, scored, v_statistic
from manifoldstein.hypothesis.multiscale import multiscale_probes
from manifoldstein.hypothesis.results import KernelResult, Probe
from manifoldstein.kernels import Kernel
from manifoldstein.models.family import resolve
from manifoldstein.stein.operators import SteinOperator, as_operator
from manifoldstein.stein.routes import summarize
from manifoldstein.threads import tiled_work

LEAST_POINTS = 5
MOST_EXACT = 30_000  # rows for which the quadratic route is still a matter of seconds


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
    generator, plain = np.random.default_rng(rng), kernel is not None
    sample, model = resolve(x, model, LEAST_POINTS)
    stein, kernel = as_operator(1 if operator is None else operator), checked_kernel(kernel, sample)
    zeroth = stein.degree == 0
    # Order 0 draws first, so that the same seed gives `ksd` the same draws.
    measured = discrepancy(sample, model, stein, kernel, generator, MOST_EXACT) if zeroth else None
    if plain:
        # Sign flips need more rows at the other orders, whose features are more skewed.
        budget = Budget(99 if stein.degree == 1 else 1000, 2000, zeroth, zeroth)
    else:
        budget = Budget(4000, 5000, zeroth or operator is None, zeroth)
    blocking = find_blocks(sample, dependence, groups, generator)
    grid = find_grid(sample.manifold, sample.points, resolution)
    design = ModelDesign(sample, model, blocking, grid, budget, generator)
    data = scored(model, stein, design.points)
    if plain:
        summary = summarize(data, kernel, design.partition, MOST_EXACT)
        (form,) = quadratic_forms(design, design.terms(summary.sums, not zeroth))
        probes = [Probe("given", stein.degree, getattr(kernel, "bandwidth", None), 1, form, form)]
        if not design.has_draws:
            measured = v_statistic(summary, design.sizes.size), 0.0, summary.route
    else:
        probes = multiscale_probes(design, model, data, mix=operator is None)
    value, _, route = measured or discrepancy(sample, model, stein, kernel, generator, MOST_EXACT)

    return KernelResult.of(
        probes, "Kernel Stein test", sample, model, len(sample) * value, kernel, stein, route
    )
