"""From the coefficients of white matrices back to what the user declared."""

import numpy as np

from suite.families.family import Layout
from suite.families.links import LOGIT
from suite.families.quantity import Shares
from suite.likelihood.base import Estimand
from suite.likelihood.wiring import Predictor, Source, Wiring
from suite.numerics.jet import Array, Jet


def _own(wiring: Wiring, source: Source) -> list[Predictor]:
    """Visits share their coefficients, so the first speaks for all."""
    return [p for index in source.predictors if not (p := wiring.predictors[index]).visit]


def _is_simplex(source: Source) -> bool:
    return source.layout is Layout.SHARES and bool(source.predictors) and source.design is None


def estimands(wiring: Wiring) -> list[Estimand]:
    found = []
    for source in wiring.sources:
        if _is_simplex(source):
            found += [Estimand(label, link=LOGIT) for label in source.labels]
            continue
        for p in _own(wiring, source):
            if p.design is None:
                found.append(Estimand(p.label, link=source.link))
            else:
                kept = set(p.design.kept.tolist())
                terms = list(enumerate(p.design.names))[p.absorbed :]
                found += [Estimand(p.label, term, aliased=j not in kept) for j, term in terms]
    return found


def linear_map(wiring: Wiring) -> Array:
    """To the coefficients of the raw columns that are kept; a constant stays on its link's scale."""
    matrix = np.eye(wiring.size)
    for p in wiring.predictors:
        if p.design:
            matrix[p.at, p.at] = p.design.to_coefficients[p.absorbed :, p.absorbed :]
    for scope in wiring.scopes:  # centring leaves an intercept, which the thresholds take up
        predictors = [(source, p) for source in scope.values() for p in _own(wiring, source)]
        for absorbed in (p for _, p in predictors if p.absorbed):
            assert absorbed.design is not None
            for source, p in predictors:
                if source.layout is Layout.THRESHOLDS:
                    matrix[p.at.start, absorbed.at] = -absorbed.design.to_coefficients[0, 1:]
    return matrix


def estimate(wiring: Wiring, to_coefficients: Array, theta: Array) -> tuple[Array, Array]:
    """Values and Jacobian in the order of `estimands`; an aliased column gets zeros."""
    raw = to_coefficients @ theta
    values, jacobian = [np.zeros(0)], [np.zeros((0, len(theta)))]
    for source in wiring.sources:
        own = _own(wiring, source)
        if _is_simplex(source):
            shares = Shares([0.0, *(Jet.input(raw[p.at.start], p.at.start, 1) for p in own)])
            for logit in map(shares.logit, range(len(shares))):
                values.append(np.atleast_1d(logit.value))
                jacobian.append(
                    np.array([list(logit.first.values())]) @ to_coefficients[list(logit.first)]
                )
            continue
        for p in own:
            width = len(p.design.names) - p.absorbed if p.design else 1
            kept = p.design.kept[p.absorbed :] - p.absorbed if p.design else [0]
            values.append(np.zeros(width))
            jacobian.append(np.zeros((width, len(theta))))
            values[-1][kept], jacobian[-1][kept] = raw[p.at], to_coefficients[p.at]
    return np.concatenate(values), np.concatenate(jacobian)
