"""A study: one data set and the models that compete for it."""

from __future__ import annotations

import functools
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field, ValidationError

from suite.data import ReadOptions, load
from suite.errors import InputError, blame, unknown
from suite.spec.keys import Keys, refusal
from suite.spec.model import Model

STUDY_FORMAT = 1
MOST_MODELS = 1_000
MOST_STUDY_BYTES = 10_000_000


class StudyFile(Keys):
    """The top level of a study file."""

    format: int = Field(STUDY_FORMAT, ge=1, description="The version of the study format")
    title: str = Field("", description="Text")
    description: str = Field("", description="Text: what the study asks")
    source: str = Field("", description="Text: where the data comes from")
    data: str | dict[str, list[Any]] | None = Field(
        None, description="A path relative to the study, or a table of equal-length columns"
    )
    read: dict[str, Any] = Field({}, description="A table of settings for reading the data")
    nested: list[tuple[str, str]] = Field(
        [], description="Pairs ['smaller', 'larger'] whose nesting you assert"
    )
    defaults: dict[str, Any] = Field({}, description="A table of keys for every model")
    models: dict[str, dict[str, Any]] = Field(
        {}, description="A table [models.NAME] for each model"
    )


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
        if len(self.models) > MOST_MODELS:
            raise InputError(f"there are more than {MOST_MODELS:,} models, the limit. Try subsets.")
        for name, model in self.models.items():
            if not isinstance(model, Model):
                raise InputError(f"model {name!r} is a {type(model).__name__}, not a suite.Model.")
        with blame("nested"):
            for name in (name for pair in self.nested for name in pair):
                self.model(name)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Study:
        path = Path(path)
        with blame(str(path)):
            file = StudyFile(**_read_toml(path))
            table: Any = file.data
            if isinstance(table, str) and "://" not in table:
                table = path.parent / table.replace("\\", "/")
            return cls(
                _models(file),
                table,
                file.title,
                file.description,
                file.source,
                read_options(**file.read),
                tuple(file.nested),
                path,
            )

    @classmethod
    def of(cls, models: Any, data: Any = None) -> Study:
        """A study from what the Python functions accept: a study, its path, a dict or list of
        models, or one model. A formula stands for a normal model."""
        if isinstance(models, os.PathLike) or (isinstance(models, str) and "~" not in models[1:]):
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
        kept = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return Study(**kept | changes)

    def model(self, name: str) -> Model:
        if name not in self.models:
            raise unknown("model", name, self.models)
        return self.models[name]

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


def _as_model(model: Any) -> Model:
    return Model(model) if isinstance(model, str) else model


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MOST_STUDY_BYTES or not path.is_file():
            raise InputError(
                f"a study is a TOML file of at most {MOST_STUDY_BYTES // 10**6} MB. "
                "Keep large data in a file of its own."
            )
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path, or try `suite example`.") from None
    except UnicodeDecodeError:
        raise InputError("its encoding is not UTF-8. Save it again as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"it is not a TOML study: {error}. Text needs straight quotes, and a path "
            "with backslashes 'single' ones. To compare on a data file, give formulas after it."
        ) from None
    version = keys.get("format", STUDY_FORMAT)
    if isinstance(version, int) and version > STUDY_FORMAT:
        raise InputError(
            f"it has format {version}, from a later release. Upgrade likelihood-suite."
        )
    return keys


def _models(file: StudyFile) -> dict[str, Model]:
    if len(file.models) > MOST_MODELS:
        raise InputError(f"there are more than {MOST_MODELS:,} models, the limit. Try subsets.")
    for key in file.defaults:
        if key not in Model.model_fields:
            raise InputError(f"defaults: {unknown('key', key, Model.model_fields)}")
    models = {}
    for name, own in file.models.items():
        keys = dict(file.defaults)
        # A model's own way of naming the response replaces the other way in the defaults.
        if "response" in own and not str(keys.get("formula")).lstrip().startswith("~"):
            keys.pop("formula", None)
        if not str(own.get("formula", "~")).lstrip().startswith("~"):
            keys.pop("response", None)
        for key, value in own.items():
            both = isinstance(value, dict) and isinstance(keys.get(key), dict)
            keys[key] = keys[key] | value if both else value
        with blame(f"model {name!r}"):
            models[name] = Model(**keys)
    return models
