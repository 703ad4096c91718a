"""What a PyMC model and its draws have in common: an observed variable that is the response."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, field_validator
from pydantic.json_schema import SkipJsonSchema

from suite.design import Rows
from suite.errors import InputError, listed
from suite.kinds.chosen import ChosenUnits
from suite.likelihood import HasScores, Units
from suite.likelihood.posterior import HasOwnPriors
from suite.numerics import Array
from suite.numerics.surface import central_differences
from suite.spec.keys import Keys
from suite.spec.model import Model
from suite.spec.pymc import Written, are_equal, is_pymc


class PyMCKeys(Keys):
    pymc: SkipJsonSchema[Any] = Field(None, description="A pm.Model, or its draws")

    @field_validator("pymc")
    @classmethod
    def _written(cls, given: object) -> Written:
        if not (isinstance(given, Written) or is_pymc(given)):
            raise InputError("it takes a pm.Model or its draws, so it is for Python only")
        return given if isinstance(given, Written) else Written(given)


class Observed(HasOwnPriors, ChosenUnits):
    """Its units are the rows at `positions`, if the model gives each row a term of its own."""

    own_keys = PyMCKeys
    families = ()
    has_rows: bool

    @classmethod
    def check(cls, model: Model) -> None:
        if model.priors:
            raise InputError("a PyMC model holds its own priors. Remove the key priors.")

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.written: Written = model.own_keys["pymc"]
        self.positions = np.arange(len(self.data))

    def check_response(self, may_be_codes: bool) -> None:
        """Refuse other observed values than the response's. Those that `may_be_codes` can number
        its labels in any order."""
        data, names, values = self.data, self.model.responses, self.written.values
        subject = f"its observed variable, {self.written.name},"
        if values.size != len(data) * len(names) or (len(names) > 1 and len(values) != len(data)):
            remedy = "Build it on the same data."
            if self.rows.dropped:
                gaps = listed(self.rows.missing)
                remedy = f"Rows were dropped for gaps in {gaps}, so build it without those."
            raise InputError(
                f"{subject} has {values.size:,} values, and the response {listed(names)} has "
                f"{len(data) * len(names):,}. {remedy}"
            )
        for name, observed in zip(names, values.reshape(len(data), -1).T):
            column = data[name]
            if may_be_codes:
                same = pd.factorize(observed)[0] == pd.factorize(column)[0]
            else:
                same = are_equal(observed, data.numeric(name))
            if not same.all():
                row = int(same.argmin())
                raise InputError(
                    f"{subject} is not the response {name!r}: it has {observed[row]:.10g} where "
                    f"{data.where(row)} has {column[row]}. Observe that column as it is, in the "
                    "order of its rows."
                )

    def withholds(self, capability: type) -> tuple[str, str] | None:
        if capability in (Units, HasScores) and not self.has_rows:
            cause = "needs a likelihood for each row, and its observed variable joins the rows"
            return cause, "Use another criterion."
        return None

    @property
    def n(self) -> float:
        return float(self.frequencies.sum(-1).mean())

    def scores(self, theta: Array) -> Array:
        return central_differences(self.pointwise, theta)
