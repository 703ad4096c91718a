"""How a model's parameters follow from a flat list of linear predictors."""

import dataclasses
import itertools
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.design import Design, Matrix, Ones, Rows
from suite.errors import InputError, blame, listed
from suite.families.family import Layout, Parameter
from suite.families.links import IDENTITY, Link
from suite.numerics import Num, lazy
from suite.spec import expression
from suite.spec.formula import Formula
from suite.spec.model import Model
from suite.spec.syntax import Node


@dataclass(eq=False)
class Predictor:
    """offset + design @ coefficients[at]; a constant where there is no design."""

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
    fixed: Any = None
    tree: Node | None = None
    predictors: list[int] = field(default_factory=list)
    design: Design | None = None


Component: TypeAlias = dict[str, BoundParameter]


class Parameters:
    """Each of the `components` holds its parameters by name, and `modifiers` those of the mixture
    and the extra zeros. `bound` lists them all once."""

    def __init__(self, model: Model, rows: Rows, labels: list[str]) -> None:
        self.model, self.labels = model, labels
        self.columns = [name for name in model.open_symbols if name in rows.data]
        self.predictors: list[Predictor] = []
        self.size = 0
        self.components: list[Component] = [{} for _ in range(model.components)]
        self._rows = rows
        self._common: Component = {}
        self._shared = set(model.shared)
        self.modifiers: Component = {}
        modifiers = [name for name in model.parameters if name not in model.resolved_family.by_name]
        for name in [*model.shared, *modifiers]:
            self._share(name)
        for number, component in enumerate(self.components):
            for name in model.resolved_family.by_name:
                self._bind(name, component, number)
        for name in modifiers:
            self._bind(name, self.modifiers, 0)
        self.bound = list(
            dict.fromkeys(
                s for component in (*self.components, self.modifiers) for s in component.values()
            )
        )
        if model.components > 1 and not any(
            s.predictors and not self.is_shared(s) for s in self.bound
        ):
            raise InputError("its components have no free parameter of their own. Share fewer.")
        if unused := [name for name in (*model.params, *model.start) if name not in self.names]:
            raise InputError(f"the parameter {unused[0]!r} is not used. Remove it.")

    @property
    def names(self) -> set[str]:
        return {bound.name for bound in self.bound}

    @property
    def first_component(self) -> Component:
        """With the modifiers' parameters."""
        return self.components[0] | self.modifiers

    @lazy
    def edges(self) -> list[tuple[Component, str, bool]]:
        """The parameters that can leave their domain, and whether that is at its top."""
        edges = []
        for component in (*self.components, self.modifiers):
            for name, bound in component.items():
                if name in self.model.parameters and bound.fixed is None:
                    domain = self.model.parameters[name].link
                    if bound.link.lower < domain.lower:
                        edges.append((component, name, False))
                    if bound.link.upper > domain.upper:
                        edges.append((component, name, True))
        return edges

    def predictors_of(self, bound: BoundParameter) -> list[Predictor]:
        """One for each of its values. Visits share their coefficients, so the first speaks for all."""
        return [p for index in bound.predictors if not (p := self.predictors[index]).visit]

    def is_shared(self, bound: BoundParameter) -> bool:
        return bound.name in self._shared

    def _inputs(self, tree: Node) -> list[str]:
        return [name for name in expression.symbols(tree) if name not in self.columns]

    def _share(self, name: str) -> None:
        self._shared.add(name)
        if isinstance(rule := self.model.rules.get(name), Node):
            for inner in set(self._inputs(rule)) - self._shared:
                self._share(inner)

    def _bind(
        self, name: str, component: Component, number: int, within: tuple[str, ...] = ()
    ) -> None:
        model = self.model
        if name in within:
            raise InputError(f"params.{name} depends on itself. Break the circle.")
        parameter, rule = model.parameters.get(name, Parameter(name)), model.rules.get(name)
        if within and parameter.layout is not Layout.SCALAR:
            raise InputError(f"{name} has several values, so an expression cannot use it.")
        if name in component:
            return
        if isinstance(rule, Node):
            for inner in self._inputs(rule):
                self._bind(inner, component, number, (*within, name))
        if name not in self._common:
            own = model.components > 1 and name not in self._shared
            with blame(f"params.{name}" if name in model.params else "formula"):
                component[name] = self._bound(parameter, [str(number + 1)] * own)
            if not own:
                self._common[name] = component[name]
        component.setdefault(name, self._common.get(name) or component[name])

    def _bound(self, parameter: Parameter, tags: list[str]) -> BoundParameter:
        model, name, layout = self.model, parameter.name, parameter.layout
        rule = model.rules.get(name)
        labels = [f"{name}[{','.join([*tags, part])}]" for part in self._parts(parameter)]
        labels = labels or [f"{name}[{tags[0]}]" if tags else name]
        bound = BoundParameter(name, layout, model.link_of(name), labels)
        absorbed = name == model.resolved_family.first.name and self._has_free_thresholds()
        if absorbed and isinstance(rule, Formula):  # thresholds are intercepts, whatever it says
            rule = dataclasses.replace(rule, intercept=True)
        if isinstance(rule, Node):
            bound.tree, bound.link = rule, IDENTITY
        elif isinstance(rule, float | tuple) or (rule is None and absorbed):
            values = rule if isinstance(rule, tuple) else (rule or 0.0,) * len(labels)
            if len(values) != len(labels):
                raise InputError(f"it needs {len(labels)} values, for {listed(labels)}.")
            bound.fixed, bound.link = np.array(values), IDENTITY
        else:
            by_visit = rule is not None and any(column in model.visits for column in rule.columns)
            bound.design = None if rule is None else self._design(rule, by_visit)
            width = (bound.design.rank if bound.design else 1) - absorbed
            for label in labels[layout is Layout.SHARES :]:
                at = slice(self.size, self.size + width)
                self.size += width
                for visit in range(len(self.labels)) if by_visit else [None]:
                    bound.predictors.append(len(self.predictors))
                    self.predictors.append(Predictor(label, bound.design, at, visit, absorbed))
        return bound

    def _has_free_thresholds(self) -> bool:
        return any(
            p.layout is Layout.THRESHOLDS
            and not isinstance(self.model.rules.get(name), float | tuple)
            for name, p in self.model.parameters.items()
        )

    def _parts(self, parameter: Parameter) -> list[str]:
        labels = self.labels
        if (
            parameter.name not in self.model.resolved_family.by_name
            and parameter.layout is Layout.SHARES
        ):
            return [str(j + 1) for j in range(self.model.components)]
        return {
            Layout.SHARES: labels,
            Layout.COLUMNS: labels,
            Layout.THRESHOLDS: [f"{a}|{b}" for a, b in itertools.pairwise(labels)],
            Layout.PAIRS: [f"{a},{b}" for a, b in itertools.combinations(labels, 2)],
        }.get(parameter.layout, [])

    def _design(self, formula: Formula, by_visit: bool) -> Design:
        rows = self._rows
        key = (formula, *((name, self.model.visits.get(name)) for name in formula.columns))
        if key not in rows.designs:
            data, weights = rows.data, rows.weights
            if by_visit:  # learn from the visits that took place
                site, visit = np.nonzero(~np.isnan([data[name] for name in self.labels]).T)
                data, weights = (
                    self._at_visits(data.take(site), visit),
                    None if weights is None else weights[site],
                )
            rows.designs[key] = Design(formula, data, weights)
        return rows.designs[key]

    def _at_visits(self, data: Dataset, visit: Any) -> Dataset:
        """The visit covariates as columns. A gap is a missed visit, so any value may stand in."""
        columns = {}
        for name, by_visit in self.model.used_visits.items():
            table = np.array([np.asarray(data[column]) for column in by_visit])
            values, known = table[visit, np.arange(len(data))], ~pd.isna(table)
            made = (
                known & ~np.isnan([data[y] for y in self.labels])
                if self.labels[0] in data
                else known
            )
            values = np.where(made[visit, np.arange(len(data))], values, table[made][0])
            columns[name] = pd.Categorical(values) if values.dtype == object else values
        return data.with_columns(columns)

    def matrices(self, data: Dataset) -> list[tuple[Matrix, Num]]:
        """Each predictor's white matrix and offset on these rows."""
        built: dict[Any, tuple[Matrix, Num]] = {}
        for p in self.predictors:
            if (key := (p.design, p.visit, p.absorbed)) in built:
                continue
            rows = data if p.visit is None else self._at_visits(data, p.visit)
            matrix = p.design.on(rows) if p.design else Ones(len(data))
            if p.absorbed:
                matrix = Matrix(np.asarray(matrix.dense[1:]), matrix.sparse)
            built[key] = matrix, p.design.encoding.offset(rows) if p.design else 0.0
        return [built[p.design, p.visit, p.absorbed] for p in self.predictors]
