"""A `pm.Model` of PyMC's own distributions, differentiated by PyTensor and maximized as a MAP."""

import functools
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from suite.backends.backend import Backend, Estimate, scipy_settings
from suite.likelihood import Objective, PyMCModel, refusal
from suite.numerics import Array
from suite.priors import Posterior


class PyMC(Backend):
    name = "pymc"
    takes_priors = True

    def refusal(self, objective: Objective) -> str | None:
        return refusal(objective.likelihood, PyMCModel, "it")

    def maximize(self, objective: Objective, starts: Array, careful: bool) -> list[Estimate]:
        if isinstance(objective, Posterior):
            starts = objective.inside(starts)
        with quiet():
            from suite.backends.pymc.model import climb, density_of

            compiled = density_of(objective)
            function = functools.partial(compiled, barrier=objective.barrier)
            settings = scipy_settings(objective, careful)
            ends = [climb(function, start, objective.n, *settings) for start in starts]

        def density(theta: Array) -> float:
            with quiet():
                return compiled(theta)[0]

        return [Estimate(theta, density, compiled.model) for theta in ends]


@contextmanager
def quiet() -> Iterator[None]:
    """PyMC, PyTensor and ArviZ log and warn on import and on compiling."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
