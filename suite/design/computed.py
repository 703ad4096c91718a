"""The response as the table records it, where that is more than a plain column.

It may be arithmetic such as I(exit - entry), an interval with an empty end, or no trials at all.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from suite.data import Dataset, ReadOptions, load
from suite.numerics import Array
from suite.spec import expression
from suite.spec.model import Model
from suite.spec.responses import computed_columns, read_column


@np.errstate(all="ignore")
def load_for(
    models: Collection[Model],
    table: object,
    required: Collection[str],
    optional: Collection[str],
    options: ReadOptions,
    labels: Iterable[str] = (),
) -> Dataset:
    """As `load`, with the columns that these models compute, unless the table has them already."""
    asked = [*required, *optional]
    trees = {name: tree for name, tree in computed_columns(models).items() if name in asked}
    plain = [name for name in required if name not in trees]
    inputs = expression.symbols(*trees.values())
    data = load(table, plain, [*optional, *trees, *inputs], options, labels)
    for name, tree in trees.items():
        if name in data:
            continue
        if not (absent := [x for x in expression.symbols(tree) if x not in data]):
            data = data.with_columns({name: expression.evaluate(tree, data.numeric) * 1.0})
        elif name in required:
            load(table, absent, options=options)  # refuses them, with the nearest names
    if unasked := set(inputs) - {*asked, *labels}:
        data = replace(
            data, columns={x: own for x, own in data.columns.items() if x not in unasked}
        )
    for model in models:
        data = _with_open_ends(model, data)
    return data


def _with_open_ends(model: Model, data: Dataset) -> Dataset:
    """Under `censor.empty`, an interval with one end is open on the other side."""
    if not (model.censor.empty and model.censor.upper):
        return data
    names = model.responses[0], model.censor.upper
    if not all(name in data for name in names):
        return data
    lower, upper = map(data.numeric, names)
    has_one = np.isnan(lower) != np.isnan(upper)
    lower = np.where(has_one & np.isnan(lower), -np.inf, lower)
    upper = np.where(has_one & np.isnan(upper), np.inf, upper)
    return data.with_columns(dict(zip(names, (lower, upper))))


def has_no_trials(models: Iterable[Model], data: Dataset) -> Array:
    """The rows with 0 successes of 0 trials, which tell none of these models anything."""
    found = np.ones(len(data), dtype=bool)
    for model in models:
        if not isinstance(model.trials, str):
            return np.zeros(len(data), dtype=bool)
        tree = read_column(model.trials)
        columns = [data[name] for name in (model.responses[0], *tree.names())]
        if not all(isinstance(column, np.ndarray) for column in columns):  # the model refuses those
            return np.zeros(len(data), dtype=bool)
        trials = expression.evaluate(tree, data.numeric) if tree.args else columns[1]
        found &= (trials == 0) & (columns[0] == 0)
    return found
