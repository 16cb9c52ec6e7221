"""The Python in the README, the docs and the tutorials runs, and says what the text says."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
CLAIMS = {
    "README.md": "wind.shape == (331, 2) and result.pvalue < 0.01",
    "docs/research.md": "round(float(ratio), 4) == 2.0528 and 100 < study.sample_size()['plain'].n < 400",
    "docs/spaces.md": "ignored.pvalue < 1e-6 and min(allowed.pvalue, cut.pvalue) > 0.05 > whole.pvalue",
    "docs/other_packages.md": "result.pvalue < 0.05 and len(grains) == 60",
    "docs/large.md": "result.n == 40_000 and result.pvalue > 0.05",
    "docs/models.md": "np.allclose(model.score([1.0, 2.0]), same.score([1.0, 2.0]))",
    "docs/files.md": "round(lines[0, 2], 4) == 0.1736",
    "docs/ksd.md": "len(result.components) > 7 and len(plain.components) == 1",
    "docs/locations.md": "result.excess[0] and result.locations[0] @ [0.6, 0, 0.8] > 0.98",
    "tutorials/palaeomagnetism.md": "result.pvalue < 0.01 and ranking.rows[0].name == 'mixture'"
    " and [row.result.pvalue > 0.05 for row in ranking.rows] == [True, False, False]"
    " and where.regions[0].excess and where.regions[0].location @ fisher.mu > 0.99"
    " and min(means.pvalue, whole.pvalue) > 0.05",
    "tutorials/rotations.md": "[row.result.pvalue > 0.05 for row in ranking.rows] == [True, False]"
    " and ranking.rows[0].name == 'MatrixFisher' and result.pvalue < 0.01 and mended.pvalue > 0.05"
    " and np.allclose(spreads, [10, 4, 4], rtol=0.1) and abs(mixture.weights.min() - 0.2) < 0.05"
    " and all(r.excess == (min(abs(p - 10), abs(p - 40)) < 8) for r, p in zip(where.regions, pitches))",
    "tutorials/two_samples.md": "local.excess[0] and local.locations[0] @ patch.mu > 0.98"
    " and repeating.pvalue < 0.01 and wide.ranking[0][0] == 'c7'",
    "tutorials/wind.md": "result.pvalue < 0.01 and result.effect.low > 0.4"
    " and ranking.rows[0].name == 'CosineVonMises' and ranking.rows[0].result.pvalue < 0.05"
    " and all(r.excess == (np.cos(r.location[0] - r.location[1]) > 0.5) for r in where.regions)"
    " and change.pvalue < 0.05 and change.z_scores[0] > 2 and 145 < np.degrees(change.locations[0]) < 170",
    "tutorials/own_density.md": "max(circular.pvalue, wrong) < 0.01"
    " and min(true.pvalue, fitted.pvalue, right) > 0.05",
    "tutorials/own_operator.md": "max(result.pvalue, crowded) < 0.05 < even and efficiency.value < 1",
    "docs/confidence.md": "result['mu'].semi_axes[0] > 2 * result['mu'].semi_axes[1] and edge.shape[1] == 3",
    "docs/means.md": "result.reversal_class == 'B' and [p.pvalue < 0.01 for p in several.pairs] == [0, 1, 1]",
    "docs/symmetry.md": "result.pvalue < 0.01 and result.axis[2] > 0.99",
    "docs/independence.md": "result.pvalue < 0.01",
    "docs/rows.md": "result.kind == 'spread' and 'hour' in result.diagnosis",
    "docs/frameworks.md": "result.pvalue > 0.01 and ranking.rows[0].name == 'generated'",
    "tutorials/wind_regression.md": "result.kind == 'shape' and ranking.rows[0].name == 'regression'",
    "tutorials/pose_calibration.md": "'occlusion' in result.diagnosis and sampled.kind == 'bias'"
    " and ranking.rows[0].result.pvalue > 0.01",
}


@pytest.mark.parametrize("page", CLAIMS)
def test_page(page):
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)), names)
    plt.close("all")
    assert eval(CLAIMS[page], names)
