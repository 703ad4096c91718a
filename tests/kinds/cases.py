"""One pair of nested models for each kind, with its log-likelihood written again in SciPy."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, optimize, special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from suite import Model
from suite.families.links import LINKS
from suite.likelihood import Estimand, Event, Likelihood, Simulates
from suite.response import Outcome, Response
from suite.spec.keys import Keys
from tests.kinds.recapture import histories


class SeriesKeys(Keys):
    lags: int | None = None


class Series(Likelihood):
    """The minimal kind: a normal series with 0 or 1 autoregressive lags, and no capability."""

    title = "a series"
    own_keys = SeriesKeys

    @classmethod
    def claims(cls, model):
        return "lags" in model.own_keys

    def __init__(self, model, rows, seed=0):
        super().__init__(model, rows, seed)
        self.y, self.size = self.data.numeric(model.responses[0]), 2 + model.own_keys["lags"]
        self.estimands = [Estimand("mu"), Estimand("sigma", link=LINKS["log"]), Estimand("rho")][
            : self.size
        ]

    @property
    def n(self):
        return self.y.shape[-1]

    @property
    def event(self):
        return Event(self.rows, self.model.responses, has_density=True)

    def starting_points(self):
        return np.array([[self.y.mean(), np.log(self.y.std()), 0.0][: self.size]])

    def gradient(self, theta, members):
        """By complex steps, which are exact to rounding."""
        y = self.y[members, None] if self.is_batch else self.y
        stepped = self._loglik(y, theta[:, None] + 1e-20j * np.eye(self.size))
        return np.where(
            (np.abs(theta[:, 2:]) < 1).all(1), stepped[:, 0].real, np.nan
        ), stepped.imag * 1e20

    def _loglik(self, y, theta):
        rho = theta[..., 2:] if self.size == 3 else 0 * theta[..., :1]
        z = (y - theta[..., :1]) / np.exp(theta[..., 1:2])
        steps = (z[..., 1:] - rho * z[..., :-1]) ** 2 / (1 - rho**2) + np.log(1 - rho**2)
        return -(z[..., 0] ** 2 + steps.sum(-1)) / 2 - self.n * (
            theta[..., 1] + np.log(2 * np.pi) / 2
        )


class DrawnSeries(Series, Simulates):
    """The same with one capability, which knows that the rows depend on each other."""

    def __init__(self, model, rows, seed=0):
        super().__init__(model, rows, seed)
        self.response = Response(model, self.data)

    outcome = property(lambda self: Outcome([self.y]))
    is_batch = property(lambda self: self.y.ndim > 1)
    members = property(lambda self: len(self.y))

    def member(self, at):
        return self._varied(y=self.y[at])

    def expanded(self):
        return self

    def with_outcome(self, outcome):
        return self._varied(y=outcome.values[0])

    def simulate(self, theta, rng, size=None):
        correlation = linalg.toeplitz(theta[2:].sum() ** np.arange(self.n))
        return Outcome(
            [
                theta[0]
                + np.exp(theta[1]) * rng.multivariate_normal(np.zeros(self.n), correlation, size)
            ]
        )


@dataclass(frozen=True, eq=False)
class Case:
    """`terms(values, data)` are the summands of the large model's log-likelihood, at the values of
    its coefficients. The small model holds the one at `tested` at 0, and `mean` is that of the
    `column`. `rival` is nested in neither. There are 60 units, which are the rows or the `groups`,
    and `drawn_mean` is the mean of new draws where that is not `mean`."""

    data: pd.DataFrame
    small: Model
    large: Model
    rival: Model
    terms: Callable
    mean: Callable
    start: list[float]
    tested: int
    name: str  # of the tested coefficient
    groups: str | None = None
    drawn_mean: Callable | None = None
    kept: tuple[str, ...] = ()  # the terms of the small model
    counts_groups: bool = False  # as n, in place of rows
    column: int = 0
    information: Callable | None = None  # the expected one, where that is not the observed

    def thrice(self):
        """Three independent copies of each unit, and each row's original unit."""
        copies = [self.data] * 3
        if self.groups:
            copies = [
                self.data.assign(**{self.groups: self.data[self.groups] + 60 * j}) for j in range(3)
            ]
        return pd.concat(copies), np.tile(self.data[self.groups] if self.groups else range(60), 3)

    def loglik(self, values):
        return self.terms(values, self.data).sum()

    def maximum(self, held=None, data=None, prior=lambda values: 0.0):
        """The values at the maximum, with the tested one `held` if that is given."""
        data = self.data if data is None else data

        def whole(free):
            return free if held is None else np.insert(free, self.tested, held)

        start = self.start if held is None else np.delete(self.start, self.tested)
        found = optimize.minimize(
            lambda free: -self.terms(whole(free), data).sum() - prior(whole(free)),
            start,
            method="Nelder-Mead",
            options={"xatol": 1e-8, "fatol": 1e-11, "maxiter": 9999},
        )
        return whole(found.x)

    @functools.cached_property
    def estimates(self):
        return self.maximum()

    @functools.cached_property
    def gain(self):
        return self.loglik(self.estimates) - self.loglik(self.maximum(held=0.0))

    @functools.cached_property
    def covariance(self):
        return np.linalg.inv(-approx_hess(self.estimates, self.loglik))

    @property
    def se(self):
        return np.sqrt(self.covariance[self.tested, self.tested])

    @property
    def bound(self):
        """The tested coefficient's variance, from the expected information."""
        if self.information is None:
            return self.se**2
        return np.linalg.inv(self.information(self.estimates, self.data))[self.tested, self.tested]

    @property
    def scores(self):
        return approx_fprime(self.estimates, self.terms, args=(self.data,), centered=True)


def _poisson_terms(values, data):
    return stats.poisson.logpmf(data["c"], np.exp(values[0] + values[1] * data["x"]))


def _poisson_function(p, data):
    linear = p["a"] + p["b"] * data.x
    return data.c * linear - np.exp(linear) - special.gammaln(data.c + 1)


def _bivariate_terms(values, data):
    covariance = [[values[2], values[3]], [values[3], values[4]]]
    if np.linalg.eigvalsh(covariance)[0] <= 0:
        return np.full(len(data), -np.inf)
    return stats.multivariate_normal(values[:2], covariance).logpdf(data[["x", "y"]])


def _series_terms(values, data):
    mu, sigma, rho = values
    if abs(rho) >= 1:
        return np.array([-np.inf])
    covariance = sigma**2 * linalg.toeplitz(rho ** np.arange(len(data)))
    return np.atleast_1d(
        stats.multivariate_normal(np.full(len(data), mu), covariance).logpdf(data["s"])
    )


def _intercept_terms(values, data):
    residuals = (data["y"] - _line(values, data)).to_numpy().reshape(-1, 3)
    return stats.multivariate_normal(cov=values[2] ** 2 * np.eye(3) + values[3] ** 2).logpdf(
        residuals
    )


def _panel_terms(values, data):
    if abs(values[3]) >= 1:
        return np.array([-np.inf])
    residuals = (data["y"] - _line(values, data)).to_numpy().reshape(-1, 3)
    covariance = values[2] ** 2 * linalg.toeplitz(values[3] ** np.arange(3))
    return stats.multivariate_normal(cov=covariance).logpdf(residuals)


def _line(values, data):
    return values[0] + values[1] * data["x"]


def _shrunken_line(values, data):
    means = (data["y"] - _line(values, data)).groupby(data["g"]).transform("mean")
    return _line(values, data) + means * values[3] ** 2 / (values[3] ** 2 + values[2] ** 2 / 3)


def _grouped_data():
    rng, g = np.random.default_rng(2), np.arange(180) // 3
    x, z, noise = rng.normal(size=(3, 180))
    y = 0.2 * x + rng.normal(size=60)[g] + noise
    return pd.DataFrame({"x": x, "z": z, "y": y, "g": g, "block": g % 3, "t": np.arange(180) % 3})


def _data():
    rng = np.random.default_rng(4)
    x, noise = rng.normal(size=(2, 60))
    series = np.convolve(rng.normal(size=90), 0.6 ** np.arange(31), "valid")
    counts = rng.poisson(np.exp(1 + 0.2 * x))
    return pd.DataFrame(
        {"x": x, "y": 0.3 * x + noise, "c": counts, "s": series, "block": np.arange(60) % 3}
    )


def cases():
    """By the kind's title. `Series` must be registered."""
    data = _data()
    poisson = functools.partial(Model, family="poisson")
    bivariate = functools.partial(Model, response=["x", "y"], family="mvnormal")
    function = functools.partial(
        Model, loglik=_poisson_function, response="c", start={"a": 0, "b": 0}, units="rows"
    )
    return {
        "a model of independent rows": Case(
            data,
            poisson("c ~ 1"),
            poisson("c ~ x"),
            poisson("c ~ y"),
            _poisson_terms,
            lambda values, rows: np.exp(values[0] + values[1] * rows["x"]),
            [1.0, 0.1],
            1,
            "mu.x",
        ),
        "a covariance structure": Case(
            data,
            bivariate(structure="diagonal"),
            bivariate(),
            bivariate(params={"rho": 0, "mu": "~ block"}),
            _bivariate_terms,
            lambda values, rows: values[0],
            [0.1, 0.1, 1.0, 0.1, 1.0],
            3,
            "x ~~ y",
        ),
        "a model with random effects": Case(
            _grouped_data(),
            *map(Model, ("y ~ 1 + (1 | g)", "y ~ x + (1 | g)", "y ~ z + (1 | g)")),
            _intercept_terms,
            _shrunken_line,
            [0.1, 0.1, 1.0, 1.0],
            1,
            "mu.x",
            "g",
            _line,
        ),
        "a model with correlated errors": Case(
            _grouped_data(),
            *(Model(f, correlation="ar1(t | g)") for f in ("y ~ 1", "y ~ x", "y ~ z")),
            _panel_terms,
            _line,
            [0.1, 0.1, 1.0, 0.3],
            1,
            "mu.x",
            "g",
        ),
        "a model of capture histories": Case(
            histories.sixty_animals(),
            *(histories.cjs(6, phi) for phi in ("~ 1", "~ x", "~ z")),
            histories.by_covariate,
            lambda values, rows: special.expit(_line(values, rows)) * values[2],
            [0.5, 0.1, 0.7],
            1,
            "phi.x",
            column=1,
            information=histories.expected_information,
        ),
        "a Python function": Case(
            data,
            function(params={"b": 0}),
            function(),
            poisson("c ~ y"),
            _poisson_terms,
            lambda values, rows: np.exp(values[0] + values[1] * rows["x"]),
            [1.0, 0.1],
            1,
            "b",
        ),
        Series.title: Case(
            data,
            Model(response="s", lags=0),
            Model(response="s", lags=1),
            Model("s ~ x"),
            _series_terms,
            lambda values, rows: values[0],
            [0.1, 1.0, 0.3],
            2,
            "rho",
        ),
    }
