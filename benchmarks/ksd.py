"""ksd_test beside the textbook test and KSDAgg. Run it alone: python -m benchmarks.ksd"""

import subprocess
import sys
from functools import partial

import numpy as np
from kt.ksdagg import ksdagg

import manifoldstein as ms
from benchmarks.timing import peak_megabytes, seconds, textbook_test
from scripts.level import median_kernel
from scripts.study import write_table

MODELS = {"R³": ms.Normal([0.5, 0, -1], np.eye(3)), "S²": ms.VonMisesFisher([0.6, 0, 0.8], 3)}


def one_kernel(rng):
    rows = []
    for name, model in MODELS.items():
        x = model.sample(10_000, rng)
        kernel = median_kernel(model, x)
        ours = partial(ms.ksd_test, x, model, kernel=kernel, rng=rng)
        textbook = partial(textbook_test, x, model.score(x), kernel.bandwidth, name == "S²", rng)
        error = abs(ours().statistic / textbook()[0] - 1)
        fast, slow = seconds(ours, 15), seconds(textbook)
        rows.append(
            [
                f"{name}, n = 10⁴",
                f"{fast:.3f}",
                f"textbook: {slow:.2f}",
                f"{slow / fast:.0f}×",
                f"statistic off by {error:.4%}",
            ]
        )
        if name == "R³":
            peer = seconds(
                partial(ksdagg, x, model.score(x), bandwidths=[kernel.bandwidth], B1=500, B2=500), 1
            )
            rows.append(
                [
                    f"{name}, n = 10⁴",
                    f"{fast:.3f}",
                    f"kerneltests: {peer:.2f}",
                    f"{peer / fast:.0f}×",
                    "one bandwidth, 1,000 draws",
                ]
            )
    ours = partial(ms.ksd_test, model.sample(1_000_000, rng), model, kernel=kernel, rng=rng)
    fast, memory = seconds(ours), peak_megabytes(ours)
    rows.append(
        [
            "S², n = 10⁶",
            f"{fast:.2f}",
            f"textbook at 10⁴: {slow:.2f}",
            f"{slow / fast:.1f}×",
            f"{memory:.0f} MB beyond the data",
        ]
    )
    write_table("one-kernel-speed", ["data", "ours, s", "other, s", "ratio", ""], rows)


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
        "manifoldstein check --example wind": ["-m", "manifoldstein", "check", "--example", "wind"],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    rows = [
        [f"`{name}`", f"{seconds(partial(run, [sys.executable, *words]), 5):.2f}"]
        for name, words in commands.items()
    ]
    write_table("start-up-speed", ["in a new process", "s"], rows)


if __name__ == "__main__":
    generator = np.random.default_rng(2027)
    one_kernel(generator)
    default_test(generator)
    start_up()
