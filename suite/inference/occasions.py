"""Survival and recapture by occasion, on their own scale."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy import special

from suite.data import Dataset
from suite.design.factors import label
from suite.fitting import Solution
from suite.likelihood.occasions import HasOccasions
from suite.numerics import Array
from suite.numerics.surface import central_differences

MOST_GROUPS = 6
_STEP = 0.1  # in theta, along a flat direction
_DRIFT = 1e-4  # the change over that step from which a chance is undetermined
_AT_LIMIT = 1e-6  # how near to 0 or 1 a chance is, once the verifier accepts a boundary


def determined(fit: Solution, chances: Callable[[Array], Array]) -> Array:
    """These chances at the estimate, and NaN where other values fit as well."""
    here, flat = chances(fit.theta), fit.verdict.flat
    for step in () if flat is None else _STEP * flat.T:
        here = np.where(np.abs(chances(fit.theta + step) - here) > _DRIFT, np.nan, here)
    return here


def predicted(fit: Solution, likelihood: HasOccasions, rows: Dataset) -> dict[str, Array]:
    """Each row's phi and p, by their labels."""

    def chances(theta: Array) -> Array:
        return np.array(list(likelihood.parameter_values(theta, rows).values()))

    return dict(zip(likelihood.parameter_values(fit.theta, rows), determined(fit, chances)))


@np.errstate(all="ignore")
def table(fit: Solution, covariance: Array, level: float) -> pd.DataFrame:
    """phi and p, averaged over the animals of a group that were marked by then, with Wald
    intervals made on the logit scale."""
    likelihood = fit.require(HasOccasions, "a table by occasion")
    data, labels = likelihood.data, likelihood.response.labels
    is_marked = np.arange(len(labels) - 1)[:, None] >= likelihood.first_captures(data)
    frames = []
    for lag, name in enumerate(likelihood.model.parameters):
        groups = dict(_groups(likelihood, name))
        weights = np.array([is_marked * likelihood.frequencies * own for own in groups.values()])

        def averages(theta: Array, name: str = name, weights: Array = weights) -> Array:
            chances = likelihood.chances(theta, data)[name]
            sums = np.where(weights > 0, weights * chances, 0.0).sum(2)
            return (sums / weights.sum(2)).ravel()

        estimate, se = determined(fit, averages), np.zeros(weights[..., 0].size)
        if fit.size:
            gradient = central_differences(averages, fit.theta)
            se = np.sqrt((gradient @ covariance * gradient).sum(1).clip(0))
        is_inside = np.minimum(estimate, 1 - estimate) > _AT_LIMIT
        estimate = np.where(is_inside, estimate, estimate.round())
        se = np.where(is_inside & (se > 0), se, np.nan)
        reach = fit.scaling.critical(level) * se / (estimate * (1 - estimate))
        lower, upper = special.expit(special.logit(estimate) + reach * np.array([[-1], [1]]))
        index = pd.MultiIndex.from_product(
            [[name], list(groups), labels[lag:][: len(is_marked)]],
            names=["parameter", "group", "occasion"],
        )
        columns = {"estimate": estimate, "se": se, "lower": lower, "upper": upper}
        frames.append(pd.DataFrame(columns, index)[weights.any(2).ravel()])
    return pd.concat(frames).reset_index()


def _groups(likelihood: HasOccasions, parameter: str) -> Iterator[tuple[str, Array]]:
    """The animals split by each of the parameter's covariates that keeps the groups few."""
    data, rule = likelihood.data, likelihood.model.rules.get(parameter)
    names, codes = list[str](), np.zeros(len(data), dtype=int)
    for name in getattr(rule, "columns", ()):
        if name in likelihood.covariates and name not in likelihood.model.visits:
            own, levels = pd.factorize(data[name], sort=True)
            split = pd.factorize(codes * len(levels) + own, sort=True)[0]
            if split.max() < MOST_GROUPS:
                names, codes = [*names, name], split
    for code, row in enumerate(np.unique(codes, return_index=True)[1]):
        yield ", ".join(f"{name} = {label(data[name][row])}" for name in names), codes == code
