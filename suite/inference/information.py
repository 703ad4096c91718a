"""The formulas of the information criteria."""

import numpy as np

from suite.numerics import Array

PLAIN = ("aic", "aicc", "bic")
QUASI = ("qaic", "qaicc")


@np.errstate(all="ignore")
def information(name: str, loglik: Array, k: Array, n: float, c_hat: float = 1.0) -> Array:
    """A criterion of `PLAIN` or `QUASI`. A c-hat above 1 counts as a parameter, as in MuMIn."""
    if name in QUASI and c_hat > 1:
        loglik, k = loglik / c_hat, k + 1
    if name == "bic":
        return -2 * loglik + k * np.log(n)
    small_sample = np.where(n > k + 1, 2 * k * (k + 1) / (n - k - 1), np.nan)
    return -2 * loglik + 2 * k + (small_sample if name.endswith("aicc") else 0)
