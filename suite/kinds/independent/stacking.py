"""One model of independent rows on many groups at once, each with coefficients of its own."""

import numpy as np

from suite.design.factors import Basis
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Values
from suite.numerics import Array, Jet, Num, Point
from suite.numerics.jet import plain
from suite.numerics.surface import Restricted
from suite.spec.formula import is_expansion

_PLAIN_KEYS = {"formula", "family", "response", "link", "params", "trials", "weights", "levels"}
_WIDEST = 30  # parameters; past that, BLAS on each group alone is faster
_DISTINCT = 1e-6  # a group's least variance in columns of unit variance; below it they may alias


def is_stackable(block: Block) -> bool:
    """Whether a group's model follows from the formula alone, and its fit from one climb."""
    parameters, model, family = block.parameters, block.model, block.family
    if not set(model.declared()) <= _PLAIN_KEYS or model.symbols or parameters.edges:
        return False
    if not (family.is_built_in and family.support.single and 0 < parameters.size <= _WIDEST):
        return False
    if (
        family.rivals
        or family.heavy_tails
        or family.collapse
        or family.caution
        or family.widened_by
    ):
        return False
    if model.transform and any(map(is_expansion, model.transform.walk())):
        return False
    if any(other.design and not other.design.is_constant for other in parameters.of_family[1:]):
        return False  # a spread with predictors may collapse on a few rows
    designs = [p.design for p in parameters.predictors if p.design]
    factors = (factor for design in designs for factor in design.encoding.factors.values())
    learns = any(isinstance(factor, Basis) for factor in factors)
    return not learns and not any(design.aliased for design in designs)


class Stack:
    """A surface whose members are consecutive groups of a block's rows, of these `sizes`.

    The rows of all members go through the density in one array, so groups may differ in size.
    """

    def __init__(self, block: Block, unit: Array, sizes: Array) -> None:
        self.block, self.unit, self.sizes = block, unit, sizes
        self.firsts = sizes.cumsum() - sizes

    @np.errstate(all="ignore")
    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        block, sizes, firsts = self.block, self.sizes, self.firsts
        if members is not None and not np.array_equal(members, np.arange(len(sizes))):
            sizes = sizes[members]
            firsts = sizes.cumsum() - sizes
            moves = np.repeat(self.firsts[members] - firsts, sizes)
            block = block.part(np.arange(sizes.sum()) + moves)
        places = [p.at for p in block.parameters.predictors]
        columns = [matrix.to_array().T for matrix, _ in block.matrices]
        coefficients = np.repeat((theta * self.unit).T, sizes, axis=1)
        etas = [
            Jet.input(((x * coefficients[at]).sum(0) + offset)[None], index, order)
            for index, (x, at, (_, offset)) in enumerate(zip(columns, places, block.matrices))
        ]
        terms = block.pointwise(Values(block.parameters, etas, block.data.columns))
        terms = terms * block.frequencies

        def totals(factor: Num, x: Num = 1.0) -> Array:
            """Each member's sum of a value a row times columns, with the members first."""
            return np.add.reduceat(block.by_row(factor) * x, firsts, axis=-1).T

        side = len(self.unit) if order == 2 else 0
        gradient, hessian = np.zeros(theta.shape), np.zeros((len(theta), side, side))
        if isinstance(terms, Jet):
            for a, slope in terms.first.items():
                gradient[:, places[a]] = totals(slope, columns[a])
            for (a, b), curvature in (terms.second or {}).items():
                cross = totals(curvature, columns[b][:, None] * columns[a])
                hessian[:, places[a], places[b]], hessian[:, places[b], places[a]] = cross, cross.mT
        if order == 2:
            hessian *= self.unit * self.unit[:, None]
        return Point(totals(plain(terms)), gradient * self.unit, hessian).with_impossible_marked()

    def whitened(self, start: Array, is_labelled: bool) -> tuple[Restricted, Array]:
        """See `Stacks.stacked`. A group is left out if it lacks a label of the response, or if
        its columns are nearly dependent, as they are when it lacks a level of a factor."""
        block, count, size = self.block, len(self.sizes), len(self.unit)
        n = np.add.reduceat(block.frequencies, self.firsts)
        is_own = np.minimum(n, self.sizes) > size
        if is_labelled:
            successes = np.add.reduceat(block.observed.y, self.firsts)
            is_own &= (successes > 0) & (successes < self.sizes)
        basis = np.zeros((count, size, size))
        for matrix, at in block.columns:
            x = matrix.to_array().T
            products = x[:, None] * (x * block.frequencies)
            gram = np.add.reduceat(products, self.firsts, axis=-1).T / n[:, None, None]
            variances = np.linalg.eigvalsh(gram)
            is_own &= variances[:, 0] > _DISTINCT * np.maximum(variances[:, -1], 1.0)
            gram[~is_own] = np.eye(len(x))
            basis[:, at, at] = np.linalg.inv(np.linalg.cholesky(gram)).mT
        return Restricted(self, np.tile(start, (count, 1)), basis), is_own
