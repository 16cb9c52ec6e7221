"""Problems with a law for each row, and the two tests that people use for them today."""

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from manifoldstein.data.rows import Rows

SPACES = {"circle": ms.Circle(), "S²": ms.Sphere(2), "SO(3)": ms.SpecialOrthogonal(3)}
KINDS = {"circle": ms.VonMises, "S²": ms.VonMisesFisher, "SO(3)": ms.IsotropicMatrixFisher}


def predictions(space, n, rng):
    """Uniform means, and concentrations that are log-uniform from 20 to 500."""
    return SPACES[space].random_uniform(n, rng), np.exp(rng.uniform(np.log(20), np.log(500), n))


def draws(laws, copies, rng):
    """(n, copies, ...)."""
    rows = Rows.of(np.empty((laws.n_rows, *laws.manifold.shape)))
    return laws.draw_like(rows, copies, rng).reshape(copies, *rows.points.shape).swapaxes(0, 1)


def regression_laws(space, t):
    """Natural parameters that are linear in t, with concentrations of about 5."""
    if space == "circle":
        return ms.VonMises.per_row(np.arctan2(2 * t, 4), np.hypot(2 * t, 4))
    if space == "S²":
        natural = np.array([0, 1, 5]) + np.outer(t, [2, 0, 0.5])
        kappa = np.linalg.norm(natural, axis=1)
        return ms.VonMisesFisher.per_row(natural / kappa[:, None], kappa)
    return ms.MatrixFisher.per_row(np.diag([5, 4, 3]) + t[:, None, None] * np.cross(np.eye(3), [0, 0, 1.5]))


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def sphere_truth(name, mu, kappa, t, rng):
    def draw(mu=mu, kappa=kappa):
        return ms.VonMisesFisher.per_row(_unit(mu), kappa).sample(rng=rng)

    east = _unit(np.cross([0, 0, 1], mu))
    north, width = np.cross(mu, east), 1 / np.sqrt(kappa)[:, None]
    match name:
        case "κ × 0.8":
            return draw(kappa=0.8 * kappa)
        case "means turned by 0.03 about one axis":
            return draw(Rotation.from_rotvec([0, 0, 0.03]).apply(mu))
        case "κ × 0.78 above 100, × 1.28 below":
            return draw(kappa=kappa * np.where(kappa > 100, 0.78, 1.28))
        case "mean moved east by 0.3t/√κ":
            return draw(mu + 0.3 * t[:, None] * width * east)
        case "mean moved north by 0.9/√κ where μ₁ > 0.7":
            return draw(mu + 0.9 * (mu[:, :1] > 0.7) * width * north)
        case "2% uniform":
            return draw(kappa=np.where(rng.random(len(mu)) < 0.02, 0, kappa))
    x = draw()
    along = [np.sum(x * axis, axis=1, keepdims=True) * axis for axis in (north, east)]
    return _unit(x + 0.16 * (along[0] - along[1]))


def rotation_truth(name, mean, kappa, t, rng):
    def draw(turn=(0, 0, 0), kappa=kappa):
        """About the means after a turn in their own frames."""
        return ms.IsotropicMatrixFisher.per_row(mean @ Rotation.from_rotvec(turn).as_matrix(), kappa).sample(
            rng=rng
        )

    width = 1 / np.sqrt(2 * kappa)
    match name:
        case "κ × 0.83":
            return draw(kappa=0.83 * kappa)
        case "means turned by 0.02 about a fixed axis":
            return Rotation.from_rotvec([0, 0, 0.02]).as_matrix() @ draw()
        case "κ × 0.82 above 100, × 1.22 below":
            return draw(kappa=kappa * np.where(kappa > 100, 0.82, 1.22))
        case "turned about own x by 0.3t standard deviations":
            return draw(np.outer(0.3 * t * width, [1, 0, 0]))
        case "turned about own z by 0.9 standard deviations where M₁₁ > 0.7":
            return draw(np.outer(0.9 * (mean[:, 0, 0] > 0.7) * width, [0, 0, 1]))
        case "2% uniform":
            return draw(kappa=np.where(rng.random(len(mean)) < 0.02, 0, kappa))
    errors = Rotation.from_matrix(mean.swapaxes(1, 2) @ draw()).as_rotvec()
    return mean @ Rotation.from_rotvec(errors * [1.16, 0.84, 1]).as_matrix()


MISFITS = {
    "S²": (
        "κ × 0.8",
        "means turned by 0.03 about one axis",
        "κ × 0.78 above 100, × 1.28 below",
        "mean moved east by 0.3t/√κ",
        "mean moved north by 0.9/√κ where μ₁ > 0.7",
        "2% uniform",
        "offsets × 1.16 north-south, × 0.84 east-west",
    ),
    "SO(3)": (
        "κ × 0.83",
        "means turned by 0.02 about a fixed axis",
        "κ × 0.82 above 100, × 1.22 below",
        "turned about own x by 0.3t standard deviations",
        "turned about own z by 0.9 standard deviations where M₁₁ > 0.7",
        "2% uniform",
        "errors × 1.16 about own x, × 0.84 about own y",
    ),
}
TRUTHS = {"S²": sphere_truth, "SO(3)": rotation_truth}


def rank_test(x, laws, rng):
    """The Kolmogorov-Smirnov test of each row's rank by density, among 99 draws from its law."""
    rows = Rows.of(x)
    rivals = laws.log_densities_like(rows, draws(laws, 99, rng).swapaxes(0, 1))
    below = np.sum(rivals < laws.log_density(x), axis=0)
    return stats.kstest((below + rng.random(len(x))) / 100, "uniform").pvalue


def _median_gaussian(values):
    squares = pdist(values, "sqeuclidean")
    return np.exp(-squareform(squares) / (2 * np.median(squares)))


def kcsd_test(x, laws, natural, t, rng):
    """The kernel conditional Stein discrepancy (Jitkrittum et al., 2020), with a wild bootstrap.

    Both kernels are Gaussian, at median distances: one of the points, and one of the laws' natural
    parameters times one of the covariate. The Stein operator is that of the first order.
    """
    flat, natural = x.reshape(len(x), -1), natural.reshape(len(x), -1)
    if x.ndim == 2:
        tangent = np.eye(3) - flat[:, :, None] * flat[:, None]
        laplacian = -2 * flat
    else:
        tangent = (np.eye(9) - np.einsum("nad,ncb->nabcd", x, x).reshape(-1, 9, 9)) / 2
        laplacian = -flat
    drift = laplacian + np.einsum("nij,nj->ni", tangent, natural)
    kernel, rate = _median_gaussian(flat), 1 / np.median(pdist(flat, "sqeuclidean"))
    gaps = flat[:, None] - flat
    left = drift[:, None] - rate * gaps @ tangent
    traces = tangent.reshape(len(x), -1) @ tangent.reshape(len(x), -1).T
    gram = kernel * (np.sum(left * left.swapaxes(0, 1), axis=2) + rate * traces)
    gram *= _median_gaussian(natural) * _median_gaussian(t[:, None])
    np.fill_diagonal(gram, 0)
    signs = rng.choice([-1.0, 1.0], (499, len(x)))
    return (1 + np.sum(np.sum(signs @ gram * signs, axis=1) >= gram.sum())) / 500
