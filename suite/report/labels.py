"""Estimates as a paper would name them: "odds ratio for age", where a script says `p.age`."""

import re
from collections import Counter
from typing import NamedTuple

from suite.families.family import Layout
from suite.families.links import IDENTITY
from suite.inference.fit import Fit
from suite.inference.predict import parameter_of
from suite.inference.ratios import Column, Ratio, design_columns, ratios_of
from suite.likelihood import Estimand
from suite.spec.model import Model

_COMPONENT = re.compile(r"(sd|cor)\((.*) \| (.*)\)", re.DOTALL)


class Label(NamedTuple):
    """A `heading`, such as "odds ratio", and for a slope the `words` of its column. One that
    `is_ratio` names exp of the coefficient."""

    heading: str
    words: str = ""
    is_ratio: bool = False

    def __str__(self) -> str:
        return f"{self.heading} for {self.words}" if self.words else self.heading


def labels_of(fit: Fit) -> dict[str, Label]:
    """By the names of the coefficients. Those that would read alike keep their names."""
    likelihood = fit.likelihood
    parts = zip(likelihood.estimands, design_columns(likelihood), ratios_of(likelihood))
    found = {e.name: _label(fit.model, e, column, ratio) for e, column, ratio in parts}
    counts = Counter(found.values())
    return {
        name: label if counts[label] == 1 else label._replace(words=name)
        for name, label in found.items()
    }


def coefficient_words(fit: Fit) -> dict[str, str]:
    """The same for the coefficients themselves, which are the logarithms of any ratios."""
    return {x: f"log {own}" if own.is_ratio else str(own) for x, own in labels_of(fit).items()}


def _label(model: Model, estimand: Estimand, column: Column | None, ratio: Ratio | None) -> Label:
    if ratio and ratio.is_quoted:
        return Label(ratio.heading, ratio.column.words, is_ratio=True)
    if estimand.term is None:
        return Label(_meaning(model, estimand.parameter))
    scale = _scale(model, estimand.parameter, ratio)
    if estimand.is_component and (parts := _COMPONENT.fullmatch(estimand.term)):
        kind, effects, group = parts.groups()
        effects = re.sub(
            r"\bIntercept\b", "intercept", effects.replace("Intercept, ", "Intercept and ")
        )
        what = "SD" if kind == "sd" else "correlation"
        is_main = estimand.parameter == model.resolved_family.first.name
        return Label(f"{what} of {effects} by {group}" + ("" if is_main else f" in {scale}"))
    if estimand.is_bounded or estimand.is_component:
        return Label(f"{estimand.parameter}[{estimand.term}]")
    if estimand.term == "Intercept":
        return Label(f"intercept of {scale}" if scale else "intercept")
    heading = f"coefficient in {scale}" if scale else "coefficient"
    return Label(heading, column.words if column else estimand.term)


def _meaning(model: Model, label: str) -> str:
    declared = model.parameters.get(label)
    return declared.meaning if declared and declared.meaning else label


def _scale(model: Model, label: str, ratio: Ratio | None) -> str:
    """What a predictor adds up to, such as "logit(detection)"; empty for a plain location."""
    declared = model.parameters.get(parameter_of(label))
    if declared and declared.layout is Layout.SHARES:  # against the first, which no logit is
        return f"log odds of {ratio.subject if ratio else label}"
    link, name = model.link_of(parameter_of(label)), _meaning(model, label)
    if link is not IDENTITY:
        return f"{link.name}({name})"
    family = model.resolved_family
    return "" if label == family.first.name and not family.log_of else name
