"""The distribution of PyMC's that a family is, where it is one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pytensor.tensor as pt

from suite.families.family import Family
from suite.families.laws import Params
from suite.families.pymc.law import arguments
from suite.families.pymc.symbolic import Symbolic
from suite.numerics import Num, Tensor


class Native(NamedTuple):
    """`getattr(pm, name)` takes these `arguments`."""

    name: str
    arguments: dict[str, Tensor]


class _Recorder:
    """Stands for `pm` in a family's declaration, and notes each distribution taken at y itself."""

    def __init__(self, y: Num) -> None:
        self.y, self.calls = y, list[tuple[Symbolic, Native]]()

    def __getattr__(self, name: str) -> Callable[..., Symbolic]:
        def at(y: Any, **parameters: Any) -> Symbolic:
            result = Symbolic(pt.dvector())
            if y is self.y:
                self.calls.append((result, Native(name, arguments(parameters))))
            return result

        return at


def native(family: Family, y: Num, params: Params) -> Native | None:
    """None where PyMC has no such distribution, or has it for a function of y."""
    if not (declared := family.pymc or family.pymc_logp):
        return None
    recorder = _Recorder(y)
    density = declared(recorder, y, **params)
    return next((found for result, found in recorder.calls if result is density), None)
