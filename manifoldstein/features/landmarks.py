"""A kernel's features at landmarks Z: A[L⁻¹k(Z, ·)](x), where LLᵀ is the landmarks' own Gram matrix.

A is the Stein operator, so the features have mean zero wherever the landmarks are. Their sum over rows
takes one matrix product for the exponent, one `exp`, and one product with a thin matrix.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg.lapack import dtrtri

from manifoldstein.arrays import Array, flatten, row_dot, spread_rows, squared_distances
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap, Runs
from manifoldstein.engine.scoring import Scoring
from manifoldstein.features.locations import Centred, Chords
from manifoldstein.geometry.coefficients import Coefficients, Expansion
from manifoldstein.kernels import Exponential, Kernel, kernel_length
from manifoldstein.stein.gram import gram_diagonal, pivoted_cholesky

NUMBERS_A_STEP = 2**17  # of the kernel's values: they stay in the cache from one product to the next
MOST_CANDIDATES = 2400
MOST_FEATURES = 10_000
HOPELESS = 0.03  # a share of the trace lost, from which more candidates are not tried
LOST = 3e-4  # the share of the Stein kernel's trace that accurate landmarks may leave out


@dataclass(frozen=True)
class Landmarks(FeatureMap):
    scoring: Scoring
    kernel: Kernel
    origin: Array  # in the embedding, near the rows, so that distances keep their digits
    places: Array  # (rank, D): the landmarks' offsets from it, in kernel lengths
    inverse: Array  # L⁻¹
    fields: int  # features a landmark
    precision: Any = np.float64
    lost: float = 0.0  # the mean of h(x, x) - |features|², once it is measured
    accurate: bool = False

    @classmethod
    def among(
        cls, scoring: Scoring, kernel: Kernel, position: Array, fields: int, tolerance: float, weights: Array
    ) -> "Landmarks":
        """The weighted places that keep all but `tolerance` of the centred kernel among them."""
        origin, length = np.median(position, axis=0), kernel_length(kernel)
        # Places that single precision holds exactly keep the features' mean at zero in it.
        places = ((position - origin) / length).clip(-1e6, 1e6).astype(np.float32).astype(float)
        matrix, roots = kernel.profile(squared_distances(places, places) * length**2, 0), np.sqrt(weights)
        varying = 1 - weights @ matrix @ weights / (weights.sum() * (weights @ np.diag(matrix)))
        factor, pivots = pivoted_cholesky(roots * matrix * roots[:, None], max(tolerance * varying, 1e-14))
        inverse = dtrtri(factor[pivots], lower=1)[0] * roots[pivots]
        return cls(scoring, kernel, origin, places[pivots], inverse, fields)

    def single(self) -> "Landmarks":
        """In single precision, which is twice as fast, unless the exponents would lose their digits."""
        safe = row_dot(self.places, self.places).max() < 1e3 and np.abs(self.inverse).max() < 1e4
        return replace(self, precision=np.float32) if safe else self

    @property
    def width(self) -> int:
        return len(self.places) * self.fields

    @property
    def mean_is_zero(self) -> bool:  # type: ignore[override]
        return self.scoring.degree > 0

    @property
    def tile_rows(self) -> int:
        size = self.places.shape[1]
        if self.scoring.degree == 0:
            return int(np.clip(2**19 // max(len(self.places), size), 64, 4096))
        return int(np.clip(2**18 // size**2, 256 if size < 50 else 64, 2**14))

    @cached_property
    def _length(self) -> float:
        return kernel_length(self.kernel)

    @cached_property
    def _exponents(self) -> Array:
        """Times (x, |x|², 1), this gives -|x - z|²/2."""
        squares = row_dot(self.places, self.places)
        return np.vstack([self.places.T, np.full(len(squares), -0.5), -squares / 2]).astype(self.precision)

    def _padded(self, at: Coefficients) -> tuple[Array, Array]:
        """The offsets x, (D, n), in kernel lengths; and (x, |x|², 1) in the working precision."""
        offsets = np.subtract(at.position.T, self.origin[:, None], order="C")
        offsets *= 1 / self._length
        padded = np.empty((len(offsets) + 2, offsets.shape[1]), self.precision)
        np.clip(offsets, -1e15, 1e15, out=padded[:-2], casting="same_kind")
        padded[-2], padded[-1] = np.einsum("dn,dn->n", padded[:-2], padded[:-2]), 1
        return offsets, padded

    def _profiles(self, padded: Array, orders: list[int], out: Array | None = None) -> list[Array]:
        """Derivatives of the kernel's profile, (n, rank), in squared kernel lengths."""
        halves = np.matmul(padded.T, self._exponents, out=out)
        if isinstance(self.kernel, Exponential):
            return [np.exp(halves, out=halves)]
        squared = -2 * self._length**2 * halves.astype(float)
        return [self._length ** (2 * order) * self.kernel.profile(squared, order) for order in orders]

    def _raw(self, at: Coefficients) -> Array:
        degree, length = self.scoring.degree, self._length
        offsets, padded = self._padded(at)
        if degree == 0:
            return self._profiles(padded, [0])[0]
        if (expansion := at.expansion()) is None:
            return self._unexpanded(at, padded)
        thin, parts = self._stacked(self._thin(at, offsets, expansion), None), []
        for columns, values in zip(thin, self._profiles(padded, [degree - 1, degree]), strict=True):
            own, expanded = np.split(columns, [len(columns) - len(expansion.values)])
            images = self._images(expansion).astype(columns.dtype)
            factors = (expanded.T @ images.reshape(len(images), -1)).reshape(len(values), -1, self.fields)
            factors += (
                own.T[:, None] if degree == 1 else (own[0, :, None] + own[1:].T @ self.places.T)[:, :, None]
            )
            parts.append(flatten(factors * (values / length**degree)[:, :, None]))
        return np.asarray(sum(parts[1:], parts[0]))

    def _unexpanded(self, at: Coefficients, padded: Array) -> Array:
        """In high dimensions P is applied to every chord."""
        length, places = self._length, self.origin + self._length * self.places
        if self.scoring.degree == 1:
            return Chords(Centred(at, 1, self.origin), places).features(self.kernel, 1.0)[0]
        _, first, second = self.kernel.profiles(
            -2 * length**2 * (padded.T @ self._exponents).astype(float), 3
        )
        linear = (at.trace + row_dot(at.drift, at.position - self.origin))[
            :, None
        ] - length * at.drift @ self.places.T
        return np.asarray(4 * second * at.squares(places) + 2 * first * linear)

    def _images(self, expansion: Expansion) -> Array:
        """For each of the expansion's matrices M, (rank, fields): Mz at degree 1, and zᵀMz at degree 2."""
        images = self.places @ expansion.matrices.swapaxes(1, 2)
        return np.asarray(images if self.scoring.degree == 1 else row_dot(images, self.places)[:, :, None])

    def __call__(self, rows: Rows) -> Array:
        return self.finish(self._raw(rows.once(self.scoring)))

    def finish(self, sums: Array) -> Array:
        by_landmark = sums.reshape(len(sums), -1, self.fields).swapaxes(1, 2).reshape(-1, len(self.places))
        return np.asarray(by_landmark @ self.inverse.T.astype(sums.dtype)).reshape(len(sums), -1)

    def _thin(self, at: Coefficients, offsets: Array, expansion: Expansion) -> dict[int, list[Array]]:
        """For each derivative of the profile, the columns that it multiplies, transposed."""
        along, drift = at.apply(offsets.T[None])[0].T, at.drift.T * self._length
        if self.scoring.degree == 1:
            return {0: [drift], 1: [2 * along, -2 * expansion.values]}
        linear, square = (
            at.trace + np.einsum("dn,dn->n", drift, offsets),
            np.einsum("dn,dn->n", along, offsets),
        )
        return {
            1: [np.vstack([2 * linear, -2 * drift])],
            2: [np.vstack([4 * square, -8 * along]), 4 * expansion.values],
        }

    def _stacked(self, thin: dict[int, list[Array]], weights: Array | None) -> list[Array]:
        """One matrix for each of `_profiles`. An exponential's derivatives are all multiples of itself."""
        (low, (plain,)), (high, (own, expanded)) = thin.items()
        merged = isinstance(self.kernel, Exponential)
        upper = np.empty((len(own) + len(expanded), own.shape[1]), self.precision if merged else float)
        if merged:
            upper[: len(own)] = (-0.5) ** low * plain + (-0.5) ** high * own
            np.multiply(expanded, (-0.5) ** high, out=upper[len(own) :], casting="same_kind")
            stacked = [upper]
        else:
            stacked = [np.vstack([plain, 0 * expanded]), np.concatenate([own, expanded], out=upper)]
        return stacked if weights is None else [each * weights.astype(each.dtype) for each in stacked]

    def sums(self, rows: Rows, runs: Runs) -> Array:
        at, degree = rows.once(self.scoring), self.scoring.degree
        expansion = at.expansion() if degree and len(rows) > 8 * len(runs) else None
        if expansion is None:
            return runs.add(self._raw(at))
        offsets, padded = self._padded(at)
        thin = self._stacked(self._thin(at, offsets, expansion), rows.weights)
        rank, step = len(self.places), max(256, NUMBERS_A_STEP // len(self.places))
        totals, buffer = np.zeros((len(runs), len(thin[0]), rank)), np.empty((step, rank), self.precision)
        for start in range(0, len(rows), step):
            stop = min(start + step, len(rows))
            profiles = self._profiles(padded[:, start:stop], [degree - 1, degree], buffer[: stop - start])
            first, last = np.searchsorted(runs.bounds, [start, stop - 1], side="right") - 1
            for run, (a, b) in enumerate(pairwise(runs.bounds[first : last + 2].clip(start, stop)), first):
                for columns, values in zip(thin, profiles, strict=True):
                    totals[run] += columns[:, a:b] @ values[a - start : b - start]
        own, expanded = np.split(totals, [len(thin[0]) - len(expansion.values)], axis=1)
        result = expanded.transpose(2, 0, 1) @ self._images(expansion).swapaxes(0, 1)  # (rank, runs, fields)
        if degree == 1:
            result += own.transpose(2, 0, 1)
        else:
            result[:, :, 0] += own[:, 0].T + np.einsum("bdj,jd->jb", own[:, 1:], self.places)
        return flatten(result.swapaxes(0, 1)) / self._length**degree

    def losses(self, rows: Rows) -> Array:
        """h(x, x) - |features|² at each row."""
        values = self(rows)
        return gram_diagonal(self.kernel, self.scoring.degree, rows.once(self.scoring)) - row_dot(
            values, values
        )

    def measured(self, rows: Rows, weights: Array) -> "Landmarks":
        """With what it loses on weighted rows, and only as many landmarks as that needs."""
        weights, rank = weights / weights.sum(), len(self.places)
        values = self(rows).reshape(len(rows), self.fields, rank)
        kept = np.cumsum(np.einsum("n,nfj,nfj->j", weights, values, values))
        trace = weights @ gram_diagonal(self.kernel, self.scoring.degree, rows.once(self.scoring))
        # At degree 0 the statistic is of the order of the centred kernel's trace.
        varying = trace - np.sum((weights @ values[:, 0]) ** 2) if self.scoring.degree == 0 else trace
        needed = int(np.sum(trace - kept > LOST * varying)) + 1
        count, lost = min(needed, rank), trace - kept[min(needed, rank) - 1]
        fewer = replace(self, places=self.places[:count], inverse=self.inverse[:count, :count])
        return replace(fewer, lost=float(lost), accurate=needed <= rank)


def spread_out(position: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows drawn one by one, the likelier the farther from those before."""
    position = position[:1500] - position[0]
    norms = row_dot(position, position)
    gaps, chosen = norms.copy(), [0]
    for fraction in rng.random(count - 1):
        ladder = np.cumsum(gaps)
        if ladder[-1] <= 1e-12 * norms.sum():  # rounded data have few distinct points
            break
        chosen.append(last := int(np.searchsorted(ladder, fraction * ladder[-1])))
        np.minimum(gaps, np.abs(norms + norms[last] - position @ (2 * position[last])), out=gaps)
    return np.array(chosen)


def _outward(inwards: Array, count: int) -> tuple[Array, Array]:
    """Rows at all distances from the centre, ever more of them outwards, and how many each stands for."""
    count = min(count, len(inwards))
    ranks = (np.linspace(0, 1, count) ** 3 * (len(inwards) - count)).astype(int) + np.arange(count)
    return inwards[ranks], np.gradient(ranks)


def accurate_landmarks(
    scoring: Scoring, kernel: Kernel, rows: Rows, most: int = MOST_CANDIDATES
) -> Landmarks:
    """The fewest landmarks that keep nearly all of the Stein kernel's trace, or else the best tried."""
    size, fields = scoring.space.embed(rows.points[:1]).size, scoring.fields(rows)
    if len(rows) > (enough := 2 * 10**6 // size + 1000):
        rows = rows.take(spread_rows(len(rows), enough))
    position = scoring.space.embed(rows.points)
    offsets = position - np.ones(len(position)) @ position / len(position)
    most, beside = min(most, max(MOST_FEATURES // fields, 16)), position[:0]
    inwards, count = np.argsort(-row_dot(offsets, offsets)), min(256, most)
    while True:
        chosen, weights = _outward(inwards, count)
        candidates, weights = np.vstack([position[chosen], beside]), np.r_[weights, np.full(len(beside), 10)]
        found = Landmarks.among(scoring, kernel, candidates, fields, 3e-5 / 50**scoring.degree, weights)
        chosen, weights = _outward(inwards, min(2 * count, 1000) + 77)
        trial = rows.take(chosen)
        found = found.measured(trial, weights)
        trace = np.average(gram_diagonal(kernel, scoring.degree, trial.once(scoring)), weights=weights)
        if found.accurate or found.lost > HOPELESS * trace or 2 * count > min(most, len(rows) / 2):
            return _fastest(found, trial)
        # The derivatives at a lone row need landmarks around it, where there may be no rows.
        worst = np.repeat(chosen[np.argsort(-weights * found.losses(trial))[: count // 16]], 4)
        moves = np.random.default_rng(0).standard_normal((len(worst), size)) / np.sqrt(size)
        beside, count = position[worst] + 0.3 * kernel_length(kernel) * moves, 2 * count


def _fastest(exact: Landmarks, rows: Rows) -> Landmarks:
    """In single precision if, on these rows, that adds far less noise than the landmarks lose."""
    single, runs = exact.single(), Runs(np.array([0, len(rows)]), np.ones(len(rows)))
    rows = replace(rows, weights=None)
    noise = exact.finish(single.sums(rows, runs) - exact.sums(rows, runs))
    return single if np.sum(noise**2) < 0.3 * exact.lost * len(rows) else exact
