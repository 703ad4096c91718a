"""What a model of capture histories refuses, before it sees the data and after."""

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.design import refuse_rows
from suite.errors import InputError, listed
from suite.numerics import Array
from suite.spec.model import TIME, Model
from suite.spec.syntax import Node

FEWEST_OCCASIONS = 3


def check_model(model: Model) -> None:
    if len(model.responses) < FEWEST_OCCASIONS:
        raise InputError(
            f"cjs needs at least {FEWEST_OCCASIONS} occasions to tell survival from recapture, and "
            f"response lists {len(model.responses)}. Add occasions, or fit the share of animals "
            "that return with binomial."
        )
    for name, term in model.random_terms:
        raise InputError(f"cjs takes no random effects. Remove {term} from {name}.")
    for name, rule in model.rules.items():
        if isinstance(rule, Node):
            raise InputError(
                f"params.{name}: cjs takes no expression. Give a number, or a predictor '~ x'."
            )
    if TIME in (*model.responses, *model.visits, model.weights):
        raise InputError(f"{TIME!r} is the built-in factor of cjs. Rename your own.")


def check_header(model: Model, data: Dataset) -> None:
    if TIME in model.predictor_columns and TIME in data.header:
        raise InputError(
            f"{TIME!r} is the built-in factor of cjs, and also a column of {data.source}. "
            "Rename that column."
        )


def first_captures(model: Model, data: Dataset) -> Array:
    """The occasion of each animal's first capture, from 0. A faulty history is refused."""
    seen = np.array([data.numeric(name) for name in model.responses])
    for name, column in zip(model.responses, seen):
        remedy = "A history has no gaps. Write 0 if the animal was not caught, or remove the row."
        refuse_rows(data, np.isnan(column), f"the response {name}", None, remedy)
        remedy = "cjs takes 0 or 1. Correct or remove the row."
        refuse_rows(data, (column != 0) & (column != 1), f"the response {name}", column, remedy)
    remedy = "That animal was never caught, and cjs starts from a first capture. Remove the row."
    refuse_rows(data, ~seen.any(0), f"each of {listed(model.responses)}", 0.0, remedy)
    return seen.argmax(0)


def check_visit(data: Dataset, column: str, is_needed: Array) -> None:
    remedy = "The animal was marked by then, so the value is needed. Fill it in, or remove the row."
    refuse_rows(data, is_needed & pd.isna(data[column]), column, None, remedy)
