"""Coefficients as the ratios that a paper quotes, and their tests against zero."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from suite.design.encoding import Encoding
from suite.design.factors import Levels
from suite.errors import InputError
from suite.families.family import LOG_MEAN
from suite.families.links import CLOGLOG, IDENTITY, LOG, LOGIT
from suite.inference.delta import Estimated, has_tests
from suite.inference.entries import Entry
from suite.inference.predict import parameter_of
from suite.inference.quantities import columns_of, is_logged
from suite.likelihood import Estimand, HasTerms, Likelihood
from suite.numerics import Array
from suite.results import Result
from suite.spec.formula import Term, subject
from suite.spec.model import Model

if TYPE_CHECKING:
    from suite.inference.fit import Fit


class Ratio(NamedTuple):
    """What exp of a coefficient is: a ratio of this `measure`, such as "odds"; or for a baseline,
    which is compared with nothing, the measure itself."""

    measure: str
    is_baseline: bool
    term: Term
    words: str  # the column, as a paper would name it
    subject: str  # what it is of, where a reader would not take that for granted

    @property
    def kind(self) -> str:
        return f"baseline {self.measure}" if self.is_baseline else f"{self.measure} ratio"

    @property
    def label(self) -> str:
        """Such as "odds ratio of detection for date"."""
        of = f" of {self.subject}" if self.subject not in ("", self.measure) else ""
        return f"{self.kind}{of} for {self.words}"

    @property
    def is_of_curve(self) -> bool:
        """Whether its column is one of a spline or a polynomial, which cannot change alone."""
        return any(factor.is_call("poly", "bs", "ns") for factor in self.term)


@dataclass(frozen=True, eq=False, repr=False)
class Exponentiated(Result):
    """A fit, shown with its ratios."""

    fit: Fit

    def to_dict(self) -> Entry:
        whole = self.fit.to_dict()
        rows = self.fit.exponentiated.astype({"term": object, "kind": object})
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
    found = ratios_of(fit.likelihood)
    if not any(found):
        raise InputError(
            f"model {fit.name!r}: no coefficient is the logarithm of a ratio, which needs a "
            "predictor with a log or logit link. Use coefficients, or effects."
        )
    table, is_ratio = fit.coefficients.copy(), [ratio is not None for ratio in found]
    ends = ["estimate", "lower", "upper"]
    table.loc[is_ratio, ends] = np.exp(table.loc[is_ratio, ends])
    table.loc[is_ratio, "se"] *= table.loc[is_ratio, "estimate"]
    return table.assign(kind=[ratio and ratio.kind for ratio in found])


def ratios_of(likelihood: Likelihood) -> list[Ratio | None]:
    """For each estimand; None where its exponential means nothing."""
    predictors = likelihood.linear_predictors() if isinstance(likelihood, HasTerms) else []
    found = {}
    for p in predictors:
        for name, term, is_baseline, words in _columns(p.design.encoding) if p.design else ():
            if measure := _measure(likelihood.model, p.parameter, term):
                of = _subject_of(likelihood.model, p.label)
                found[p.label, name] = Ratio(measure, is_baseline, term, words, of)
    return [found.get((e.parameter, e.term or "")) for e in likelihood.estimands]


def _measure(model: Model, parameter: str, term: Term) -> str | None:
    """What a step in this term multiplies."""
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
    if multiplies and not others & {name for factor in term for name in factor.names()}:
        return "hazard" if multiplies == "hazard" else "time" if _is_of_times(model) else "mean"
    if link is not LOG:
        return f"exp({parameter})"
    is_mean = family.is_built_in and (family.first.link is LOG or family.least_squares)
    return "mean" if is_mean and parameter == LOG_MEAN.name else parameter


def _is_of_times(model: Model) -> bool:
    """Whether the response is censored or enters late, as times to an event do."""
    enters_late = isinstance(model.truncate.lower, str)
    return bool(model.censor.right or model.censor.upper or enters_late)


def _columns(encoding: Encoding) -> Iterator[tuple[str, Term, bool, str]]:
    """Each column's name and term, whether it is a baseline, and its name in words."""
    for term, skips, names, _ in encoding.codings:
        is_baseline = len(skips) == len(term) and not any(skips.values())
        words: dict[str, str] = {}
        for factor, skip in skips.items():
            levels = encoding.factors[factor]
            assert isinstance(levels, Levels)
            is_coded = all(name.endswith(f"[{x}]") for name, x in zip(levels.names, levels.levels))
            shown = levels.levels if is_coded else ["false", "true"]
            against = f" vs {shown[0]}" if skip else ""
            for name, level in zip(levels.names, shown):
                words[name] = f"{subject(factor)} ({level}{against})"
        for name in names:
            yield name, term, is_baseline, _in_words(name, term, words)


def _in_words(name: str, term: Term, words: dict[str, str]) -> str:
    parts = name.split(":") if len(term) > 1 else [name]
    # A level that holds a colon cannot be told from the join, so it keeps its name.
    return " × ".join(words.get(x, x) for x in parts) if len(parts) == len(term) else name


def _subject_of(model: Model, label: str) -> str:
    parameter = parameter_of(label)
    if (declared := model.parameters.get(parameter)) and declared.meaning:
        return declared.meaning
    if parameter == "zi":
        return "a zero" if model.zero == "hurdle" else "an extra zero"
    return label if label != parameter else ""
