import json

import numpy as np
import pytest

import manifoldstein as ms
from manifoldstein.cli import main


def test_the_wind_example(capsys):
    wind = ms.load_wind()
    assert wind.shape == (331, 2) and wind.min() > 0
    assert main(["check", "--example", "wind"]) == 0
    output = capsys.readouterr().out
    assert "a series" in output and "rounding to 10°" in output
    assert f"p-value: {ms.ksd_test(wind, ms.BivariateVonMises, rng=0).pvalue:.3g}" in output


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        (ms.VonMises(1, 2), ["angles", "--units", "radians"]),
        (ms.VonMisesFisher([0, 0, 1], 2), ["xyz"]),
        (ms.Bingham(np.diag([1, 2, 3])), ["axes"]),
        (ms.MatrixFisher(np.eye(3)), ["matrix"]),
        (ms.Normal([0, 1], 2), ["euclidean"]),
    ],
)
def test_each_form_gives_python_s_result(model, flags, tmp_path, capsys):
    x, path = model.sample(40, rng=0), tmp_path / "data.csv"
    rows = x.reshape(40, -1)
    np.savetxt(path, rows, delimiter=",", header=",".join("abcdefghi"[: rows.shape[1]]), comments="")
    assert main(["check", str(path), "--json", "--as", *flags]) == 0
    (entry,) = json.loads(capsys.readouterr().out)["models"]
    expected = ms.ksd_test(x, type(model), rng=0)
    assert (entry["statistic"], entry["pvalue"]) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n10\nnorth\n", "Line 3 has 'north'"),
        ("a\n10,5\n", "Line 2 has 2 fields"),
        ("10\n20\n", "must name its columns"),
        ("", "must name its columns"),
        ("a\n", "Too few points"),
        ("a\n10\n999\n", "more than a full turn"),
        ("a\n0\n360\n", "calm"),
    ],
)
def test_bad_files_get_one_message(text, message, tmp_path, capsys):
    (path := tmp_path / "data.csv").write_text(text)
    assert main(["check", str(path), "--as", "angles", "--units", "degrees"]) == 2
    assert message in capsys.readouterr().err
