"""A base for user-facing specs, whose mistakes are refused by name."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from suite.errors import InputError, unknown


class Keys(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True
    )

    def __init__(self, /, **keys: Any) -> None:
        self.check_names(keys)
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise refusal(error, type(self)) from None

    @classmethod
    def key_names(cls) -> list[str]:
        return list(cls.model_fields)

    @classmethod
    def check_names(cls, keys: Iterable[str]) -> None:
        valid = cls.key_names()
        for key in keys:
            if key not in valid:
                raise unknown("key", key, valid)


def refusal(error: ValidationError, spec: type[BaseModel]) -> InputError:
    """Pydantic's first complaint, in our words."""
    first: Mapping[str, Any] = error.errors()[0]
    key = str(first["loc"][0]) if first["loc"] else ""
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, ValueError):
        message = f"{str(cause).rstrip('.')}."
        return InputError(f"{key}: {message}" if key else message)
    if key not in spec.model_fields:
        return unknown("key", key, spec.model_fields)
    wanted = (spec.model_fields[key].description or first["msg"]).rstrip(".")
    given = reprlib.repr(first["input"])
    return InputError(f"{key} cannot be {given}. Expected: {wanted[0].lower()}{wanted[1:]}.")
