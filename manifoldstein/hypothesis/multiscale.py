"""The components of the default test: broad, middle and fine kernels, and the tail."""

from math import comb

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.calibration.forms import quadratic_forms
from manifoldstein.calibration.model_design import ModelDesign
from manifoldstein.hypothesis.discrepancy import scored_rows
from manifoldstein.hypothesis.results import Probe
from manifoldstein.kernels import distance_quantiles
from manifoldstein.models.model import Model
from manifoldstein.stein.gram import ScoredPoints
from manifoldstein.stein.operators import Order
from manifoldstein.stein.partition import ScoredRows
from manifoldstein.stein.scales import LANDMARKS, choose_landmarks, summarize_scales


def _tail_probe(design: ModelDesign, model: Model) -> list[Probe]:
    """Order 0 on one feature, u^(-1/2), where u is a row's rank by density among data and draws.

    It pools outliers in all directions, which a kernel would weigh one by one.
    """

    def heights(points: Array) -> Array:
        with np.errstate(all="ignore"):
            return model.log_density_at(points)

    ordered = np.sort(heights(design.partition.pilot))
    if not ordered[-1] - ordered[0] > 1e-6:
        return []

    slack = 1e-9 * (ordered[-1] - ordered[len(ordered) // 2])  # so that round-off splits no ties

    def feature(data: ScoredPoints) -> list[Array]:
        ranks = np.searchsorted(ordered, heights(data.points) + slack, side="right")
        return [np.sqrt(len(ordered) / np.maximum(ranks, 1))[:, None]]

    ((sums, variance),) = scored_rows(model, Order(0), design.partition).moments(feature, [1], 1 << 15)
    terms = design.terms(sums, False, variance)
    # Sign flips would take a chance lack of outliers for a misfit.
    _, form = quadratic_forms(design, terms, excess_only=not design.swaps)
    return [Probe("tail", 0, None, 3, form, form)]


def _can_whiten(design: ModelDesign, dim: int) -> bool:
    """Without draws the covariance is the data's own, which misses rare points unless n is large."""
    least = (500 if dim > 10 else 2000) * (4 if design.refits else 1)
    return design.has_draws or (design.blocking.kind == "independent" and design.n >= least)


def multiscale_probes(design: ModelDesign, model: Model, rows: ScoredRows, mix: bool) -> list[Probe]:
    """Each scale plain and whitened. With `mix`, order 0 joins in where the model was sampled."""
    data = rows.pilot
    # The draws count towards the bandwidths as the data do, which keeps the two exchangeable.
    near, median = distance_quantiles(data.manifold, data.points, [0.1, 0.5])
    degree = data.operator.degree
    zeroth = design.has_draws and (mix or degree == 0)
    fine = min(median / 3, 2 * near)  # the latter is smaller for tight, far-apart modes
    if design.grid and not design.rounds_draws:  # a finer kernel would see the grid itself
        fine = max(fine, 1.5 * design.grid.steps.max())
    scales = [
        (degree, 4 * median, 1e-5),
        (0 if zeroth else degree, max(median, fine), 1e-3),
        (degree, fine, 2e-3),
    ]
    # The broad kernel's leading directions are the polynomials of degree 1 and 2: place and shape.
    leading = [comb(data.manifold.dim + 2, 2) - 1, None, None]
    weights = [(2, 3), (1, 1), (2, 2)]
    probes, whiten = [], _can_whiten(design, data.manifold.dim)
    landmarks = data.points[choose_landmarks(data.manifold, data.points, LANDMARKS, design.rng)]
    summaries = summarize_scales(rows, scales, landmarks)
    for index, (name, scale) in enumerate(zip(("broad", "middle", "fine"), summaries, strict=True)):
        terms = design.terms(scale.sums, scale.degree > 0, scale.covariance)
        forms = quadratic_forms(design, terms, leading[index])
        for weight, form in zip(weights[index], forms[: 1 + whiten], strict=False):
            probes.append(Probe(name, scale.degree, scale.bandwidth, weight, form, forms[1]))
    return probes + (_tail_probe(design, model) if zeroth and model.has_log_density else [])
