"""From a fitted statsmodels result to a model and its data, proved to have the same likelihood."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.design import common_rows, solve_least_squares
from suite.errors import InputError, blame, listed
from suite.families import find_family
from suite.families.partial import Partial
from suite.io.statsmodels import arima
from suite.io.statsmodels.mixed import RandomPart, random_part
from suite.io.statsmodels.reading import Reading, read
from suite.io.statsmodels.terms import any_column, column_of, grouping, predictor, translated
from suite.likelihood import HasEffects, HasTerms, Likelihood, Predicts
from suite.numerics import ROUNDING, TIE, TOLERANCE, Array
from suite.spec.model import Model
from suite.spec.study import Study
from suite.spec.syntax import quoted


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


def is_statsmodels(results: Any) -> bool:
    return any(type(r).__module__.startswith("statsmodels.") for r in _listed(results))


def from_statsmodels(results: Any) -> tuple[Any, pd.DataFrame]:
    """A model and its data, from a result of statsmodels' formula interface.

    A dict or list of results gives a dict of models. Either way, `compare(*from_statsmodels(...))`
    works. The data is the rows that were fitted, with any columns that the model needs added.
    """
    carried, data = carry_all(results)
    models = {name: each.likelihood.model for name, each in carried.items()}
    several = isinstance(results, Mapping | list | tuple)
    return models if several else next(iter(models.values())), data


def carry_all(results: Any) -> tuple[dict[str, Carried], pd.DataFrame]:
    carried: dict[str, Carried] = {}
    data = None
    for name, result in _named(results).items():
        with blame(f"the statsmodels fit {name!r}"):
            reading = read(result)
            is_series = arima.is_series(result.model)
            own = (arima.observed_rows if is_series else _fitted_rows)(result.model)
            if data is None:
                data = own
            elif not own.index.equals(data.index):
                raise InputError(
                    f"its {len(own):,} rows are not the {len(data):,} of {next(iter(carried))!r}. "
                    "Fit them all on the rows that are complete for all."
                )
            carried[name] = _checked(
                (_carry_series if is_series else _carry)(result, reading, data)
            )
    if data is None:
        raise InputError("there are no statsmodels results. Give at least one.")
    return carried, data


def _listed(results: Any) -> list[Any]:
    if isinstance(results, Mapping):
        return list(results.values())
    return list(results) if isinstance(results, list | tuple) else [results]


def _named(results: Any) -> dict[str, Any]:
    for result in _listed(results):
        if not (is_statsmodels(result) and hasattr(result, "params") and hasattr(result, "model")):
            raise InputError(
                f"a {type(result).__name__} is not a fitted statsmodels result. Give what fit() "
                "returns. To mix it with other models, carry it over with from_statsmodels first."
            )
    if isinstance(results, Mapping):
        return {str(name): result for name, result in results.items()}
    named: dict[str, Any] = {}
    for result in _listed(results):
        name = str(getattr(result.model, "formula", type(result.model).__name__))
        name += str(result.model.order) if arima.is_series(result.model) else ""
        named[f"{name} ({len(named) + 1})" if name in named else name] = result
    return named


def _fitted_rows(model: Any) -> pd.DataFrame:
    """The rows that were fitted, without columns if their table has since changed shape."""
    frame, labels = model.data.frame, model.data.row_labels
    frame = pd.DataFrame(frame.to_pandas() if hasattr(frame, "to_pandas") else frame)
    frame = frame.loc[:, ~frame.columns.duplicated()]
    kept = frame[~np.isin(np.arange(len(frame)), getattr(model.data, "missing_row_idx", []))]
    return kept.copy() if len(kept) == len(labels) else pd.DataFrame(index=labels)


def _carry(result: Any, reading: Reading, data: pd.DataFrame) -> Carried:
    has_baseline = isinstance(find_family(reading.family), Partial)
    right, computed = predictor(result.model, data, has_baseline)
    random = random_part(result, data) if reading.has_effects else RandomPart([], np.zeros(0))
    right = " + ".join(
        [right, *_offsets(result.model, data), *random.terms, *_strata(reading, data)]
    )
    if computed:
        reading.notes.append(f"Carried over as the columns that it computed: {listed(computed)}.")
    likelihood = _transformed(result, reading, right, data)
    if likelihood is None:
        response = column_of(data, str(np.ravel(result.model.endog_names)[0]), reading.response)
        likelihood = _bound(result, reading, quoted(response), right, data)
    theta, spread = _their_point(result, reading, likelihood, result.model.exog)
    if isinstance(likelihood, HasEffects):
        theta += likelihood.theta_of_components(random.linked)
    return Carried(result, reading, likelihood, theta, spread)


def _carry_series(result: Any, reading: Reading, data: pd.DataFrame) -> Carried:
    model = Model(**arima.declaration(result, data))
    likelihood = model.kind(model, common_rows(Study({"": model}, data)))
    theta, spread = _their_point(result, reading, likelihood, arima.regressors(result.model))
    theta += arima.correlation_point(result, likelihood)
    return Carried(result, reading, likelihood, theta, spread)


def _checked(carried: Carried) -> Carried:
    result = carried.result
    if not abs(carried.mismatch) <= TOLERANCE + TIE * abs(result.llf):
        raise InputError(
            f"at its own estimates, its llf ({result.llf:.6f}) is {carried.mismatch:.3g} from that "
            "of the matching model, so it cannot be carried over. Declare it as a suite.Model."
        )
    return carried


def _transformed(
    result: Any, reading: Reading, right: str, data: pd.DataFrame
) -> Likelihood | None:
    """The likelihood of y for a response such as log(y), so that it compares with models of y."""
    left = translated(str(np.ravel(result.model.endog_names)[0]))
    if not left or "{" in reading.link or find_family(reading.family).support.discrete:
        return None
    try:
        likelihood = _bound(result, reading, left, right, data)
    except InputError:
        return None
    if not isinstance(likelihood, Predicts):
        return None
    seen = likelihood.response.observed(likelihood.outcome, likelihood.data).y
    theirs = reading.response[likelihood.data.rows]
    return likelihood if np.allclose(seen, theirs, rtol=ROUNDING, atol=0) else None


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


def _bound(result: Any, reading: Reading, left: str, right: str, data: pd.DataFrame) -> Likelihood:
    """The likelihood of our matching model, whose formula is `left ~ right`."""
    keys: dict[str, Any] = {"family": reading.family, "params": {}, "start": {}}
    if reading.reml:
        keys["reml"] = True
    if "{" in reading.link:
        eta, first = _unused("eta", data), find_family(reading.family).first.name
        keys["response"] = left.strip("`")
        keys["params"] = {first: reading.link.format(eta), eta: f"~ {right}"}
        keys["start"][eta] = float(result.model.family.link(result.model.endog.mean()))
    else:
        keys |= {"formula": f"{left} ~ {right}", "link": reading.link}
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
            scaling = f"* {weight}" if power < 0 else f"/ sqrt({weight})"
            keys["params"][name] = f"{value} {scaling}"
        elif reading.origin == "fixed":
            keys["params"][name] = value
    model = Model(**keys)
    return model.kind(model, common_rows(Study({"": model}, data)))


def _unused(name: str, data: pd.DataFrame) -> str:
    return _unused(f"{name}_", data) if name in data else name


def _their_point(
    result: Any, reading: Reading, likelihood: Likelihood, exog: Array
) -> tuple[Array, Array]:
    """Their estimate as theta, matched by predictor (a design may be aliased), and `spread`."""
    exog = np.asarray(exog, dtype=float)
    eta = (exog @ np.asarray(result.params)[: exog.shape[1]])[likelihood.data.rows]
    theta, spread = np.zeros(likelihood.size), np.zeros(likelihood.size, dtype=bool)
    assert isinstance(likelihood, HasTerms)
    for p in likelihood.linear_predictors():
        if p.design:
            white = solve_least_squares(p.matrices[0], eta, np.ones(len(eta)), ridge=0.0)
            theta[p.at] = white / p.scale
        elif reading.dispersion:
            theta[p.at] = p.link.forward(reading.scale**reading.dispersion.power) / p.scale
            spread[p.at] = True
    return theta, spread
