"""Priors, which turn a likelihood into a posterior to maximize or sample."""

from suite.priors.defaults import Defaults, default_priors
from suite.priors.posterior import Posterior, PriorTerm, objective_of, prior_terms, priors_of

__all__ = [
    "Defaults",
    "Posterior",
    "PriorTerm",
    "default_priors",
    "objective_of",
    "prior_terms",
    "priors_of",
]
