"""Running a backend, verifying where it stopped, and refitting in batches."""

from suite.fitting.options import CHAINS, DRAWS, Models, Options, Scheduler
from suite.fitting.run import solve
from suite.fitting.scaling import Scaling
from suite.fitting.solution import Solution
from suite.fitting.verify import Verdict

__all__ = [
    "CHAINS",
    "DRAWS",
    "Models",
    "Options",
    "Scaling",
    "Scheduler",
    "Solution",
    "Verdict",
    "solve",
]
