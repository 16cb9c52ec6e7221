"""Examples of each extension point, and models on the further spaces.

The samplers owe nothing to the package's geometry.
"""

import math

import numpy as np
from scipy import stats
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts.problems import NORTH, unit

HEMISPHERE = ms.Region.cap(NORTH, np.pi / 2)
CUBIC = ms.SpecialOrthogonal(3, symmetry="O")


class Ellipsoid(ms.Manifold):
    """The surface with semi-axes `axes`, charted by colatitude and longitude."""

    dim, shape, axes = 2, (3,), np.array([2.0, 1.0, 0.6])

    def from_chart(self, theta):
        (sin, sin_turn), (cos, cos_turn) = np.sin(theta.T), np.cos(theta.T)
        return self.axes * np.column_stack([sin * cos_turn, sin * sin_turn, cos])

    def to_chart(self, x):
        u = x / self.axes
        return np.column_stack(
            [np.arctan2(np.hypot(u[:, 0], u[:, 1]), u[:, 2]), np.arctan2(u[:, 1], u[:, 0])]
        )

    def inverse_metric(self, theta):
        # Each angle enters through its sine and cosine, so these differences are exact derivatives.
        turns = np.pi / 2 * np.eye(2)
        tangents = np.stack([self.from_chart(theta + t) - self.from_chart(theta - t) for t in turns], 1) / 2
        return np.linalg.inv(tangents @ tangents.swapaxes(1, 2))

    def embed(self, x):
        return x


class KillingOperator(ms.SteinOperator):
    """A f = Σ Kᵢ·∇fᵢ + fᵢ Kᵢ·∇log p, for the turns Kᵢ(x) = eᵢ × x of S². They have no divergence."""

    degree = 1

    def coefficients(self, manifold, points, scores):
        fields = np.cross(np.eye(3), points[:, None])
        return ms.Fields(points, fields, np.einsum("nrd,nd->nr", fields, scores))


class RationalKernel(ms.Kernel):
    """1/(1 + s)², in the squared distance s."""

    def profile(self, distance, order):
        return (-1) ** order * math.factorial(order + 1) / (1 + distance) ** (order + 2)


def _rejection(propose):
    def sample(n, rng):
        kept = propose(4 * n, rng)
        while len(kept) < n:
            kept = np.concatenate([kept, propose(4 * n, rng)])
        return kept[:n]

    return sample


def ellipsoid_sampler(by_area):
    """Density exp(x₁/2) by area, or else by the area of the sphere that was stretched to the ellipsoid."""

    def propose(count, rng):
        u, axes = stats.uniform_direction.rvs(3, count, random_state=rng), Ellipsoid.axes
        stretch = axes.min() * np.linalg.norm(u / axes, axis=1) if by_area else 1
        return (u * axes)[rng.random(count) < stretch * np.exp(u[:, 0] - 1)]

    return _rejection(propose)


def hyperbolic_sampler(kappa, boost=0.8):
    """Density exp(-κ·cosh(distance from a centre)). On the plane, cosh(distance) - 1 is exponential."""

    def sample(n, rng):
        height, turn = 1 + rng.exponential(1 / kappa, n), rng.uniform(0, 2 * np.pi, n)
        ring, cosh, sinh = np.sqrt(height**2 - 1), np.cosh(boost), np.sinh(boost)
        x = np.column_stack([height, ring * np.cos(turn), ring * np.sin(turn)])
        return x @ [[cosh, sinh, 0], [sinh, cosh, 0], [0, 0, 1]]

    return sample


def hyperbolic_model(kappa, boost=0.8):
    return ms.Model(
        ms.Hyperboloid(2), lambda x: kappa * (np.sinh(boost) * x[:, 1] - np.cosh(boost) * x[:, 0])
    )


def wishart_sampler(degrees, mean):
    return lambda n, rng: stats.wishart.rvs(degrees, np.divide(mean, degrees), n, random_state=rng)


def wishart_model(degrees, mean):
    """Over the invariant volume, the power of the determinant is half the degrees of freedom."""
    inverse = np.linalg.inv(mean)
    return ms.Model(
        ms.SPDMatrices(len(mean)),
        lambda x: degrees / 2 * (np.log(np.linalg.det(x)) - np.sum(x * inverse, axis=(1, 2))),
    )


def reduced(rotations):
    """Cubic orientations as EBSD files store them."""
    return rotations.reduce(right=Rotation.create_group("O")).as_matrix()


def cubic_sampler(kappa):
    return lambda n, rng: reduced(Rotation.from_matrix(ms.MatrixFisher(kappa * TEXTURE).sample(n, rng)))


def hemisphere_sampler(kappa):
    def propose(count, rng):
        x = stats.vonmises_fisher.rvs(LOW_MODE, kappa, count, random_state=rng)
        return x[x[:, 2] > 0]

    return _rejection(propose)


TEXTURE = Rotation.from_rotvec([0.5, -0.4, 0.6]).as_matrix()
LOW_MODE = unit([1, 0, 0.4])
COVARIANCE = np.array([[2.0, 0.6], [0.6, 1.0]])


def cases():
    """By name: a model or family, a sampler of data that it fits, and what it does not fit."""
    cut = ms.truncate(ms.VonMisesFisher(LOW_MODE, 3), HEMISPHERE)
    two_peaks = ms.Mixture([ms.VonMisesFisher(unit([1, side, 0.6]), 8) for side in (-0.7, 0.7)])
    two_grains = ms.Mixture([ms.SymmetricFisher(mean, 8, "O") for mean in (TEXTURE, np.eye(3))], [0.8, 0.2])
    return {
        "ellipsoid": (
            ms.Model(Ellipsoid(), lambda x: x[:, 0] / 2),
            ellipsoid_sampler(True),
            ("a stretched sphere's area", ellipsoid_sampler(False)),
        ),
        "hyperbolic plane": (
            hyperbolic_model(2),
            hyperbolic_sampler(2),
            ("κ = 2.8, not 2", hyperbolic_sampler(2.8)),
        ),
        "SPD(2)": (
            wishart_model(5, COVARIANCE),
            wishart_sampler(5, COVARIANCE),
            ("Wishart with 6.5 degrees, not 5", wishart_sampler(6.5, COVARIANCE)),
        ),
        "cubic, uniform": (
            ms.Uniform(CUBIC),
            cubic_sampler(0),
            ("a texture with κ = 2.5", cubic_sampler(2.5)),
        ),
        "cubic, fitted texture": (
            ms.SymmetricFisher.family(symmetry="O"),
            cubic_sampler(8),
            ("20% in a second component", two_grains.sample),
        ),
        "hemisphere, given vMF": (cut, hemisphere_sampler(3), ("κ = 4.2, not 3", hemisphere_sampler(4.2))),
        "hemisphere, fitted vMF": (
            ms.truncate(ms.VonMisesFisher, HEMISPHERE),
            hemisphere_sampler(3),
            ("two modes, 62° apart", ms.truncate(two_peaks, HEMISPHERE).sample),
        ),
    }
