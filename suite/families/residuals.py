"""Residuals for least squares and minimum chi-square estimation."""

from collections.abc import Callable

import numpy as np

from suite.families.family import Family
from suite.families.laws import Params
from suite.families.quantity import Quantity
from suite.numerics import Num

Residual = Callable[[Family, Quantity, Params], Num]


def deviation(family: Family, y: Quantity, p: Params) -> Num:
    """The response less its mean, on the scale on which least squares fits the family."""
    first = p[family.first.name].value
    mean = first * p["trials"].value if family.support.trials else first
    return (family.least_squares(y.value) if family.least_squares else y.value) - mean


def pearson(family: Family, y: Quantity, p: Params) -> Num:
    """A binomial count's deviation over its standard deviation."""
    share = p[family.first.name]
    return deviation(family, y, p) * np.exp(-(share.log + share.log1m + p["trials"].log) / 2)


def berkson(family: Family, y: Quantity, p: Params) -> Num:
    """The observed share on the link's scale, less the predictor, over its observed error.

    A share of 0 or 1 moves in by half a trial, which is Berkson's 2n rule.
    """
    share, trials = p[family.first.name], p["trials"].value
    seen = np.clip(y.value, 0.5, trials - 0.5) / trials
    eta = share.link.forward(seen)
    return (eta - share.eta) * (share.link.slope(eta) * np.sqrt(trials / (seen * (1 - seen))))
