"""The keys of a model written as a function, and what they can be refused for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field

from suite.errors import InputError, unknown
from suite.families.links import Link, between
from suite.numerics import Array
from suite.spec.keys import Keys
from suite.spec.model import Model

ROWS = "rows"
MOST_PARAMETERS = 100
_OPEN = (-np.inf, np.inf)
_INSIDE = 0.01  # of its range, or of 1: how far a start on a bound is moved off it


class FunctionKeys(Keys):
    loglik: Callable[..., Any] | None = Field(
        None, description="A Python function loglik(p, data); a study file cannot hold one"
    )
    units: str | None = Field(None, description="'rows', or the column of independent groups")


def free_names(model: Model) -> list[str]:
    return [name for name in model.start if name not in model.params]


def held(model: Model) -> dict[str, float]:
    return {name: value for name, value in model.params.items() if isinstance(value, float)}


def bounds_of(model: Model, name: str) -> tuple[float, float]:
    return model.bounds.get(name, _OPEN)


def links(model: Model) -> dict[str, Link]:
    return {name: between(*bounds_of(model, name)) for name in free_names(model)}


def raw_start(model: Model) -> Array:
    """The user's start, on the links' scales."""
    raw = []
    for name, link in links(model).items():
        value, margin = model.start[name], _INSIDE * min(link.upper - link.lower, 1.0)
        raw.append(link.forward(value + {link.lower: margin, link.upper: -margin}.get(value, 0.0)))
    return np.array(raw, dtype=float)


def check(model: Model) -> None:
    if model.loglik is None:
        raise InputError("units is for a model with a loglik function. Remove it.")
    if not model.responses:
        raise InputError("it has no response. Name the column that loglik is of: response = 'y'.")
    if model.family != Model.model_fields["family"].default:
        raise InputError("loglik is the whole likelihood, so it takes no family. Remove family.")
    values = model.start | model.params
    if not values:
        raise InputError("it has no parameters. Name each with a first guess: start = {'a': 0}.")
    if len(values) > MOST_PARAMETERS:
        raise InputError(f"it has over {MOST_PARAMETERS} parameters, the limit for a function.")
    for name in model.bounds:
        if name not in values:
            raise InputError(f"bounds: {unknown('parameter', name, values)}")
    for name, value in values.items():
        key, (lower, upper) = "params" if name in model.params else "start", bounds_of(model, name)
        if not isinstance(value, float):
            raise InputError(
                f"params.{name} can only hold {name} at a number. Do the rest in loglik."
            )
        if not lower <= value <= upper:
            raise InputError(
                f"{key}.{name} = {value:g} is outside its bounds, {lower:g} to {upper:g}. Move it."
            )
    if model.weights and model.units != ROWS:
        raise InputError("weights repeat rows, so those must be independent. Set units = 'rows'.")
