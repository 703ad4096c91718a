"""The `pm.Model` of a likelihood and its priors, and its density as a function to climb."""

import weakref
from contextlib import AbstractContextManager, suppress

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from suite.backends.pymc.program import Program
from suite.families.pymc.symbolic import Symbolic, tensor
from suite.families.quantity import Shares
from suite.likelihood import Objective, PyMCModel, RowWise, require
from suite.numerics import Array, Tensor
from suite.priors import Defaults, Posterior, PriorTerm
from suite.process import shared
from suite.spec.priors import Prior

_IN_USE: weakref.WeakValueDictionary[tuple, Density] = weakref.WeakValueDictionary()


@shared
def pytensor_settings() -> AbstractContextManager[object]:
    """Double precision and no compiler, whatever the user's own models are configured for."""
    return pytensor.config.change_flags(floatX="float64", mode="FAST_COMPILE", cxx="")


def build(
    objective: Objective, barrier: Tensor = None, defaults: Defaults | None = None
) -> pm.Model:
    """One free vector, `theta`, and potentials for the data and for each prior.

    With `jacobian=False` its log density is that of the declared parameters, whose mode is the
    MAP. With the Jacobian it is that of theta, which a sampler needs.
    """
    likelihood = require(objective.likelihood, PyMCModel, "PyMC")
    terms = objective.terms if isinstance(objective, Posterior) else []
    basis, strength = likelihood.to_coefficients, None if barrier is None else Symbolic(barrier)
    with pm.Model(model=None) as model:
        transform = _Declared(terms, basis) if terms else None
        theta = pm.Flat("theta", shape=(likelihood.size,), default_transform=transform)
        rows = likelihood.pymc_terms(theta, barrier)
        weighted = rows * likelihood.frequencies if isinstance(likelihood, RowWise) else rows
        pm.Potential("loglik", weighted.sum())
        if terms:
            factors = _factors(terms, pt.dot(basis, theta))
            pm.Potential("log_prior", sum(_log_prior(*f, strength).sum() for f in factors))
        if defaults and len(defaults.whiten):
            standard = pt.dot(defaults.whiten, theta - defaults.centre)
            pm.Potential("log_default_prior", pm.logp(pm.Normal.dist(), standard).sum())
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


class _Declared(Transform):
    """Leaves theta as it is, and supplies the Jacobian of the parameters that have priors."""

    name = "declared"
    ndim_supp = 1

    def __init__(self, terms: list[PriorTerm], basis: Array) -> None:
        self.terms, self.basis = terms, basis

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return value.copy()  # PyMC renames what it is given

    backward = forward

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        raw = pt.dot(self.basis, value)
        return sum(_log_slope(*factor).sum() for factor in _factors(self.terms, raw))


def _log_slope(term: PriorTerm, inputs: list[Symbolic]) -> Tensor:
    if term.composite:
        return tensor(term.composite.log_slope(inputs) if term.composite.log_slope else 0.0)
    if term.link is None:
        shares = Shares([np.float64(0), *inputs])
        return sum(tensor(shares[j].log) for j in range(len(shares)))
    return pt.log(pt.abs(pt.grad(tensor(term.value(inputs)).sum(), inputs[0].tensor)))


def density_of(objective: Objective) -> Density:
    """The model's density, compiled once without a barrier and once for all its strengths."""
    key = (objective.estimator, objective.barrier is None, objective.likelihood.identity)
    return _IN_USE.get(key) or _IN_USE.setdefault(key, Density(objective))


class Density:
    """Given `defaults`, which complete the priors, it is the density of theta, with its Jacobian."""

    def __init__(self, objective: Objective, defaults: Defaults | None = None) -> None:
        strength = pt.dscalar("barrier")
        with pytensor_settings():
            self.model = build(objective, None if objective.barrier is None else strength, defaults)
            logp, (theta,) = self.model.logp(jacobian=defaults is not None), self.model.value_vars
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
