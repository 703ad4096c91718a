"""The table of a standardized solution."""

import numpy as np
import pandas as pd

from suite.families.links import IDENTITY
from suite.fitting import Scaling, Solution
from suite.inference.wald import COLUMNS, delta_variances, slopes_of, wald_table
from suite.likelihood.adequacy import Standardizes
from suite.numerics import TIE, Array


def has_paths(fit: Solution) -> bool:
    """Whether a standardized solution is worth showing unasked."""
    return fit.is_sound and isinstance(fit.likelihood, Standardizes) and fit.likelihood.has_paths


@np.errstate(all="ignore")
def standardized_table(fit: Solution, covariance: Array, level: float) -> pd.DataFrame:
    """Errors are by the delta method, and an interval is made on a scale that keeps it in range.
    A value that is not inside its range, as in an improper solution, gets a plain one."""
    fit.require_sound()
    likelihood = fit.require(Standardizes, "a standardized solution")
    estimands, values, jacobian = likelihood.standardized(fit.theta)
    se = np.sqrt(delta_variances(jacobian, covariance).clip(0))
    se[se < TIE] = 0.0  # a constant, such as the variance of a variable with no cause
    links = [
        e.link if e.link.lower + TIE < value < e.link.upper - TIE else IDENTITY
        for e, value in zip(estimands, values)
    ]
    linked = np.array([link.forward(value) for link, value in zip(links, values)])
    table = wald_table(links, linked, se / slopes_of(links, linked), level, Scaling())
    names = [estimand.name for estimand in estimands]
    columns = {"parameter": names, "term": None, **dict(zip(COLUMNS, table))}
    return pd.DataFrame(columns, index=pd.Index(names, name="name"))
