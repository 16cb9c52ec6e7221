"""Ranks models by how far each is from the data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr

from manifoldstein.arrays import Array, Seed
from manifoldstein.calibration.dependence import Blocking, find_blocks
from manifoldstein.calibration.model_design import Budget, ModelDesign
from manifoldstein.calibration.tails import SMALLEST_PVALUE
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.rounding import Grid, find_grid
from manifoldstein.hypothesis.discrepancy import scored_rows
from manifoldstein.hypothesis.ksd import LEAST_POINTS, tested
from manifoldstein.hypothesis.results import KernelResult
from manifoldstein.kernels import GaussianKernel, median_distance
from manifoldstein.models.family import ModelFamily, as_model_or_family, model_for
from manifoldstein.models.model import Model
from manifoldstein.stein.operators import Order
from manifoldstein.stein.scales import LANDMARKS, choose_landmarks, summarize_scales
from manifoldstein.threads import tiled_work


@dataclass(frozen=True)
class Ranked:
    """One model, as given or as fitted, with its discrepancy and the result of its own `ksd_test`."""

    name: str
    model: Model
    discrepancy: float
    result: KernelResult


@dataclass(frozen=True)
class Closer:
    """Which of two models is closer to the data. `pvalue` is two-sided, for their being equally close."""

    name: str
    pvalue: float


@dataclass(frozen=True, repr=False)
class Ranking:
    """The result of `compare`.

    Attributes
    ----------
    rows : tuple of Ranked
        The closest model first.
    skipped : dict
        For each model that could not be fitted or tested, the reason.
    closer : Closer or None
        The relative test, if two models were ranked.
    measure : str
        The discrepancy and its kernel.
    """

    rows: tuple[Ranked, ...]
    skipped: dict[str, str]
    closer: Closer | None
    measure: str

    def __repr__(self) -> str:
        width = max(len("model"), *(len(row.name) for row in self.rows))
        lines = [f"{'model':<{width}}  discrepancy   p-value"]
        lines += [
            f"{row.name:<{width}}  {row.discrepancy:11.3g}  {row.result.pvalue:8.3g}" for row in self.rows
        ]
        lines += [f"{name} was skipped. {reason}" for name, reason in self.skipped.items()]
        if self.closer:
            lines.append(f"{self.closer.name} is closer; p = {self.closer.pvalue:.3g} for equally close.")
        return "\n".join([*lines, f"discrepancy: {self.measure}"])

    def to_dict(self) -> dict[str, Any]:
        """The table, in types that JSON can hold."""
        rows = [
            {"name": row.name, "discrepancy": row.discrepancy, **row.result.to_dict()} for row in self.rows
        ]
        closer = self.closer and vars(self.closer).copy()
        return {"models": rows, "skipped": self.skipped, "closer": closer, "measure": self.measure}


def _named(models: Any) -> dict[str, Model | ModelFamily]:
    if isinstance(models, Mapping):
        return {str(name): as_model_or_family(model) for name, model in models.items()}
    if not isinstance(models, Iterable) or isinstance(models, str):
        raise ValueError(f"models must be a list or a dict of models and families, not {models!r}.")
    named: dict[str, Model | ModelFamily] = {}
    for number, model in enumerate(models, 1):
        name = model.__name__ if isinstance(model, type) else repr(model)
        named[f"{name} ({number})" if name in named else name] = as_model_or_family(model)
    return named


def _estimate(design: ModelDesign, sums: Array, degree: int) -> tuple[float, Array]:
    """The squared distance of the model from the data's law, and each block's part in its error.

    With e the error of the data's mean feature and m the gap that is seen, the true gap is m - e. A fit
    hides some of e from m, so that |m|² alone would favour the family with more parameters.
    """
    blocks, shares = design.plain_contrasts(sums, degree > 0), design.shares
    total, residuals = blocks.sum(axis=0), design.terms(sums, degree > 0).contrasts
    blocks, residuals = (part - np.outer(shares, part.sum(axis=0)) for part in (blocks, residuals))
    own = np.sum(blocks * (blocks - 2 * residuals), axis=1) / (1 - shares @ shares)
    return float(total @ total + own.sum()) / design.n**2, (
        2 * blocks @ total + own - shares * own.sum()
    ) / design.n**2


def _closer(names: list[str], gap: float, errors: Array) -> Closer:
    spread = np.sqrt(errors @ errors * len(errors) / (len(errors) - 1))
    pvalue = 2 * stdtr(len(errors) - 1, -abs(gap) / spread) if spread else 1.0
    return Closer(names[int(gap > 0)], max(float(pvalue), SMALLEST_PVALUE))


def _measure(
    sample: Sample, models: list[Model], blocking: Blocking, grid: Grid | None, rng: np.random.Generator
) -> tuple[list[tuple[float, Array]], str]:
    many = int(np.clip(10 * len(sample), 10_000, 200_000))
    budgets = (Budget(0, many if model.has_sampler else 5000, True, False) for model in models)
    designs = [
        ModelDesign(sample, model, blocking, grid, budget, rng)
        for model, budget in zip(models, budgets, strict=True)
    ]
    degree = 0 if all(design.has_draws for design in designs) else 1
    bandwidth = median_distance(sample.manifold, sample.spread(1000)) / 2
    pool = np.concatenate([sample.spread(500), *(design.partition.pilot[-500:] for design in designs)])
    landmarks = pool[choose_landmarks(sample.manifold, pool, 2 * LANDMARKS, rng)]
    estimates = []
    for model, design in zip(models, designs, strict=True):
        rows = scored_rows(model, Order(degree), design.partition)
        (scale,) = summarize_scales(rows, [(degree, bandwidth, 1e-4)], landmarks)
        estimates.append(_estimate(design, scale.sums, degree))
    kind = "kernel Stein discrepancy" if degree else "MMD between the model and the data's law"
    return estimates, f"squared {kind}, with {GaussianKernel(round(bandwidth, 3 - int(np.log10(bandwidth))))}"


@tiled_work
def compare(
    x: Any,
    models: Any,
    *,
    dependence: str = "auto",
    groups: Any = None,
    resolution: Any = None,
    rng: Seed = None,
    progress: Callable[[Any], Iterable[Any]] = iter,
) -> Ranking:
    """Fit and test each model, and rank them by their distance from the law of the data.

    The distance is the squared maximum mean discrepancy, with one Gaussian kernel at half the median
    distance between points. It is estimated without the optimism of a fit, so that spare parameters cost
    something, and an estimate can be negative. If some model cannot be sampled, the kernel Stein
    discrepancy takes its place for all.

    Parameters
    ----------
    x : array_like
    models : list or dict
        Models and families on one manifold. A dict gives them names.
    dependence, groups, resolution, rng
        As for `ksd_test`.
    progress : callable, optional
        Wraps the list of models, as `tqdm` does.

    Returns
    -------
    Ranking
        A family that has no fit to these data is in its `skipped`. If none has, that is an error.
    """
    generator, named = np.random.default_rng(rng), _named(models)
    spaces = {
        model.manifold if isinstance(model, Model) else model.manifold_for(x) for model in named.values()
    }
    if len(spaces) != 1:
        raise ValueError(
            f"compare needs models on one manifold, but these lie on {sorted(map(repr, spaces))}."
        )
    sample = Sample.of(x, spaces.pop(), LEAST_POINTS)
    blocking = find_blocks(sample, dependence, groups, generator)
    grid = find_grid(sample, resolution)
    fits, skipped = {}, {}
    for name, candidate in progress(list(named.items())):
        try:
            model = model_for(sample, candidate)
            fits[name] = model, tested(sample, model, None, None, blocking, grid, generator)
        except ValueError as error:
            skipped[name] = str(error)
    if not fits:
        raise ValueError(next(iter(skipped.values())))
    estimates, measure = _measure(sample, [model for model, _ in fits.values()], blocking, grid, generator)
    pairs = zip(fits.items(), estimates, strict=True)
    rows = [Ranked(name, model, value, result) for (name, (model, result)), (value, _) in pairs]
    closer = None
    if len(rows) == 2:
        closer = _closer(list(fits), estimates[0][0] - estimates[1][0], estimates[0][1] - estimates[1][1])
    return Ranking(tuple(sorted(rows, key=lambda row: row.discrepancy)), skipped, closer, measure)
