"""The features of mFSSD, ME and SCF, with their gradients in closed form.

Features have shape (rows, J·R): R numbers for each of J locations or frequencies. Each comes
with a function that takes a criterion's gradient in the features back to the J vectors and to
the log of the bandwidth.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from manifoldstein.arrays import Array, flatten, row_dot
from manifoldstein.data.rows import Rows
from manifoldstein.engine.feature_map import FeatureMap, Runs
from manifoldstein.engine.scoring import Scoring
from manifoldstein.geometry.coefficients import Coefficients, Flat
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.torus import cos_sin
from manifoldstein.kernels import GaussianKernel, Kernel, kernel_length

Backward: TypeAlias = Callable[[Array], tuple[Array, float]]


class Centred:
    """Points with their coefficients, about an origin near them, so that distances keep their digits.

    With a `unit` of length, which is for degree 0 only, they are held in single precision. That is
    twice as fast and enough for a search, and the unit makes it round alike at any scale.
    """

    def __init__(self, at: Coefficients, degree: int, origin: Array, unit: float | None = None) -> None:
        self.at, self.degree, self.origin, self.unit = at, degree, origin, unit or 1.0
        self.position: Array = ((at.position - origin) / self.unit).astype(np.float32 if unit else float)
        self.norms = row_dot(self.position, self.position)

    def profiles(self, kernel: Kernel, distance: Array) -> list[Array]:
        """The kernel's profile and its derivatives, for squared distances in the unit."""
        if isinstance(kernel, GaussianKernel):
            return GaussianKernel(kernel.bandwidth / self.unit).profiles(distance, self.degree + 2)
        profiles = kernel.profiles(self.unit**2 * distance.astype(float), self.degree + 2)
        return [self.unit ** (2 * order) * values for order, values in enumerate(profiles)]


class Chords:
    """What the features at some embedded locations v need, whatever the kernel. Arrays are (J, rows, ...)."""

    def __init__(self, rows: Centred, locations: Array) -> None:
        at, position = rows.at, rows.position
        self.rows, self.locations = rows, ((locations - rows.origin) / rows.unit).astype(position.dtype)
        self.distance = (-2 * self.locations) @ position.T
        self.distance += rows.norms
        self.distance += row_dot(self.locations, self.locations)[:, None]
        self.along: Array | None = None  # Pu, with u = x - v
        if rows.degree == 1 or (rows.degree == 2 and not isinstance(at, Flat)):
            chords = position - self.locations[:, None]
            self.along = at.apply(chords)
        if rows.degree == 2:
            self.square = self.distance if self.along is None else row_dot(chords, self.along)
            self.linear = at.trace + row_dot(at.drift, position) - self.locations @ at.drift.T

    def _sum_of_chords(self, weights: Array) -> Array:
        return np.asarray(weights @ self.rows.position - weights.sum(axis=1)[:, None] * self.locations)

    def features(self, kernel: Kernel, length: float) -> tuple[Array, Backward]:
        """The operator applied to k(·, v), times length^degree so that it has no unit.

        The gradient in the bandwidth takes `length` to be that of a scale family of kernels.
        """
        at, degree, along = self.rows.at, self.rows.degree, self.along
        f, unit = self.rows.profiles(kernel, self.distance), float(length) ** degree
        if degree == 0:
            values = f[0]
        elif degree == 1:
            values = unit * f[0][:, :, None] * at.drift + 2 * unit * f[1][:, :, None] * np.asarray(along)
        else:
            values = 2 * unit * (2 * f[2] * self.square + f[1] * self.linear)

        def backward(gradient: Array) -> tuple[Array, float]:
            # A feature is Σ cⱼ·f⁽ʲ⁾(s). The gradient goes `by_profile` to f⁽ʲ⁾, and `direct` to cⱼ.
            gradient = unit * np.ascontiguousarray(
                gradient.reshape(values.swapaxes(0, 1).shape).swapaxes(0, 1)
            )
            if degree == 0:
                by_profile, direct = {0: gradient}, np.zeros(())
            elif degree == 1:
                by_profile = {0: row_dot(gradient, at.drift), 1: 2 * row_dot(gradient, np.asarray(along))}
                direct = -2 * (f[1][:, None] @ at.apply_transposed(gradient))[:, 0]
            else:
                by_profile, weights = (
                    {1: 2 * gradient * self.linear, 2: 4 * gradient * self.square},
                    gradient * f[2],
                )
                pull = self._sum_of_chords(weights) if along is None else (weights[:, None] @ along)[:, 0]
                direct = -2 * (gradient * f[1]) @ at.drift - 8 * pull
            by_distance = np.asarray(sum(part * f[j + 1] for j, part in by_profile.items()))
            by_width = sum((degree - 2 * j) * np.vdot(part, f[j]) for j, part in by_profile.items())
            by_width -= 2 * np.vdot(by_distance, self.distance)
            return direct - 2 * self._sum_of_chords(by_distance), float(by_width)

        return flatten(values.swapaxes(0, 1)), backward


def frequency_features(position: Array, frequencies: Array, bandwidth: float) -> tuple[Array, Backward]:
    """exp(-|x|²/(2·bandwidth²)) times the sine and the cosine of ⟨x, ω⟩, for centred points x."""
    decay = row_dot(position, position) / bandwidth**2
    window, values = np.exp(-decay / 2), np.empty((len(frequencies), 2, len(position)), position.dtype)
    cos, sin = cos_sin(frequencies @ position.T)
    sin, cos = np.multiply(window, sin, out=values[:, 0]), np.multiply(window, cos, out=values[:, 1])

    def backward(gradient: Array) -> tuple[Array, float]:
        by_sin, by_cos = gradient.T[0::2], gradient.T[1::2]
        return (by_sin * cos - by_cos * sin) @ position, float(np.sum((by_sin * sin + by_cos * cos) @ decay))

    return values.reshape(-1, len(position)).T, backward


class Narrow(FeatureMap):
    """Few features, which are quickest to find and to sum one after another, on long tiles."""

    @property
    def tile_rows(self) -> int:
        return int(np.clip(2**17 // self.width, 256, 8192))

    def sums(self, rows: Rows, runs: Runs) -> Array:
        return runs.add_narrow(self(rows))


@dataclass(frozen=True)
class MassAtLocations(Narrow):
    """A Gaussian kernel at each location, and then its square."""

    space: Manifold
    locations: Array  # embedded
    bandwidth: float

    @property
    def width(self) -> int:
        return 2 * len(self.locations)

    def __call__(self, rows: Rows) -> Array:
        origin, count = self.locations[0], len(self.locations)
        position = np.subtract(self.space.embed(rows.points).T, origin[:, None], order="C")
        places, values = self.locations - origin, np.empty((2, count, len(rows)))
        exponent = np.matmul(places, position, out=values[0])
        exponent -= np.einsum("dn,dn->n", position, position) / 2
        exponent -= row_dot(places, places)[:, None] / 2
        exponent /= self.bandwidth**2
        np.square(np.exp(exponent, out=exponent), out=values[1])
        return values.reshape(2 * count, -1).T


@dataclass(frozen=True)
class AtLocations(Narrow):
    """The features of mFSSD and ME."""

    scoring: Scoring
    kernel: Kernel
    locations: Array  # embedded
    fields: int  # features a location

    @property
    def width(self) -> int:
        return len(self.locations) * self.fields

    @property
    def mean_is_zero(self) -> bool:  # type: ignore[override]
        return self.scoring.degree > 0

    @property
    def tile_rows(self) -> int:
        return int(np.clip(2**18 // self.locations.shape[1], 256, 8192))

    def __call__(self, rows: Rows) -> Array:
        chords = Chords(
            Centred(rows.once(self.scoring), self.scoring.degree, self.locations[0]), self.locations
        )
        return chords.features(self.kernel, kernel_length(self.kernel))[0]


@dataclass(frozen=True)
class AtFrequencies(Narrow):
    """The features of SCF."""

    scoring: Scoring
    origin: Array
    frequencies: Array
    bandwidth: float

    @property
    def width(self) -> int:
        return 2 * len(self.frequencies)

    def __call__(self, rows: Rows) -> Array:
        return frequency_features(
            rows.once(self.scoring).position - self.origin, self.frequencies, self.bandwidth
        )[0]
