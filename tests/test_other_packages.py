"""Every call that the page for users of other packages gives as ours runs."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import manifoldstein as ms

PAGE = (Path(__file__).parents[1] / "docs" / "other_packages.md").read_text("utf-8")
CALLS = sorted(set(re.findall(r"\| `([^`]*)` \|$", PAGE, re.MULTILINE)))


@pytest.fixture(scope="module")
def names():
    found = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), found)
    yield found
    plt.close("all")


@pytest.mark.parametrize("call", CALLS)
def test_a_call_in_the_tables_runs(call, names):
    seeded = re.sub(r"^(ms\.\w+_test\(.*)\)$", r"\1, rng=0)", call)
    assert eval(seeded, names) is not None


def test_a_halfwidth_of_ten_degrees_is_the_stated_concentration():
    turns = Rotation.from_rotvec([[0, 0, 0], [10, 0, 0]], degrees=True).as_matrix()
    for texture in ms.SymmetricFisher(np.eye(3), 23, "O"), ms.FibreTexture([0, 0, 1], [0, 0, 1], 45, "O"):
        peak, flank = texture.log_density(turns)
        assert np.exp(flank - peak) == pytest.approx(0.5, abs=0.01)
