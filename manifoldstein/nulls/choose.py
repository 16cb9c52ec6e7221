"""Picks the null distribution from stated facts, and joins it to the correction for a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from manifoldstein import constants
from manifoldstein.arrays import Array
from manifoldstein.data.blocks import Blocks
from manifoldstein.data.observed import Observed
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.engine.accumulate import accumulate
from manifoldstein.engine.feature_map import FeatureMap
from manifoldstein.engine.moments import Moments
from manifoldstein.engine.partition import Partition, pooled_pilot
from manifoldstein.engine.tiles import Pairwise, exact_moments
from manifoldstein.models.model import Model
from manifoldstein.nulls.fit_correction import Fit, before_rounding, corrected
from manifoldstein.nulls.monte_carlo import MonteCarlo
from manifoldstein.nulls.null import Null, Resampled
from manifoldstein.nulls.permutation import Permutation
from manifoldstein.nulls.sign_flips import SignFlips

Source = FeatureMap | Pairwise


@dataclass(frozen=True)
class Facts:
    rows: int
    independent: bool  # whether the rows are independent, unweighted and unpaired
    second_sample: bool = False
    has_draws: bool = False


def choose_null(facts: Facts) -> type[Null]:
    if facts.independent and facts.second_sample:
        return Permutation
    if facts.independent and facts.has_draws and facts.rows <= constants.MONTE_CARLO_ROWS:
        return MonteCarlo
    return SignFlips


@dataclass(frozen=True)
class Calibration:
    """Gives any features their null distribution."""

    null: Null
    description: str
    draws: int = 0  # of the model
    statistics: FeatureMap | None = None  # of a fit
    parameters: int = 0  # how many of those are ∂log p/∂θ
    other_fit: float = 0.0  # the variance of a fit to other data, over that of a fit to these

    @property
    def partition(self) -> Partition:
        return self.null.partition

    @property
    def second_order_bias(self) -> float:
        """By about how many standard errors a fit to other rows suits these worse than its own draws."""
        rows = self.partition.rows - self.draws
        return float(self.parameters * self.other_fit / np.sqrt(rows * (1 + self.other_fit)))

    def measure(
        self, sources: Sequence[Source], covariances: bool = False
    ) -> tuple[list[Moments], Moments | None]:
        """The moments of each source, and those of the fit's statistics."""
        maps, found = [each for each in sources if isinstance(each, FeatureMap)], []
        if maps or self.statistics:
            found = accumulate(self.partition, maps, self.statistics, covariances)
        summed = iter(found)
        moments = [
            exact_moments(self.partition, each, self.statistics)
            if isinstance(each, Pairwise)
            else next(summed)
            for each in sources
        ]
        return moments, next(summed, None)

    def correct(self, moments: Moments, statistics: Moments | None) -> Moments:
        if statistics is None:
            return moments
        own = slice(self.partition.firsts[1])
        # Draws take the place of the estimator's equations, and with them even a Stein feature is centred.
        moments = replace(
            moments, mean_is_zero=moments.mean_is_zero and bool(self.other_fit or not self.draws)
        )
        return corrected(moments, statistics, self.parameters, own, self.other_fit)

    def resample(self, moments: Sequence[Moments], statistics: Moments | None) -> list[Resampled]:
        features = [self.correct(each, statistics) for each in moments]
        if statistics is None or self.other_fit:
            return self.null.resample(features, None)
        return self.null.resample(features, replace(statistics, sums=statistics.sums[:, : self.parameters]))

    def run(self, sources: Sequence[Source], covariances: bool = False) -> list[Resampled]:
        return self.resample(*self.measure(sources, covariances))


@dataclass(frozen=True)
class _Rounded(Calibration):
    """Stein's identity does not hold for rounded points, so every feature is centred on rounded draws."""

    def correct(self, moments: Moments, statistics: Moments | None) -> Moments:
        return super().correct(replace(moments, mean_is_zero=False), statistics)


def _draw_like(observed: Observed, model: Model, rng: np.random.Generator, rows: Rows, copies: int) -> Sample:
    points = model.draw_like(rows, copies, rng)
    points = observed.rounded.apply(points, rng) if observed.rounded else points
    sample = observed.sample
    return Sample(sample.manifold, points, _pilot_rows=np.tile(rows.numbers, copies), given=sample.given)


def draw_beside(observed: Observed, model: Model, count: int, rng: np.random.Generator) -> Sample:
    """At least `count` draws from the model, recorded as the data were."""
    sample, recording = observed.sample, observed.rounded
    if count <= constants.MORE_EFFORT * constants.DRAWS[1] and not (sample.pieces and count > len(sample)):
        rows = sample.thinned(count).rows if count < len(sample.pilot) else sample.rows
        return _draw_like(observed, model, rng, rows, -(-count // len(rows)))
    hints = sample.spread(1000)

    def draw(n: int, rng: np.random.Generator) -> Array:
        return recording.apply(model.draw(n, rng, hints), rng) if recording else model.draw(n, rng, hints)

    return sample.drawn(count, draw, int(rng.integers(2**62)))


def _flips_beside(
    observed: Observed, sample: Sample, blocks: Blocks, draws: Sample | None, *settings: int
) -> Null:
    partition = Partition(((sample, blocks),), pooled_pilot([sample]))
    if draws is not None:
        ends = np.cumsum(blocks.sizes) * (len(draws) - len(blocks.sizes)) // len(sample)
        own = Blocks(1 + np.diff(ends, prepend=0))
        partition = Partition(((sample, blocks), (draws, own)), pooled_pilot([draws]))
    return SignFlips(partition, (observed.dependence.band,), "model", *settings)


def against_model(
    observed: Observed, model: Model, fit: Fit | None, draws: int, resamples: int, rng: np.random.Generator
) -> Calibration:
    """With about this many of the model's draws, which may be none. It raises SamplingError if they fail.

    With no resamples it serves to estimate: the draws then add their own noise to the data's blocks.
    """
    sample, recording, n = observed.sample, observed.rounded, len(observed.sample)
    blocks, seed, source = observed.dependence.blocks(sample, rng), int(rng.integers(2**62)), model
    if draws and recording:
        sample = sample.mapped(recording.tidy, sample.manifold)
        if fit and not fit.other_data and recording.bias > 1 and model.has_sampler and sample.given is None:
            source = before_rounding(fit, model, sample, recording, rng)
    facts = Facts(n, observed.is_plain, has_draws=draws > 0 and resamples > 0 and not sample.pieces)
    if choose_null(facts) is MonteCarlo:
        matched = fit.width(model, sample.pilot) if fit and not fit.other_data else 0
        draw = partial(_draw_like, observed, source, rng)
        null: Null = MonteCarlo.of(sample, blocks, draw, max(draws // n, 3), resamples, seed, matched)
    else:
        drawn = draw_beside(observed, source, draws, rng) if draws else None
        null = _flips_beside(observed, sample, blocks, drawn, resamples, seed)
    words = [f"{null} on {observed.dependence}"]
    statistics, other_fit = fit and fit.statistics(model, null.partition.pilot, draws > 0), 0.0
    if fit and statistics:
        noun = "parameter" if statistics.count == 1 else "parameters"
        words.append(
            f"allows for {statistics.count} {noun} fitted to {'other' if fit.other_data else 'these'} data"
        )
        if fit.other_data:  # the last factor is for what a small fit's error does beyond first order
            other_fit = fit.error_gain * n / fit.rows * (1 + 1.5 * np.sqrt(statistics.count / fit.rows))
    if recording:
        words.append(f"allows for rounding to {recording}")
    kind = _Rounded if draws and recording else Calibration
    count = statistics.count if statistics else 0
    return kind(null, "; ".join(words), null.partition.rows - n, statistics or None, count, other_fit)


def against_draws(observed: Observed, draws: Sample, rng: np.random.Generator) -> Calibration:
    """For estimates, with a generated sample in the place of a model's draws."""
    blocks = observed.dependence.blocks(observed.sample, rng)
    if observed.rounded:
        draws = draws.mapped(partial(observed.rounded.apply, rng=rng), draws.manifold)
    return Calibration(_flips_beside(observed, observed.sample, blocks, draws, 0, 0), "", len(draws))


def against_sample(
    x: Observed, y: Observed, paired: bool, resamples: int, rng: np.random.Generator
) -> Calibration:
    """Paired samples must have been given the same dependence."""
    first = x.dependence.blocks(x.sample, rng)
    parts = (x.sample, first), (y.sample, first if paired else y.dependence.blocks(y.sample, rng))
    facts, seed = (
        Facts(len(x.sample), x.is_plain and y.is_plain and not paired, True),
        int(rng.integers(2**62)),
    )
    if choose_null(facts) is Permutation:
        null: Null = Permutation.of(parts, resamples, seed)
    else:
        partition, bands = (
            Partition(parts, pooled_pilot([x.sample, y.sample])),
            (x.dependence.band, y.dependence.band),
        )
        null = SignFlips(partition, bands, "pairs" if paired else "sample", resamples, seed)
    rows = " and ".join(dict.fromkeys(str(each.dependence) for each in (x, y)))
    return Calibration(null, f"{null} on {rows}, in pairs" if paired else f"{null} on {rows}")
