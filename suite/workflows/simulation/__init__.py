"""Drawing data from a known truth, to see how estimators, criteria and tests behave."""

from suite.workflows.simulation.result import Simulation
from suite.workflows.simulation.run import simulate

__all__ = ["Simulation", "simulate"]
