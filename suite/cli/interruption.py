"""Ctrl-C, which must end a command whichever library is running."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_CLEARING_SECONDS = 3.0  # a second Ctrl-C this soon would only interrupt the ending of the workers


class Interrupted(BaseException):
    """Not a KeyboardInterrupt, which a sampler would take as a request to return what it has."""


@contextmanager
def interruptible() -> Iterator[None]:
    """After Ctrl-C, end in `Interrupted`, even where a half-done import turns it into an error."""
    pressed: list[float] = []

    def interrupt(number: int, frame: object) -> None:
        if not pressed or time.monotonic() - pressed[-1] > _CLEARING_SECONDS:
            pressed.append(time.monotonic())
            raise Interrupted

    is_main = threading.current_thread() is threading.main_thread()
    stops = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    heeded = [stop for stop in stops if signal.getsignal(stop) is not signal.SIG_IGN]
    earlier = {stop: signal.signal(stop, interrupt) for stop in heeded}
    try:
        yield
    finally:
        for stop, handler in earlier.items():
            signal.signal(stop, signal.SIG_IGN if pressed else handler)  # let the clearing up end
        if pressed:
            raise Interrupted from None
