"""AR(1) and ARMA errors, at whole-numbered times."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from suite.data import Dataset
from suite.design import finite_values, refuse_rows
from suite.errors import InputError
from suite.families.links import FISHER, IDENTITY
from suite.kinds.correlated.declaration import Declared
from suite.kinds.correlated.serial.banded import BandedPlan
from suite.kinds.correlated.serial.process import Process
from suite.kinds.correlated.serial.whittle import arma_starts
from suite.kinds.correlated.structure import Factor, Held, Ordered, Plan, Structure, peaks
from suite.likelihood import Coefficient, Estimand
from suite.likelihood.nesting import LOST_PARAMETERS
from suite.notation import Line, join, line, markup, word
from suite.numerics import Array
from suite.spec.syntax import Node

MOST_TIMES = 5_000_000  # that an ARMA model spans, gaps included
_UNIT_ROOT = 5.5  # in Fisher's z: a partial autocorrelation within 0.00004 of ±1
_GRID = np.array([-2.0, -1.2, -0.6, -0.2, 0.2, 0.6, 1.2, 2.0, 3.0])  # Fisher's z at a usual lag


class Serial(Structure):
    """`lags` are the distinct steps between neighbouring rows of a group."""

    is_serial, axis = True, "lag"
    p, q = 1, 0

    def __init__(self, declared: Declared, data: Dataset, groups: Array) -> None:
        super().__init__(declared, data, groups)
        (self.column,) = declared.positions
        times = self.positions(data)[:, 0]
        order = np.lexsort((times, groups))
        steps = np.diff(times[order])[np.diff(groups[order]) == 0]
        self.lags, self.span = np.unique(steps), steps.sum()

    def positions(self, data: Dataset) -> Array:
        times = finite_values(Node("name", self.column), data)
        remedy = f"Times are whole numbers: count them in steps, or use exponential({self.column})."
        refuse_rows(data, times != np.rint(times), self.column, times, remedy)
        return times[:, None]

    def separations(self, first: Array, second: Array) -> Array:
        return np.abs(first - second)[..., 0]

    def independence(self) -> Held:
        return self._held(np.zeros(0), np.zeros(0))

    def holds(self, small: Structure, parameters: Array) -> Held | None:
        if isinstance(small, Serial) and not np.ptp(small.fitted - self.fitted):
            if small.p <= self.p and small.q <= self.q:
                return self._held(*np.split(parameters, [small.p]))
        return None

    def _held(self, ar: Array, ma: Array) -> Held:
        own = np.r_[np.pad(ar, (0, self.p - len(ar))), np.pad(ma, (0, self.q - len(ma)))]
        if len(ar) < self.p and len(ma) < self.q:  # any common factor cancels
            return Held(lambda: own, irregular=LOST_PARAMETERS)
        if len(ar) + len(ma) == self.size or self.lags[0] == 1:
            return Held(lambda: own)
        if self.size == self.p == 1:  # at first order the rows see only rho to the shortest lag
            return Held(lambda: own, () if self.lags[0] % 2 else ("rho",))
        return Held(lambda: own, irregular="no two rows are one step apart")


class Autoregressive(Serial):
    """Of order 1, which allows gaps of any length."""

    is_unimodal = True

    def __init__(self, declared: Declared, data: Dataset, groups: Array) -> None:
        super().__init__(declared, data, groups)
        self.estimands = [Estimand("rho", link=FISHER)]

    def correlations(self, parameters: Array, separations: Array) -> Array:
        return _powers(parameters, separations)[0]

    def plan(self, rows: Ordered) -> Plan:
        return _Chain(rows)

    def arranged(self, parameters: Array) -> Array:
        return parameters if (self.lags % 2).any() else np.abs(parameters)

    def starts(self, rows: Ordered, plan: Plan, residuals: Array) -> Array:
        assert isinstance(plan, _Chain)
        usual = np.median(plan.lags[plan.codes[np.isfinite(plan.lags[plan.codes])]])
        grid = np.sign(_GRID) * np.arctanh(np.tanh(np.abs(_GRID)) ** (1 / usual))
        return peaks(plan, np.unique(self.arranged(grid))[:, None, None], residuals)

    def equations(self) -> Iterator[Line]:
        yield line("R_[ij]", "=", "ρ^h,~~h = |{t}_i − {t}_j|", t=word(self.column))

    def in_words(self) -> str:
        return f"a first-order autoregressive correlation in {self.column}"


@np.errstate(all="ignore")
def _powers(z: Array, lags: Array) -> tuple[Array, Array]:
    """tanh(z) to each power, and 1 less its square, with all their digits near 1."""
    logs = np.where(lags > 0, -2 * np.arctanh(np.exp(-2 * np.abs(z))) * lags, 0.0)
    return np.where((z < 0) & (lags % 2 == 1), -1, 1) * np.exp(logs), -np.expm1(2 * logs)


class _Chain(Plan):
    """Each row is `lags[codes]` after the one before it, or infinitely far if it begins a group."""

    def __init__(self, rows: Ordered) -> None:
        steps = np.diff(rows.positions[:, 0], prepend=0.0)
        steps[rows.groups.starts] = np.inf
        self.groups, self.lags = rows.groups, np.unique(steps)
        self.codes = np.searchsorted(self.lags, steps)

    def factor(self, parameters: Array) -> Factor:
        return _Markov(self, parameters)


class _Markov(Factor):
    """Each row has a `slope` on the one before it, which leaves a `variance`."""

    def __init__(self, plan: _Chain, parameters: Array) -> None:
        super().__init__(plan, parameters)
        slopes, variances = _powers(parameters, plan.lags)
        self.slopes, self.variances = (x.take(plan.codes, axis=1) for x in (slopes, variances))
        self.log_determinants = plan.groups.sum(np.log(variances).take(plan.codes, axis=1))

    def solve(self, columns: Array) -> Array:
        found = columns.copy()
        found[..., 1:] -= self.slopes[:, 1:] * columns[..., :-1]
        found /= self.variances
        found[..., :-1] -= self.slopes[:, 1:] * found[..., 1:]
        return found

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        noise = rng.standard_normal((count, self.slopes.shape[1])) * np.sqrt(self.variances[0])
        band = np.array([np.ones(noise.shape[1]), -np.roll(self.slopes[0], -1)])
        return linalg.lapack.dtbtrs(band, noise.T, uplo="L")[0].T


class Arma(Serial):
    """A polynomial's last coefficient is a partial autocorrelation, and so lies within ±1."""

    def __init__(self, declared: Declared, data: Dataset, groups: Array) -> None:
        super().__init__(declared, data, groups)
        self.p, self.q = declared.settings["p"], declared.settings["q"]
        self.estimands = [
            Estimand(name, str(lag), FISHER if lag == order else IDENTITY, is_bounded=True)
            for name, order in (("ar", self.p), ("ma", self.q))
            for lag in range(1, order + 1)
        ]
        self._check_span(self.span)
        if (step := np.gcd.reduce(self.lags.astype(int))) > 1:
            raise InputError(
                f"the rows are all multiples of {step:,} apart in {self.column}, and a lag is a "
                f"step of 1. Divide {self.column} by {step:,}."
            )

    def _check_span(self, span: float) -> None:
        if span > MOST_TIMES:
            raise InputError(
                f"{self.column} spans {span:,.0f} steps, gaps included; the limit for arma is "
                f"{MOST_TIMES:,}. Count time in longer steps, or use ar1."
            )

    def correlations(self, parameters: Array, separations: Array) -> Array:
        self._check_span(longest := int(separations.max(initial=0)))
        return Process(parameters, self.p).autocorrelations(longest + 1)[:, separations.astype(int)]

    def plan(self, rows: Ordered) -> Plan:
        groups, times = rows.groups, rows.positions[:, 0]
        self._check_span((times[groups.starts + groups.lengths - 1] - times[groups.starts]).sum())
        return BandedPlan(self.p, self.q, rows)

    def estimates(self, parameters: Array) -> Array:
        process = Process(parameters, self.p)
        is_last = [estimand.link is FISHER for estimand in self.estimands]
        return np.where(is_last, parameters, np.c_[process.ar, process.ma])

    def coefficients(self) -> Iterator[Coefficient]:
        for at, (name, lag, link, *_) in enumerate(self.estimands):
            yield Coefficient(
                [f"{name}.{lag if link is FISHER else f'partial({lag})'}"], [at], FISHER
            )

    def singularities(self, parameters: Array) -> list[str]:
        ar, ma = np.split(np.abs(parameters), [self.p])
        if ar.max(initial=0) > _UNIT_ROOT and ma.max(initial=0) > _UNIT_ROOT / 2:
            return ["two roots cancel on the unit circle, so it has more terms than the data need"]
        is_at_edge = ma.max(initial=0) > _UNIT_ROOT
        return ["the moving average has a root on the unit circle"] if is_at_edge else []

    def starts(self, rows: Ordered, plan: Plan, residuals: Array) -> Array:
        assert isinstance(plan, BandedPlan)
        return arma_starts(self.p, self.q, plan, residuals)

    def equations(self) -> Iterator[Line]:
        yield line("R_[ij]", "=", "cor(z[{t}_i], z[{t}_j])", t=word(self.column))
        past = [f"ar_[{lag}]`z[t − {lag}]" for lag in range(1, self.p + 1)]
        shocks = [f"ma_[{lag}]`e[t − {lag}]" for lag in range(1, self.q + 1)]
        right = join(map(markup, [*past, "e[t]", *shocks]), " + ")
        yield line("z[t]", "=", "{right},~~with independent~e", right=right)

    def in_words(self) -> str:
        return f"a stationary ARMA({self.p}, {self.q}) correlation in {self.column}"
