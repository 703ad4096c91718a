"""Lining up the coefficients of different models, wherever they mean the same thing."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from suite.comparison.average import SLIGHT, Estimates, averaged, gaps_in
from suite.design import Design
from suite.design.factors import Levels
from suite.errors import InputError, listed
from suite.families.family import Family, Layout
from suite.families.links import IDENTITY
from suite.fitting import Scaling
from suite.inference.averaging import average_df
from suite.inference.fit import Fit
from suite.inference.wald import delta_variances
from suite.likelihood import Estimand, HasTerms
from suite.numerics import Array
from suite.spec.expression import symbols
from suite.spec.formula import Term, subject
from suite.spec.model import Model
from suite.spec.syntax import Node

INTERCEPT = "Intercept"
_FIRST, _OTHERS = 0.37, 1.7  # values of parameters at which no mean equals the first by chance

type Uses = frozenset[str]  # the columns of the data that a term is made from
type Codings = dict[Uses, set[Hashable]]  # how a formula writes the terms that use them


class _Column(NamedTuple):
    """An estimate on its link's scale. `uses` is None unless it belongs to a term of a formula,
    and `codings` are those of the formula on which its meaning rests."""

    estimand: Estimand
    uses: Uses | None
    codings: Codings
    meaning: Hashable
    value: float
    variance: float
    df: float
    is_spread: bool


def average_of(
    fits: list[Fit], weights: Array, level: float, inflation: float = 1.0
) -> tuple[pd.DataFrame, list[str]]:
    """The averaged coefficients of these fits, which come best first, and notes on them."""
    every = [_Reading(fit) for fit in fits]
    is_alike, notes = _alike(every, weights), []
    if unlike := [fit.name for fit, alike in zip(fits, is_alike) if not alike]:
        notes.append(
            f"Left out, with under {SLIGHT:.1%} of the weight and coefficients of another meaning: "
            f"{listed(unlike)}."
        )
    readings, weights = [x for x, alike in zip(every, is_alike) if alike], weights[is_alike]
    predicted = {label for reading in readings for label in reading.designs}
    columns = [reading.columns(predicted) for reading in readings]
    # The best model that has a coefficient says what it means.
    leading = {key: own[key] for own in columns[::-1] for key in own}
    parameters = list(dict.fromkeys(c.estimand.parameter for own in columns for c in own.values()))
    keys = list(dict.fromkeys(key for own in columns for key in own))
    keys.sort(key=lambda key: leading[key].estimand.is_component)
    keys.sort(key=lambda key: parameters.index(leading[key].estimand.parameter))

    present = np.array([[key in own for key in keys] for own in columns], dtype=bool)
    values, variances, dfs = np.zeros((3, *present.shape))
    for at, (reading, own) in enumerate(zip(readings, columns)):
        for j, key in enumerate(keys):
            lead = leading[key]
            column = own.get(key) or reading.implied(lead)
            is_same = column.meaning == lead.meaning and not reading.recodes(lead)
            values[at, j] = column.value if is_same else np.nan
            variances[at, j], dfs[at, j] = inflation * column.variance, column.df

    df = np.array([average_df(own, weights) for own in dfs.T])
    scaling, on_spread = Scaling(df=df), np.zeros(len(keys))
    if all(reading.fit.scaling.is_least_squares for reading in readings):
        scaling = Scaling.of_least_squares(fits[0].n, df, readings[0].fit.scaling.spread)
        on_spread = np.array([float(leading[key].is_spread) for key in keys])
    estimates = Estimates([leading[key].estimand for key in keys], present, values, variances)
    table = averaged(estimates, weights, level, scaling, on_spread)
    return table, notes + gaps_in(table)


def _alike(readings: list[_Reading], weights: Array) -> Array:
    """The models whose first parameter means what it does in the best. If the others have weight
    enough to matter, there is no average."""
    meanings = [x.meaning(x.model.resolved_family.first.name) for x in readings]
    is_alike = np.array([meaning == meanings[0] for meaning in meanings])
    if weights[~is_alike].sum() <= SLIGHT * weights.sum():
        return is_alike
    sets: dict[Hashable, list[str]] = {}
    for reading, meaning in zip(readings, meanings):
        sets.setdefault(meaning, []).append(reading.fit.name)
    raise InputError(
        "these models' coefficients do not mean the same thing, as they differ in family, link, "
        "curve, modifiers, offset or intercept. Average predictions instead, or choose the models "
        f"of one set: {'; '.join(listed(names, 6) for names in sets.values())}."
    )


class _Reading:
    """What one fit's coefficients are, and what they mean."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.model = fit, fit.model
        predictors = fit.require(HasTerms, "an average of coefficients").linear_predictors()
        self.designs = {p.label: p.design for p in predictors if p.design}
        self.codings = {label: _codings(design) for label, design in self.designs.items()}

    def meaning(self, label: str) -> Hashable:
        """Equal for two models if this parameter measures the same thing on the same scale."""
        model, family, name = self.model, self.model.resolved_family, label.partition("[")[0]
        is_mean = name == family.first.name and _is_mean(family)
        design = self.designs.get(label)
        return (
            (name, "mean" if is_mean else family.key, model.chosen_link.name),
            (model.transform, model.responses, model.levels),
            (model.zero, model.components, model.truncate.lower, model.truncate.upper),
            frozenset((key, rule) for key, rule in model.rules.items() if isinstance(rule, Node)),
            frozenset(design.formula.offsets if design else ()),
            bool(design and _has_levels_for_intercept(design)),
        )

    def columns(self, predicted: set[str]) -> dict[Hashable, _Column]:
        """By a key under which a:b is b:a. A constant becomes an intercept where another model
        has `predicted` that parameter."""
        fit, found = self.fit, dict[Hashable, _Column]()
        if not fit.size:
            return {}
        linked, jacobian = fit.likelihood.estimate(fit.theta)
        linked = np.where(np.isfinite(fit.inferred.se), linked, np.nan)
        variances = delta_variances(jacobian, fit.theta_covariance)
        df = fit.scaling.df if fit.inferred.df is None else fit.inferred.df
        spreads = fit.scaling.on_spread(jacobian) != 0
        numbers = zip(linked, variances, np.broadcast_to(df, len(linked)), spreads)
        for e, own in zip(fit.likelihood.estimands, numbers):
            uses, design = None, self.designs.get(e.parameter)
            if design and not e.is_component and e.term in design.names:
                uses = _uses(design.encoding.terms[design.names.index(e.term)])
            elif e.term is None and e.parameter in predicted and self._is_on_its_link(e):
                e, uses = e._replace(term=INTERCEPT, link=IDENTITY), frozenset()
            meaning = self.meaning(e.parameter)
            if uses is None:
                meaning = meaning, e.link.name, e.is_bounded and str(self.model.correlation)
            if not e.aliased:
                key = e.parameter, *sorted((e.term or "").split(":"))
                found[key] = _Column(e, uses, self._codings_behind(e.parameter), meaning, *own)
        return found

    def _codings_behind(self, label: str) -> Codings:
        """Thresholds stand in for the intercept of the first parameter."""
        if label not in self.codings and _has_layout(self.model, label, Layout.THRESHOLDS):
            label = self.model.resolved_family.first.name
        return self.codings.get(label, {})

    def _is_on_its_link(self, constant: Estimand) -> bool:
        if _has_layout(self.model, constant.parameter, Layout.SHARES):
            return False
        return constant.link is self.model.link_of(constant.parameter.partition("[")[0])

    @np.errstate(all="ignore")
    def implied(self, lead: _Column) -> _Column:
        """What the model says of a coefficient that it does not estimate: 0 for a term that it
        leaves out, the value of a parameter that it fixes, and otherwise nothing."""
        e, value, meaning = lead.estimand, np.nan, self.meaning(lead.estimand.parameter)
        name = e.parameter.partition("[")[0]
        rule = self.model.rules.get(name)
        is_fixed = isinstance(rule, float | tuple)
        if lead.uses is None:
            meaning = meaning, e.link.name, False
            if isinstance(rule, float) and e.term is None:
                value = e.link.forward(rule)
        elif e.parameter in self.designs or (lead.uses and (is_fixed or self._has(e.parameter))):
            value = 0.0
        elif isinstance(rule, float):
            value = self.model.link_of(name).forward(rule)
        return lead._replace(meaning=meaning, value=value, variance=0.0, df=self.fit.scaling.df)

    def recodes(self, lead: _Column) -> bool:
        """Whether it writes that coefficient's term, or one that contains it, in another way: with
        another reference level, or as log(x) for x. Adding I(x^2) to x is no other way."""
        if lead.estimand.is_component:
            return False
        ours, own = self._codings_behind(lead.estimand.parameter), lead.uses or frozenset()
        return any(
            own <= uses and not (ours[uses] <= theirs or theirs <= ours[uses])
            for uses, theirs in lead.codings.items()
            if uses in ours
        )

    def _has(self, label: str) -> bool:
        return any(e.parameter == label for e in self.fit.likelihood.estimands)


def _uses(term: Term) -> Uses:
    return frozenset(symbols(*map(subject, term)))


def _codings(design: Design) -> Codings:
    found: Codings = {}
    for term, skips, *_ in design.encoding.codings:
        kinds = (design.encoding.factors[factor] for factor in term)
        references = (kind.levels[0] if isinstance(kind, Levels) else None for kind in kinds)
        coding = frozenset(zip(term, references, map(skips.get, term)))
        found.setdefault(_uses(term), set()).add(coding)
    return found


def _has_levels_for_intercept(design: Design) -> bool:
    """As in 0 + g, where each coefficient is a level's value, and not a difference."""
    codings = design.encoding.codings
    of_labels = (c.skips for c in codings if c.skips and len(c.skips) == len(c.term))
    return not design.formula.intercept and any(of_labels)


def _has_layout(model: Model, label: str, layout: Layout) -> bool:
    name = label.partition("[")[0]
    return name in model.parameters and model.parameters[name].layout is layout


@np.errstate(all="ignore")
def _is_mean(family: Family) -> bool:
    """Whether the first parameter is the mean of the response, or of one trial."""
    if not (family.support.single and family.mean and family.is_built_in):
        return False
    values = dict.fromkeys(family.by_name, np.float64(_OTHERS))
    values[family.first.name] = np.float64(_FIRST)
    trials = {"trials": 1.0} if family.support.trials else {}
    return bool(family.mean(**values, **trials) == _FIRST)
