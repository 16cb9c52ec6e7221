"""The command that reruns the papers, on a tiny setting."""

import matplotlib.pyplot as plt
import pytest

import manifoldstein as ms
from scripts import study
from scripts.studies import papers, papers_slopes
from scripts.studies import papers_two_sample as two_sample


def test_the_command_writes_the_series_values_and_a_figure(tmp_path, monkeypatch):
    (tmp_path / "figures").mkdir()
    page = tmp_path / "page.md"
    page.write_text("<!-- papers-efficiency -->\n<!-- end -->\n")
    monkeypatch.setattr(study, "DOCS", tmp_path)
    monkeypatch.setattr(papers, "KAPPAS", [1, 5, 20])
    monkeypatch.setattr("sys.argv", ["papers", "efficiency"])
    papers.main()
    first, second = (papers_slopes.circle_series(name, 5) for name in ("chart form", "order 2"))
    assert f"{first[0] / first[1].max() / (second[0] / second[1].max()):.4f}" in page.read_text("utf-8")
    assert plt.imread(tmp_path / "figures" / "efficiency.png").std() > 0.05


@pytest.mark.parametrize("name", two_sample.TESTS)
def test_each_two_sample_test_sees_a_shift_of_the_mean(name):
    p, q = (two_sample.gaussian(mean, 1, 2) for mean in (0, 1.5))
    result = ms.power(p, q, 400, tests={name: two_sample.TESTS[name]}, two_sample=True, trials=1, rng=0)
    assert result.pvalues.max() < two_sample.ALPHA
