"""A model's parameters, and their values given a flat list of linear predictors."""

import copy
import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.data.dataset import Column
from suite.design import Design, Matrix, Ones, Rows
from suite.errors import InputError, blame, listed
from suite.families.family import Layout, Parameter
from suite.families.laws import Params, values_of
from suite.families.links import IDENTITY, Link
from suite.families.quantity import Quantity, Shares
from suite.numerics import Array, Jet, Num
from suite.spec import expression
from suite.spec.formula import Formula
from suite.spec.model import Model
from suite.spec.syntax import Node


@dataclass(eq=False)
class Predictor:
    """offset + design @ coefficients[at]; a constant where there is no design."""

    index: int  # among all the model's predictors
    label: str
    design: Design | None
    at: slice
    visit: int | None = None
    absorbed: bool = False  # its intercept is left to the thresholds


@dataclass(eq=False)
class BoundParameter:
    """One parameter of one component: `fixed`, an expression (`tree`), or from `predictors`."""

    name: str
    layout: Layout
    link: Link
    labels: list[str]
    is_shared: bool  # by the components of a mixture
    fixed: Array | None = None
    tree: Node | None = None
    inputs: list[str] = field(default_factory=list)  # the names in `tree` that are not columns
    predictors: list[Predictor] = field(default_factory=list)
    design: Design | None = None

    @property
    def distinct_predictors(self) -> list[Predictor]:
        """One for each label: visits share their coefficients, so only the first is listed."""
        return [p for p in self.predictors if not p.visit]


Component = dict[str, BoundParameter]


def positions(parameters: Iterable[BoundParameter]) -> Array:
    """The positions of their coefficients among all the model's."""
    slices = (p.at for parameter in parameters for p in parameter.predictors)
    return np.array([j for at in slices for j in range(at.start, at.stop)], dtype=int)


def written_out(component: Component, name: str) -> Node:
    """A parameter's expression, with those of the parameters that it uses put in their places."""
    parameter = component[name]

    def expand(tree: Node) -> Node:
        if tree.kind == "name" and tree.value in parameter.inputs:
            return written_out(component, tree.value)
        return dataclasses.replace(tree, args=tuple(map(expand, tree.args)))

    return expand(parameter.tree) if parameter.tree else Node("name", name)


class Rescaling(NamedTuple):
    """Each of these `predictors` stands for `link.inverse` of its row of `matrix` times them all.
    Only constants are mixed, or given a link."""

    predictors: list[Predictor]
    matrix: Array
    links: list[Link]

    def apply(self, etas: list[Num]) -> list[Num]:
        own, etas = [etas[p.index] for p in self.predictors], list(etas)
        for p, row, link in zip(self.predictors, self.matrix, self.links):
            etas[p.index] = link.inverse(sum(eta * w for eta, w in zip(own, row) if w))
        return etas


class Parameters:
    """Each of the `components` holds its parameters by name, and `modifiers` those of the mixture
    and the extra zeros. `bound` lists them all once. `first_component` includes the modifiers,
    and `of_family` lists only the family's own parameters in that component."""

    rescaling: Rescaling | None = None

    def __init__(
        self, model: Model, rows: Rows, labels: list[str], from_family: Array | None = None
    ) -> None:
        self.model, self.family, self.labels = model, model.resolved_family.adapted, labels
        self.columns = [name for name in model.open_symbols if name in rows.data]
        self.predictors: list[Predictor] = []
        self.size = 0
        self.components: list[Component] = [{} for _ in range(model.components)]
        self._rows, self._from_family = rows, from_family
        self._common: Component = {}
        self._shared = set(model.shared)
        self.modifiers: Component = {}
        modifiers = [name for name in model.parameters if name not in self.family.by_name]
        for name in [*model.shared, *modifiers]:
            self._share(name)
        for number, component in enumerate(self.components):
            for name in self.family.by_name:
                self._bind(name, component, number)
        for name in modifiers:
            self._bind(name, self.modifiers, 0)
        self.groups = (*self.components, self.modifiers)
        self.bound = list(dict.fromkeys(p for group in self.groups for p in group.values()))
        self.of_family = [self.components[0][name] for name in self.family.by_name]
        self.first_component = self.components[0] | self.modifiers
        if model.components > 1 and not any(p.predictors and not p.is_shared for p in self.bound):
            raise InputError("its components have no free parameter of their own. Share fewer.")
        for name in (*model.params, *model.start):
            if name not in self.first_component:
                raise InputError(f"the parameter {name!r} is not used. Remove it.")

    @cached_property
    def edges(self) -> list[tuple[Component, str, bool]]:
        """The parameters that can leave their domain, and whether that is at its top."""
        edges = []
        for component in self.groups:
            for name, bound in component.items():
                if name in self.model.parameters and bound.fixed is None:
                    domain = self.model.parameters[name].link
                    if bound.link.lower < domain.lower:
                        edges.append((component, name, False))
                    if bound.link.upper > domain.upper:
                        edges.append((component, name, True))
        return edges

    def rescaled(self, rescaling: Rescaling | None) -> Self:
        other = copy.copy(self)
        other.rescaling = rescaling
        return other

    @property
    def mixing(self) -> Array:
        """The matrix of the rescaling, on all the coefficients."""
        mixing = np.eye(self.size)
        if self.rescaling:
            widths = [p.at.stop - p.at.start for p in self.rescaling.predictors]
            at = np.concatenate([np.arange(self.size)[p.at] for p in self.rescaling.predictors])
            owner = np.repeat(np.arange(len(widths)), widths)
            is_pair = (owner[:, None] != owner) | np.eye(len(at), dtype=bool)
            mixing[np.ix_(at, at)] = self.rescaling.matrix[np.ix_(owner, owner)] * is_pair
        return mixing

    @property
    def logged(self) -> dict[Predictor, Link]:
        """The multipliers that the rescaling takes on the log scale."""
        pairs = zip(self.rescaling.predictors, self.rescaling.links) if self.rescaling else ()
        return {p: link for p, link in pairs if link is not IDENTITY}

    def plain_coefficients(self, coefficients: Array) -> Array:
        """Those that give the same model without the rescaling."""
        plain = self.mixing @ coefficients if self.rescaling else coefficients
        for p, link in self.logged.items():
            plain[p.at] = link.inverse(plain[p.at])
        return plain

    def linked(self, plain: Array) -> Array:
        """With the `logged` multipliers on their links' scales."""
        linked = plain.copy()
        for p, link in self.logged.items():
            linked[..., p.at] = link.forward(plain[..., p.at])
        return linked

    def rescaled_coefficients(self, plain: Array) -> Array:
        """The inverse of `plain_coefficients`, for one point or rows of them."""
        if not self.rescaling:
            return plain
        linked, mixing = self.linked(plain), self.mixing
        scale = np.abs(mixing.diagonal())
        return np.linalg.solve(mixing / scale[:, None], (linked / scale).T).T

    def is_mixing_weight(self, parameter: Parameter | BoundParameter) -> bool:
        return parameter.layout is Layout.SHARES and parameter.name not in self.family.by_name

    def _inputs(self, name: str) -> list[str]:
        """The parameters in its expression, if it has one."""
        rule = self.model.rules.get(name)
        symbols = expression.symbols(rule) if isinstance(rule, Node) else []
        return [symbol for symbol in symbols if symbol not in self.columns]

    def _share(self, name: str) -> None:
        self._shared.add(name)
        for inner in set(self._inputs(name)) - self._shared:
            self._share(inner)

    def _bind(
        self, name: str, component: Component, number: int, within: tuple[str, ...] = ()
    ) -> None:
        model = self.model
        if name in within:
            raise InputError(f"params.{name} depends on itself. Break the circle.")
        parameter = model.parameters.get(name, Parameter(name))
        if within and parameter.layout is not Layout.SCALAR:
            raise InputError(f"{name} has several values, so an expression cannot use it.")
        if name in component:
            return
        for inner in self._inputs(name):
            self._bind(inner, component, number, (*within, name))
        own = model.components > 1 and name not in self._shared
        tags = [str(number + 1)] if own else []
        with blame(f"params.{name}" if name in model.params else "formula"):
            component[name] = self._common.get(name) or self._bound(parameter, tags)
        if not own:
            self._common[name] = component[name]

    def _bound(self, parameter: Parameter, tags: list[str]) -> BoundParameter:
        model, name, layout = self.model, parameter.name, parameter.layout
        rule = model.rules.get(name, parameter.default)
        labels = [f"{name}[{','.join([*tags, part])}]" for part in self._parts(parameter)]
        labels = labels or [f"{name}[{tags[0]}]" if tags else name]
        bound = BoundParameter(name, layout, model.link_of(name), labels, name in self._shared)
        absorbed = name == self.family.first.name and self._has_free_thresholds()
        rule = rule.fixed if isinstance(rule, Formula) else rule
        if absorbed and isinstance(rule, Formula):  # thresholds are intercepts, whatever it says
            rule = dataclasses.replace(rule, intercept=True)
        if isinstance(rule, Node):
            bound.tree, bound.inputs, bound.link = rule, self._inputs(name), IDENTITY
        elif isinstance(rule, float | tuple) or (rule is None and absorbed):
            values = rule if isinstance(rule, tuple) else (rule or 0.0,) * len(labels)
            if len(values) != len(labels):
                raise InputError(f"it needs {len(labels)} values, for {listed(labels)}.")
            bound.fixed, bound.link = np.array(values), IDENTITY
        else:
            by_visit = rule is not None and any(column in model.visits for column in rule.columns)
            bound.design = None if rule is None else self._design(rule, by_visit, name)
            width = (bound.design.rank if bound.design else 1) - absorbed
            for label in labels[1:] if layout is Layout.SHARES else labels:
                at = slice(self.size, self.size + width)
                self.size += width
                for visit in range(len(self.labels)) if by_visit else [None]:
                    new = Predictor(len(self.predictors), label, bound.design, at, visit, absorbed)
                    bound.predictors.append(new)
                    self.predictors.append(new)
        return bound

    def _has_free_thresholds(self) -> bool:
        names = (p.name for p in self.model.parameters.values() if p.layout is Layout.THRESHOLDS)
        return any(not isinstance(self.model.rules.get(name), float | tuple) for name in names)

    def _parts(self, parameter: Parameter) -> list[str]:
        labels = self.labels
        if self.is_mixing_weight(parameter):
            return [str(j + 1) for j in range(self.model.components)]
        return {
            Layout.SHARES: labels,
            Layout.COLUMNS: labels,
            Layout.THRESHOLDS: [f"{a}|{b}" for a, b in itertools.pairwise(labels)],
            Layout.PAIRS: [f"{a},{b}" for a, b in itertools.combinations(labels, 2)],
        }.get(parameter.layout, [])

    def _design(self, formula: Formula, by_visit: bool, name: str) -> Design:
        rows = self._rows
        if self._from_family is not None and name in self.family.by_name:
            design = Design(formula, rows.data, rows.weights, self._from_family)
            if design.aliased:
                return design
        key = (formula, *((name, self.model.visits.get(name)) for name in formula.columns))
        if key not in rows.designs:
            data, weights = rows.data, rows.weights
            if by_visit:  # learn from the visits that took place
                site, visit = np.nonzero(~np.isnan([data[name] for name in self.labels]).T)
                data = self.at_visits(data.take(site), visit)
                weights = None if weights is None else weights[site]
            rows.designs[key] = Design(formula, data, weights)
        return rows.designs[key]

    def at_visits(self, data: Dataset, visit: int | Array) -> Dataset:
        """The visit covariates as columns. A gap is a missed visit, so any value may stand in."""
        columns = {}
        for name, by_visit in self.model.used_visits.items():
            table = np.array([np.asarray(data[column]) for column in by_visit])
            values, made = table[visit, np.arange(len(data))], ~pd.isna(table)
            if self.labels[0] in data:
                made &= ~np.isnan([data[y] for y in self.labels])
            values = np.where(made[visit, np.arange(len(data))], values, table[made][0])
            columns[name] = pd.Categorical(values) if values.dtype == object else values
        return data.with_columns(columns)

    def matrices(self, data: Dataset) -> list[tuple[Matrix, Num]]:
        """Each predictor's white matrix and offset on these rows."""
        built: dict[tuple, tuple[Matrix, Num]] = {}
        for p in self.predictors:
            if (key := (p.design, p.visit, p.absorbed)) in built:
                continue
            rows = data if p.visit is None else self.at_visits(data, p.visit)
            matrix = p.design.on(rows) if p.design else Ones(len(data))
            if p.absorbed:
                matrix = Matrix(np.asarray(matrix.dense[1:]), matrix.sparse)
            built[key] = matrix, p.design.encoding.offset(rows) if p.design else 0.0
        return [built[p.design, p.visit, p.absorbed] for p in self.predictors]


class Values:
    """The parameters on some rows, given the predictors' values `etas` there."""

    def __init__(self, parameters: Parameters, etas: list[Num], columns: dict[str, Column]) -> None:
        self.parameters, self.columns = parameters, columns
        self.etas = parameters.rescaling.apply(etas) if parameters.rescaling else etas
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
        for component in self.parameters.groups:
            for name, parameter in component.items():
                value, labels = values_of(self.of(component, name)), parameter.labels
                parts = value if isinstance(value, list) else [value]
                if len(parts) > len(labels):
                    labels = [f"{labels[0]}[{visit}]" for visit in self.parameters.labels]
                yield from zip(labels, parts)

    def evaluate(self, component: Component, tree: Node) -> Num:
        return expression.evaluate(tree, lambda name: self.symbol(component, name))

    def symbol(self, component: Component, name: str) -> Num:
        """A name in an expression: the column if there is one, else the parameter."""
        is_parameter = name in component and name not in self.columns
        return self.of(component, name).value if is_parameter else self.columns[name]

    def _compute(self, parameter: BoundParameter, component: Component) -> Any:
        if parameter.tree is not None:
            value = self.evaluate(component, parameter.tree)
            if isinstance(value, Jet):  # a term of 0 * inf, such as exp(b * log(0)), has no slope
                value = value.map(value.value, _without_nan)
            etas: list[Num] = [value]
        elif parameter.fixed is not None:
            etas = list(parameter.fixed)
        else:
            etas = [self.etas[p.index] for p in parameter.predictors]
        if parameter.layout is Layout.SHARES:
            return Shares([np.float64(0), *etas] if parameter.predictors else list(np.log(etas)))
        values = [Quantity(eta, parameter.link) for eta in etas]
        if parameter.layout is Layout.VISITS and len(values) == 1:
            return values * len(self.parameters.labels)
        return values[0] if parameter.layout is Layout.SCALAR else values

    def params(self, given: Params) -> Params:
        """The parameters as the law takes them, nested by component and modifier."""
        parameters, model = self.parameters, self.parameters.model
        names = parameters.family.by_name
        parts = [{name: self.of(c, name) for name in names} | given for c in parameters.components]
        params = parts[0]
        if len(parts) > 1:
            params = {"components": parts, "weight": self.of(parameters.modifiers, "weight")}
        return {"base": params, "zi": self.of(parameters.modifiers, "zi")} if model.zero else params


def _without_nan(derivative: Num) -> Num:
    undefined = np.isnan(derivative)
    return np.where(undefined, 0.0, derivative) if undefined.any() else derivative
