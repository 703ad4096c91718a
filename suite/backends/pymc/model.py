"""The `pm.Model` of a likelihood and its priors."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from suite.families.pymc.symbolic import Symbolic, tensor
from suite.families.quantity import Shares
from suite.likelihood import Likelihood, Objective, PyMCModel, require
from suite.numerics import Array, Tensor
from suite.priors import Defaults, Posterior, PriorTerm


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
        rows = pm.Deterministic("pointwise", likelihood.pymc_terms(theta, barrier))
        weighted = rows if likelihood.weights is None else rows * likelihood.weights
        pm.Potential("loglik", weighted.sum())
        if terms:
            factors = _factors(terms, pt.dot(basis, theta))
            pm.Potential("log_prior", sum(_log_prior(*f, strength).sum() for f in factors))
        if defaults and len(defaults.whiten):
            standard = pt.dot(defaults.whiten, theta - defaults.centre)
            pm.Potential("log_default_prior", pm.logp(pm.Normal.dist(), standard).sum())
    return model


def name_coefficients(model: pm.Model, likelihood: Likelihood) -> None:
    """Add the raw coefficients to the model, under their names."""
    with model:
        model.add_coord("coefficient", likelihood.coefficient_names)
        raw = pt.dot(likelihood.to_coefficients, model["theta"])
        pm.Deterministic("coefficients", raw, dims="coefficient")


def _factors(terms: list[PriorTerm], raw: Tensor) -> list[tuple[PriorTerm, list[Symbolic]]]:
    """Terms with their coefficients. Those that are alike, such as all slopes, make one vector."""
    alike: dict[tuple, list[PriorTerm]] = {}
    for term in terms:
        alike.setdefault((id(term.prior), term.link or term.name), []).append(term)
    return [
        (same[0], [Symbolic(raw[np.array(at)]) for at in zip(*(term.places for term in same))])
        for same in alike.values()
    ]


def _log_prior(term: PriorTerm, inputs: list[Symbolic], barrier: Symbolic | None) -> Tensor:
    prior, value = term.prior, tensor(term.value(inputs))
    given = {name: np.float64(x) for name, x in prior.arguments.items() if np.isfinite(x).all()}
    distribution = getattr(pm, prior.name).dist(**given)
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
    if term.link is None:
        shares = Shares([np.float64(0), *inputs])
        return sum(tensor(shares[j].log) for j in range(len(shares)))
    return pt.log(pt.abs(pt.grad(tensor(term.value(inputs)).sum(), inputs[0].tensor)))
