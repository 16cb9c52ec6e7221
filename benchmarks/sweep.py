"""Times every test, sampler and fit on every manifold, at every size. Run it alone.

Each cell runs in a new process, which makes its first call and then warm ones.
"""

import argparse
import csv
import multiprocessing
import resource
import time

import numpy as np

import manifoldstein as ms
from benchmarks.timing import seconds
from manifoldstein.kernels import median_distance
from scripts.study import DOCS, write_table

SIZES = (50, 1000, 100_000, 1_000_000)
MOST_BYTES = 2e9  # of one sample


def models():
    def frames(d, k, kappa):
        return ms.MatrixFisher(kappa * np.eye(d, k))

    return {
        "circle": ms.VonMises(1, 2),
        "T²": ms.BivariateVonMises([1, -2], [2, 3], 1),
        "S²": ms.VonMisesFisher([0.6, 0, 0.8], 3),
        "RP²": ms.Bingham(np.diag([-4.0, -1, 0])),
        "SO(3)": frames(3, 3, 2),
        "V(4,2)": frames(4, 2, 2),
        "R³": ms.Normal([0.5, 0, -1], np.eye(3)),
        "T²⁰": ms.IndependentVonMises(np.zeros(20), np.full(20, 2)),
        "R⁵⁰": ms.Normal(np.zeros(50), 1),
        "SO(10)": frames(10, 10, 1),
        "V(20,5)": frames(20, 5, 3),
        "S⁹⁹⁹": ms.VonMisesFisher(np.eye(1000)[0], 300),
    }


def own_log_density(model):
    """The model's log density as a user would write it, so that autograd can follow it."""
    if isinstance(model, ms.MatrixFisher):
        return lambda x: (x * model.F).sum(axis=(1, 2))
    if isinstance(model, ms.VonMisesFisher):
        return lambda x: model.kappa * x @ model.mu
    if isinstance(model, ms.Normal):
        return lambda x: -((x - model.mean) ** 2).sum(axis=1) / 2
    if isinstance(model, ms.IndependentVonMises):
        return lambda x: np.cos(x - model.mu) @ model.kappa
    return model.log_density  # whose score is found by differences


def works(model, x, y):
    space, family, log_density = model.manifold, type(model), own_log_density(model)
    kernel = ms.GaussianKernel(median_distance(space, x[:1000]))
    own = ms.Model(space, log_density)
    own_family = ms.Family(space, lambda points, theta: theta[0] * log_density(points), [0.8])
    found = {
        "sample": lambda: model.sample(len(x), 0),
        "fit": lambda: family.fit(x),
        "ksd": lambda: ms.ksd(x, model, kernel=kernel),
        "stein_kernel": lambda: ms.stein_kernel(x, y[:50], model, kernel=kernel),
        "default, given": lambda: ms.ksd_test(x, model, rng=0),
        "default, fitted": lambda: ms.ksd_test(x, family, rng=0),
        "default, own density": lambda: ms.ksd_test(x, own, rng=0),
        "default, own family": lambda: ms.ksd_test(x, own_family, rng=0),
    }
    for order in (0, 1, 2):
        found[f"one kernel, order {order}"] = lambda order=order: ms.ksd_test(
            x, model, operator=order, kernel=kernel, rng=0
        )
    return found | {
        "mFSSD, order 1": lambda: ms.fssd_test(x, model, operator=1, rng=0),
        "mFSSD, fitted": lambda: ms.fssd_test(x, family, rng=0),
        "ME": lambda: ms.me_test(x, y, manifold=space, rng=0),
        "SCF": lambda: ms.scf_test(x, y, manifold=space, rng=0),
        "MMD": lambda: ms.mmd_test(x, y, manifold=space, rng=0),
        "MMD, model": lambda: ms.mmd_test(x, model, rng=0),
        "compare": lambda: ms.compare(x, [model, family], rng=0),
    }


def _measure(work, pipe):
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    try:
        work()
    except ValueError as error:
        pipe.send([f"{time.perf_counter() - start:.3g}", "", "", f"refused: {str(error)[:60]}"])
        return
    first = time.perf_counter() - start
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3
    warm = seconds(work, 3 if first < 0.1 else 1) if first < 1 else first  # a long call is nearly all warm
    pipe.send([f"{first:.3g}", f"{warm:.3g}", f"{megabytes:.0f}", ""])


def measure(work, limit):
    """The first call's seconds, a warm one's, the megabytes beyond the data, and a note."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_measure, args=(work, theirs))
    process.start()
    theirs.close()
    result = ours.recv() if ours.poll(limit) else ["", "", "", f"stopped at {limit:g} s"]
    process.kill()
    process.join()
    return result


def sweep(spaces, names, sizes, limit):
    """Rows of (space, work, n, *measure). A cell that the last size shows to be too slow is left out."""
    for space, model in models().items():
        rates = {}
        for n in sizes if not spaces or space in spaces else ():
            if 8 * n * np.prod(model.manifold.shape) > MOST_BYTES:
                continue
            x, y = model.sample(n, 1), model.sample(n, 2)
            for name, work in works(model, x, y).items():
                if (not names or name in names) and n * rates.get(name, 0) < limit:
                    result = measure(work, limit)
                    rates[name] = float(result[1] or result[0] or limit) / max(
                        n, 10_000
                    )  # below that, fixed costs rule
                    yield [space, name, n, *result]


def write_tables(rows):
    cells = {tuple(row[:3]): row[3:] for row in rows}
    spaces, names = (list(dict.fromkeys(row[index] for row in rows)) for index in (0, 1))

    def text(first="", warm="", megabytes="", note=""):
        return (
            f"{float(warm):.2g}".replace("e+0", "e")
            if warm
            else "refused" * note.startswith("refused") or "–"
        )

    for n in (1000, 100_000):
        table = [[name, *(text(*cells.get((space, name, n), ())) for space in spaces)] for name in names]
        write_table(f"sweep-{n}", ["work", *spaces], table)
    table = []
    for name in names:
        both = [
            (cells[space, name, 10**5], cells[space, name, 10**6])
            for space in spaces
            if cells.get((space, name, 10**6), "  ")[1].strip()
        ]
        if both:
            growth = max(float(large[1]) / float(small[1]) for small, large in both)
            memory = [max(int(cell[2]) for cell in side) for side in zip(*both, strict=True)]
            table.append(
                [name, text(*cells.get(("S²", name, 10**6), ())), len(both), f"{growth:.1f}×", *memory]
            )
    header = ["work", "S², s", "manifolds", "most growth in time", "most MB at 10⁵", "at 10⁶"]
    write_table("sweep-growth", header, table)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spaces", nargs="*", choices=list(models()))
    parser.add_argument("--works", nargs="*")
    parser.add_argument("--sizes", nargs="*", type=int, default=SIZES)
    parser.add_argument("--limit", type=float, default=10, help="seconds for one cell")
    options, rows = parser.parse_args(arguments), []
    for row in sweep(options.spaces, options.works, options.sizes, options.limit):
        print(*row, sep="\t", flush=True)
        rows.append(row)
    if not (options.spaces or options.works) and options.sizes == SIZES:
        with (DOCS / "speed.csv").open("w", encoding="utf-8", newline="") as file:
            header = ["space", "work", "n", "first call, s", "warm, s", "peak MB", "note"]
            csv.writer(file, lineterminator="\n").writerows([header, *rows])
        write_tables(rows)


if __name__ == "__main__":
    main()
