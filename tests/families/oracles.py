"""The families that SciPy lacks, by brute force from their definitions."""

import numpy as np
from scipy import interpolate, special, stats
from scipy.optimize import elementwise


class ComPoisson:
    """Sums over the first `terms` counts, with the rate found by a spline and Newton's method."""

    def __init__(self, mu, nu, terms=90):
        self.counts, self.nu, self.shape = np.arange(terms), nu, np.shape(mu)
        grid, mu = (
            np.linspace(-12, nu * np.log(terms), 2_000),
            np.minimum(np.asarray(mu), 0.8 * terms),
        )
        means = np.exp(self._logs(grid)) @ self.counts
        log_rate = interpolate.CubicSpline(np.log(means), grid)(np.log(mu))
        self.chances = np.exp(self._logs(log_rate))
        self.logs = self._logs(log_rate + (mu - self.mean()) / self.var())
        self.chances = np.exp(self.logs)

    def _logs(self, log_rate):
        terms = np.multiply.outer(log_rate, self.counts) - self.nu * special.gammaln(
            self.counts + 1
        )
        return special.log_softmax(terms, axis=-1)

    def logpmf(self, y):
        return np.where(np.expand_dims(y, -1) == self.counts, self.logs, 0).sum(-1)

    def pmf(self, y):
        return np.exp(self.logpmf(y))

    def cdf(self, y):
        return (self.chances * (self.counts <= np.expand_dims(y, -1))).sum(-1)

    def sf(self, y):
        return (self.chances * (self.counts > np.expand_dims(y, -1))).sum(-1)

    def logsf(self, y):
        return np.log(self.sf(y))

    def ppf(self, u):
        return 1.0 * (self.chances.cumsum(-1) < np.expand_dims(u, -1)).sum(-1)

    def rvs(self, size=None, random_state=None):
        return self.ppf(np.random.default_rng(random_state).random(size or self.shape))

    def mean(self):
        return self.chances @ self.counts

    def var(self):
        return self.chances @ self.counts**2 - self.mean() ** 2


class Tweedie:
    """A Poisson mixture of gammas, up to `terms` jumps."""

    def __init__(self, mu, phi, power, terms=80):
        self.mu, self.variance = mu, phi * mu**power
        self.count, self.jumps = mu ** (2 - power) / (phi * (2 - power)), np.arange(1, terms)
        self.shape, self.scale = (2 - power) / (power - 1), phi * (power - 1) * mu ** (power - 1)

    def _mixed(self, method, y):
        count, scale, y = (np.expand_dims(x, -1) for x in (self.count, self.scale, y))
        sizes = getattr(stats.gamma, method)(y, self.jumps * self.shape, scale=scale)
        return special.logsumexp(stats.poisson.logpmf(self.jumps, count) + sizes, axis=-1)

    def logpdf(self, y):
        return np.where(y == 0, -self.count, self._mixed("logpdf", np.where(y == 0, 1, y)))

    def logsf(self, y):
        return self._mixed("logsf", y)

    def sf(self, y):
        return np.exp(self.logsf(y))

    def cdf(self, y):
        return np.exp(-self.count) * (y >= 0) + np.exp(self._mixed("logcdf", y))

    def ppf(self, u):
        def excess(y, u):
            return np.where(u < 0.5, self.cdf(y) - u, 1 - u - self.sf(y))

        found = elementwise.find_root(excess, (0.0, 100 * self.mu), args=(u,))
        return np.where(np.less_equal(u, np.exp(-self.count)), 0.0, found.x)

    def rvs(self, size=None, random_state=None):
        rng = np.random.default_rng(random_state)
        return rng.gamma(rng.poisson(self.count, size) * self.shape, self.scale)

    def support(self):
        return 0, np.inf

    def mean(self):
        return self.mu

    def var(self):
        return self.variance


def gengamma(mu, sigma, q):
    """SciPy has Stacy's form of it."""
    return stats.gengamma(q**-2, q / sigma, scale=np.exp(mu) * (q * q) ** (sigma / q))


def gompertz(rate, shape):
    return stats.gompertz(rate / shape, scale=1 / shape)
