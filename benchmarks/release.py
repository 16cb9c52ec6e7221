"""This code beside the first release, on the same data in one run: python -m benchmarks.release"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import manifoldstein as ms

RELEASE, ROOT = "55c1be2", Path(__file__).parents[1]
POLE, TILT = np.eye(768)[0], np.array([0.6, 0, 0.8])
MODELS = {
    "S²": lambda: ms.VonMisesFisher(TILT, 8),
    "T²": lambda: ms.BivariateVonMises([1, -2], [2, 3], 1),
    "SO(3)": lambda: ms.MatrixFisher(np.diag([2, 2, 1])),
    "R³": lambda: ms.Normal([0.5, 0, -1], np.diag([1, 2, 0.5])),
    "V(4,2)": lambda: ms.MatrixFisher(2 * np.eye(4, 2)),
    "T²⁰": lambda: ms.IndependentVonMises(np.zeros(20), np.full(20, 3)),
    "S⁹": lambda: ms.VonMisesFisher(POLE[:10], 8),
    "S⁷⁶⁷": lambda: ms.VonMisesFisher(POLE, 200),
    "SO(10)": lambda: ms.MatrixFisher(np.eye(10)),
    "V(20,5)": lambda: ms.MatrixFisher(3 * np.eye(20, 5)),
}
CASES = [
    *(("one kernel", space, 10**6) for space in ("S²", "T²", "SO(3)", "R³")),
    *(("one kernel", "S²", n) for n in (50, 10**4)),
    ("default", "S²", 10**6),
    *(("default", space, 10**5) for space in ("V(4,2)", "T²⁰", "S⁹")),
    ("default", "S⁷⁶⁷", 20_000),
    *(("default", space, 200) for space in ("S²", "T²", "SO(3)", "R³")),
    *(("order 2", space, 1000) for space in ("SO(10)", "V(20,5)")),
    *(("`mmd_test`, default", "S²", n) for n in (400, 2 * 10**5)),
]


def call(work, model, x):
    if work == "one kernel":
        position = model.manifold.embed(x[:1000])
        kernel = ms.GaussianKernel(np.median(np.linalg.norm(position[1:] - position[:-1], axis=1)))
        return partial(ms.ksd_test, x, model, kernel=kernel)
    if work.startswith("`mmd_test`"):
        return partial(ms.mmd_test, *np.split(x, 2), manifold=model.manifold)
    return partial(ms.ksd_test, x, model, operator=2 if work == "order 2" else None)


def measure(work, space, path):
    """The median time of the calls that fit in about a second, and the statistic."""
    test, times = call(work, MODELS[space](), np.load(path)), []
    while sum(times) < 1.5 and len(times) < 15:
        start, statistic = time.perf_counter(), test(rng=len(times)).statistic
        times.append(time.perf_counter() - start)
    print(json.dumps([np.median(times), statistic]))


def main():
    from scripts.study import write_table

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(
            ["git", "archive", RELEASE, "manifoldstein"], capture_output=True, check=True
        )
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        path = Path(folder, "x.npy")
        for work, space, n in CASES:
            np.save(path, MODELS[space]().sample(n, rng=2027))
            command = [sys.executable, __file__, work, space, path]
            (now, ours), (then, theirs) = (
                json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(code)}))
                for code in (ROOT, folder)
            )
            gap = f"{abs(ours / theirs - 1):.3%}" if work == "one kernel" else ""
            rows.append([work, space, f"{n:,}", f"{now:.3g}", f"{then:.3g}", f"{then / now:.1f}×", gap])
            print(*rows[-1], flush=True)
    write_table(
        "release-speed", ["test", "space", "rows", "s", "0.1.0, s", "ratio", "statistics differ by"], rows
    )


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
