"""The keys of a study file, and reading them from TOML."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field

from suite.data.text import encoding_of
from suite.errors import InputError
from suite.spec.keys import Keys

STUDY_FORMAT = 1
MOST_STUDY_BYTES = 2_000_000
MOST_KEY_PARTS = 32

# The parser's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:\.{_KEY_PART}){{{MOST_KEY_PARTS}}}")
# In double quotes, TOML reads the \t of "data\trial.csv" as a tab.
_SEPARATORS = str.maketrans({"\\": "/", **{c: f"/{n}" for c, n in zip("\b\t\n\f\r", "btnfr")}})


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
    read: dict[str, Any] = Field({}, description="A table of settings for reading the data")
    nested: list[tuple[str, str]] = Field(
        [], description="Pairs ['smaller', 'larger'] whose nesting you assert"
    )
    defaults: dict[str, Any] = Field({}, description="A table of keys for every model")
    models: dict[str, dict[str, Any]] = Field(
        {}, description="A table [models.NAME] for each model"
    )

    def table(self, folder: Path) -> Any:
        if not isinstance(self.data, str):
            return self.data
        if "://" in self.data:
            raise InputError(f"data must be a local file, not a URL: {self.data}. Download it.")
        path = self.data.translate(_SEPARATORS)
        return Path(path) if path.startswith("~/") else folder / path

    def keys_of(self, name: str) -> dict[str, Any]:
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


def read_toml(path: Path) -> dict[str, Any]:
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
