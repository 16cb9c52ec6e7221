"""The Manifold abstraction: a chart, a metric and an embedding, and what follows from them."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, Seed, flatten, require_finite
from manifoldstein.geometry.coefficients import Coefficients, Fields
from manifoldstein.geometry.differences import along_curve, coordinate_spread
from manifoldstein.tensors import plain

TOLERANCE = 1e-3  # how far off the manifold a recorded point may lie


class Manifold(ABC):
    """A Riemannian manifold. For one with a boundary, see `Region`.

    A subclass sets `dim` and `shape` and writes `from_chart`, `to_chart`, `inverse_metric` and
    `embed`, each for a batch of n points. Everything else is derived from these four. Densities are
    relative to the volume √det g dθ, for the chart θ and the metric g, and kernels act on the embedding.

    Attributes
    ----------
    dim : int
        The number of chart coordinates.
    shape : tuple of int
        The shape of one point. It is ``(dim,)`` unless set.

    References
    ----------
    Xu and Matsuda (2021). Interpretable Stein goodness-of-fit tests on Riemannian manifolds. ICML.

    Examples
    --------
    The positive numbers, with the volume dx/x. The data are twice as spread out as the model says.

    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> class Ratios(ms.Manifold):
    ...     dim = 1
    ...
    ...     def from_chart(self, theta):
    ...         return np.exp(theta)
    ...
    ...     def to_chart(self, x):
    ...         return np.log(x)
    ...
    ...     def inverse_metric(self, theta):
    ...         return np.ones((len(theta), 1, 1))
    ...
    ...     def embed(self, x):
    ...         return np.log(x)
    >>> log_normal = ms.Model(Ratios(), lambda x: -np.log(x[:, 0]) ** 2 / 2)
    >>> x = np.random.default_rng(0).lognormal(sigma=2, size=100)
    >>> bool(ms.ksd_test(x, log_normal, kernel=ms.GaussianKernel(1), rng=0).pvalue < 0.01)
    True
    """

    dim: int
    compact = False  # whether `random_uniform` and `random_move` exist

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (self.dim,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    @abstractmethod
    def from_chart(self, theta: Array) -> Any:
        """The points with chart coordinates `theta`, shape (n, dim)."""

    @abstractmethod
    def to_chart(self, x: Array) -> Array:
        """The chart coordinates of the points, shape (n, dim)."""

    @abstractmethod
    def inverse_metric(self, theta: Array) -> Array:
        """The inverse of the metric in the chart, shape (n, dim, dim)."""

    @abstractmethod
    def embed(self, x: Array) -> Array:
        """The points in R^D, shape (n, D). The map must be smooth and one to one, with no seam."""

    def log_jacobian(self, theta: Array) -> Array:
        """The log of the volume element √det g, shape (n,)."""
        return np.asarray(-0.5 * np.linalg.slogdet(self.inverse_metric(theta))[1])

    def project(self, x: Array) -> Array:
        """Move points that lie near the manifold onto it."""
        return self.pack(self.from_chart(self.to_chart(x)))

    def retract(self, x: Array, step: Array) -> Array:
        """Take a short step, in the shape of the sample, and return to the manifold."""
        return self.project(self.pack(x) + self.pack(step))

    def random_uniform(self, n: int, rng: Seed = None) -> Any:
        """Draw n points from the normalised Riemannian volume of a compact manifold."""
        raise ValueError(f"{self} has no uniform distribution to draw from.")

    def random_move(self, points: Array, size: Array, rng: np.random.Generator) -> Array:
        """A symmetric random step of about `size`, shape (n,), on a compact manifold."""
        raise NotImplementedError

    @property
    def chart_angles(self) -> Array:
        """Which chart coordinates are angles in radians."""
        return np.zeros(self.dim, dtype=bool)

    def edges(self, points: Array) -> Array:
        """Smooth functions, (n, k), that are positive inside and vanish on the boundary. Usually k = 0."""
        return np.empty((len(points), 0))

    def in_domain(self, points: Array) -> Array:
        """Which rows have an embedding, shape (n,). A chart may reach past the manifold's own points."""
        with np.errstate(all="ignore"):
            return np.asarray(np.isfinite(self.embed(points)).all(axis=1))

    def contains(self, x: Any) -> Array:
        """Which points lie within the boundary and the embedding's domain, shape (n,)."""
        points = self.pack(x)
        return np.asarray((self.edges(points) >= 0).all(axis=1) & self.in_domain(points))

    def aliases(self, points: Array) -> list[tuple[Array, str]]:
        """Other ways to write the same points, each with the rule that a density must obey."""
        return []

    def written_like(self, points: Array, examples: Array) -> Array:
        """The same points, in the range that the examples use."""
        return points

    def chart_scores(self, points: Array, scores: Array) -> Array:
        """The scores at the same points as `from_chart` writes them."""
        return scores

    def pack(self, x: Any) -> Array:
        """A sample as one array of shape (n, *shape). Only the shape is checked."""
        if type(x) is np.ndarray and x.dtype == float and x.ndim and x.shape[1:] == self.shape:
            return x
        x = plain(x)
        if np.ma.is_masked(x):
            x = np.ma.filled(x.astype(float), np.nan)
        try:
            if np.iscomplexobj(x):
                raise TypeError("it holds complex numbers")
            points = np.asarray(x, dtype=float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"A sample on {self} must be an array of real numbers: {error}") from None
        if np.prod(self.shape) == 1 and points.ndim and points.size == len(points):
            points = points.reshape(-1, *self.shape)
        if points.ndim == 0 or points.shape[1:] != self.shape:
            expected = str(("n", *self.shape)).replace("'", "")
            raise ValueError(f"A sample on {self} has shape {expected}, one point a row, not {points.shape}.")
        return points

    def unpack(self, points: Array) -> Any:
        """The inverse of `pack`: the sample as users write it."""
        return points

    def check(self, x: Any) -> Array:
        """Pack a sample, refuse it if a row is not a point of the manifold, and project it."""
        points = self.pack(x)
        require_finite(points, "The sample", "Leave out rows with missing values.")
        self.refuse_strays(points)
        return self.project(points)

    def refuse_strays(self, points: Array) -> None:
        """Raise a ValueError for the first row that is too far off the manifold."""
        with np.errstate(all="ignore"):
            gap = np.abs(flatten(self.project(points) - points)).max(axis=1)
            gap[~np.isfinite(self.log_jacobian(self.to_chart(points)))] = np.inf
            gap[~np.isfinite(self.embed(points)).all(axis=1)] = np.inf
        for row in np.flatnonzero(~(gap <= TOLERANCE))[:1]:
            raise ValueError(
                f"Row {row} is not a point of {self}, or lies where its chart is singular: "
                f"it is off by {gap[row]:.3g}, and at most {TOLERANCE} is taken for rounding."
            )

    def difference_steps(self, points: Array) -> Array:
        """For each coordinate of a point, a step that suits fourth-order differences: (R,) or (n, R)."""
        return 1e-3 * coordinate_spread(points)

    def chart_derivatives(
        self, function: Function, theta: Array, directions: Array, room: Array | float = 1.0
    ) -> tuple[Array, Array]:
        """First and second derivatives of function(theta) along the R columns of `directions`.

        `directions` has shape (n, dim, R), and each result (n, R, q). `room` shortens each row's steps.
        """
        centre, volume = flatten(function(theta)), self.log_jacobian(theta)

        def along(direction: Array) -> tuple[Array, Array]:
            length = np.linalg.norm(direction, axis=1)
            # Shorter steps near a singularity of the chart, where the volume changes fast.
            probe = self.log_jacobian(theta + 1e-8 * direction / length[:, None])
            step = 1e-3 * room / length / np.maximum(1, np.abs(probe - volume) / 1e-8)
            shift = step[:, None] * direction
            return along_curve(lambda t: flatten(function(theta + t * shift)), centre, step)

        first, second = zip(*map(along, directions.transpose(2, 0, 1)), strict=True)
        return np.stack(first, axis=1), np.stack(second, axis=1)

    def calculus(self, function: Function, points: Array, room: Array | float = 1.0) -> tuple[Array, Array]:
        """The gradient and the Laplace-Beltrami operator of a function with q values a point.

        The gradient, (n, R, q), is in a frame in which inner products are plain sums over R.
        The Laplacian is (n, q). `room`, at most 1, shortens each row's steps.
        """
        theta = self.to_chart(points)
        inverse = self.inverse_metric(theta)
        frame = np.linalg.cholesky(inverse)
        gradient, second = self.chart_derivatives(
            lambda t: function(self.pack(self.from_chart(t))), theta, frame, room
        )
        # Δf = gⁱʲ∂ᵢ∂ⱼf + (∂ᵢ(J gⁱʲ)/J) ∂ⱼf, with each ∂ᵢ written in the frame.
        dual = np.linalg.inv(frame)
        metric_change = self.chart_derivatives(self.inverse_metric, theta, frame)[0]
        volume_change = self.chart_derivatives(self.log_jacobian, theta, frame)[0][:, :, 0]
        metric_change = metric_change.reshape(-1, *[self.dim] * 3)
        flow = np.einsum("nri,nrij,nsj->ns", dual, metric_change, dual) + volume_change
        return gradient, second.sum(axis=1) + np.einsum("nr,nrq->nq", flow, gradient)

    def coefficients(self, points: Array, scores: Array) -> Coefficients:
        """(ι, P, b) at points where log p has the ordinary gradient `scores`."""
        position = self.embed(points)
        size = position.shape[1]
        gradient, laplacian = self.calculus(lambda x: np.hstack([self.embed(x), flatten(x)]), points)
        tangents, moves = gradient[:, :, :size], gradient[:, :, size:]
        slope = np.einsum("nrs,ns->nr", moves, flatten(self.chart_scores(points, scores)))
        drift = laplacian[:, :size] + np.einsum("nrd,nr->nd", tangents, slope)
        return Fields(position, tangents.transpose(0, 2, 1) @ tangents, drift)

    def uphill(self, points: Array, gradients: Array) -> Array:
        """Gradients in the embedding, (n, D), as steps along the manifold in the sample's shape."""
        tangents = self.coordinate_derivatives(self.embed, points, self.difference_steps(points))[0]
        return np.asarray(tangents @ gradients[:, :, None]).reshape(points.shape)

    def coordinate_derivatives(self, function: Function, points: Array, steps: Array) -> tuple[Array, Array]:
        """First and second derivatives of function∘project in each of a point's R coordinates.

        Each has shape (n, R, q). The function is only ever called on the manifold.
        """
        centre = flatten(function(points))

        def along(axis: Array, step: Array) -> tuple[Array, Array]:
            move = np.outer(step, axis).reshape(-1, *self.shape)
            return along_curve(lambda t: flatten(function(self.project(points + t * move))), centre, step)

        first, second = zip(*map(along, np.eye(steps.shape[-1]), steps.T), strict=True)
        return np.stack(first, axis=1), np.stack(second, axis=1)


class Submanifold(Manifold):
    """A manifold whose `project` gives the nearest point, so that calculus needs no chart."""

    metric_scale = 1.0  # the metric, over the one that the points' own coordinates induce

    def in_domain(self, points: Array) -> Array:
        return np.ones(len(points), dtype=bool)

    def calculus(self, function: Function, points: Array, room: Array | float = 1.0) -> tuple[Array, Array]:
        # A function that is constant along the normals has the same Laplacian on and off it.
        steps = np.reshape(room, (-1, 1)) * self.difference_steps(points)
        first, second = self.coordinate_derivatives(function, points, steps)
        return first / np.sqrt(self.metric_scale), second.sum(axis=1) / self.metric_scale

    def difference_steps(self, points: Array) -> Array:
        if self.compact:
            return np.full(int(np.prod(self.shape)), 2e-4)
        return super().difference_steps(points)
