"""What a statsmodels result says about its distribution, in our terms."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from suite.errors import InputError, listed
from suite.families.links import LINKS
from suite.io.statsmodels import arima
from suite.numerics import TIE, Array


class Dispersion(NamedTuple):
    """Our parameter `name` is their scale, or alpha, to this `power`."""

    name: str
    power: float


_SIGMA, _SHAPE, _THETA = Dispersion("sigma", 0.5), Dispersion("shape", -1), Dispersion("theta", -1)
_GLM_FAMILIES = {
    "Gaussian": ("normal", _SIGMA),
    "Gamma": ("gamma", _SHAPE),
    "InverseGaussian": ("inverse_gaussian", _SHAPE),
    "Poisson": ("poisson", None),
    "Binomial": ("binomial", None),
    "NegativeBinomial": ("negbin", _THETA),
}
_COUNT_LAWS = {
    "nb2": ("negbin", _THETA),
    "nb1": ("negbin1", Dispersion("alpha", 1)),
    "geometric": ("geometric", None),
}
_CURVES = {"LogLog": "exp(-exp(-{}))", "LogC": "1 - exp({})"}
_SAME_LINK = 1e-10  # the relative rounding between two implementations of a link


@dataclass
class Reading:
    """`link` is one of ours, or an expression with {} for the linear predictor.

    Their llf takes the dispersion to be `scale`, which is `fitted` by maximum likelihood, `fixed`
    or a `plug-in`; a row's own is that over its `precision`. Their AIC may leave it `uncounted`.
    `constant` is what their llf lacks of the full log probability of `response`. A model with
    an unspecified baseline may have `strata`, the `status` of an event, and times of `entry`.
    """

    family: str
    link: str
    response: Array
    dispersion: Dispersion | None = None
    scale: float = 1.0
    origin: str = "fitted"
    uncounted: bool = False
    trials: Array | None = None
    frequencies: Array | None = None
    precision: Array | None = None
    constant: float = 0.0
    strata: Array | None = None
    status: Array | None = None
    entry: Array | None = None
    has_effects: bool = False
    reml: bool = False
    notes: list[str] = field(default_factory=list)


def read(result: Any) -> Reading:
    model, inner = result.model, getattr(result, "_results", result)
    kind, made_by = type(model).__name__, type(inner).__name__
    if arima.is_series(model):
        arima.check_series(result)
        return Reading("normal", "identity", model.endog, _SIGMA, arima.marginal_variance(result))
    if kind not in _READERS or not type(model).__module__.startswith("statsmodels."):
        able = listed([*_READERS, "ARIMA"], 20)
        raise InputError(f"a fit of {kind} cannot be carried over. These can: {able}.")
    # With refit=True the class is the ordinary one, though the penalty chose the coefficients.
    penalized = made_by.startswith(("Regularized", "L1")) or getattr(inner, "regularized", False)
    if penalized or hasattr(inner, "results_constrained"):
        raise InputError("a penalized or constrained fit cannot be carried over. Use fit().")
    if model.exog is None or model.endog is None:
        raise InputError("its data was removed. Fit it again, without remove_data().")
    if getattr(model.data, "model_spec", None) is None:
        raise InputError("it was not fitted from a formula. Fit it with statsmodels.formula.api.")
    if not np.isfinite(np.r_[result.params, result.llf]).all():
        raise InputError(
            "its estimates or llf are not finite, so nothing can be verified. Fit it again until "
            "it converges, or declare it as a suite.Model."
        )
    reading = _READERS[kind](result, model)
    if getattr(result, "cov_type", "nonrobust") != "nonrobust":
        reading.notes.append(f"Its {result.cov_type} standard errors are not carried over.")
    return reading


def _linear(result: Any, model: Any) -> Reading:
    reading = Reading("normal", "identity", model.endog, _SIGMA, result.ssr / result.nobs)
    return replace(reading, uncounted=True, precision=_unless_ones(model.weights))


def _mixed(result: Any, model: Any) -> Reading:
    if model.cov_pen or model.fe_pen:
        raise InputError("a penalized fit cannot be carried over. Use fit() without penalties.")
    reading = Reading("normal", "identity", model.endog, _SIGMA, float(result.scale))
    return replace(reading, has_effects=True, reml=bool(result.reml))


def _hazards(result: Any, model: Any) -> Reading:
    """Where its conventions differ from ours, it is a different likelihood."""
    entry = model.entry if np.any(model.entry) else None
    reading = Reading("cox", "log", model.endog, strata=model.strata, entry=entry)
    reading.status = _unless_ones(model.status)
    strata = np.zeros(len(model.endog)) if model.strata is None else model.strata
    events = pd.MultiIndex.from_arrays([strata, model.endog])[model.status == 1]
    if model.ties != "efron" and events.has_duplicates:
        raise InputError(
            "it has tied events and Breslow's approximation, and cox uses Efron's, which is "
            "closer. Fit it with ties='efron'."
        )
    if entry is not None and pd.MultiIndex.from_arrays([strata, entry]).isin(events).any():
        raise InputError(
            "a row enters at the time of an event. statsmodels counts it at risk then, and cox, "
            "like R, only afterwards. Declare it as a suite.Model with truncate.lower."
        )
    if model.groups is not None:
        reading.notes.append("Its clustered standard errors are not carried over.")
    return reading


def _conditional(result: Any, model: Any) -> Reading:
    return Reading("conditional_logit", "logit", model.endog, strata=model.groups)


def _negative_binomial(result: Any, model: Any) -> Reading:
    power = getattr(model, "parameterization", None)
    law = model.loglike_method if power is None else f"nb{power:g}"
    if law not in _COUNT_LAWS:
        raise InputError(f"no family has the variance of {law}. Use p=1 or p=2.")
    family, dispersion = _COUNT_LAWS[law]
    return Reading(family, "log", model.endog, dispersion, float(np.asarray(result.params)[-1]))


def _generalized(result: Any, model: Any) -> Reading:
    kind = type(model.family).__name__
    if kind not in _GLM_FAMILIES:
        raise InputError(f"the GLM family {kind} has no match. These do: {listed(_GLM_FAMILIES)}.")
    family, dispersion = _GLM_FAMILIES[kind]
    reading = Reading(family, _link(model.family.link), model.endog, dispersion)
    reading.frequencies = _unless_ones(model.freq_weights)
    if dispersion in (_SIGMA, _SHAPE):
        _read_scale(reading, result, model)
    elif result.scale != 1:
        raise InputError(
            f"a scale of {result.scale:.4g} makes it a quasi-likelihood. Fit it without scale=, "
            "and compare with criterion='qaic'."
        )
    elif kind == "Binomial":
        _read_trials(reading, model)
    elif _unless_ones(model.var_weights) is not None:
        raise InputError(
            f"var_weights give {kind} no distribution. Use freq_weights for repeated rows, or "
            "exposure for counts over different times."
        )
    elif dispersion:
        reading.scale, reading.origin = model.family.alpha, "fixed"
    return reading


def _read_scale(reading: Reading, result: Any, model: Any) -> None:
    reading.precision = _unless_ones(model.var_weights)
    reading.scale = float(result.scale)
    reading.origin = "fixed" if isinstance(model.scaletype, float) else "plug-in"
    reading.uncounted = reading.origin != "fixed"
    if reading.dispersion is _SIGMA and reading.link == "identity":
        if reading.origin == "fixed":
            raise InputError("its llf ignores the scale that was fixed. Fit it without scale=.")
        reading.scale, reading.origin = result.deviance / model.wnobs, "fitted"


def _read_trials(reading: Reading, model: Any) -> None:
    """From two columns of counts, or from proportions with the trials as var_weights."""
    own, weights = model.n_trials, model.var_weights
    trials, successes = own * weights, own * weights * model.endog
    if not all(np.allclose(x, np.rint(x), rtol=TIE, atol=TIE) for x in (trials, successes)):
        raise InputError(
            "its response is not a whole number of successes. Give successes + failures as the "
            "response, or proportions with the trials as var_weights."
        )
    reading.response, reading.trials = np.rint(successes), _unless_ones(np.rint(trials))
    lacking = _log_choose(trials, successes) - weights * _log_choose(own, own * model.endog)
    reading.constant = float(lacking @ model.freq_weights)


def _log_choose(n: Array, k: Array) -> Array:
    return -np.log1p(n) - special.betaln(k + 1, n - k + 1)


def _link(link: Any) -> str:
    """Matched by its values, since statsmodels has several spellings of each."""
    grid = np.array([0.2, 0.45, 0.9])
    for name, ours in LINKS.items():
        if np.allclose(link(grid), ours.forward(grid), rtol=_SAME_LINK, atol=0):
            return name
    if math.isfinite(power := getattr(link, "power", math.nan)) and power:
        return f"{{}}^({1 / power!r})"
    for ancestor in type(link).__mro__:
        if ancestor.__name__ in _CURVES:
            return _CURVES[ancestor.__name__]
    raise InputError(f"the link {type(link).__name__} has no match. Use one of: {listed(LINKS)}.")


def _unless_ones(values: Array) -> Array | None:
    return None if np.all(values == 1) else np.asarray(values, dtype=float)


_READERS = {
    "OLS": _linear,
    "WLS": _linear,
    "GLM": _generalized,
    "MixedLM": _mixed,
    "Logit": lambda result, model: Reading("binomial", "logit", model.endog),
    "Probit": lambda result, model: Reading("binomial", "probit", model.endog),
    "ConditionalLogit": _conditional,
    "PHReg": _hazards,
    "Poisson": lambda result, model: Reading("poisson", "log", model.endog),
    "NegativeBinomial": _negative_binomial,
    "NegativeBinomialP": _negative_binomial,
}
