"""Whether one model is a special case of another, and in what way.

It is never guessed from names or counts. The smaller model is taken to a generic point, and the
larger must be able to reproduce every parameter there, row by row.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from suite.comparison import structure_nesting
from suite.comparison.relation import Nesting
from suite.families import FAMILIES
from suite.families.family import Family, Layout, Reduction
from suite.families.quantity import Quantity, Shares
from suite.fitting.fit import Fit
from suite.likelihood import CovarianceLikelihood, RowLikelihood
from suite.likelihood.block import Block
from suite.likelihood.matrix import Matrix, Ones, solve_least_squares
from suite.likelihood.wiring import Scope, Source, Values
from suite.numerics.jet import Array, Num
from suite.numerics.lazy import lazy

_SAMPLE = 2_000  # rows on which most pairs are already seen not to nest


class Candidate:
    """A fit, with what is needed to try it on either side of many pairs."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.likelihood = fit, fit.likelihood
        declared = fit.model.distribution
        self.family = FAMILIES[declared.log_of] if declared.log_of else declared

    @lazy
    def sample(self) -> RowLikelihood:
        assert isinstance(self.likelihood, RowLikelihood)
        count = _SAMPLE if len(self.likelihood.data) > 2 * _SAMPLE else 0
        return self.likelihood.subsample(count) if count else self.likelihood

    @lazy
    def scale(self) -> list[Array]:
        """The response and its truncation, as the family sees them."""
        seen = self.sample.whole.arrays["seen"]
        y = np.log(seen["y"]) if self.likelihood.model.distribution.log_of else seen["y"]
        window = self.sample.response.window(self.sample.data)
        return [np.asarray(y), *(np.broadcast_to(end, len(self.sample.data)) for end in window)]

    @lazy
    def generic(self) -> Array:
        """Coefficients near the estimate, with no special relation among them."""
        likelihood = self.sample
        centre = self.fit.theta if self.fit.status == "ok" else likelihood.starts[0]
        step = np.random.default_rng(1).normal(size=likelihood.size) / np.sqrt(1 + likelihood.size)
        while (
            not np.isfinite(likelihood.value(centre + step)) and np.abs(step).max(initial=0) > 1e-6
        ):
            step /= 3
        return (centre + step) * likelihood.unit

    @lazy
    def generic_values(self) -> Values:
        return self.sample.whole.values(self.generic[None])


@np.errstate(all="ignore")
def nesting(small: Candidate, large: Candidate) -> Nesting | None:
    a, b = small.likelihood, large.likelihood
    if a.size > b.size:
        return None
    if isinstance(a, CovarianceLikelihood) and isinstance(b, CovarianceLikelihood):
        return structure_nesting.nesting(small.fit, large.fit)
    if not (isinstance(a, RowLikelihood) and isinstance(b, RowLikelihood)):
        return structure_nesting.across_kinds(small.fit, large.fit)
    for reduction in _reductions(small, large):
        pair = _Pair(small, large, reduction)
        found = pair.match(small.sample.whole, small.generic_values, large.sample.whole)
        if found and small.sample is not a and not pair.is_plain_subset():
            found = pair.match(a.whole, a.whole.values(small.generic[None]), b.whole)
            for likelihood in (a, b):
                likelihood.release()
                likelihood.rows.release()
        if found:
            return pair.describe()
    return None


def _reductions(small: Candidate, large: Candidate) -> Iterator[Reduction]:
    """The ways in which the larger model's family becomes the smaller's."""

    def down(
        family: Family, at: Mapping[str, float], names: Mapping[str, str]
    ) -> Iterator[Reduction]:
        if family.name == small.family.name:
            yield Reduction(family.name, at, names)
        for step in family.reductions:
            lower = FAMILIES[step.family]
            renamed = {n: names.get(ours := step.names.get(n, n), ours) for n in lower.by_name}
            yield from down(
                lower, {**at, **{names.get(n, n): v for n, v in step.at.items()}}, renamed
            )

    a, b = small.likelihood, large.likelihood
    if (
        a.model.components <= b.model.components
        and (not a.model.zero or b.model.zero in (a.model.zero, "hurdle"))
        and (not a.response.support.ordered or _same_curve(small, large))
    ):
        for reduction in down(large.family, {}, {}):
            order = a.response.support.levels or all(
                x.shape == y.shape and np.allclose(x, y, rtol=1e-12, atol=0, equal_nan=True)
                for x, y in zip(small.scale, large.scale)
            )
            if order and a.response.labels == b.response.labels:
                yield reduction


def _same_curve(small: Candidate, large: Candidate) -> bool:
    """Ordinal links differ only where something varies between rows."""
    a, b = small.likelihood, large.likelihood
    assert isinstance(a, RowLikelihood)
    level = all(
        p.design is None or (p.design.is_constant and not p.design.formula.offsets)
        for p in a.wiring.predictors
    )
    return a.model.chosen_link is b.model.chosen_link or (
        level and a.size == len(a.response.labels) - 1
    )


@dataclass
class _Pair:
    small: Candidate
    large: Candidate
    reduction: Reduction

    def match(self, own: Block, values: Values, block: Block) -> bool:
        """Find the larger model's `point` that reproduces `values`, noting the edges it is on."""
        a, b = own.wiring, block.wiring
        self.block, self.values = block, values
        self.point = np.zeros(b.size)
        self.edges: dict[str, int] = {}
        self.lost = False  # whether some parameter has no effect at that point
        self.shift: Num = 0.0
        if len(a.scopes) > 1 and any(
            b.is_shared(source)
            and source.predictors
            and not a.is_shared(twin)
            and twin.fixed is None
            for name, source in b.scopes[0].items()
            if (twin := a.scopes[0].get(self._small_name(name)))
        ):
            return False
        for j, scope in enumerate(b.scopes):
            mine = a.scopes[min(j, len(a.scopes) - 1)]
            for name in self.large.family.by_name:
                if name in self.reduction.at:
                    matched = self._reach(
                        scope[name], Quantity(np.float64(self.reduction.at[name]))
                    )
                else:
                    matched = self._follow(mine, self._small_name(name), scope, name)
                if not matched:
                    return False
        return self._match_modifiers(own)

    def _small_name(self, name: str) -> str:
        return next((low for low, high in self.reduction.names.items() if high == name), name)

    def _match_modifiers(self, own: Block) -> bool:
        a, b = own.wiring, self.block.wiring
        if len(a.scopes) == len(b.scopes) > 1 and not self._follow(
            a.outer, "weight", b.outer, "weight"
        ):
            return False
        if 1 < len(a.scopes) < len(b.scopes):
            design = a.outer["weight"].design
            if not b.outer["weight"].predictors or (
                design and design is not b.outer["weight"].design
            ):
                return False
        if not b.model.zero or a.model.zero == b.model.zero:
            return not b.model.zero or self._follow(a.outer, "zi", b.outer, "zi")
        zeros: Num = np.float64(0)
        if b.model.zero == "hurdle" and own.law.family.values.discrete:
            zeros = np.exp(own.law.logpdf(Quantity(np.zeros(1)), self.values.params(own.given)))
        return self._reach(b.outer["zi"], Quantity(zeros))

    def _follow(self, mine: Scope, own_name: str, scope: Scope, name: str) -> bool:
        source = scope[name]
        if source.tree is None:
            return self._reach(source, self.values.of(mine, own_name))
        inner = [symbol for symbol in source.tree.names() if symbol in scope and symbol != name]
        return mine[own_name].tree == source.tree and all(
            symbol in mine and self._follow(mine, symbol, scope, symbol) for symbol in inner
        )

    def _reach(self, source: Source, target: Any) -> bool:
        """Whether a fixed or predicted parameter can take these values."""
        parts = (
            [target[j] for j in range(len(target))]
            if isinstance(target, list | Shares)
            else [target]
        )
        if source.tree is not None:
            return False
        if source.fixed is not None:
            fixed = np.broadcast_to(source.fixed, len(parts))
            return all(np.allclose(q.value, v, rtol=1e-12, atol=0) for q, v in zip(parts, fixed))
        if source.layout is Layout.SHARES:
            self.edges[source.name] = sum(bool(np.all(q.log == -np.inf)) for q in parts)
            self.lost |= bool(self.edges[source.name] and source.design and source.design.rank > 1)
            etas = [np.maximum(q.log, -700) - np.maximum(parts[0].log, -700) for q in parts[1:]]
        else:
            etas = [q.eta if q.link is source.link else source.link.forward(q.value) for q in parts]
            if len(source.predictors) == 1 and any(not np.allclose(eta, etas[0]) for eta in etas):
                return False
            if np.isinf(etas[0]).all():
                self.edges[source.labels[0]] = 1
        if source.layout is Layout.THRESHOLDS:
            etas = [eta - self.shift for eta in etas]
        groups = [list(zip(source.predictors, etas))]
        if source.layout is not Layout.VISITS:
            groups = [[pair] for pair in groups[0]]
        return all(map(self._span, groups))

    def _span(self, wanted: list[tuple[int, Num]]) -> bool:
        """Whether one set of coefficients gives each of these predictors its values."""
        block, predictor = self.block, self.block.wiring.predictors[wanted[0][0]]
        matrix, eta = block.matrices[wanted[0][0]][0], wanted[0][1]
        if np.isinf(eta).all():  # an edge, at which any slopes have no effect
            self.lost |= matrix.width > 1
            wanted = [
                (index, np.sign(np.ravel(eta)[0]) * 12 + block.matrices[index][1])
                for index, _ in wanted
            ]
        targets = [
            np.broadcast_to(eta - block.matrices[index][1], (1, block.rows))[0]
            for index, eta in wanted
        ]
        target = np.concatenate(targets)
        if predictor.absorbed:  # the thresholds can take over whatever their own design spans
            cuts = next(s for s in block.wiring.sources if s.layout is Layout.THRESHOLDS)
            extra = block.matrices[cuts.predictors[0]][0].to_array().T
            matrix = Matrix(np.vstack([extra, matrix.dense]), matrix.sparse)
        elif len(wanted) > 1:
            matrix = Matrix(
                np.hstack([block.matrices[index][0].to_array().T for index, _ in wanted])
            )
        if not np.isfinite(target).all():
            return False
        coefficients, residual = np.zeros(matrix.width), target
        for _ in range(1 if isinstance(matrix, Ones) else 2):
            if matrix.width:
                coefficients += solve_least_squares(matrix, residual, np.ones(len(target)))
                residual = target - matrix.times(coefficients[None])[0]
        if predictor.absorbed:
            self.shift, coefficients = (
                coefficients[: len(extra)] @ extra,
                coefficients[len(extra) :],
            )
        self.point[predictor.at] = coefficients
        return bool(np.abs(residual).max() <= 1e-7 * np.ptp(target) + 1e-11 * np.abs(target).max())

    def is_plain_subset(self) -> bool:
        """Whether every column of the smaller is a column of the larger, which needs no arithmetic."""
        a, b = self.small.sample, self.large.sample
        if (
            self.small.likelihood.data is not self.large.likelihood.data
            or a.model.zero != b.model.zero
        ):
            return False
        theirs = b.wiring.scopes[0] | b.wiring.outer
        for name, mine in (a.wiring.scopes[0] | a.wiring.outer).items():
            other = theirs.get(self.reduction.names.get(name, name))
            if not other or mine.tree != other.tree:
                return False
            small, large = (
                set(s.design.names) if s.design else {"Intercept"} for s in (mine, other)
            )
            offsets = {s.design.formula.offsets if s.design else () for s in (mine, other)}
            if (
                not small <= large
                or len(offsets) > 1
                or (mine.design and mine.link is not other.link)
            ):
                return False
        return True

    def _is_singular(self) -> bool:
        """Whether some parameter of an expression has no effect of its own at the point."""
        block = self.large.sample.whole
        scope, values = block.wiring.scopes[0], block.values(self.point[None], order=1)
        curves = [name for name in self.large.family.by_name if scope[name].tree is not None]
        inner = [s for name, s in scope.items() if name not in block.wiring.model.parameters]
        places = [block.wiring.predictors[i].at for s in inner for i in s.predictors]
        if not curves or not places:
            return False
        jets = [v[0] if isinstance(v := values.of(scope, name), list) else v for name in curves]
        jacobian = np.vstack([block.jacobian(jet.value) for jet in jets])[:, np.r_[tuple(places)]]
        jacobian = np.nan_to_num(jacobian * self.large.sample.unit[np.r_[tuple(places)]])
        return np.linalg.matrix_rank(jacobian, rtol=1e-9) < jacobian.shape[1]

    def describe(self) -> Nesting:
        a, b = self.small.likelihood, self.large.likelihood
        edges = [name for name, count in self.edges.items() for _ in range(count)]
        irregular = None
        if a.model.components < b.model.components:
            irregular = "the number of components differs"
        elif self.lost or self._is_singular():
            irregular = "some parameters have no effect under the null"
        return Nesting(tuple(edges), irregular, self.embed)

    @np.errstate(all="ignore")
    def embed(self) -> Array:
        """The larger model's theta at the smaller one's estimate."""
        a, b = self.small.likelihood, self.large.likelihood
        assert isinstance(a, RowLikelihood) and isinstance(b, RowLikelihood)
        self.match(a.whole, a.whole.values((self.small.fit.theta * a.unit)[None]), b.whole)
        return self.point / b.unit
