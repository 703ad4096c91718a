"""Primitives that stay accurate where their textbook formulas cancel or overflow.

Each takes arrays, jets or traced values.
"""

import functools
import itertools
from collections.abc import Callable

import numpy as np
from scipy import special

from suite.numerics.jet import Array, Jet, Num, Traced, combine, compose, plain, trigamma
from suite.numerics.tolerances import HUGE

HALF_LOG_2PI = 0.5 * np.log(2 * np.pi)
LOG_HALF = np.log(0.5)


def primitive(function: Callable[..., Num]) -> Callable[..., Num]:
    """Hand the call to a traced argument, if there is one."""

    @functools.wraps(function)
    def dispatch(*args: Num) -> Num:
        for arg in args:
            if isinstance(arg, Traced):
                return arg.call(function.__name__, *args)
        return function(*args)

    return dispatch


def locally(function: Callable[..., Num], *args: Num) -> Num:
    """function(*args), differentiated in its own arguments first: they may be far fewer than
    the inputs that they depend on."""
    jets = [arg for arg in args if isinstance(arg, Jet)]
    if not jets:
        return function(*args)
    order = 1 if jets[0].second is None else 2
    own = (Jet.input(plain(x), at, order * isinstance(x, Jet)) for at, x in enumerate(args))
    result = function(*own)
    slopes = [result.first.get(at, 0.0) for at in range(len(args))]
    return compose(args, result.value, slopes, result.second or {})


def opaque(function: Callable[..., Num]) -> Callable[..., Num]:
    """For a function that looks at its arguments' values, so that it cannot be traced. Numbers
    are passed by position, and settings by name."""

    @functools.wraps(function)
    def dispatch(*args: Num, **settings: object) -> Num:
        settled = functools.partial(function, **settings)
        for arg in args:
            if isinstance(arg, Traced):
                return arg.apply(settled, *args)
        return locally(settled, *args)

    return dispatch


@primitive
def where(condition: Num, yes: Num, no: Num) -> Num:
    return combine((yes, no), lambda pair: np.where(condition, *pair))


@primitive
def below(x: Num, limit: Num) -> Num:
    return plain(x) < plain(limit)


@primitive
def softplus(x: Num) -> Num:
    """log(1 + exp(x))."""
    v = plain(x)
    small = np.exp(-np.abs(v))
    value = np.log1p(small) + np.maximum(v, 0)
    if not isinstance(x, Jet):
        return value
    slope = np.exp(v - value)
    return x.chain(value, slope, small / (1 + small) ** 2)


@primitive
def log1mexp(x: Num) -> Num:
    """log(1 - exp(x)) for x <= 0, as in Maechler's note of 2012."""
    v = plain(x)
    rest, part = -np.expm1(v), np.exp(v)
    value = np.where(v > LOG_HALF, np.log(rest), np.log1p(-part))
    if not isinstance(x, Jet):
        return value
    slope = -part / rest
    return x.chain(value, slope, slope / rest)


@primitive
def logsumexp(*terms: Num) -> Num:
    peak = functools.reduce(np.maximum, map(plain, terms))
    peak = np.where(np.isfinite(peak), peak, 0.0)
    first, *rest = (np.exp(term - peak) for term in terms)
    return np.log(sum(rest, first)) + peak


@primitive
def weigh(count: Num, log: Num) -> Num:
    """count * log, where an event that never happened may be impossible: 0 * -inf is 0."""
    impossible = plain(log) == -np.inf
    return where(impossible & (count == 0), 0.0, log) * count if np.any(impossible) else log * count


@primitive
def stirling_error(x: Num) -> Num:
    """log Γ(x) less Stirling's formula. Densities written with it survive huge shapes."""
    v = np.asarray(plain(x), dtype=float)
    t = 1 / v
    s = t * t
    value = t * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188))))
    parts = [np.array(value)]
    if isinstance(x, Jet):
        slope = -s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))
        curvature = s * t * (1 / 6 - s * (1 / 30 - s * (1 / 42 - s * (1 / 30 - s * 5 / 66))))
        parts += [np.array(slope), np.array(curvature)]
    if (small := v < 15).any():
        u = v[small]
        log = np.log(u)
        parts[0][small] = special.gammaln(u) - (u - 0.5) * log + u - HALF_LOG_2PI
        if isinstance(x, Jet):
            parts[1][small] = special.digamma(u) - log + 0.5 / u
            parts[2][small] = trigamma(u) - 1 / u - 0.5 / (u * u)
    return x.chain(*parts) if isinstance(x, Jet) else parts[0]


def rising_excess(count: Num, log_base: Num) -> Num:
    """log Γ(base + count) - log Γ(base) - count log(base), which is 0 for an infinite base."""
    if not isinstance(log_base, Traced) and np.shape(plain(log_base))[-1:] in ((), (1,)):
        whole = np.asarray(count).astype(np.intp)
        if whole.ndim and 0 <= whole.min() <= whole.max() <= 4 * whole.shape[-1] + 50:
            return _tabulated_excess(whole, log_base)
    base = np.exp(log_base)
    growth = (base + (count - 0.5)) * np.log1p(count * np.exp(-log_base)) - count
    return growth + stirling_error(base + count) - stirling_error(base)


def _tabulated_excess(counts: Array, log_base: Num) -> Num:
    """With one base for all rows, sum log(1 + j / base) once and look each count up."""
    ratio = np.arange(-1.0, counts.max()).clip(0) * np.exp(-plain(log_base))
    if ratio.ndim == 2 and len(ratio) > 1:
        counts = counts + ratio.shape[1] * np.arange(len(ratio))[:, None]
    value = np.log1p(ratio).cumsum(-1).take(counts)
    if not isinstance(log_base, Jet):
        return value
    share = ratio / (1 + ratio)
    slope, curvature = -share.cumsum(-1), (share / (1 + ratio)).cumsum(-1)
    return log_base.chain(value, slope.take(counts), curvature.take(counts))


@primitive
def log_polynomial(log_x: Num, log_coefficients: Array) -> Num:
    """log Σ_r c_r x^r, with r along the last axis of the coefficients."""
    powers = np.arange(log_coefficients.shape[-1], dtype=float)
    terms = log_coefficients + np.asarray(plain(log_x))[..., None].clip(-HUGE) * powers
    peak = terms.max(-1)
    shares = np.exp(terms - peak[..., None])
    total = shares.sum(-1)
    value = np.log(total) + peak
    if not isinstance(log_x, Jet):
        return value
    mean = shares @ powers / total
    return log_x.chain(value, mean, shares @ powers**2 / total - mean * mean)


def differenced(function: Callable[..., Array], step: Num, *args: Num) -> Num:
    """function(*args) with fourth-order differences, where no closed derivative exists."""
    point = [plain(arg) for arg in args]
    value = function(*point)
    moving = [a for a, arg in enumerate(args) if isinstance(arg, Jet)]
    if not moving:
        return value

    def along(*axes: int) -> tuple[Array, Array]:
        up, down, far_up, far_down = (
            function(*(x + size * step if a in axes else x for a, x in enumerate(point))) - value
            for size in (1, -1, 2, -2)
        )
        slope = (8 * (up - down) - (far_up - far_down)) / (12 * step)
        return slope, (16 * (up + down) - (far_up + far_down)) / (12 * step * step)

    slopes: list[Num] = [0.0] * len(args)
    curvatures = {}
    for a in moving:
        slopes[a], curvatures[a, a] = along(a)
    for a, b in itertools.combinations(moving, 2):
        if args[a].second is not None:
            curvatures[a, b] = (along(a, b)[1] - curvatures[a, a] - curvatures[b, b]) / 2
    return compose(args, value, slopes, curvatures)
