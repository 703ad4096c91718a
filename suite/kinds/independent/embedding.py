"""Finding the point of a larger model that reproduces a smaller one's parameters, row by row."""

import itertools
from typing import Any

import numpy as np

from suite.design import Matrix, Ones, solve_least_squares
from suite.families.family import Layout, Reduction
from suite.families.quantity import Quantity, Shares
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import BoundParameter, Component
from suite.kinds.independent.starts.curves import Curve, inputs
from suite.numerics import Array, Num

_NEAR_EDGE = 12.0  # on a link's scale; it stands for infinity in `point`


def embedding(
    small: Block, coefficients: Array, large: Block, reduction: Reduction | None, near: Array
) -> "Embedding":
    """`near` is a point of the larger model from which to fit its expressions."""
    kind = Embedding if reduction else _ByLevel
    return kind(small, coefficients, large, reduction or Reduction("", {}), near)


def level_names(block: Block) -> list[str]:
    """The levels, if the model does nothing but give each of them a probability."""
    model, labels = block.parameters.model, block.parameters.labels
    support = model.support
    binary = support.trials and model.trials in (None, 1) and not model.transform
    if (
        not (support.levels or binary)
        or model.components > 1
        or block.observed.is_censored
        or block.observed.is_truncated
    ):
        return []
    return labels if len(labels) > 1 else ["0", "1"]


class Embedding:
    """If it `exists`, `point` holds the larger model's coefficients, `edges` names its parameters
    that are on a boundary there, and `lost` says whether others then have no effect."""

    def __init__(
        self, small: Block, coefficients: Array, large: Block, reduction: Reduction, near: Array
    ) -> None:
        self.small, self.large, self.reduction = small, large, reduction
        self.values = small.values(coefficients[None])
        self.point = near.copy()
        self._settled: set[str] = set()
        self._edges: dict[str, int] = {}
        self.lost = False
        self._shift: Num = 0.0  # what an ordinal predictor leaves to its thresholds
        self.exists = (
            self._shares_no_more() and self._family() and self._weights() and self._zeros()
        )

    @property
    def edges(self) -> tuple[str, ...]:
        return tuple(name for name, count in self._edges.items() for _ in range(count))

    def _small_name(self, name: str) -> str:
        return next((low for low, high in self.reduction.names.items() if high == name), name)

    def _shares_no_more(self) -> bool:
        """What the larger model's components share, the smaller one's must not vary."""
        a, b = self.small.parameters, self.large.parameters
        shared = [name for name, s in b.components[0].items() if b.is_shared(s) and s.predictors]
        twins = filter(None, (a.components[0].get(self._small_name(name)) for name in shared))
        return len(a.components) == 1 or all(a.is_shared(t) or t.fixed is not None for t in twins)

    def _family(self) -> bool:
        a, b, held = self.small.parameters, self.large.parameters, self.reduction.at
        return all(
            self._reach(component[name], Quantity(np.float64(held[name])))
            if name in held
            else self._follow(
                a.components[min(j, len(a.components) - 1)], self._small_name(name), component, name
            )
            for j, component in enumerate(b.components)
            for name in b.model.resolved_family.by_name
        )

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
        if b.model.zero == "hurdle" and law.family.support.discrete:
            zeros = np.exp(law.logpdf(Quantity(np.zeros(1)), self.values.params(self.small.given)))
        return self._reach(b.modifiers["zi"], Quantity(zeros))

    def _follow(self, mine: Component, own_name: str, component: Component, name: str) -> bool:
        """The same expression is matched input by input; another must be fitted."""
        parameter, target = component[name], self.values.of(mine, own_name)
        if parameter.tree is None:
            matched = self._reach(parameter, target)
        elif mine[own_name].tree == parameter.tree:
            inner = [
                symbol
                for symbol in parameter.tree.names()
                if symbol in component and symbol != name
            ]
            matched = all(s in mine and self._follow(mine, s, component, s) for s in inner)
        else:
            matched = isinstance(target, Quantity) and self._fit(
                component, name, np.ravel(target.value)
            )
        self._settled |= inputs(component, name)
        return matched

    def _fit(self, component: Component, name: str, target: Array) -> bool:
        if (
            name not in self.large.parameters.model.parameters
            or len(self.large.parameters.components) > 1
        ):
            return False
        curve = Curve(
            self.large, component, name, self._settled, target, self.point, np.ones(self.large.rows)
        )
        self.point = curve.refined()
        return _is_negligible(curve.residuals(self.point[None]), target)

    def _reach(self, parameter: BoundParameter, target: Any) -> bool:
        """Whether a fixed or predicted parameter can take these values."""
        several = isinstance(target, list | Shares)
        parts = [target[j] for j in range(len(target))] if several else [target]
        if parameter.tree is not None:
            return False
        if parameter.fixed is not None:
            fixed = np.broadcast_to(parameter.fixed, len(parts))
            return all(np.allclose(q.value, v, rtol=1e-12, atol=0) for q, v in zip(parts, fixed))
        if parameter.layout is Layout.SHARES:
            self._edges[parameter.name] = empty = sum(bool(np.all(q.log == -np.inf)) for q in parts)
            self.lost |= bool(empty and parameter.design and parameter.design.rank > 1)
            etas = [np.maximum(q.log, -700) - np.maximum(parts[0].log, -700) for q in parts[1:]]
        else:
            etas = [
                q.eta if q.link is parameter.link else parameter.link.forward(q.value)
                for q in parts
            ]
        if parameter.layout is Layout.THRESHOLDS:
            etas = [eta - self._shift for eta in etas]
        if parameter.layout is Layout.VISITS:  # every visit, with one set of coefficients
            return self._span(parameter, (parameter.predictors * len(etas))[: len(etas)], etas)
        return all(
            self._span(parameter, [index], [eta]) for index, eta in zip(parameter.predictors, etas)
        )

    def _span(self, parameter: BoundParameter, indices: list[int], etas: list[Num]) -> bool:
        """Whether one set of coefficients gives each of these predictors its values."""
        block, predictor = self.large, self.large.parameters.predictors[indices[0]]
        matrices, offsets = zip(*(block.matrices[index] for index in indices))
        wanted = [
            np.broadcast_to(eta - offset, (1, block.rows))[0] for eta, offset in zip(etas, offsets)
        ]
        matrix, target = matrices[0], np.concatenate(wanted)
        if np.isinf(target).all():  # an edge, at which any slopes have no effect
            self._edges[parameter.labels[0]] = 1
            self.lost |= matrix.width > 1
            target = np.sign(target) * _NEAR_EDGE
        if len(matrices) > 1:
            matrix = Matrix(np.hstack([each.to_array().T for each in matrices]))
        extra = np.zeros((0, matrix.rows))
        if predictor.absorbed:  # the thresholds can take over whatever their own design spans
            cuts = next(s for s in block.parameters.bound if s.layout is Layout.THRESHOLDS)
            extra = block.matrices[cuts.predictors[0]][0].to_array().T
            matrix = Matrix(np.vstack([extra, matrix.dense]), matrix.sparse)
        if (found := _exact_solution(matrix, target)) is None:
            return False
        self._shift = found[: len(extra)] @ extra if predictor.absorbed else self._shift
        self.point[predictor.at] = found[len(extra) :]
        return True


class _ByLevel(Embedding):
    """Between binomial, categorical and ordinal models, which meet only in their probabilities."""

    def _family(self) -> bool:
        small, large = self.small, self.large
        means = small.law.moment(self.values.params(small.given))
        means = means if isinstance(means, list) else [1 - means, means]
        by_level = dict(zip(level_names(small), (mean / sum(means) for mean in means)))
        shares = [by_level[name] for name in level_names(large)]
        component, family = large.parameters.components[0], large.parameters.model.resolved_family
        first, *others = (component[name] for name in family.by_name)
        if not family.support.ordered:
            wanted = list(map(Quantity, shares))
            return self._reach(first, wanted if family.support.levels else wanted[1])
        cuts = [large.given["link"].forward(below) for below in itertools.accumulate(shares[:-1])]
        centre = -cuts[0] if first.fixed is None else first.fixed[0]
        return self._reach(first, Quantity(centre)) and self._reach(
            others[0], [Quantity(cut + centre) for cut in cuts]
        )


def _exact_solution(matrix: Matrix, target: Array) -> Array | None:
    if not np.isfinite(target).all():
        return None
    coefficients, residual = np.zeros(matrix.width), target
    for _ in range(1 if isinstance(matrix, Ones) else 2 * bool(matrix.width)):
        coefficients += solve_least_squares(matrix, residual, np.ones(len(target)))
        residual = target - matrix.times(coefficients[None])[0]
    return coefficients if _is_negligible(residual, target) else None


def _is_negligible(residual: Array, target: Array) -> bool:
    return bool(np.abs(residual).max() <= 1e-7 * np.ptp(target) + 1e-11 * np.abs(target).max())
