"""Priors, written as PyMC's distributions: "Normal(0, 2.5)", "Gamma(alpha=2, beta=0.1)"."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from suite.errors import InputError, blame, listed, unknown
from suite.numerics import Num
from suite.numerics.stable import HALF_LOG_2PI, softplus
from suite.spec import expression
from suite.spec.syntax import Node, parse

_LOG_2 = math.log(2)


class Kind(NamedTuple):
    """A prior distribution. `arguments` are in PyMC's order, with their defaults. `logpdf` does
    not call PyMC, so the verifier can check PyMC against it."""

    arguments: dict[str, float | None]
    logpdf: Callable[..., Num]
    lower: float = -math.inf
    upper: float = math.inf
    signed: tuple[str, ...] = ("mu", "lower", "upper")  # the arguments that need not be positive


def _normal(x: Num, mu: float, sigma: float) -> Num:
    return -0.5 * ((x - mu) / sigma) ** 2 - (math.log(sigma) + HALF_LOG_2PI)


def _truncated_normal(x: Num, mu: float, sigma: float, lower: float, upper: float) -> Num:
    near, far = (lower - mu) / sigma, (upper - mu) / sigma
    less, more = special.log_ndtr([-far, -near] if near > 0 else [near, far])
    return _normal(x, mu, sigma) - (more + np.log(-np.expm1(less - more)))


def _student(x: Num, nu: float, mu: float, sigma: float) -> Num:
    scale = special.betaln(0.5, nu / 2) + math.log(sigma * math.sqrt(nu))
    return -(nu + 1) / 2 * np.log1p(((x - mu) / sigma) ** 2 / nu) - scale


def _logistic(x: Num, mu: float, s: float) -> Num:
    return (x - mu) / s - 2 * softplus((x - mu) / s) - math.log(s)


def _gamma(x: Num, alpha: float, beta: float) -> Num:
    return (alpha - 1) * np.log(x) - beta * x + (alpha * math.log(beta) - math.lgamma(alpha))


def _inverse_gamma(x: Num, alpha: float, beta: float) -> Num:
    return _gamma(1 / x, alpha, beta) - 2 * np.log(x)


def _dirichlet(x: list[Num], a: tuple[float, ...]) -> Num:
    scale = math.lgamma(sum(a)) - sum(map(math.lgamma, a))
    logs = ((count - 1) * np.log(share) for share, count in zip(x, a) if count != 1)
    return sum(logs, 0 * x[0]) + scale


_ALPHA_BETA: dict[str, float | None] = {"alpha": None, "beta": None}
KINDS = {
    "Normal": Kind({"mu": 0, "sigma": 1}, _normal),
    "StudentT": Kind({"nu": None, "mu": 0, "sigma": 1}, _student),
    "Cauchy": Kind(
        _ALPHA_BETA, lambda x, alpha, beta: _student(x, 1, alpha, beta), signed=("alpha",)
    ),
    "Logistic": Kind({"mu": 0, "s": 1}, _logistic),
    "HalfNormal": Kind({"sigma": 1}, lambda x, sigma: _normal(x, 0, sigma) + _LOG_2, 0),
    "HalfStudentT": Kind(
        {"nu": None, "sigma": 1}, lambda x, nu, sigma: _student(x, nu, 0, sigma) + _LOG_2, 0
    ),
    "HalfCauchy": Kind({"beta": None}, lambda x, beta: _student(x, 1, 0, beta) + _LOG_2, 0),
    "Exponential": Kind({"lam": 1}, lambda x, lam: math.log(lam) - lam * x, 0),
    "Gamma": Kind(_ALPHA_BETA, _gamma, 0),
    "InverseGamma": Kind({"alpha": None, "beta": 1}, _inverse_gamma, 0),
    "LogNormal": Kind(
        {"mu": 0, "sigma": 1}, lambda x, mu, sigma: _normal(np.log(x), mu, sigma) - np.log(x), 0
    ),
    "Beta": Kind(_ALPHA_BETA, lambda x, alpha, beta: _dirichlet([x, 1 - x], (alpha, beta)), 0, 1),
    "Uniform": Kind(
        {"lower": 0, "upper": 1}, lambda x, lower, upper: 0 * x - math.log(upper - lower)
    ),
    "TruncatedNormal": Kind(
        {"mu": 0, "sigma": 1, "lower": -math.inf, "upper": math.inf}, _truncated_normal
    ),
    "Dirichlet": Kind({"a": None}, _dirichlet, 0, 1),
}


class Prior(NamedTuple):
    name: str
    arguments: dict[str, Any]

    @property
    def is_joint(self) -> bool:
        """Whether it is of several shares that sum to one."""
        return "a" in self.arguments

    @property
    def support(self) -> tuple[float, float]:
        kind = KINDS[self.name]
        return self.arguments.get("lower", kind.lower), self.arguments.get("upper", kind.upper)

    def logpdf(self, x: Num) -> Num:
        """The log density, for x inside the support."""
        return KINDS[self.name].logpdf(x, **self.arguments)

    def __str__(self) -> str:
        numbers = listed(f"{x:g}" for value in self.arguments.values() for x in np.ravel(value))
        return f"{self.name}([{numbers}])" if self.is_joint else f"{self.name}({numbers})"


def read_priors(texts: dict[str, str]) -> dict[str, Prior]:
    """Parse each prior. The names are checked later, against the data."""
    priors = {}
    for name, text in texts.items():
        with blame(f"priors.{name}"):
            priors[name] = read_prior(text)
    return priors


def read_prior(text: str) -> Prior:
    call = parse(text)
    if call.kind != "call":
        raise InputError(f"{text!r} is not a distribution. Write one such as 'Normal(0, 2.5)'.")
    if call.value == "Laplace":
        raise InputError(
            "Laplace has a corner at which no mode can be verified. Use Logistic or StudentT."
        )
    if call.value in ("Flat", "HalfFlat"):
        raise InputError("a parameter with no prior has a flat one. Remove the line.")
    if call.value not in KINDS:
        raise unknown("distribution", call.value, KINDS)
    prior = Prior(call.value, _arguments(call, KINDS[call.value]))
    if not prior.support[0] < prior.support[1]:
        raise InputError(f"{prior} needs lower below upper. Swap them.")
    return prior


def _arguments(call: Node, kind: Kind) -> dict[str, Any]:
    names, given = list(kind.arguments), {}
    usage = f"Write {call.value}({listed(names)})."
    if len(call.args) > len(names):
        raise InputError(f"it has too many arguments. {usage}")
    for name, node in zip(names, call.args):
        if node.kind == "keyword":
            name, node = node.value, node.args[0]
        if name not in names:
            raise unknown(f"argument of {call.value}", name, names)
        if name in given:
            raise InputError(f"{name} is given twice. {usage}")
        if (name == "a") != node.is_call("c"):
            wanted = "a list like [2, 2]" if name == "a" else "a number"
            raise InputError(f"{name} must be {wanted}.")
        values = tuple(map(_number, node.args if name == "a" else [node]))
        if name not in kind.signed and min(values, default=0) <= 0:
            raise InputError(f"{name} must be above 0. {usage}")
        given[name] = values if name == "a" else values[0]
    if missing := [name for name in names if name not in given and kind.arguments[name] is None]:
        raise InputError(f"it needs {listed(missing)}. {usage}")
    return kind.arguments | given


def _number(node: Node) -> float:
    """Arithmetic on numbers is allowed, as in LogNormal(log(50), 1/2)."""

    def refuse(name: str) -> Num:
        raise InputError(f"its arguments must be numbers, but one uses {name!r}.")

    with np.errstate(all="ignore"):
        value = float(expression.evaluate(expression.check(node), refuse))
    if not math.isfinite(value):
        raise InputError(f"{node} is not a finite number.")
    return value
