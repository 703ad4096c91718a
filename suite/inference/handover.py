"""A fit as the objects of PyMC, ArviZ and statsmodels."""

from typing import Any

import numpy as np

from suite.backends import find_backend
from suite.backends.statsmodels import result_at
from suite.errors import InputError, blame, listed
from suite.fitting import Options, Solution
from suite.inference.posterior import refuse_reml, repeated, rows_for_arviz, sampled, warned
from suite.inference.sampling import _defaults as defaults_of
from suite.likelihood import PyMCModel, Simulates, require
from suite.numerics import Array
from suite.process import quiet

MOST_VARIABLES = 200  # PyMC takes minutes to compile more


def to_pymc(fit: Solution, default_priors: bool) -> Any:
    """A `pm.Model` of named random variables and an observed one."""
    fit.require_sound()
    fit.require(PyMCModel, "to_pymc")
    refuse_reml(fit, "to_pymc")
    if fit.size > MOST_VARIABLES:
        raise InputError(
            f"model {fit.name!r} has {fit.size:,} parameters, and to_pymc takes {MOST_VARIABLES}. "
            "Make a large factor a random effect, or use to_arviz()."
        )
    rows = repeated(fit, fit.require(Simulates, "to_pymc"), "to_pymc")
    defaults = defaults_of(fit)
    with quiet(), blame(f"model {fit.name!r}"):
        from suite.backends.pymc.named import named_model

        return named_model(
            require(rows, PyMCModel, "to_pymc"), defaults if default_priors else None, fit.theta
        )


def to_arviz(fit: Solution, options: Options) -> Any:
    """Posterior draws, with the data, their replicates and their log-likelihoods."""
    rows_for_arviz(fit, options.draws * options.chains)  # to refuse before any sampling
    return warned(sampled(fit, options), stacklevel=4).to_arviz()


def to_statsmodels(fit: Solution, covariance: Array) -> Any:
    """A `GenericLikelihoodModelResults` whose parameters are the coefficients, by name."""
    fit.require_sound()
    if reason := find_backend("statsmodels").refusal(fit.objective):
        raise InputError(f"model {fit.name!r} has no statsmodels result: {reason}. Use to_pymc().")
    if not fit.size:
        raise InputError(f"model {fit.name!r} has no free parameter for statsmodels to report.")
    if involved := [e.name for e in fit.likelihood.estimands if e.involved]:
        raise InputError(
            f"model {fit.name!r} has an alias, so statsmodels would show arbitrary values for "
            f"{listed(involved)}. Remove a redundant term."
        )
    result = result_at(fit.likelihood, fit.theta, covariance)
    if np.isfinite(fit.scaling.df):
        result.use_t, result.df_resid_inference = True, fit.scaling.df
    return result
