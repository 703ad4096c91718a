"""What every kind of model offers, and what some do. `registry` picks the kind."""

from suite.likelihood.base import Coefficient, Estimand, Likelihood, Objective
from suite.likelihood.capabilities import (
    Batches,
    ExactFit,
    HasCovariance,
    HasEquations,
    HasTerms,
    LinearPredictor,
    Predicts,
    PyMCModel,
    RowWise,
    Searches,
    Simulates,
    Subsamples,
    Units,
    refusal,
    require,
    require_kind,
)
from suite.likelihood.event import Event
from suite.likelihood.nesting import Candidate, Nesting, Nests
from suite.likelihood.rivals import DistanceFit, ErrorScale, MinimumDistance, NormalErrors

__all__ = [
    "Batches",
    "Candidate",
    "Coefficient",
    "DistanceFit",
    "ErrorScale",
    "Estimand",
    "Event",
    "ExactFit",
    "HasCovariance",
    "HasEquations",
    "HasTerms",
    "Likelihood",
    "LinearPredictor",
    "MinimumDistance",
    "Nesting",
    "Nests",
    "NormalErrors",
    "Objective",
    "Predicts",
    "PyMCModel",
    "RowWise",
    "Searches",
    "Simulates",
    "Subsamples",
    "Units",
    "refusal",
    "require",
    "require_kind",
]
