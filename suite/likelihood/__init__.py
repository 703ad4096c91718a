"""What every kind of model offers, and what some do. `registry` picks the kind."""

from suite.likelihood.base import Coefficient, Composite, Estimand, Likelihood, Objective
from suite.likelihood.capabilities import (
    Batches,
    ExactFit,
    Generates,
    HasCovariance,
    HasEquations,
    HasRoughSteps,
    HasTerms,
    LinearPredictor,
    Predicts,
    PyMCModel,
    Restricted,
    RowWise,
    Searches,
    Simulates,
    Subsamples,
    Units,
    offers,
    refusal,
    require,
    require_kind,
)
from suite.likelihood.dependence import HasCorrelation, Pairs
from suite.likelihood.effects import Groups, HasEffects, Integration
from suite.likelihood.event import Event
from suite.likelihood.grouped import Grouped
from suite.likelihood.nesting import Candidate, Nesting, Nests
from suite.likelihood.rivals import DistanceFit, ErrorScale, MinimumDistance, NormalErrors

__all__ = [
    "Batches",
    "Candidate",
    "Coefficient",
    "Composite",
    "DistanceFit",
    "ErrorScale",
    "Estimand",
    "Event",
    "ExactFit",
    "Generates",
    "Grouped",
    "Groups",
    "HasCorrelation",
    "HasCovariance",
    "HasEffects",
    "HasEquations",
    "HasRoughSteps",
    "HasTerms",
    "Integration",
    "Likelihood",
    "LinearPredictor",
    "MinimumDistance",
    "Nesting",
    "Nests",
    "NormalErrors",
    "Objective",
    "Pairs",
    "Predicts",
    "PyMCModel",
    "Restricted",
    "RowWise",
    "Searches",
    "Simulates",
    "Subsamples",
    "Units",
    "offers",
    "refusal",
    "require",
    "require_kind",
]
