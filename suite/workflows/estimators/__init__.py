"""Rival estimators beside maximum likelihood. Each works on a batch of data sets at once."""

from suite.workflows.estimators.rivals import Estimators, estimators

__all__ = ["Estimators", "estimators"]
