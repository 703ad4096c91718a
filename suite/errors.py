"""The one error that users are meant to see, and help with wording it."""

import difflib
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class InputError(ValueError):
    """Input that is refused. The message names the culprit and a remedy."""


class UnknownName(InputError):
    name: str


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest valid one."""
    name, names = shortened(str(name)), list(dict.fromkeys(valid))
    choices = {shortened(choice).casefold(): choice for choice in names}
    nearest = difflib.get_close_matches(name.casefold(), choices, n=1, cutoff=0.6)
    hint = f" Did you mean {choices[nearest[0]]!r}?" if nearest else ""
    error = UnknownName(f"unknown {kind} {name!r}.{hint} Valid: {listed(names)}.")
    error.name = name
    return error


def checks_options(function: Callable[P, R]) -> Callable[P, R]:
    """A keyword that the function does not name is refused, with the nearest one that it does."""
    valid = [name for name in inspect.signature(function).parameters if name != "self"]

    @functools.wraps(function)
    def checked(*args: P.args, **keys: P.kwargs) -> R:
        for key in keys:
            if key not in valid:
                raise unknown("option", key, valid)
        return function(*args, **keys)

    return checked


def shortened(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def listed(names: Iterable[object], most: int = 24) -> str:
    words = [str(name) for name in names]
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return (", ".join(words[:most]) or "none") + more


def printable(text: str) -> str:
    """Control characters, which a terminal would obey, are spelled out."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: ascii(m[0])[1:-1], text
    )


def say(note: str) -> None:
    """On standard error. If that is closed or full, there is nowhere left to say so."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(printable(note), file=sys.stderr)


@contextmanager
def blame(culprit: str) -> Iterator[None]:
    """Put the file, model or key in front of any refusal raised inside."""
    try:
        yield
    except InputError as error:
        blamed = type(error)(f"{culprit}: {error}")
        vars(blamed).update(vars(error))
        raise blamed from None
