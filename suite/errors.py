"""The one error that users are meant to see, and help with wording it."""

import difflib
import functools
import inspect
import re
import sys
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from suite.spellings import SPELLINGS, bare


class InputError(ValueError):
    """Input that is refused. The message names the culprit and a remedy."""


class UnknownName(InputError):
    name: str


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest valid one."""
    name, names = shortened(str(name)), list(dict.fromkeys(valid))
    meant = _meaning(name, names, SPELLINGS[kind]) if kind in SPELLINGS else _nearest(name, names)
    hint = ""
    if meant in names:
        hint = f" Did you mean {meant!r}?"
    elif meant and meant.endswith("."):
        hint = f" {meant}"
    error = UnknownName(f"unknown {kind} {name!r}.{hint} Valid: {listed(names)}.")
    error.name = name
    return error


def _nearest(name: str, names: Iterable[str]) -> str | None:
    choices = {shortened(choice).casefold(): choice for choice in names}
    nearest = difflib.get_close_matches(name.casefold(), choices, n=1, cutoff=0.6)
    return choices[nearest[0]] if nearest else None


def _meaning(name: str, names: list[str], spellings: dict[str, str]) -> str | None:
    """By another library's spelling, or by a slip of the keys. A name that merely holds one of
    ours, as compoisson does, is something else."""
    known = spellings | {bare(ours): ours for ours in names}
    parts = name.partition("(")[0].split(".")  # as in sm.families.Gaussian()
    for word in (bare("".join(parts[at:])) for at in range(len(parts))):
        if word in known:
            return known[word]
    word = bare(name)
    return known.get(_nearest(word, (other for other in known if _is_slip(word, other))) or "")


def _is_slip(typed: str, word: str) -> bool:
    """Whether they differ by a letter or a swap of two; in a long word, by two such."""
    blocks = difflib.SequenceMatcher(None, typed, word).get_matching_blocks()
    unmatched = max(len(typed), len(word)) - sum(block.size for block in blocks)
    return unmatched <= 1 + (len(word) > 7) and typed[:1] == word[:1]


def checks_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A keyword that the function does not name is refused, with the nearest one that it does."""
    valid = [
        name
        for name in inspect.signature(function, annotation_format=Format.STRING).parameters
        if name != "self"
    ]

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


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
