"""A sample beside a model or a second sample, with what is known of how each was recorded."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.calibration.dependence import LEAST_STRETCHES, Blocking, find_blocks
from manifoldstein.calibration.design import Design
from manifoldstein.calibration.model_design import Budget, ModelDesign
from manifoldstein.calibration.two_sample_design import TwoSampleDesign
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.rounding import Grid, find_grid
from manifoldstein.geometry.sample import Sample
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.hypothesis.discrepancy import scored
from manifoldstein.locations.criteria import Criterion
from manifoldstein.locations.search import ASCENT_ROWS, Training
from manifoldstein.models.family import ModelFamily, resolve
from manifoldstein.models.model import Model
from manifoldstein.stein.gram import ScoredPoints
from manifoldstein.stein.operators import SteinOperator


class Comparison(ABC):
    sample: Sample
    other: Any
    grid: Grid | None

    @abstractmethod
    def design(self, operator: SteinOperator, rng: np.random.Generator) -> tuple[Design, ScoredPoints]:
        """The design of a test on all the rows, and its points under the operator."""

    @abstractmethod
    def split(
        self, operator: SteinOperator, whitened: bool, rng: np.random.Generator
    ) -> tuple[Training, "Comparison"]:
        """Half of the rows to train on, and the comparison of the others."""


@dataclass(frozen=True)
class AgainstModel(Comparison):
    sample: Sample
    other: Model
    blocking: Blocking
    grid: Grid | None

    def design(self, operator: SteinOperator, rng: np.random.Generator) -> tuple[Design, ScoredPoints]:
        budget = Budget(4000, 5000, wants_mean=True, needs_mean=operator.degree == 0)
        design = ModelDesign(self.sample, self.other, self.blocking, self.grid, budget, rng)
        return design, scored(self.other, operator, design.points)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        draws = self.other.draw(count, rng, self.sample.points)
        return self.grid.round(draws) if self.grid else draws

    def split(
        self, operator: SteinOperator, whitened: bool, rng: np.random.Generator
    ) -> tuple[Training, Comparison]:
        train, test, blocking = self.blocking.split()
        points = self.sample.points[rng.permutation(train)[:ASCENT_ROWS]]
        n, model, held_out = len(points), self.other, self.sample.take(test)
        if operator.degree == 0:
            points = np.concatenate([points, self.draw(max(n, min(4 * n, 2000)), rng)])
        covariates, tested = np.empty((len(points), 0)), model
        if fitted := model.fitted:
            if self.sample.matches(fitted.n, fitted.fingerprint):
                # The test is of the family, so each half needs no fit but its own.
                covariates = fitted.family.sensitivity(model, points)
                tested = fitted.family.fit_sample(held_out)
            else:
                # Training steers towards the error of a fit to other data, whichever of its q ways it lies.
                tested = copy(model)
                tested.fitted = replace(
                    fitted, error_gain=fitted.family.sensitivity(model, points[:1]).shape[1]
                )
        training = Training.of(scored(model, operator, points), Criterion(n, covariates, whitened))
        return training, AgainstModel(held_out, tested, blocking, self.grid)


@dataclass(frozen=True)
class AgainstSample(Comparison):
    sample: Sample
    other: Sample
    blockings: tuple[Blocking, Blocking]
    paired: bool
    grid: Grid | None  # of one sample only

    def design(self, operator: SteinOperator, rng: np.random.Generator) -> tuple[Design, ScoredPoints]:
        design = TwoSampleDesign(
            self.sample.points, self.other.points, self.blockings, self.paired, self.grid, rng
        )
        return design, ScoredPoints(self.sample.manifold, operator, design.points, design.points)

    def split(
        self, operator: SteinOperator, whitened: bool, rng: np.random.Generator
    ) -> tuple[Training, Comparison]:
        (x_train, x_test, x_blocks), (y_train, y_test, y_blocks) = (part.split() for part in self.blockings)
        x_rows = rng.permutation(x_train)[:ASCENT_ROWS]
        y_rows = x_rows if self.paired else rng.permutation(y_train)[:ASCENT_ROWS]
        points = np.concatenate([self.sample.points[x_rows], self.other.points[y_rows]])
        criterion = Criterion(len(x_rows), np.empty((len(points), 0)), whitened, self.paired)
        rest = AgainstSample(
            self.sample.take(x_test), self.other.take(y_test), (x_blocks, y_blocks), self.paired, self.grid
        )
        return Training.of(ScoredPoints(self.sample.manifold, operator, points, points), criterion), rest


def _default_manifold(x: Any) -> Manifold:
    if hasattr(x, "as_matrix"):
        return SpecialOrthogonal(3)
    if isinstance(x, tuple) or np.ndim(x) not in (1, 2):
        raise ValueError("Say on which manifold these samples lie, with manifold=.")
    return Euclidean(np.shape(x)[1] if np.ndim(x) == 2 else 1)


def _against_sample(
    x: Sample,
    y: Sample,
    paired: bool,
    dependence: str,
    groups: Any,
    resolution: Any,
    rng: np.random.Generator,
) -> AgainstSample:
    if x.names and y.names and x.names != y.names and sorted(x.names) == sorted(y.names):
        raise ValueError("The two samples have the same columns in different orders. Use y[x.columns].")
    if paired and len(x) != len(y):
        raise ValueError(f"Paired samples need the same number of rows, not {len(x)} and {len(y)}.")
    if paired or groups is None:
        groups = groups, groups
    elif not isinstance(groups, tuple) or len(groups) != 2:
        raise ValueError("For unpaired samples groups is a tuple: (labels of x, labels of y).")
    least = LEAST_STRETCHES if paired else 4  # unpaired samples add their stretches up
    blockings = (
        find_blocks(x, dependence, groups[0], rng, least),
        find_blocks(y, dependence, groups[1], rng, least),
    )
    if paired:
        coarser = min(blockings, key=lambda blocking: (blocking.kind != "serial", len(blocking.sizes)))
        blockings = coarser, coarser
    # Rounding that only one of the samples had is no difference between their laws.
    x_grid = find_grid(x, resolution)
    y_grid = find_grid(y) if resolution is None else None
    if x_grid and not y_grid:
        return AgainstSample(x, replace(y, points=x_grid.round(y.points)), blockings, paired, x_grid)
    if y_grid and not x_grid:
        return AgainstSample(replace(x, points=y_grid.round(x.points)), y, blockings, paired, y_grid)
    return AgainstSample(x, y, blockings, paired, None)


def is_model(y: Any) -> bool:
    return isinstance(y, Model | ModelFamily | type)


def compare_with(
    x: Any,
    y: Any,
    least: int,
    rng: np.random.Generator,
    *,
    manifold: Any = None,
    paired: bool = False,
    dependence: str,
    groups: Any,
    resolution: Any,
) -> Comparison:
    """Check the inputs of a test whose `y` is a sample, a model or a family."""
    if not is_model(y):
        space = _default_manifold(x) if manifold is None else as_manifold(manifold)
        return _against_sample(
            Sample.of(x, space, least),
            Sample.of(y, space, least),
            paired,
            dependence,
            groups,
            resolution,
            rng,
        )
    if paired:
        raise ValueError("paired=True needs a second sample, not a model.")
    sample, model = resolve(x, y, least)
    if manifold is not None and as_manifold(manifold) != model.manifold:
        raise ValueError(f"The model lives on {model.manifold}, not on {manifold}.")
    grid = find_grid(sample, resolution)
    return AgainstModel(sample, model, find_blocks(sample, dependence, groups, rng), grid)
