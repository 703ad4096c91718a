"""A fit as the objects of PyMC and ArviZ."""

from typing import Any

from suite.errors import InputError, blame
from suite.fitting import Options, Solution
from suite.inference.posterior import refuse_reml, repeated, rows_for_arviz, sampled, warned
from suite.inference.sampling import defaults_of
from suite.likelihood import PyMCModel, Simulates, offers, require
from suite.likelihood.posterior import HasOwnPriors
from suite.process import quiet

MOST_VARIABLES = 200  # PyMC takes minutes to compile more


def to_pymc(fit: Solution, default_priors: bool) -> Any:
    """A `pm.Model` of named random variables and an observed one."""
    fit.require_sound()
    if offers(fit.likelihood, HasOwnPriors):
        return fit.likelihood.native(fit.theta)
    fit.require(PyMCModel, "to_pymc")
    refuse_reml(fit, "to_pymc")
    if fit.likelihood.bounded:
        raise InputError(
            f"model {fit.name!r} has bounds, which to_pymc would lose. Write them as Uniform or "
            "TruncatedNormal priors, or use to_arviz()."
        )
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
