"""A sample beside a model or a second sample, with what is known of how each was recorded."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.calibration.dependence import LEAST_STRETCHES, Blocking, find_blocks
from manifoldstein.calibration.design import Design
from manifoldstein.calibration.fitting import parameter_count
from manifoldstein.calibration.model_design import Budget, ModelDesign, draws_beside
from manifoldstein.calibration.two_sample_design import TwoSampleDesign
from manifoldstein.data.sample import Sample, was_read
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.rounding import Grid, find_grid
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.hypothesis.discrepancy import scored, scored_rows
from manifoldstein.locations.criteria import Criterion
from manifoldstein.locations.search import ASCENT_ROWS, Training
from manifoldstein.models.family import ModelFamily, resolve
from manifoldstein.models.model import Model
from manifoldstein.stein.gram import ScoredPoints
from manifoldstein.stein.operators import SteinOperator
from manifoldstein.stein.partition import ScoredRows


class Comparison(ABC):
    sample: Sample
    other: Any
    grid: Grid | None

    @abstractmethod
    def design(self, operator: SteinOperator, rng: np.random.Generator) -> tuple[Design, ScoredRows]:
        """The design of a test on all the rows, and those rows under the operator."""

    @abstractmethod
    def split(
        self, operator: SteinOperator, whitened: bool, rng: np.random.Generator
    ) -> tuple[Training, "Comparison"]:
        """Half of the rows to train on, and the comparison of the others."""

    @abstractmethod
    def thinned(self) -> "Comparison":
        """The comparison of the pilots."""


@dataclass(frozen=True)
class AgainstModel(Comparison):
    sample: Sample
    other: Model
    blocking: Blocking
    grid: Grid | None

    def design(self, operator: SteinOperator, rng: np.random.Generator) -> tuple[Design, ScoredRows]:
        budget = Budget(4000, 5000, wants_mean=True, needs_mean=operator.degree == 0)
        design = ModelDesign(self.sample, self.other, self.blocking, self.grid, budget, rng)
        return design, scored_rows(self.other, operator, design.partition)

    def draws(self, count: int, rng: np.random.Generator) -> Sample:
        return draws_beside(self.sample, self.other, count, self.grid, rng)

    def split(
        self, operator: SteinOperator, whitened: bool, rng: np.random.Generator
    ) -> tuple[Training, Comparison]:
        train, held_out, blocking = self.blocking.split(self.sample)
        points = train[rng.permutation(len(train))[:ASCENT_ROWS]]
        n, model = len(points), self.other
        if operator.degree == 0:
            points = np.concatenate([points, self.draws(max(n, min(4 * n, 2000)), rng).points])
        covariates, tested = np.empty((len(points), 0)), model
        if fitted := model.fitted:
            count = parameter_count(model, points)
            if self.sample.matches(fitted.n, fitted.fingerprint):
                # The test is of the family, so each half needs no fit but its own.
                covariates = fitted.family.sensitivity(model, points)
                tested = fitted.family.fit_sample(held_out)
            else:
                # Training steers towards the error of a fit to other data, whichever of its q ways it lies.
                tested = copy(model)
                tested.fitted = replace(fitted, error_gain=count)
        training = Training.of(scored(model, operator, points), Criterion(n, covariates, whitened))
        return training, AgainstModel(held_out, tested, blocking, self.grid)

    def thinned(self) -> Comparison:
        sample, blocking = self.blocking.thinned(self.sample)
        return replace(self, sample=sample, blocking=blocking)


@dataclass(frozen=True)
class AgainstSample(Comparison):
    sample: Sample
    other: Sample
    blockings: tuple[Blocking, Blocking]
    paired: bool
    grid: Grid | None  # of one sample only

    def design(self, operator: SteinOperator, rng: np.random.Generator) -> tuple[Design, ScoredRows]:
        design = TwoSampleDesign(self.sample, self.other, self.blockings, self.paired, self.grid, rng)
        return design, ScoredRows.bare(design.partition, self.sample.manifold)

    def halves(self, rng: np.random.Generator) -> tuple[Array, Array, "AgainstSample"]:
        """Each sample's points for training, shuffled, and the comparison of the other rows."""
        x_train, x_test, x_blocks = self.blockings[0].split(self.sample)
        y_train, y_test, y_blocks = self.blockings[1].split(self.other)
        x_rows = rng.permutation(len(x_train))
        y_rows = x_rows if self.paired else rng.permutation(len(y_train))
        rest = replace(self, sample=x_test, other=y_test, blockings=(x_blocks, y_blocks))
        return x_train[x_rows], y_train[y_rows], rest

    def split(
        self, operator: SteinOperator, whitened: bool, rng: np.random.Generator
    ) -> tuple[Training, Comparison]:
        x, y, rest = self.halves(rng)
        points = np.concatenate([x[:ASCENT_ROWS], y[:ASCENT_ROWS]])
        criterion = Criterion(len(x[:ASCENT_ROWS]), np.empty((len(points), 0)), whitened, self.paired)
        return Training.of(ScoredPoints.bare(self.sample.manifold, points), criterion), rest

    def thinned(self) -> Comparison:
        (x, x_blocks), (y, y_blocks) = (
            self.blockings[0].thinned(self.sample),
            self.blockings[1].thinned(self.other),
        )
        return replace(self, sample=x, other=y, blockings=(x_blocks, y_blocks))


def _default_manifold(x: Any) -> Manifold:
    if was_read(x):
        return as_manifold(x.manifold)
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
        return AgainstSample(x, y.mapped(x_grid.round, y.manifold), blockings, paired, x_grid)
    if y_grid and not x_grid:
        return AgainstSample(x.mapped(y_grid.round, x.manifold), y, blockings, paired, y_grid)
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
