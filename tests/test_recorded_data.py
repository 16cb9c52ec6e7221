"""Data as people record them: rounded, ordered, repeated."""

import numpy as np
import pandas as pd
import pytest

import manifoldstein as ms
from scripts import problems
from tests.cases import assert_level, pvalues

CIRCLE, SPHERE = problems.FROM_NORMAL["circle"][0], problems.FROM_NORMAL["S²"][0]
ANGLES, DIRECTIONS = CIRCLE.sample(400, rng=0), SPHERE.sample(400, rng=0)
TIGHT = ms.VonMisesFisher([0.6, 0, 0.8], 500)


def calibration(x, model, **options):
    return ms.ksd_test(x, model, rng=0, **options).calibration


@pytest.mark.parametrize(
    ("x", "model", "step"),
    [
        (problems.rounded(ANGLES, 10), CIRCLE, "10°"),
        (problems.rounded(ANGLES, 10).round(3), CIRCLE, "10°"),
        (np.radians(np.degrees(problems.rounded(ANGLES, 22.5)).round()), CIRCLE, "22.5°"),
        (0.3 * (ANGLES / 0.3).round(), CIRCLE, "17.19°"),
        (problems.rounded(TIGHT.sample(400, rng=0), 1).round(4), TIGHT, "cells"),
        (problems.rounded(TIGHT.sample(400, rng=0), 1), TIGHT, "1°"),
        (np.random.default_rng(0).normal(size=400).round() + 0.25, ms.Normal(0.25, 1), "1"),
    ],
)
def test_the_grid_is_found(x, model, step):
    result = ms.ksd_test(x, model, rng=0)
    assert f"rounding to {step}" in result.calibration and result.pvalue > 0.01


def test_compass_points_typed_as_whole_degrees_keep_the_level():
    def run(rng):
        x = np.radians(np.degrees(problems.rounded(CIRCLE.sample(400, rng), 22.5)).round())
        return ms.ksd_test(x, CIRCLE, rng=rng)

    assert_level(pvalues(run, 30))


def test_no_grid_is_seen_in_clusters_or_in_a_repeated_row():
    clusters = ms.Mixture([ms.VonMises(0, 1e6), ms.VonMises(np.pi / 2, 1e6)])
    assert "rounding" not in calibration(clusters.sample(200, rng=0), clusters)
    assert "rounding" not in calibration(np.r_[ANGLES[:30], ANGLES[0]], CIRCLE)


def test_a_far_outlier_is_no_grid():
    assert "rounding" not in calibration(np.r_[ANGLES, 1e8], ms.Normal(1, 1))


def test_resolution_states_the_grid():
    x = problems.rounded(CIRCLE.sample(3000, rng=0), 45)
    assert ms.ksd_test(x, CIRCLE, resolution=np.pi / 4, rng=0).pvalue > 0.01
    assert ms.ksd_test(x, CIRCLE, resolution=0, rng=0).pvalue < 0.01


@pytest.mark.parametrize(
    ("x", "model"),
    [
        (np.sort(ANGLES), CIRCLE),
        (np.sort(problems.rounded(ANGLES, 10))[::-1], CIRCLE),
        (np.sort(ANGLES.reshape(4, -1)).ravel(), CIRCLE),
        (ANGLES[np.argsort(ANGLES > 1, kind="stable")], CIRCLE),
        (DIRECTIONS[np.argsort(DIRECTIONS[:, 2])], SPHERE),
        (np.unique(problems.rounded(DIRECTIONS, 1), axis=0), SPHERE),
    ],
)
def test_sorted_and_stacked_rows_are_not_a_series(x, model):
    assert "independent rows" in calibration(x, model)


def test_a_series_is_found_or_stated():
    rng = np.random.default_rng(0)
    x = problems.series("S²", 0.3, 1000, rng)
    assert "a series" in calibration(x, SPHERE)
    assert "independent rows" in calibration(x, SPHERE, dependence="none")
    assert "a series" in calibration(DIRECTIONS, SPHERE, dependence="serial")
    interleaved = np.column_stack([problems.series("circle", 0.7, 500, rng) for _ in range(3)]).ravel()
    assert "a series" in calibration(interleaved, CIRCLE)
    assert "a series" in calibration(problems.replicates("S²", 80, 5, rng)[0], SPHERE)


def test_a_series_that_is_too_short_is_refused():
    with pytest.raises(ValueError, match="too few independent stretches"):
        ms.ksd_test(problems.series("S²", 0.995, 1000, np.random.default_rng(0)), SPHERE)


def grouped(rng):
    x, labels = problems.replicates("circle", 46, 5, rng)
    order = rng.permutation(len(x))
    return ms.ksd_test(x[order], ms.VonMises, groups=labels[order], rng=rng)


@pytest.mark.parametrize(
    "run",
    [
        lambda rng: ms.ksd_test(problems.rounded(CIRCLE.sample(365, rng), 45), ms.VonMises, rng=rng),
        lambda rng: ms.ksd_test(problems.series("circle", 0.7, 1000, rng), CIRCLE, rng=rng),
        grouped,
    ],
    ids=["rounded", "series", "groups"],
)
def test_level(run):
    assert_level(pvalues(run, 100), conservative=True)


def test_a_series_keeps_its_power():
    x = problems.series("circle", 0.6, 1000, np.random.default_rng(0))
    assert ms.ksd_test(x + 0.3, CIRCLE, rng=0).pvalue < 0.01


def test_data_that_were_read_bring_their_manifold_and_groups(tmp_path):
    x, labels = problems.replicates("circle", 30, 4, np.random.default_rng(0))
    pd.DataFrame({"angle": np.degrees(x) % 360, "site": labels}).sample(frac=1, random_state=0).to_csv(
        tmp_path / "a.csv", index=False
    )
    data = ms.read(tmp_path / "a.csv", "angles", columns="angle", units="degrees", groups="site")
    assert "30 groups" in calibration(data, CIRCLE)
    result = ms.mmd_test(data, data, rng=0)
    assert result.manifold == "Circle()" and "30 groups" in result.calibration
