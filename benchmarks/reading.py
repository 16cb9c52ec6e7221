"""The reader beside pandas, on a million rows, and how fast it refuses: python -m benchmarks.reading"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import manifoldstein as ms
from manifoldstein.io.source import MOST_BYTES, MOST_COLUMNS, MOST_LINE

ROWS = 1_000_000
REPEATS = 9


def least_seconds(*calls):
    """The least CPU time of each call. They take turns, so that a busy machine slows all alike."""
    times = np.empty((REPEATS, len(calls)))
    for index in np.ndindex(times.shape):
        start = time.process_time()
        calls[index[1]]()
        times[index] = time.process_time() - start
    return times.min(axis=0)


def cases(rng):
    """A name, a table, the options of pandas for its file, and those of `read`."""
    directions = pd.DataFrame({"dec": rng.uniform(0, 360, ROWS), "inc": rng.uniform(-90, 90, ROWS)}).round(1)
    vectors = pd.DataFrame(ms.Uniform(ms.Sphere(2)).sample(ROWS, rng), columns=[*"xyz"])
    sites = directions.assign(
        site=rng.choice(["North Bay", "Côte, Sud", "Hill"], ROWS), depth=rng.random(ROWS)
    )
    gaps = directions.mask(rng.random((ROWS, 2)) < 0.05)
    quaternions = pd.DataFrame(ms.Uniform(ms.Sphere(3)).sample(ROWS, rng).round(6), columns=[*"wxyz"])
    angles = {"form": "decinc", "units": "degrees"}
    yield "one angle", directions[["dec"]].clip(1, 359), {}, {"form": "angles", "units": "degrees"}
    yield "unit vectors, 17 digits", vectors, {}, {"form": "xyz"}
    yield "quaternions, 6 digits", quaternions, {}, {"form": "quaternion-wxyz"}
    yield "dec and inc, 1 decimal", directions, {}, angles
    yield "the same, 5% empty", gaps, {}, angles
    yield "the same, semicolons and decimal commas", directions, {"sep": ";", "decimal": ","}, angles
    yield "the same, any run of spaces", directions, {"sep": " "}, angles
    yield "the same, Windows line ends", directions, {"lineterminator": "\r\n"}, angles
    yield "the same, quoted labels and depths", sites, {}, angles


def refused(path):
    try:
        ms.read(path, "euclidean")
    except ValueError as error:
        assert "limit" in str(error), error
    else:
        raise AssertionError("The file was read.")


def main(path):
    print("| a million rows of | pandas.read_csv | read | ratio |\n| --- | --- | --- | --- |")
    for name, table, dialect, options in cases(np.random.default_rng(0)):
        table.to_csv(path, index=False, **dialect)
        dialect.pop("lineterminator", None)
        if dialect.get("sep") == " ":
            dialect["sep"] = r"\s+"
        theirs, ours = least_seconds(partial(pd.read_csv, path, **dialect), partial(ms.read, path, **options))
        print(f"| {name} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f} |")
    print("\n| past the limit on | refused in |\n| --- | --- |")
    for name, line, size in [
        ("size", "1,2\n", MOST_BYTES + 1),
        ("columns", "1," * MOST_COLUMNS + "1\n", None),
        ("line length", "1" * MOST_LINE + "1\n", None),
    ]:
        with open(path, "w") as file:
            file.write(line * 100)
            file.truncate(size)
        print(f"| {name} | {least_seconds(partial(refused, path))[0]:.2f} s |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "table.csv"))
