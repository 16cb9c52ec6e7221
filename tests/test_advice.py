"""Every message of the reader that names a flag leads to a flag that gets past it."""

import ast
import io
import shlex
import traceback
from pathlib import Path

import openpyxl
import pytest

import manifoldstein as ms
from tests.test_hard_files import DEGREES, FOLDER, IRON, QUARTZ, ctf, read, zipped

PACKAGE = Path(ms.__file__).parent
TWO_PHASES = ctf([IRON, QUARTZ], ["1 0 0 8 0 1 2 3 1 9 9", "2 1 0 8 0 40 50 60 1 9 9"])
QUATERNION, PLANES = "qw,qx,qy,qz\n1,0,0,0\n", "--as strike-dip --units degrees"
PLUMED = "#! FIELDS t a b\n#! SET min_a 0\n#! SET max_a 1\n#! SET min_b 0\n#! SET max_b 2\n0 0.5 1\n"


def two_sheets():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["notes"])
    book.create_sheet("Data").append([1.5])
    book.save(file)
    return file.getvalue()


# The file, the flags that are refused, and the advice, which stands in the message word for word.
PASTED = [
    ("ff,dd\n3,200\n5,100\n", DEGREES, "--columns dd"),
    ("id,my value\n1,200\n2,100\n", DEGREES, "--columns 'my value'"),
    ("3 200\n5 100\n", DEGREES, "--columns 2"),
    ("angle,half_deg\n10,180\n20,180\n", "--as angles --units degrees", "--columns angle"),
    ("dipdir,dip\n10,20\n", "--as strike-dip", "--as dipdir-dip --columns dipdir,dip"),
    ("lon,lat\n10,20\n", "--as latlon --columns lon,lat", "--as latlon --columns lat,lon"),
    ("ra,dec\n100,20\n", "--as decinc", "--as radec --columns ra,dec"),
    ("12,5\n200,25\n", DEGREES, "--separator ';'"),
    ("dec,inc\n10,5,20,5\n30,5,40,5\n", "--as euclidean", "--skip 1"),
    ("a\n1\n2\n", "--as angles", "--units radians"),
    ("a\n1\n2\n", "--as angles", "--units hours"),
    ("a_rad\n1\n2\n", DEGREES, "--units radians"),
    ("ra,dec\n3.7,24\n", "--as latlon", "--as radec --units hours"),
    ("a\n1\n12.566371\n", "--as angles --units radians", "--missing=12.566371"),
    ("a\n10\n9.96921e+36\n", DEGREES, "--missing=9.96921e+36"),
    ("a\n10\n200\n-99.9\n", DEGREES, "--missing=-99.9"),
    ("phi\n-60\n360\n", DEGREES, "--missing=360"),
    ("a\n10\n20\nnot seen\n30\n", DEGREES, "--missing='not seen'"),
    ("time\n06:30\n07:00\ndawn\n", "--as angles", "--missing=dawn"),
    ("plane\n135/59\n140/60\nflat\n", PLANES, "--missing=flat"),
    ("x,y\n3,4\n-999,-999\n5,1\n", "--as xyz", "--missing=-999"),
    ("a\n360\n0\n10\n", DEGREES, "--missing 0"),
    ("a\n360\n0\n10\n", DEGREES, "--zero-is-north"),
    ((FOLDER / "degree_marks_cp932.csv").read_bytes(), "--as latlon", "--encoding cp932"),
    (b"\xe9,b\n1,2\n", "--as euclidean --encoding utf-8", "--encoding cp1252"),
    (QUATERNION + "0,0,0,0\n", "--as quaternion-wxyz", "--drop-invalid"),
    ("lat,lon\n10,20\n120,30\n", "--as latlon", "--drop-invalid"),
    ("10,20,30\n", "--as bunge", "--symmetry m-3m"),
    ("10,20,30\n", "--as bunge --symmetry C2", "--symmetry C2y"),
    ("10,20,30\n", "--as bunge --symmetry -3m", "--symmetry D3x"),
    (QUATERNION, "--as quaternion-wxyz --symmetry O", "--maps sample-to-crystal"),
    (TWO_PHASES, "", "--where Phase=1"),
    ("phase,phi1,Phi,phi2\nA,10,20,30\nB,10,20,30\n", "--as bunge --symmetry O", "--by phase"),
    ("dec,inc,tilt_corr\n10,20,0\n10,30,100\n", "--as decinc", "--where tilt_corr=0"),
    ("dec,inc,tilt_corr\n10,20,0\n10,30,100\n", "--as decinc", "--ignore tilt_corr"),
    ("dir,n\n20,3\n10,4\n", DEGREES, "--counts n"),
    ("dir,frequency\n20,0.3\n10,0.7\n", DEGREES, "--weights frequency"),
    ("bearing,birds\n15,3\n45,5\n75,9\n105,2\n", DEGREES, "--counts birds"),
    ("ra,dec\n23:06:35,10:00:00\n05:00:00,20:30:00\n", "--as latlon", "--as radec"),
    ("strike,dip,rake_dir\n135,59,S\n", PLANES, "--ignore rake_dir"),
    ("dir,count\n20,3\n10,4\n", DEGREES, "--ignore count"),
    ("strike,dip,facing\n10,20,E\n", PLANES, "--columns strike,dip,facing"),
    ("strike,dip,facing\n10,20,N\n", PLANES, "--ignore facing"),
    ("date\n2031-01-05\n", "--as angles", "--period year"),
    ("date\n01/02/2031\n", "--period year", "--date-format %d/%m/%Y"),
    ("month\n3\n", "--period year", "--period 12"),
    ("a,b\n1,2\n", "--as latlon --period 3 --columns a", "--as angles"),
    (PLUMED, "", "--columns a"),
    (
        "tab\tspecimens\ndir_dec\tdir_inc\n1\t2\n>>>>\ntab\tsamples\ndir_dec\tdir_inc\n3\t4\n",
        "",
        "--sheet specimens",
    ),
    ("data_a\nloop_\n_x\n1\ndata_b\nloop_\n_x\n2\n", "--as euclidean", "--sheet b"),
    (ctf([IRON], ["1 0 0 8 0 1 2 3 1 9 9"]), "--weights MAD", "--grain-angle 0"),
]
# The file, the flags that are refused, and those that follow a message which cannot know the value.
FOLLOWED = [
    ("1 2\n", "", "--as euclidean"),
    ("a,b\n1 250,2\n3 500,4\n", "--as euclidean", "--as euclidean --columns b"),
    ("a,b\n1,2\n", "--as euclidean --columns a,a", "--as euclidean --columns a"),
    ("a,b\n10,20\n", "--as decinc --columns a", "--as decinc --columns a,b"),
    ("a,b\n1,2\n", "--as xyz --columns a", "--as xyz --columns a,b"),
    ("1,0,0,1,7\n", "--as matrix", "--as matrix --columns 1..4"),
    ("120,10\n130,20\n", "--as latlon --separator ,", "--as latlon --columns 2,1"),
    (
        "风向,b\n1,2\n".encode("gb18030"),
        "--as euclidean --columns 风向 --encoding latin-1",
        "--as euclidean --columns 风向 --encoding gb18030",
    ),
    ("1,5\n", "--as euclidean --encoding none", "--as euclidean --separator , --encoding utf-8"),
    ("a!b\n1!2\n", "--as euclidean", "--as euclidean --separator !"),
    ("1\t2\n", "--as euclidean --separator tabs", "--as euclidean --separator tab"),
    (two_sheets(), "--as euclidean", "--as euclidean --sheet Data"),
    (zipped(a="1\n", b="2\n"), "--as euclidean", "--as euclidean --sheet b"),
    ("site,a\n1.0,5\n", "--as euclidean --where site=1", "--as euclidean --where site=1.0"),
    ("site,a\n1,5\n", "--as euclidean --where site", "--as euclidean --where site=1"),
    ("site,a\n1,5\n", "--as euclidean --where site<x", "--as euclidean --where site<2"),
    ("site,a\nMay,5\n", "--as euclidean --where site>2031-01", "--as euclidean --where site=May"),
    ("strike/dip\n135/59\n", "--as dipdir-dip", "--as strike-dip"),
    ("a\n1\n", "--period month", "--period 30"),
    ("a\n1\n", "--period day --units degrees", "--period day"),
    ("a\n1\n", f"{DEGREES} --resolution 1,2", f"{DEGREES} --resolution 1"),
    ("a,b\n3,4\n", "--as xyz --resolution 1", "--as xyz"),
    ("a,k\n1,2\n", f"{DEGREES} --counts k --weights k", f"{DEGREES} --counts k"),
    ("a,k\n1,0.5\n", f"{DEGREES} --counts k", f"{DEGREES} --weights k"),
    ("a\n1\n", f"{DEGREES} --symmetry O", DEGREES),
    ("a\n1\n", f"{DEGREES} --grain-angle 5", DEGREES),
    (TWO_PHASES, "--where phase=1 --grain-angle 500", "--where phase=1 --grain-angle 15"),
    ("a,b,c\n50,62,NW\n", "--as dipdir-dip --columns a..c", "--as strike-dip --columns a..c"),
]
# The command's parser refuses these itself, and they name no other flag.
CHECKED_BY_THE_PARSER = ("--rounding is", "--maps is", "--flip is")


def refusal(path, content, flags):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ValueError) as caught:
        read(path, flags)
    return caught.value


@pytest.mark.parametrize(("content", "flags", "advice"), PASTED, ids=[case[2] for case in PASTED])
def test_advice_works_when_pasted(tmp_path, content, flags, advice):
    assert advice in str(refusal(tmp_path / "data", content, flags))
    assert len(read(tmp_path / "data", f"{flags} {advice}"))


@pytest.mark.parametrize(("content", "flags", "mended"), FOLLOWED, ids=[case[2] for case in FOLLOWED])
def test_the_flag_that_a_message_names_gets_past_it(tmp_path, content, flags, mended):
    message = str(refusal(tmp_path / "data", content, flags))

    def settings(line):
        words = shlex.split(line)
        return set(zip(words[::2], words[1::2], strict=True))

    assert any(flag in message for flag, _ in settings(flags) ^ settings(mended))
    assert len(read(tmp_path / "data", mended))


def advising_statements():
    """The file and the lines of each statement that refuses with the name of a flag."""
    for path in [*PACKAGE.glob("io/**/*.py"), *PACKAGE.glob("data/forms/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            text = ast.unparse(node) if isinstance(node, ast.Raise | ast.Expr) else ""
            refuses = text.startswith("raise") or ".refuse(" in text
            if (
                refuses
                and ("--" in text or "flag" in text)
                and not any(map(text.__contains__, CHECKED_BY_THE_PARSER))
            ):
                yield str(path), node.lineno, node.end_lineno


def test_the_cases_reach_every_message_that_names_a_flag(tmp_path):
    errors = [refusal(tmp_path / "data", content, flags) for content, flags, _ in PASTED + FOLLOWED]
    frames = [frame for error in errors for frame in traceback.extract_tb(error.__traceback__)]
    statements = list(advising_statements())
    missed = [
        (path, first)
        for path, first, last in statements
        if not any(frame.filename == path and first <= frame.lineno <= last for frame in frames)
    ]
    assert len(statements) > 30 and not missed
