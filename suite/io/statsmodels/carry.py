"""From a fitted statsmodels result to a model and its data, proved to have the same likelihood."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.comparison.alignment import FittedRows, joined
from suite.design import common_rows, solve_least_squares
from suite.errors import InputError, blame, listed
from suite.families import find_family
from suite.families.partial import Partial
from suite.io.statsmodels import arima
from suite.io.statsmodels.mixed import RandomPart, random_part
from suite.io.statsmodels.reading import Reading, Second, read
from suite.io.statsmodels.response import Left, left_sides
from suite.io.statsmodels.rows import fitted_rows
from suite.io.statsmodels.terms import any_column, grouping, holder, nameable, predictor
from suite.likelihood import HasEffects, HasTerms, Likelihood, Predicts
from suite.numerics import ROUNDING, TIE, TOLERANCE, Array
from suite.process import quiet
from suite.spec import expression
from suite.spec.model import Model
from suite.spec.study import Study
from suite.spec.syntax import parse, quoted


class Carried(NamedTuple):
    """`theta` is their estimate in our coordinates, where `spread` marks any free dispersion."""

    result: Any
    reading: Reading
    likelihood: Likelihood
    theta: Array
    spread: Array

    @property
    def jacobian(self) -> float:
        if not isinstance(self.likelihood, Predicts):
            return 0.0
        transform, weights = self.likelihood.response.transform, self.likelihood.weights
        slopes = transform.log_slope(self.likelihood.outcome.values[0]) if transform else 0.0
        return float(np.sum(slopes * (1 if weights is None else weights)))

    @property
    def mismatch(self) -> float:
        """Our log-likelihood at their estimate, less their llf and the constants that it lacks."""
        known = self.result.llf + self.jacobian + self.reading.constant
        return float(self.likelihood.value(self.theta) - known)


def is_statsmodels(entry: Any) -> bool:
    return type(entry).__module__.startswith("statsmodels.")


def from_statsmodels(results: Any) -> tuple[Any, pd.DataFrame]:
    """A model and its data, from a result of statsmodels.

    A dict or list of results gives a dict of models. The data is the rows that were fitted, with
    any columns that the model needs added.
    """
    carried, data = carry_all(results)
    models = {name: each.likelihood.model for name, each in carried.items()}
    several = isinstance(results, Mapping | list | tuple)
    return models if several else next(iter(models.values())), data


def carry_all(results: Any) -> tuple[dict[str, Carried], pd.DataFrame]:
    if not (entries := listed_entries(results)):
        raise InputError("there are no statsmodels results. Give at least one.")
    names = map(str, results) if isinstance(results, Mapping) else map(name_of, entries)
    named = by_names(names, entries)
    readings = read_all(named)
    data = joined(rows_of_all(named)).frame
    return carry_onto(data, named, readings), data


def listed_entries(entries: Any) -> list[Any]:
    if isinstance(entries, Mapping):
        return list(entries.values())
    return list(entries) if isinstance(entries, list | tuple) else [entries]


def by_names(names: Iterable[str], entries: Iterable[Any]) -> dict[str, Any]:
    """A name that is taken gets the entry's number."""
    named: dict[str, Any] = {}
    for name, entry in zip(names, entries):
        named[f"{name} ({len(named) + 1})" if name in named else name] = entry
    return named


def name_of(result: Any) -> str:
    """Its formula, or else its class."""
    _require_result(result)
    model, kind = result.model, type(result.model).__name__
    if arima.is_series(model):
        return f"{kind}{model.order}"
    return str(getattr(model, "formula", None) or kind)


def _require_result(result: Any) -> None:
    if not (is_statsmodels(result) and hasattr(result, "params") and hasattr(result, "model")):
        raise InputError(
            f"this {type(result).__name__} is not a fitted statsmodels result. Give what fit() returns."
        )


def read_all(results: Mapping[str, Any]) -> dict[str, Reading]:
    readings = {}
    for name, result in results.items():
        with blame(f"the statsmodels fit {name!r}"):
            _require_result(result)
            readings[name] = read(result)
    return readings


def rows_of_all(results: Mapping[str, Any]) -> dict[str, FittedRows]:
    return {name: fitted_rows(result.model) for name, result in results.items()}


def carry_onto(
    data: pd.DataFrame,
    results: Mapping[str, Any],
    readings: Mapping[str, Reading],
    responses: Sequence[str] = (),
) -> dict[str, Carried]:
    """Each result as a model of these rows, to which any columns that it needs are added. Where
    it can be, its response is one of `responses`, or that of an earlier result."""
    carried, responses = {}, list(responses)
    # An array of log(y) is recognized only once y is there, and y has the larger mean.
    for name in sorted(results, key=lambda name: -np.mean(readings[name].response)):
        with blame(f"the statsmodels fit {name!r}"), quiet():  # pandas warns of many added columns
            carried[name] = _checked(_carry(results[name], readings[name], data, responses))
        responses += carried[name].likelihood.model.responses
    return {name: carried[name] for name in results}


def require_response_in(table: pd.DataFrame, name: str, carried: Carried) -> None:
    """Refuse a table of the fitted rows that lacks the response, and what it was computed from."""
    model, own = carried.result.model, fitted_rows(carried.result.model).frame
    if set(carried.likelihood.model.responses) <= set(table.columns):
        return
    if holder(table, np.ravel(model.endog), nameable(table)):
        return
    left = str(getattr(model, "formula", "")).partition("~")[0]
    sources = [column for column in nameable(own) if column in left]
    is_alike = (c in table and np.array_equal(table[c], own[c]) for c in sources)
    if not (sources and all(is_alike)):
        raise InputError(
            f"the statsmodels fit {name!r} is of another response: no column of the data has its "
            "values, row by row. Give the table that it was fitted to."
        )


def _carry(result: Any, reading: Reading, data: pd.DataFrame, responses: list[str]) -> Carried:
    is_series = arima.is_series(result.model)
    random = random_part(result, data) if reading.has_effects else RandomPart([], np.zeros(0))
    etas: dict[str, Array] = {}
    for left in left_sides(result.model, reading, data, responses):
        try:
            if is_series:
                keys: dict[str, Any] = arima.declaration(result, left.text, data)
            else:
                keys, etas = _declaration(result, reading, left, random, data)
            model = Model(**keys)
            likelihood = model.kind(model, common_rows(Study({"": model}, data)))
        except InputError:
            if left.is_guess:
                continue
            raise
        if not left.is_guess or _has_response(likelihood, reading):
            break
    theta, spread = _their_point(reading, likelihood, etas)
    if is_series:
        theta += arima.correlation_point(result, likelihood)
    elif isinstance(likelihood, HasEffects):
        theta += likelihood.theta_of_components(random.linked)
    return Carried(result, reading, likelihood, theta, spread)


def _checked(carried: Carried) -> Carried:
    result = carried.result
    if not abs(carried.mismatch) <= TOLERANCE + TIE * abs(result.llf):
        raise InputError(
            f"at its own estimates, its llf ({result.llf:.6f}) is {carried.mismatch:.3g} from that "
            "of the matching model, so it cannot be carried over. Declare it as a suite.Model."
        )
    return carried


def _has_response(likelihood: Likelihood, reading: Reading) -> bool:
    """Whether its transformed response has the values that statsmodels was given."""
    if not isinstance(likelihood, Predicts) or likelihood.rows.dropped:
        return False
    seen = likelihood.response.observed(likelihood.outcome, likelihood.data).y
    return np.allclose(seen, reading.response[likelihood.data.rows], rtol=ROUNDING, atol=0)


def _offsets(model: Any, data: pd.DataFrame) -> list[str]:
    terms = []
    if (offset := getattr(model, "offset", None)) is not None:
        terms.append(f"offset({quoted(any_column(data, 'offset', offset))})")
    if (log := getattr(model, "exposure", None)) is not None:
        terms.append(f"offset(log({quoted(any_column(data, 'exposure', np.exp(log)))}))")
    return terms


def _strata(reading: Reading, data: pd.DataFrame) -> list[str]:
    if reading.strata is None:
        return []
    codes = pd.factorize(np.asarray(reading.strata))[0]
    return [f"strata({grouping(data, 'stratum', codes, 0 * codes)})"]


def _declaration(
    result: Any, reading: Reading, left: Left, random: RandomPart, data: pd.DataFrame
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The keys of our matching model, and their values of its further predictors, by parameter."""
    family, linear = find_family(reading.family), reading.predictor
    fixed, computed = predictor(linear, data, isinstance(family, Partial) or family.support.ordered)
    note = f"Carried over as the columns that it computed: {listed(computed)}."
    if computed and note not in reading.notes:
        reading.notes.append(note)
    offsets = _offsets(result.model, data)
    right = " + ".join([fixed, *offsets, *random.terms, *_strata(reading, data)])
    keys = {"family": reading.family, "levels": left.levels, **reading.keys}
    keys |= {"params": dict(reading.fixed), "start": {}}
    if "{" in reading.link:
        eta = _unused("eta", data)
        keys["response"] = left.text.strip("`")
        keys["params"] |= {family.first.name: reading.link.format(eta), eta: f"~ {right}"}
        keys["start"][eta] = float(linear.values.mean())
    else:
        keys |= {"formula": f"{left.text} ~ {right}", "link": reading.link}
    etas = {}
    if second := reading.second:
        is_alike = np.array_equal(second.linear.exog, linear.exog)
        terms = fixed if is_alike else predictor(second.linear, data, False)[0]
        etas = _add_second(keys, second, terms, data)
    for key, values in (("trials", reading.trials), ("weights", reading.frequencies)):
        if values is not None:
            keys[key] = any_column(data, key, values)
    if reading.status is not None:
        keys["censor"] = {"right": f"{quoted(any_column(data, 'status', reading.status))} == 0"}
    if reading.entry is not None:
        keys["truncate"] = {"lower": any_column(data, "entry", reading.entry)}
    if reading.dispersion:
        name, power = reading.dispersion
        value: float | str = float(reading.scale**power)
        if reading.precision is not None:
            if (reading.precision <= 0).any():
                raise InputError("a row has a variance weight of 0. Fit it without such rows.")
            if reading.origin != "fixed":
                keys["start"][unit := _unused(f"{name}0", data)] = value
                value = unit
            weight = quoted(any_column(data, "precision", reading.precision))
            scaling = {-1: f"* {weight}", 0.5: f"/ sqrt({weight})", 1: f"/ {weight}"}[power]
            keys["params"][name] = f"{value} {scaling}"
        elif reading.origin == "fixed":
            keys["params"][name] = value
    return keys, etas


def _add_second(
    keys: dict[str, Any], second: Second, terms: str, data: pd.DataFrame
) -> dict[str, Array]:
    """Add the parameter to the keys, and return their values of its predictors."""
    values = second.linear.values
    if second.curve is None:
        if not second.linear.is_constant:
            keys["params"][second.name] = f"~ {terms}"
        return {second.name: values}
    inner, extra = _unused(f"{second.name}_eta", data), _unused(f"{second.name}_log_alpha", data)
    etas = {inner: values}
    if second.extra is not None:
        etas[extra] = np.full(len(values), second.extra)
    curve = second.curve.format(inner, extra=extra)
    if second.linear.is_constant:  # a constant needs no link
        value = expression.evaluate(parse(curve), etas.__getitem__)
        return {second.name: Model(**keys).link_of(second.name).forward(value)}
    keys["params"] |= {second.name: curve, inner: f"~ {terms}"}
    keys["start"] |= {name: float(eta.mean()) for name, eta in etas.items()}
    return etas


def _unused(name: str, data: pd.DataFrame) -> str:
    return _unused(f"{name}_", data) if name in data else name


def _their_point(
    reading: Reading, likelihood: Likelihood, etas: dict[str, Array]
) -> tuple[Array, Array]:
    """Their estimate as theta, matched by predictor (a design may be aliased), and `spread`."""
    rows = np.asarray(likelihood.data.rows)
    by_level = iter(np.atleast_2d(reading.predictor.values.T)[:, rows])
    thresholds = iter(() if reading.thresholds is None else reading.thresholds)
    theta, spread = np.zeros(likelihood.size), np.zeros(likelihood.size, dtype=bool)
    centre = 0.0  # of an ordinal predictor, which its thresholds take up
    assert isinstance(likelihood, HasTerms)
    for p in likelihood.linear_predictors():
        if p.design:
            eta = etas[p.parameter][rows] if p.parameter in etas else next(by_level)
            centre = eta.mean() if p.absorbed else 0.0
            if len(p.scale):
                white = solve_least_squares(p.matrices[0], eta - centre, np.ones(len(eta)), 0.0)
                theta[p.at] = white / p.scale
                centre = (eta - p.matrices[0].times(white[None])[0]).mean()
        elif p.parameter in etas:
            theta[p.at] = etas[p.parameter][0] / p.scale
        elif reading.dispersion:
            theta[p.at] = p.link.forward(reading.scale**reading.dispersion.power) / p.scale
            spread[p.at] = True
        else:
            theta[p.at] = (next(thresholds) - centre) / p.scale
    return theta, spread
