"""What a user can state about a file, and detecting its encoding otherwise."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import charset_normalizer
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from suite.data.names import fold


class ReadOptions(BaseModel):
    """How to read the data: a study's `[read]` table, or the command's options."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoding: str | None = Field(default=None, description="Text encoding, such as cp1250.")
    separator: str | None = Field(default=None, description="One character, or 'tab'.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    thousands: Literal[",", ".", " ", "'"] | None = Field(
        default=None, description="The mark between groups of digits."
    )
    skip: int = Field(default=0, ge=0, le=10_000, description="Rows above the header.")
    sheet: str | int | None = Field(default=None, description="Sheet name, or number from 1.")
    missing: tuple[str | float, ...] = Field(
        default=(), description="Codes that mean missing, such as -999."
    )
    labels: tuple[str, ...] = Field(
        default=(), description="Columns to take as text labels, whatever they look like."
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError, ValueError:
            raise ValueError(f"unknown encoding {name!r}; try utf-8, utf-16 or cp1252") from None
        return name

    @field_validator("separator")
    @classmethod
    def _one_character(cls, mark: str | None) -> str | None:
        if mark in ("tab", "\\t"):
            return "\t"
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise ValueError("separator must be one character, such as ';', or 'tab'")
        return mark

    @field_validator("missing", "labels", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        if value is None:
            return ()
        return (value,) if isinstance(value, str | int | float) else value

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.thousands is not None and self.thousands == self.decimal:
            raise ValueError("decimal and thousands must be different marks")
        return self

    @property
    def decimal_mark(self) -> str:
        return self.decimal or ("," if self.thousands == "." else ".")

    @property
    def missing_words(self) -> list[str]:
        return [code for code in self.missing if isinstance(code, str)]

    def for_new_rows(self, columns: Iterable[str]) -> Self:
        """The settings that also hold for another table of these columns: all but the layout."""
        wanted = set(map(fold, columns))
        labels = tuple(name for name in self.labels if fold(name) in wanted)
        return self.model_copy(update={"skip": 0, "sheet": None, "labels": labels})


class Described(NamedTuple):
    """A source with settings of its own, which replace those that it would be read with."""

    source: Any
    options: ReadOptions

    def over(self, options: ReadOptions) -> ReadOptions:
        return options.model_copy(update=self.options.model_dump(exclude_unset=True))


def setting(name: str, value: object) -> str:
    """How a message spells a setting, both for a study and for the command."""
    stated = f'"{value}"' if isinstance(value, str) else str(value)
    flag = value if str(value).replace("_", "").isalnum() else stated
    in_study = f"[{stated}]" if name in ("missing", "labels") else stated
    return f"{name} = {in_study} under [read] (--{name} {flag})"


def encoding_of(content: bytes) -> str | None:
    """UTF-8 wherever the bytes are valid in it; else UTF-16 or Windows-1252; else None."""
    try:
        content.decode("utf-8")  # the detector judges by plausibility, and can reject valid UTF-8
    except UnicodeDecodeError:
        best = charset_normalizer.from_bytes(
            content, cp_isolation=["utf_16", "cp1252"], threshold=1.0
        ).best()
        return best.encoding if best else None
    return "utf-8"
