"""A study, one data set and the models that compete for it, and reading one from TOML."""

import dataclasses
import functools
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field, ValidationError

from suite.data import ReadOptions, load
from suite.data.options import encoding_of
from suite.errors import InputError, blame, unknown
from suite.spec.keys import Keys, refusal
from suite.spec.model import Model
from suite.spec.pymc import adopted, is_draws
from suite.spec.shorthand import has_shorthand, written_out

Toml = dict[str, Any]  # a table of a study file

MOST_MODELS = 1_000
STUDY_FORMAT = 1
MOST_STUDY_BYTES = 2_000_000
MOST_KEY_PARTS = 32

# The parser's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:\.{_KEY_PART}){{{MOST_KEY_PARTS}}}")
# In double quotes, TOML reads the \t of "data\trial.csv" as a tab.
_SEPARATORS = str.maketrans({"\\": "/", **{c: f"/{n}" for c, n in zip("\b\t\n\f\r", "btnfr")}})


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
        vars(self).update(adopted(self.models, self.table, self.read))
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
    def of(cls, models: Any, data: Any = None, apart: Collection[str] = ()) -> Study:
        """`as_given`, with any shorthand written out. `.` leaves out the columns set `apart`."""
        study = cls.as_given(models, data)
        if not any(map(has_shorthand, study.models.values())):
            return study
        return study.replace(models=written_out(study.models, study.table, study.read, apart))

    @classmethod
    def as_given(cls, models: Any, data: Any = None) -> Study:
        """A study from what the Python functions accept: a study, its path, a dict or list of
        models, or one model. A formula stands for a normal model."""
        if isinstance(models, os.PathLike) or (isinstance(models, str) and _is_path(models)):
            models = cls.load(models)
        if isinstance(models, Study):
            return models if data is None else models.replace(table=data)
        if isinstance(models, Mapping) and not is_draws(models):
            return cls({str(name): _as_model(model) for name, model in models.items()}, data)
        named: dict[str, Model] = {}
        for model in map(_as_model, models if isinstance(models, list | tuple) else [models]):
            name = str(getattr(model, "formula", None) or f"model {len(named) + 1}")
            name += f", {text}" if (text := getattr(model, "correlation", None)) else ""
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


def path_in(folder: Path, typed: str) -> Path:
    """Of a file that a study in this folder names."""
    path = typed.translate(_SEPARATORS)
    return Path(path) if path.startswith("~/") else folder / path


def read_options(**settings: Any) -> ReadOptions:
    with blame("read"):
        try:
            return ReadOptions(**settings)
        except ValidationError as error:
            raise refusal(error, ReadOptions) from None


def _as_model(model: Model | str) -> Model:
    return Model(model) if isinstance(model, str) else model


def is_formula(models: object) -> bool:
    return isinstance(models, str) and not _is_path(models)


def _is_path(text: str) -> bool:
    return "~" not in text[1:] or text.lower().endswith((".toml", ".json"))


def study_of_keys(keys: Toml, path: Path | None = None) -> Study:
    """The study that a file with these keys declares."""
    for key in keys:
        if key in Model.key_names():
            raise InputError(f"{key} is a model's key. Put it under [defaults] or [models.NAME].")
    file = StudyFile(**keys)
    folder = Path() if path is None else path.parent
    models, table = _models(file, folder), file.table(folder)
    read, nested = read_options(**file.read), tuple(file.nested)
    return Study(models, table, file.title, file.description, file.source, read, nested, path)


def _check_count(models: Mapping[str, Any]) -> None:
    if len(models) > MOST_MODELS:
        raise InputError(f"there are more than {MOST_MODELS:,} models, the limit. Try subsets.")


def _models(file: StudyFile, folder: Path) -> dict[str, Model]:
    _check_count(file.models)
    with blame("defaults"):
        _check_keys(file.defaults)
    models = {}
    for name, own in file.models.items():
        with blame(f"model {name!r}"):
            _check_keys(own)
            model = _with_defaults(file.keys_of(name), own)
            models[name] = model.kind.with_files(model, folder)
    return models


def _with_defaults(keys: Toml, own: Toml) -> Model:
    """Build the model. A refusal also names the defaults that cause it."""
    try:
        return Model(**keys)
    except InputError as error:
        message = str(error)
    inherited = [key for key in keys if keys[key] is not own.get(key)]
    blamed = [key for key in inherited if _is_cause(key, message, keys, own)]
    origin = f" The model takes {' and '.join(blamed)} from [defaults]." if blamed else ""
    raise InputError(message + origin)


def _is_cause(key: str, message: str, keys: Toml, own: Toml) -> bool:
    """Whether leaving out this default ends the refusal, or changes one that names it."""
    others = {name: value for name, value in keys.items() if name != key}
    try:
        Model(**others | ({key: own[key]} if key in own else {}))
    except InputError as error:
        return str(error) != message and bool(re.search(rf"\b{key}\b", message))
    return True


def _check_keys(keys: Toml) -> None:
    for key in keys:
        if key in StudyFile.model_fields:
            raise InputError(f"{key} is a key of the study. Move it above the first [heading].")
    Model.check_names(keys)


class StudyFile(Keys):
    """The top level of a study file."""

    format: int = Field(
        STUDY_FORMAT, strict=True, ge=1, le=STUDY_FORMAT, description="The study format's number"
    )
    title: str = Field("", description="Text")
    description: str = Field("", description="Text: what the study asks")
    source: str = Field("", description="Text: where the data comes from")
    data: str | dict[str, list[Any]] | None = Field(
        None, description="A path relative to the study, or a table of equal-length columns"
    )
    read: Toml = Field({}, description="A table of settings for reading the data")
    nested: list[tuple[str, str]] = Field(
        [], description="Pairs ['smaller', 'larger'] whose nesting you assert"
    )
    defaults: Toml = Field({}, description="A table of keys for every model")
    models: dict[str, Toml] = Field({}, description="A table [models.NAME] for each model")

    def table(self, folder: Path) -> Any:
        if not isinstance(self.data, str):
            return self.data
        if "://" in self.data:
            raise InputError(f"data must be a local file, not a URL: {self.data}. Download it.")
        return path_in(folder, self.data)

    def keys_of(self, name: str) -> Toml:
        """A model's own keys over the defaults. Tables such as `params` merge entry by entry."""
        own, keys = self.models[name], dict(self.defaults)
        # A model's own way of naming the response replaces the other way in the defaults.
        if "response" in own and not str(keys.get("formula")).lstrip().startswith("~"):
            keys.pop("formula", None)
        if not str(own.get("formula", "~")).lstrip().startswith("~"):
            keys.pop("response", None)
        return _merged(keys, own)


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def read_toml(path: Path) -> Toml:
    text = _text(path)
    if _LONG_KEY.search(text):
        raise InputError(f"a dotted key has more than {MOST_KEY_PARTS} parts, the limit.")
    try:
        keys = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not a TOML study: {error}. {_remedy(text, error)}") from None
    version = keys.get("format", STUDY_FORMAT)
    if isinstance(version, int) and version > STUDY_FORMAT:
        remedy = "Upgrade likelihood-suite."
        raise InputError(f"it has format {version}, from a later release. {remedy}")
    return keys


def _text(path: Path) -> str:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".dta", ".sav"):
        raise InputError('it is data, not a study. Give formulas after it, such as "y ~ x".')
    try:
        if path.stat().st_size > MOST_STUDY_BYTES or not path.is_file():
            raise InputError(
                f"a study is a TOML file of at most {MOST_STUDY_BYTES // 10**6} MB, the limit. "
                "Keep large data in a file of its own."
            )
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path, or try `suite example`.") from None
    if not (encoding := encoding_of(content)):
        raise InputError("it is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return content.decode(encoding).removeprefix("\ufeff")


def _remedy(text: str, error: Exception) -> str:
    at = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
    if set(line) & set("“”‘’"):
        return 'Replace the curly quotes with straight ones (").'
    if "\\" in line:
        return "Write a path with forward slashes, or in 'single' quotes."
    if re.search("twice|overwrite", str(error)):
        return "Give each key and each model's name once."
    return 'Each line is a [heading] or key = value, with text in "quotes".'
