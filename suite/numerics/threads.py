"""Work on blocks of rows that stay in cache, on a thread pool with BLAS held to one thread."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

_busy, _limiting = threading.Lock(), threading.Lock()

# Freeing one large array raises glibc's threshold for handing memory back to the system. Below
# it, each block's temporaries are mapped and faulted in afresh, which can double the time.
np.empty(30_000_000, dtype=np.uint8)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On small matrices, waking BLAS's threads can cost a hundred times the product itself.

    One thread at a time sets the limit, and lifts it itself: threadpoolctl may ignore another.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()


def spread[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """map(function, items). Trial points overflow freely, so floating-point warnings are off."""

    def quietly(item: T) -> R:
        with np.errstate(all="ignore"):
            return function(item)

    if len(items) < 2 or not _busy.acquire(blocking=False):
        return [quietly(item) for item in items]
    try:
        with one_blas_thread():
            return list(_pool(os.getpid()).map(quietly, items))
    finally:
        _busy.release()


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits no threads."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")  # as set by users, and by joblib in workers
    count = int(allowed) if allowed.isdecimal() else min(os.cpu_count() or 1, 8)
    return ThreadPoolExecutor(count or 1)


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 (it loads a BLAS of its own, which must be found too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
