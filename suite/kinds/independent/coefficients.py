"""From the coefficients of white matrices back to what the user declared."""

from collections.abc import Iterator

import numpy as np

from suite.families.family import Layout
from suite.families.links import IDENTITY, LOGIT
from suite.families.quantity import Shares
from suite.kinds.independent.parameters import BoundParameter, Parameters
from suite.likelihood import Coefficient, Estimand
from suite.numerics import Array, Jet


def _is_simplex(parameter: BoundParameter) -> bool:
    is_free_constant = bool(parameter.predictors) and parameter.design is None
    return parameter.layout is Layout.SHARES and is_free_constant


def estimands(parameters: Parameters) -> list[Estimand]:
    found = []
    for parameter in parameters.bound:
        if _is_simplex(parameter):
            found += [Estimand(label, link=LOGIT) for label in parameter.labels]
            continue
        for p in parameter.distinct_predictors:
            if p.design is None:
                found.append(Estimand(p.label, link=parameter.link))
            else:
                kept = set(p.design.kept.tolist())
                terms = list(enumerate(p.design.names))[p.absorbed :]
                involved = set(() if p.design.data.first_release else p.design.involved)
                found += [
                    Estimand(p.label, term, IDENTITY, j not in kept, term in involved)
                    for j, term in terms
                ]
    return found


def raw_coefficients(parameters: Parameters) -> Iterator[Coefficient]:
    """Each raw coefficient under its names, and each constant on its own scale too."""
    spellings = Coefficient.spellings
    for parameter in parameters.bound:
        own = parameter.distinct_predictors
        design, shares = parameter.design, parameter.layout is Layout.SHARES
        constant = design is None or (design.names == ["Intercept"] and not own[0].absorbed)
        if own and constant and shares:
            alone = parameters.model.components == 1 or parameter.is_shared
            name = parameter.name if alone else parameter.labels[0].partition(",")[0] + "]"
            yield Coefficient(spellings(name), [p.at.start for p in own], None, parameter.labels)
        for p in own:
            if constant and not shares:
                yield Coefficient(spellings(p.label), [p.at.start], parameter.link)
            terms = [design.names[j] for j in design.kept[p.absorbed :]] if design else []
            for at, term in enumerate(terms, p.at.start):
                endings = [term] if term == "Intercept" else [term, "*"]
                yield Coefficient([f"{a}.{b}" for b in endings for a in spellings(p.label)], [at])


def linear_map(parameters: Parameters) -> Array:
    """The matrix from white to raw coefficients. A constant stays on its link's scale."""
    matrix = np.eye(parameters.size)
    for p in parameters.predictors:
        if p.design:
            matrix[p.at, p.at] = p.design.to_coefficients[p.absorbed :, p.absorbed :]
    for component in parameters.components:
        # Centring the columns leaves an intercept, which the thresholds take up.
        own = [(bound.layout, p) for bound in component.values() for p in bound.distinct_predictors]
        thresholds = [p.at.start for layout, p in own if layout is Layout.THRESHOLDS]
        for _, p in own:
            if p.absorbed and p.design:
                matrix[thresholds, p.at] = -p.design.to_coefficients[0, 1:]
    return matrix


def estimate(parameters: Parameters, to_coefficients: Array, theta: Array) -> tuple[Array, Array]:
    """Values and Jacobian in the order of `estimands`; an aliased column gets zeros."""
    raw = to_coefficients @ theta
    values, jacobian = [np.zeros(0)], [np.zeros((0, len(theta)))]
    for parameter in parameters.bound:
        own = parameter.distinct_predictors
        if _is_simplex(parameter):
            shares = Shares([0.0, *(Jet.input(raw[p.at.start], p.at.start, 1) for p in own)])
            for logit in map(shares.logit, range(len(shares))):
                values.append(np.atleast_1d(logit.value))
                slopes = np.array([list(logit.first.values())])
                jacobian.append(slopes @ to_coefficients[list(logit.first)])
            continue
        for p in own:
            width = len(p.design.names) - p.absorbed if p.design else 1
            kept = p.design.kept[p.absorbed :] - p.absorbed if p.design else [0]
            values.append(np.zeros(width))
            jacobian.append(np.zeros((width, len(theta))))
            values[-1][kept], jacobian[-1][kept] = raw[p.at], to_coefficients[p.at]
    return np.concatenate(values), np.concatenate(jacobian)
