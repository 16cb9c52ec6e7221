"""The page, as an HTML parser sees it."""

import base64
import hashlib
import io
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import manifoldstein as ms
from manifoldstein.cli import main
from manifoldstein.data.forms import form_named
from manifoldstein.plots.dials import in_units
from manifoldstein.report import page


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], {}
        self.feed(Path(path).read_text("utf-8"))
        self.text = " ".join(self.texts.values())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        tag = self.tags[-1][0] if self.tags else ""
        self.texts[tag] = self.texts.get(tag, "") + data

    def pictures(self):
        sources = [
            found["src"].removeprefix("data:image/png;base64,") for tag, found in self.tags if tag == "img"
        ]
        return [
            np.array(Image.open(io.BytesIO(base64.b64decode(source, validate=True)))) for source in sources
        ]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(space, form, *flags, header=""):
    rows = ms.from_points(ms.Uniform(space).sample(40, rng=1), form, units="degrees")
    np.savetxt("data.csv", rows, delimiter=",", header=header, comments="")
    flags = ["--as", form, "--units", "degrees", "--model", "uniform", *flags]
    assert main(["check", str(Path("data.csv").resolve()), *flags, "--report", "out.html"]) == 0
    return Page("out.html")


@pytest.mark.parametrize(
    ("space", "form", "count"),
    [
        (ms.Circle(), "axial-angles", 1),
        (ms.Sphere(2), "decinc", 1),
        (ms.Projective(2), "strike-dip", 1),
        (ms.SpecialOrthogonal(3), "euler-ZYX", 4),
        (ms.Sphere(5), "xyz", 0),
    ],
)
def test_the_page_holds_its_pictures_and_claims_no_proof(space, form, count):
    found = report(space, form)
    assert [picture.std() > 10 for picture in found.pictures()] == [True] * count
    assert not any("href" in attributes or tag == "script" for tag, attributes in found.tags)
    assert "do not refute the uniform law" in found.text and "may still be wrong" in found.text


def test_the_command_on_the_page_repeats_it(tmp_path):
    found, first = report(ms.Circle(), "angles"), Path("out.html").read_bytes()
    assert str(tmp_path) not in found.text
    assert hashlib.sha256(Path("data.csv").read_bytes()).hexdigest() in found.text
    Path("out.html").unlink()
    assert main(shlex.split(found.texts["kbd"])[1:]) == 0
    assert Path("out.html").read_bytes() == first


def test_the_file_s_text_stays_text():
    names = ["<b>wind</b> & {{ 1 }}", r"$\nosuch{$"]  # the second is no valid formula for matplotlib
    found = report(ms.Torus(2), "angles", "--columns", "1,2", header=",".join(names))
    assert all(name in found.text for name in names) and "b" not in dict(found.tags)
    assert len(found.pictures()) == 1


def test_a_failed_run_leaves_the_earlier_report(monkeypatch):
    def write_half(path, text, *_, **__):
        path.write_bytes(text[:100].encode())
        raise OSError(28, "No space left on device")

    Path("out.html").write_text("earlier")
    monkeypatch.setattr(page.Path, "write_text", write_half)
    for model in ("uniform", "watson"):  # one fails in writing, and the other before
        assert main(["check", "--example", "lavas", "--model", model, "--report", "out.html"]) == 2
        assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


def test_two_samples():
    assert main(["two-sample", "--example", "lavas", "--flip", "--dependence=none", "--report=out.html"]) == 0
    found = Page("out.html")
    assert "equal distributions, not equal means" in found.text and len(found.pictures()) == 2


def test_a_replaced_report_keeps_its_permissions_and_its_link():
    target = Path("private.html")
    target.touch(0o600)
    Path("out.html").symlink_to(target)
    assert "uniform" in report(ms.Circle(), "angles").text
    assert Path("out.html").is_symlink() and target.stat().st_mode & 0o777 == 0o600 and target.stat().st_size


@pytest.mark.parametrize(
    ("space", "expected"), [(ms.Circle(), {"0 h", "6 h", "18 h"}), (ms.Torus(2), {"12", "angle 1 (h)"})]
)
def test_pictures_are_in_the_file_s_units_and_need_no_tex(space, expected):
    result = ms.fssd_test(ms.Uniform(space).sample(40, rng=0), ms.Uniform(space), rng=0)
    with matplotlib.rc_context({"text.usetex": True}):
        for kind in ("null", "misfit"):
            figure = Figure()
            in_units(result.plot(figure.subplots(), kind=kind), form_named("angles", "hours"))
            figure.savefig(io.BytesIO())
            assert not any(text.get_usetex() for text in figure.findobj(Text))
    assert expected <= {text.get_text() for text in figure.findobj(Text)}


def test_a_series_that_is_too_short_gets_fits_and_a_picture(capsys):
    np.savetxt("data.csv", 100 + np.random.default_rng(0).normal(0, 0.02, 300).cumsum().cumsum())
    flags = ["--as", "angles", "--units", "degrees", "--model", "von-mises", "--report", "out.html"]
    assert main(["check", "data.csv", *flags]) == 0
    for text in (capsys.readouterr().out, Page("out.html").text):
        assert "cannot be tested" in text and "κ " in text and "refute" not in text
    assert [picture.std() > 10 for picture in Page("out.html").pictures()] == [True]


def test_the_caption_names_only_the_colours_that_are_drawn():
    angles = np.random.default_rng(0).uniform(0, 360, 400)
    np.savetxt("data.csv", angles[np.abs(angles - 100) > 12])
    flags = ["--as", "angles", "--units", "degrees", "--model", "uniform", "--report", "out.html"]
    assert main(["check", "data.csv", *flags]) == 0
    found = Page("out.html")
    red, _, blue = found.pictures()[0][..., :3].astype(int).T
    assert (blue > red + 60).any()
    assert "too few" in found.texts["td"] and "too many" not in found.texts["td"]
    assert "Blue ones" in found.texts["figcaption"] and "Red ones" not in found.texts["figcaption"]


def test_the_methods_cite_what_is_listed_and_list_what_is_cited():
    flags = ["--example", "lavas", "--flip", "--model", "fisher", "--model", "kent", "--report", "out.html"]
    assert main(["check", *flags]) == 0
    page_text = Path("out.html").read_text("utf-8")
    methods = re.search(r"<h2>Methods</h2>\n<p>(.*)</p>", page_text)[1]
    entries = re.findall(r'reference">([^(]+) \((\d{4})\)', page_text)
    assert {year for _, year in entries} == set(re.findall(r"\b(\d{4})[);]", methods))
    assert ("Kent", "1982") in entries and "133 observations of directions" in methods
    assert "rarer polarity were inverted" in methods and "by maximum likelihood" in methods


@pytest.mark.parametrize(
    ("command", "count"),
    [
        ("check --given speed --model regression", 5),
        ("check --length speed --model von-mises+gamma", 3),
        ("two-sample --by site --means", 1),
        ("symmetry", 2),
        ("independence --with speed", 2),
    ],
)
def test_every_subcommand_writes_a_page(command, count):
    rng = np.random.default_rng(0)
    rows = [rng.choice(["<i>", r"$\no{$", "_c"], 60), rng.normal(90, 30, 60), rng.gamma(3, 1, 60)]
    np.savetxt("data.csv", np.column_stack(rows), "%s", ",", header="site,dir,speed", comments="")
    flags = ["--as", "angles", "--units", "degrees", "--columns", "dir", "--report", "out.html"]
    assert main([*command.split(), "data.csv", *flags]) == 0
    found = Page("out.html")
    assert [picture.std() > 10 for picture in found.pictures()] == [True] * count
    assert "We analysed 60 observations" in found.text and "i" not in dict(found.tags)
