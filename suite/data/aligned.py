"""Text tables whose columns are set apart by spaces, as R's read.table reads them."""

import re
from collections.abc import Sequence
from pathlib import Path

from suite.data.names import Request
from suite.data.numerals import MARKED

_FIELD = re.compile(r'"(?:[^"]|"")*"(?!\S)|\S+')
_MARKS = re.compile("[,;\t|]")


def _fields(line: str) -> list[str]:
    # R writes a quote within quotes as \".
    return _FIELD.findall(line.replace('\\"', '""')) if '"' in line else line.split()


def _names(line: str) -> list[str]:
    return [field.strip('"') for field in _fields(line)]


def is_spaced(lines: Sequence[str], request: Request) -> bool:
    """Whether these first lines, none empty, are split by spaces and by no other separator."""
    cells = ([cell.strip().strip('"') for cell in _MARKS.split(line)] for line in lines)
    if not lines or any(map(request.found_in, cells)):
        return False
    at = next((at for at, line in enumerate(lines) if request.found_in(_names(line))), 0)
    header, rows = _fields(lines[at]), [_fields(line) for line in lines[at + 1 :]]
    if any(_MARKS.search(name) for name in header if name[0] != '"') or "\t" in lines[at]:
        return False
    alike = [row for row in rows if len(row) - len(header) in (0, 1) and len(row) > 1]
    has_numbers = any(MARKED.fullmatch(field) for row in alike for field in row)
    return request.found_in(_names(lines[at])) or (has_numbers and 2 * len(alike) >= len(rows))


def is_padded(lines: Sequence[str]) -> bool:
    """Whether a run of spaces is one separator. In other files it encloses an empty field."""
    spaces = {re.sub('"[^"]*"', "x", line).count(" ") for line in lines}
    return len(spaces) > 1 or "  " in lines[0] or all(line != line.strip() for line in lines)


def squeeze(source: Path, encoding: str, target: Path) -> None:
    """Copy the file line for line as UTF-8, with one space between fields."""
    with source.open(encoding=encoding) as lines, target.open("w", encoding="utf-8") as out:
        out.writelines(" ".join(_fields(line.removeprefix("\ufeff"))) + "\n" for line in lines)
