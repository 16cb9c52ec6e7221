"""Shares tiles out among the cores. BLAS's own threads make products this small slower, not faster."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator, contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 4  # between its array operations a tile holds the interpreter's lock


class _TiledWork(ContextDecorator):
    """While any caller is inside, BLAS has one thread, and `workers` is the number that it had."""

    def __init__(self) -> None:
        self.workers, self._callers, self._lock = 1, 0, threading.Lock()
        self._libraries: Any = None

    def __enter__(self) -> None:
        with self._lock:
            self._callers += 1
            if self._callers == 1:
                self._libraries = self._libraries or ThreadpoolController().select(user_api="blas")
                # glibc keeps freed blocks up to the largest it has seen, so tiles then reuse their pages.
                np.empty(3_000_000)
                counts = [library["num_threads"] for library in self._libraries.info()]
                self.workers = min(max(counts, default=1), MOST_WORKERS)
                self._limits = self._libraries.limit(limits=1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limits.restore_original_limits()
                self.workers = 1


tiled_work = _TiledWork()
_thread = threading.local()


@contextmanager
def on_one_core() -> Iterator[None]:
    """For a task of Dask, which is already one of several at once."""
    # Dask has glibc hand back freed pages at once, which makes tiles four times as slow. A gap below a
    # block that is still in use cannot be handed back.
    _above_a_gap = [np.empty(12_000) for _ in range(400)].pop()
    _thread.shared = True
    try:
        with tiled_work:
            yield
    finally:
        _thread.shared = False


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on threads, with few items in flight. The order keeps sums the same on any machine."""
    workers, rest = 1 if getattr(_thread, "shared", False) else tiled_work.workers, iter(items)
    first = list(islice(rest, 2))
    items = chain(first, rest)
    if workers == 1 or len(first) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(workers, initializer=setattr, initargs=(_thread, "shared", True)) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
