"""Files as people save them give the clean file's points, or a message that names the cause."""

import csv
import gzip
import io
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import manifoldstein as ms
from manifoldstein.io import source

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
SITES = ["Côte Nord", "Åland, west", 'the "Hill"', "NA", "a;b"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "data"

    def read(content, form="euclidean", **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ms.read(path, form, **options)

    return read


@st.composite
def saved_files(draw):
    """The bytes of a file, and the values that it holds in full rows."""

    def pick(*choices):
        return draw(st.sampled_from(choices))

    rng = np.random.default_rng(draw(st.integers(0, 999)))
    values = rng.uniform([1, -89], [359, 89], (pick(6, 25), 2)).round(pick(1, 2))
    separator = pick(",", ";", "\t", "|", "aligned")
    decimal = pick(".", ",") if separator in ";\t" else "."
    style = pick("{}", "{:+}", "{:.4e}", "{:.2f}°", " {} ")
    rows = [[style.format(value).replace(".", decimal) for value in row] for row in values]
    if pick(False, True):
        rows[3][pick(0, 1)] = pick("NA", "n/a", "NaN", "#N/A", "-", *[""] * (separator != "aligned"))
        values = np.delete(values, 3, axis=0)
    header = pick([], [["dec", "inc"]], [["Dec (°)", "INC (°)"]], [["D", "I"], ["deg", "deg"]])
    if pick(False, True):
        place = pick(0, 2)
        header = [[*row[:place], "site", *row[place:]] for row in header]
        rows = [[*row[:place], SITES[i % len(SITES)], *row[place:]] for i, row in enumerate(rows)]
    if separator == "aligned":
        lines = ["".join(f"{cell.strip():>16}" for cell in row) for row in header + rows]
    else:
        text = io.StringIO()
        quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
        csv.writer(text, delimiter=separator, quoting=quoting).writerows(header + rows)
        lines = [line + end for end in [pick("", separator)] for line in text.getvalue().splitlines()]
    lines[-2:-2] = pick([], [""], ["  "], ["# checked, 3 May"])
    above = pick(
        [], ["Lavas of Tenerife"], ["# dec, inc of 12 sites", "# 2024"], ["Survey of 2024", "Sites: 25", ""]
    )
    text = pick("\n", "\r\n", "\r").join(above + lines + pick([], [""], ["", "", ""]))
    return text.encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")), values


@seeded
@given(saved_files())
def test_a_saved_file_gives_its_values(read, saved):
    content, values = saved
    data = read(content, "decinc", units="degrees")
    assert_allclose(data.express(data.points), values, atol=1e-9)


@seeded
@given(saved_files(), st.integers(0, 10**6), st.integers(0, 9), st.sampled_from([*'",;\t\n #x9.-\0é', ""]))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(read, saved, place, length, insert):
    content, values = saved
    place %= len(content)
    try:
        data = read(content[:place] + insert.encode() + content[place + length :], "decinc", units="degrees")
    except ValueError as error:
        assert type(error) is ValueError and str(error).endswith(".")
    else:
        # The damage touches two rows at most, and the others must be there and be right.
        gaps = np.abs(data.express(data.points)[:, None] - values).max(axis=2)
        assert (gaps.min(axis=0) < 1e-9).sum() >= len(values) - 2


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [
        ("wind\nN\nnne\nSouth-West\nW\n", "angles", [[0], [22.5], [225], [270]]),
        ("N\nNE\nE\n", "angles", [[0], [45], [90]]),
        ("strike,dip\nN30E,10\nS45W,20\n", "strike-dip", [[30, 10], [225, 20]]),
        ("lon,lat\n151°12′E,33°52′30″S\n70.5 W,12 N\n", "latlon", [[-33.875, 151.2], [12, -70.5]]),
        ("lat,NS,lon (°W)\n45,S,10\n46,N,11\n", "latlon", [[-45, -10], [46, -11]]),
        ("# dec 2 sites\n357,5°\t24,5°\n150,5°\t10,5°\n", "decinc", [[357.5, 24.5], [150.5, 10.5]]),
        ("Survey of 2024\nSites: 2\n\n10\t20\tA\n30\t40\tB\n", "decinc", [[10, 20], [30, 40]]),
        ("x,y\n10,45\n20,46\n", "latlon", [[45, 10], [46, 20]]),
        ("angle\n12,5\n200,25\n", "angles", [[12.5], [200.25]]),
        ("sep=;\ndec;inc\n10,5;−20\n30;40,5\n", "decinc", [[10.5, -20], [30, 40.5]]),
        (",dec,inc\n0,10,20\n1,30,40\n", "decinc", [[10, 20], [30, 40]]),
        ("site,dec,inc\nA,10,20\nB,30,40\nMean,20,30\n", "decinc", [[10, 20], [30, 40]]),
        ("# time x y\n1.5 -20 30\n2.5 40 -50\n", "euclidean", [[1.5, -20, 30], [2.5, 40, -50]]),
        ("qx,qy,qz,qw\n0.6,0,0,0.8\n", "quaternion-wxyz", [[0.8, 0.6, 0, 0]]),
        ('note,dec,inc\n"two\nlines",10,20\nx,30,40\n', "decinc", [[10, 20], [30, 40]]),
    ],
)
def test_typed_cells(read, text, form, expected):
    data = read(text, form, units="degrees")
    assert_allclose(data.express(data.points), expected, atol=1e-9)


DEGREES = {"form": "angles", "units": "degrees"}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a\n1\n2\n", {"form": "angles"}, "--units degrees or --units radians"),
        ("a_rad\n1\n2\n", DEGREES, "the file says radians"),
        ("a\n10\n200\n", {"form": "angles", "units": "radians"}, "Line 2 .*more than a full turn"),
        ("a\n10\n\n999\n", DEGREES, "Line 4 has 999.*--missing=999"),
        ("a\n10\n200\n-99\n", DEGREES, "Line 4 has -99.*--missing=-99"),
        ("a\n360\n0\n10\n", DEGREES, "Line 3 .*calm.*--missing 0.*--zero-is-north"),
        ("a\n10\nVRB\n20\n", DEGREES, "Line 3 has 'VRB'.*--missing"),
        ("wind\ncalm\nN\nNE\nE\n", DEGREES, "Line 2 has 'calm'"),
        ("date,wind\n2024-01-01,still\n2024-01-02,10\n2024-01-03,20\n", DEGREES, "Line 2 has 'still'"),
        ("x,y\n3,4\n-999,-999\n5,1\n", {"form": "xyz"}, "Line 3 .*--missing=-999"),
        ("lat,lon W\n10,-20\n", {"form": "latlon"}, "longitude -20, and says west too"),
        ("10 20\n120 30\n130 40\n", {"form": "latlon"}, "Line 2 has the latitude 120.*--columns"),
        ("Lava flows\n10 20\n30 40\n", {"form": "decinc"}, "The file has: Lava, flows"),
        ("lon,lat\n10,20\n", {"form": "latlon", "columns": "lon,lat"}, "'lon' would be read as the latitude"),
        ("dipdir,dip\n10,20\n", {"form": "strike-dip"}, "'dipdir' would be read as the strike"),
        ("roll,pitch,yaw\n1,2,3\n", {"form": "euler-ZYX", "columns": "1..3"}, "about z.*--columns yaw,pitch"),
        ("10,20,30\n", {"form": "bunge"}, "--symmetry"),
        ("ff,dd\n10,3\n20,4\n", DEGREES, "--columns"),
        ("12,5\n200,25\n", DEGREES, "decimal comma.*--separator"),
        ("dec,inc\n10,5,20,5\n30,5,40,5\n", {}, "names 2 columns, but line 2 has 4"),
        ("a,b\n1,2\n3\n4,5\n6,7\n", {}, "Line 3 has 1 field"),
        ("a,b\n1,2\n3,4,5\n4,5\n6,7\n", {}, "Line 3 has 3 field"),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,z\n7,8,w"\n9,0,v\n', {}, "Line 3 opens a quote"),
        ('"  1.5  2.5  a\n  3.5  4.5  b"\n  5.5  6.5  c d\n  7.5  8.5  e\n', {}, "Line 1 opens a quote"),
        ('a,b\n"1,250",2\n"3,500",4\n', {}, "decimals or for thousands"),
        ("a,b\n1 250,2\n3 500,4\n", {}, "like '1 250'.*--columns"),
        ("a,b\n1,2\n", {"columns": "c"}, "no column 'c'. Its columns are: a, b"),
        ("a,a\n1,2\n", {"columns": "a"}, "by its number"),
        ("site,a\nx,1\n", {"where": "site=y"}, "never has 'y'. It has: 'x'"),
        ("a\n1\n", {"where": "a>5"}, "No rows are left: 1 not a>5"),
        ("a,b\n", {}, "no rows of numbers"),
        ("", {}, "empty"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\xc8\0\0\x01", {}, "no readable .*gz"),
        (b"PK\x03\x04 and no more", {}, "no readable xlsx"),
        ("é,b\n1,2\n", {"encoding": "ascii-7"}, "--encoding"),
        (b"\xe9,b\n1,2\n", {"encoding": "utf-8"}, "--encoding"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_refused(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("row", "message"), [("3,4,5", "3 field"), ("3", "1 field"), ("3,x", "'x'"), ('3,"4', "quote")]
)
def test_a_fault_is_found_where_pandas_starts_a_new_chunk(read, row, message):
    with pytest.raises(ValueError, match=f"Line {2**18 + 2} .*{message}"):
        read("a,b\n" + "1.5,2\n" * 2**18 + row + "\n5,6\n")


def test_limits(read, monkeypatch):
    with pytest.raises(ValueError, match="20001 columns, and the limit is 20000"):
        read(("1.5," * source.MOST_COLUMNS + "1\n") * 3)
    with pytest.raises(ValueError, match="Line 2 is longer than the limit"):
        read("a\n" + "1" * (source.MOST_LINE + 1))
    monkeypatch.setattr(source, "MOST_BYTES", 100)
    with pytest.raises(ValueError, match="more than the limit"):
        read("1\n" * 51)


def test_rows_are_selected_counted_and_labelled(read):
    text = "Site,Flow,dir,depth\nNA,1,10,5\nb,1,999,5\n\nB,2,30,5\nc,1,40,5\nb,2,50,80\n,1,60,5\nb,3,70,5\n"
    data = read(
        text,
        columns=[3],
        where=["site!=C", "depth<70"],
        by="site",
        groups="site,flow",
        missing=999,
        **DEGREES,
    )
    assert data.left_out == {
        "empty or commented out": 1,
        "not site!=C": 1,
        "not depth<70": 1,
        "without a label": 1,
        "with a missing value": 1,
    }
    parts = data.split()
    assert {label: np.degrees(part).round().tolist() for label, part in parts.items()} == {
        "NA": [10],
        "b": [30, 70],
    }
    assert parts["b"].groups.tolist() == ["b, 2", "b, 3"]
    assert "Columns: dir, as angles" in str(data) and "in degrees" in str(data)


@pytest.mark.parametrize(
    ("name", "encoding"), [("склонение", "cp1251"), ("風の向き", "cp932"), ("Łódź", "utf-16-be")]
)
def test_names_in_other_scripts(read, name, encoding):
    assert read((f"{name}\n" + "1.5\n2.5\n" * 9).encode(encoding)).names == (name,)


def test_a_workbook(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("Data")
    for row in [["Lavas"], [], [None, "dec", "inc"], [None, 10.5, -20], [None, "30", 40], [None, 50, "#N/A"]]:
        sheet.append(row)
    book.save(file)
    data = read(file.getvalue(), "decinc", sheet="data")
    assert_allclose(data.express(data.points), [[10.5, -20], [30, 40]])
    with pytest.raises(ValueError, match=r"--sheet\. The workbook has: Sheet, Data"):
        read(file.getvalue(), "decinc")


@pytest.mark.parametrize(
    ("space", "form"), [(ms.SpecialOrthogonal(3), "matrix"), (ms.Stiefel(3, 2), "frame")]
)
def test_an_array(read, space, form):
    x, file = ms.Uniform(space).sample(9, rng=0), io.BytesIO()
    np.save(file, x)
    assert_allclose(read(file.getvalue(), form).points, x, atol=1e-12)


def test_the_rarer_polarity_is_inverted(read):
    data = read("10 50\n185 -55\n20 60\n", "decinc", flip=True)
    assert_allclose(data.express(data.points), [[10, 50], [5, 55], [20, 60]])


def test_the_shipped_tables_are_read_as_numpy_reads_them():
    folder = Path(ms.io.__file__).parent
    wind = np.loadtxt(folder / "jfk_wind_2013.csv", delimiter=",", skiprows=1, usecols=(1, 2))
    lavas = np.loadtxt(folder / "mcmurdo_lavas.csv", delimiter=",", skiprows=4, usecols=2)
    assert_allclose(ms.load_wind(), np.radians(wind))
    assert_allclose(ms.load_lavas()[:, 2], np.sin(np.radians(lavas)))


def workbook(rows, prepare=lambda sheet: None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    prepare(book.active)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("day=2031-01-31", [1, 2]),
        ("day!=2031-01-31", [3]),
        ("day=2031-02", [3]),
        ("day<=2031-01-31", [1, 2]),
        ("day>=2031-01-31T00:00", [1, 2, 3]),
        ("day>2031-01-31 06:00", [2, 3]),
    ],
)
def test_a_workbook_s_dates_compare_as_dates(read, where, kept):
    days = [datetime(2031, 1, 31), datetime(2031, 1, 31, 18), datetime(2031, 2, 1)]
    content = workbook([["day", "value"], *zip(days, [1, 2, 3], strict=True)])
    assert read(content, where=where).points.ravel().tolist() == kept


def test_a_workbook_s_formulas_merged_labels_and_hidden_rows(read):
    def prepare(sheet):
        sheet.merge_cells("A2:A4")
        sheet.row_dimensions[3].hidden = True

    rows = [["site", "value"], ["A", 5], [None, 7], [None, 6], ["B", 9]]
    data = read(workbook(rows, prepare), by="site")
    assert {label: len(part) for label, part in data.split().items()} == {"A": 3, "B": 1}
    assert "1 hidden rows" in str(data)
    with pytest.raises(ValueError, match=r"B6 .* formula with no stored value"):
        read(workbook([*rows, [None, "=B5+1"]]))


def test_labels_are_compared_as_text(read):
    text = "site,key,value\n1.1,1234567890123456789,1\n1.10,1234567890123456790,2\n"
    for where, kept in [
        ("site=1.1", [1]),
        ("site!=1.1", [2]),
        ("key=1234567890123456790", [2]),
        ("site<2", [1, 2]),
    ]:
        assert read(text, columns="value", where=where).points.ravel().tolist() == kept


@pytest.mark.parametrize(
    ("text", "options", "steps", "rounding"),
    [
        ("dec,inc\n10,50.25\n200,-3.5\n", {"form": "decinc"}, [1, 0.01], "nearest"),
        ("lat,lon\n10°30',50°1'\n20°7',3°2'\n", {"form": "latlon"}, [1 / 60, 1 / 60], "nearest"),
        ("time\n06:31\n07:00\n", {"form": "angles"}, [1 / 60], "floor"),
        ("date\n2031-03-01\n2032-12-31\n", {"form": None, "period": "year"}, [1], "floor"),
        (f"a\n{np.pi}\n1\n", {}, [0], "nearest"),
        ("a,b\n10,20\n", {"resolution": "10,5", "rounding": "floor"}, [10, 5], "floor"),
    ],
)
def test_the_notation_rounds_the_points_to_themselves(read, text, options, steps, rounding):
    data = read(text, **options)
    notation = data.notation
    assert_allclose(notation.steps, steps)
    assert (notation.rounding, notation.stated) == (rounding, "resolution" in options)
    values = notation.form.write(data.points)
    rounded = np.round(values / steps) * steps if all(steps) else values
    assert_allclose(notation.form.to_points(rounded), data.points, atol=1e-12)


def test_what_is_known_of_each_row_stays_with_it(read):
    text = "site,dir,k,speed\nA,10,2,0\nB,20,3,5\nA,30,4,NA\nA,0,1,1\nA,40,5,7\n"
    part = read(text, by="site", counts="k", given="speed", missing=0, **DEGREES).split()["A"]
    assert (part.counts.tolist(), part.given.tolist(), part.given_names) == ([2, 5], [[0], [7]], ("speed",))
    assert read(text, weights="k", **DEGREES).take([1, 4]).weights.tolist() == [3, 5]


@pytest.mark.parametrize(
    "text",
    [
        "id,place\n1,a\n2,b\n",
        "k,place\n" + "".join(f"{100 + i},a\n" for i in range(9)),
        "date,speed\n2031-01-01,3\n2031-01-02,4\n",
        "time,temp\n06:00,3\n07:00,4\n",
        "site,count\na,3\nb,4\n",
    ],
)
def test_a_counter_a_speed_or_a_count_is_no_angle(read, text):
    with pytest.raises(ValueError, match=r"--columns.* The file has: "):
        read(text, **DEGREES)


def test_a_packed_file_is_held_to_the_limit_when_unpacked(read, monkeypatch):
    monkeypatch.setattr(source, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="more than the limit"):
        read(gzip.compress(b"1\n" * 1000))


@pytest.mark.parametrize(
    ("text", "period", "message"),
    [
        ("time\n0630\n2315\n1210\n0105\n", "day", "more than a full turn"),
        ("month,day\n1,2\n1,3\n", "week", "--columns"),
    ],
)
def test_numbers_that_are_no_place_in_the_period_are_refused(read, text, period, message):
    with pytest.raises(ValueError, match=message):
        read(text, None, period=period)
