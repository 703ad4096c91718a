"""Nesting in a model with random effects.

The models of the rows must nest, and each of the smaller's terms must lie in the span of one of
the larger's that has the same groups, or wider ones. Each effect that is left over has a variance of zero.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import linalg

from suite.kinds.independent.nesting import RowCandidate
from suite.kinds.mixed.cells import copied, refines
from suite.kinds.mixed.components import of_term
from suite.kinds.mixed.effects import Term
from suite.likelihood import Candidate, Nesting
from suite.numerics import TIE, TOLERANCE, Array, Num

if TYPE_CHECKING:
    from suite.kinds.mixed.likelihood import MixedLikelihood

_NUDGE = 1e-2  # in theta: an effect that the smaller model lacks starts this far from its saddle


class _Placed(NamedTuple):
    """A term of the smaller model, as a `matrix` times the effects of a term of the larger."""

    small: Term
    large: Term
    matrix: Array


@dataclass(eq=False)
class MixedCandidate(Candidate):
    likelihood: MixedLikelihood
    theta: Array
    is_interior: bool

    @cached_property
    def rows(self) -> RowCandidate:
        """The model at effects of zero."""
        conditional = self.likelihood.conditional
        return RowCandidate(conditional, self.theta[: conditional.size], self.is_interior)

    @cached_property
    def columns(self) -> list[Num]:
        return self.likelihood.effects.columns(self.likelihood.data)

    def contains(self, small: Candidate) -> Nesting | None:
        of_rows = self.rows.contains(small.rows if isinstance(small, MixedCandidate) else small)
        if not (of_rows and of_rows.embed):
            return None
        placed: list[_Placed] | None = []
        if isinstance(small, MixedCandidate):
            placed = _placed(small, self)
        if placed is None:
            return None
        edges = list(of_rows.edges)
        for term in self.likelihood.effects.terms:
            spans = [own.matrix for own in placed if own.large is term]
            edges += _left_over(term, np.hstack([np.zeros((term.width, 0)), *spans]))
        embed = functools.partial(_embedded, small, self, placed, of_rows.embed)
        return Nesting(tuple(edges), of_rows.irregular, embed)


def _placed(small: MixedCandidate, large: MixedCandidate) -> list[_Placed] | None:
    ours, theirs, found = small.likelihood, large.likelihood, []
    # Names cannot tell which predictors correspond, as links and families may differ.
    twins = {
        own.label: other.label
        for own in ours.effects.channels
        for other in sorted(theirs.effects.channels, key=lambda c: c.label == own.label)
        if large.rows.follows(small.rows, own.predictors, other.predictors)
    }
    for term in ours.effects.terms:
        rivals = (
            _in_span(small, term, large, other, twins)
            for other in theirs.effects.terms
            if refines(ours.codes[term.factor], theirs.codes[other.factor])
        )
        if not (own := next(filter(None, rivals), None)):
            return None
        found.append(own)
    return found


def _in_span(
    small: MixedCandidate, term: Term, large: MixedCandidate, other: Term, twins: dict[str, str]
) -> _Placed | None:
    labels = np.array([[twins.get(own) == label for own in term.labels] for label in other.labels])
    if not labels.any(0).all():
        return None
    count = len(small.likelihood.data)
    wanted, basis = (
        np.transpose(
            [np.broadcast_to(z, count) for z in c.columns[t.effects][: len(t.basis.names)]]
        )
        for c, t in ((small, term), (large, other))
    )
    inner, outer = small.likelihood.codes[term.factor], large.likelihood.codes[other.factor]
    if inner.max() > outer.max():  # as (1 | g:f) lies in (f | g): a copy for each level of f
        distinct, levels = np.unique(basis, axis=0, return_inverse=True)
        if (
            len(distinct) > other.width
            or len(labels) > 1
            or not np.array_equal(inner, copied(outer, levels))
        ):
            return None
        wanted = np.hstack([wanted * (levels == at)[:, None] for at in range(len(distinct))])
    matrix = basis.T @ wanted / count  # as the basis is orthonormal
    if np.abs(wanted - basis @ matrix).max() > TOLERANCE / 100 * np.abs(wanted).max():
        return None
    return _Placed(term, other, np.kron(labels, matrix))


def _left_over(term: Term, span: Array) -> list[str]:
    """The names of as many of its standard deviations as the span leaves out."""
    raw, names = np.linalg.inv(term.to_raw), []
    for estimand, column in zip(of_term(term), raw.T):
        wider = np.c_[span, column / np.linalg.norm(column)]
        rank = np.linalg.matrix_rank(span, TIE) if span.size else 0
        if np.linalg.matrix_rank(wider, TIE) > rank:
            names.append(estimand.name)
            span = wider
    return names


def _embedded(
    small: Candidate, large: MixedCandidate, placed: list[_Placed], embed: Callable[[], Array]
) -> Array:
    likelihood = large.likelihood
    theta = np.r_[embed(), np.zeros(len(likelihood.effects.entries))]
    for term in likelihood.effects.terms:
        units = likelihood.effect_units[term.effects]
        covariance = _NUDGE**2 * np.eye(term.width)
        for own in (own for own in placed if own.large is term):
            assert isinstance(small, MixedCandidate)
            root = own.small.root(small.theta * small.likelihood.unit)
            copies = np.eye(own.matrix.shape[1] // len(root))
            root = own.matrix @ np.kron(copies, root) / units[:, None]
            covariance += root @ root.T
        theta[term.at] = linalg.cholesky(covariance, lower=True)[np.tril_indices(term.width)]
    return theta
