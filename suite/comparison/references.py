"""The reference distributions of a likelihood-ratio statistic, for one or an array of them."""

import numpy as np
from scipy import special

from suite.numerics import TOLERANCE, Num


def snapped(statistic: Num) -> Num:
    """Two fits that agree within the verifier's tolerance have a statistic of exactly 0."""
    return np.where(statistic > 2 * TOLERANCE, statistic, 0.0)


def chi_square_p(statistic: Num, df: int, on_boundary: bool = False) -> Num:
    """With one parameter on its boundary, the equal mixture of df - 1 and df (Self and Liang, 1987)."""
    p = special.chdtrc(df, statistic)
    return (p + (special.chdtrc(df - 1, statistic) if df > 1 else 0)) / 2 if on_boundary else p


def f_test(statistic: Num, df: int, n: float, error_df: float) -> tuple[Num, Num]:
    """F and its p, which between normal linear models are a function of the statistic."""
    f = np.expm1(np.minimum(statistic / n, 700)) * error_df / df
    return f, special.fdtrc(df, error_df, f)
