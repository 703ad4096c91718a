"""The same model without its covariates, against which R² is measured."""

import dataclasses
from typing import NamedTuple

from suite.errors import InputError
from suite.fitting import Solution, solve
from suite.likelihood import ExactFit, Likelihood, offers
from suite.likelihood.registry import bind
from suite.numerics import Array
from suite.spec.formula import Formula, read_formula
from suite.spec.model import Model


class Null(NamedTuple):
    likelihood: Likelihood
    theta: Array
    loglik: float


def null_model(model: Model) -> Model:
    """Each predictor keeps only an intercept, its offsets and its random effects."""
    texts = {
        name: str(dataclasses.replace(rule, terms=(), intercept=rule.intercept or bool(rule.terms)))
        for name, rule in model.rules.items()
        if isinstance(rule, Formula)
    }
    params = {name: texts.pop(name, setting) for name, setting in model.params.items()}
    formula = model.formula
    if formula is not None:
        left, (right,) = read_formula(formula)[0], texts.values()
        formula = f"{left} {right}" if left else right
    constants = model.parameters.keys() - model.rules.keys()
    # Quadrature would take several times as long, and move R² only in its fourth digit.
    integration = "laplace" if model.random_terms else None
    return model.replace(
        formula=formula,
        params=params,
        start=None,
        priors=None,
        bounds={name: ends for name, ends in model.bounds.items() if name in constants} or None,
        integration=integration,
    )


def null_fit(fit: Solution) -> Null | None:
    """On the same rows, or None if it has no maximum."""
    if not any(formula.terms for formula in fit.model.formulas):
        return Null(fit.likelihood, fit.theta, fit.loglik)
    rows = fit.likelihood.rows
    rows = dataclasses.replace(rows, designs=dict(rows.designs))  # the new design is not kept
    try:
        likelihood = bind("null", null_model(fit.model), rows, fit.likelihood.seed)
    except InputError:  # such as random effects that have no meaning without the terms
        return None
    if offers(likelihood, ExactFit) and likelihood.has_exact_fit:  # a mean needs no verifying
        theta = likelihood.exact_fit()
        return Null(likelihood, theta, likelihood.value(theta))
    null = solve("null", likelihood)
    return Null(likelihood, null.theta, null.loglik) if null.is_sound else None
