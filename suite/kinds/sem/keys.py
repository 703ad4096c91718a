"""The keys of a covariance structure, and what can be refused of them before any data is seen."""

from typing import Literal

from pydantic import Field, field_validator

from suite.errors import InputError, blame
from suite.kinds.sem.groups import EQUAL, in_groups
from suite.kinds.sem.structure import Structure, read_structure
from suite.spec.keys import Keys
from suite.spec.model import Model


class StructureKeys(Keys):
    structure: str | None = Field(None, description="Text in lavaan's syntax, or 'diagonal'")
    groups: str | None = Field(None, description="The column of the groups")
    equal: tuple[str, ...] = Field(
        (), description=f"A list of what the groups share, from {', '.join(EQUAL)}"
    )
    partial: tuple[str, ...] = Field(
        (), description="A list of the parameters that equal leaves free, such as 'x3 ~ 1'"
    )
    missing: Literal["fiml", "listwise"] = Field("listwise", description="'fiml' or 'listwise'")

    @field_validator("equal", "partial", mode="before")
    @classmethod
    def _one_or_many(cls, names: object) -> object:
        return (names,) if isinstance(names, str) else names


def own_keys_of(model: Model) -> list[str]:
    return [key for key in StructureKeys.model_fields if key in model.own_keys]


def structures_of(model: Model, groups: int) -> list[Structure]:
    """The model's structure in each of this many groups."""
    keys = model.own_keys
    with blame("structure"):
        structure = read_structure(keys.get("structure"), model.responses)
    if "groups" not in keys:
        return [structure]
    return in_groups(structure, groups, keys.get("equal", ()), keys.get("partial", ()))


def check_keys(model: Model) -> None:
    keys, key = model.own_keys, next(iter(own_keys_of(model)), "structure")
    if not model.resolved_family.covariance_structure:
        raise InputError(f"{key} is for the family mvnormal. Remove it, or set that family.")
    if model.rules or model.components > 1:
        raise InputError(
            f"{key} cannot be combined with params or components. For a regression, list the "
            "predictor in response and write 'y ~ x' in the structure; for independence, "
            f"{'params.rho = 0' if key == 'structure' else 'write diagonal there'}."
        )
    for dependent, needed in (("equal", "groups"), ("partial", "equal")):
        if keys.get(dependent) and not keys.get(needed):
            raise InputError(f"{dependent} needs {needed}. Set {needed}, or remove {dependent}.")
    if keys.get("groups") in model.responses:
        raise InputError(
            f"{keys['groups']!r} is both groups and a response. Remove it from response."
        )
    structures_of(model, 2)
