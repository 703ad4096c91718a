"""The observed variable of a `pm.Model`, from any kind's own density and draws."""

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from suite.families.pymc.custom import Own, axis
from suite.likelihood.base import Likelihood
from suite.likelihood.capabilities import Simulates, Units, offers, require
from suite.notation.variables import response_name
from suite.numerics import Array, Tensor
from suite.response import Outcome


def observe_whole(likelihood: Likelihood, raw: list[Tensor]) -> None:
    """Add it to the model in context, with a log density for each independent unit."""
    whole = _Whole(require(likelihood, Simulates, "to_pymc"))
    values, model = whole.observed, likelihood.model
    labels = {"column": whole.likelihood.response.labels}
    dims = [axis(name, labels.get(name, range(n))) for name, n in zip(whole.dims, values.shape)]
    title = model.resolved_family.name if model.support.columns else "correlated"
    whole.observe(response_name(model.responses), title, [pt.stack(raw)], values, dims, joint=True)


class _Whole(Own):
    """Its one input is the vector of raw coefficients. A value has a line for each unit: a row's
    columns, or a group's rows and then NaN. Where no units are independent it is one line."""

    takes_vectors = True

    def __init__(self, likelihood: Simulates) -> None:
        self.likelihood, self.to_theta = likelihood, np.linalg.inv(likelihood.to_coefficients)
        self.cells: tuple[Array, Array] | None = None
        self.dims: tuple[str, ...] = (
            ("row", "column") if likelihood.model.support.columns else ("row",)
        )
        if len(self.dims) == 1 and offers(likelihood, Units):
            unit = likelihood.unit_of_rows
            self.cells = unit, pd.Series(unit).groupby(unit).cumcount().to_numpy()
            self.dims = likelihood.unit_name, "position"
        self.observed = self._laid_out(self.likelihood.outcome)

    def _laid_out(self, outcome: Outcome) -> Array:
        if self.cells:
            table = np.full(np.max(self.cells, axis=1) + 1, np.nan)
            table[self.cells] = outcome.values[0]
            return table
        return self.likelihood.response.as_array(outcome)

    def _given(self, value: Array) -> Simulates:
        if np.array_equal(value, self.observed, equal_nan=True):
            return self.likelihood
        columns = [value[self.cells]] if self.cells else list(np.atleast_2d(value.T) * 1.0)
        return self.likelihood.with_outcome(Outcome(columns))

    def logpdf(self, value: Array, *inputs: Array) -> Array:
        given, theta = self._given(value), self.to_theta @ inputs[0].ravel()
        total = given.value(theta)
        if np.isfinite(total) and offers(given, Units):
            return given.pointwise(theta)
        return np.full(value.shape[:-1], total)

    def slopes(self, weights: Array, value: Array, *inputs: Array) -> list[Array]:
        given, theta = self._given(value), self.to_theta @ inputs[0].ravel()
        if np.ptp(weights) and offers(given, Units):
            slope = weights @ given.scores(theta)
        else:
            slope = weights.flat[0] * given.evaluate(theta[None], 1).gradient[0]
        return [(slope @ self.to_theta).reshape(inputs[0].shape)]

    def draw(self, rng: np.random.Generator, size: tuple[int, ...], *inputs: Array) -> Array:
        theta = self.to_theta @ inputs[0].ravel()
        if not np.isfinite(self.likelihood.value(theta)):  # such as an improper covariance
            return np.full(self.observed.shape, np.nan)
        return self._laid_out(self.likelihood.simulate(theta, rng))
