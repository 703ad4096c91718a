"""The `pm.Model` of a likelihood and its priors, and its density as a function to climb."""

import weakref
from contextlib import AbstractContextManager, suppress

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from suite.families.pymc.symbolic import Symbolic, tensor
from suite.likelihood import Objective, PyMCModel, RowWise, require
from suite.numerics import Array, Tensor
from suite.numerics.program import Program
from suite.priors import Posterior, PriorTerm
from suite.process import shared
from suite.spec.priors import Prior

_IN_USE: weakref.WeakValueDictionary[tuple, Density] = weakref.WeakValueDictionary()


@shared
def pytensor_settings() -> AbstractContextManager[object]:
    """Double precision and no compiler, whatever the user's own models are configured for."""
    return pytensor.config.change_flags(floatX="float64", mode="FAST_COMPILE", cxx="")


def build(objective: Objective, barrier: Tensor = None) -> pm.Model:
    """One free vector, `theta`, and potentials for the data and for each prior. It has no Jacobian,
    so its mode is the MAP."""
    likelihood = require(objective.likelihood, PyMCModel, "PyMC")
    terms = objective.terms if isinstance(objective, Posterior) else []
    basis, strength = likelihood.to_coefficients, None if barrier is None else Symbolic(barrier)
    with pm.Model(model=None) as model:
        theta = pm.Flat("theta", shape=(likelihood.size,))
        rows = likelihood.pymc_terms(theta, barrier)
        weighted = rows * likelihood.frequencies if isinstance(likelihood, RowWise) else rows
        pm.Potential("loglik", weighted.sum())
        if terms:
            factors = _factors(terms, pt.dot(basis, theta))
            pm.Potential("log_prior", sum(_log_prior(*f, strength).sum() for f in factors))
    return model


def _factors(terms: list[PriorTerm], raw: Tensor) -> list[tuple[PriorTerm, list[Symbolic]]]:
    """Terms with their coefficients. Those that are alike, such as all slopes, make one vector."""
    alike: dict[tuple, list[PriorTerm]] = {}
    for term in terms:
        kind = term.name if term.composite else term.link or term.name
        alike.setdefault((id(term.prior), kind), []).append(term)
    return [
        (same[0], [Symbolic(raw[np.array(at)]) for at in zip(*(term.places for term in same))])
        for same in alike.values()
    ]


def prior_arguments(prior: Prior) -> dict[str, Array]:
    """As PyMC takes them: in double precision, and without an infinite bound."""
    return {
        name: np.asarray(x, float) for name, x in prior.arguments.items() if np.isfinite(x).all()
    }


def _log_prior(term: PriorTerm, inputs: list[Symbolic], barrier: Symbolic | None) -> Tensor:
    prior, value = term.prior, tensor(term.value(inputs))
    distribution = getattr(pm, prior.name).dist(**prior_arguments(prior))
    log = Symbolic(pm.logp(distribution, pt.concatenate(value) if prior.is_joint else value))
    for clearance in term.clearances(inputs) if barrier else ():
        log = log + np.log(clearance) * barrier
    return log.tensor


def density_of(objective: Objective) -> Density:
    """The model's density, compiled once without a barrier and once for all its strengths."""
    key = (objective.estimator, objective.barrier is None, objective.likelihood.identity)
    return _IN_USE.get(key) or _IN_USE.setdefault(key, Density(objective))


class Density:
    """The log density and its gradient."""

    def __init__(self, objective: Objective) -> None:
        strength = pt.dscalar("barrier")
        with pytensor_settings():
            self.model = build(objective, None if objective.barrier is None else strength)
            logp, (theta,) = self.model.logp(), self.model.value_vars
            gradient = pt.grad(logp, theta, disconnected_inputs="ignore")
        self._program = Program([theta, strength], [logp, gradient])

    @np.errstate(all="ignore")
    def __call__(self, theta: Array, barrier: float | None = None) -> tuple[float, Array]:
        inputs = theta, np.float64(barrier or 0)
        with suppress(np.linalg.LinAlgError, ValueError):  # a Cholesky factor that does not exist
            value, gradient = self._program(*inputs)
            if np.isfinite(value) and not np.isfinite(gradient).all():
                gradient = self._program(*inputs, guarded=True)[1]
            if np.isfinite(value) and np.isfinite(gradient).all():
                return float(value), np.array(gradient)
        return -np.inf, np.zeros(len(theta))
