"""Settings of the whole process, held for a while and put back, whatever other threads do."""

import functools
import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

Setting = Callable[[], AbstractContextManager[object]]

_LOGGERS = (  # those that speak on import, on compiling, on sampling and on drawing
    "arviz",
    "arviz.preview",
    "matplotlib.font_manager",
    "pymc",
    "pymc.sampling.mcmc",
    "pymc.stats.convergence",
    "pytensor.configdefaults",
    "pytensor.link.c.cmodule",
    "pytensor.tensor.blas",
)
_is_quiet = ContextVar("is_quiet", default=False)  # each thread has its own


def shared(setting: Setting) -> Setting:
    """The first thread to enter makes the setting, and the last to leave undoes it.

    If each saved and restored it, one that came second and left last would restore the change.
    """
    lock, undo, holders = threading.Lock(), ExitStack(), 0

    @functools.wraps(setting)
    @contextmanager
    def held() -> Iterator[None]:
        nonlocal holders
        with lock:
            if not holders:
                undo.enter_context(setting())
            holders += 1
        try:
            yield
        finally:
            with lock:
                holders -= 1
                if not holders:
                    undo.close()

    return held


@contextmanager
def quiet() -> Iterator[None]:
    """Keep the libraries' warnings and log messages from the user, in this thread alone.

    A warning that this package makes a deprecated call is let through.
    """
    token = _is_quiet.set(True)
    try:
        with _filters():
            yield
    finally:
        _is_quiet.reset(token)


class _WhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_quiet.get()


class _AnyWarning(Warning, metaclass=_WhileQuiet):
    """In a filter, it matches every warning of a quiet thread, and none of another thread."""


def _is_heard(record: logging.LogRecord) -> bool:
    return not _is_quiet.get()


@shared
@contextmanager
def _filters() -> Iterator[None]:
    with warnings.catch_warnings(), ExitStack() as undo:
        warnings.filterwarnings("ignore", category=_AnyWarning, module=r"(?!suite\.)")
        for category in (RuntimeWarning, UserWarning):
            warnings.filterwarnings("ignore", category=category, module=r"suite\.")
        for logger in map(logging.getLogger, _LOGGERS):
            logger.addFilter(_is_heard)
            undo.callback(logger.removeFilter, _is_heard)
        yield
