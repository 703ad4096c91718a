"""Fits that were made with statsmodels: carrying them over, and accounting for their numbers."""

from suite.io.statsmodels.carry import from_statsmodels, is_statsmodels
from suite.io.statsmodels.check import StatsmodelsCheck, check_statsmodels

__all__ = ["StatsmodelsCheck", "check_statsmodels", "from_statsmodels", "is_statsmodels"]
