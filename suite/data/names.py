"""Normalizing names, and matching those that models use to a header."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from suite.errors import InputError, listed, unknown

Form = Callable[[str], str]  # tidy or fold
_MARKUP = re.compile(
    r"\x1b\[[\d;]*m|</?(b|i|u|p|br|em|strong|span) ?/?>|&nbsp;|[\s\u200b-\u200d\ufeff]"
)


def tidy(text: str) -> str:
    """The text stripped, in Unicode normal form."""
    return unicodedata.normalize("NFC", text.strip())


def fold(text: str) -> str:
    """The text with case, character width and spacing normalized."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def gist(text: str) -> str:
    """A label without its case, spaces, final full stop, or markup pasted in with it."""
    bare = _MARKUP.sub("", fold(text)).rstrip(".")
    return re.sub(r"^([*_`]+)(.+?)\1$", r"\2", bare) if len(bare) < 200 else bare


def collation(text: str) -> tuple[str, str, str]:
    """R's order in English: signs, digits, letters; then by accent; then lower case first."""
    accented = unicodedata.normalize("NFKD", text.casefold())
    bare = re.sub("[\u0300-\u036f]", "", accented)
    return re.sub(r"[\W_]", "\0\\g<0>", bare), accented, text.swapcase()


@dataclass(frozen=True)
class Request:
    """The names wanted from a table. `required` is None for every column."""

    required: tuple[str, ...] | None
    optional: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    def found_in(self, header: Sequence[str]) -> bool:
        """Whether names are required and this header has them all."""
        wanted = {fold(name) for name in self.required or ()}
        return bool(wanted) and wanted <= {fold(name) for name in header}

    def match(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each requested column, keyed by the name as requested."""

        @cache
        def index(form: Form) -> dict[str, list[int]]:
            positions = defaultdict(list)
            for position, column in enumerate(header):
                positions[form(column)].append(position)
            return positions

        def find(name: str, *forms: Form) -> int | None:
            """The one column that matches under the strictest form that matches any."""
            positions = next(filter(None, (index(form)[form(name)] for form in forms)), [])
            if len(positions) > 1:
                twins = listed(f"{header[at]!r} (column {at + 1})" for at in positions)
                raise InputError(f"the header has {name!r} more than once: {twins}. Rename one.")
            return positions[0] if positions else None

        required = filter(None, map(tidy, header)) if self.required is None else self.required
        found = {}
        for name in required:
            position = find(name, tidy, fold)
            if position is None:
                raise unknown("column", name, filter(None, map(tidy, header)))
            found[name] = position
        recased = any(tidy(name) != tidy(header[at]) for name, at in found.items())
        for name in self.optional:
            if (position := find(name, tidy)) is not None:
                found[name] = position
        for name in self.labels:
            if name not in found and (position := find(name, tidy, fold)) is not None:
                found[name] = position
        spelt = {at for name, at in found.items() if tidy(name) == tidy(header[at])}
        for name in self.optional:
            free = (
                [] if name in found else [at for at in index(fold)[fold(name)] if at not in spelt]
            )
            if len(free) == 1 and recased:
                found[name] = free[0]
            elif free:
                raise InputError(
                    f"{name!r} could be a parameter or the column {tidy(header[free[0]])!r}. "
                    f"Write the column's spelling, or give start.{name} to make it a parameter."
                )
        return found
