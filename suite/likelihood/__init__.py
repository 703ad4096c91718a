"""What every kind of model offers, and what some do. `registry` picks the kind."""

from suite.likelihood.base import Coefficient, Estimand, Likelihood, Objective
from suite.likelihood.capabilities import (
    Batches,
    ExactFit,
    HasCovariance,
    HasEquations,
    HasTerms,
    Predicts,
    PyMCModel,
    RowWise,
    Simulates,
    Subsamples,
    Units,
    refusal,
    require,
)
from suite.likelihood.event import Event
from suite.likelihood.nesting import Candidate, Nesting, Nests

__all__ = [
    "Batches",
    "Candidate",
    "Coefficient",
    "Estimand",
    "Event",
    "ExactFit",
    "HasCovariance",
    "HasEquations",
    "HasTerms",
    "Likelihood",
    "Nesting",
    "Nests",
    "Objective",
    "Predicts",
    "PyMCModel",
    "RowWise",
    "Simulates",
    "Subsamples",
    "Units",
    "refusal",
    "require",
]
