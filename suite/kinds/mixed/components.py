"""The standard deviations and correlations of the effects, from the entries of L."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import linalg

from suite.errors import listed
from suite.families.links import FISHER, IDENTITY, LOG, NON_NEGATIVE
from suite.kinds.mixed.effects import Effects, Term
from suite.likelihood import Coefficient, Composite, Estimand
from suite.numerics import TIE, Array, Num


def estimands(effects: Effects) -> list[Estimand]:
    return [estimand for term in effects.terms for estimand in of_term(term)]


def of_term(term: Term) -> Iterator[Estimand]:
    """Its standard deviations, and then its correlations."""
    for label, column in term.names:
        yield Estimand(label, f"sd({column} | {term.group})", LOG, is_component=True)
    for (a, first), (b, second) in itertools.combinations(term.names, 2):
        second = second if a == b else f"{b}.{second}"
        yield Estimand(a, f"cor({first}, {second} | {term.group})", FISHER, is_component=True)


@np.errstate(all="ignore")
def estimate(effects: Effects, coefficients: Array) -> tuple[Array, Array]:
    """The `estimands` on their links' scales, and their Jacobian in the coefficients. One at the
    end of its range is infinite, and has no Jacobian."""
    values, jacobian = list[float](), np.zeros((len(effects.entries), len(coefficients)))
    for term in effects.terms:
        raw, lower = term.to_raw @ term.root(coefficients), np.tril_indices(term.width)
        sd = np.linalg.norm(raw, axis=1)
        directions, loadings = raw / sd[:, None], term.to_raw / sd[:, None]
        found = [(np.log(sd[j]), np.outer(loadings[j], directions[j])) for j in range(term.width)]
        for j, k in itertools.combinations(range(term.width), 2):
            a, b = directions[j], directions[k]
            # 1 - cor² as a sum of squares is exactly 0 for a singular L, and keeps its digits.
            cor, rest = a @ b, np.sum((np.outer(a, b) - np.outer(b, a)) ** 2) / 2
            slopes = np.outer(loadings[j], b - cor * a) + np.outer(loadings[k], a - cor * b)
            found.append((np.arcsinh(cor / np.sqrt(rest)), slopes / rest))
        for value, slopes in found:
            jacobian[len(values), term.at] = slopes[lower] if np.isfinite(value) else np.nan
            values.append(value)
    return np.array(values), jacobian


def coefficients_of(effects: Effects, linked: Array) -> Array:
    """The inverse of `estimate`, with zero for the fixed coefficients."""
    coefficients = np.zeros(effects.size)
    for term in effects.terms:
        own, width = (
            linked[term.at.start - effects.first : term.at.stop - effects.first],
            term.width,
        )
        correlation = np.eye(width)
        correlation[np.triu_indices(width, 1)] = np.tanh(own[width:])
        variances, axes = np.linalg.eigh(correlation, "U")
        root = np.exp(own[:width, None]) * axes * np.sqrt(variances.clip(0))
        root = linalg.qr(linalg.solve_triangular(term.to_raw, root).T, mode="r")[0].T
        coefficients[term.at] = root[np.tril_indices(width)] if variances[0] > -TIE else np.nan
    return coefficients


def raw_scales(effects: Effects) -> Array:
    """What takes each entry of L to the units of its raw column."""
    scales = (term.to_raw.diagonal()[np.tril_indices(term.width)[0]] for term in effects.terms)
    return np.concatenate([np.zeros(0), *scales])


def raw_coefficients(effects: Effects) -> Iterator[Coefficient]:
    """That of a single effect is its standard deviation, up to its sign."""
    for term in effects.terms:
        if term.width == 1:
            yield Coefficient([next(of_term(term)).name], [term.at.start], NON_NEGATIVE)
            continue
        for at, (j, k) in enumerate(zip(*np.tril_indices(term.width)), term.at.start):
            (label, first), (other, second) = term.names[j], term.names[k]
            second = second if label == other else f"{other}.{second}"
            yield Coefficient(
                [f"{label}.cholesky({first}, {second} | {term.group})"], [at], IDENTITY
            )


def composites(effects: Effects) -> Iterator[Composite]:
    """The standard deviations and correlations of the terms that have several effects."""
    for term in (term for term in effects.terms if term.width > 1):
        own, places = list(of_term(term)), list(range(term.at.start, term.at.stop))
        mixing, spreads = term.to_raw / term.to_raw.diagonal(), [e.name for e in own[: term.width]]
        pairs = [*enumerate(range(term.width)), *itertools.combinations(range(term.width), 2)]
        for estimand, (j, k) in zip(own, pairs):
            slope = partial(_log_slope, mixing, j) if j == k else None
            value = partial(_component, mixing, j, k)
            yield Composite(estimand.name, places, estimand.link, value, slope, spreads, mixing)


def _component(mixing: Array, j: int, k: int, raw: Sequence[Num]) -> Num:
    """Effect j's standard deviation, or its correlation with k, in arithmetic that can be traced.
    `mixing` takes the triangle of raw coefficients to a root of the raw covariance."""
    entries = dict(zip(((i, m) for i in range(len(mixing)) for m in range(i + 1)), raw))

    def product(a: int, b: int) -> Num:
        rows = (
            [sum(entries[i, m] * row[i] for i in range(m, len(row))) for m in range(len(row))]
            for row in mixing[[a, b]]
        )
        return sum(x * y for x, y in zip(*rows))

    return (
        np.sqrt(product(j, j)) if j == k else product(j, k) / np.sqrt(product(j, j) * product(k, k))
    )


def _log_slope(mixing: Array, j: int, raw: Sequence[Num]) -> Num:
    """Effect j's share, up to a constant: from L to the covariance, and back to its parts."""
    width, diagonal = len(mixing), raw[j * (j + 3) // 2]
    return (width - j) * np.log(abs(diagonal)) - width * np.log(_component(mixing, j, j, raw))


def vanishing(effects: Effects, at: int, size: int) -> list[Array]:
    """See `HasEffects.vanishing`; here `at` counts the `estimands`, and C takes coefficients."""
    for term in effects.terms:
        width, own = term.width, at + effects.first - term.at.start
        parts = [*itertools.combinations(range(width), 1), *itertools.combinations(range(width), 2)]
        if 0 <= own < len(parts):
            rows, columns = np.tril_indices(width)
            matrices = np.zeros((len(parts[own]), width, size))
            for matrix, effect in zip(matrices, parts[own]):
                matrix[columns, np.arange(size)[term.at]] = term.to_raw[effect, rows]
            return list(matrices)
    return []


def columns_of_root(effects: Effects) -> list[list[int]]:
    """The places of each column of L among the coefficients, its diagonal first."""
    places = list(enumerate(effects.entries, effects.first))
    return [[at for at, (_, k) in places if k == column] for column in range(effects.count)]


def singularities(effects: Effects, coefficients: Array) -> list[str]:
    """In words, each way in which a covariance is singular."""
    found = []
    values = estimate(effects, coefficients)[0]
    for term in (term for term in effects.terms if not term.root(coefficients).diagonal().all()):
        own = values[term.at.start - effects.first : term.at.stop - effects.first]
        ends = [(e, e.link.inverse(x)) for e, x in zip(of_term(term), own) if np.isinf(x)]
        found += [f"{estimand.name} is {end:g}" for estimand, end in ends]
        if not ends:
            found.append(
                f"the effects of {term.declared} on {listed(term.labels)} are linearly dependent"
            )
    return found
