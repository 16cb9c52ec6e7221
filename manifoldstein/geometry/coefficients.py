"""The coefficients (ι, P, b) of a Stein operator at some points, and their products over pairs.

A Stein kernel needs only a few scalars for each pair of points. `Fields` computes them from
matrices, for any operator. The other classes are closed forms that never build P.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from manifoldstein.arrays import Array, by_columns, flatten, row_dot, squared_distances


class Pairs(NamedTuple):
    """Scalars for each pair (x, y), with u = ι(x) - ι(y)."""

    distance: Array  # |u|²
    coupling: Array  # Pₓu·b_y - P_y u·bₓ - tr(PₓP_y)
    product: Array  # Pₓu·P_y u
    square_x: Array | float  # uᵀPₓu; needed at degree 2 only
    square_y: Array | float  # uᵀP_y u


class Expansion(NamedTuple):
    """P at each point, as a sum of a few fixed matrices. A kernel's sum over rows is then one product."""

    values: Array  # (E, n)
    matrices: Array  # (E, number of fields, D)


MOST_EXPANDED = 160


@cache
def _quadratic_terms(
    tangent_part: Callable[[Array, Array], Array], shape: tuple[int, ...]
) -> tuple[Array, Array]:
    """Pairs of indices into (1, ι), and their matrices, for a P that is quadratic in ι."""
    size = int(np.prod(shape))
    first, second = np.triu_indices(size + 1)
    probes = np.random.default_rng(0).standard_normal((3 * len(first), size))
    units = np.broadcast_to(np.eye(size)[:, None], (size, *probes.shape))
    images = tangent_part(probes.reshape(-1, *shape), units.reshape(size, -1, *shape)).reshape(units.shape)
    padded = np.column_stack([np.ones(len(probes)), probes])
    solved = np.linalg.lstsq(padded[:, first] * padded[:, second], flatten(images.transpose(1, 2, 0)))[0]
    solved = np.round(4 * solved) / 4  # the entries are simple fractions
    used = solved.any(axis=1)
    return np.stack([first[used], second[used]]), solved[used].reshape(-1, size, size)


def quadratic_expansion(tangent_part: Callable[[Array, Array], Array], points: Array) -> Expansion | None:
    size = points[0].size
    if size * (size + 1) / 2 > MOST_EXPANDED:
        return None
    pairs, matrices = _quadratic_terms(tangent_part, points.shape[1:])
    padded = np.vstack([np.ones(len(points)), flatten(points).T])
    values = np.empty((len(matrices), len(points)))
    for row, first, second in zip(values, *pairs, strict=True):
        np.multiply(padded[first], padded[second], out=row)
    return Expansion(values, matrices)


class Coefficients(ABC):
    """An operator's coefficients at n points."""

    position: Array  # ι, (n, D)
    drift: Array  # b, (n, number of fields)
    trace: Any  # tr P, a number or (n,)
    square_trace: Any  # tr PPᵀ
    depth = 1  # numbers for each pair in the largest working array

    @abstractmethod
    def pairs(self, other: Self, degree: int) -> Pairs:
        """The scalars between these points (rows) and the other's (columns)."""

    @abstractmethod
    def apply(self, vectors: Array) -> Array:
        """P times vectors of shape (J, n, D)."""

    def apply_transposed(self, vectors: Array) -> Array:
        return self.apply(vectors)

    def squares(self, places: Array) -> Array:
        """uᵀPu, (n, J), for the chords u from each of J places in the embedding."""
        chords = self.position - places[:, None]
        return row_dot(chords, self.apply(chords)).T

    def expansion(self) -> Expansion | None:
        """None if it would take too many matrices."""
        return None

    def rescaled(self, scales: Array) -> "Coefficients":
        """The same operator after each Euclidean coordinate is divided by its scale."""
        if (scales != 1).any():
            raise ValueError("Only the Euclidean coordinates of a kernel can have scales other than 1.")
        return self

    def drift_along_chord(self, other: Self) -> Array:
        """u·(b_y - bₓ) for each pair."""
        x, y = self.position - other.position[0], other.position - other.position[0]
        left = np.column_stack([x, self.drift, -row_dot(x, self.drift), np.ones(len(x))])
        right = np.column_stack([other.drift, y, np.ones(len(y)), -row_dot(y, other.drift)])
        return np.asarray(left @ right.T)


class Fields(Coefficients):
    """The coefficients of a Stein operator, as arrays: what a `SteinOperator` returns.

    At degree 1 the operator is Σᵣ (Pᵣ·∇fᵣ + bᵣfᵣ), for the fields Pᵣ and the drifts bᵣ. At degree 2 it is
    tr(P∇²f) + b·∇f.

    Parameters
    ----------
    position : (n, D) array
        The embedded points.
    fields : (n, R, D) array
        R tangent vectors at each point. At degree 2 they form a symmetric D × D matrix.
    drift : (n, R) array
        The divergence of each field plus its inner product with the gradient of log p.

    References
    ----------
    Xu and Matsuda (2021). Interpretable Stein goodness-of-fit tests on Riemannian manifolds. ICML.

    Examples
    --------
    Stein's own operator for the standard normal law, f' - xf, has one constant field and the drift -x.

    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> x = np.array([[0.5], [2.0]])
    >>> ms.Fields(x, np.ones((2, 1, 1)), -x).drift.tolist()
    [[-0.5], [-2.0]]
    """

    def __init__(self, position: Array, fields: Array, drift: Array) -> None:
        self.position, self.fields, self.drift = position, fields, drift
        self.trace, self.depth = np.trace(fields, axis1=1, axis2=2), fields.shape[1]
        self.square_trace = row_dot(flatten(fields), flatten(fields))

    def apply(self, vectors: Array) -> Array:
        return np.asarray((self.fields @ vectors.transpose(1, 2, 0)).transpose(2, 0, 1))

    def apply_transposed(self, vectors: Array) -> Array:
        return np.asarray((vectors.swapaxes(0, 1) @ self.fields).swapaxes(0, 1))

    def expansion(self) -> Expansion | None:
        if (size := self.fields[0].size) > MOST_EXPANDED:
            return None
        return Expansion(flatten(self.fields).T, np.eye(size).reshape(size, *self.fields.shape[1:]))

    def _on_chords(self, ends: Array) -> Array:
        """Each field times (own position - end), as (R, n, number of ends)."""
        own = np.einsum("nrd,nd->rn", self.fields, self.position - ends[0])
        return np.asarray(own[:, :, None] - self.fields.transpose(1, 0, 2) @ (ends - ends[0]).T)

    def pairs(self, other: Self, degree: int) -> Pairs:
        here = self._on_chords(other.position)
        there = -other._on_chords(self.position).transpose(0, 2, 1)
        coupling = (
            np.einsum("rij,jr->ij", here, other.drift)
            - np.einsum("rij,ir->ij", there, self.drift)
            - flatten(self.fields) @ flatten(other.fields).T
        )
        squares = [0.0, 0.0]
        if degree == 2:
            chords = self.position.T[:, :, None] - other.position.T[:, None, :]
            squares = [np.einsum("rij,rij->ij", side, chords) for side in (here, there)]
        distance = squared_distances(self.position, other.position)
        return Pairs(distance, coupling, np.einsum("rij,rij->ij", here, there), *squares)


class Flat(Coefficients):
    """P = I."""

    def __init__(self, position: Array, drift: Array) -> None:
        self.position, self.drift = position, drift
        self.trace = self.square_trace = position.shape[1]

    def apply(self, vectors: Array) -> Array:
        return vectors

    def expansion(self) -> Expansion | None:
        rows, size = self.position.shape
        return Expansion(np.ones((1, rows)), np.eye(size)[None]) if size <= 1000 else None

    def rescaled(self, scales: Array) -> Coefficients:
        return Flat(self.position / scales, self.drift * scales)

    def pairs(self, other: Self, degree: int) -> Pairs:
        distance = squared_distances(self.position, other.position)
        coupling = self.drift_along_chord(other)
        coupling -= self.trace
        return Pairs(distance, coupling, distance, distance, distance)


def sphere_tangent(points: Array, vectors: Array) -> Array:
    """Each vector without its component along the unit vector in its row."""
    return np.asarray(vectors - row_dot(points, vectors)[..., None] * points)


def frame_tangent(frames: Array, vectors: Array) -> Array:
    """V - X sym(XᵀV), for frames X and matrices V in the last two axes."""
    if frames.ndim == 3 and frames.strides[0] == frames.itemsize and vectors.size == frames.size:
        # Small matrices that are stored by columns: long loops over the rows beat a product for each.
        own = by_columns(vectors.reshape(frames.shape))
        normal = np.einsum("nda,ndb->nab", frames, own)
        change = np.einsum("nda,nab->ndb", frames, normal + normal.swapaxes(1, 2))
        return np.asarray(own - change / 2).reshape(vectors.shape)
    normal = np.ascontiguousarray(frames.swapaxes(-1, -2)) @ vectors
    return np.asarray(vectors - frames @ (normal + normal.swapaxes(-1, -2)) / 2)


class Roundness(NamedTuple):
    """The constants of a space whose geodesics are all circles of one radius in the embedding."""

    squared_radius: float
    eigenvalue: float  # H = constant - eigenvalue·ι
    overlap: tuple[float, float]  # tr(PₓP_y) = overlap[0] + overlap[1]·t + t²
    tangent_part: Callable[[Array, Array], Array]  # P at embedded points, on (..., n, D) vectors


class Round(Coefficients):
    """Spheres, axes and SO(3): each scalar is a polynomial in t, the cosine of the arc x to y."""

    def __init__(self, position: Array, gradient: Array, laplacian: Array, space: Roundness) -> None:
        self.position, self.gradient, self.space = position, gradient, space
        self.drift = gradient + laplacian
        self.trace = self.square_trace = sum(space.overlap) + 1

    def apply(self, vectors: Array) -> Array:
        return self.space.tangent_part(self.position, vectors)

    def expansion(self) -> Expansion | None:
        return quadratic_expansion(self.space.tangent_part, self.position)

    def pairs(self, other: Self, degree: int) -> Pairs:
        squared_radius, eigenvalue, (constant, slope), _ = self.space
        distance = squared_distances(self.position, other.position)
        cosine = distance * (-0.5 / squared_radius)
        cosine += 1
        square = cosine + 1
        square *= distance
        square *= 0.5
        # t·(x·∇y + ∇x·y) + 2·eigenvalue·square - tr(PₓP_y), with t² = 1 - square/radius².
        left = np.column_stack([self.position, self.gradient, np.full(len(cosine), -slope)])
        right = np.column_stack([other.gradient, other.position, np.ones(cosine.shape[1])])
        coupling = left @ right.T
        coupling *= cosine
        coupling += (2 * eigenvalue + 1 / squared_radius) * square
        coupling -= constant + 1
        cosine *= square
        return Pairs(distance, coupling, cosine, square, square)


class Orthonormal(Coefficients):
    """Matrices with k orthonormal columns in R^d: P V = V - X sym(XᵀV)."""

    def __init__(self, frames: Array, drift: Array) -> None:
        _, d, k = frames.shape
        self.position, self.drift = flatten(frames), flatten(drift)
        self.columns = np.ascontiguousarray(frames.transpose(2, 0, 1))
        self.drift_columns = np.ascontiguousarray(drift.transpose(2, 0, 1))
        self.trace = self.square_trace = d * k - k * (k + 1) // 2
        self.depth = k * k

    def apply(self, vectors: Array) -> Array:
        frames = self.columns.transpose(1, 2, 0)
        return frame_tangent(frames, vectors.reshape(-1, *frames.shape)).reshape(vectors.shape)

    def squares(self, places: Array) -> Array:
        k, n, d = self.columns.shape
        others = places.reshape(-1, d, k).transpose(1, 2, 0).reshape(d, -1)
        inner = (self.columns.reshape(-1, d) @ others).reshape(k, n, k, -1)  # XᵀZ
        # |u|² - |I - sym(XᵀZ)|², where |u|² = k + |Z|² - 2·tr XᵀZ.
        symmetric = np.einsum("anbj,anbj->nj", inner, inner) + np.einsum("anbj,bnaj->nj", inner, inner)
        return np.asarray(row_dot(places, places) - symmetric / 2)

    def expansion(self) -> Expansion | None:
        return quadratic_expansion(frame_tangent, self.columns.transpose(1, 2, 0))

    def pairs(self, other: Self, degree: int) -> Pairs:
        def column_products(left: Array, right: Array) -> Array:
            return np.asarray(left[:, None] @ right.transpose(0, 2, 1)[None])

        k, _, d = self.columns.shape
        inner = column_products(self.columns, other.columns)  # XᵀY, (k, k, rows, columns)
        normal = inner + inner.swapaxes(0, 1)  # becomes S = sym(Xᵀu) = I - sym(XᵀY)
        normal *= -0.5
        for column in range(k):
            normal[column, column] += 1
        distance = 2 * np.trace(normal)
        normal_square = np.einsum("abij,abij->ij", normal, normal)
        normal_cube = np.einsum("abij,bcij,acij->ij", normal, normal, normal)
        overlap = (k + 2) * np.einsum("abij,abij->ij", inner, inner) + (k - distance / 2) ** 2
        mixed = column_products(
            np.concatenate([self.columns, self.drift_columns], axis=2),
            np.concatenate([other.drift_columns, other.columns], axis=2),
        )
        coupling = self.drift_along_chord(other) - np.einsum("abij,abij->ij", normal, mixed)
        coupling -= overlap / 4 + k * (d - k - 1)
        square = distance - normal_square
        return Pairs(distance, coupling, square - 2 * normal_square + normal_cube, square, square)


class Blocks(Coefficients):
    """A product: P is block diagonal, so each scalar is a sum over the factors."""

    def __init__(self, parts: list[Coefficients]) -> None:
        self.parts, self.depth = parts, max(part.depth for part in parts)
        self.position = np.hstack([part.position for part in parts])
        self.drift = np.hstack([part.drift for part in parts])
        self.trace = sum(part.trace for part in parts)
        self.square_trace = sum(part.square_trace for part in parts)

    def _split(self, vectors: Array) -> Iterator[tuple[Coefficients, Array]]:
        ends = np.cumsum([part.position.shape[1] for part in self.parts])
        return zip(self.parts, np.split(vectors, ends[:-1], axis=-1), strict=True)

    def apply(self, vectors: Array) -> Array:
        return np.concatenate([part.apply(piece) for part, piece in self._split(vectors)], axis=-1)

    def expansion(self) -> Expansion | None:
        own = [found for part in self.parts if (found := part.expansion())]
        ends = np.cumsum([(0, 0, 0), *(found.matrices.shape for found in own)], axis=0)
        if len(own) < len(self.parts) or ends[-1, 0] > MOST_EXPANDED:
            return None
        matrices = np.zeros(ends[-1])
        for found, start, stop in zip(own, ends, ends[1:], strict=False):
            matrices[tuple(map(slice, start, stop))] = found.matrices
        return Expansion(np.vstack([found.values for found in own]), matrices)

    def rescaled(self, scales: Array) -> Coefficients:
        return Blocks([part.rescaled(own) for part, own in self._split(scales)])

    def pairs(self, other: Self, degree: int) -> Pairs:
        needed = 5 if degree == 2 else 3
        total = self.parts[0].pairs(other.parts[0], degree)
        for here, there in zip(self.parts[1:], other.parts[1:], strict=True):
            part = here.pairs(there, degree)
            sums: list[Any] = [np.add(total[i], part[i]) for i in range(needed)]
            total = Pairs(*sums, *[0.0] * (5 - needed))
        return total
