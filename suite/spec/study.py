"""A study: one data set and the models that compete for it."""

from __future__ import annotations

import dataclasses
import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from suite.data import ReadOptions, load
from suite.errors import InputError, blame, unknown
from suite.spec.keys import refusal
from suite.spec.model import Model
from suite.spec.study_file import StudyFile, read_toml

MOST_MODELS = 1_000


@dataclass(frozen=True, eq=False)
class Study:
    """`table` is the data as given: a path, a DataFrame or a dict of columns."""

    models: Mapping[str, Model]
    table: Any
    title: str = ""
    description: str = ""
    source: str = ""
    read: ReadOptions = field(default_factory=ReadOptions)
    nested: tuple[tuple[str, str], ...] = ()
    path: Path | None = None

    def __post_init__(self) -> None:
        if not self.models:
            raise InputError("there are no models. Declare at least one, as in [models.NAME].")
        _check_count(self.models)
        for name, model in self.models.items():
            if not isinstance(model, Model):
                raise InputError(f"model {name!r} is a {type(model).__name__}, not a suite.Model.")
        with blame("nested"):
            for name in (name for pair in self.nested for name in pair):
                self.model(name)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Study:
        path = Path(os.path.expanduser(path))
        with blame(str(path)):
            if path.suffix.lower() == ".json":
                raise InputError("a study is a TOML file. Read a saved result with suite.load.")
            return study_of_keys(read_toml(path), path)

    @classmethod
    def of(cls, models: Any, data: Any = None) -> Study:
        """A study from what the Python functions accept: a study, its path, a dict or list of
        models, or one model. A formula stands for a normal model."""
        if isinstance(models, os.PathLike) or (isinstance(models, str) and _is_path(models)):
            models = cls.load(models)
        if isinstance(models, Study):
            return models if data is None else models.replace(table=data)
        if isinstance(models, Mapping):
            return cls({str(name): _as_model(model) for name, model in models.items()}, data)
        named: dict[str, Model] = {}
        for model in map(_as_model, models if isinstance(models, list | tuple) else [models]):
            name = str(getattr(model, "formula", None) or f"model {len(named) + 1}")
            named[f"{name} ({len(named) + 1})" if name in named else name] = model
        return cls(named, data)

    def replace(self, **changes: Any) -> Study:
        return dataclasses.replace(self, **changes)

    def model(self, name: str) -> Model:
        if name not in self.models:
            raise unknown("model", name, self.models)
        return self.models[name]

    def chosen(self, name: str | None, remedy: str = "Pick one with name=.") -> str:
        """The name of the model that is meant: this one, or else the only one."""
        if name is None and len(self.models) > 1:
            raise InputError(f"there are {len(self.models)} models. {remedy}")
        self.model(name := name or next(iter(self.models)))
        return name

    @functools.cached_property
    def data(self) -> pd.DataFrame:
        """Every column of the data. Fitting reads only those that the models use."""
        return load(self.table, options=self.read).to_frame()


def read_options(**settings: Any) -> ReadOptions:
    with blame("read"):
        try:
            return ReadOptions(**settings)
        except ValidationError as error:
            raise refusal(error, ReadOptions) from None


def _as_model(model: Model | str) -> Model:
    return Model(model) if isinstance(model, str) else model


def _is_path(text: str) -> bool:
    return "~" not in text[1:] or text.lower().endswith((".toml", ".json"))


def study_of_keys(keys: dict[str, Any], path: Path | None = None) -> Study:
    """The study that a file with these keys declares."""
    for key in keys:
        if key in Model.key_names():
            raise InputError(f"{key} is a model's key. Put it under [defaults] or [models.NAME].")
    file = StudyFile(**keys)
    models, table = _models(file), file.table(Path() if path is None else path.parent)
    read, nested = read_options(**file.read), tuple(file.nested)
    return Study(models, table, file.title, file.description, file.source, read, nested, path)


def _check_count(models: Mapping[str, Any]) -> None:
    if len(models) > MOST_MODELS:
        raise InputError(f"there are more than {MOST_MODELS:,} models, the limit. Try subsets.")


def _models(file: StudyFile) -> dict[str, Model]:
    _check_count(file.models)
    with blame("defaults"):
        _check_keys(file.defaults)
    models = {}
    for name, own in file.models.items():
        with blame(f"model {name!r}"):
            _check_keys(own)
            models[name] = _with_defaults(file.keys_of(name), own)
    return models


def _with_defaults(keys: dict[str, Any], own: dict[str, Any]) -> Model:
    """Build the model. A refusal also names the defaults that cause it."""
    try:
        return Model(**keys)
    except InputError as error:
        message = str(error)
    inherited = [key for key in keys if keys[key] is not own.get(key)]
    blamed = [key for key in inherited if _is_cause(key, message, keys, own)]
    origin = f" The model takes {' and '.join(blamed)} from [defaults]." if blamed else ""
    raise InputError(message + origin)


def _is_cause(key: str, message: str, keys: dict[str, Any], own: dict[str, Any]) -> bool:
    """Whether leaving out this default ends the refusal, or changes one that names it."""
    others = {name: value for name, value in keys.items() if name != key}
    try:
        Model(**others | ({key: own[key]} if key in own else {}))
    except InputError as error:
        return str(error) != message and bool(re.search(rf"\b{key}\b", message))
    return True


def _check_keys(keys: dict[str, Any]) -> None:
    for key in keys:
        if key in StudyFile.model_fields:
            raise InputError(f"{key} is a key of the study. Move it above the first [heading].")
    Model.check_names(keys)
