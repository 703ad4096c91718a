"""The model that generates the data, and the rival models that are fitted to its draws."""

import dataclasses
import math
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from suite.backends import Estimate
from suite.comparison.compare import Comparison, fit_models
from suite.comparison.lrtest import test_pair
from suite.design import common_rows
from suite.design.computed import load_for
from suite.errors import InputError, blame, listed, unknown
from suite.fitting import Options, Verdict
from suite.inference.fit import Fit
from suite.likelihood import (
    Generates,
    HasCovariance,
    HasEffects,
    Likelihood,
    offers,
    require,
    require_kind,
)
from suite.likelihood.registry import bind
from suite.numerics import TOLERANCE, Array
from suite.spec.model import Model
from suite.spec.study import Study
from suite.workflows.simulation.measures import Pair

_STAND_IN_ROWS, _SMALL_DESIGN = 200, 50
_SINGULAR = 1e-15  # a relative singular value that is only rounding
_SOLVED = 1e-8  # relative to theta: a Gauss-Newton step from here leaves only rounding


class Setting(NamedTuple):
    """Fits to the real data. `rivals` holds all of them, or none if there is only the true one."""

    fit: Fit
    rivals: dict[str, Fit]
    pairs: list[Pair]
    notes: list[str]


def of_study(
    study: Study,
    name: str | None,
    given: Mapping[str, float],
    options: Options,
    alone: bool,
    grow: str,
) -> Setting:
    name = study.chosen(name, "Pick the true one with name=.")
    true, notes, declared = study.model(name), [], study
    with blame(f"model {name!r}"):
        require_kind(true.kind, Generates, "a simulation")
    if (
        study.table is None
        or not load_for([true], study.table, [], true.responses, study.read).columns
    ):
        study = with_response(study, name, given, options.seed, repeat=grow == "rows")
        if declared.table is not None:
            notes.append(f"The data has no {listed(true.responses)}, so it is only a design.")
    with_priors = [other for other, model in study.models.items() if model.priors and other != name]
    if with_priors and not alone:
        notes.append(f"Left out for their priors: {listed(with_priors)}.")
    names = [name] if alone else [other for other in study.models if other not in with_priors]
    fits, pairs = fit_models(study, common_rows(study), options, names), []
    if len(fits) > 1:
        comparison = Comparison.of(study, fits, "aic", options)
        fits, pairs = comparison.fits, _pairs(comparison, name)
        if failed := [other for other, fit in fits.items() if not fit.is_sound]:
            notes.append(f"In no test, as their fits to the data failed: {listed(failed)}.")
    rivals = {other: fit.portable() for other, fit in fits.items() if len(fits) > 1}
    return Setting(dataclasses.replace(fits[name], study=declared), rivals, pairs, notes)


def _pairs(comparison: Comparison, true: str) -> list[Pair]:
    """The comparison's own tests, with the references that it would choose."""
    pairs = []
    for a, b in comparison.neighbours:
        null, alternative = (dataclasses.replace(comparison.fits[n], loglik=0.0) for n in (a, b))
        test = test_pair(null, alternative, comparison.nestings[a, b], comparison.options, ())
        references = ("chi2", "F") if test.reference == "F" else (test.reference,)
        pairs.append(Pair(a, b, references, a == true or (true, a) in comparison.nestings))
    return pairs


def true_fit(fit: Fit, given: Mapping[str, float]) -> Fit:
    """A fit that sits at the truth: the `given` values, and `fit`'s for the rest."""
    likelihood = own = require(fit.likelihood, Generates, "a simulation")
    if not fit.k:
        likelihood, known = _freed(own)
    else:
        if not given and fit.status == "ok":
            return fit.portable()
        firm = fit.coefficients.dropna(subset="se")
        known = dict(zip(firm.index, firm["estimate"]))
        if fit.status == "ok":  # any coefficients that give its fitted means will do for an alias
            linked = zip(likelihood.estimands, likelihood.estimate(fit.theta)[0])
            known |= {estimand.name: value for estimand, value in linked if estimand.involved}
    why = f" Its fit cannot supply them. {fit.notes[0]}" if fit.status != "ok" else ""
    truth = _at_values(fit.name, likelihood, known | dict(given), why)
    if not (fit.k or given):
        freed, fixed = likelihood.pointwise(truth.theta), own.pointwise(fit.theta)
        if not np.allclose(freed, fixed, atol=TOLERANCE / 10):
            raise InputError(
                "its fixed values are not a point of its freed version. Give them as truth."
            )
    return truth


def _freed(fixed: Generates) -> tuple[Generates, dict[str, float]]:
    """The model with its fixed parameters set free, and their values."""
    model = fixed.model
    names = {name for name in model.params if isinstance(model.rules[name], float | tuple)}
    if model.support.ordered:  # free thresholds take the place of a free location
        names.discard(model.resolved_family.first.name)
    if not names:
        raise InputError("it has no parameter to set free. Fix one by name, as in params.a = 2.")
    values = fixed.parameter_values(np.zeros(0), fixed.data)
    known = {label: float(x[0]) for label, x in values.items()}
    known |= {name: rule for name in names if isinstance(rule := model.rules[name], float)}
    freed = model.replace(
        params={name: rule for name, rule in model.params.items() if name not in names},
        start={name: known[name] for name in names - set(model.parameters) if name in known},
    )
    likelihood = require(freed.kind(freed, fixed.rows, fixed.seed), Generates, "a simulation")
    if isinstance(likelihood, HasCovariance):
        width, flat = len(model.responses), np.array([x[0] for x in values.values()])
        means, spreads, rho = np.split(flat, [width, 2 * width])
        correlation = np.eye(width) / 2
        correlation[np.triu_indices(width, 1)] = rho
        covariance = (correlation + correlation.T) * np.outer(spreads, spreads)
        theta = likelihood.theta_of(means, covariance)
        known = dict(zip((e.name for e in likelihood.estimands), likelihood.estimate(theta)[0]))
    return likelihood, {e.name: known[e.name] for e in likelihood.estimands if e.name in known}


@np.errstate(all="ignore")
def _at_values(name: str, likelihood: Generates, values: Mapping[str, float], why: str) -> Fit:
    free = {e.name: e for e in likelihood.estimands if not e.aliased}
    for key, value in values.items():
        if key not in free:
            raise unknown("parameter", str(key), free)
        is_nothing = free[key].is_component and value == free[key].link.lower == 0
        linked = free[key].link.forward(np.float64(value)) if isinstance(value, Real) else np.nan
        if not (is_nothing or np.isfinite(linked)):
            raise InputError(
                f"the truth cannot have {key} = {value!r}. Give a number strictly inside its range."
            )
    if lacking := [key for key in free if key not in values]:
        raise InputError(f"the truth needs values for {listed(lacking)}.{why} Give them as truth.")
    target = np.array([e.link.forward(np.float64(values[key])) for key, e in free.items()])
    theta = _solve(likelihood, target)
    if theta is None:
        raise InputError(
            "the true values contradict each other. Probabilities must sum to 1, parameters "
            "that are declared equal must be equal, and correlations must fit together."
        )
    theta = likelihood.arranged(theta)
    if not _is_distribution(likelihood, theta):
        raise InputError("the true values give some rows no distribution. Choose others.")
    return Fit(name, likelihood, "", Estimate(theta), Verdict("ok"), math.nan)


def _solve(likelihood: Likelihood, target: Array) -> Array | None:
    """The theta that gives the estimands these values, or None. Gauss-Newton takes one step unless
    there are probabilities that sum to 1."""
    free = [not estimand.aliased for estimand in likelihood.estimands]
    theta = np.zeros(likelihood.size)
    if offers(likelihood, HasEffects):  # their standard deviations are far from linear in theta
        is_component = np.array([e.is_component for e in likelihood.estimands])
        theta = likelihood.theta_of_components(target[is_component[free]])
        target, free = target[~is_component[free]], (free & ~is_component).tolist()
        if not np.isfinite(theta).all():
            return None
    for _ in range(100):
        linked, jacobian = (part[free] for part in likelihood.estimate(theta))
        norms = np.linalg.norm(jacobian, axis=1)
        gap = (target - linked) / norms
        step = np.linalg.lstsq(jacobian / norms[:, None], gap, rcond=_SINGULAR)[0]
        theta = theta + step
        if np.abs(gap).max(initial=0.0) < _SOLVED * (1 + np.abs(theta).max()):
            return theta
    return None


def _is_distribution(likelihood: Generates, theta: Array) -> bool:
    try:
        outcome = likelihood.simulate(theta, np.random.default_rng(0))
    except InputError:
        raise
    except ValueError, np.linalg.LinAlgError:  # how NumPy's samplers refuse a parameter
        return False
    return math.isfinite(likelihood.with_outcome(outcome).value(theta))


def with_response(
    study: Study, name: str, given: Mapping[str, float], seed: int, repeat: bool
) -> Study:
    """The study with a response drawn from the truth, in place of one that it lacks.

    A model is bound to data before it can be drawn from, so a stand-in response comes first.
    `repeat` copies a small design until every model can be fitted to it.
    """
    model = study.model(name)
    if model.is_censored:
        raise InputError("censoring is copied from the data. Give data with a response.")
    frame = pd.DataFrame(index=range(_STAND_IN_ROWS)) if study.table is None else study.data
    if repeat and 0 < len(frame) < _SMALL_DESIGN:
        frame = pd.concat([frame] * (_STAND_IN_ROWS // len(frame)), ignore_index=True)
    stand_ins = {column: _stand_in(model, frame, j) for j, column in enumerate(model.responses)}
    frame = frame.assign(**stand_ins)
    alone = study.replace(models={name: model}, table=frame, nested=(), read=type(study.read)())
    likelihood = require(bind(name, model, common_rows(alone), seed), Generates, "a simulation")
    if likelihood.size:
        why = f" The data has no {listed(model.responses)} to fit them to."
        truth = _at_values(name, likelihood, given, why)
    else:
        truth = Fit(name, likelihood, "", Estimate(np.zeros(0)), Verdict("ok"), math.nan)
    drawn = truth.simulate(seed=seed)
    if model.rounded:
        drawn = (drawn / model.rounded).round() * model.rounded
    return study.replace(table=frame.assign(**drawn), read=alone.read)


def _stand_in(model: Model, frame: pd.DataFrame, column: int) -> Array | list:
    support, rows = model.support, np.arange(len(frame))
    if support.levels and not (model.levels and len(model.responses) == 1):
        raise InputError("without a response, it needs one column of labels. Set levels.")
    if model.levels:
        return [model.levels[row % len(model.levels)] for row in rows]
    lower, upper = (
        frame.get(end, default) if isinstance(end, str) else default if end is None else end
        for end, default in ((model.truncate.lower, -np.inf), (model.truncate.upper, np.inf))
    )
    if support.histories:  # every animal is marked on the first occasion
        return np.ones(len(rows))
    if support.discrete:
        return np.clip(rows % 2, np.floor(lower) + 1, np.floor(upper))
    top = np.minimum(upper, support.upper)
    default = np.where(top > 0, 0, top - 1)
    low = np.where(np.isfinite(lower), np.maximum(lower, support.lower), default)
    width = np.where(np.isfinite(top), top - low, 10 * (model.rounded or 1))
    values = low + width * np.random.default_rng(column).uniform(0.1, 0.9, len(rows))
    return np.round(values / model.rounded) * model.rounded if model.rounded else values
