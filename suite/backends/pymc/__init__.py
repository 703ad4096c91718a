"""A `pm.Model` of PyMC's own distributions, differentiated by PyTensor and maximized as a MAP."""

import functools
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from suite.backends.backend import Backend, Estimate, scipy_settings
from suite.likelihood import Likelihood
from suite.likelihood.posterior import Posterior
from suite.numerics.jet import Array


class PyMC(Backend):
    name = "pymc"
    takes_priors = True

    def maximize(self, likelihood: Likelihood, starts: Array, careful: bool) -> list[Estimate]:
        if isinstance(likelihood, Posterior):
            starts = likelihood.inside(starts)
        with quiet():
            from suite.backends.pymc.objective import climb, objective_of

            objective = objective_of(likelihood)
            function = functools.partial(objective, barrier=likelihood.barrier)
            settings = scipy_settings(likelihood, careful)
            ends = [climb(function, start, likelihood.n, *settings) for start in starts]

        def density(theta: Array) -> float:
            with quiet():
                return objective(theta)[0]

        return [Estimate(theta, density, objective.model) for theta in ends]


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
