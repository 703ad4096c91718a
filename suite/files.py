"""Writing files whole or not at all, and never over the inputs that they were made from."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from suite.errors import InputError

PathLike = str | os.PathLike[str]


def require_writable(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse a bad destination before any work is done. Inputs that are not paths are ignored."""
    with _refusing(path):
        target = _real(path)
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is a folder or a device. Name a file.")
        if not target.parent.is_dir():
            raise InputError(f"the folder of {path} does not exist. Create it, or choose another.")
        if not target.exists():
            return
        if not os.access(target, os.W_OK):
            raise InputError(f"{path} is read-only. Choose another name.")
        sources = (_real(source) for source in inputs if isinstance(source, str | os.PathLike))
        if any(os.path.exists(source) and target.samefile(source) for source in sources):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another name.")


def write_file(path: PathLike, content: bytes, inputs: Iterable[object] = ()) -> None:
    write_files({Path(path): content}, inputs)


def write_files(files: Mapping[Path, bytes], inputs: Iterable[object] = ()) -> None:
    """Write all of the files or none. The first one's folder must exist; the others' are made.

    Nothing is moved into place until everything is on the disk, and the first file moves last.
    """
    inputs = list(inputs)
    staged: dict[Path, Path] = {}
    with ExitStack() as undo:
        for path, content in files.items():
            with _refusing(path):
                if staged and not path.parent.is_dir():
                    path.parent.mkdir()
                    undo.callback(_remove, path.parent)
                require_writable(path, inputs)
                staged[path] = _real(path).with_name(f".{secrets.token_hex(8)}.part")
                undo.callback(_remove, staged[path])
                _stage(staged[path], content, _real(path))
        for path, part in reversed(staged.items()):
            with _refusing(path):
                os.replace(part, _real(path))
        undo.pop_all()


def _stage(part: Path, content: bytes, target: Path) -> None:
    with open(part, "xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, part)


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()


@contextmanager
def _refusing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"cannot write {path}: {cause}. Choose another place.") from None
