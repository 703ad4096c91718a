"""Models declared on the command line: formulas after a data file, and options for their keys."""

import os
import tomllib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.models import OptionInfo

from suite.errors import InputError, blame

if TYPE_CHECKING:
    from suite.spec.model import Model

Formulas = Annotated[
    list[str] | None, Argument(metavar="[FORMULA]...", help='After a data file: "y ~ 1" "y ~ x".')
]

_TABLES = ("params", "start", "priors")  # options of NAME=VALUE
_NUMBERS_OR_COLUMNS = ("trials", "truncate_lower", "truncate_upper")


def _key(metavar: str, help: str, *names: str) -> OptionInfo:
    return Option(*names, metavar=metavar, help=f"Of the formulas: {help}")


@dataclass
class ModelOptions:
    """Each is the key of its name; `censor_right` is censor.right."""

    family: Annotated[list[str] | None, _key("NAME", "default normal; repeat to compare.")] = None
    link: Annotated[str | None, _key("NAME", "such as log or probit.")] = None
    trials: Annotated[str | None, _key("X", "a column or a number.")] = None
    weights: Annotated[str | None, _key("COLUMN", "frequencies.")] = None
    levels: Annotated[str | None, _key("A,B,C", "the response's labels, in order.")] = None
    zero: Annotated[str | None, _key("KIND", "inflated or hurdle.")] = None
    censor_right: Annotated[str | None, _key("CONDITION", 'such as "status == 0".')] = None
    censor_left: Annotated[str | None, _key("CONDITION", 'such as "y <= 0.5".')] = None
    censor_upper: Annotated[str | None, _key("COLUMN", "the intervals' upper ends.")] = None
    truncate_lower: Annotated[str | None, _key("X", "a column or a number.")] = None
    truncate_upper: Annotated[str | None, _key("X", "a column or a number.")] = None
    rounded: Annotated[float | None, _key("STEP", "the response's rounding.")] = None
    components: Annotated[int | None, _key("N", "the components of a mixture.")] = None
    shared: Annotated[list[str] | None, _key("NAME", "what they share; repeatable.")] = None
    params: Annotated[
        list[str] | None, _key("NAME=RULE", 'as "sigma=~ x"; repeatable.', "--param", "--params")
    ] = None
    start: Annotated[list[str] | None, _key("NAME=VALUE", "a starting value; repeatable.")] = None
    priors: Annotated[
        list[str] | None,
        _key("NAME=PRIOR", 'as "mu.x=Normal(0, 1)"; repeatable.', "--prior", "--priors"),
    ] = None
    correlation: Annotated[str | None, _key("TEXT", 'such as "ar1(time | g)".')] = None
    reml: Annotated[bool | None, _key("", "the restricted likelihood.", "--reml")] = None
    integration: Annotated[str | None, _key("METHOD", "auto or laplace.")] = None
    set: Annotated[list[str] | None, _key("KEY=VALUE", "any key of a study; repeatable.")] = None

    def models(self, formulas: list[str], shadowed: Collection[str] = ()) -> dict[str, Model]:
        """Each formula's model, named by it, or one for each of several families. `shadowed` are
        the stated options that this command has for a purpose of its own."""
        from suite.spec.model import Model

        stated = [name for name, value in vars(self).items() if value is not None]
        if not formulas:
            if stated:
                raise InputError(
                    f"{_flag(stated[0])} is for formulas on the command line. In a study, set it "
                    "in the file."
                )
            return {}
        keys, models = self._keys(), {}
        for name in shadowed:
            if name not in keys:
                raise InputError(
                    f"{_flag(name)} is not the model's {name} in this command. Give that as "
                    f"--set {name}=..., after which {_flag(name)} may be used too."
                )
        families = self.family or [keys.pop("family", "normal")]
        for formula in formulas:
            for family in families:
                name = formula if len(families) == 1 else f"{formula}, {family}"
                with blame(f"model {name!r}"):
                    models[name] = Model(formula, family=family, **keys)
        return models

    def _keys(self) -> dict[str, Any]:
        """As a study would hold them, but for `--family`."""
        keys: dict[str, Any] = {}
        paths = ["family"] if self.family else []
        for path, value in self._settings():
            key, _, part = path.partition(".")
            if any(f"{a}.".startswith(f"{b}.") for x in paths for a, b in ((x, path), (path, x))):
                raise InputError(f"{path} is given twice. Keep one.")
            if key == "formula":
                raise InputError("write the formula after the data file, not in --set.")
            paths.append(path)
            keys[key] = keys.get(key, {}) | {part: value} if part else value
        return keys

    def _settings(self) -> list[tuple[str, Any]]:
        """Dotted keys, with their values."""
        found: list[tuple[str, Any]] = []
        for name, value in vars(self).items():
            if value is None or name == "family":
                continue
            if name == "set" or name in _TABLES:
                prefix = "" if name == "set" else f"{name}."
                pairs = (_assignment(name, text) for text in value)
                found += [(prefix + key, setting) for key, setting in pairs]
            elif name == "levels":
                found.append((name, [label.strip() for label in value.split(",")]))
            else:
                is_either = name in _NUMBERS_OR_COLUMNS
                found.append(
                    (name.replace("_", "."), number_or_column(value) if is_either else value)
                )
        return found


def is_formula(word: object) -> bool:
    """Whether an argument is one, and not a path such as ~/new.csv."""
    if not isinstance(word, str) or "~" not in word:
        return False
    return not (word.startswith(("~/", "~\\")) or os.path.exists(word))


def number_or_column(text: str | None) -> int | float | str | None:
    for number in (int, float):
        with suppress(ValueError, TypeError):
            return number(text)  # type: ignore[arg-type]
    return text


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _assignment(option: str, text: str) -> tuple[str, Any]:
    """A name and its value, which is as in TOML, or else text that needs no quotes."""
    name, sign, value = (part.strip() for part in text.partition("="))
    if not (name and sign and value):
        raise InputError(f"{_flag(option)} cannot be {text!r:.80}. Write it as NAME=VALUE.")
    with suppress(ValueError, RecursionError):
        return name, tomllib.loads(f"value = {value}")["value"]
    return name, number_or_column(value)
