"""Forward differentiation to second order, through ordinary NumPy code.

A `Jet` is an array with its derivatives in a handful of numbered inputs. Densities are
differentiated row by row in their linear predictors, so the cost does not grow with the number
of coefficients. Derivatives that are identically zero are not stored.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from suite.errors import unknown

type Array = NDArray[Any]
type Num = Any  # a float, an array, a Jet or another Traced value
type Tensor = Any  # a PyTensor variable, named here so that PyTensor need not be imported


type Pair = tuple[int, int]


class Traced:
    """A value that carries out the primitive functions itself, such as a PyTensor variable."""

    def call(self, name: str, *args: Num) -> Num:
        raise NotImplementedError

    def apply(self, function: Callable[..., Num], *args: Num) -> Num:
        """A function that takes only arrays and jets, as one step."""
        raise NotImplementedError


def _comparison(ufunc: np.ufunc) -> Any:
    return lambda jet, other: NotImplemented if _defers(other) else ufunc(jet.value, plain(other))


class Jet:
    """`first[i]` is d/dx_i, and `second[i, j]` with i <= j is d²/dx_i dx_j (None at order 1)."""

    __slots__ = ("first", "second", "value")
    __pandas_priority__ = 5_000  # so that a Series leaves arithmetic with a jet to the jet

    def __init__(self, value: Num, first: dict[int, Num], second: dict[Pair, Num] | None) -> None:
        self.value, self.first, self.second = value, first, second

    @classmethod
    def input(cls, value: Num, index: int, order: int = 2) -> Num:
        return cls(value, {index: 1.0}, {} if order == 2 else None) if order else value

    def map(self, value: Num, function: Callable[[Num], Num]) -> Jet:
        """A new value, with `function` applied to every derivative."""
        second = self.second and {key: function(d) for key, d in self.second.items()}
        return Jet(value, {key: function(d) for key, d in self.first.items()}, second)

    def chain(self, value: Num, slope: Num, curvature: Num) -> Jet:
        """f(self), given f, f' and f'' at its value."""
        result = self.map(value, lambda d: _times(d, slope))
        if self.second is not None:
            result.second = second = dict(result.second or {})
            for i, left in self.first.items():
                scaled = _times(left, curvature)
                for j, right in self.first.items():
                    if i <= j:
                        _accumulate(second, (i, j), _times(right, scaled))
        return result

    def __add__(self, other: Num) -> Num:
        if isinstance(other, Jet):
            first = _sum(self.first, other.first)
            second = None if self.second is None else _sum(self.second, other.second or {})
            return Jet(self.value + other.value, first, second)
        if _defers(other):
            return NotImplemented
        return Jet(self.value + other, self.first, self.second)

    def __sub__(self, other: Num) -> Num:
        if isinstance(other, Jet):
            first = _difference(self.first, other.first)
            second = None if self.second is None else _difference(self.second, other.second or {})
            return Jet(self.value - other.value, first, second)
        if _defers(other):
            return NotImplemented
        return Jet(self.value - other, self.first, self.second)

    def __mul__(self, other: Num) -> Num:
        if isinstance(other, Jet):
            value = self.value * other.value
            return compose((self, other), value, (other.value, self.value), {(0, 1): 1.0})
        if _defers(other):
            return NotImplemented
        return self.map(self.value * other, lambda d: _times(d, other))

    def __pow__(self, other: Num) -> Num:
        if isinstance(other, Jet):
            return _power(self, other)
        if _defers(other):
            return NotImplemented
        x = self.value
        if np.ndim(other) == 0 and other in (1, 2):
            return self if other == 1 else self.chain(x * x, 2 * x, 2.0)
        slope, curvature = other * x ** (other - 1), other * (other - 1) * x ** (other - 2)
        return self.chain(x**other, slope, curvature)

    def __neg__(self) -> Jet:
        return self.map(-self.value, lambda d: -d)

    def __truediv__(self, other: Num) -> Num:
        return self * (1.0 / other)

    def __rtruediv__(self, other: Num) -> Num:
        ratio = other / self.value
        slope = -ratio / self.value
        return self.chain(ratio, slope, -2 * slope / self.value)

    def __rsub__(self, other: Num) -> Num:
        return self.map(other - self.value, lambda d: -d)

    def __rpow__(self, other: Num) -> Num:
        return _power(other, self)

    def __abs__(self) -> Num:
        return self * np.sign(self.value)

    def __pos__(self) -> Jet:
        return self

    __radd__ = __add__
    __rmul__ = __mul__

    # Comparisons look at the value, so code that branches is differentiated on its branch.
    __lt__, __le__ = _comparison(np.less), _comparison(np.less_equal)
    __gt__, __ge__ = _comparison(np.greater), _comparison(np.greater_equal)
    __eq__, __ne__ = _comparison(np.equal), _comparison(np.not_equal)
    __hash__ = object.__hash__

    def linear(self, function: Callable[[Array], Num]) -> Jet:
        """A linear function of the whole array, such as a sum or a selection."""
        value = np.asarray(self.value)
        return self.map(function(value), lambda d: function(np.broadcast_to(d, value.shape)))

    def __getitem__(self, index: Any) -> Jet:
        return self.linear(lambda x: x[index])

    def sum(self, axis: int | None = None) -> Jet:
        return self.linear(lambda x: x.sum(axis))

    def mean(self, axis: int | None = None) -> Jet:
        return self.linear(lambda x: x.mean(axis))

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Num:
        """Any that is not in `FUNCTIONS` sees a jet as one object, as NumPy does by default."""
        return FUNCTIONS.get(function, function._implementation)(*args, **keywords)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Num) -> Num:
        name = ufunc.__name__
        if method != "__call__" or any(_defers(arg) for arg in args):
            return NotImplemented
        if name in STEPS:
            return ufunc(*map(plain, args))
        if name in _OPERATORS:
            left, right = args
            if left is self:
                return getattr(self, f"__{_OPERATORS[name]}__")(right)
            return getattr(self, f"__r{_OPERATORS[name]}__")(left)
        if name in _ALL_COMPOSITES:
            return _ALL_COMPOSITES[name](*args)
        if name not in ALL_RULES:
            raise unknown("differentiable function", name, [*ALL_RULES, *_ALL_COMPOSITES])
        value = ufunc(self.value)
        return self.chain(value, *ALL_RULES[name](self.value, value))


def plain(x: Num) -> Num:
    """The value, without derivatives."""
    return x.value if isinstance(x, Jet) else x


def compose(
    args: Sequence[Num], value: Num, slopes: Sequence[Num], curvatures: dict[Pair, Num]
) -> Jet:
    """f(*args), given f and its partial derivatives in the arguments that are jets."""
    jets = {a: arg for a, arg in enumerate(args) if isinstance(arg, Jet)}
    first: dict[int, Num] = {}
    second: dict[Pair, Num] = {}
    for a, jet in jets.items():
        for i, d in jet.first.items():
            _accumulate(first, i, _times(d, slopes[a]))
        for pair, d in (jet.second or {}).items():
            _accumulate(second, pair, _times(d, slopes[a]))
    if any(jet.second is None for jet in jets.values()):
        return Jet(value, first, None)
    for (a, b), curvature in curvatures.items():
        if a not in jets or b not in jets:
            continue
        for i, left in jets[a].first.items():
            scaled = _times(left, curvature)
            for j, right in jets[b].first.items():
                if a != b or i <= j:
                    term = _times(right, scaled)
                    pair = (i, j) if i <= j else (j, i)
                    _accumulate(second, pair, 2 * term if a != b and i == j else term)
    return Jet(value, first, second)


def combine(parts: Sequence[Num], join: Callable[[list[Num]], Num]) -> Num:
    """Apply `join`, which only places or selects entries, to values and derivatives alike."""
    value = join([plain(part) for part in parts])
    jets = [part for part in parts if isinstance(part, Jet)]
    if not jets:
        return value

    def joined(order: str) -> dict:
        tables: list[dict] = [getattr(x, order) if isinstance(x, Jet) else {} for x in parts]
        keys = dict.fromkeys(key for table in tables for key in table)
        return {key: join([table.get(key, 0.0) for table in tables]) for key in keys}

    return Jet(value, joined("first"), None if jets[0].second is None else joined("second"))


def _defers(other: Num) -> bool:
    return getattr(other, "wraps_number", False)


def _times(a: Num, b: Num) -> Num:
    if type(a) is float and a == 1.0:
        return b
    return a if type(b) is float and b == 1.0 else a * b


def _accumulate[Key: (int, Pair)](table: dict[Key, Num], key: Key, term: Num) -> None:
    table[key] = table[key] + term if key in table else term


def _sum[Key: (int, Pair)](left: dict[Key, Num], right: dict[Key, Num]) -> dict[Key, Num]:
    return left | {key: left[key] + d if key in left else d for key, d in right.items()}


def _difference[Key: (int, Pair)](left: dict[Key, Num], right: dict[Key, Num]) -> dict[Key, Num]:
    return left | {key: left[key] - d if key in left else -d for key, d in right.items()}


def _power(base: Num, exponent: Jet) -> Jet:
    x, a = plain(base), exponent.value
    value = x**a
    x = np.where(x == 0, 1.0, x)  # at a zero dose, x**a stays 0 whatever the parameters are
    log, lower = np.log(x), value / x
    in_base, mixed, in_exponent = a * (a - 1) * lower / x, lower * (1 + a * log), value * log * log
    curvatures = {(0, 0): in_base, (0, 1): mixed, (1, 1): in_exponent}
    return compose((base, exponent), value, (a * lower, value * log), curvatures)


def trigamma(x: Array) -> Array:
    """By recurrence and the asymptotic series, many times faster than SciPy's polygamma."""
    total = sum(1 / (x + j) ** 2 for j in range(8))
    t = 1 / (x + 8)
    s = t * t
    tail = 1 / 6 - s * (1 / 30 - s * (1 / 42 - s * (1 / 30 - s * (5 / 66 - s * 691 / 2730))))
    return total + t + s / 2 + s * t * tail


def _reciprocal_slope(x: Num, factor: float = 1.0) -> tuple[Num, Num]:
    slope = 1 / x
    return _times(factor, slope), _times(factor, -slope * slope)


def _log_ndtr_slopes(x: Num, _: Num) -> tuple[Num, Num]:
    hazard = np.sqrt(2 / np.pi) / special.erfcx(-x / np.sqrt(2))
    # Far in the tail, x + hazard cancels; its asymptotic series is then exact to rounding.
    t = 1 / np.minimum(x, -100.0) ** 2
    excess = np.where(x < -100, np.sqrt(t) * (1 - t * (2 - t * (10 - 74 * t))), x + hazard)
    return hazard, -hazard * excess


def _bell(x: Num, height: float, rate: float) -> tuple[Num, Num]:
    slope = height * np.exp(-rate * x * x)
    return slope, -2 * rate * x * slope


def _where(condition: Num, yes: Num, no: Num) -> Num:
    return combine((yes, no), lambda pair: np.where(plain(condition), *pair))


def _clip(x: Num, a_min: Num = None, a_max: Num = None) -> Num:
    x = x if a_min is None else np.maximum(x, a_min)
    return x if a_max is None else np.minimum(x, a_max)


def _logaddexp(a: Num, b: Num) -> Num:
    peak = np.maximum(plain(a), plain(b))
    return np.log(np.exp(a - peak) + np.exp(b - peak)) + peak


def _unless_idle(factor: Num, x: Num, neutral: float) -> Num:
    """x, or `neutral` where a constant factor of zero cancels its logarithm."""
    return x if isinstance(factor, Jet) else _where(factor == 0, neutral, x)


_OPERATORS = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv"}
_OPERATORS["power"] = "pow"

# ufunc name: (x, f(x)) -> (f'(x), f''(x))
RULES: dict[str, Callable[[Num, Num], tuple[Num, Num]]] = {
    "exp": lambda x, f: (f, f),
    "expm1": lambda x, f: (np.exp(x),) * 2,
    "log": lambda x, f: _reciprocal_slope(x),
    "log1p": lambda x, f: _reciprocal_slope(1 + x),
    "log2": lambda x, f: _reciprocal_slope(x, 1 / np.log(2)),
    "log10": lambda x, f: _reciprocal_slope(x, 1 / np.log(10)),
    "sqrt": lambda x, f: (0.5 / f, -0.25 / (f * x)),
    "sin": lambda x, f: (np.cos(x), -f),
    "cos": lambda x, f: (-np.sin(x), -f),
    "tan": lambda x, f: (1 + f * f, 2 * f * (1 + f * f)),
    "arcsin": lambda x, f: ((1 - x * x) ** -0.5, x * (1 - x * x) ** -1.5),
    "arccos": lambda x, f: (-((1 - x * x) ** -0.5), -x * (1 - x * x) ** -1.5),
    "arctan": lambda x, f: (1 / (1 + x * x), -2 * x / (1 + x * x) ** 2),
    "sinh": lambda x, f: (np.cosh(x), f),
    "cosh": lambda x, f: (np.sinh(x), f),
    "tanh": lambda x, f: (1 - f * f, -2 * f * (1 - f * f)),
    "expit": lambda x, f: (d := f * special.expit(-x), d * (1 - 2 * f)),
    "logit": lambda x, f: (d := 1 / (x * (1 - x)), (2 * x - 1) * d * d),
    "erf": lambda x, f: _bell(x, 2 / np.sqrt(np.pi), 1.0),
    "ndtr": lambda x, f: _bell(x, 1 / np.sqrt(2 * np.pi), 0.5),
    "log_ndtr": _log_ndtr_slopes,
    "gammaln": lambda x, f: (special.digamma(x), trigamma(x)),
}

COMPOSITES: dict[str, Callable[..., Num]] = {
    "negative": lambda x: -x,
    "absolute": abs,
    "square": lambda x: x**2,
    "betaln": lambda a, b: special.gammaln(a) + special.gammaln(b) - special.gammaln(a + b),
    "maximum": lambda *ab: combine(ab, lambda v: np.where(plain(ab[0]) >= plain(ab[1]), *v)),
    "minimum": lambda *ab: combine(ab, lambda v: np.where(plain(ab[0]) <= plain(ab[1]), *v)),
}

# Those above are what PyTensor carries out too. The rest serve code that users write.
PORTABLE = frozenset([*_OPERATORS, *RULES, *COMPOSITES])

ALL_RULES: dict[str, Callable[[Num, Num], tuple[Num, Num]]] = {
    **RULES,
    "gamma": lambda x, f: (f * (d := special.digamma(x)), f * (d * d + trigamma(x))),
    "erfc": lambda x, f: _bell(x, -2 / np.sqrt(np.pi), 1.0),
    "ndtri": lambda x, f: (d := np.sqrt(2 * np.pi) * np.exp(f * f / 2), f * d * d),
    "arcsinh": lambda x, f: ((1 + x * x) ** -0.5, -x * (1 + x * x) ** -1.5),
    "arctanh": lambda x, f: (d := 1 / (1 - x * x), 2 * x * d * d),
    "log_expit": lambda x, f: (d := special.expit(-x), -d * special.expit(x)),
}

_ALL_COMPOSITES: dict[str, Callable[..., Num]] = {
    **COMPOSITES,
    "fabs": abs,
    "positive": lambda x: x,
    "reciprocal": lambda x: 1 / x,
    "hypot": lambda a, b: np.sqrt(a**2 + b**2),
    "logaddexp": _logaddexp,
    "xlogy": lambda x, y: x * np.log(_unless_idle(x, y, 1.0)),
    "xlog1py": lambda x, y: x * np.log1p(_unless_idle(x, y, 0.0)),
    "beta": lambda a, b: np.exp(special.betaln(a, b)),
}

# Ufuncs that are constant between their steps, and so have no derivative to carry.
STEPS = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
STEPS |= {"sign", "floor", "ceil", "isfinite", "isinf", "isnan"}

FUNCTIONS: dict[Callable[..., Num], Callable[..., Num]] = {
    np.where: _where,
    np.clip: _clip,
    np.sum: Jet.sum,
    np.mean: Jet.mean,
    np.cumsum: lambda x, axis=None: x.linear(lambda part: part.cumsum(axis)),
}
