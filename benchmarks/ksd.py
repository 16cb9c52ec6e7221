"""ksd_test beside the textbook test and KSDAgg. Run it alone: python -m benchmarks.ksd"""

import re
import subprocess
import sys
import time
from functools import partial

import numpy as np
from kt.ksdagg import ksdagg
from threadpoolctl import threadpool_limits

import manifoldstein as ms
from benchmarks.sweep import models
from benchmarks.timing import peak_megabytes, seconds, textbook_test
from scripts.studies.level import median_kernel
from scripts.study import write_table

MODELS = models() | {"S⁹⁹": ms.VonMisesFisher(np.eye(100)[0], 30)}


def _case(name, rng):
    model = MODELS[name]
    x = model.sample(10_000, rng)
    return model, x, median_kernel(model, x)


def _textbook(name, model, x, kernel, rng):
    return partial(textbook_test, x, model.score(x), kernel.bandwidth, name.startswith("S"), rng)


def one_kernel(rng):
    model, x, kernel = _case("R³", rng)
    baseline = seconds(_textbook("R³", model, x, kernel, rng))
    peer = seconds(partial(ksdagg, x, model.score(x), bandwidths=[kernel.bandwidth], B1=500, B2=500), 1)
    rows = [["R³, `kerneltests`", f"{peer:.2f}", f"{baseline / peer:.1f}×", "", "", "", ""]]
    for name in ("R³", "S²", "T²", "SO(3)", "R⁵⁰", "S⁹⁹"):
        (model, x, kernel), row, slow, error = _case(name, rng), [name], baseline, ""
        test, low = partial(ms.ksd_test, x, model, kernel=kernel, rng=rng), model.manifold.dim <= 3
        if isinstance(model.manifold, ms.Euclidean | ms.Sphere):
            start, exact = time.perf_counter(), _textbook(name, model, x, kernel, rng)()[0]
            slow = baseline if name == "R³" else time.perf_counter() - start
            error = f"{abs(test().statistic / exact - 1):.4%}"
        for order in (1, 2):
            fast = seconds(partial(test, operator=order), 15 if low else 3)
            row += [f"{fast:.3f}", f"{(baseline if low else slow) / fast:.{0 if low else 1}f}×"]
        rows.append([*row, f"{peak_megabytes(test):.0f}", error])
    header = ["data", "order 1, s", "ratio", "order 2, s", "ratio", "MB", "statistic off by"]
    write_table("one-kernel-speed", header, [["R³, the baseline", f"{baseline:.2f}", "1×", *[""] * 4], *rows])
    return baseline


def other_sizes(baseline, rng):
    rows = []
    for name, n, plain in (
        ("S²", 200, 0),
        ("T²", 200, 0),
        ("SO(3)", 200, 0),
        ("S²", 10**6, 0),
        ("S²", 10**6, 1),
    ):
        model = MODELS[name]
        x = model.sample(n, rng)
        test = partial(ms.ksd_test, x, type(model), rng=rng)
        if plain:
            test = partial(ms.ksd_test, x, model, kernel=median_kernel(model, x[:10_000]), rng=rng)
        fast, work = seconds(test, 9 if n < 1000 else 1), "one kernel" if plain else "default, fitted"
        rows.append(
            [
                f"{name}, {work}, n = {n:,}",
                f"{fast:.3f}",
                f"{fast / baseline:.3f}",
                f"{peak_megabytes(test):.0f}",
            ]
        )
    write_table("size-speed", ["test", "s", "share of the baseline", "MB"], rows)


def main_loop(rng):
    """The low-rank pass beside what it cannot do without: two thin matrix products and one exp."""
    model, kernel = MODELS["S²"], ms.GaussianKernel(1)
    x = model.sample(10**6, rng)
    rank = int(re.search(r"\d+", ms.ksd_test(x[:40_000], model, kernel=kernel, rng=0).route)[0])
    # The loop runs in single precision, on 5 columns for the exponent and 10 for the thin matrix.
    tile, exponents, thin = (rng.random(shape, np.float32) for shape in ((2048, rank), (5, rank), (10, 2048)))
    with threadpool_limits(1):
        whole = seconds(partial(ms.ksd, x, model, kernel=kernel)) / (len(x) * rank)
        works = (lambda: (thin[:5].T @ exponents, thin @ tile), lambda: np.exp(tile))
        gemm, exp = (seconds(work, 201) / tile.size for work in works)
    cells = [f"{1e9 * each:.1f}" for each in (whole, gemm, exp)]
    row = [rank, *cells, f"{30 / gemm / 1e9:.0f}", f"{whole / (gemm + exp):.1f}×"]
    write_table(
        "main-loop-speed",
        ["landmarks", "ours, ns", "GEMM, ns", "exp, ns", "GEMM, GFLOP/s", "over GEMM + exp"],
        [row],
    )


def default_test(rng):
    model, rows = MODELS["R³"], []
    for n in (50, 1000, 3000):
        x = model.sample(n, rng)
        fast, slow = (
            seconds(partial(ms.ksd_test, x, model, rng=rng), 7),
            seconds(partial(ksdagg, x, model.score(x)), 3 if n < 2000 else 1),
        )
        rows.append([n, f"{fast:.3f}", f"{slow:.2f}", f"{slow / fast:.1f}×"])
    write_table("default-speed", ["n", "default test, s", "KSDAgg, s", "ratio"], rows)


def start_up():
    commands = {
        "import scipy.stats": ["-c", "import scipy.stats"],
        "import manifoldstein": ["-c", "import manifoldstein"],
        "manifoldstein --help": ["-m", "manifoldstein", "--help"],
        "manifoldstein check --example wind": ["-m", "manifoldstein", "check", "--example", "wind"],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    rows = [
        [f"`{name}`", f"{seconds(partial(run, [sys.executable, *words]), 5):.2f}"]
        for name, words in commands.items()
    ]
    write_table("start-up-speed", ["in a new process", "s"], rows)


def main(rng):
    other_sizes(one_kernel(rng), rng)
    default_test(rng)
    main_loop(rng)
    start_up()


if __name__ == "__main__":
    main(np.random.default_rng(2027))
