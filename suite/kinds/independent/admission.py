"""The checks of a model that need its rows."""

import itertools
from collections.abc import Iterator

import numpy as np

from suite.design import finite_values, refuse_rows
from suite.errors import InputError, listed
from suite.families.family import Layout
from suite.kinds.independent.parameters import Parameters, written_out
from suite.kinds.independent.starts.curves import inputs
from suite.likelihood import RowWise
from suite.spec import expression
from suite.spec.model import Model
from suite.spec.syntax import Node

MOST_PARAMETERS = 10_000
MOST_PREDICTORS = 120
MOST_CORRELATED = 10  # columns, where their correlations are differentiated row by row


def check_starts(model: Model) -> None:
    for name, (lower, upper) in model.bounds.items():
        if not lower <= model.start.get(name, lower) <= upper:
            raise InputError(
                f"start.{name} = {model.start[name]:g} is outside its bounds, {lower:g} to "
                f"{upper:g}. Move it between them."
            )


def check_size(likelihood: RowWise, parameters: Parameters) -> None:
    values, rows = likelihood.outcome.values, len(likelihood.data)
    if any(s.layout is Layout.PAIRS for s in parameters.bound) and len(values) > MOST_CORRELATED:
        raise InputError(
            f"with params or components, the limit is {MOST_CORRELATED} response columns. "
            "Use fewer, or write the regressions in structure."
        )
    if len(parameters.predictors) > MOST_PREDICTORS or parameters.size > MOST_PARAMETERS:
        raise InputError(
            f"it has {parameters.size:,} parameters in {len(parameters.predictors):,} predictors; the limits "
            f"are {MOST_PARAMETERS:,} and {MOST_PREDICTORS}. Use fewer terms, levels or components."
        )
    designs = filter(None, (parameter.design for parameter in parameters.bound))
    wide = [len(design.names) for design in designs if design.numeric_width > design.rank == rows]
    if wide or parameters.size > max(likelihood.n, rows) * len(values):
        raise InputError(
            f"it has more parameters ({max([parameters.size, *wide]):,}) than rows "
            f"({likelihood.rows.n:,}). Use fewer terms, or fix some parameters."
        )
    declared, is_discrete = likelihood.model.parameters, likelihood.response.support.discrete
    free = [p for p in parameters.bound if p.fixed is None and p.name in declared]
    if len(free) > 1 and not is_discrete and likelihood.outcome.exact.any():
        for name, column in zip(likelihood.response.labels, values):
            if column.min() == column.max():
                raise InputError(
                    f"the response {name!r} is constant, {column[0]:g} in every row, so its "
                    "spread cannot be estimated. Check the column."
                )


def check_whole(parameters: Parameters) -> None:
    """Refuse to estimate what can only be a whole number."""
    family = parameters.family
    for component, declared in itertools.product(parameters.components, family.by_name.values()):
        name, fixed = declared.name, component[declared.name].fixed
        if declared.is_whole and (inputs(component, name) or (fixed is not None and fixed % 1)):
            raise InputError(
                f"{name} of {family.name} is a whole number, so it cannot be estimated. Hold it at "
                f"one, or at a column, as in params={{{name!r}: 10}}."
            )
        if declared.default is not None and fixed is not None and fixed < family.support.lower:
            raise InputError(
                f"params.{name} cannot be negative. Add {-fixed[0]:g} to the response."
            )
    if parameters.model.zero and family.support.discrete and family.support.lower < 0:
        raise InputError(f"zero needs counts, and {family.name} can be negative. Remove zero.")


def check_irregular(model: Model, has_corners: bool, has_ends: bool) -> None:
    """Refuse what needs a smooth density, where rows can meet a corner or an end of it."""
    needs = {
        "random effects": model.random_terms,
        "components": has_corners and model.components > 1,
        "a curve with a break": has_corners and model.has_kinks,
    }
    for feature in (feature for feature, is_used in needs.items() if is_used):
        if has_corners or has_ends:
            what = "a corner" if has_corners else "an end"
            raise InputError(
                f"the density of {model.resolved_family.name} has {what} whose place is estimated, "
                f"so it cannot have {feature}. Use a smooth family, or hold that place with params."
            )


def check_comparisons(likelihood: RowWise, parameters: Parameters) -> None:
    """Refuse a comparison that is the same on every row: its column must have been mistyped."""
    component = parameters.first_component
    for name in (name for name, bound in component.items() if bound.tree):
        for test in filter(expression.is_ordering, written_out(component, name).walk()):
            names = expression.symbols(test)
            if names and not any(s in parameters.columns or component[s].design for s in names):
                raise InputError(
                    f"params.{name}: {test} compares no column. Check the spelling of "
                    f"{listed(names)}; the columns are {listed(likelihood.data.header)}."
                )


def check_expressions(likelihood: RowWise, parameters: Parameters) -> None:
    """When no start is possible, name the row that is to blame, if the columns alone are."""
    columns, data, declared = set(parameters.columns), likelihood.data, likelihood.model.parameters

    def of_columns(tree: Node) -> Iterator[Node]:
        names = set(expression.symbols(tree))
        if names and names <= columns:
            yield tree
        elif names & columns:
            for arg in tree.args:
                yield from of_columns(arg)

    for parameter in parameters.bound:
        for part in of_columns(parameter.tree) if parameter.tree else ():
            values = finite_values(part, data)
            if part is parameter.tree and parameter.name in declared:
                domain = declared[parameter.name].link
                closed = likelihood.response.support.discrete  # a mean or a chance may be 0
                low = (np.less if closed else np.less_equal)(values, domain.lower)
                remedy = f"It must lie between {domain.lower:g} and {domain.upper:g}."
                refuse_rows(data, low | (values > domain.upper), parameter.name, values, remedy)
