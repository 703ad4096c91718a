"""A model's keys as keywords of the functions that take formulas."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any

from suite.errors import InputError, blame, unknown
from suite.spec.model import Model
from suite.spec.study import is_formula

_HELP = "Any key of a `Model`, such as `family`, may be given too, and applies to each formula."


def takes_model_keys[R](function: Callable[..., R]) -> Callable[..., R]:
    """Lets a function whose first parameter is its models take their keys beside its own options.
    Any other keyword is refused, with the nearest valid one."""
    options = list(inspect.signature(function, annotation_format=Format.STRING).parameters)

    @functools.wraps(function)
    def with_keys(*args: Any, **given: Any) -> R:
        keys = {key: given.pop(key) for key in list(given) if key not in options}
        for key in keys:
            if key not in Model.key_names():
                raise unknown("option", key, [*options, *Model.key_names()])
        if not keys:
            return function(*args, **given)
        if args:
            return function(_with_keys(args[0], keys), *args[1:], **given)
        models = given.pop(options[0], None)
        return function(Model(**keys) if models is None else _with_keys(models, keys), **given)

    with_keys.__doc__ = f"{inspect.getdoc(function)}\n\n{_HELP}"
    return with_keys


def _with_keys(models: Any, keys: dict[str, Any]) -> Any:
    """The models, with each formula made a `Model` that has these keys."""
    if "formula" in keys:
        raise InputError("formula is given beside the models. Pass the data as data=.")

    def declared(name: object, entry: Any) -> Any:
        with blame(f"model {name!r}"):
            return Model(entry, **keys) if isinstance(entry, str) else entry

    if is_formula(models):
        return Model(models, **keys)
    if isinstance(models, Mapping) and any(isinstance(x, str) for x in models.values()):
        return {name: declared(name, entry) for name, entry in models.items()}
    if isinstance(models, list | tuple) and any(isinstance(x, str) for x in models):
        return [declared(entry, entry) for entry in models]
    key = next(iter(keys))
    raise InputError(
        f"the option {key} applies to formulas, and there is none. Set it where the model is "
        f"declared, or use model.replace({key}=...)."
    )
