"""What a backend is. It sees only an `Objective`, and `fitting.verify` checks its answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from suite.likelihood import Objective
from suite.numerics import TIE, TOLERANCE, Array
from suite.priors import Posterior


class Estimate(NamedTuple):
    """Where a backend stopped. One with a density of its own gives that as `density`, a function
    of theta. `native` is the library's own model or result, which a pickle leaves out."""

    theta: Array
    density: Callable[[Array], float] | None = None
    native: Any = None

    def __reduce__(self) -> tuple[type, tuple]:
        return Estimate, (self.theta, self.density)


class Backend(ABC):
    name: str
    takes_priors = False

    def refusal(self, objective: Objective) -> str | None:
        """Why this backend cannot fit the model, if it cannot."""
        if isinstance(objective, Posterior) and not self.takes_priors:
            return "it cannot honour priors"
        return None

    @abstractmethod
    def maximize(self, objective: Objective, starts: Array, careful: bool) -> list[Estimate]:
        """The points reached from the rows of `starts`. `careful` asks for the slower, surer
        method, after a quick attempt has been rejected."""


def scipy_settings(objective: Objective, careful: bool) -> tuple[str, dict[str, float]]:
    """SciPy's method and options, for minimizing the negative log-likelihood per row."""
    if careful:
        return "trust-exact", {"gtol": TIE / max(objective.n, 1e3), "maxiter": 500}
    return "BFGS", {"gtol": TOLERANCE / 100, "maxiter": 200 + 20 * objective.size}
