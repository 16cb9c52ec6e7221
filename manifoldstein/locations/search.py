"""Chooses locations or frequencies, and a bandwidth, on a training sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from manifoldstein.arrays import Array, flatten, normalize, row_dot
from manifoldstein.features.locations import Backward, Centred, Chords, frequency_features
from manifoldstein.geometry.euclidean import Euclidean
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.units import Rescaled, point_scales
from manifoldstein.kernels import GaussianKernel, Kernel, distance_quantiles, kernel_length
from manifoldstein.locations.criteria import Criterion
from manifoldstein.stein.gram import ScoredPoints

STEPS = 10
SEARCH_ROWS = 1000  # of the data, for scoring starting points
ASCENT_ROWS = 5000
CANDIDATES = 120
CLEAR = 10  # a score that chance rarely gives any candidate
APART = 0.7  # the least distance between two locations, in bandwidths

# The criterion, its gradient in the J vectors, and that in the log bandwidth.
Objective = Callable[[Array, float], tuple[float, Array, float]]


def ascend(
    objective: Objective, vectors: Array, bandwidth: float, step: float, move: Callable[[Array, Array], Array]
) -> tuple[Array, float]:
    """Resilient ascent: each vector's step grows while its gradient keeps its way, and halves when it turns.

    Only the gradients' directions count, so there is no step size to tune and no line search.
    """
    best, steps, width_step = (-np.inf, vectors, bandwidth), np.full(len(vectors), step), 0.15
    last, last_width = np.zeros_like(flatten(vectors)), 0.0
    for _ in range(STEPS):
        value, gradient, width = objective(vectors, bandwidth)
        if value > best[0]:
            best = value, vectors, bandwidth
        direction = flatten(gradient).astype(float)
        direction /= np.linalg.norm(direction, axis=1, keepdims=True) + 1e-300
        steps = steps * np.where(row_dot(direction, last) < 0, 0.5, 1.25)
        width_step *= 0.5 if width * last_width < 0 else 1.1
        vectors = move(vectors, (steps[:, None] * direction).reshape(vectors.shape))
        bandwidth *= float(np.exp(width_step * np.sign(width)))
        last, last_width = direction, width
    return best[1], best[2]


def spaced(vectors: Array, scores: Array, gap: float, count: int) -> Array:
    """The indices of the `count` best vectors that keep `gap` apart, or else as far apart as they can."""
    chosen, nearest = [], np.full(len(vectors), np.inf)
    for _ in range(count):
        free = nearest >= gap**2
        chosen.append(int(np.argmax(np.where(free, scores, -np.inf) if free.any() else nearest)))
        nearest = np.minimum(nearest, np.sum((vectors - vectors[chosen[-1]]) ** 2, axis=1))
    return np.array(chosen)


def contrast_directions(training: "Training") -> Array:
    """Unit vectors along which the data and the reference rows differ most: in mean, and in spread."""
    data, others = np.split(training.rows.position, [training.criterion.n])
    directions = [data.mean(axis=0) - others.mean(axis=0)]
    if data.shape[1] <= 300:
        change = data.T @ data / len(data) - others.T @ others / len(others)
        values, axes = np.linalg.eigh(change)
        directions += [*axes.T[np.argsort(-np.abs(values))[:2]]]
    variances = [row_dot(part.T, part.T) / len(part) for part in (data, others)]
    directions.append(np.arange(data.shape[1]) == np.argmax(np.abs(variances[0] - variances[1])))
    return normalize(np.array([direction for direction in directions if direction.any()], dtype=float))


@dataclass(frozen=True)
class Training:
    """The training rows, in random order within the data and within any reference rows."""

    data: ScoredPoints
    criterion: Criterion
    origin: Array  # the centre of the embedding; features are computed about it, to keep their digits
    near: float  # the 10% quantile of the distances between rows
    median: float

    @classmethod
    def of(cls, data: ScoredPoints, criterion: Criterion) -> "Training":
        position = data.manifold.embed(data.points)
        return cls(data, criterion, position.mean(axis=0), *distance_quantiles(position, [0.1, 0.5]))

    def thinned(self, most: int) -> "Training":
        rows = self.criterion.thinned_rows(most)
        if len(rows) == len(self.data):
            return self
        return replace(self, data=self.data.take(rows), criterion=self.criterion.subset(rows))

    @cached_property
    def rows(self) -> Centred:
        degree = self.data.operator.degree
        return Centred(self.data.at(), degree, self.origin, None if degree else self.median)

    @property
    def position(self) -> Array:
        return np.asarray(self.rows.at.position - self.origin)

    def waves(self, frequencies: Array, width: float) -> tuple[Array, Backward]:
        unit = self.rows.unit
        return frequency_features(
            self.rows.position, (unit * frequencies).astype(np.float32), float(width / unit)
        )

    def bandwidths(self) -> list[float]:
        """Halvings of the median, as far as there are neighbours that near: fewer in high dimensions."""
        lengths = (self.median / 2**halvings for halvings in range(5))
        return [length for length in lengths if length > self.near / 6.5]

    def embed(self, locations: Array) -> Array:
        return np.asarray(self.data.manifold.embed(locations) - self.origin)

    def evaluate(self, locations: Array, kernel: Kernel, length: float) -> tuple[float, Array, float]:
        """The criterion at locations, and its gradient in their embedding and in the log bandwidth."""
        values, backward = Chords(self.rows, self.data.manifold.embed(locations)).features(kernel, length)
        value, gradient = self.criterion(values)
        return value, *backward(gradient)

    def scores(self, locations: Array, kernels: Sequence[Kernel]) -> Array:
        """A z-score for each kernel (rows) at each location on its own (columns)."""
        embedded, lengths = self.data.manifold.embed(locations), list(map(kernel_length, kernels))
        size = len(self.data) * (len(self.origin) if self.rows.degree == 1 else 1)
        scores = []
        for batch in np.array_split(embedded, min(1 + len(embedded) * size // 50_000, len(embedded))):
            chords = Chords(self.rows, batch)
            sets = (chords.features(*pair)[0] for pair in zip(kernels, lengths, strict=True))
            scores.append([self.criterion.each(values, values.shape[1] // len(batch)) for values in sets])
        return np.hstack(scores)


def _flat_scales(manifold: Manifold) -> Array | float | None:
    """What takes the embedding back to the points, if the space is Euclidean."""
    space, scales = (manifold.base, manifold.scales) if isinstance(manifold, Rescaled) else (manifold, 1.0)
    return scales if isinstance(space, Euclidean) else None


def _candidates(training: Training, many: Training, count: int, rng: np.random.Generator) -> Array:
    """Rows, and in flat space also points about the centre: in high dimensions no row is near it."""
    data, n = training.data, training.criterion.n
    rows = np.r_[rng.permutation(n)[:count], n + rng.permutation(len(data) - n)[: count // 3]]
    if (scales := _flat_scales(data.manifold)) is None:
        return np.asarray(data.points[rows])
    position = training.position
    offsets = [np.zeros((1, position.shape[1])), position[rows[: count // 4]] / 2]
    if len(data) > n:
        directions = contrast_directions(many) * training.median
        offsets += [share * directions for share in (-1, -0.4, 0.4, 1)]
    return np.vstack([data.points[rows], scales * (training.origin + np.vstack(offsets))])


def _or_on_a_line(
    training: Training, found: Array, chosen: Kernel, kernels: Sequence[Kernel]
) -> tuple[Array, Kernel]:
    """The locations that were found or, if that does better, three on a line in place of the last ones.

    Among many coordinates, no one location sees that the spread differs along a line. The second
    difference of three does, and the ascent does not find it.
    """
    scales, count = _flat_scales(training.data.manifold), len(found)
    if scales is None or count < 3 or len(training.origin) < 3 or len(training.data) == training.criterion.n:
        return found, chosen

    def merit(choice: tuple[Array, Kernel]) -> float:
        chords = Chords(training.rows, training.data.manifold.embed(choice[0]))
        return training.criterion(chords.features(choice[1], 1)[0])[0]

    lines = [
        (scales * (training.origin + np.outer([0, 1.4, -1.4], direction) * kernel_length(kernel)), kernel)
        for direction in contrast_directions(training)
        for kernel in kernels
    ]
    line, kernel = max(lines, key=merit)
    pool, gap = np.vstack([line, found]), APART * min(kernel_length(kernel), training.median)
    joined = pool[spaced(training.embed(pool), -np.arange(len(pool)), gap, count)]
    return max([(found, chosen), (joined, kernel)], key=merit)


def choose_locations(
    training: Training, count: int, given: Array | None, kernel: Kernel | None, rng: np.random.Generator
) -> tuple[Array, Kernel]:
    """The best locations, unless they are `given`, and the best Gaussian kernel, unless one is."""
    manifold, wide = training.data.manifold, training.data.operator.degree == 1 and len(training.origin) > 200
    few, many = (training.thinned(rows // (8 if wide else 1)) for rows in (SEARCH_ROWS, ASCENT_ROWS))
    lengths = [kernel_length(kernel)] if kernel else training.bandwidths()
    if given is not None:
        kernels = [GaussianKernel(training.median * 2**power) for power in np.arange(-4, 2.1, 0.5)]
        return given, kernel or max(kernels, key=lambda k: many.evaluate(given, k, k.bandwidth)[0])
    candidates = _candidates(few, many, max(CANDIDATES, 2 * count), rng)
    if len({point.tobytes() for point in candidates}) < count:
        raise ValueError(f"Too few distinct points to train {count} locations on. Lower n_locations.")
    scores = few.scores(candidates, [kernel or GaussianKernel(length) for length in lengths])
    # Of the kernels that see the misfit clearly and about as well, the finest says best where it is.
    peaks = np.max(scores, axis=1)
    best = np.flatnonzero(peaks >= min(peaks.max(), max(0.6 * peaks.max(), CLEAR)))[-1]
    embedded, length = training.embed(candidates), lengths[best]
    units = point_scales(manifold, candidates)
    # A wider scale was passed over. Beyond the median, Stein features no longer peak at the misfit.
    widest = length * (1.1 if best or training.data.operator.degree else 4)

    def objective(locations: Array, length: float) -> tuple[float, Array, float]:
        value, gradient, width = many.evaluate(locations, kernel or GaussianKernel(length), length)
        inside = length < widest if width > 0 else length > lengths[best] / 2
        # Steps are measured in the kernel's units, and so take no notice of a column's own.
        return value, manifold.uphill(locations, gradient) / units, width * (kernel is None and inside)

    def move(held: int, gap: float, locations: Array, steps: Array) -> Array:
        with np.errstate(all="ignore"):
            targets = manifold.retract(locations, steps * units)
            here, there = training.embed(locations), training.embed(targets)
        # A step onto another location's old or new place, or off the chart, is not taken.
        places = np.stack([here, np.where(np.isfinite(there), there, here)])
        close = (np.sum((there[:, None, None] - places) ** 2, axis=3) < gap**2).any(axis=1)
        allowed = np.isfinite(there).all(axis=1) & ~(close & ~np.eye(len(close), dtype=bool)).any(axis=1)
        allowed[:held] = False
        return np.where(allowed.reshape(-1, *[1] * (targets.ndim - 1)), targets, locations)

    # The first location is trained alone and then held. Trained together, several would straddle one peak.
    first = candidates[[np.argmax(scores[best])]]
    locations, length = ascend(objective, first, length, 0.15 * length, partial(move, 0, 0.0))
    if count > 1:
        gap = APART * min(length, training.median)
        pool = np.vstack([training.embed(locations), embedded])
        others = spaced(pool, np.r_[np.inf, scores[best]], 2 * gap, count)[1:] - 1
        start = np.concatenate([locations, candidates[others]])
        locations, length = ascend(objective, start, length, 0.15 * length, partial(move, 1, gap))
    broad = [GaussianKernel(training.median * share) for share in (0.35, 0.5)]
    return _or_on_a_line(many, locations, kernel or GaussianKernel(length), [kernel] if kernel else broad)


def random_frequencies(training: Training, count: int, rng: np.random.Generator) -> Array:
    """Frequencies in random directions, from half a radian to 15 radians a standard deviation."""
    directions = normalize(rng.standard_normal((count, len(training.origin))))
    spread = (training.thinned(250).position @ directions.T).std(axis=0)[:, None] + 1e-3 * training.median
    return np.asarray(directions * rng.uniform(0.5**0.5, 15**0.5, (count, 1)) ** 2 / spread)


def choose_frequencies(
    training: Training, count: int, given: Array | None, rng: np.random.Generator
) -> tuple[Array, float]:
    """The best frequencies, unless they are `given`, and the best width of the window."""
    few, many = training.thinned(SEARCH_ROWS), training.thinned(ASCENT_ROWS)

    def objective(frequencies: Array, width: float) -> tuple[float, Array, float]:
        values, backward = many.waves(frequencies, width)
        value, gradient = many.criterion(values)
        return value, *backward(gradient)

    if given is not None:
        widths = training.median * 2 ** np.arange(-3, 3.1, 0.5)
        return given, max(widths, key=lambda width: few.criterion(few.waves(given, width)[0])[0])
    directions = contrast_directions(many)
    spread = (few.position @ directions.T).std(axis=0) + 1e-3 * training.median
    lines = np.arange(0.5, 15, 0.5)[:, None, None] * directions / spread[:, None]
    # A difference at one frequency is a narrow peak. Random search finds it in few dimensions only.
    scattered = random_frequencies(training, count + (600 if training.data.manifold.dim <= 5 else 50), rng)
    candidates, width = np.vstack([*lines, scattered]), 2 * training.median
    scores = few.criterion.each(few.waves(candidates, width)[0], 2)
    start = candidates[spaced(candidates, scores, 0.7 / spread.max(), count)]
    return ascend(objective, start, width, 0.1 / spread.max(), np.add)
