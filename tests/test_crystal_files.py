"""Crystals' conventions, and the grains of a map."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from tests.test_hard_files import IRON, QUARTZ, ctf, read

CUBIC = ms.SpecialOrthogonal(3, "O")


def saved(tmp_path, text):
    (path := tmp_path / "data").write_text(text)
    return path


def bunge_matrix(first, middle, last):
    """Bunge's g, from sample to crystal coordinates, as the textbooks write it out."""
    (c1, c, c2), (s1, s, s2) = np.cos([first, middle, last]), np.sin([first, middle, last])
    return np.array(
        [
            [c1 * c2 - s1 * s2 * c, s1 * c2 + c1 * s2 * c, s2 * s],
            [-c1 * s2 - s1 * c2 * c, -s1 * s2 + c1 * c2 * c, c2 * s],
            [s1 * s, -c1 * s, c],
        ]
    )


@pytest.mark.parametrize(
    ("name", "order", "two_fold", "not_two_fold"),
    [
        ("C2y", 2, "y", "z"),
        ("C2x", 2, "x", "y"),
        ("112", 2, "z", "y"),
        ("D3y", 6, "y", "x"),
        ("D3", 6, "x", "y"),
    ],
)
def test_the_two_fold_axis_is_where_the_name_puts_it(name, order, two_fold, not_two_fold):
    space, x = ms.SpecialOrthogonal(3, name), Rotation.random(20, random_state=0).as_matrix()
    same, other = (x @ Rotation.from_euler(axis, np.pi).as_matrix() for axis in (two_fold, not_two_fold))
    assert len(space.group) == order
    assert_allclose(space.embed(same), space.embed(x), atol=1e-10)
    assert np.linalg.norm(space.embed(other) - space.embed(x), axis=1).min() > 0.1
    for axis in np.eye(3):  # short distances are kept
        step = space.embed(x @ Rotation.from_rotvec(1e-5 * axis).as_matrix()) - space.embed(x)
        assert_allclose(np.linalg.norm(step, axis=1), np.sqrt(2) * 1e-5, rtol=1e-4)


def test_international_symbols():
    assert ms.SpecialOrthogonal(3, "m-3m") == CUBIC and len(ms.SpecialOrthogonal(3, "6/mmm").group) == 12
    with pytest.raises(ValueError, match="C2z or C2y"):
        ms.SpecialOrthogonal(3, "2/m")


@pytest.mark.parametrize(
    ("phase", "axis"),
    [
        ("9.5;8.7;5.2\t90;106.9;90\tOmphacite\t2\t15", "y"),
        ("9.5;5.2;8.7\t90;90;106,9\tOther\t2\t15", "z"),
        (QUARTZ, "y"),
        ("5;5;8\t90;90;120\tOther\t7\t162", "x"),
    ],
)
def test_one_component_stays_one_whichever_equivalent_the_file_writes(tmp_path, phase, axis):
    mean = Rotation.from_euler("ZXZ", [[0.4, 0.9, 2.0]])
    twin = mean * Rotation.from_euler(axis, np.pi)
    rows = [" ".join(map(str, each.as_euler("ZXZ", degrees=True)[0])) for each in (mean, twin)]
    data = read(saved(tmp_path, ctf([phase], [f"1 0 0 8 0 {row} 1 9 9" for row in rows])), "--grain-angle 0")
    assert_allclose(*data.manifold.embed(data.points), atol=1e-9)
    assert f"two-fold axis along {axis}" in str(data)


def test_rotations_from_sample_to_crystal_give_the_points_of_their_euler_angles(tmp_path):
    angles = np.array([[0.4, 0.9, 2.0], [5.0, 2.2, 0.3]])
    matrices, path = np.array([bunge_matrix(*row) for row in angles]), tmp_path / "data"
    expected = ms.to_points(angles, "bunge", units="radians")
    quaternions = Rotation.from_matrix(matrices).as_quat(canonical=True, scalar_first=True)
    for form, rows in {"matrix": matrices.reshape(2, 9), "quaternion-wxyz": quaternions}.items():
        np.savetxt(path, rows)
        data = read(path, f"--as {form} --symmetry m-3m --maps sample-to-crystal")
        assert_allclose(data.points, expected, atol=1e-12)
        assert_allclose(data.express(data.points), rows, atol=1e-12)
        assert_allclose(data.form.to_points(rows), expected, atol=1e-12)
        assert "take sample to crystal" in str(data)


def test_a_particle_s_symmetry_acts_on_its_map(tmp_path):
    """A turn about the map's z axis adds to rlnAngleRot."""
    text = "data_\nloop_\n_rlnAngleRot\n_rlnAngleTilt\n_rlnAnglePsi\n10 50 30\n100 50 30\n10 50 120\n"
    data = read(saved(tmp_path, text), "--symmetry C4")
    first, same, other = data.manifold.embed(data.points)
    assert np.linalg.norm(first - same) < 1e-9 and np.linalg.norm(first - other) > 0.5


@pytest.mark.parametrize("grid", ["square", "hexagonal", "oblong"])
def test_a_map_gives_the_mean_of_each_grain(tmp_path, grid):
    rng = np.random.default_rng(0)
    row, column = np.divmod(np.arange(900), 30)
    x, y = {
        "square": (column, row),
        "hexagonal": (column + row % 2 / 2, row * 0.866),
        "oblong": (column, 3 * row),
    }[grid]
    grains = Rotation.random(9, random_state=1).as_matrix()
    grains[8] = grains[0]  # alike, but apart
    noise = Rotation.from_rotvec(rng.normal(0, 0.01, (900, 3))).as_matrix()
    points = noise @ grains[row // 10 * 3 + column // 10] @ CUBIC.group[rng.integers(24, size=900)]
    indexed = rng.random(900) > 0.3
    indexed[(row % 10 == 0) & (column % 10 == 0)] = True
    angles = ms.from_points(points, "bunge", units="degrees") * indexed[:, None]
    lines = [
        f"{int(i)} {a} {b} 8 0 {p:.3f} {q:.3f} {r:.3f} 1 9 9"
        for i, a, b, (p, q, r) in zip(indexed, x, y, angles, strict=True)
    ]
    path = saved(tmp_path, ctf([IRON], lines))
    data = read(path, "")
    assert len(data) == 9 and data.notation is None and data.left_out["not indexed"] == (~indexed).sum()
    # The mean of 70 points is off by about 0.01·√(2·3/70) = 0.003, and one point by 0.024.
    assert np.linalg.norm(CUBIC.embed(data.points) - CUBIC.embed(grains), axis=1).max() < 0.008
    assert len(read(path, "--grain-angle 0")) == indexed.sum() and len(read(path, "--grain-angle 90")) == 1
