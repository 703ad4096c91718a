"""What an interval can be about (estimands, or functions of them), and its limit at a boundary."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.linalg import norm

from suite.errors import InputError, blame, unknown
from suite.families.links import IDENTITY, Link
from suite.fitting.verify import Verdict
from suite.likelihood import Likelihood
from suite.likelihood.bounds import estimand_ranges
from suite.numerics import Array, Jet, Num, Point
from suite.numerics.jet import plain
from suite.spec import expression
from suite.spec.syntax import parse

Function = str | Callable[[Mapping[str, Num]], Num]
_LOOSE = 1e-4  # the cosine from which a quantity counts as moving along a flat direction
_SAME_LIMIT = 1e-5  # relative, between the limits along neighbouring rays


class Estimands:
    """The lines of the table of estimates as functions of theta, on their links' scales."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        self.names = [estimand.name for estimand in likelihood.estimands]
        self.links = [estimand.link for estimand in likelihood.estimands]
        self.aliased = np.array(
            [not estimand.is_estimable for estimand in likelihood.estimands], dtype=bool
        )
        self.origin, self.jacobian = likelihood.estimate(np.zeros(likelihood.size))
        elsewhere = likelihood.estimate(np.sin(1.0 + np.arange(likelihood.size)))[1]
        self.is_linear = np.array_equal(self.jacobian, elsewhere)

    def position(self, name: str) -> int:
        """The index of an estimand by name, or by term if only one parameter has that term."""
        estimands = self.likelihood.estimands
        found = [j for j, own in enumerate(self.names) if own == name]
        found = found or [j for j, estimand in enumerate(estimands) if estimand.term == name]
        if len(found) != 1:
            raise unknown("parameter", name, self.names)
        if self.aliased[found[0]]:
            raise InputError(
                f"{name} is part of an alias, so it has no estimate. Remove a redundant term."
            )
        return found[0]

    @np.errstate(all="ignore")
    def all_at(self, theta: Array) -> tuple[Array, Array]:
        """Every estimand at each row of theta, with Jacobians that broadcast against the rows."""
        if self.is_linear:
            return self.origin + theta @ self.jacobian.T, self.jacobian[None]
        values, jacobians = zip(*map(self.likelihood.estimate, theta))
        return np.array(values), np.array(jacobians)

    def at(self, theta: Array, which: Array) -> Point:
        """Target `which[b]` at `theta[b]`. The Hessian only guides a search, so it is left at 0."""
        if self.is_linear:
            gradient = self.jacobian[which]
            return Point(self.origin[which] + (gradient * theta).sum(1), gradient, np.zeros(()))
        is_one = bool(len(theta)) and (theta == theta[0]).all()
        members = 0 if is_one else np.arange(len(theta))
        values, jacobians = self.all_at(theta[:1] if is_one else theta)
        return Point(values[members, which], jacobians[members, which], np.zeros(()))


class Functions:
    """Functions of the estimates as reported: expressions, or callables on a mapping by name."""

    is_linear = False

    def __init__(self, estimands: Estimands, functions: Mapping[str, Function]) -> None:
        self.estimands, self.names = estimands, list(functions)
        self.links = [IDENTITY] * len(functions)
        self.aliased = np.zeros(len(functions), dtype=bool)
        self.functions = list(functions.values())
        for j, name in enumerate(self.names):
            with blame(f"function {name!r}"):
                if not self.inputs(j):
                    raise InputError("it uses no parameter. Write it with the coefficients' names.")

    def inputs(self, j: int) -> list[int]:
        """The estimands that function `j` uses."""
        given = _Given(self.estimands, np.zeros((1, self.estimands.likelihood.size)))
        self._call(j, given)
        return list(given.used)

    def values(self, theta: Array, j: int) -> Array:
        """With each estimand cut at its bounds."""
        given: Mapping[str, Num] = _Given(self.estimands, theta)
        if self.estimands.likelihood.bounded:
            given = _GivenWithin(self.estimands, theta)
        return np.broadcast_to(plain(self._call(j, given)), len(theta))

    @np.errstate(all="ignore")
    def _call(self, j: int, given: Mapping[str, Num]) -> Num:
        function = self.functions[j]
        if isinstance(function, str):
            return expression.evaluate(expression.check(parse(function)), given.__getitem__)
        try:
            return function(given)
        except TypeError as error:
            raise InputError(
                f"it cannot be differentiated ({error}). Give an expression as text, or a function "
                "of one mapping that uses arithmetic and NumPy's functions."
            ) from None

    @np.errstate(all="ignore")
    def at(self, theta: Array, which: Array) -> Point:
        count, size = theta.shape
        point = Point(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))
        for j in np.unique(which):
            own = which == j
            given = _Given(self.estimands, theta[own])
            jet = self._call(j, given)
            point.value[own] = plain(jet)
            if not isinstance(jet, Jet):
                continue
            for a, slope in jet.first.items():
                point.gradient[own] += np.reshape(slope, (-1, 1)) * given.used[a]
            for (a, b), curvature in (jet.second or {}).items():
                outer = given.used[a][:, :, None] * given.used[b][:, None]
                outer = outer if a == b else outer + np.swapaxes(outer, 1, 2)
                point.hessian[own] += np.reshape(curvature, (-1, 1, 1)) * outer
        return point


Targets = Estimands | Functions


class _Given(Mapping[str, Num]):
    """The estimands as jets. `used` keeps the gradients in theta of those asked for."""

    def __init__(self, estimands: Estimands, theta: Array) -> None:
        self.estimands, self.theta = estimands, theta
        self.used: dict[int, Array] = {}

    def __getitem__(self, name: str) -> Num:
        j = self.estimands.position(name)
        value, self.used[j], _ = self.estimands.at(self.theta, np.full(len(self.theta), j))
        return self.estimands.links[j].inverse(Jet.input(value, j))

    def __iter__(self) -> Iterator[str]:
        return iter(self.estimands.names)

    def __len__(self) -> int:
        return len(self.estimands.names)


class _GivenWithin(_Given):
    def __getitem__(self, name: str) -> Num:
        ranges = estimand_ranges(self.estimands.likelihood)
        return np.clip(super().__getitem__(name), *ranges[:, self.estimands.position(name)])


def at_point(targets: Targets, theta: Array, which: Array | None = None) -> Point:
    """Several targets, by default all, at one theta."""
    which = np.arange(len(targets.names)) if which is None else which
    return targets.at(np.broadcast_to(theta, (len(which), len(theta))), which)


@np.errstate(all="ignore")
def natural(links: Sequence[Link], linked: Array) -> Array:
    """Values (on the last axis), from their links' scales to their own."""
    values = np.array(linked, dtype=float)
    for j, link in enumerate(links):
        if link is not IDENTITY:
            values[..., j] = link.inverse(values[..., j])
    return values


def in_order(ends: Array) -> Array:
    """The (lower, upper) ends, swapped back where a falling link reversed them."""
    return np.where(ends[0] > ends[1], ends[::-1], ends)


def is_loose(flat: Array | None, jacobian: Array) -> Array:
    """Which quantities move along the `flat` directions, which the data do not pin down."""
    if flat is None:
        return np.zeros(len(jacobian), dtype=bool)
    return norm(jacobian @ flat, axis=-1) > _LOOSE * norm(jacobian, axis=-1)


def limits_of(
    theta: Array, verdict: Verdict, targets: Targets, which: Array | None = None
) -> Array:
    """Where the targets go, on their links' scales, as the supremum is approached. One that
    depends on the way there is NaN."""
    which = np.arange(len(targets.names)) if which is None else which
    values, jacobian, _ = at_point(targets, theta, which)
    if (ray := verdict.ray) is None:
        return values
    loose = is_loose(verdict.flat, jacobian)
    if isinstance(targets, Functions):
        values[loose] = [_limit(theta, verdict, targets, j) for j in which[loose]]
        return values
    finite = [e.is_bounded and e.link is IDENTITY for e in targets.likelihood.estimands]
    drift, loose = jacobian @ ray, loose & ~np.array(finite, dtype=bool)[which]
    moving = np.abs(drift) > _LOOSE * norm(jacobian, axis=1) * norm(ray)
    return np.where(loose, np.where(moving, np.copysign(np.inf, drift), np.nan), values)


@np.errstate(all="ignore")
def _limit(theta: Array, verdict: Verdict, functions: Functions, j: int) -> float:
    """The limit of function `j` along the ray, which may be finite although its arguments' are
    not."""
    ray, flat = verdict.ray, verdict.flat
    assert ray is not None and flat is not None
    beside = ray + 0.01 * norm(ray) * flat.T
    points = theta + np.r_[np.outer([1e3, 1e5, 1e7], ray), 1e7 * beside]
    first, second, last, *others = functions.values(points, j)
    if np.isinf(last):
        return last
    if abs(last - second) > 0.9 * abs(second - first) > 0:
        return np.copysign(np.inf, last - second)
    limit = last if abs(last) > abs(last - second) / 10 else 0.0
    return limit if np.allclose(others, last, rtol=_SAME_LIMIT, atol=abs(last - second)) else np.nan
