"""What the expressions of a model mean for its likelihood: breaks, and idle parameters."""

import numpy as np

from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Component, Parameters, positions, written_out
from suite.kinds.independent.starts.curves import Curve, inputs
from suite.kinds.independent.starts.plateaus import way_back
from suite.numerics import TINY, Array, Jet
from suite.numerics.jet import plain
from suite.spec import expression
from suite.spec.syntax import Node

Switch = tuple[Component, Node]

_DEPENDENT = 1e-13  # the relative singular value of columns that are dependent but for rounding
_AT_LIMIT = 1e-6  # and of those that have merged at a limit, if elsewhere they are well apart
_GENERIC_POINTS = 20


def switches(parameters: Parameters) -> list[Switch]:
    """The differences, such as x - c, at whose sign an expression changes its form, where that
    sign depends on both the row and the coefficients."""
    found: dict[tuple, Switch] = {}
    for component in parameters.groups:
        for name in (name for name, bound in component.items() if bound.tree):
            for gap in filter(None, map(expression.gap, written_out(component, name).walk())):
                own = [component[s] for s in expression.symbols(gap) if s not in parameters.columns]
                by_row = len(own) < len(expression.symbols(gap)) or any(p.design for p in own)
                if by_row and any(p.predictors for p in own):
                    found[gap, *own] = component, gap
    return list(found.values())


def gaps(block: Block, found: list[Switch], coefficients: Array) -> Array:
    """Each switch on each row, as (points, switches, rows)."""
    values, shape = block.values(coefficients), (len(coefficients), block.rows)
    return np.stack([np.broadcast_to(values.evaluate(*switch), shape) for switch in found], 1)


def gaps_at(
    block: Block, found: list[Switch], coefficients: Array, which: Array
) -> tuple[Array, Array]:
    """The gaps numbered `which` (points, m), and their gradients in the coefficients."""
    switch, rows = np.divmod(which, block.rows)
    value, gradient = np.zeros(which.shape), np.zeros((*which.shape, coefficients.shape[1]))
    values, shape = block.values(coefficients, 1), (len(coefficients), block.rows)
    for number, (component, tree) in enumerate(found):
        jet, chosen = values.evaluate(component, tree), np.nonzero(switch == number)
        cells = chosen[0], rows[chosen]
        value[chosen] = np.broadcast_to(plain(jet), shape)[cells]
        for a, slope in jet.first.items() if isinstance(jet, Jet) else ():
            design = block.matrices[a][0].to_array()[cells[1]]
            at = block.parameters.predictors[a].at
            gradient[chosen[0], chosen[1], at] += (
                np.broadcast_to(slope, shape)[cells][:, None] * design
            )
    return value, gradient


def reach(block: Block, found: list[Switch], coefficients: Array) -> Array:
    """The change in each coefficient that moves a break across the rows; infinite if none does."""
    values, least = block.values(coefficients[None], 1), np.full(len(coefficients), np.inf)
    for jet in (values.evaluate(*switch) for switch in found):
        change = np.ptp(plain(jet)) / np.abs(block.jacobian(jet)).max(0)
        least = np.where(change > 0, np.fmin(least, change), least)
    return least


def idle_directions(
    block: Block, found: list[Switch], coefficients: Array, unit: Array
) -> tuple[Array, bool] | None:
    """The directions in theta along which no parameter of the family moves on any row, and whether
    random points have some too. At a limit of the curve only the estimate has them."""
    component = block.parameters.first_component
    curves = [name for name in block.model.parameters if component[name].tree]
    own = {inner for name in curves for inner in inputs(component, name)}.difference(
        block.model.parameters
    )
    places = positions(component[name] for name in component if name in own)
    if not len(places):
        return None
    trees = [component[name].tree for name in curves] + [
        gap for c, gap in found if c is block.parameters.components[0]
    ]

    def slopes_at(on: Block, point: Array) -> Array:
        values = on.values(point[None], 1)
        return np.vstack([on.jacobian(values.evaluate(component, t)) for t in trees if t])[
            :, places
        ]

    own_slopes = slopes_at(block, coefficients) * unit[places]
    if not (idle := _null_space(own_slopes, _AT_LIMIT)).size:
        return None
    rng, plain_block = np.random.default_rng(0), block.plain
    points = np.tile(block.parameters.plain_coefficients(coefficients), (_GENERIC_POINTS, 1))
    for name in curves:
        level = np.ravel(block.values(coefficients[None]).first(component, name))
        curve = Curve(plain_block, component, name, (), level, points[0], block.frequencies)
        if len(curve.at):
            points[:, curve.at] = curve.place(curve.draws(rng)[:_GENERIC_POINTS])[:, curve.at]
    # A point at which the curve overflows or underflows shows nothing.
    generic = [slopes_at(plain_block, point) for point in points]
    generic = [slopes for slopes in generic if np.isfinite(slopes).all() and slopes.any(0).all()]
    is_everywhere = bool(generic) and all(_null_space(each, _DEPENDENT).size for each in generic)
    if not is_everywhere and all(_null_space(each, _AT_LIMIT**0.5).size for each in generic):
        return None  # merely collinear
    if (exact := _null_space(own_slopes, _DEPENDENT)).size:
        idle = exact
    directions = np.zeros((len(unit), idle.shape[1]))
    directions[places] = idle
    return np.linalg.qr(directions)[0], is_everywhere


def inward(block: Block, coefficients: Array) -> tuple[Array, int] | None:
    """At a limit of a curve, the coefficients of one that is just short of it, and the position of
    the one that was moved."""
    parameters = block.parameters
    component, point = parameters.first_component, parameters.plain_coefficients(coefficients)
    for name in (name for name in block.model.parameters if component[name].tree):
        level = np.ravel(block.values(coefficients[None]).first(component, name))
        curve = Curve(block.plain, component, name, (), level, point, block.frequencies)
        for at in curve.positions(curve.searched):
            back = way_back(curve, point, at, np.var(level) * block.frequencies.sum())
            if back is not None:
                return parameters.rescaled_coefficients(back[1]), at
    return None


def _null_space(matrix: Array, tolerance: float) -> Array:
    """As columns, whatever the units of the matrix's own."""
    matrix = np.nan_to_num(matrix, posinf=0.0, neginf=0.0)
    sizes = np.abs(matrix).max(0)
    sizes = np.where(sizes > TINY, sizes, 1.0)
    _, singular, axes = np.linalg.svd(np.linalg.qr(matrix / sizes, mode="r"))
    return (axes[(singular > tolerance * singular[0]).sum() :] / sizes).T
