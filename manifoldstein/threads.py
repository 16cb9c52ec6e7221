"""Shares tiles out among the cores. BLAS's own threads make products this small slower, not faster."""

import gc
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack, contextmanager
from functools import cache
from itertools import chain, islice
from types import FunctionType
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 4  # between its array operations a tile holds the interpreter's lock
TRUSTED_PACKAGES = {"manifoldstein", "numpy", "scipy", "builtins", "functools", "operator", "_operator"}


class _Thread(threading.local):
    workers, depth = 1, 0
    undo: ExitStack


_thread, _blas_owner = _Thread(), threading.Lock()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _TiledWork(ContextDecorator):
    """Inside, BLAS has one thread and tiles have the number that it had.

    One caller at a time does this, and undoes it from its own thread, as threadpoolctl requires.
    Callers that overlap with it are parallel already, so they leave BLAS alone and use one core.
    """

    def __enter__(self) -> None:
        _thread.depth += 1
        if _thread.depth > 1:
            return
        _thread.undo = ExitStack()
        if _blas_owner.acquire(blocking=False):
            _thread.undo.callback(_blas_owner.release)
            counts = [library["num_threads"] for library in _blas().info()]
            _thread.workers = min(max(counts, default=os.cpu_count() or 1), MOST_WORKERS)
            _thread.undo.enter_context(_blas().limit(limits=1))

    def __exit__(self, *_: object) -> None:
        _thread.depth -= 1
        if not _thread.depth:
            _thread.workers = 1
            _thread.undo.close()


tiled_work = _TiledWork()


@contextmanager
def on_one_core() -> Iterator[None]:
    """For a task of Dask, which is already one of several at once."""
    with tiled_work:
        workers, _thread.workers = _thread.workers, 1
        try:
            yield
        finally:
            _thread.workers = workers


def holds_users_code(value: object) -> bool:
    """Whether a user's function or class can be reached from a value."""
    pending, seen = [value], set()
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, np.ndarray):
            continue
        seen.add(id(item))
        owner = item if isinstance(item, type | FunctionType) else type(item)
        if str(owner.__module__).partition(".")[0] not in TRUSTED_PACKAGES:
            return True
        if isinstance(item, FunctionType):
            pending += item.__closure__ or ()
        elif owner is not item and owner.__name__ != "module":
            pending += gc.get_referents(item)
    return False


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on threads, with few items in flight. The order keeps sums the same on any machine.

    A function that may call a user's code runs in the calling thread.
    """
    workers, rest = _thread.workers, iter(items)
    first = list(islice(rest, 2))
    items = chain(first, rest)
    if workers == 1 or len(first) < 2 or holds_users_code(function):
        yield from map(function, items)
        return
    # Some builds of BLAS keep a limit for each thread.
    with ThreadPoolExecutor(workers, initializer=lambda: _blas().limit(limits=1)) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
