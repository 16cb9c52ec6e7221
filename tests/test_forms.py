"""The converters, against geometry that is worked out another way."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import expm

import manifoldstein as ms
from manifoldstein.data.forms import form_named

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)
bearings, tilts, dips = st.floats(-360, 360), st.floats(-90, 90), st.floats(0, 90)
NORTH, EAST, DOWN = np.eye(3)


def turn(axis, degrees):
    """The right-handed rotation about a unit vector."""
    return expm(np.radians(degrees) * np.cross(np.eye(3), axis))


def point(row, form):
    return ms.to_points([row], form, units="degrees")[0]


@seeded
@given(bearings, tilts)
def test_directions_are_north_tilted_and_then_turned(bearing, tilt):
    expected = turn(DOWN, bearing) @ turn(EAST, -tilt) @ NORTH
    for row, form in [
        ([bearing, tilt], "decinc"),
        ([tilt, bearing], "latlon"),
        ([bearing, tilt], "trend-plunge"),
    ]:
        assert_allclose(point(row, form), expected, atol=1e-12)


@seeded
@given(bearings, dips)
def test_a_plane_holds_its_strike_and_dips_to_the_right(strike, dip):
    pole = point([strike, dip], "strike-dip")
    lines = ms.to_points([[strike, 0], [strike + 90, dip]], "trend-plunge", units="degrees")
    assert_allclose(lines @ pole, 0, atol=1e-12)
    assert_allclose(point([strike + 90, dip], "dipdir-dip"), pole, atol=1e-12)


@seeded
@given(bearings, bearings, bearings)
def test_rotations_are_products_of_turns(a, b, c):
    x, y, z = np.eye(3)
    assert_allclose(point([a, b, c], "euler-ZYX"), turn(z, a) @ turn(y, b) @ turn(x, c), atol=1e-11)
    assert_allclose(point([a, b, c], "euler-zyx"), turn(x, c) @ turn(y, b) @ turn(z, a), atol=1e-11)
    assert_allclose(point([a, b, c], "bunge"), turn(z, a) @ turn(x, b) @ turn(z, c), atol=1e-11)
    axis = turn(z, a) @ turn(y, b) @ x
    expected, w, v = turn(axis, c), np.cos(np.radians(c / 2)), np.sin(np.radians(c / 2)) * axis
    rows = {"quaternion-wxyz": [w, *v], "quaternion-xyzw": [*-v, -w], "rotvec": c * axis}
    for form, row in (rows | {"matrix": expected.ravel(), "frame": expected.T.ravel()}).items():
        assert_allclose(point(row, form), expected, atol=1e-11)


SPACES = {
    ms.Torus(2): "angles axial-angles",
    ms.Sphere(2): "latlon decinc xyz",
    ms.Projective(2): "axes trend-plunge strike-dip dipdir-dip",
    ms.SpecialOrthogonal(3): "quaternion-wxyz quaternion-xyzw euler-ZYX euler-xyx bunge rotvec matrix frame",
    ms.Stiefel(4, 3): "frame",
    ms.Stiefel(6, 2): "frame",
}


@pytest.mark.parametrize(
    ("space", "form"), [(space, form) for space in SPACES for form in SPACES[space].split()]
)
@pytest.mark.parametrize("units", ["degrees", "radians"])
def test_points_come_back(space, form, units):
    x = ms.Uniform(space).sample(200, rng=0)
    back = ms.to_points(ms.from_points(x, form, units=units), form, units=units)
    assert_allclose(space.embed(back), space.embed(x), atol=1e-9)


def test_lines_are_written_downwards_and_bearings_from_zero():
    written = ms.from_points([[0, 0.6, -0.8]], "trend-plunge", units="degrees")
    assert_allclose(written, [[270, np.degrees(np.arcsin(0.8))]])


@pytest.mark.parametrize(
    ("values", "form", "units", "message"),
    [
        ([[120, 10]], "latlon", "degrees", "Row 0 has the latitude 120"),
        ([[10, -5]], "strike-dip", "degrees", "dip -5"),
        ([[10, 20]], "decinc", None, "'degrees' or 'radians'"),
        ([[1, 0, 0, 0]], "quaternion", None, "quaternion-wxyz .*quaternion-xyzw"),
        ([[1, 1, 0, 0]], "quaternion-wxyz", None, "length 1.414"),
        ([[1, 0, 0], [0, 0, 0]], "xyz", None, "Row 1 has length 0"),
        ([np.diag([1, 1, -1])], "matrix", None, "reflection"),
        ([np.ones(6)], "frame", None, "orthonormal"),
        ([[1, 2, 3]], "euler-ZZX", "degrees", "euler-SEQ"),
        ([[1, 2, 3]], "decinc", "degrees", "declination, inclination"),
        ([[1, np.nan]], "decinc", "degrees", "not finite in row 0"),
    ],
)
def test_bad_rows_are_refused(values, form, units, message):
    with pytest.raises(ValueError, match=message):
        ms.to_points(values, form, units=units)


def test_masks_are_kept():
    values = np.ma.masked_equal([[10, 20], [-99, -99], [30, -99], [40, 50]], -99)
    points = ms.to_points(values, "decinc", units="degrees")
    assert points.mask.tolist() == [[False] * 3, [True] * 3, [True] * 3, [False] * 3]
    assert_allclose(ms.from_points(points, "decinc", units="degrees").compressed(), [10, 20, 40, 50])
    with pytest.raises(ValueError, match="row 1"):
        ms.VonMisesFisher.fit(points)


@pytest.mark.parametrize(
    ("form", "row", "space"),
    [
        ("latlon", [95, 10], ms.Sphere(2)),
        ("xyz", [0, 0, 0], ms.Sphere(2)),
        ("quaternion-wxyz", [1, 1, 0, 0], ms.SpecialOrthogonal(3)),
        ("matrix", [1, 0, 0, 0, 1, 1, 0, 0, 1], ms.SpecialOrthogonal(3)),
    ],
)
def test_a_coarsely_rounded_row_is_projected(form, row, space):
    points = form_named(form, "degrees").to_points(np.array([row], dtype=float))
    assert_allclose(space.project(points), points, atol=1e-12)
