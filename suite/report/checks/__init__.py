"""The numbers behind the question of whether a model fits at all."""

from suite.report.checks.cases import Cases, cases_of, has_cases
from suite.report.checks.deviance import Deviance, deviance_test
from suite.report.checks.residuals import normal_scores, quantile_residuals

__all__ = [
    "Cases",
    "Deviance",
    "cases_of",
    "deviance_test",
    "has_cases",
    "normal_scores",
    "quantile_residuals",
]
