"""Confidence regions for one parameter: intervals for numbers, and cones for directions and rotations."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import exprel, fdtri

from manifoldstein.arrays import Array, parameter
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.torus import wrap
from manifoldstein.geometry.turns import turned, turns
from manifoldstein.hypothesis.results import NOT_LISTED, Record
from manifoldstein.hypothesis.sample_results import in_brief, in_degrees
from manifoldstein.hypothesis.uncertainty import Error

OUTLINE = np.linspace(0, 2 * np.pi, 121)
PRIOR_ROWS = 4  # for each dimension of a joint region: the weight of the family's own covariance


def _hotelling(count: int, freedom: float, level: float) -> float:
    """The quantile of Hotelling's T² in `count` dimensions."""
    left = freedom - count + 1
    return float(count * freedom / left * fdtri(count, left, level)) if left > 0 else np.inf


def _arc(sines: Any, period: float) -> Array:
    """The half width of a region whose first-order half width is given: the equations are sines of it.

    Where no angle has so large a sine, nothing can be ruled out.
    """
    scaled = np.asarray(sines) * 2 * np.pi / period
    return np.asarray(np.where(scaled < 1, np.arcsin(np.minimum(scaled, 1)), np.pi) * period / (2 * np.pi))


def _plain(values: Array) -> Any:
    return values if values.ndim else float(values)


@dataclass(frozen=True, repr=False, eq=False)
class Interval(Record):
    """A confidence interval for a number, or one for each entry of an array.

    Attributes
    ----------
    estimate, low, high, standard_error : float or ndarray
        Angles are in radians, and their limits are not wrapped.
    level : float

    Examples
    --------
    >>> import manifoldstein as ms
    >>> kappa = ms.confidence(ms.VonMises(0, 4).sample(500, rng=0), ms.VonMises)["kappa"]
    >>> kappa.low < kappa.estimate < kappa.high, kappa.contains(8)
    (True, False)
    """

    estimate: Any
    low: Any
    high: Any
    standard_error: Any
    level: float
    is_angle: bool
    metric: Array = field(metadata=NOT_LISTED)  # the joint region is |offset @ metric| ≤ 1
    bends: Array = field(metadata=NOT_LISTED)

    @classmethod
    def of(cls, error: Error, level: float) -> "Interval":
        own, root, freedom = error.parameter, error.root, error.freedom
        bends = np.broadcast_to(error.bends, root.shape[1])
        errors = np.linalg.norm(root, axis=0)
        reach = np.sqrt(_hotelling(1, freedom, level)) * errors
        reach = _arc(reach, 2 * np.pi) if own.is_angle else reach
        low, high = (
            np.clip(
                own.value + (t * exprel(np.minimum(2 * bends * t, 500))).reshape(own.value.shape), *own.bounds
            )
            for t in (-reach, reach)
        )
        values = (_plain(np.asarray(each, dtype=float)) for each in (own.value, low, high))
        metric = _joint_metric(error, level)
        estimate, low, high = values
        return cls(
            estimate, low, high, _plain(errors.reshape(own.value.shape)), level, own.is_angle, metric, bends
        )

    def contains(self, value: Any) -> bool:
        """Whether the value lies in the interval or, for an array, in the joint region of all its entries."""
        offset = parameter(value, "The value", np.shape(self.estimate)) - self.estimate
        offset = np.ravel(wrap(offset) if self.is_angle else offset)
        if len(offset) == 1:
            return bool(np.all((self.low - self.estimate <= offset) & (offset <= self.high - self.estimate)))
        growth = 2 * self.bends * offset
        if (growth <= -1).any():
            return False
        return bool(np.linalg.norm(offset / exprel(np.log1p(growth)) @ self.metric) <= 1)

    def __repr__(self) -> str:
        if self.is_angle and not np.ndim(self.estimate):
            return "{} ({} to {})".format(
                *(f"{np.degrees(v):.1f}°" for v in (self.estimate, self.low, self.high))
            )
        if not np.ndim(self.estimate):
            return f"{self.estimate:.4g} ({self.low:.4g} to {self.high:.4g})"
        return f"{in_brief(self.estimate)}, from {in_brief(self.low)} to {in_brief(self.high)}"


def _joint_metric(error: Error, level: float) -> Array:
    """The ellipsoid of an array's entries, in the directions in which they vary and change the law."""
    root, idle, freedom = error.root, error.parameter.idle, error.freedom
    reference = root if error.if_true is None else error.if_true
    if idle is None:
        units = np.diag(1 / np.where(reference.any(axis=0), np.linalg.norm(reference, axis=0), np.inf))
    else:
        way = np.ravel(idle) / np.linalg.norm(idle)
        units = np.eye(len(way)) - np.outer(way, way)
    _, sizes, axes = np.linalg.svd(reference @ units, full_matrices=False)
    kept = sizes > 1e-6 * sizes[0]
    metric, count = units @ axes[kept].T / sizes[kept], int(kept.sum())
    if error.if_true is None:
        return np.asarray(metric / np.sqrt(_hotelling(count, freedom, level)))
    # Few rows cannot give a large covariance matrix, so it is drawn towards the family's own.
    ratios, axes = np.linalg.eigh((root @ metric).T @ (root @ metric))
    ratios = (freedom * ratios + PRIOR_ROWS * count) / (freedom + PRIOR_ROWS * count)
    return np.asarray(metric @ axes / np.sqrt(ratios * count * fdtri(count, count * freedom, level)))


@dataclass(frozen=True, repr=False, eq=False)
class Cone(Record):
    """A confidence cone and a confidence ellipse for a direction, an axis or a rotation. Angles are radians.

    Attributes
    ----------
    estimate : ndarray
    radius : float
        The half angle of the circular cone.
    semi_axes : ndarray
        The half angles of the ellipse, the longest first. For a rotation it is an ellipsoid.
    axes : ndarray
        In each row, the tangent vector along one of those. For a rotation it is the axis of the turn.
    level : float
        The cone and the ellipse each have it.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> x = ms.Kent([0, 0, 1], 50, 20, [1, 0, 0]).sample(200, rng=0)
    >>> mu = ms.confidence(x, ms.VonMisesFisher)["mu"]
    >>> bool(mu.semi_axes[0] > 2 * mu.semi_axes[1]), mu.contains([0, 1, 0]), mu.outline().shape
    (True, False, (121, 3))
    """

    estimate: Array
    radius: float
    semi_axes: Array
    axes: Array
    level: float
    space: Manifold = field(metadata=NOT_LISTED)

    @classmethod
    def of(cls, error: Error, level: float) -> "Cone":
        space, freedom = error.parameter.space, error.freedom
        assert space is not None
        variances, axes = np.linalg.eigh(error.root.T @ error.root)
        variances, axes = variances[::-1][: space.dim].clip(1e-300), axes.T[::-1][: space.dim]
        period = np.pi if isinstance(space, Projective) else 2 * np.pi
        semi_axes = _arc(np.sqrt(variances * _hotelling(space.dim, freedom, level)), period)
        # Satterthwaite's approximation to the law of the squared angle.
        count = 1 / np.sum((variances / variances.sum()) ** 2)
        radius = _arc(np.sqrt(variances.sum() * fdtri(count, count * freedom, level)), period)
        return cls(error.parameter.value, float(radius), semi_axes, axes, level, space)

    def _widths(self, shape: str) -> Array:
        if shape not in ("ellipse", "cone"):
            raise ValueError(f"shape must be 'ellipse' or 'cone', not {shape!r}.")
        return self.semi_axes if shape == "ellipse" else np.full(len(self.axes), self.radius)

    def contains(self, value: Any, shape: str = "ellipse") -> bool:
        """Whether a point lies in the ellipse or, with shape="cone", in the cone."""
        point = np.asarray(value.as_matrix() if hasattr(value, "as_matrix") else value)
        point = self.space.check(parameter(point, "The value", self.space.shape)[None])
        widths, offset = self._widths(shape), self.axes @ turns(self.space, self.estimate, point)[0]
        bounded = widths < (np.pi / 2 if isinstance(self.space, Projective) else np.pi)
        return bool(np.linalg.norm(offset[bounded] / widths[bounded]) <= 1)

    def outline(self, shape: str = "ellipse") -> Array:
        """Points of the manifold around the ellipse or, with shape="cone", the cone, as a closed curve.

        Above two dimensions it is the section along the two longest axes.
        """
        spokes = (self._widths(shape)[:, None] * self.axes)[:2]
        circle = np.column_stack([np.cos(OUTLINE), np.sin(OUTLINE)])[:, : len(spokes)]
        return turned(self.space, self.estimate, circle @ spokes)

    def __repr__(self) -> str:
        ellipse = " by ".join(map(in_degrees, self.semi_axes[:3]))
        text = f"{in_brief(self.estimate)}, within a cone of {in_degrees(self.radius)}"
        return f"{text} or an ellipse of {ellipse}" if len(self.semi_axes) in (2, 3) else text
