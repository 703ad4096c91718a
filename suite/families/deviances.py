"""Each row's scaled deviance, on plain arrays (McCullagh and Nelder, 1989, section 2.3)."""

import numpy as np
from scipy import special

from suite.numerics import Num


def normal(y: Num, mu: Num, sigma: Num) -> Num:
    return ((y - mu) / sigma) ** 2


def lognormal(y: Num, mu: Num, sigma: Num) -> Num:
    return normal(np.log(y), mu, sigma)


def poisson(y: Num, mu: Num) -> Num:
    return 2 * special.kl_div(y, mu)


def binomial(y: Num, p: Num, trials: Num) -> Num:
    return poisson(y, trials * p) + poisson(trials - y, trials * (1 - p))


def negbin(y: Num, mu: Num, theta: Num) -> Num:
    return 2 * (special.rel_entr(y, mu) - (y + theta) * np.log1p((y - mu) / (mu + theta)))


def geometric(y: Num, mu: Num) -> Num:
    return negbin(y, mu, 1.0)


def exponential(y: Num, mu: Num) -> Num:
    return 2 * (y / mu - 1 - np.log(y / mu))


def gamma(y: Num, mu: Num, shape: Num) -> Num:
    return shape * exponential(y, mu)


def inverse_gaussian(y: Num, mu: Num, shape: Num) -> Num:
    return shape * (y / mu - 1) ** 2 / y


def tweedie(y: Num, mu: Num, phi: Num, power: Num) -> Num:
    """Box and Cox's transform keeps the digits as the power nears 1 or 2."""
    ratio = y / mu
    first = ratio * special.boxcox(np.where(y > 0, ratio, 1.0), 1 - power)
    return 2 * mu ** (2 - power) * (first - special.boxcox(ratio, 2 - power)) / phi
