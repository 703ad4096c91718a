"""Finding the point of a larger model that reproduces a smaller one's parameters, row by row."""

import itertools
from collections import Counter

import numpy as np

from suite.design import Matrix, Ones, solve_least_squares
from suite.families.family import Layout, Reduction
from suite.families.quantity import Quantity, Shares
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import BoundParameter, Component, Predictor
from suite.kinds.independent.starts.curves import Curve, inputs
from suite.numerics import ROUNDING, Array, Num

type Target = Quantity | Shares | list[Quantity]

_NEAR_EDGE = 12.0  # on a link's scale; it stands for infinity in `point`
_OF_RANGE, _OF_SIZE = 1e-7, 1e-11  # an exact fit's residuals, relative to the target


def level_names(block: Block) -> list[str]:
    """The levels, if the model does nothing but give each of them a probability."""
    model, labels, seen = block.model, block.parameters.labels, block.observed
    binary = model.support.trials and model.trials in (None, 1) and not model.transform
    is_modified = model.components > 1 or seen.is_censored or seen.is_truncated
    if is_modified or not (model.support.levels or binary):
        return []
    return labels if len(labels) > 1 else ["0", "1"]


class Embedding:
    """If it `exists`, `point` holds the larger model's coefficients, `edges` counts its parameters
    that are on a boundary there, and `lost` says whether others then have no effect.

    Expressions are fitted from the point `near`. With no `reduction`, levels are matched.
    """

    def __init__(
        self,
        small: Block,
        coefficients: Array,
        large: Block,
        reduction: Reduction | None,
        near: Array,
    ) -> None:
        self.small, self.large, self.reduction = small, large.plain, reduction or Reduction("", {})
        self.values = small.values(coefficients[None])
        self.point = near.copy()
        self._settled: set[str] = set()
        self.edges = Counter[str]()
        self.lost = False
        self._shift: Num = 0.0  # what an ordinal predictor leaves to its thresholds
        match_family = self._family if reduction else self._levels
        self.exists = self._sharing() and match_family() and self._weights() and self._zeros()

    def _small_name(self, name: str) -> str:
        if name in self.reduction.tied:
            return self.reduction.tied[name].source
        return next((low for low, high in self.reduction.names.items() if high == name), name)

    def _sharing(self) -> bool:
        """Whether all that the larger model's components share is shared or fixed in the smaller."""
        a, b = self.small.parameters, self.large.parameters
        shared = [name for name, s in b.components[0].items() if s.is_shared and s.predictors]
        twins = filter(None, (a.components[0].get(self._small_name(name)) for name in shared))
        return len(a.components) == 1 or all(t.is_shared or t.fixed is not None for t in twins)

    def _family(self) -> bool:
        small, held = self.small.parameters.components, self.reduction.at
        for j, component in enumerate(self.large.parameters.components):
            mine = small[min(j, len(small) - 1)]
            for name in self.large.family.by_name:
                if name in held:
                    matched = self._reach(component[name], Quantity(np.float64(held[name])))
                elif tie := self.reduction.tied.get(name):
                    matched = self._take(component, name, tie.of(self.values.of(mine, tie.source)))
                else:
                    matched = self._follow(mine, self._small_name(name), component, name)
                if not matched:
                    return False
        return True

    def _weights(self) -> bool:
        a, b = self.small.parameters, self.large.parameters
        if len(a.components) == 1:
            return True
        if len(a.components) == len(b.components):
            return self._follow(a.modifiers, "weight", b.modifiers, "weight")
        mine, theirs = a.modifiers["weight"], b.modifiers["weight"]
        return bool(theirs.predictors) and mine.design in (None, theirs.design)

    def _zeros(self) -> bool:
        a, b, law = self.small.parameters, self.large.parameters, self.small.law
        if not b.model.zero or a.model.zero == b.model.zero:
            return not b.model.zero or self._follow(a.modifiers, "zi", b.modifiers, "zi")
        zeros: Num = np.float64(0)
        if b.model.zero == "hurdle" and law.family.support.has_zeros:
            zeros = np.exp(law.logpdf(Quantity(np.zeros(1)), self.values.params(self.small.given)))
            return self._take(b.modifiers, "zi", Quantity(zeros))
        return self._reach(b.modifiers["zi"], Quantity(zeros))

    def _follow(self, mine: Component, own_name: str, component: Component, name: str) -> bool:
        """Whether a parameter can take the smaller model's values."""
        parameter, target = component[name], self.values.of(mine, own_name)
        if parameter.tree is None or mine[own_name].tree != parameter.tree:
            return self._take(component, name, target)
        matched = all(s in mine and self._follow(mine, s, component, s) for s in parameter.inputs)
        self._settled |= inputs(component, name)
        return matched

    def _take(self, component: Component, name: str, target: Target) -> bool:
        """Whether a parameter can take these values. An expression is fitted to them."""
        if component[name].tree is None:
            matched = self._reach(component[name], target)
        else:
            matched = isinstance(target, Quantity) and self._fit(component, name, target.value)
        self._settled |= inputs(component, name)
        return matched

    def _fit(self, component: Component, name: str, target: Array) -> bool:
        large, target = self.large, np.ravel(target)
        if name not in large.model.parameters or large.model.components > 1:
            return False
        weights = np.ones(large.rows)
        curve = Curve(large, component, name, self._settled, target, self.point, weights)
        self.point = curve.refined()
        return _is_negligible(curve.residuals(self.point[None]), target)

    def _reach(self, parameter: BoundParameter, target: Target) -> bool:
        """Whether a fixed or predicted parameter can take these values."""
        parts = [target] if isinstance(target, Quantity) else target
        parts = [parts[j] for j in range(len(parts))]
        if parameter.tree is not None:
            return False
        if parameter.fixed is not None:
            fixed = np.broadcast_to(parameter.fixed, len(parts))
            return all(np.allclose(q.value, v, rtol=ROUNDING, atol=0) for q, v in zip(parts, fixed))
        if parameter.layout is Layout.SHARES:
            self.edges[parameter.name] = empty = sum(bool(np.all(q.log == -np.inf)) for q in parts)
            self.lost |= bool(empty and parameter.design and parameter.design.rank > 1)
            etas = [np.maximum(q.log, -700) - np.maximum(parts[0].log, -700) for q in parts[1:]]
        else:
            link = parameter.link
            etas = [q.eta if q.link is link else link.forward(q.value) for q in parts]
        if parameter.layout is Layout.THRESHOLDS:
            etas = [eta - self._shift for eta in etas]
        if parameter.layout is Layout.VISITS:  # every visit, with one set of coefficients
            return self._span(parameter, (parameter.predictors * len(etas))[: len(etas)], etas)
        return all(self._span(parameter, [p], [eta]) for p, eta in zip(parameter.predictors, etas))

    def _span(self, parameter: BoundParameter, own: list[Predictor], etas: list[Num]) -> bool:
        """Whether one set of coefficients gives each of these predictors its values."""
        block, predictor = self.large, own[0]
        matrices, offsets = zip(*(block.matrices[p.index] for p in own))
        wanted = [block.by_row(eta - offset) for eta, offset in zip(etas, offsets)]
        matrix, target = matrices[0], np.concatenate(wanted)
        if np.isinf(target).all():  # an edge, at which any slopes have no effect
            self.edges[parameter.labels[0]] = 1
            self.lost |= matrix.width > 1
            target = np.sign(target) * _NEAR_EDGE
        if len(matrices) > 1:
            matrix = Matrix(np.hstack([each.to_array().T for each in matrices]))
        extra = np.zeros((0, matrix.rows))
        if predictor.absorbed:  # the thresholds can take over whatever their own design spans
            cuts = next(s for s in block.parameters.bound if s.layout is Layout.THRESHOLDS)
            extra = block.matrices[cuts.predictors[0].index][0].to_array().T
            matrix = Matrix(np.vstack([extra, matrix.dense]), matrix.sparse)
        if (found := _exact_solution(matrix, target)) is None:
            return False
        self._shift = found[: len(extra)] @ extra if predictor.absorbed else self._shift
        self.point[predictor.at] = found[len(extra) :]
        return True

    def _levels(self) -> bool:
        """Match binomial, categorical and ordinal models by the probability of each level."""
        small, large = self.small, self.large
        means = small.law.moment(self.values.params(small.given))
        means = means if isinstance(means, list) else [1 - means, means]
        by_level = dict(zip(level_names(small), (mean / sum(means) for mean in means)))
        shares = [by_level[name] for name in level_names(large)]
        first, *others = large.parameters.of_family
        if not large.family.support.ordered:
            wanted = list(map(Quantity, shares))
            return self._reach(first, wanted if large.family.support.levels else wanted[1])
        cuts = [large.given["link"].forward(below) for below in itertools.accumulate(shares[:-1])]
        centre = -cuts[0] if first.fixed is None else first.fixed[0]
        thresholds = [Quantity(cut + centre) for cut in cuts]
        return self._reach(first, Quantity(centre)) and self._reach(others[0], thresholds)


def _exact_solution(matrix: Matrix, target: Array) -> Array | None:
    if not np.isfinite(target).all():
        return None
    coefficients, residual = np.zeros(matrix.width), target
    passes = 1 if isinstance(matrix, Ones) else 2  # the second refines the first
    for _ in range(passes if matrix.width else 0):
        coefficients += solve_least_squares(matrix, residual, np.ones(len(target)))
        residual = target - matrix.times(coefficients[None])[0]
    return coefficients if _is_negligible(residual, target) else None


def _is_negligible(residual: Array, target: Array) -> bool:
    allowed = _OF_RANGE * np.ptp(target) + _OF_SIZE * np.abs(target).max()
    return bool(np.abs(residual).max() <= allowed)
