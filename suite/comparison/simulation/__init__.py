"""Drawing data from a known truth, to see how estimators, criteria and tests behave."""

from suite.comparison.simulation.result import Simulation
from suite.comparison.simulation.run import simulate

__all__ = ["Simulation", "simulate"]
