"""SciPy's distributions as families, with the parameters `loc`, `scale` and their shapes."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from suite.errors import InputError
from suite.families import corners
from suite.families.family import SUPPORTS, Family, Parameter, Support
from suite.families.links import PARAMETER_LINKS
from suite.families.proposals import Proposer
from suite.families.quantity import Quantity, Shape
from suite.numerics import Array, Num
from suite.numerics.differences import Differentiable
from suite.process import quiet

_INTEGERS = Support("whole numbers", discrete=True)
_LINKS = ("shifted_logit", "logit", "fisher", "shifted_log", "log", "identity")  # narrowest first
_FAR = 1e100  # stands for an end of the support that some shapes put at infinity

# The loc that puts a corner on y, where at least some shapes give the density one.
_CORNERS: dict[str, Callable[..., Num]] = {
    **dict.fromkeys(
        ("laplace", "laplace_asymmetric", "gennorm", "dgamma", "dweibull"), corners.at_y
    ),
    "loglaplace": lambda y, scale, **_: y - scale,
    "triang": lambda y, scale, c, **_: y - scale * c,
}
# Differences would straddle this corner, and jets cannot enter SciPy's own formula.
_FORMULAS = {
    ("triang", "logpdf"): lambda z, c: np.log(2 * np.where(z < c, z / c, (1 - z) / (1 - c)))
}
_REFUSED = {
    "trapezoid": "its density has two corners, and only one can be searched. Use triang",
    "vonmises": "its density repeats forever, so it does not integrate to one. Use vonmises_line",
    "poisson_binom": "its shape is a list of chances. Use binom or betabinom",
    "levy_stable": "its density is too slow and too rough to be maximized. Use t or norminvgauss",
    "studentized_range": "its density is too slow to be maximized. Use another distribution",
}


def is_from_scipy(candidate: object) -> bool:
    """Whether it is some kind of SciPy distribution. Then `scipy.stats` is loaded already."""
    own = candidate if isinstance(candidate, type) else type(candidate)
    return any(base.__module__.startswith("scipy.stats") for base in own.__mro__)


def scipy_family(distribution: Any) -> Family:
    """Each distribution always gives the same family."""
    stats = sys.modules["scipy.stats"]
    kinds = stats.rv_continuous, stats.rv_discrete
    if isinstance(frozen := getattr(distribution, "dist", None), kinds):
        raise InputError(
            f"give the distribution itself, {frozen.name}, without calling it. Hold any of its "
            "parameters with params, as in params={'loc': 0}."
        )
    if not isinstance(distribution, kinds):
        raise InputError(
            "of SciPy's distributions, only instances of rv_continuous and rv_discrete are "
            "families, such as stats.norm. Use one, or write a suite.Family."
        )
    return _family(distribution, getattr(stats, distribution.name, None) is distribution)


@functools.cache
def _family(distribution: Any, is_own: bool) -> Family:
    """One that `is_own` to SciPy is known to be normalized; a user's subclass is checked."""
    own_name = distribution.name if is_own else ""
    if own_name in _REFUSED:
        raise InputError(f"SciPy's {own_name} cannot be a family: {_REFUSED[own_name]}.")
    is_named = distribution.name != "Distribution"
    name = distribution.name if is_named else type(distribution).__name__
    is_discrete = isinstance(distribution, sys.modules["scipy.stats"].rv_discrete)
    standard = _Standard(distribution, is_discrete)
    shapes, proposer = standard.shapes, Proposer(distribution, standard.shapes, is_discrete)
    lower, upper = proposer.supports()
    if is_discrete:  # only a whole loc is possible, so it is held, and the shapes take its place
        loc = Parameter("loc", is_whole=True, default=0.0)
        parameters = [*sorted(shapes, key=lambda shape: shape.is_whole), loc]
        own: dict[str, Any] = {"support": _INTEGERS if lower.min() < 0 else SUPPORTS["count"]}
    else:
        parameters = [Parameter("loc"), Parameter("scale", "log"), *shapes]
        own = {"support": "real", "corner": _CORNERS.get(own_name), "is_location": True}
        if np.isfinite([lower, upper]).any():
            own |= {"ends": _Ends(standard, lower, upper), "widened_by": "scale"}
    return Family(
        f"scipy.{name}" if is_own else name,
        parameters,
        logpdf=_Log(standard, "logpmf" if is_discrete else "logpdf"),
        logcdf=_Log(standard, "logcdf"),
        logsf=_Log(standard, "logsf"),
        quantile=standard.quantile,
        sample=standard.sample,
        mean=standard.mean,
        variance=standard.variance,
        proposals=proposer,
        is_adapted=True,
        is_normalized=is_own,
        **own,
    )


class _Standard:
    """A distribution at loc 0 and scale 1. SciPy then works once on shapes that rows share."""

    def __init__(self, distribution: Any, is_discrete: bool) -> None:
        self.distribution, self.is_discrete = distribution, is_discrete
        self.shapes = _shapes(distribution)

    def of(self, params: dict[str, Any]) -> list[Any]:
        return [params[shape.name] for shape in self.shapes]

    def _call(self, method: str, *args: Num, **keywords: Any) -> Num:
        with quiet():
            return getattr(self.distribution, method)(*args, **keywords)

    def quantile(self, u: Num, loc: Num, scale: Num = 1.0, **shapes: Num) -> Num:
        return loc + scale * self._call("ppf", u, *self.of(shapes))

    def sample(
        self, rng: np.random.Generator, size: Shape, loc: Num, scale: Num = 1.0, **shapes: Num
    ) -> Num:
        given = [np.int64(x) if s.is_whole else x for s, x in zip(self.shapes, self.of(shapes))]
        return loc + scale * self._call("rvs", *given, size=size, random_state=rng)

    def mean(self, loc: Num, scale: Num = 1.0, **shapes: Num) -> Num:
        return loc + scale * self._call("mean", *self.of(shapes))

    def variance(self, loc: Num, scale: Num = 1.0, **shapes: Num) -> Num:
        return scale**2 * self._call("var", *self.of(shapes))


def _shapes(distribution: Any) -> list[Parameter]:
    """Each with the narrowest link that spans its domain. SciPy lists the domains for `stats.fit`;
    a subclass that does not is asked whether it takes negative shapes."""
    names = (distribution.shapes or "").replace(",", " ").split()
    listed = {info.name: info for info in getattr(distribution, "_shape_info", list)()}
    shapes = []
    for name in names:
        if info := listed.get(name):
            lower, upper = info.domain
        else:
            ends = distribution.support(*(-0.5 if other == name else 0.5 for other in names))
            lower, upper = 0.0 if np.isnan(ends[0]) else -np.inf, np.inf
        links = (PARAMETER_LINKS[link] for link in _LINKS)
        link = next(link for link in links if link.lower <= lower and upper <= link.upper)
        is_whole = bool(info and info.integrality) and distribution.name != "nbinom"  # as it says
        shapes.append(Parameter(name, "identity" if is_whole else link.name, is_whole=is_whole))
    return shapes


class _Log:
    """One of logpdf, logpmf, logcdf and logsf. The values are those of SciPy's public method. The
    formula behind it gives exact derivatives, if jets can enter it."""

    def __init__(self, standard: _Standard, method: str) -> None:
        self.standard, self.method = standard, method
        signed = [True, *(shape.link.lower < 0 for shape in standard.shapes)]
        self._differentiable = Differentiable(self._values, self._formula, signed)

    def _values(self, *args: Num) -> Array:
        try:
            return np.asarray(getattr(self.standard.distribution, self.method)(*args))
        except ArithmeticError, ValueError:  # at shapes that are too extreme
            return np.full(np.broadcast(*args).shape, np.nan)

    def _formula(self, *args: Num) -> Num:
        distribution = self.standard.distribution
        own = _FORMULAS.get((distribution.name, self.method))
        return (own or getattr(distribution, f"_{self.method}"))(*args)

    def __call__(
        self, y: Quantity, loc: Quantity, scale: Quantity | None = None, **shapes: Quantity
    ) -> Num:
        z = y.value - loc.value if scale is None else (y.value - loc.value) * np.exp(-scale.log)
        with quiet():
            log = self._differentiable(z, *(shape.value for shape in self.standard.of(shapes)))
        return log - scale.log if scale is not None and self.method == "logpdf" else log


class _Ends:
    """The family's `ends`. `lower` and `upper` are the standard ones, for a variety of shapes."""

    def __init__(self, standard: _Standard, lower: Array, upper: Array) -> None:
        self.standard = standard
        self.ends: dict[int, float | Differentiable] = {}
        signed = [shape.link.lower < 0 for shape in standard.shapes]
        for side, ends in ((1, lower), (-1, upper)):
            if (ends != ends[0]).any():
                self.ends[side] = Differentiable(functools.partial(self._end, side), None, signed)
            elif np.isfinite(ends[0]):
                self.ends[side] = float(ends[0])

    def _end(self, side: int, *shapes: Num) -> Array:
        ends = self.standard.distribution.support(*np.broadcast_arrays(*shapes))
        return np.clip(ends[side < 0], -_FAR, _FAR) + 0 * sum(shapes)

    def __call__(self, loc: Num, scale: Num, **shapes: Num) -> dict[int, Num]:
        places = {}
        for side, end in self.ends.items():
            if isinstance(end, Differentiable):
                places[side] = loc + scale * end(*self.standard.of(shapes))
            else:
                places[side] = loc + scale * end if end else loc
        return places
