"""The example studies that ship with the package."""

import os
import shutil
import tomllib
from pathlib import Path

from suite.errors import InputError, unknown
from suite.spec.study import Study

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout has them beside it.
FOLDER = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


def titles() -> dict[str, str]:
    return {path.stem: _keys(path)["title"] for path in sorted(FOLDER.glob("*.toml"))}


def example(name: str) -> Study:
    """A study of models/, by name. `suite example` lists them."""
    return Study.load(_files(name)[0])


def copy_example(name: str, folder: str | os.PathLike[str] = ".") -> list[Path]:
    """Copy a study and its data. A file that is there already must be the same."""
    pairs = [(source, Path(folder) / source.name) for source in _files(name)]
    for source, target in pairs:
        if target.is_symlink() or (target.exists() and target.read_bytes() != source.read_bytes()):
            raise InputError(
                f"{target} exists and differs from the example. Move it, or use another folder."
            )
    for source, target in pairs:
        if not target.exists():
            shutil.copyfile(source, target)
    return [target for _, target in pairs]


def _files(name: str) -> list[Path]:
    if name not in titles():
        raise unknown("example", name, titles())
    study = FOLDER / f"{name}.toml"
    data = _keys(study)["data"]
    return [study, FOLDER / data] if isinstance(data, str) else [study]


def _keys(path: Path) -> dict:
    return tomllib.loads(path.read_text(encoding="utf-8"))
