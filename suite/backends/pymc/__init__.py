"""A `pm.Model` of PyMC's own distributions, differentiated by PyTensor and maximized as a MAP."""

import functools
from functools import cached_property
from typing import TYPE_CHECKING

from suite.backends.backend import Backend, Estimate, scipy_settings
from suite.backends.newton import Newton
from suite.backends.pymc.climbing import climb
from suite.likelihood import Objective, PyMCModel, offers, refusal
from suite.likelihood.posterior import HasOwnPriors
from suite.numerics import Array
from suite.process import quiet

if TYPE_CHECKING:
    from suite.backends.pymc.model import Density


class PyMC(Backend):
    name = "pymc"
    takes_priors = True

    def refusal(self, objective: Objective) -> str | None:
        if offers(objective.likelihood, HasOwnPriors):
            return None
        return refusal(objective.likelihood, PyMCModel, "it")

    def maximize(self, objective: Objective, starts: Array, careful: bool) -> list[Estimate]:
        if offers(objective.likelihood, HasOwnPriors):  # PyMC has compiled it already
            return Newton().maximize(objective, starts, careful)
        density = _LogDensity(objective)
        with quiet():
            function = functools.partial(density.compiled, barrier=objective.barrier)
            settings = scipy_settings(objective, careful)
            ends = [climb(function, start, objective.n, *settings) for start in starts]
        return [Estimate(theta, density, density.compiled.model) for theta in ends]


class _LogDensity:
    """PyMC's log density of theta. A pickle holds only the objective, and compiles it anew."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective

    @cached_property
    def compiled(self) -> Density:
        from suite.backends.pymc.model import density_of

        return density_of(self.objective)

    def __call__(self, theta: Array) -> float:
        with quiet():
            return self.compiled(theta)[0]

    def __reduce__(self) -> tuple[type, tuple]:
        return _LogDensity, (self.objective,)
