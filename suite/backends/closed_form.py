"""A kind's own exact estimator."""

import numpy as np

from suite.backends.backend import Backend, Estimate
from suite.likelihood import ExactFit, Objective
from suite.numerics import Array


class ClosedForm(Backend):
    name = "closed-form"

    def refusal(self, objective: Objective) -> str | None:
        exact = isinstance(objective, ExactFit) and objective.has_exact_fit
        return super().refusal(objective) or (None if exact else "it has no exact estimator")

    @np.errstate(all="ignore")
    def maximize(self, objective: Objective, starts: Array, careful: bool) -> list[Estimate]:
        assert isinstance(objective, ExactFit)
        return [Estimate(objective.exact_fit())]
