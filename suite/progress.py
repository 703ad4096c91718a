"""A progress bar on a terminal, for work that turns out to be long."""

import multiprocessing
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0
_WIDTH = 30
_line = threading.Lock()  # the outermost work owns it


@contextmanager
def progress(total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each number of tasks done. The bar is erased at the end."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not on_terminal or multiprocessing.parent_process() or not _line.acquire(blocking=False):
        yield lambda count: None
        return
    began, done, shown = time.monotonic(), 0, ""

    def advance(count: int) -> None:
        nonlocal done, shown
        done += count
        bar = f"[{'#' * (_WIDTH * done // total):{_WIDTH}}] {100 * done // total:3}%"
        if bar != shown and time.monotonic() - began >= QUIET_SECONDS:
            print(f"\r{bar}", end="", file=sys.stderr, flush=True)
            shown = bar

    try:
        yield advance
    finally:
        _line.release()
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
