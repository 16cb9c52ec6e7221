"""The command, from its arguments to what it prints."""

import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

import manifoldstein as ms
from manifoldstein.cli import main
from manifoldstein.cli.catalogue import FAMILIES, usual_models
from tests.test_hard_files import FOLDER, IRON, QUARTZ, ctf

DEGREES = "--as angles --units degrees"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and gives its output."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status
        output, errors = capsys.readouterr()
        if status:
            assert errors.count("\n") == 1 and (not output or output.startswith("Read "))
            return errors
        return json.loads(output) if "--json" in line else " ".join(output.split())

    return run


def save(rows, header="", name="data.csv"):
    np.savetxt(name, rows, "%s", ",", header=header, comments="")


def bearings(mean, kappa, n, seed=0):
    return np.degrees(np.random.default_rng(seed).vonmises(np.radians(mean), kappa, n)) % 360


def directions(dec, inc, kappa, n, seed=0):
    (mean,) = ms.to_points([[dec, inc]], "decinc", units="degrees")
    return stats.vonmises_fisher(mean, kappa).rvs(n, random_state=seed)


def save_directions(x, name="data.csv"):
    save(ms.from_points(x, "decinc", units="degrees"), "dec,inc", name)


def test_the_usual_models_are_ranked_as_in_python(run):
    rotations = ms.IsotropicMatrixFisher(np.eye(3), 20).sample(30, rng=0)
    save(ms.from_points(rotations, "matrix"))
    found = run("check data.csv --as matrix --json")
    families = [
        ms.Uniform.family(manifold=ms.SpecialOrthogonal(3)),
        ms.IsotropicMatrixFisher,
        ms.MatrixFisher,
    ]
    expected = ms.compare(ms.read("data.csv", "matrix"), families, rng=0).rows
    assert found["n"] == 30 and found["models"][-1]["name"] == "uniform"
    assert [(entry["statistic"], entry["pvalue"]) for entry in found["models"]] == [
        pytest.approx((row.result.statistic, row.result.pvalue)) for row in expected
    ]


def test_the_fit_is_scipy_s_in_the_file_s_units_and_the_seed_decides(run):
    save(angles := bearings(300, 3, 40))
    line = f"check data.csv {DEGREES} --model von-mises --json"
    kappa, mean, _ = stats.vonmises.fit(np.radians(angles), fscale=1)
    found = run(line)
    assert found["models"][0]["parameters"] == pytest.approx({"mu": np.degrees(mean) % 360, "kappa": kappa})
    assert found == run(line) == run(f"{line} --seed 0") != run(f"{line} --seed 1")


@pytest.mark.parametrize(
    ("model", "form", "name", "key", "expected"),
    [
        (ms.VonMises(np.radians(320), 400), "axial-angles", "von-mises", "mu", 160),
        (ms.VonMisesFisher([0, -0.5, 0.75**0.5], 900), "latlon", "von-mises-fisher", "mu", [60, 270]),
        (ms.Watson([0, 0.5, -(0.75**0.5)], 900), "trend-plunge", "watson", "mu", [270, 60]),
        (ms.Watson([0, 0.5, -(0.75**0.5)], 900), "strike-dip", "bingham", "axes", [0, 30]),
        (ms.MatrixFisher(900 * np.eye(3)[[1, 2, 0]]), "rotvec", "matrix-fisher", "mode", [-120 / 3**0.5] * 3),
    ],
)
def test_parameters_come_back_in_the_file_s_form(run, model, form, name, key, expected):
    save(ms.from_points(model.sample(60, rng=0), form, units="degrees"))
    (entry,) = run(f"check data.csv --as {form} --units degrees --model {name} --json")["models"]
    found = entry["parameters"][key]
    gap = np.subtract(found[0] if key == "axes" else found, expected)
    assert_allclose((gap + 180) % 360 - 180, 0, atol=1.5)


def test_fixed_parameters_mixtures_and_own_models(run, tmp_path):
    save(np.random.default_rng(0).permutation(np.r_[bearings(40, 20, 40), bearings(200, 20, 20, seed=1)]))
    (tmp_path / "mine.py").write_text("import manifoldstein as ms\nflat = ms.Uniform(ms.Circle())\n")
    models = "--model von-mises:mu=90,kappa=2 --model mine.py:flat --model von-mises:components=2"
    mixture, *others = run(f"check data.csv {DEGREES} {models} --json")["models"]
    assert_allclose([part["mu"] for part in mixture["parameters"]["components"]], [40, 200], atol=6)
    assert {entry["name"]: entry["parameters"] for entry in others} == {
        "von-mises:mu=90,kappa=2": pytest.approx({"mu": 90, "kappa": 2}),
        "mine.py:flat": {},
    }
    assert mixture["pvalue"] > 0.01 > max(entry["pvalue"] for entry in others)


def test_a_bump_is_located_in_the_file_s_form(run):
    x = np.vstack([directions(0, 60, 6, 240), directions(250, 30, 300, 60)])
    save_directions(np.random.default_rng(0).permutation(x))
    first = run("check data.csv --as decinc --model von-mises-fisher --json")["locations"][0]
    assert_allclose(first["at"], [250, 30], atol=8)
    centre = ms.to_points([first["at"]], "decinc", units="degrees")[0]
    assert first["observed"] == np.sum(
        np.degrees(np.arccos((x @ centre).clip(-1, 1))) <= first["radius"] + 1e-6
    )
    assert first["z"] > 2 and first["ratio"] > 2 and first["observed"] > 2 * first["expected"]


def test_a_small_group_does_not_stop_the_others(run):
    save(np.column_stack([["few"] * 3 + ["many"] * 30, bearings(90, 2, 33)]), "site,dir")
    few, many = run(f"check data.csv {DEGREES} --by SITE --model von-mises --json")
    assert (few["group"], few["n"], few["models"]) == ("few", 3, []) and "Too few" in few["error"]
    assert (many["group"], many["n"], len(many["models"])) == ("many", 30, 1)


def test_two_samples_of_equal_means_can_differ(run):
    save(tight := bearings(90, 30, 60), name="a.csv")
    save(loose := bearings(90, 1, 60, seed=1), name="b.csv")
    output = run(f"two-sample a.csv b.csv {DEGREES}")
    assert "The two samples differ" in output and "equal distributions, not equal means" in output
    save(np.column_stack([["a"] * 60 + ["b"] * 60, np.r_[tight, loose]]), "site,dir")
    found = run(f"two-sample data.csv {DEGREES} --by site --json")
    expected = ms.mmd_test(np.radians(tight), np.radians(loose), manifold=ms.Circle(), rng=0)
    assert (found["n"], found["pvalue"]) == ([60, 60], pytest.approx(expected.pvalue))


def test_a_gap_drops_its_pair_and_shifts_no_other(run):
    before = bearings(0, 1, 40)
    after = (before + bearings(8, 2000, 40, seed=1)) % 360
    save(np.where(np.arange(40) == 2, np.nan, before), name="a.csv")
    save(np.where(np.arange(40) == 37, np.nan, after), name="b.csv")
    found = run(f"two-sample a.csv b.csv {DEGREES} --paired --json")
    x, y = (np.radians(np.delete(angles, [2, 37])) for angles in (before, after))
    expected = ms.mmd_test(x, y, manifold=ms.Circle(), paired=True, rng=0)
    assert found["n"] == [38, 38] and found["pvalue"] == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(("reversed_inc", "differ"), [(-50, False), (-25, True)])
def test_the_reversal_test(run, reversed_inc, differ):
    save_directions(np.vstack([directions(10, 50, 40, 35), directions(190, reversed_inc, 40, 25, seed=1)]))
    found = run("two-sample data.csv --as decinc --flip --json")
    assert found["n"] == [35, 25] and (found["pvalue"] < 0.05) == differ


def test_two_polarities_get_a_hint_until_they_are_flipped(run):
    save_directions(np.vstack([directions(10, 50, 40, 20), directions(190, -50, 40, 10, seed=1)]))
    line = "check data.csv --as decinc --model uniform"
    assert "two polarities" in run(line) and "two polarities" not in run(f"{line} --flip")


def test_each_group_is_flipped_about_its_own_axis(run):
    x = np.vstack([directions(0, 0, 50, 40), directions(90, 0, 50, 20), directions(270, 0, 50, 8, seed=1)])
    rows = np.column_stack([["a"] * 40 + ["b"] * 28, ms.from_points(x, "decinc", units="degrees")])
    save(rows, "site,dec,inc")
    _, second = run("check data.csv --as decinc --by site --flip --model von-mises-fisher --json")
    assert_allclose(second["models"][0]["parameters"]["mu"], [90, 0], atol=5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required"),
        ("check data.csv", "with --as"),
        ("check none.csv --as xyz", "none.csv: No such file"),
        ("check data.csv --as angles --units turns", "invalid choice"),
        ("check data.csv --as quaternion", "quaternion-wxyz"),
        (f"check data.csv {DEGREES} --model kent", "can be uniform, von-mises"),
        (f"check data.csv {DEGREES} --model von-mises:k=2", "no parameter 'k'"),
        (f"check data.csv {DEGREES} --model von-mises:kappa=2*3", "like kappa=2"),
        (f"check data.csv {DEGREES} --model von-mises:kappa=big", "no column 'big'"),
        (f"check data.csv {DEGREES} --model von-mises:kappa=-1", "at least 0"),
        (f"check data.csv {DEGREES} --model mine.py:other", "must set other"),
        (f"check data.csv {DEGREES} --model mine.py:model", r"mine.py, line 2: NameError"),
        (f"check data.csv {DEGREES} --flip", "--flip is for directions"),
        (f"check data.csv {DEGREES} --report data.csv", r"ends in \.html"),
        (f"check data.csv {DEGREES} --report none/a.html", "does not exist"),
        (f"two-sample data.csv {DEGREES}", "Give two files"),
        (f"two-sample data.csv data.csv {DEGREES} --paired --means", "not --means"),
        (f"check data.csv {DEGREES} --model regression", "--given COLS"),
        (f"symmetry data.csv {DEGREES} --axis 1,2", "a number for each"),
        (f"independence data.csv {DEGREES}", "required: --with"),
        (f"independence data.csv {DEGREES} --columns 1 --with 1", "on both sides"),
    ],
)
def test_bad_input_gets_one_line(run, tmp_path, line, message):
    save(bearings(90, 2, 20))
    (tmp_path / "mine.py").write_text(
        "import manifoldstein as ms\nmodel = ms.Model(ms.Circle(), lambda x: cos(x))"
    )
    assert re.search(message, run(line, status=2))


def test_the_advice_for_a_short_series_is_in_flags(run):
    save(100 + np.random.default_rng(0).normal(0, 0.02, 300).cumsum().cumsum())
    line = f"check data.csv {DEGREES} --model von-mises --json"
    assert re.search("pass --groups.* --dependence none", run(line)["untested"])
    assert run(f"{line} --dependence none")["models"][0]["pvalue"] > 0


def test_help_lists_every_model(capsys):
    with pytest.raises(SystemExit):
        main(["check", "--help"])
    assert set(FAMILIES) <= set(re.findall(r"[\w-]+", capsys.readouterr().out))
    assert all(hasattr(entry.kind, "family") for entry in FAMILIES.values())


def test_standard_input():
    command = [sys.executable, "-m", "manifoldstein", "check", "-", *DEGREES.split(), "--model", "uniform"]
    done = subprocess.run(
        command, input="\n".join(["N", "NE", "NNW", "W"] * 5), capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        "Read 20 rows of standard input" in done.stdout and "The data refute the uniform law" in done.stdout
    )


def test_what_was_read_is_printed_before_a_refusal(tmp_path, capsys):
    (path := tmp_path / "data.csv").write_text("bearing_deg,gust\n10,3\n20,4\n")
    assert main(["check", str(path), "--as", "angles"]) == 2
    output, errors = capsys.readouterr()
    assert "Columns: bearing_deg, as angles" in output and "Too few" in errors


def test_phases_and_tilt_corrections_are_tested_apart(run, tmp_path):
    angles = ms.from_points(ms.Uniform(ms.SpecialOrthogonal(3)).sample(41, rng=0), "bunge", units="degrees")
    rows = [f"{1 + (i == 0)} {i} 0 8 0 {a} {b} {c} 1 9 9" for i, (a, b, c) in enumerate(angles)]
    (tmp_path / "map.ctf").write_text(ctf([IRON, QUARTZ], rows))
    found = run("check map.ctf --model uniform --json")
    assert [(each["group"], each["n"]) for each in found] == [("phase 1 (Iron)", 40), ("phase 2 (Quartz)", 1)]
    rows = ms.from_points(directions(0, 60, 20, 40), "decinc", units="degrees")
    save(np.column_stack([rows, ["0", "100"] * 20]), "dec,inc,tilt_correction")
    found = run("check data.csv --as decinc --model uniform --json")
    assert [each["group"] for each in found] == ["tilt_correction=0", "tilt_correction=100"]


def test_times_are_fitted_and_fixed_in_hours(run):
    save(bearings(345, 30, 40) / 15, "onset")
    (entry,) = run("check data.csv --units hours --model von-mises --json")["models"]
    (fixed,) = run("check data.csv --units hours --model von-mises:mu=23 --json")["models"]
    assert entry["parameters"]["mu"] == pytest.approx(23, abs=0.35)
    assert fixed["parameters"] == pytest.approx({"mu": 23, "kappa": entry["parameters"]["kappa"]}, rel=0.2)


def test_printing_under_cp1252(tmp_path, monkeypatch):
    (path := tmp_path / "data.csv").write_text("風向\n" + "\n".join(map(str, bearings(90, 2, 20))), "utf-8")
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["check", str(path), *DEGREES.split(), "--model", "von-mises"]) == 0
    assert b"Columns: \\u98a8" in console.buffer.getvalue()


def test_counts_reach_the_fit_and_the_test(run):
    found = run(f"check {FOLDER / 'binned_counts.csv'} --as angles --model von-mises --model uniform --json")
    fitted, uniform = found["models"]
    assert found["n"] == 131 and uniform["pvalue"] < 0.001
    assert fitted["parameters"] == pytest.approx({"mu": 232.7, "kappa": 1.85}, abs=0.06)


def test_fisher_s_statistics_and_the_likelihood_follow_their_formulas(run):
    save_directions(x := directions(20, 50, 30, 25))
    found = run("check data.csv --as decinc --model fisher --json")
    (entry,), length = found["models"], np.linalg.norm(x.sum(axis=0))
    alpha = np.degrees(np.arccos(1 - (25 - length) / length * (20 ** (1 / 24) - 1)))
    likelihood = stats.vonmises_fisher(*stats.vonmises_fisher.fit(x)).logpdf(x).sum()
    assert (entry["label"], entry["estimator"]) == ("Fisher law", "maximum likelihood")
    assert_allclose([found["mean_resultant_length"], entry["k"]], [length / 25, 24 / (25 - length)])
    assert_allclose([entry["alpha95"], entry["log_likelihood"]], [alpha, likelihood], rtol=1e-6)
    assert entry["aic"] == pytest.approx(6 - 2 * likelihood)
    assert entry["confidence"]["mu"]["radius"] == pytest.approx(alpha, rel=0.1)


def test_the_verdict_speaks_the_reader_s_language(run):
    save_directions(x := directions(20, 50, 30, 30))
    dec, inc = ms.from_points([x.sum(axis=0) / np.linalg.norm(x.sum(axis=0))], "decinc", units="degrees")[0]
    output = run("check data.csv --as decinc --model fisher --model kent")
    assert f"mean declination {dec:.1f}°, inclination {inc:.1f}°" in output and "mu=" not in output
    assert "cannot tell the" in output and "would likely have shown" in output
    output = run("check data.csv --as decinc --model fisher:mu=[50,50],kappa=30")
    assert "refute the Fisher law with mean declination 50.0°" in output and "lies elsewhere" in output


def test_an_interval_is_in_the_file_s_units_and_may_cross_north(run):
    save(angles := bearings(0, 20, 100) / 15, "onset")
    line = "check data.csv --units hours --model von-mises"
    mean = run(f"{line} --json")["models"][0]["confidence"]["mu"]
    half = stats.t.ppf(0.975, 99) * stats.circstd(angles, 24) / 10
    assert mean["high"] - mean["low"] == pytest.approx(2 * half, rel=0.1)
    assert f"mean {mean['low'] % 24:.2f} h to {mean['high'] % 24:.2f} h" in run(line)


def test_a_verdict_that_rests_on_the_order_says_so(run):
    drift = signal.lfilter([0.3], [1, -0.95], np.random.default_rng(1).normal(size=400))
    save(np.degrees(0.3 * drift) + 100)
    line = f"check data.csv {DEGREES} --model wrapped-normal:mu=100,sigma=16.5"
    (entry,) = run(f"{line} --json")["models"]
    assert entry["pvalue_if_independent"] < 0.05 < entry["pvalue"]
    output = run(line)
    assert "rests on the order of the rows" in output and "would likely have shown" not in output


def test_notes_name_the_sample_the_units_and_the_flag(run):
    save(np.tile(bearings(90, 2, 30), 2), name="twice.csv")
    save(np.round(bearings(90, 8, 200) / 15), name="coarse.csv")
    notes = run(f"two-sample coarse.csv twice.csv {DEGREES} --json")["notes"]
    assert any(re.match("In twice.csv: 30 of the 60 .* --dependence none", note) for note in notes)
    (entry,) = run("check coarse.csv --units hours --model von-mises --json")["models"]
    assert any("1 hour" in note for note in entry["notes"])


def test_a_regression_on_a_periodic_column(run):
    rng = np.random.default_rng(0)
    phases = 2 * np.pi * (hours := rng.integers(0, 24, 120)) / 24
    angles = rng.vonmises(np.arctan2(4 * np.sin(phases), 5), np.hypot(4 * np.sin(phases), 5))
    save(np.column_stack([hours, np.degrees(angles)]), "hour,wd")
    regression, shared = run(f"check data.csv {DEGREES} --given hour:24 --json")["models"]
    expected = ms.Regression(ms.VonMises).fit(angles, np.column_stack([np.cos(phases), np.sin(phases)]))
    assert_allclose(regression["parameters"]["coefficients"], expected.coefficients, atol=1e-6)
    assert regression["pvalue"] > 0.05 and shared["pvalue"] < 0.001 and "hour" in shared["diagnosis"]


def test_parameters_from_columns_follow_their_rows_into_groups(run):
    means = ms.Uniform(ms.Sphere(2)).sample(160, rng=0)
    x = ms.VonMisesFisher.per_row(means, np.tile([50, 15], 80)).sample(rng=1)
    rows = [ms.from_points(points, "decinc", units="degrees") for points in (x, means)]
    rows[1][4] = np.nan
    save(np.column_stack([*rows, ["right", "bold"] * 80]), "dec,inc,d0,i0,maker")
    right, bold = run("check data.csv --as decinc --model fisher:mu=[d0,i0],kappa=50 --by maker --json")
    assert right["n"] == 79 and right["models"][0]["pvalue"] > 0.05
    assert bold["models"][0]["pvalue"] < 0.001


def test_three_samples_and_the_pairs_that_differ(run):
    angles = np.r_[bearings(0, 8, 25), bearings(0, 8, 25, seed=1), bearings(90, 8, 25, seed=2)]
    save(np.column_stack([np.repeat(["a", "b", "c"], 25), angles]), "site,dir")
    for flag in ("", "--means"):
        found = run(f"two-sample data.csv {DEGREES} --by site {flag} --json")
        assert [pair["samples"] for pair in found["pairs"] if pair["pvalue"] < 0.05] == [
            ["a", "c"],
            ["b", "c"],
        ]
    assert_allclose(np.ravel(found["means"]), stats.circmean(angles.reshape(3, 25), 360, axis=1))


@pytest.mark.parametrize(("reversed_inc", "grade"), [(-50, "B"), (-25, "negative")])
def test_the_reversal_test_has_an_angle_and_a_class(run, reversed_inc, grade):
    normal, reverse = directions(10, 50, 40, 35), directions(190, reversed_inc, 40, 25, seed=1)
    save_directions(np.vstack([normal, reverse]))
    found = run("two-sample data.csv --as decinc --flip --means --json")
    a, b = normal.sum(axis=0), -reverse.sum(axis=0)
    assert found["angle"] == pytest.approx(
        np.degrees(np.arccos(a @ b / np.linalg.norm(a) / np.linalg.norm(b)))
    )
    assert found["class"] == grade and (found["angle"] > found["critical_angle"]) == (grade == "negative")


def test_symmetry_about_an_axis_that_is_written_like_a_row(run):
    save_directions(directions(300, -40, 20, 60))
    line = "symmetry data.csv --as decinc --json"
    assert run(f"{line} --axis -60,-40")["pvalue"] > 0.05 and run(f"{line} --axis 300,-20")["pvalue"] < 0.01
    assert_allclose(run(line)["axis"], [300, -40], atol=8)


def test_independence_matches_rows_across_gaps(run):
    angles, noise = bearings(0, 1, 60), np.random.default_rng(3).normal(size=60)
    rows = np.column_stack([angles, np.cos(np.radians(angles)) + 0.2 * noise, noise])
    rows[3, 0] = rows[50, 1] = np.nan
    save(rows, "wd,speed,noise")
    found = run(f"independence data.csv {DEGREES} --with speed --json")
    assert found["n"] == 58 and found["pvalue"] < 0.001
    assert run(f"independence data.csv {DEGREES} --with noise --json")["pvalue"] > 0.05


@pytest.mark.parametrize(
    "command",
    [
        "check --model von-mises",
        "two-sample --by site",
        "two-sample --by site --means",
        "symmetry",
        "independence --with speed",
    ],
)
def test_counts_and_weights_reach_every_subcommand(run, command):
    rng, header = np.random.default_rng(0), "site,dir,speed,amount"
    rows = np.column_stack(
        [["a", "b"] * 30, bearings(90, 2, 60), rng.normal(size=60), rng.integers(1, 4, 60)]
    )
    save(rows, header)
    save(np.repeat(rows, rows[:, 3].astype(int), axis=0), header, "long.csv")

    def statistic(source):
        found = run(f"{command} {source} {DEGREES} --columns dir --dependence none --json")
        return found.get("models", [found])[0]["statistic"]

    assert statistic("data.csv --counts amount") == pytest.approx(statistic("long.csv"))
    assert statistic("data.csv --weights amount") != pytest.approx(statistic("data.csv"), rel=0.01)


def test_turns_with_step_lengths(run):
    steps = np.random.default_rng(1).gamma(3, 40, 80)
    save(np.column_stack([bearings(30, 2, 80), steps]), "turn,step")
    line = f"check data.csv {DEGREES} --columns turn --length step --model von-mises+gamma --json"
    turn, step = run(line)["models"][0]["parameters"]["factors"]
    shape, _, scale = stats.gamma.fit(steps, floc=0)
    assert turn["mu"] == pytest.approx(stats.circmean(bearings(30, 2, 80), 360))
    assert (step["a"], step["scale"]) == pytest.approx((shape, scale), rel=1e-3)
    save(np.column_stack([bearings(30, 2, 80), np.r_[0, steps[1:]]]), "turn,step")
    assert "--where 'step>0'" in run(line, status=2) and run(f"{line} --where step>0")["n"] == 79


def test_the_new_families_are_known_by_name(run):
    assert "watson:components=2" in usual_models(ms.Projective(2))
    assert "bivariate-wrapped-cauchy" in usual_models(ms.Torus(2))
    assert "fibre-texture" in usual_models(ms.SpecialOrthogonal(3, "O"))
    save(bearings(60, 3, 30))
    (entry,) = run(f"check data.csv {DEGREES} --model projected-normal:mean=[1,2],cov=1 --json")["models"]
    assert entry["parameters"]["mean"] == [1, 2]  # a vector, and no pair of angles
