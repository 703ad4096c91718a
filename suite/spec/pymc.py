"""A user's `pm.Model`, or its draws, as a model of a study. PyMC is imported only by the user."""

import pickle
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from suite.data import ReadOptions, load
from suite.errors import InputError, blame, listed
from suite.numerics import Array
from suite.process import quiet
from suite.spec.model import Model

_SINGLE_PRECISION = 1e-7  # relative: observed values may have passed through float32


def is_draws(entry: object) -> bool:
    """Whether it is a DataTree, such as `pm.sample` returns."""
    return isinstance(entry, getattr(sys.modules.get("xarray"), "DataTree", ()))


def is_pymc(entry: object) -> bool:
    """Whether it is a `pm.Model` or its draws."""
    return is_draws(entry) or isinstance(entry, getattr(sys.modules.get("pymc"), "Model", ()))


class Written:
    """A model or its draws, with the `name` and the `values` of its one observed variable.

    A model is copied, so that a later `pm.set_data` cannot change a fit.
    """

    def __init__(self, given: Any) -> None:
        self.given, self.is_draws = given, is_draws(given)
        self.model: Any = None if self.is_draws else _frozen(given)
        observed = _observed_in_draws(given) if self.is_draws else _observed_in_model(self.model)
        if len(observed) != 1:
            found = f"{len(observed)} ({listed(observed)})" if observed else "none"
            raise InputError(
                f"a PyMC model needs exactly one observed variable, and it has {found}. "
                "Give the response to one distribution, as observed=."
            )
        ((self.name, values),) = observed.items()
        self.values: Array = np.atleast_1d(values)

    def __repr__(self) -> str:
        return f"<{'draws of a ' if self.is_draws else ''}PyMC model of {self.name}>"

    def __getstate__(self) -> bytes:
        """A `pm.Model` holds functions that only cloudpickle can send to a worker."""
        import cloudpickle

        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))


def _frozen(model: Any) -> Any:
    from pymc.model.transform.optimization import freeze_dims_and_data

    if model.potentials:
        raise InputError(
            f"it has a Potential ({listed(p.name for p in model.potentials)}), which could be part "
            "of the likelihood or of the prior. Write it as a distribution, such as pm.CustomDist, "
            "pm.Censored or pm.Truncated."
        )
    if any(rv.name.endswith("_unobserved") for rv in model.free_RVs):
        raise InputError(
            "its data have gaps, which PyMC imputes. Build it on the rows that are complete."
        )
    with quiet():
        frozen = freeze_dims_and_data(model)
    names = [rv.name for rv in model.free_RVs]
    frozen.free_RVs.sort(key=lambda rv: names.index(rv.name))  # back in the user's order
    return frozen


def _observed_in_model(model: Any) -> dict[str, Array]:
    from pymc.pytensorf import extract_obs_data

    try:
        return {rv.name: extract_obs_data(model.rvs_to_values[rv]) for rv in model.observed_RVs}
    except TypeError:
        raise InputError(
            "its observed values are computed, or are minibatches. Give observed= the whole column."
        ) from None


def _observed_in_draws(tree: Any) -> dict[str, Array]:
    for group in ("posterior", "observed_data", "log_likelihood"):
        if group not in tree.children:
            raise InputError(
                f"its draws have no {group}. Pass what pm.sample returned, after "
                "pm.compute_log_likelihood(draws)."
            )
    return {str(name): x.values for name, x in tree["observed_data"].data_vars.items()}


def are_equal(observed: Array, column: Array) -> Array:
    return np.isclose(observed, column, _SINGLE_PRECISION, 0)


def adopted(models: Mapping[str, Any], table: Any, read: ReadOptions) -> dict[str, Any]:
    """The `models` and `table` of a study in which each PyMC model has become a `Model`.

    Its response is that of the other models. With no others it is the column that holds its
    observed values, and with no table those values are the data.
    """
    declared = [model for model in models.values() if isinstance(model, Model)]
    responses, models = declared[0].responses if declared else (), dict(models)
    for name in (name for name, entry in models.items() if is_pymc(entry)):
        with blame(f"model {name!r}"):
            written = Written(models[name])
            if table is None and not declared:
                table = _own_table(written)
            responses = responses or _holding(written, table, read)
            models[name] = Model(pymc=written, response=responses)
    return {"models": models, "table": table}


def _own_table(written: Written) -> dict[str, Array]:
    name, values = written.name, written.values
    if values.ndim != 2:
        return {name: values.ravel()}
    return {f"{name}[{j}]": column for j, column in enumerate(values.T)}


def _holding(written: Written, table: Any, read: ReadOptions) -> tuple[str, ...]:
    """The columns that have the observed values, apart from any gaps."""
    data = load(table, options=read)
    names = sorted(data.columns, key=lambda name: name != written.name)
    numeric = {name: data[name] for name in names if not isinstance(data[name], pd.Categorical)}
    whole = {name: column[~np.isnan(column)] for name, column in numeric.items()}

    def find(values: Array) -> str:
        alike = (name for name, column in whole.items() if len(column) == len(values))
        return next((name for name in alike if are_equal(values, whole[name]).all()), "")

    values = written.values
    for columns in ([values.ravel()], values.reshape(len(values), -1).T):
        if all(found := tuple(map(find, columns))):
            return found
    if written.name in data:  # its likelihood will say how they differ
        return (written.name,)
    raise InputError(
        f"no column of the data holds its observed values, {written.name}. Pass the data that it "
        "was built on, or none."
    )
