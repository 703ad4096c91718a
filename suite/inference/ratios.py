"""Coefficients as the ratios that a paper quotes, and their tests against zero."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from suite.design.encoding import Encoding
from suite.design.factors import Levels, Numbers
from suite.errors import InputError
from suite.families.family import LOG_MEAN
from suite.families.links import CLOGLOG, IDENTITY, LOG, LOGIT
from suite.fitting import Solution
from suite.inference.delta import Estimated, has_tests
from suite.inference.entries import Entry
from suite.inference.predict import parameter_of
from suite.inference.quantities import columns_of, is_logged
from suite.likelihood import Estimand, HasTerms, Likelihood, Predicts
from suite.numerics import Array
from suite.results import Result
from suite.spec.formula import Term, subject
from suite.spec.model import Model
from suite.spec.syntax import Node

if TYPE_CHECKING:
    from suite.inference.fit import Fit
    from suite.inference.posterior import Sample


class Column(NamedTuple):
    """A column of a design."""

    term: Term
    is_baseline: bool  # an intercept, or a level that is compared with none
    words: str  # as a paper would name it

    @property
    def is_of_curve(self) -> bool:
        """Whether it is one of a spline or a polynomial, which cannot change alone."""
        return any(factor.is_call("poly", "bs", "ns") for factor in self.term)


class Ratio(NamedTuple):
    """What exp of a coefficient is: a ratio of this `measure`, such as "odds"; or for a baseline,
    which is compared with nothing, the measure itself."""

    measure: str
    column: Column
    subject: str  # what it is of, where a reader would not take that for granted

    @property
    def kind(self) -> str:
        return f"baseline {self.measure}" if self.column.is_baseline else f"{self.measure} ratio"

    @property
    def heading(self) -> str:
        """Such as "odds ratio of detection"."""
        is_plain = self.subject in ("", self.measure)
        return self.kind if is_plain else f"{self.kind} of {self.subject}"

    @property
    def label(self) -> str:
        return f"{self.heading} for {self.column.words}"

    @property
    def is_quoted(self) -> bool:
        return not (self.column.is_baseline or self.column.is_of_curve)


@dataclass(frozen=True, eq=False, repr=False)
class Exponentiated(Result):
    """A fit, shown with its ratios."""

    fit: Fit

    def to_dict(self) -> Entry:
        whole = self.fit.to_dict()
        rows = self.fit.exponentiated.astype({"term": object, "kind": object})
        whole["models"][0]["coefficients"] = rows.to_dict("records")
        return whole | {"exponentiated": True}


@dataclass(frozen=True, eq=False, repr=False)
class ExponentiatedSample(Result):
    """A posterior, shown with its ratios."""

    sample: Sample

    def to_dict(self) -> Entry:
        whole = self.sample.to_dict()
        rows = exponentiated_draws(self.sample).astype({"term": object, "kind": object})
        whole["models"][0]["coefficients"] = rows.to_dict("records")
        return whole | {"exponentiated": True}


def is_of_predictor(estimand: Estimand) -> bool:
    """Whether it is a coefficient, for which zero is an ordinary value."""
    return estimand.term is not None and not (estimand.is_component or estimand.is_bounded)


def wald_tests(fit: Fit) -> dict[str, Array]:
    """Each coefficient's `statistic` and `p`."""
    inferred, estimands = fit.inferred, fit.likelihood.estimands
    is_tested = np.array([is_of_predictor(e) and has_tests(fit) for e in estimands], dtype=bool)
    df = fit.scaling.df if inferred.df is None else inferred.df
    return Estimated(inferred.estimate, np.where(is_tested, inferred.se, np.nan), df).test()


@np.errstate(over="ignore", invalid="ignore")
def exponentiated(fit: Fit) -> pd.DataFrame:
    fit.require_sound()
    table = _as_ratios(fit.coefficients, required_ratios(fit))
    table.loc[table["kind"].notna(), "se"] *= table["estimate"]
    return table


def exponentiated_draws(sample: Sample) -> pd.DataFrame:
    """The `estimate` is the posterior median, which unlike the mean is the same on either scale."""
    estimands, summary = sample.fit.likelihood.estimands, sample.table
    names = {"parameter": [e.parameter for e in estimands], "term": [e.term for e in estimands]}
    table = pd.DataFrame(names, summary.index).assign(estimate=sample.draws.median())
    table = table.join(summary.drop(columns=["mean", "sd"]))
    return _as_ratios(table, required_ratios(sample.fit))


@np.errstate(over="ignore")
def _as_ratios(table: pd.DataFrame, ratios: list[Ratio | None]) -> pd.DataFrame:
    table = table.assign(kind=[ratio and ratio.kind for ratio in ratios])
    is_ratio, ends = table["kind"].notna(), ["estimate", "lower", "upper"]
    table.loc[is_ratio, ends] = np.exp(table.loc[is_ratio, ends])
    return table


def required_ratios(fit: Solution) -> list[Ratio | None]:
    found = ratios_of(fit.likelihood)
    if not any(found):
        raise InputError(
            f"model {fit.name!r}: no coefficient is the logarithm of a ratio, which needs a "
            "predictor with a log or logit link. Use coefficients, or effects."
        )
    return found


def ratios_of(likelihood: Likelihood) -> list[Ratio | None]:
    """For each estimand; None where its exponential means nothing."""
    model, found = likelihood.model, list[Ratio | None]()
    for estimand, column in zip(likelihood.estimands, design_columns(likelihood)):
        if column and (measure := _measure(model, parameter_of(estimand.parameter), column)):
            found.append(Ratio(measure, column, _subject_of(likelihood, estimand.parameter)))
        else:
            found.append(None)
    return found


def design_columns(likelihood: Likelihood) -> list[Column | None]:
    """For each estimand; None for one that is not a predictor's coefficient."""
    predictors = likelihood.linear_predictors() if isinstance(likelihood, HasTerms) else []
    found = {
        (p.label, name): column
        for p in predictors
        if p.design
        for name, column in zip(p.design.encoding.names, _columns(p.design.encoding))
    }
    return [found.get((e.parameter, e.term or "")) for e in likelihood.estimands]


def _measure(model: Model, parameter: str, column: Column) -> str | None:
    """What a step in this column multiplies."""
    family, support, link = model.resolved_family, model.support, model.link_of(parameter)
    if parameter != family.first.name:
        return {LOGIT: "odds", LOG: parameter}.get(link)
    if link is LOGIT or (support.ordered and model.chosen_link is LOGIT):
        return "odds"
    if support.trials:
        return {LOG: "risk", CLOGLOG: "hazard"}.get(link)
    multiplies = family.multiplies if link is family.first.link and not model.transform else None
    if is_logged(model) and link is IDENTITY and support.lower == -np.inf:
        multiplies = "response"
    if link is not LOG and not multiplies:
        return None
    if support.discrete and family.is_built_in:
        return "abundance" if support.visits else "rate"
    # A term that also changes the shape does not multiply every time, or every hazard, alike.
    others = {x for name in family.by_name if name != parameter for x in columns_of(model, name)}
    scales_all = not others & {name for factor in column.term for name in factor.names()}
    if multiplies == "hazard" and scales_all:
        return "hazard"
    if multiplies == "response" and scales_all and not column.is_baseline:
        return "time" if _is_of_times(model) else "mean"
    if link is not LOG:  # where mu is the mean of the logarithm, and only there
        return "geometric mean" if family.least_squares else f"exp({parameter})"
    is_mean = family.is_built_in and (family.first.link is LOG or family.least_squares)
    return "mean" if is_mean and parameter == LOG_MEAN.name else parameter


def _is_of_times(model: Model) -> bool:
    """Whether the response is censored or enters late, as times to an event do."""
    enters_late = isinstance(model.truncate.lower, str)
    return bool(model.censor.right or model.censor.upper or enters_late)


def _columns(encoding: Encoding) -> Iterator[Column]:
    """In the order of its names."""
    for term, skips, _, _ in encoding.codings:
        is_baseline = len(skips) == len(term) and not any(skips.values())
        order = sorted(term, key=lambda factor: factor in skips)  # levels vary fastest
        parts = (_in_words(encoding.factors[factor], skips.get(factor, 0)) for factor in order)
        for chosen in itertools.product(*parts):
            words = " × ".join(chosen[order.index(factor)] for factor in term)
            yield Column(term, is_baseline, words)


def _in_words(factor: Levels | Numbers, skip: int) -> list[str]:
    """A factor's columns, less its reference level if it has one to `skip`."""
    if isinstance(factor, Numbers):
        return [_plainly(factor.tree)] if factor.tree.is_call("I") else factor.names
    name, levels = _plainly(subject(factor.tree)), factor.levels
    if not all(own.endswith(f"[{level}]") for own, level in zip(factor.names, levels)):
        if skip:  # a boolean or a condition, which needs no levels
            return [name] * (len(levels) - 1)
        levels = ["false" if level == "0" else "true" for level in levels]
    against = f" vs {levels[0]}" if skip else ""
    return [f"{name} ({level}{against})" for level in levels[skip:]]


def _plainly(tree: Node) -> str:
    tree = tree.args[0] if tree.is_call("I") else tree
    return tree.value if tree.kind == "name" else str(tree)


def _subject_of(likelihood: Likelihood, label: str) -> str:
    model, parameter = likelihood.model, parameter_of(label)
    if (declared := model.parameters.get(parameter)) and declared.meaning:
        return declared.meaning
    if parameter == "zi":
        return "a zero" if model.zero == "hurdle" else "an extra zero"
    if model.support.levels and model.components == 1 and isinstance(likelihood, Predicts):
        first, *others = likelihood.response.labels
        return next((f"{x} vs {first}" for x in others if label == f"{parameter}[{x}]"), "")
    return label if label != parameter else ""
