"""The kinds of model. No other module outside `suite.kinds` imports them."""

from pathlib import Path

from suite.design import Rows
from suite.errors import blame
from suite.kinds.correlated.likelihood import CorrelatedLikelihood
from suite.kinds.custom.likelihood import FunctionLikelihood
from suite.kinds.independent.likelihood import IndependentLikelihood
from suite.kinds.mixed.likelihood import MixedLikelihood
from suite.kinds.partial.conditional import ConditionalLikelihood
from suite.kinds.partial.cox import CoxLikelihood
from suite.kinds.pymc.draws import DrawnLikelihood
from suite.kinds.pymc.likelihood import PyMCLikelihood
from suite.kinds.recapture.likelihood import RecaptureLikelihood
from suite.kinds.sem.likelihood import CovarianceLikelihood
from suite.likelihood.base import Likelihood
from suite.numerics.threads import one_blas_thread
from suite.spec.model import Model

# The first kind that claims a model gets it, so the most general one comes last.
KINDS: list[type[Likelihood]] = [
    FunctionLikelihood,
    DrawnLikelihood,
    PyMCLikelihood,
    CoxLikelihood,
    ConditionalLikelihood,
    CorrelatedLikelihood,
    CovarianceLikelihood,
    RecaptureLikelihood,
    MixedLikelihood,
    IndependentLikelihood,
]


def kind_of(model: Model) -> type[Likelihood]:
    return next(kind for kind in KINDS if kind.claims(model))


def bind(name: str, model: Model, rows: Rows, seed: int = 0) -> Likelihood:
    """The model's likelihood on these rows. `seed` is for its random starting points."""
    with blame(f"model {name!r}"), one_blas_thread():
        return model.kind(model.kind.with_files(model, Path()), rows, seed)
