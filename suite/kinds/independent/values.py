"""A model's parameters on some rows, from the values of its linear predictors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from suite.families.family import Layout
from suite.families.laws import Params, values_of
from suite.families.quantity import Quantity, Shares
from suite.kinds.independent.parameters import BoundParameter, Component, Parameters
from suite.numerics import Jet, Num
from suite.spec import expression


class Values:
    """The parameters on some rows, given the predictors' values there."""

    def __init__(self, parameters: Parameters, etas: list[Num], columns: dict[str, Any]) -> None:
        self.parameters, self.etas, self.columns = parameters, etas, columns
        self._known: dict[BoundParameter, Any] = {}

    def of(self, component: Component, name: str) -> Any:
        parameter = component[name]
        if parameter not in self._known:
            self._known[parameter] = self._compute(parameter, component)
        return self._known[parameter]

    def first(self, component: Component, name: str) -> Num:
        """The parameter's value, or its first where it has one for each level, column or visit."""
        value = self.of(component, name)
        return (value if isinstance(value, Quantity) else value[0]).value

    def by_label(self) -> Iterator[tuple[str, Num]]:
        """Every value of every parameter, under a label such as mu, mu[2] or p[visit1]."""
        for component in (*self.parameters.components, self.parameters.modifiers):
            for name, parameter in component.items():
                value, labels = values_of(self.of(component, name)), parameter.labels
                parts = value if isinstance(value, list) else [value]
                if len(parts) > len(labels):
                    labels = [f"{labels[0]}[{visit}]" for visit in self.parameters.labels]
                yield from zip(labels, parts)

    def _compute(self, parameter: BoundParameter, component: Component) -> Any:
        if parameter.tree is not None:
            value = expression.evaluate(
                parameter.tree,
                lambda name: (
                    self.of(component, name).value
                    if name in component and name not in self.columns
                    else self.columns[name]
                ),
            )
            # Where a term is 0 * inf, such as exp(b * log(0)), the value does not move.
            etas: list[Num] = [
                value.map(value.value, _without_nan) if isinstance(value, Jet) else value
            ]
        elif parameter.fixed is not None:
            etas = list(parameter.fixed)
        else:
            etas = [self.etas[index] for index in parameter.predictors]
        if parameter.layout is Layout.SHARES:
            return Shares([np.float64(0), *etas] if parameter.predictors else list(np.log(etas)))
        values = [Quantity(eta, parameter.link) for eta in etas]
        if parameter.layout is Layout.VISITS and len(values) == 1:
            return values * len(self.parameters.labels)
        return values[0] if parameter.layout is Layout.SCALAR else values

    def params(self, given: dict[str, Any]) -> Params:
        """The nest that the model's law takes."""
        parameters, model = self.parameters, self.parameters.model
        names = model.resolved_family.by_name
        parts = [
            {name: self.of(component, name) for name in names} | given
            for component in parameters.components
        ]
        params = parts[0]
        if len(parts) > 1:
            params = {"components": parts, "weight": self.of(parameters.modifiers, "weight")}
        return {"base": params, "zi": self.of(parameters.modifiers, "zi")} if model.zero else params


def _without_nan(derivative: Num) -> Num:
    undefined = np.isnan(derivative)
    return np.where(undefined, 0.0, derivative) if undefined.any() else derivative
