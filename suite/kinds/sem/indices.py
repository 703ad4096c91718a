"""The unrestricted model, and the indices that measure a structure's fit against it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from suite.kinds.sem.density import Density, in_blocks
from suite.kinds.sem.moments import Moments
from suite.kinds.sem.parameters import Samples
from suite.numerics import TINY, TOLERANCE, Array
from suite.numerics.stable import HALF_LOG_2PI

_MOST_STEPS = 5_000  # of EM: enough where 99.5% of the information is missing
_LEFT_TO_GAIN = TOLERANCE / 10  # in loglik, at which EM stops
_RMSEA_TAIL = 0.05  # its interval is of 90%, by convention
_SINGULAR = 1e-9  # a correlation matrix's eigenvalue from which rounding would pass for convergence


class Unrestricted(NamedTuple):
    """The maximum over all means and covariances, of which the rows can tell `size`. Its `loglik`
    is NaN if there is none."""

    loglik: float
    size: int
    mean: Array
    covariance: Array


@np.errstate(all="ignore")
def unrestricted(moments: Moments) -> Unrestricted:
    """With gaps it is found by EM (Dempster, Laird and Rubin, 1977)."""
    (mean, covariance), n = moments.rough(), moments.n.sum()
    size = len(mean) + int(np.count_nonzero(np.triu(moments.coverage)))
    if not moments.has_gaps:
        per_row = len(mean) * (HALF_LOG_2PI + 0.5) + np.linalg.slogdet(covariance)[1] / 2
        return Unrestricted(-n * per_row, size, mean, covariance)
    loglik, gain = -np.inf, np.inf
    for _ in range(_MOST_STEPS):
        parts = [Density(mean[None], covariance[None], block) for block in in_blocks(moments)]
        value, pull, misfit = map(sum, zip(*((p.value[0], p.pull[0], p.misfit[0]) for p in parts)))
        if not np.isfinite(value):
            break
        rate, gain, loglik = (value - loglik) / gain, value - loglik, value
        if gain < _LEFT_TO_GAIN * (1 - rate):  # the gains fall geometrically
            return Unrestricted(loglik, size, mean, covariance)
        # The moments of the completed rows are a step along the gradient.
        step = covariance @ pull / n
        change = covariance @ misfit @ covariance / n - np.outer(step, step)
        mean, covariance = mean + step, covariance + (change + change.T) / 2
        spread = np.sqrt(np.diag(covariance))
        if not np.linalg.eigvalsh(covariance / np.outer(spread, spread))[0] > _SINGULAR:
            break
    return Unrestricted(np.nan, size, mean, covariance * np.nan)


def fit_indices(
    loglik: float, k: int, samples: Samples, best: list[Unrestricted], exogenous: Array
) -> dict[str, float]:
    """The test against each group's `best` fit, with RMSEA, CFI and TLI as lavaan defines them.
    Their baseline has no covariances but those among the `exogenous` columns."""
    statistic, df = _against(best, loglik, k)
    if df <= 0 or not np.isfinite(statistic):
        return {}
    blocks = [*np.flatnonzero(~exogenous)[:, None], np.flatnonzero(exogenous)]
    parts = [unrestricted(s.of_columns(block)) for s in samples for block in blocks if len(block)]
    baseline = _against(best, sum(p.loglik for p in parts), sum(p.size for p in parts))
    excess, n = max(statistic - df, 0.0), sum(sample.n.sum() for sample in samples)
    lower, upper = (_noncentrality(statistic, df, p) for p in (1 - _RMSEA_TAIL, _RMSEA_TAIL))

    def rmsea(noncentrality: float) -> float:
        return float(np.sqrt(len(samples) * noncentrality / (df * n)))

    baseline_excess = (baseline[0] - baseline[1]) * df
    return {
        "statistic": statistic,
        "df": df,
        "p": float(special.chdtrc(df, statistic)),
        "rmsea": rmsea(excess),
        "rmsea_lower": rmsea(lower),
        "rmsea_upper": rmsea(upper),
        "cfi": float(1 - excess / max(baseline[0] - baseline[1], excess, TINY)),
        "tli": 1 - (statistic - df) * baseline[1] / baseline_excess if baseline_excess else 1.0,
    }


def _noncentrality(statistic: float, df: int, below: float) -> float:
    """That of the chi-square which has this chance of falling below the statistic, or else 0."""
    if special.chdtr(df, statistic) <= below:
        return 0.0
    return float(special.chndtrinc(statistic, df, below))


def srmr(
    implied: list[tuple[Array, Array]], samples: Samples, best: list[Unrestricted], with_means: bool
) -> float:
    """The root mean square of the errors in the covariances and any means, in the sample's standard
    deviations (Bentler's form), averaged over the groups by their rows."""
    found = []
    for (mean, covariance), sample, fit in zip(implied, samples, best):
        sd, is_seen = np.sqrt(np.diag(fit.covariance)), np.triu(sample.coverage) > 0
        errors = (fit.covariance - covariance) / np.outer(sd, sd)
        of_means = (fit.mean - mean) / sd if with_means else []
        found.append(np.sqrt(np.mean(np.r_[errors[is_seen], of_means] ** 2)))
    return float(np.average(found, weights=[sample.n.sum() for sample in samples]))


def _against(best: list[Unrestricted], loglik: float, k: int) -> tuple[float, int]:
    statistic = max(2 * (sum(fit.loglik for fit in best) - loglik), 0.0)
    return float(statistic), int(sum(fit.size for fit in best) - k)
