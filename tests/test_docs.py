"""The Python in the README, the docs and the tutorials runs, and says what the text says."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
CLAIMS = {
    "README.md": "wind.shape == (331, 2) and result.pvalue < 0.01",
    "docs/research.md": "round(float(ratio), 4) == 2.0528 and 100 < study.sample_size()['plain'].n < 400",
    "docs/spaces.md": "ignored.pvalue < 1e-6 and min(allowed.pvalue, cut.pvalue) > 0.05",
    "docs/models.md": "np.allclose(model.score([1.0, 2.0]), same.score([1.0, 2.0]))",
    "docs/files.md": "round(lines[0, 2], 4) == 0.1736",
    "docs/ksd.md": "len(result.components) > 7 and len(plain.components) == 1",
    "docs/locations.md": "result.excess[0] and result.locations[0] @ [0.6, 0, 0.8] > 0.98",
    "tutorials/palaeomagnetism.md": "result.pvalue < 0.01 and ranking.rows[0].name == 'mixture'"
    " and [row.result.pvalue > 0.05 for row in ranking.rows] == [True, False, False]",
    "tutorials/rotations.md": "[row.result.pvalue > 0.05 for row in ranking.rows] == [True, False]"
    " and ranking.rows[0].name == 'MatrixFisher' and result.pvalue < 0.01",
    "tutorials/two_samples.md": "local.excess[0] and local.locations[0] @ patch.mu > 0.98"
    " and repeating.pvalue < 0.01 and wide.ranking[0][0] == 'c7'",
    "tutorials/wind.md": "result.pvalue < 0.01 and result.effect.low > 0.4"
    " and ranking.rows[0].name == 'CosineVonMises' and ranking.rows[0].result.pvalue < 0.05",
    "tutorials/own_density.md": "ms.ksd_test(x, ms.VonMisesFisher, rng=0).pvalue < 0.01",
}


@pytest.mark.parametrize("page", CLAIMS)
def test_page(page):
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)), names)
    plt.close("all")
    assert eval(CLAIMS[page], names)
