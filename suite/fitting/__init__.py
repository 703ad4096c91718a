"""Running a backend, verifying where it stopped, and refitting in batches."""

from suite.fitting.options import Options
from suite.fitting.run import solve
from suite.fitting.solution import Solution
from suite.fitting.verify import Verdict

__all__ = ["Options", "Solution", "Verdict", "solve"]
