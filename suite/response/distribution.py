"""The fitted distribution of each row's response, on the scale on which it was recorded."""

from math import inf, prod

import numpy as np
from scipy import special

from suite.families.laws import Params, shape_of
from suite.families.quantity import Quantity
from suite.numerics import HUGE, ROUNDING, TIE, Array, Num, batches
from suite.response.reading import Response

_SCORES = np.linspace(-7.0, 7.0, 57)  # a trapezoid rule in normal scores, for moments
_NEGLIGIBLE = 1e-10  # the upper tail that a sum over counts leaves out
_FAR = 1e50, 1e100  # between which a tail shows the power that it falls by


class Distribution:
    """Arguments broadcast against the rows, which are the last axis: pass x[:, None] for a grid.

    Only `mean` and `sample` apply to a response of several columns or levels.
    """

    def __init__(
        self, response: Response, params: Params, rows: int, floor: Num = -inf, ceiling: Num = inf
    ) -> None:
        self.law, self.params, self.rows = response.law, params, rows
        self.support, self.transform = response.support, response.transform
        self.floor, self.ceiling = floor, ceiling
        self.window = floor, ceiling
        if self.transform:
            self.window = self.transform.interval(floor, ceiling)
            # A value that no recorded one maps to was censored, or else could not have been seen.
            if response.outcome.lower is None and not response.model.rounded:
                low, high = (x if abs(x) < HUGE else x * inf for x in self.transform.image)
                self.window = np.maximum(self.window[0], low), np.minimum(self.window[1], high)
        self.is_whole = bool(np.isinf(np.r_[self.window]).all())

    def _log_mass(self) -> Num:
        return 0.0 if self.is_whole else self.law.log_probability(*self.window, self.params)

    @np.errstate(all="ignore")
    def probability(self, lower: Num, upper: Num) -> Array:
        """P(lower < Y <= upper)."""
        if self.transform:
            lower, upper = self.transform.interval(lower, upper)
        lower, upper = np.maximum(lower, self.window[0]), np.minimum(upper, self.window[1])
        log = self.law.log_probability(lower, upper, self.params)
        return self._by_row(np.exp(log - self._log_mass()))

    def cdf(self, x: Num) -> Array:
        return self.probability(-inf, x)

    def sf(self, x: Num) -> Array:
        return self.probability(x, inf)

    @np.errstate(all="ignore")
    def pdf(self, x: Num) -> Array:
        """The density, or the probability of a count."""
        x = self._by_row(np.asarray(x, dtype=float))
        y = self.transform(x) if self.transform else x
        if self.transform and self.support.discrete:  # only a whole number has a probability
            y = np.where(np.isclose(y, np.rint(y), rtol=ROUNDING), np.rint(y), np.nan)
        trials = self.law.given(self.params).get("trials")
        top = self.support.upper if trials is None else trials.value
        inside = (y >= self.support.lower) & (y <= top) & (x > self.floor) & (x <= self.ceiling)
        log = self.law.logpdf(Quantity(np.where(inside, y, 0.0)), self.params) - self._log_mass()
        if self.transform and not self.support.discrete:
            log = log + self.transform.log_slope(x)
        return np.nan_to_num(np.where(inside, np.exp(log), 0.0), posinf=inf)

    @np.errstate(all="ignore")
    def quantile(self, u: Num) -> Array:
        falling = self.transform is not None and self.transform.sign < 0
        y = self._by_row(self.law.quantile(1 - u if falling else u, self.params, *self.window))
        return self._recorded(y)

    @np.errstate(all="ignore")
    def mean(self) -> Num:
        """An array, or a list of them for several columns or levels."""
        if not self.support.single:
            return [self._by_row(column) for column in self.law.moment(self.params)]
        return self._moment(1)

    @np.errstate(all="ignore")
    def variance(self) -> Array:
        return self._moment(2) - self._moment(1) ** 2

    def _moment(self, power: int) -> Array:
        if self.is_whole and not self.transform:
            if (moment := self.law.moment(self.params, square=power == 2)) is not None:
                return self._by_row(moment)
        if self.support.discrete:
            least, most = (
                self.law.quantile(p, self.params, *self.window)
                for p in (_NEGLIGIBLE, 1 - _NEGLIGIBLE)
            )
            values = self._recorded(
                np.arange(np.min(least) if self.support.lower < 0 else 0, np.max(most) + 1)
            )
            return sum((x**power * self.pdf(x) for x in np.unique(values)), np.zeros(self.rows))
        weights = np.exp(-(_SCORES**2) / 2)
        weights, total = weights / weights.sum(), np.zeros(self.rows)
        shape = np.broadcast_shapes(shape_of(self.params), (self.rows,))
        shares = special.ndtr(_SCORES).reshape(-1, *[1] * len(shape))
        for some in batches(len(shares), max(prod(shape), 1)):
            total = total + np.tensordot(weights[some], self.quantile(shares[some]) ** power, 1)
        for side in (-1.0, 1.0):
            total = total + np.where(self._diverges(power, side), side**power * inf, 0.0)
        return total

    def _diverges(self, power: int, side: float) -> Num:
        """Whether a transform, such as 1 / y, leaves this tail too heavy for the moment: the
        density must fall faster than |y|^-(power + 1)."""
        if not (transform := self.transform):
            return False
        (low, high), far = transform.domain, side * _FAR[1]
        if not low < far < high:
            return False

        def log_term(x: Array) -> Num:
            log = self.law.logpdf(Quantity(transform(x)), self.params) + transform.log_slope(x)
            return log + (power + 1) * np.log(np.abs(x))

        nearer, further = (log_term(np.full(self.rows, side * x)) for x in _FAR)
        holds_up = np.isfinite(further) & (further >= nearer - TIE * np.abs(nearer) - TIE)
        return holds_up & (self.floor < far) & (far < self.ceiling)

    @np.errstate(all="ignore")
    def sample(self, rng: np.random.Generator, size: int | None = None) -> list[Array]:
        """An array for each column or level, of shape (rows,) or (size, rows)."""
        shape = (self.rows,) if size is None else (size, self.rows)
        if not self.support.single:
            columns = self.law.sample(rng, shape, self.params)
            return [np.asarray(column, dtype=float) for column in columns]
        return [self._recorded(self.law.sample_between(rng, shape, self.params, *self.window))]

    def _recorded(self, y: Array) -> Array:
        if not self.transform:
            return y
        x = self.transform.inverse(np.clip(y, *self.transform.image))
        if not self.support.discrete:
            return x
        return np.where(self.transform(np.rint(x)) == y, np.rint(x), x)  # less the inverse's error

    def _by_row(self, values: Num) -> Array:
        return np.broadcast_to(values, np.broadcast_shapes(np.shape(values), (self.rows,)))
