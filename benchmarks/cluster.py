"""10⁸ directions on two Dask workers, with and without a killed worker: python -m benchmarks.cluster"""

import os
import resource
import signal
import threading
import time

import dask.array as da
import numpy as np
from dask.distributed import Client

import manifoldstein as ms
from scripts.study import write_table

MODEL, CHUNK = ms.VonMisesFisher([0.6, 0, 0.8], 3), 1_000_000


def directions(n):
    """An array that is never whole in memory: each chunk is drawn from its own seed when it is needed."""

    def chunk(block_id):
        return MODEL.sample(CHUNK, block_id[0])

    return da.map_blocks(chunk, chunks=((CHUNK,) * (n // CHUNK), (3,)), meta=np.empty((0, 3)))


def timed(client, name, test):
    start, result = time.perf_counter(), test()
    peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)
    return [
        name,
        f"{time.perf_counter() - start:.0f}",
        f"{max(peaks.values()):.0f}",
        f"{result.statistic:.12g}",
        result.pvalue,
    ]


def main():
    def huge():
        return ms.ksd_test(directions(10**8), MODEL, rng=0)

    def default(x):
        return lambda: ms.ksd_test(x, ms.VonMisesFisher, rng=0)

    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB", "dashboard_address": None}
    with Client(**options) as client:
        million = directions(10**6).compute()
        rows = [timed(client, "10⁶, default, fitted, in memory", default(million))]
        for size in (9973, 400_000):
            chunked = default(directions(10**6).rechunk((size, 3)))
            rows.append(timed(client, f"the same in chunks of {size:,}", chunked))
        rows.append(timed(client, "10⁸, default", huge))
        victim = next(iter(client.run(os.getpid).values()))
        threading.Timer(float(rows[-1][1]) / 2, os.kill, (victim, signal.SIGKILL)).start()
        rows.append(timed(client, "the same, with a worker killed half-way", huge))
        assert victim not in client.run(os.getpid).values()
    write_table("cluster-speed", ["test, on S²", "s", "most MB in a worker", "statistic", "p-value"], rows)


if __name__ == "__main__":
    main()
