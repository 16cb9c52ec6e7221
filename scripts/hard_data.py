"""Data as they come: rounded, repeated and dependent, and wrong models that a careless test would pass.

Each case maps a generator to the result of a test with default settings.
"""

import numpy as np
from scipy import signal, stats
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts import problems

CIRCLE, FROM_NORMAL = problems.FROM_NORMAL["circle"]
SPHERE, TO_SPHERE = problems.FROM_NORMAL["S²"]
TURN = Rotation.from_rotvec([0.4, -0.7, 0.5])
MONTHS = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) * 2 * np.pi / 365


def to_step(values, step):
    return step * np.round(values / step)


def compass_with_stray(rng):
    x = problems.rounded(ms.VonMises(1, 8).sample(500, rng), 22.5)
    x[7] += np.radians(3)
    return ms.ksd_test(x, ms.VonMises, rng=rng)


def two_resolutions(rng):
    x = ms.VonMises(1, 8).sample(500, rng)
    return ms.ksd_test(to_step(x, np.radians(rng.choice([1, 10], 500))), ms.VonMises, rng=rng)


def yaw_pitch_roll(rng):
    model = ms.MatrixFisher(60 * TURN.as_matrix())
    angles = Rotation.from_matrix(model.sample(500, rng)).as_euler("ZYX", degrees=True)
    return ms.ksd_test(Rotation.from_euler("ZYX", to_step(angles, 5), degrees=True), model, rng=rng)


def tilt_corrected(rng):
    x = problems.rounded(ms.VonMisesFisher([0.6, 0, 0.8], 200).sample(500, rng), 5)
    return ms.ksd_test(x @ TURN.as_matrix(), ms.VonMisesFisher, rng=rng)


def short_quaternions(rng):
    model = ms.MatrixFisher(1000 * TURN.as_matrix())
    quaternions = Rotation.from_matrix(model.sample(500, rng)).as_quat().round(2)
    return ms.ksd_test(Rotation.from_quat(quaternions), model, rng=rng)


def mid_month(rng):
    months = np.searchsorted(MONTHS, ms.VonMises(3, 2).sample(500, rng) % (2 * np.pi))
    return ms.ksd_test((MONTHS[months] + MONTHS[months - 1]) / 2, ms.VonMises, rng=rng)


def inches_as_centimetres(rng):
    return ms.ksd_test(np.round(2.54 * np.round(rng.normal(67, 2.5, 1000))), ms.Normal, rng=rng)


def quadrants(rng):
    return ms.ksd_test(problems.rounded(CIRCLE.sample(3000, rng), 90), ms.VonMises, rng=rng)


def two_grids(rng):
    x, y = (problems.rounded(ms.VonMises(1, 8).sample(500, rng), step) for step in (10, 5))
    return ms.mmd_test(x, y, manifold=ms.Circle(), rng=rng)


def cut_off(rng):
    x = np.floor(CIRCLE.sample(500, rng) % (2 * np.pi) * 12 / np.pi) * np.pi / 12
    return ms.ksd_test(x, CIRCLE, rounding="floor", rng=rng)


def appended_twice(rng):
    return ms.ksd_test(np.tile(SPHERE.sample(100, rng), (2, 1)), ms.VonMisesFisher, rng=rng)


def sites_twice(rng):
    x = problems.rounded(SPHERE.sample(80, rng), 0.1)
    return ms.ksd_test(rng.permutation(np.vstack([x, x[:50]])), ms.VonMisesFisher, rng=rng)


def resampled(rng):
    x = ms.VonMises(1, 1).sample(400, rng)
    weights = np.exp(np.cos(x - 1))
    return ms.ksd_test(rng.choice(x, 600, p=weights / weights.sum()), CIRCLE, rng=rng)


ROUNDED_OR_REPEATED = {
    "16 compass points and a stray": compass_with_stray,
    "half to 1° and half to 10°": two_resolutions,
    "yaw, pitch and roll to 5°": yaw_pitch_roll,
    "dec/inc to 5°, then tilt-corrected": tilt_corrected,
    "quaternions to two decimals": short_quaternions,
    "mid-month dates": mid_month,
    "inches as whole centimetres": inches_as_centimetres,
    "four quadrants, n = 3,000": quadrants,
    "two samples, to 10° and to 5°": two_grids,
    "cut off at whole hours": cut_off,
    "a file appended twice": appended_twice,
    "most sites listed twice": sites_twice,
    "resampled importance draws": resampled,
}


def autoregression(correlation, n, columns, rng):
    shocks = rng.standard_normal((n, columns))
    shocks[1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], shocks, axis=0)


def under_noise(slow, share, rng):
    return np.sqrt(share) * slow + np.sqrt(1 - share) * rng.standard_normal(slow.shape)


def slow_drift(rng):
    return ms.ksd_test(TO_SPHERE(under_noise(autoregression(0.98, 2000, 2, rng), 0.3, rng)), SPHERE, rng=rng)


def ten_sites(rng):
    x, y = (problems.replicates("S²", 10, 60, rng, correlation=0.3)[0] for _ in range(2))
    return ms.mmd_test(x, y, manifold=ms.Sphere(2), rng=rng)


def interleaved(rng):
    return ms.ksd_test(FROM_NORMAL(autoregression(0.9, 400, 5, rng).reshape(-1, 1)), CIRCLE, rng=rng)


def beside_a_noisy_factor(rng):
    x = problems.series("circle", 0.9, 1000, rng), rng.normal(0, 100, 1000)
    return ms.ksd_test(x, ms.Independent(CIRCLE, ms.Normal(0, 100**2)), rng=rng)


def late_series(rng):
    z = np.vstack([rng.standard_normal((65_000, 1)), autoregression(0.99, 35_000, 1, rng)])
    return ms.ksd_test(z, ms.Normal(0, 1), rng=rng)


def fitted_series(rng):
    return ms.ksd_test(problems.series("S²", 0.8, 300, rng), ms.VonMisesFisher, rng=rng)


DEPENDENT = {
    "30% slow drift under noise": slow_drift,
    "ten sites of 60 adjacent rows, two samples": ten_sites,
    "five interleaved chains": interleaved,
    "a series in an angle, beside a noisy length": beside_a_noisy_factor,
    "a series from row 65,000 on": late_series,
    "a short series, fitted": fitted_series,
}


def opposite_winds(test):
    def run(rng):
        x, y = ((ms.VonMises(mu, 2).sample(100, rng), rng.normal(0, 100, 100)) for mu in (0, np.pi))
        return test(x, y, manifold=ms.Product(ms.Circle(), ms.Euclidean(1)), rng=rng)

    return run


def poses_in_millimetres(rng):
    turns = np.eye(3), Rotation.from_euler("z", 90, degrees=True).as_matrix()
    x, y = ((ms.MatrixFisher(5 * turn).sample(60, rng), rng.normal(0, 500, (60, 3))) for turn in turns)
    return ms.mmd_test(x, y, manifold=ms.Product(ms.SpecialOrthogonal(3), ms.Euclidean(3)), rng=rng)


def two_modes(dim, gap):
    def log_density(x):
        return np.logaddexp(-np.sum(x**2, axis=1) / 2, -np.sum((x - gap * np.eye(dim)[0]) ** 2, axis=1) / 2)

    return ms.Model(ms.Euclidean(dim), log_density)


def wrong_weights(rng):
    x = rng.standard_normal((200, 12)) + 8 * np.outer(rng.random(200) < 0.75, np.eye(12)[0])
    return ms.ksd_test(x, two_modes(12, 8), rng=rng)


def tight_modes(rng):
    return ms.ksd_test(np.radians(rng.choice([0, 45], 200) + rng.normal(0, 0.5, 200)), ms.VonMises, rng=rng)


def point_mass(rng):
    x = np.where(rng.random(500) < 0.1, 2.0, CIRCLE.sample(500, rng))
    return ms.ksd_test(x, ms.VonMises, rng=rng)


WRONG = {
    "tight modes at 0° and 45°, as von Mises": tight_modes,
    "only north and south, as uniform": lambda rng: ms.ksd_test(
        rng.choice([0, np.pi], 100), ms.Uniform(ms.Circle()), rng=rng
    ),
    "0 and 10, as N(5, 1)": lambda rng: ms.ksd_test(rng.choice([0, 10], 100), ms.Normal(5, 1), rng=rng),
    "a point mass of 10%": point_mass,
    "opposite winds beside a length, MMD": opposite_winds(ms.mmd_test),
    "opposite winds beside a length, ME": opposite_winds(ms.me_test),
    "poses 90° apart, in millimetres": poses_in_millimetres,
    "one row at 999σ among 1,000": lambda rng: ms.ksd_test(
        np.r_[rng.normal(size=999), 999], ms.Normal(0, 1), rng=rng
    ),
    "a second mode 15σ from all the data": lambda rng: ms.ksd_test(
        rng.normal(size=(100, 2)), two_modes(2, 15), rng=rng
    ),
    "wrong weights of modes in R¹²": wrong_weights,
}


def fitted_by_scipy(rng):
    """The p-values of a family, and of the numbers that SciPy fitted, on heavy-tailed angles."""
    x = ms.WrappedCauchy(1, 0.62).sample(60, rng)
    kappa, mu, _ = stats.vonmises.fit(x, fscale=1)
    return [ms.ksd_test(x, model, rng=rng).pvalue for model in (ms.VonMises, ms.VonMises(mu, kappa))]
