"""The map of the misfit."""

import io
import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.transform import Rotation

import manifoldstein as ms
from manifoldstein.nulls.counts import root_deviance
from scripts import problems
from scripts.studies import maps
from tests.cases import NAMES, all_models, assert_level, pvalues

SPHERE = maps.SPHERE
DISTANCES = {
    "S²": lambda x, place: np.arccos(np.clip(x @ place, -1, 1)),
    "T²": lambda x, place: np.linalg.norm(np.angle(np.exp(1j * (x - place))), axis=1),
    "SO(3)": lambda x, place: Rotation.from_matrix(x @ place.T).magnitude(),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts(ax):
    ax.figure.savefig(io.BytesIO(), dpi=20)
    return [text.get_text() for text in ax.findobj(plt.Text)]


def test_the_score_is_the_root_of_the_g_test():
    expected = stats.chi2_contingency([[1, 29], [700, 2300]], False, "log-likelihood").statistic
    assert root_deviance(np.array(1), np.array(701), 30, 3000) == pytest.approx(-np.sqrt(expected))


@pytest.mark.parametrize(("name", "kind"), [("S²", "empty band"), ("T²", "ridge"), ("SO(3)", "bump")])
def test_a_planted_misfit_is_found_and_its_counts_can_be_checked(name, kind):
    (x, shows), model = maps.planted(name, kind, 1500, np.random.default_rng(0)), problems.bumps()[name][0]
    regions, draws = ms.misfit_map(x, model, rng=0).regions, model.sample(60_000, rng=1)
    assert any(map(shows, regions))
    assert [each.pvalue for each in regions] == sorted(each.pvalue for each in regions)
    for region in regions:
        observed, drawn = (np.sum(DISTANCES[name](z, region.location) <= region.radius) for z in (x, draws))
        assert region.observed == observed and region.excess == (observed > region.expected)
        assert region.expected == pytest.approx(
            drawn / 40, abs=4 * np.sqrt(drawn / 40 * (1 / 40 + 1 / 24)) + 0.1
        )


@pytest.mark.parametrize("name", NAMES)
def test_every_manifold_gives_regions_that_pickle_and_draw(name):
    model = all_models(2)[name]
    pool = model.manifold.pack(model.sample(600, rng=0))
    half = model.manifold.embed(pool)[:, 0] > np.median(model.manifold.embed(pool)[:, 0])
    result = ms.misfit_map(model.manifold.unpack(pool[half][:150]), model, rng=0)
    assert result.pvalue < 0.01
    stored = pickle.loads(pickle.dumps(result))
    assert json.dumps(stored.to_dict()) == json.dumps(result.to_dict()) and "region 1: too" in str(stored)
    assert {"1", "region 1"} & set(texts(stored.plot()))


@pytest.mark.parametrize("case", ["S², fitted, n = 50", "R², log-normal weights, n = 250"])
def test_level(case):
    assert_level(pvalues(maps.TRUE[case], 40))


def test_rounded_points_are_counted_as_recorded_in_balls_no_narrower_than_a_cell():
    model = ms.VonMises(0, 1)
    x = problems.rounded(ms.Mixture([model, ms.VonMises(2, 900)], [0.8, 0.2]).sample(400, rng=0), 20)
    region = ms.misfit_map(x, model, rng=0).regions[0]
    assert region.excess and region.radius > np.radians(9)
    assert region.observed == np.sum(np.cos(x - region.location) >= np.cos(region.radius))


def test_samples_of_two_values_are_compared():
    x, y = np.repeat([0, 1], [30, 5]), np.repeat([0, 1], [10, 30])
    regions = ms.misfit_map(x, y, dependence="none", rng=0).regions
    assert {(each.observed, each.excess) for each in regions} == {(30, True), (5, False)}


def test_a_column_s_unit_does_not_matter():
    x, y = np.random.default_rng(0).normal(size=(2, 200, 2))
    x[:40] = 0.1 * x[:40] + 1
    plain, changed = (ms.misfit_map(x * unit, y * unit, rng=0) for unit in ([1, 1], [1e4, 1e-3]))
    assert [each.observed for each in plain.regions] == [each.observed for each in changed.regions]
    region = changed.regions[0]
    assert_allclose(region.location / [1e4, 1e-3], plain.regions[0].location)
    near = np.linalg.norm((x * [1e4, 1e-3] - region.location) / changed.scales, axis=1) <= region.radius
    assert region.observed == near.sum()


def test_pairing_finds_a_shift_that_is_small_beside_the_spread():
    x, noise = np.random.default_rng(0).normal(size=(2, 400, 2))
    y = x + 0.12 + 0.02 * noise
    assert ms.misfit_map(x, y, paired=True, rng=0).regions and not ms.misfit_map(x, y, rng=0).regions
    assert ms.misfit_map(x, x, paired=True, rng=0).pvalue == 1


def test_a_true_model_s_picture_marks_nothing_and_shows_both_samples():
    result = ms.misfit_map(
        SPHERE.sample(50, rng=0), SPHERE.sample(70, rng=1), manifold=SPHERE.manifold, rng=0
    )
    ax = result.plot()
    assert not result.regions and "1" not in texts(ax) and "no region is significant at 5%" in texts(ax)
    assert {50, 70} <= {len(each.get_offsets()) for each in ax.child_axes[0].collections}


def test_a_torus_is_centred_on_its_data():
    model = ms.BivariateVonMises([np.pi, 0], [3, 3], 0)
    (inner,) = ms.misfit_map(model.sample(200, rng=0), model, rng=0).plot().child_axes
    centre = np.radians([np.mean(inner.get_xlim()), np.mean(inner.get_ylim())])
    assert (np.cos(centre - [np.pi, 0]) > 0.8).all()


def test_pole_figures_name_the_sample_s_axes():
    space = ms.SpecialOrthogonal(3, symmetry="O")
    result = ms.misfit_map(ms.MatrixFisher(20 * np.eye(3)).sample(40, rng=0), ms.Uniform(space), rng=0)
    assert result.regions[0].excess and {"X", "Y", "Z"} <= set(texts(result.plot()))


def test_density_ranks_follow_the_closed_form_and_leave_the_band():
    x = np.random.default_rng(0).normal(0, 0.75, (300, 2))
    result = ms.misfit_map(x, maps.PLANE, rng=0)
    curve = result.ranks
    # In the plane a point's rank is exp(-r²/2), so a share u^(1/σ²) of the ranks is below u.
    assert_allclose(curve.observed, curve.expected ** (1 / 0.75**2), atol=1.63 / np.sqrt(300))
    assert curve.pvalue < 0.01 and "outside the band" in texts(result.plot(kind="qq"))
    # Kolmogorov's half width is 1.36/√n. A band of equal precision is a little wider in the middle.
    assert 1.3 < np.max(curve.high - curve.low) / 2 * np.sqrt(300) < 1.8


def test_a_fit_narrows_the_band_of_density_ranks():
    x = SPHERE.sample(200, rng=0)
    given, fitted = (ms.misfit_map(x, other, rng=0).ranks for other in (SPHERE, ms.VonMisesFisher))
    assert np.mean(fitted.high - fitted.low) < 0.9 * np.mean(given.high - given.low)


def test_what_cannot_be_drawn_is_named():
    result = ms.misfit_map(SPHERE.sample(20, rng=0), ms.Uniform(SPHERE.manifold), rng=0)
    with pytest.raises(ValueError, match="not uniform"):
        result.plot(kind="qq")
    with pytest.raises(ValueError, match="kind must be"):
        result.plot(kind="ranking")
