"""The key `correlation`, such as "ar1(time | g)", read without any data."""

import functools
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from suite.errors import InputError, blame, unknown
from suite.kinds.correlated.labelled import LabelledMatrix
from suite.spec.keys import Keys
from suite.spec.syntax import Node, parse

MOST_ORDER = 24
MOST_SMOOTHNESS = 20

# Each form's example, and its settings with their defaults.
_FORMS: dict[str, tuple[str, dict[str, Any]]] = {
    "ar1": ("ar1(time | g)", {}),
    "arma": ("arma(time | g, p = 2, q = 1)", {"p": 0, "q": 0}),
    "exchangeable": ("exchangeable(g)", {}),
    "unstructured": ("unstructured(visit | g)", {}),
    "exponential": ("exponential(x, y, nugget = TRUE)", {"nugget": False}),
    "gaussian": ("gaussian(x, y, nugget = TRUE)", {"nugget": False}),
    "matern": ("matern(x, y, nu = 1.5)", {"nugget": False, "nu": 1.5}),
    "known": ("known(species, file = 'tree.csv')", {"file": "", "lambda": False}),
}
KERNELS = "exponential", "gaussian", "matern"


class CorrelationKeys(Keys):
    correlation: str | None = Field(None, description="Text such as 'ar1(time | subject)'")
    matrix: SkipJsonSchema[
        Annotated[InstanceOf[LabelledMatrix], BeforeValidator(LabelledMatrix.of)] | None
    ] = Field(None, description="A DataFrame of correlations")


class Declared(NamedTuple):
    """Rows are correlated within each combination of the columns of `group`, according to their
    `positions`."""

    form: str
    positions: tuple[str, ...]
    group: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def group_name(self) -> str:
        return ":".join(self.group)


@functools.lru_cache(maxsize=256)
def read_correlation(text: str) -> Declared:
    with blame("correlation"):
        tree = parse(text)
        form = str(tree.value).lower() if tree.kind in ("call", "name") else text
        if form not in _FORMS:
            raise unknown("correlation", form, _FORMS)
        example, defaults = _FORMS[form]
        columns = [arg for arg in tree.args if arg.kind != "keyword"]
        group: list[Node] = []
        if columns and columns[-1].kind == "infix" and columns[-1].value == "|":
            columns[-1], group = columns[-1].args[0], _crossed(columns[-1].args[1])
        elif form == "exchangeable" and len(columns) == 1:
            columns, group = [], _crossed(columns[0])
        is_counted = len(columns) == (form != "exchangeable") or (form in KERNELS and columns)
        if not (is_counted and tree.args) or any(x.kind != "name" for x in (*columns, *group)):
            raise InputError(f"cannot read {text!r}. Give plain columns, as in {example}.")
        settings = defaults | {
            arg.value: _setting(arg, defaults, example)
            for arg in tree.args
            if arg.kind == "keyword"
        }
        _check_ranges(settings, example)
        return Declared(
            form, tuple(x.value for x in columns), tuple(x.value for x in group), settings
        )


def _crossed(tree: Node) -> list[Node]:
    """The columns of a:b, or of a/b, whose innermost groups are the same."""
    if tree.kind == "infix" and tree.value in ":/":
        return [name for side in tree.args for name in _crossed(side)]
    return [tree]


def _setting(keyword: Node, defaults: dict[str, Any], example: str) -> Any:
    name, (node,) = keyword.value, keyword.args
    if name not in defaults:
        raise (
            unknown("setting", name, defaults)
            if defaults
            else InputError(f"it takes no {name}. Write {example}.")
        )
    match defaults[name], node.kind, str(node.value).lower():
        case bool(), "name", "true" | "t" | "false" | "f" as word:
            return word[0] == "t"
        case bool(), _, _:
            raise InputError(f"{name} cannot be {node}. Write TRUE or FALSE.")
        case int(), "number", _ if node.value.is_integer():
            return int(node.value)
        case (float(), "number", _) | (str(), "text", _):
            return node.value
    raise InputError(f"{name} cannot be {node}. Write it as in {example}.")


def _check_ranges(settings: dict[str, Any], example: str) -> None:
    if "p" in settings and not 0 < settings["p"] + settings["q"] <= MOST_ORDER:
        raise InputError(f"p + q must be from 1 to {MOST_ORDER}, the limit. Write {example}.")
    if not 0 < settings.get("nu", 1) <= MOST_SMOOTHNESS:
        raise InputError(f"nu must be above 0 and at most {MOST_SMOOTHNESS}. Beyond, use gaussian.")
    if "://" in settings.get("file", ""):
        raise InputError(f"file must be a local file, not a URL: {settings['file']}. Download it.")
