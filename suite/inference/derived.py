"""Functions of a fit's coefficients, such as an LD50, with their errors and intervals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suite.errors import InputError, unknown
from suite.families.links import CLOGLOG, FISHER, IDENTITY, LOG, LOGIT, PROBIT
from suite.fitting import Solution
from suite.fitting.targets import Estimands, Function, Functions, at_point
from suite.inference.entries import Entry, records
from suite.inference.intervals import infer
from suite.inference.method import Method
from suite.results import Result

type Wanted = Function | Sequence[Function] | Mapping[str, Function]

_SCALES = {link.name: link for link in (IDENTITY, LOG, LOGIT, PROBIT, CLOGLOG, FISHER)}
_NAMED = re.compile(r"([^=<>!`]+)=(?!=)(.*)", re.DOTALL)


@dataclass(eq=False, repr=False)
class Derived(Result):
    """`table` has each function's estimate, se (by the delta method), lower and upper."""

    model: str
    table: pd.DataFrame
    level: float
    method: Entry
    notes: list[str]

    def to_dict(self) -> Entry:
        found = {"model": self.model, "level": self.level, "functions": records(self.table)}
        return found | self.method | {"notes": self.notes}


def derive(
    fit: Solution, functions: Wanted, method: Method, level: float, link: str | None
) -> Derived:
    fit.require_sound()
    targets = Functions(Estimands(fit.likelihood), _by_name(functions))
    for name, value in zip(targets.names, at_point(targets, fit.theta).value):
        if np.isnan(value):
            raise InputError(f"function {name!r} is undefined at the estimates. Check it.")
    if link is not None and link not in _SCALES:
        raise unknown("link", link, _SCALES)
    if link and method.intervals != "wald":
        raise InputError(f"{method.intervals} intervals are the same on any scale. Leave link out.")
    inferred = infer(fit, targets, method, level, _SCALES[link] if link else None)
    table = pd.DataFrame(inferred.columns, index=pd.Index(targets.names, name="name"))
    notes = [*inferred.notes, *fit.notes, *fit.likelihood.rows.notes]
    return Derived(fit.name, table, level, method.to_dict() | fit.scaling.to_dict(), notes)


def _by_name(functions: Wanted) -> dict[str, Function]:
    if isinstance(functions, Mapping):
        pairs = [(str(name), function) for name, function in functions.items()]
    else:
        pairs = list(map(_named, functions if isinstance(functions, list | tuple) else [functions]))
    if not pairs or not all(isinstance(f, str) or callable(f) for _, f in pairs):
        example = "'LD50 = -Intercept / dose'"
        raise InputError(f"give functions as text, such as {example}, or callables.")
    if len(dict(pairs)) < len(pairs):
        raise InputError("two functions have the same name. Name each, as in 'ratio = a / b'.")
    return dict(pairs)


def _named(function: Any) -> tuple[str, Function]:
    if not isinstance(function, str):
        return getattr(function, "__name__", "function").strip("<>"), function
    match = _NAMED.fullmatch(function)
    return (match[1].strip(), match[2]) if match else (function.strip(), function)
