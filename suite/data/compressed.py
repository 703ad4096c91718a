"""Compressed data files. They are unpacked once, since the readers pass over a file repeatedly."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from suite.data.limits import FILE_BYTES, check_bytes
from suite.errors import InputError

OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BLOCK = 2**20


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary file of the contents: data.csv for data.csv.gz."""
    if Path(path.stem).suffix.lower() in {".tar", *OPENERS}:
        raise InputError("it is an archive, or is compressed twice. Unpack the table first.")
    with TemporaryDirectory() as folder:
        plain = Path(folder, path.stem)
        with OPENERS[path.suffix.lower()](path) as source, plain.open("wb") as target:
            while block := source.read(_BLOCK):
                target.write(block)
                check_bytes(target.tell(), FILE_BYTES, "the unpacked file")
        yield plain
