"""How alike the errors of rows are, by how far apart they lie."""

from typing import NamedTuple

import numpy as np
from scipy import special

from suite.inference.fit import Fit
from suite.likelihood import HasCorrelation
from suite.numerics import Array

_MOST_LAGS, _BINS = 24, 12
_FEWEST_PAIRS = 5


class Correlogram(NamedTuple):
    """For each lag or bin: its `pairs`, the correlation of their errors, `observed`, `fitted` and
    once `decorrelated`, and half their mean squared difference."""

    axis: str
    is_binned: bool
    apart: Array
    pairs: Array
    observed: Array
    fitted: Array
    decorrelated: Array
    semivariance: Array

    @property
    def p(self) -> float:
        """Of Box and Pierce's test on the decorrelated errors; conservative, as it ignores that
        the correlation was fitted to them."""
        return float(special.chdtrc(len(self.pairs), self.pairs @ self.decorrelated**2))


def correlogram(fit: Fit) -> Correlogram:
    fit.require_sound()
    pairs = fit.require(HasCorrelation, "a correlogram").pairs(fit.theta)
    apart = pairs.apart
    is_binned = pairs.axis in ("distance", "given correlation")
    if is_binned:
        # Beyond half the extent of a region only its rims are paired.
        top = apart.max() / 2 if pairs.axis == "distance" and len(set(apart)) > _BINS else np.inf
        edges = np.unique(np.quantile(apart[apart <= top], np.linspace(0, 1, _BINS + 1) ** 1.5))
        bins = np.searchsorted(edges, apart)
        count = len(edges)
    else:
        lags = np.unique(apart)
        bins = np.searchsorted(lags, apart)
        count = min(_MOST_LAGS, max(4, len(lags) // 4), len(lags))
    sizes = np.bincount(bins, minlength=count)[:count]
    kept = np.flatnonzero(sizes >= np.minimum(_FEWEST_PAIRS, sizes.max()))

    def means(values: Array) -> Array:
        return np.bincount(bins, values, count)[kept] / sizes[kept]

    def correlations(values: Array) -> Array:
        return means(values.prod(0)) / np.sqrt(means(values[0] ** 2) * means(values[1] ** 2))

    return Correlogram(
        pairs.axis,
        is_binned,
        means(apart),
        sizes[kept],
        correlations(pairs.errors),
        means(pairs.fitted),
        correlations(pairs.decorrelated),
        means(np.subtract(*pairs.errors) ** 2) / 2,
    )
