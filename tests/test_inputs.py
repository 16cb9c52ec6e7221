"""Bad input is named; input as people hold it gives the clean result."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from scripts.problems import half_plane_model

SPHERE, FISHER = ms.VonMisesFisher([0, 0, 1], 3), ms.MatrixFisher(2 * np.eye(3))
DIRECTIONS, ROTATIONS = SPHERE.sample(40, rng=0), FISHER.sample(40, rng=0)
ANGLES = ms.VonMises(2, 1).sample(40, rng=0)


def with_row(x, value):
    changed = x.copy()
    changed[7] = value
    return changed


def on_circle(log_density=None, **options):
    return ms.Model(ms.Circle(), log_density, **options)


@pytest.mark.parametrize(
    ("x", "model", "message"),
    [
        (with_row(DIRECTIONS, np.nan), SPHERE, r"row 7 \(NaN\)"),
        (np.ma.masked_invalid(with_row(ANGLES, np.inf)), ms.VonMises, "row 7"),
        (DIRECTIONS.T, SPHERE, r"shape \(n, 3\).*\(3, 40\)"),
        (ANGLES, ms.VonMisesFisher, r"shape \(n, d\)"),
        ([[0, 0, 1], [0, 1]], SPHERE, "real numbers"),
        (np.exp(1j * ANGLES), ms.VonMises, "complex"),
        (DIRECTIONS[:4], SPHERE, "Too few points: 4"),
        (DIRECTIONS[:0], SPHERE, "Too few points: 0"),
        (ROTATIONS[:8], ms.MatrixFisher, "Too few points: 8.*9 fitted parameters"),
        (DIRECTIONS[[0] * 20], SPHERE, "identical"),
        (DIRECTIONS[[0] * 20] * np.resize([1, -1], (20, 1)), ms.Bingham, "identical"),
        (with_row(DIRECTIONS, [0, 1.1, 0]), SPHERE, "Row 7 has length 1.1"),
        (with_row(ROTATIONS, np.diag([1, 1, -1])), FISHER, "Row 7 is a reflection"),
        (with_row(ROTATIONS, np.ones((3, 3))), FISHER, "Row 7.*orthonormal"),
        (np.degrees(ANGLES), ms.VonMises, "Row 0.*degrees"),
        ([1, 5, 9, 12, 3, 7], ms.VonMises, "Row 2.*degrees"),
        (ANGLES, on_circle(score=lambda x: np.where(x == ANGLES[7], np.inf, np.sin(x))), "score.*row 7"),
        (ANGLES, on_circle(lambda x: np.where(x == ANGLES[7], np.nan, 0)), "log density.*row 7"),
        (ANGLES, on_circle(lambda x: -((x - 2) ** 2) / 2), "not periodic.*row"),
        (ANGLES, on_circle(score=lambda x: 2 - x), "not periodic"),
        (ANGLES, on_circle(lambda x: -((x % (2 * np.pi) - 2) ** 2) / 2), "jumps"),
        (ANGLES**2, ms.Model(ms.Euclidean(1), lambda x: np.where(x > 0, -x, -np.inf)), "jumps"),
        (DIRECTIONS, ms.Model(ms.Projective(2), lambda x: x[:, 2]), "not even on axes"),
        (ANGLES, on_circle(np.cos, score=np.sin), "not the gradient"),
        (ANGLES, on_circle(lambda x: np.cos(x).sum()), "one number a row"),
        (with_row(DIRECTIONS[:, :2] + 2, -1), half_plane_model(), "Row 7 is not a point"),
        (ANGLES, np.cos, "Wrap a function"),
        (np.column_stack([ANGLES, 2 * ANGLES]), ms.Normal, "follows from the others"),
        (np.column_stack([ANGLES, ANGLES]), ms.BivariateVonMises, "follows from the other"),
        ((ANGLES, ANGLES[1:]), ms.Uniform(ms.Product(ms.Circle(), ms.Circle())), "differ in length"),
    ],
)
def test_bad_data_and_models_are_named(x, model, message):
    with pytest.raises(ValueError, match=message):
        ms.ksd_test(x, model, rng=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.ksd_test(ANGLES, ms.VonMises, operator=3), "operator must be"),
        (lambda: ms.ksd_test(ANGLES, ms.VonMises, kernel=0.5), "kernel must be"),
        (lambda: ms.ksd_test(ANGLES, ms.VonMises, dependence="yes"), "dependence must be"),
        (lambda: ms.ksd_test(ANGLES, ms.VonMises, groups=[1, 2]), "each of the 40 rows"),
        (lambda: ms.ksd_test(ANGLES, ms.VonMises, groups=[1, 2] * 20), "Too few groups: 2"),
        (lambda: ms.ksd_test(ANGLES, ms.VonMises, groups=with_row(ANGLES, np.nan)), "row 7 is missing"),
        (lambda: ms.ksd_test(ANGLES, ms.VonMises, resolution=10), "radians"),
        (lambda: ms.ksd(ANGLES, ms.Normal, kernel=ms.VonMisesKernel(1)), "constant norm"),
        (lambda: ms.ksd(with_row(DIRECTIONS, [0, 0, 1]), SPHERE, operator=ms.ChartOperator()), "singular"),
        (lambda: ms.GaussianKernel(0), "positive"),
        (lambda: ms.VonMises(90, 1), "degrees"),
        (lambda: ms.VonMises(0, [1, 2]), "one number"),
        (lambda: ms.VonMisesFisher([0, 0, 1], -1), "at least 0"),
        (lambda: ms.VonMisesFisher([0, 1, 1], 1), "unit vector"),
        (lambda: ms.VonMisesFisher.family(sigma=1), "no parameter 'sigma'"),
        (lambda: ms.Normal([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: ms.Uniform(ms.Euclidean(2)), "not compact"),
        (lambda: ms.Stiefel(3, 3), "SpecialOrthogonal"),
        (lambda: ms.Mixture([SPHERE, SPHERE], [1, 1]), "sum to 1"),
    ],
)
def test_bad_options_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("clean", "held", "family"),
    [
        (DIRECTIONS, DIRECTIONS.tolist(), ms.VonMisesFisher),
        (DIRECTIONS, pd.DataFrame(DIRECTIONS, columns=list("xyz")), ms.VonMisesFisher),
        (DIRECTIONS, DIRECTIONS.astype(np.float32), ms.VonMisesFisher),
        (DIRECTIONS, DIRECTIONS * 1.0009, ms.VonMisesFisher),
        (ROTATIONS, ROTATIONS.round(4), ms.MatrixFisher),
        (ROTATIONS, Rotation.from_matrix(ROTATIONS), ms.MatrixFisher),
        (ANGLES, pd.Series(ANGLES % (2 * np.pi)), ms.VonMises),
        (ANGLES, ANGLES[:, None], ms.VonMises),
        (np.round(9 * ANGLES), np.round(9 * ANGLES).astype(int), ms.Normal),
    ],
)
def test_data_as_people_hold_them(clean, held, family):
    expected, result = (ms.ksd_test(x, family, rng=0) for x in (clean, held))
    assert result.statistic == pytest.approx(expected.statistic, rel=1e-3)
    assert result.pvalue == pytest.approx(expected.pvalue, abs=0.05)


def test_inputs_are_never_changed():
    def log_density(x):
        x -= 1
        return -(x[:, 0] ** 2) / 2

    x, directions = ANGLES.copy(), DIRECTIONS * 1.0005
    ms.ksd_test(x, ms.Model(ms.Euclidean(1), log_density), rng=0)
    ms.ksd_test(directions, ms.VonMisesFisher, rng=0)
    assert (x == ANGLES).all() and x.flags.writeable
    assert (directions == DIRECTIONS * 1.0005).all()


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-6), (0, 1e9)])
def test_euclidean_units_do_not_matter(shift, scale):
    x = np.random.default_rng(0).standard_t(9, (150, 2))
    expected, moved = (ms.ksd_test(z, ms.Normal, rng=0) for z in (x, shift + scale * x))
    assert moved.statistic * scale**2 == pytest.approx(expected.statistic, rel=1e-6)
    assert moved.pvalue == pytest.approx(expected.pvalue, abs=0.02)
