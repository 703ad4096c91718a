"""A model's parameters on some rows, from the values of its linear predictors."""

from typing import Any

import numpy as np

from suite.families.family import Layout
from suite.families.laws import Params
from suite.families.quantity import Quantity, Shares
from suite.likelihood.wiring import Scope, Source, Wiring
from suite.numerics.jet import Jet, Num
from suite.spec import expression


class Values:
    """The parameters on some rows, given the predictors' values there."""

    def __init__(self, wiring: Wiring, etas: list[Num], columns: dict[str, Any]) -> None:
        self.wiring, self.etas, self.columns = wiring, etas, columns
        self._known: dict[Source, Any] = {}

    def of(self, scope: Scope, name: str) -> Any:
        source = scope[name]
        if source not in self._known:
            self._known[source] = self._compute(source, scope)
        return self._known[source]

    def first(self, scope: Scope, name: str) -> Num:
        """The parameter's value, or its first where it has one for each level, column or visit."""
        value = self.of(scope, name)
        return (value if isinstance(value, Quantity) else value[0]).value

    def _compute(self, source: Source, scope: Scope) -> Any:
        if source.tree is not None:
            value = expression.evaluate(
                source.tree,
                lambda name: (
                    self.of(scope, name).value
                    if name in scope and name not in self.columns
                    else self.columns[name]
                ),
            )
            # Where a term is 0 * inf, such as exp(b * log(0)), the value does not move.
            etas: list[Num] = [
                value.map(value.value, _without_nan) if isinstance(value, Jet) else value
            ]
        elif source.fixed is not None:
            etas = list(source.fixed)
        else:
            etas = [self.etas[index] for index in source.predictors]
        if source.layout is Layout.SHARES:
            return Shares([np.float64(0), *etas] if source.predictors else list(np.log(etas)))
        values = [Quantity(eta, source.link) for eta in etas]
        if source.layout is Layout.VISITS and len(values) == 1:
            return values * len(self.wiring.labels)
        return values[0] if source.layout is Layout.SCALAR else values

    def params(self, given: dict[str, Any]) -> Params:
        """The nest that the model's law takes."""
        wiring, model = self.wiring, self.wiring.model
        names = model.distribution.by_name
        parts = [{name: self.of(scope, name) for name in names} | given for scope in wiring.scopes]
        params = parts[0]
        if len(parts) > 1:
            params = {"components": parts, "weight": self.of(wiring.outer, "weight")}
        return {"base": params, "zi": self.of(wiring.outer, "zi")} if model.zero else params


def _without_nan(derivative: Num) -> Num:
    undefined = np.isnan(derivative)
    return np.where(undefined, 0.0, derivative) if undefined.any() else derivative
