"""Nesting between models of independent rows.

It is never guessed from names or counts. The smaller model is taken to a generic point, and the
larger must be able to reproduce every parameter there, row by row.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from suite.families import FAMILIES
from suite.families.family import Family, Reduction
from suite.kinds.independent.block import Block
from suite.kinds.independent.bounded_nesting import Pair, bounds_met
from suite.kinds.independent.embedding import Embedding, level_names
from suite.kinds.independent.parameters import BoundParameter, positions
from suite.likelihood import Candidate, Nesting
from suite.likelihood.nesting import LOST_PARAMETERS, MORE_COMPONENTS
from suite.numerics import ROUNDING, TIE, Array

if TYPE_CHECKING:
    from suite.kinds.independent.likelihood import IndependentLikelihood

_LEAST_STEP = 1e-6  # in theta: an estimate this near an edge is generic enough
_SAMPLE = 2_000  # rows on which most pairs are already seen not to nest


@dataclass(eq=False)
class RowCandidate(Candidate):
    likelihood: IndependentLikelihood
    theta: Array
    is_interior: bool

    @property
    def family(self) -> Family:
        return self.likelihood.model.resolved_family

    @cached_property
    def sample(self) -> IndependentLikelihood:
        """The same rows for every model, which `subsample` does not promise."""
        if (rows := len(self.likelihood.data)) <= 2 * _SAMPLE:
            return self.likelihood
        return self.likelihood.take(np.random.default_rng(0).choice(rows, _SAMPLE, replace=False))

    def scale(self, reduction: Reduction) -> list[Array]:
        """The response and its truncation, as the simpler family sees them."""
        seen = self.sample.whole.observed
        y = np.log(seen.y) if reduction.of_log else seen.y
        window = self.sample.response.window(self.sample.data)
        return [np.asarray(y), *(np.broadcast_to(end, len(self.sample.data)) for end in window)]

    @cached_property
    def generic(self) -> Array:
        return self.generic_point(seed=1)

    def generic_point(self, seed: int) -> Array:
        """Coefficients near the estimate, with no special relation among them."""
        likelihood = self.sample
        centre = self.theta if self.is_interior else likelihood.starts[0]
        step = np.random.default_rng(seed).normal(size=likelihood.size) / np.sqrt(
            1 + likelihood.size
        )
        while np.abs(step).max(initial=0) > _LEAST_STEP:
            if np.isfinite(likelihood.value(centre + step)):
                break
            step /= 3
        return (centre + step) * likelihood.unit

    def contains(self, small: Candidate) -> Nesting | None:
        return _nesting(small, self) if isinstance(small, RowCandidate) else None

    def follows(self, small: RowCandidate, theirs: Sequence[int], ours: Sequence[int]) -> bool:
        """Whether it still contains the other when one arbitrary offset is added both to these of
        the other's predictors and to these of its own."""
        unit = small.likelihood.unit[small.likelihood.parameters.predictors[theirs[0]].at]
        noise = np.random.default_rng(0).random(len(self.sample.data)) * (unit[:1].sum() or 1.0)

        def shifted(block: Block, chosen: Sequence[int], sign: float = 1.0) -> Block:
            pairs = enumerate(block.matrices)
            matrices = [
                (m, offset + sign * noise if at in chosen else offset) for at, (m, offset) in pairs
            ]
            return replace(block, matrices=matrices)

        def is_held(way: Reduction | None) -> bool:
            # A rate's effects are a mean's, negated. If they are the only ones, that is no change.
            tie = way and way.tied.get(self.family.first.name)
            is_alone = len(dict(small.likelihood.model.random_terms)) <= 1
            sign = -1.0 if tie and tie.power == -1 and is_alone else 1.0
            b = shifted(self.sample.whole, ours, sign)
            return Embedding(a, small.generic, b, way, near).exists

        a = shifted(small.sample.whole, theirs)
        near = self.likelihood.parameters.plain_coefficients(self.theta * self.likelihood.unit)
        return any(map(is_held, _reductions(small, self)))


def _nesting(small: RowCandidate, large: RowCandidate) -> Nesting | None:
    a, b = small.likelihood, large.likelihood
    near = b.parameters.plain_coefficients(large.theta * b.unit)
    for reduction in _reductions(small, large):
        embed = functools.partial(Embedding, reduction=reduction, near=near)
        found = embed(small.sample.whole, small.generic, large.sample.whole)
        if found.exists and small.sample is not a and not _is_plain_subset(small, large, reduction):
            found.exists = embed(a.whole, small.generic, b.whole).exists
            for likelihood in (a, b):
                likelihood.release()
                likelihood.rows.release()
        if found.exists:
            irregular = None
            if a.model.components < b.model.components:
                irregular = MORE_COMPONENTS
            elif found.lost or _is_singular(large.sample, found.point):
                irregular = LOST_PARAMETERS
            met = _bounds_met(embed, small, large)
            if met is None:
                continue
            edges = (*found.edges.elements(), *met)
            return Nesting(edges, irregular, functools.partial(_embedded, embed, small, large))
    return None


def _bounds_met(
    embed: Callable[..., Embedding], small: RowCandidate, large: RowCandidate
) -> list[str] | None:
    a, b = small.sample, large.sample
    if not b.bounded:
        return []
    own = np.array([small.generic, small.generic_point(seed=2)])
    plain = np.array([embed(a.whole, point, b.whole).point for point in own])
    return bounds_met(a, b, Pair(own / a.unit, b.parameters.rescaled_coefficients(plain) / b.unit))


def _reductions(small: RowCandidate, large: RowCandidate) -> Iterator[Reduction | None]:
    """The ways in which the larger model's family becomes the smaller's. None stands for
    comparing two models of labels by each level's probability."""
    a, b = small.sample, large.sample
    loses_zeros = a.model.zero and b.model.zero not in (a.model.zero, "hurdle")
    if a.model.components > b.model.components or loses_zeros:
        return
    if small.family.key == large.family.key and small.family is not large.family:
        if small.family.is_adapted or large.family.is_adapted:  # subclasses that share a name
            return
    same_curve = not a.response.support.ordered or a.model.chosen_link is b.model.chosen_link
    alike = same_curve and a.response.labels == b.response.labels
    ours, theirs = level_names(a.whole), level_names(b.whole)
    if ours and theirs and not (alike and small.family.name == large.family.name):
        if sorted(ours) == sorted(theirs):
            yield None
        return
    if not alike:
        return
    for own in _simpler(small.family):  # a Weibull whose shape is fixed at 1 is an exponential
        if not own.tied and all(a.model.rules.get(name) == x for name, x in own.at.items()):
            back = Reduction(own.family, {}, {high: low for low, high in own.names.items()})
            for way in _simpler(large.family):
                if way.family == own.family and _is_same(small.scale(own), large.scale(way)):
                    yield way.then(back)


def _is_same(ours: list[Array], theirs: list[Array]) -> bool:
    is_close = functools.partial(np.allclose, rtol=ROUNDING, atol=0, equal_nan=True)
    return all(x.shape == y.shape and is_close(x, y) for x, y in zip(ours, theirs))


def _simpler(family: Family) -> Iterator[Reduction]:
    """The family itself, and each that it reduces to in any number of steps. One that is another
    on the log scale, as the lognormal is, goes by that other."""
    steps = list(family.reductions)
    if family.log_of:
        steps.insert(0, Reduction(family.log_of, {}, of_log=True))
    else:
        yield Reduction(family.key, {}, {name: name for name in family.by_name})
    for step in steps:
        yield from map(step.then, _simpler(FAMILIES[step.family]))


def _is_plain_subset(small: RowCandidate, large: RowCandidate, reduction: Reduction | None) -> bool:
    """Whether every column of the smaller is a column of the larger, which needs no arithmetic."""
    a, b = small.sample.parameters, large.sample.parameters
    same_data = small.likelihood.data is large.likelihood.data
    if not reduction or reduction.tied or not same_data or a.model.zero != b.model.zero:
        return False

    def within(mine: BoundParameter, other: BoundParameter | None) -> bool:
        if not other or mine.tree != other.tree or (mine.design and mine.link is not other.link):
            return False
        columns = [set(s.design.names) if s.design else {"Intercept"} for s in (mine, other)]
        offsets = {s.design.formula.offsets if s.design else () for s in (mine, other)}
        return columns[0] <= columns[1] and len(offsets) == 1

    ours, theirs = a.first_component, b.first_component
    return all(within(ours[name], theirs.get(reduction.names.get(name, name))) for name in ours)


def _is_singular(likelihood: IndependentLikelihood, coefficients: Array) -> bool:
    """Whether some parameter of an expression has no effect of its own at this point."""
    block, parameters = likelihood.whole, likelihood.parameters
    component = parameters.components[0]
    places = positions(p for p in component.values() if p.name not in block.model.parameters)
    if not len(places):
        return False
    values = block.values(parameters.rescaled_coefficients(coefficients)[None], order=1)
    curves = [values.first(component, p.name) for p in parameters.of_family if p.tree]
    slopes = list(map(block.jacobian, curves))
    jacobian = np.nan_to_num(np.vstack(slopes) * likelihood.unit)[:, places]
    return np.linalg.matrix_rank(jacobian, rtol=TIE) < jacobian.shape[1]


@np.errstate(all="ignore")
def _embedded(embed: Callable[..., Embedding], small: RowCandidate, large: RowCandidate) -> Array:
    a, b = small.likelihood, large.likelihood
    point = embed(a.whole, small.theta * a.unit, b.whole).point
    return b.parameters.rescaled_coefficients(point) / b.unit
