"""Files that are easy to misread give their right values: those in hard_files, and more of each kind."""

import bz2
import gzip
import io
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import manifoldstein as ms
from manifoldstein.cli.options import READING, joined, parser

FOLDER = Path(__file__).with_name("hard_files")
DEGREES = "--as angles --units degrees"


def read(path, flags):
    options = parser().parse_args(joined(["check", *shlex.split(flags)]))
    return ms.read(path, **{name: getattr(options, name) for name in READING})


def von_mises(data):
    """SciPy's fit: the mean in the file's units, and the concentration."""
    kappa, mean, _ = stats.vonmises.fit(
        np.repeat(data.points, 1 if data.counts is None else data.counts), fscale=1
    )
    return [data.express([mean])[0, 0], kappa]


def fisher(data):
    mean, kappa = stats.vonmises_fisher.fit(data.points)
    return [*data.express([mean])[0], kappa]


def watson(data):
    return [ms.Watson.fit(data.points).kappa]


def means(data):
    return stats.circmean(data.points, np.pi, -np.pi, axis=0)


def first(data):
    return data.express(data.points[:1])[0]


BEARINGS, TIMES = (60, von_mises, "228.9 1.407"), (40, von_mises, "23.01 3.13")
# The flags, the number of points, and a summary with its value to the digits that are known.
RIGHT = {
    "clock_with_id.csv": (DEGREES, *TIMES),
    "decimal_hours.csv": ("--as angles --units hours", 40, von_mises, "23.02 3.13"),
    "unindexed.ctf": ("--as bunge --symmetry O", 45, first, "92.243 155.668 195.022"),
    "dip_quadrant_column.csv": ("--as strike-dip", 30, watson, "-24.9"),
    "ra_dec_cluster.csv": ("--as latlon", 40, fisher, "23.95 56.61 3936"),
    "binned_counts.csv": ("--as angles", 131, von_mises, "232.7 1.85"),
    "ws_wd.csv": (DEGREES, *BEARINGS),
    "dihedrals_360.csv": (f"{DEGREES} --missing 360", 54, first, "-58.3 -43.7"),
    "r_write_table.txt": ("--as latlon", 40, first, "46.2 10.4"),
    "unindexed_4pi.ang": (
        "--as bunge --symmetry O --columns 1..3 --units radians",
        45,
        first,
        "1.60994 2.71692",
    ),
    "COLVAR": ("", 60, means, "-1.472 1.096"),
    "particles.star": ("", 40, first, "118.2333 144.9888 -179.3749"),
    "short_series.csv": ("--as angles", 200, first, "197"),
    "unit_in_name.csv": ("--as angles --columns Wdir", *BEARINGS),
    "dotted_dates.csv": (DEGREES, *BEARINGS),
    "pose_xyz_and_q.csv": ("--as quaternion-xyzw", 40, first, "-0.49398 -0.81579 -0.15299 0.25899"),
    "degree_marks_cp932.csv": ("--as latlon --encoding cp932", 200, first, "45.7 -5.6"),
    "clock_only.csv": ("--as angles", *TIMES),
    "timestamps.csv": ("--period day", *TIMES),
    "phase_in_turns.csv": ("--period 1", 40, von_mises, "0.96 3.125"),
    "dip_with_quadrant.txt": ("--as strike-dip", 30, watson, "-24.9"),
    "dip_slash.txt": ("--as dipdir-dip", 30, watson, "33.0"),
    "ra_dec_colons.csv": ("--as radec", 60, lambda data: first(data) * [15, 1], "346.646 -0.500"),
    "magic_two_tables.txt": ("", 20, fisher, "1.2 58.3"),
    "isd_wnd.csv": ("", 53, first, "300"),
    "colvars.traj": ("", 40, first, "0.25899 -0.49398 -0.81579 -0.15299"),
    "bearings.csv.gz": ("--as angles", *BEARINGS),
    "bearings.parquet": ("--as angles", *BEARINGS),
    "bearings.json": (DEGREES, 30, first, "277"),
}


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.iterdir()))
def test_a_hard_file(name):
    flags, n, summary, right = RIGHT[name]
    data = read(FOLDER / name, flags)
    assert data.n == n
    for found, text in zip(summary(data), right.split(), strict=False):
        assert abs(found - float(text)) <= 0.51 * 10 ** -len(text.partition(".")[2])


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def ctf(phases, rows):
    top = f"Channel Text File\nJobMode\tGrid\nPhases\t{len(phases)}\n" + "".join(
        f"{each}\n" for each in phases
    )
    return top + "\n".join(["Phase X Y Bands Error Euler1 Euler2 Euler3 MAD BC BS", *rows]).replace(" ", "\t")


IRON, QUARTZ = "2.9;2.9;2.9\t90;90;90\tIron\t11\t229", "4.9;4.9;5.4\t90;90;120\tQuartz\t7\t152"
ISD = "0000999999999992031010100004+40000-070000FM-15+0010XXXX V020"
STAMPS = pd.to_datetime(["2031-05-01 06:30", "2031-05-02 18:00"])
# For each hard file, others of its kind: the content, the flags, and the rows as the form writes them.
MORE = {
    "clock_with_id.csv": [
        ("record;seen at\n17;6:30 AM\n21;12:15 am\n40;6:45 PM\n", "--as angles", [6.5, 0.25, 18.75]),
        ("1 06:30:36\n2 07:00:00\n3 23:00:00\n4 01:30:00\n", "--as angles", [6.51, 7, 23, 1.5]),
    ],
    "decimal_hours.csv": [
        ("id,onset (h)\n4,6.5\n9,23.25\n", "--as angles --units hours", [6.5, 23.25]),
        ("month,day,hour,minute\n1,2,6,30\n1,3,23,15\n", "--period day", [6.5, 23.25]),
        ("subject,onset\nA,6.5\nB,23.25\n", "--units hours", [6.5, 23.25]),
    ],
    "unindexed.ctf": [
        (
            ctf([IRON], ["0 0 0 0 3 0 0 0 0 9 9", "1 0,5 0 8 0 10,5 20 30 0,4 9 9"]).replace(
                "\n0\t0\t", "\n0\t0,0\t"
            ),
            "",
            [[10.5, 20, 30]],
        ),
        (
            ctf([IRON, QUARTZ], ["1 0 0 8 0 1 2 3 1 9 9", "2 1 0 8 0 40 50 60 1 9 9"]),
            "--where phase=2",
            [[40, 50, 60]],
        ),
    ],
    "dip_quadrant_column.csv": [
        ("dip dir,dip,strike\nwest,30,10\neast,40,10\n", "--as strike-dip", [[190, 30], [10, 40]]),
        ("100 30 N\n100 40 S\n120 50 ne\n", "--as strike-dip", [[280, 30], [100, 40], [300, 50]]),
        ("strike,dip,dipdir\n10,30,280\n10,40,100\n", "--as strike-dip", [[190, 30], [10, 40]]),
    ],
    "ra_dec_cluster.csv": [
        ("RAJ2000,DEJ2000,Vmag\n56.5,24.1,9\n57.5,-3,8\n", "--as latlon", [[24.1, 56.5], [-3, 57.5]]),
        ("source_id,dec,ra,ra_error\n7,24.1,56.5,1\n9,-3,57.5,2\n", "--as radec", [[56.5, 24.1], [57.5, -3]]),
    ],
    "binned_counts.csv": [
        ("count,direction\n2,N\n0,E\n1,S\n", "--as angles", [0, 0, 180]),
        ("hour,number of births\n0,1\n1,2\n2,0\n3,1\n4,0\n", "--as angles", [0, 1, 1, 3]),
    ],
    "ws_wd.csv": [
        ("WindSpeed,WindDir,temp (deg C)\n3,40,12\n4,50,13\n", DEGREES, [40, 50]),
        ("heading,heading_sd,distance\n40,3,120\n50,4,80\n", DEGREES, [40, 50]),
    ],
    "dihedrals_360.csv": [
        ("resid,phi,psi\n1,-60,360\n2,-70,140\n", f"{DEGREES} --missing 360", [[-70, 140]]),
        ("chi1\n-60\n360.00\n175\n", f"{DEGREES} --missing 360", [-60, 175]),
    ],
    "r_write_table.txt": [
        ("inc\tdec\n1\t50\t10\n2\t60\t20\n", "--as decinc", [[10, 50], [20, 60]]),
        ('"lon","lat","site"\n"7",10.5,46,"a b"\n"3",9,54,"c"\n', "--as latlon", [[46, 10.5], [54, 9]]),
    ],
    "unindexed_4pi.ang": [
        (
            "# Phase 1\n# MaterialName Ti\n# Symmetry 62\n1 2 3 0 0 9 0.5 0\n0 0 0 1 0 9 -1 0\n",
            "",
            [[1, 2, 3]],
        ),
        (
            "# Phase 2\n# MaterialName Ti\n# Symmetry 62\n# Phase 1\n# MaterialName Fe\n# Symmetry 43\n"
            "1 2 3 0 0 9 0.5 2 1 1\n12.566 12.566 12.566 1 0 0 0 0 1 180\n",
            "",
            [[1, 2, 3]],
        ),
    ],
    "COLVAR": [
        ("#! FIELDS time d t\n#! SET min_t -pi\n#! SET max_t pi\n 0 5 -1\n" * 2, "", [-1, -1]),
        ("#! FIELDS time s\n#! SET min_s 0\n#! SET max_s 2.5\n 0 0.5\n 1 2\n", "", [0.5, 2]),
        (
            '@ xaxis label "Time (ps)"\n@ yaxis label "Angle (degrees)"\n@TYPE xy\n0 -60\n2 170\n',
            "",
            [-60, 170],
        ),
        ('# gmx rama\n@ xaxis label "Phi"\n-60 -40 ALA-2\n-70 150 ALA-2\n', "", [[-60, -40], [-70, 150]]),
        (
            "#YY  MM DD hh mm WDIR WSPD\n#yr  mo dy hr mn degT m/s\n"
            + "".join(f"2031 01 01 00 00 {wind}\n" for wind in ("99 2.0", "999 99.0", "0 0.0", "360 1.0")),
            "",
            [99, 0],
        ),
    ],
    "particles.star": [
        (
            "# version 30001\n\ndata_\n\nloop_\n_rlnAnglePsi\n_rlnAngleTilt\n_rlnAngleRot\n-30 20 10\n",
            "",
            [[10, 20, -30]],
        ),
        (
            "data_particles\nloop_ \n_rlnAngleRot #1 \n_rlnAngleTilt #2 \n_rlnAnglePsi #3 \n  10 20 30 \n \n"
            "data_optics\nloop_\n_rlnVoltage #1\n300\n",
            "",
            [[10, 20, 30]],
        ),
    ],
    "short_series.csv": [
        ("pressure,azimuth\n1010,40\n1008,50\n", DEGREES, [40, 50]),
        ("t,yaw_rad,vel\n0,1.5,2\n1,2.5,3\n", "--as angles", [1.5, 2.5]),
    ],
    "unit_in_name.csv": [
        ("a [rad],b [m]\n1.5,2\n2.5,3\n", "--as angles --columns A", [1.5, 2.5]),
        ("D (°),I (°),a95 (°)\n10,50,3\n", "--as decinc --columns d,i", [[10, 50]]),
    ],
    "dotted_dates.csv": [
        ("Datum;Richtung\n01.03.2031;40,5\n02.03.2031;50\n", DEGREES, [40.5, 50]),
        ("when,a,b\n01.03.2031,1,2\n02.03.2031,3,4\n", "--as euclidean", [[1, 2], [3, 4]]),
    ],
    "pose_xyz_and_q.csv": [
        (
            "pos.x,pos.y,pos.z,ori.w,ori.x,ori.y,ori.z\n1,2,3,0.8,0.6,0,0\n",
            "--as quaternion-xyzw",
            [[0.6, 0, 0, 0.8]],
        ),
        ("x,y,z,rx,ry,rz\n1,2,3,0.1,0.2,0.3\n", "--as rotvec --units radians", [[0.1, 0.2, 0.3]]),
        ("t,roll,pitch,yaw\n0,10,20,30\n", "--as euler-ZYX --units degrees", [[30, 20, 10]]),
    ],
    "degree_marks_cp932.csv": [
        ("lat,lon\n45.5°N,5°W\n".encode("mac-roman"), "--as latlon --encoding mac-roman", [[45.5, -5]]),
        ("dec,inc\n45°,5°\n".encode("cp437"), "--as decinc --encoding cp437", [[45, 5]]),
    ],
    "clock_only.csv": [
        ("06:30\n24:00\nNA\n18:45\n", "--as angles", [6.5, 0, 18.75]),
        ("nest,hatched\nA,6:30 p.m.\nB,7:15 a.m.\n", "--period day", [18.5, 7.25]),
    ],
    "timestamps.csv": [
        ("seen\n2031-05-05 06:00+02:00\n2031-05-11 18:00+01:00\n", "--period week", [0.25, 6.75]),
        ("date,size\n31/01/2031,5\n01/02/2031,6\n", "--period year", [30, 31]),
        ("seen\n05/01/2031 6:30 PM\n05/02/2031 7:15 AM\n", "--period day", [18.5, 7.25]),
    ],
    "phase_in_turns.csv": [
        ("id,month\n1,3\n2,11\n", "--period 12", [3, 11]),
        ("mjd\n1.0\n3.0\n6.25\n9.5\n", "--period 2.5", [1, 0.5, 1.25, 2]),
    ],
    "dip_with_quadrant.txt": [
        ("050 62NW\n045 59SE\n010 20W\n", "--as strike-dip", [[230, 62], [45, 59], [190, 20]]),
        ("site,bedding\nA,N50E 62NW\nB,N30W/20 NE\n", "--as strike-dip", [[230, 62], [330, 20]]),
    ],
    "dip_slash.txt": [
        ("site,depth,joint\nA,3,135/59\nB,4,005 / 8\nC,5,NA\n", "--as dipdir-dip", [[135, 59], [5, 8]]),
        ("trend,plunge,quadrant\n120,10,SE\n120,10,NW\n", "--as trend-plunge", [[120, 10], [300, 10]]),
        ("120/10\n300/45\n", "--as trend-plunge", [[120, 10], [300, 45]]),
    ],
    "ra_dec_colons.csv": [
        ("ra,dec\n01h30m36s,-00d30m36s\n12h00m00s,+45d15m00s\n", "--as radec", [[1.51, -0.51], [12, 45.25]]),
        (
            "name,RA,Dec\na,01 30 36.0,-10 30 36\nb,12 00 00.0,+45 15 00\n",
            "--as radec",
            [[1.51, -10.51], [12, 45.25]],
        ),
    ],
    "magic_two_tables.txt": [
        (
            "tab delimited\tsites\r\nsite\tdir_dec\tdir_inc\tresult_quality\tlat\r\n"
            "a\t10\t50\tg\r\nb\t0\t0\tb\t4\r\nc\r\n",
            "",
            [[10, 50]],
        ),
        (
            "tab\tsamples\ndir_dec\tdir_inc\n1\t2\n>>>>>>>>>>\n"
            "tab\tsites\ndir_dec\tdir_inc\tdir_tilt_correction\n10\t50\t0\n20\t60\t100\n",
            "--where dir_tilt_correction=100",
            [[20, 60]],
        ),
    ],
    "isd_wnd.csv": [
        ('STATION,WND,TMP\n7,"999,9,C,0000,1",1\n7,"120,3,N,0050,1",2\n7,"020,5,N,0050,5",3\n', "", [20]),
        (f"{ISD}2701N00511220001\n{ISD}9999V00151220001\n{ISD}0401N00511220001\n", "", [270, 40]),
    ],
    "colvars.traj": [
        ("#  step  d  axis  fa_axis\n 0 5.5 ( 0.6 , 0 , 0.8 ) ( 1 , 2 , 3 )\n" * 2, "", [[0.6, 0, 0.8]] * 2),
        (
            "#  step  a  b\n 0 ( 1 , 0 , 0 , 0 ) ( 0.8 , 0 , 0.6 , 0 )\n",
            "--columns b_w..b_z",
            [[0.8, 0, 0.6, 0]],
        ),
    ],
    "bearings.csv.gz": [
        (zipped(a="dir\n10\n20\n"), DEGREES, [10, 20]),
        (gzip.compress(f"{ISD}2701N00511220001\n".encode()), "", [270]),
        (bz2.compress(b"dir\n10\n20\n"), DEGREES, [10, 20]),
    ],
    "bearings.parquet": [
        (pd.DataFrame({"site": ["a", "b"], "seen": STAMPS}).to_parquet(), "--period day", [6.5, 18]),
        (
            pd.DataFrame({"site": [1, None, 2], "dir": np.float32([0.1, 5, 7])}, [4, 9, 2]).to_parquet(),
            f"{DEGREES} --where site=1",
            [0.1],
        ),
    ],
    "bearings.json": [
        ('{"dec": [10, 20, null], "inc": [50, 60, 70]}', "--as decinc", [[10, 50], [20, 60]]),
        ('{"dir": 10, "tags": ["a"]}\n{"dir": 20, "tags": []}\n', DEGREES, [10, 20]),
        ("[[10, 50], [20, 60]]", "--as decinc", [[10, 50], [20, 60]]),
    ],
}


@pytest.mark.parametrize(
    ("name", "index"), [(name, i) for name in RIGHT for i in range(max(2, len(MORE[name])))]
)
def test_another_file_of_the_kind(tmp_path, name, index):
    content, flags, rows = MORE[name][index]
    (path := tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
    data = read(path, flags)
    found = np.repeat(data.express(data.points), 1 if data.counts is None else data.counts, axis=0)
    assert_allclose(found, np.reshape(rows, (len(rows), -1)), atol=1e-9)
