"""Binding a model to rows."""

from suite.errors import blame
from suite.likelihood.base import Likelihood
from suite.likelihood.covariance import CovarianceLikelihood
from suite.likelihood.independent import RowLikelihood
from suite.likelihood.rows import Rows, common_rows
from suite.numerics.threads import one_blas_thread
from suite.spec.model import Model

__all__ = ["CovarianceLikelihood", "Likelihood", "RowLikelihood", "Rows", "bind", "common_rows"]


def bind(name: str, model: Model, rows: Rows, seed: int = 0) -> Likelihood:
    with blame(f"model {name!r}"), one_blas_thread():
        return (CovarianceLikelihood if model.covariance else RowLikelihood)(model, rows, seed)
