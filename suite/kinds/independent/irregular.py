"""A density's corner and the ends of its support, where their places are estimated."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from suite.families import corners
from suite.families.laws import Law, Params, Plain
from suite.families.modifiers import modified
from suite.kinds.independent import ends
from suite.kinds.independent.admission import check_irregular
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Values
from suite.numerics import Jet, Num

_REMEDY = "hold it with params, or bound the shapes"


class Irregular(NamedTuple):
    """`sides` are those of the support whose ends move. Methods take a block and its `values`."""

    has_corner: bool
    sides: set[int]

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, block: Block, size: int) -> Self:
        family = block.parameters.family
        if not (family.corner or family.ends):
            return cls(False, set())
        values = block.values(np.zeros((1, size)), order=1)
        has_corner = False
        if family.corner and block.is_exact.any():
            has_corner = isinstance(corners.gap(family, 1.0, _own(block, values)), Jet)
        sides = ends.moving_sides(values)
        check_irregular(block.model, has_corner, bool(sides))
        return cls(has_corner, sides)

    @np.errstate(all="ignore")
    def cause(self, values: Values) -> str | None:
        """Why standard errors do not hold, if an end moves."""
        if self.has_corner:
            return "the density has both a corner and an end whose places are estimated"
        end = ends.abrupt(values, self.sides)
        return end and f"the density falls steeply at {end.name}, whose place is estimated"

    def singularity(self, block: Block, values: Values) -> str | None:
        """A pole at an end of the support, or a cusp, that any row can be put on."""
        if end := ends.pole(values, self.sides, block.observed.y, block.is_exact):
            return f"the likelihood grows without bound as {end.name} nears a row; {_REMEDY}"
        family, y = block.parameters.family, block.quantities.y
        if self.has_corner and corners.is_cusp(family, y, _own(block, values)):
            return f"the density has a cusp, so each row gives its place another maximum; {_REMEDY}"
        return None


def typical_gap(block: Block, values: Values) -> float:
    """Between a row and the corner."""
    gaps = corners.gap(block.parameters.family, block.observed.y, _own(block, values))
    return float(np.mean(np.abs(gaps[np.isfinite(gaps)])))


def sharpness(block: Block, values: Values) -> float:
    return corners.sharpness(block.parameters.family, block.quantities.y, _own(block, values))


def law_with(block: Block, logpdf: Callable[..., Num]) -> Law:
    """The model's law, with another density in its family's place."""
    family = dataclasses.replace(block.parameters.family, logpdf=logpdf)
    return modified(Plain(family), block.model.components, block.model.zero)


def _own(block: Block, values: Values) -> Params:
    component = block.parameters.components[0]
    return {name: values.of(component, name) for name in block.parameters.family.by_name}
