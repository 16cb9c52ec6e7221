import io
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import manifoldstein as ms
from scripts import problems
from tests.cases import NAMES, all_models

PANELS = {"circle": 1, "T2": 1, "S1": 1, "S2": 1, "RP2": 1, "SO2": 1, "SO3": 4, "V32": 3}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def rendered(ax):
    ax.figure.savefig(io.BytesIO(), dpi=30)
    return ax


@pytest.mark.parametrize("name", NAMES)
def test_each_manifold_has_its_panels_or_bars(name):
    model = all_models(30)[name]
    result = pickle.loads(pickle.dumps(ms.fssd_test(model.sample(40, rng=0), model, rng=0)))
    ax = rendered(result.plot())
    assert len(ax.child_axes) == PANELS.get(name, 0)
    assert name in PANELS or len(ax.patches) == min(15, len(result.ranking))


@pytest.mark.parametrize("options", [{"kind": "criterion"}, {"kind": "null"}, {"stereonet": True}])
def test_other_pictures_draw_on_the_given_axes(options):
    model, ax = ms.VonMisesFisher([0, 0.6, 0.8], 3), plt.subplots()[1]
    assert rendered(ms.me_test(model.sample(60, rng=0), model, rng=0).plot(ax, **options)) is ax
    assert ax.child_axes or ax.patches


@pytest.mark.parametrize("n", [1000, 40_000])
def test_the_map_marks_the_bump(n):
    model, bump = problems.bumps()["S²"]
    result = ms.me_test(ms.Mixture([model, bump], [0.92, 0.08]).sample(n, rng=0), model, rng=0)
    (panel,) = result.maps.misfit
    assert panel.values.max() > panel.threshold and panel.nodes[panel.values.argmax()] @ bump.mu > 0.98
    assert len(pickle.dumps(result)) < 3e6


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_column_names_stay_text(columns):
    names = [rf"$\bad{index}$" for index in range(columns)]
    x, y = (
        pd.DataFrame(part, columns=names) for part in np.random.default_rng(0).normal(size=(2, 50, columns))
    )
    ax = rendered(ms.me_test(x, y, rng=0).plot())
    assert any(text.get_text() == names[0] for text in ax.findobj(plt.Text))


def test_locations_are_marked_only_where_the_text_says_so():
    model, bump = problems.bumps()["S²"]
    for share, least, most in ((1e-9, 0, 0), (0.15, 1, 4)):
        result = ms.me_test(ms.Mixture([model, bump], [1 - share, share]).sample(400, rng=0), model, rng=0)
        numbers = [text for text in result.plot().child_axes[0].texts if text.get_text().isdigit()]
        assert least <= len(numbers) == str(result).count(": too ") <= most


def test_a_location_result_on_crystal_orientations_has_pole_figures():
    model = ms.SymmetricFisher(np.eye(3), 10, "O")
    result = ms.fssd_test(model.sample(40, rng=0), model, rng=0)
    assert rendered(result.plot()).child_axes and np.isfinite(result.maps.misfit[0].values).all()
