"""Where the density of a family of one's own raises an exception, or is NaN."""

import numpy as np

from suite.errors import listed
from suite.families.ordinary import Ordinary
from suite.families.quantity import Quantity
from suite.kinds.independent.block import Block
from suite.numerics import Array


def fault(block: Block, coefficients: Array) -> str | None:
    """What goes wrong on the first row that has no log-likelihood, and at which values."""
    values, family = block.values(coefficients[None]), block.family
    rows = np.flatnonzero(np.isnan(block.by_row(block.pointwise(values))))
    if not len(rows):
        return None
    y = float(block.by_row(block.observed.y)[rows[0]])
    for component in block.parameters.components:
        own = {name: values.of(component, name) for name in family.by_name} | block.given
        params = {name: float(block.by_row(p.value)[rows[0]]) for name, p in own.items()}
        where = listed(f"{name} = {value:.6g}" for name, value in ({"y": y} | params).items())
        given = {name: Quantity(np.array([value])) for name, value in params.items()}
        for name in ("logpdf", "logcdf", "logsf"):
            function = getattr(family, name)
            if function and np.isnan(function(Quantity(np.array([y])), **given)).any():
                raised = isinstance(function, Ordinary) and function.exception(y, **params)
                what = f"raised {raised.rstrip('.')}," if raised else "is NaN"
                return f"the {name} of {family.name} {what} at {where}"
    return None
