"""Links, each able to give log(value) and log(1 - value) without forming the value."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from suite.numerics import Jet, Num
from suite.numerics.stable import below, log1mexp, softplus, where


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    forward: Callable[[Num], Num]
    inverse: Callable[[Num], Num]
    log: Callable[[Num], Num]
    log1m: Callable[[Num], Num]
    lower: float = 0.0  # the ends of the values that a predictor reaches only at infinity
    upper: float = 1.0

    def slope(self, eta: Num) -> Num:
        """The derivative of `inverse`."""
        return self.inverse(Jet.input(eta, 0, 1)).first[0]

    def __reduce__(self) -> str:
        return self.name.upper()


def _cloglog_log(eta: Num) -> Num:
    tiny = eta - np.exp(np.minimum(eta, 0.0)) / 2
    return where(below(eta, -20), tiny, log1mexp(-np.exp(np.minimum(np.maximum(eta, -21.0), 6.0))))


def _cauchy(eta: Num) -> Num:
    """In the lower tail, arctan(-1 / eta) avoids subtracting from one half."""
    far = np.arctan(-1 / np.minimum(eta, -1.0)) / np.pi
    return where(below(eta, -1), far, 0.5 + np.arctan(eta) / np.pi)


def _reciprocal(x: Num) -> Num:
    return 1 / x


_REALS = -np.inf, np.inf
IDENTITY = Link("identity", lambda x: x, lambda x: x, np.log, lambda x: np.log1p(-x), *_REALS)
LOG = Link("log", np.log, np.exp, lambda x: x, log1mexp, 0.0, np.inf)
INVERSE = Link(
    "inverse", _reciprocal, _reciprocal, lambda x: -np.log(x), lambda x: np.log1p(-1 / x), *_REALS
)
SQRT = Link(
    "sqrt", np.sqrt, lambda x: x**2, lambda x: 2 * np.log(x), lambda x: np.log1p(-(x**2)), *_REALS
)
LOGIT = Link("logit", special.logit, special.expit, lambda x: -softplus(-x), lambda x: -softplus(x))
PROBIT = Link(
    "probit", special.ndtri, special.ndtr, special.log_ndtr, lambda x: special.log_ndtr(-x)
)
CLOGLOG = Link(
    "cloglog",
    lambda p: np.log(-np.log1p(-p)),
    lambda x: -np.expm1(-np.exp(x)),
    _cloglog_log,
    lambda x: -np.exp(np.minimum(x, 300.0)),
)
CAUCHIT = Link(
    "cauchit",
    lambda p: -1 / np.tan(np.pi * p),
    _cauchy,
    lambda x: np.log(_cauchy(x)),
    lambda x: np.log(_cauchy(-x)),
)
FISHER = Link(
    "fisher", np.arctanh, np.tanh, lambda x: np.log(np.tanh(x)), lambda x: np.log1p(-np.tanh(x)), -1
)
SHIFTED_LOGIT = Link(
    "shifted_logit",
    lambda x: special.logit(x - 1),
    lambda x: 1 + special.expit(x),
    lambda x: np.log1p(special.expit(x)),
    lambda x: np.log(-special.expit(x)),
    1.0,
    2.0,
)
SHIFTED_LOG = Link(
    "shifted_log",
    lambda x: np.log(x - 1),
    lambda x: 1 + np.exp(x),
    softplus,
    lambda x: np.log(-np.exp(x)),
    1.0,
    np.inf,
)

# For a coefficient whose sign has no effect, so that a prior on it keeps to one side.
NON_NEGATIVE = replace(IDENTITY, name="non_negative", lower=0.0)


class Bounded(Link):
    """The link of a parameter with bounds of its own."""

    def __reduce__(self) -> Any:
        return between, (self.lower, self.upper)


def between(lower: float, upper: float) -> Link:
    """A rising link whose values are those within these bounds, either of which may be infinite."""
    for link in (IDENTITY, LOG, LOGIT):
        if (link.lower, link.upper) == (lower, upper):
            return link

    def forward(x: Num) -> Num:
        above = np.log(x - lower) if lower > -np.inf else 0.0
        return above - np.log(upper - x) if upper < np.inf else above

    def inverse(eta: Num) -> Num:
        if np.isfinite(upper - lower):
            return lower + (upper - lower) * special.expit(eta)
        return lower + np.exp(eta) if upper == np.inf else upper - np.exp(-eta)

    logs = (lambda eta: np.log(inverse(eta)), lambda eta: np.log1p(-inverse(eta)))
    name = "logit" if np.isfinite(upper - lower) else "log"
    return Bounded(f"bounded_{name}", forward, inverse, *logs, lower, upper)


LINKS = {
    link.name: link for link in (IDENTITY, LOG, INVERSE, SQRT, LOGIT, PROBIT, CLOGLOG, CAUCHIT)
}
# A model cannot choose those that are added here.
PARAMETER_LINKS = LINKS | {link.name: link for link in (SHIFTED_LOGIT, SHIFTED_LOG, FISHER)}
