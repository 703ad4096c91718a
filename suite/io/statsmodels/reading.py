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
from suite.io.statsmodels.terms import Linear, terms_of
from suite.numerics import TIE, Array


class Dispersion(NamedTuple):
    """Our parameter `name` is their scale, or alpha, to this `power`."""

    name: str
    power: float


_SIGMA, _SHAPE, _THETA = Dispersion("sigma", 0.5), Dispersion("shape", -1), Dispersion("theta", -1)
_PHI = Dispersion("phi", 1)
_GLM_FAMILIES = {
    "Gaussian": ("normal", _SIGMA),
    "Gamma": ("gamma", _SHAPE),
    "InverseGaussian": ("inverse_gaussian", _SHAPE),
    "Poisson": ("poisson", None),
    "Binomial": ("binomial", None),
    "NegativeBinomial": ("negbin", _THETA),
    "Tweedie": ("tweedie", _PHI),
}
_COUNT_LAWS = {
    "nb2": ("negbin", _THETA),
    "nb1": ("negbin1", Dispersion("alpha", 1)),
    "geometric": ("geometric", None),
}
_CURVES = {"LogLog": "exp(-exp(-{}))", "LogC": "1 - exp({})"}
_INVERSES = {
    "identity": "{}",
    "inverse": "1 / {}",
    "sqrt": "{}^2",
    "logit": "expit({})",
    "probit": "pnorm({})",
}
_ORDINAL_LINKS = {"norm": "probit", "logistic": "logit", "gumbel_l": "cloglog", "cauchy": "cauchit"}
_NO_LIKELIHOOD = "maximizes no likelihood, so it has no AIC or likelihood-ratio test."
_NO_FAMILY = "needs the generalized Poisson, which is no family here. Try compoisson or negbin."
_UNMATCHED = {
    "RLM": f"{_NO_LIKELIHOOD} For heavy tails, declare the family student_t.",
    "QuantReg": f"{_NO_LIKELIHOOD} Leave it out.",
    **dict.fromkeys(
        ("GEE", "OrdinalGEE", "NominalGEE"), f"{_NO_LIKELIHOOD} Declare random effects instead."
    ),
    "GLMGam": "is penalized. Use GLM with a spline such as bs(x, df=5).",
    "GLSAR": "drops its first rows and holds rho fixed. Use ARIMA with exog.",
    "AutoReg": "is conditional on its first rows. Use ARIMA, whose likelihood is of them all.",
    **dict.fromkeys(
        ("GeneralizedPoisson", "ZeroInflatedGeneralizedPoisson", "TruncatedLFGeneralizedPoisson"),
        _NO_FAMILY,
    ),
}
_SAME_LINK = 1e-10  # the relative rounding between two implementations of a link


class Second(NamedTuple):
    """A predictor of the parameter `name`, which is not the family's first. Unless the link is
    that parameter's own, it has a `curve`: an expression with {} for the predictor, and {extra}
    for a further coefficient, whose estimate is `extra`."""

    name: str
    linear: Linear
    curve: str | None = None
    extra: float | None = None


@dataclass
class Reading:
    """`link` is one of ours, or an expression with {} for the linear predictor.

    Their llf takes the dispersion to be `scale`, which is `fitted` by maximum likelihood, `fixed`
    or a `plug-in`; a row's own is that over its `precision`. Their AIC may leave it `uncounted`.
    `constant` is what their llf lacks of the full log probability of `response`. A model with
    an unspecified baseline may have `strata`, the `status` of an event, and times of `entry`.
    A response with `labels` holds their positions, and an ordered one has `thresholds`. `keys` are
    further ones of our model, and `fixed` its fixed parameters.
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
    linear: Linear | None = None
    second: Second | None = None
    labels: list[Any] | None = None
    thresholds: Array | None = None
    keys: dict[str, Any] = field(default_factory=dict)
    fixed: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def predictor(self) -> Linear:
        """Of the family's first parameter."""
        assert self.linear is not None
        return self.linear


def read(result: Any) -> Reading:
    model, inner = result.model, getattr(result, "_results", result)
    kind, made_by = type(model).__name__, type(inner).__name__
    if model.endog is None:
        raise InputError("its data was removed. Fit it again, without remove_data().")
    if arima.is_series(model):
        return _series(result, model)
    if kind in _UNMATCHED:
        raise InputError(f"{kind} {_UNMATCHED[kind]}")
    if kind not in _READERS or not type(model).__module__.startswith("statsmodels."):
        able = listed([*_READERS, "ARIMA"], 30)
        raise InputError(f"a fit of {kind} cannot be carried over. These can: {able}.")
    # With refit=True the class is the ordinary one, though the penalty chose the coefficients.
    penalized = made_by.startswith(("Regularized", "L1")) or getattr(inner, "regularized", False)
    if penalized or hasattr(inner, "results_constrained"):
        raise InputError("a penalized or constrained fit cannot be carried over. Use fit().")
    if np.ndim(model.endog) > 1:
        raise InputError("it has several responses. Fit each on its own, or declare mvnormal.")
    if not np.isfinite(np.r_[np.ravel(result.params), result.llf]).all():
        raise InputError(
            "its estimates or llf are not finite, so nothing can be verified. Fit it again until "
            "it converges, or declare it as a suite.Model."
        )
    reading = _READERS[kind](result, model)
    reading.linear = reading.linear or _predictor(model, np.asarray(result.params))
    if getattr(result, "cov_type", "nonrobust") != "nonrobust":
        reading.notes.append(f"Its {result.cov_type} standard errors are not carried over.")
    return reading


def _predictor(model: Any, coefficients: Array) -> Linear:
    """The model's own design, with as many of these coefficients as it has columns."""
    exog = np.zeros((len(model.endog), 0)) if model.exog is None else model.exog
    exog, spec = np.asarray(exog, dtype=float), getattr(model.data, "model_spec", None)
    names = _names(model.data.orig_exog, exog.shape[1])
    if spec is not None and None in names:
        names = list(model.data.xnames)[: exog.shape[1]]
    terms = None if spec is None else list(terms_of(spec, list(map(str, names))))
    return Linear(exog, names, coefficients[: exog.shape[1]], terms)


def _names(exog: Any, width: int) -> list[str | None]:
    """Those that the user gave. pandas numbers the columns that have none."""
    names = getattr(exog, "columns", [getattr(exog, "name", None)] * width)
    return [name if isinstance(name, str) and name.strip() else None for name in names]


def _series(result: Any, model: Any) -> Reading:
    arima.check_series(result)
    exog, variance = arima.regressors(model), arima.marginal_variance(result)
    linear = Linear(exog, [], np.asarray(result.params)[: exog.shape[1]])
    response = model.endog[arima.is_observed(model), 0]
    return Reading("normal", "identity", response, _SIGMA, variance, linear=linear)


def _generalized_least_squares(result: Any, model: Any) -> Reading:
    sigma = np.ones(len(model.endog)) if model.sigma is None else model.sigma
    variances = sigma if sigma.ndim == 1 else sigma.diagonal()
    if np.count_nonzero(sigma) > len(variances):
        raise InputError(
            "its sigma holds correlations, which are not carried over. Declare it as a "
            "suite.Model with correlation."
        )
    return _least_squares(result, model, 1 / variances)


def _linear(result: Any, model: Any) -> Reading:
    return _least_squares(result, model, model.weights)


def _least_squares(result: Any, model: Any, weights: Array) -> Reading:
    reading = Reading("normal", "identity", model.endog, _SIGMA, result.ssr / result.nobs)
    return replace(reading, uncounted=True, precision=_unless_ones(weights))


def _mixed(result: Any, model: Any) -> Reading:
    if model.cov_pen or model.fe_pen:
        raise InputError("a penalized fit cannot be carried over. Use fit() without penalties.")
    reading = Reading("normal", "identity", model.endog, _SIGMA, float(result.scale))
    return replace(reading, has_effects=True, keys={"reml": bool(result.reml)})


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


def _counts(result: Any, model: Any) -> Reading:
    """A Poisson or negative binomial model, whose alpha is the last of the result's params."""
    if type(model).__name__ == "Poisson":
        return Reading("poisson", "log", result.model.endog)
    power = getattr(model, "parameterization", None)
    law = model.loglike_method if power is None else f"nb{power:g}"
    if law not in _COUNT_LAWS:
        raise InputError(f"no family has the variance of {law}. Use p=1 or p=2.")
    (family, dispersion), alpha = _COUNT_LAWS[law], float(np.asarray(result.params)[-1])
    if dispersion:
        _require_positive(alpha)
    return Reading(family, "log", result.model.endog, dispersion, alpha)


def _require_positive(alpha: float) -> None:
    if alpha <= 0:
        raise InputError(
            f"its alpha is {alpha:.3g}, and a negative binomial's is above 0. Fit the Poisson, or "
            "declare it as a suite.Model."
        )


def _inflated(result: Any, model: Any) -> Reading:
    zeros, counts = np.split(np.asarray(result.params), [model.k_inflate])
    names = _names(model.model_infl.data.orig_exog, model.k_inflate)
    linear = Linear(model.exog_infl, names, zeros)
    second = Second("zi", linear, None if model.inflation == "logit" else _INVERSES["probit"])
    reading = _counts(result, model.model_main)
    return replace(
        reading, linear=_predictor(model, counts), second=second, keys={"zero": "inflated"}
    )


def _hurdle(result: Any, model: Any) -> Reading:
    """The probability of a zero is that of another count model, with the same columns."""
    zero_law, has_alpha = model.model1.model_main, model.model1.k_extra
    zeros, counts = np.split(np.asarray(result.params), [model.exog.shape[1] + has_alpha])
    second = Second("zi", _predictor(model, zeros), "exp(-exp({}))")
    if has_alpha:
        if zero_law.parameterization != 2:
            raise InputError("its zeros can be carried over only with pzero=2.")
        _require_positive(zeros[-1])
        curve = "exp(-log1p(exp({} + {extra})) / exp({extra}))"
        second = second._replace(curve=curve, extra=math.log(zeros[-1]))
    reading = _counts(result, model.model2.model_main)
    return replace(
        reading, linear=_predictor(model, counts), second=second, keys={"zero": "hurdle"}
    )


def _truncated(result: Any, model: Any) -> Reading:
    if getattr(model, "exposure", None) is not None:
        raise InputError(
            "statsmodels takes the logarithm of a truncated model's exposure twice, so its llf is "
            "wrong. Fit it with offset=np.log(exposure)."
        )
    keys = {"truncate": {"lower": float(model.truncation)}} if model.truncation >= 0 else {}
    return replace(_counts(result, model.model_main), keys=keys)


def _multinomial(result: Any, model: Any) -> Reading:
    if not np.isin(model.wendog, (0, 1)).all():
        raise InputError(
            "its response is not one label a row. Declare it as a suite.Model of the family "
            "categorical, with a column of counts for each level."
        )
    prefix = f"{model.endog_names}["  # a formula's levels are named like y[low]
    labels = [str(label) for label in model._ynames_map.values()]
    labels = [x[len(prefix) : -1] if x.startswith(prefix) else x for x in labels]
    return Reading("categorical", "logit", model.endog, labels=labels)


def _ordered(result: Any, model: Any) -> Reading:
    name = getattr(model.distr, "name", type(model.distr).__name__)
    if name not in _ORDINAL_LINKS:
        raise InputError(f"its distr, {name}, has no match. These do: {listed(_ORDINAL_LINKS)}.")
    reading = Reading("ordinal", _ORDINAL_LINKS[name], model.endog, labels=list(model.labels))
    reading.thresholds = model.transform_threshold_params(np.asarray(result.params))[1:-1]
    return reading


def _beta(result: Any, model: Any) -> Reading:
    exog = np.asarray(model.exog_precision, dtype=float)
    means, precisions = np.split(np.asarray(result.params), [-exog.shape[1]])
    link = _link(model.link_precision)
    second = Second("phi", Linear(exog, [None] * exog.shape[1], precisions))
    if link != "log":
        second = second._replace(curve=_INVERSES.get(link, link))
    linear = _predictor(model, means)
    return Reading("beta", _link(model.link), model.endog, linear=linear, second=second)


def _generalized(result: Any, model: Any) -> Reading:
    kind = type(model.family).__name__
    if kind not in _GLM_FAMILIES:
        raise InputError(f"the GLM family {kind} has no match. These do: {listed(_GLM_FAMILIES)}.")
    family, dispersion = _GLM_FAMILIES[kind]
    reading = Reading(family, _link(model.family.link), model.endog, dispersion)
    reading.frequencies = _unless_ones(model.freq_weights)
    if dispersion is _PHI:
        reading.fixed["power"] = _tweedie_power(model.family)
    if dispersion in (_SIGMA, _SHAPE, _PHI):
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


def _tweedie_power(family: Any) -> float:
    if family.eql:
        raise InputError("with eql=True, Tweedie is a quasi-likelihood. Fit it with eql=False.")
    if not 1 < family.var_power < 2:
        raise InputError(
            f"Tweedie is carried over only with var_power between 1 and 2, not {family.var_power}. "
            "For 0, 1, 2 or 3, use Gaussian, Poisson, Gamma or InverseGaussian."
        )
    return float(family.var_power)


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
    "GLS": _generalized_least_squares,
    "GLM": _generalized,
    "MixedLM": _mixed,
    "Logit": lambda result, model: Reading("binomial", "logit", model.endog),
    "Probit": lambda result, model: Reading("binomial", "probit", model.endog),
    "ConditionalLogit": _conditional,
    "PHReg": _hazards,
    "Poisson": _counts,
    "NegativeBinomial": _counts,
    "NegativeBinomialP": _counts,
    "ZeroInflatedPoisson": _inflated,
    "ZeroInflatedNegativeBinomialP": _inflated,
    "HurdleCountModel": _hurdle,
    "TruncatedLFPoisson": _truncated,
    "TruncatedLFNegativeBinomialP": _truncated,
    "MNLogit": _multinomial,
    "OrderedModel": _ordered,
    "BetaModel": _beta,
}
