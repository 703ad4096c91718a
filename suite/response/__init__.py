"""The response as it was recorded: its labels, censoring, transform and fitted distribution."""

from suite.response.distribution import Distribution
from suite.response.outcome import Observed, Outcome
from suite.response.reading import Response

__all__ = ["Distribution", "Observed", "Outcome", "Response"]
