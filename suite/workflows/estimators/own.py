"""Estimators that the user writes: functions from a DataFrame to a dict of estimates."""

import math
import random
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from suite.errors import InputError, listed, shortened, unknown
from suite.numerics import Array
from suite.workflows.estimators.quantities import FAILED, OK, Estimates, Quantities

type Estimator = Callable[[pd.DataFrame], Mapping[str, float]]

_SEEDING = threading.RLock()  # the threads of a Dask worker share the global generators


def apply(
    function: Estimator,
    tables: Callable[[int], pd.DataFrame],
    seeds: Sequence[int],
    quantities: Quantities,
) -> tuple[Estimates, str]:
    """Its estimates on as many data sets as there are `seeds`, and why it first failed, if it did.
    It has no errors or intervals."""
    estimates = np.full((len(seeds), len(quantities.names)), np.nan)
    status, failure = np.full(len(seeds), OK, dtype=object), ""
    with _SEEDING, _random_states_kept():
        for at, seed in enumerate(seeds):
            random.seed(seed)
            np.random.seed(seed)
            try:
                estimates[at] = _checked(_call(function, tables(at)), quantities)
            except InputError as error:
                status[at], failure = FAILED, failure or str(error)
    nothing = np.full_like(estimates, np.nan)
    return Estimates(estimates, nothing, nothing, nothing, status), failure


@contextmanager
def _random_states_kept() -> Iterator[None]:
    """The global generators are seeded for each data set, so that an estimator that draws from
    them does not depend on the workers. The caller gets them back as they were."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _call(function: Estimator, table: pd.DataFrame) -> Any:
    columns = list(table.columns)
    try:
        return function(table)
    except Exception as error:  # one estimator's failure must not cost the others
        said = shortened(str(error).strip().partition("\n")[0]).rstrip(".")
        is_lookup = isinstance(error, KeyError | AttributeError)
        hint = f" Its data has only the models' columns: {listed(columns)}." if is_lookup else ""
        raise InputError(f"it raised {type(error).__name__}: {said}.{hint}") from None


def _checked(returned: Any, quantities: Quantities) -> Array:
    """A value for each quantity, with NaN for those that it leaves out."""
    names = [name for name, out in zip(quantities.names, quantities.aliased) if not out]
    if not isinstance(returned, Mapping | pd.Series) or not len(returned):
        raise InputError(
            f"it returned {shortened(repr(returned), 40)}. Return a dict of estimates, such as "
            f"{{{names[0]!r}: 1.5}}."
        )
    row = np.full(len(quantities.names), np.nan)
    for name, value in returned.items():
        if name not in names:
            raise InputError(f"it returned the {unknown('parameter', name, names)}")
        number = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
        if not (isinstance(number, Real) and math.isfinite(number)):
            shown = number if isinstance(number, Real) else f"a {type(number).__name__}"
            raise InputError(f"it returned {shown} for {name}, which is not a finite number.")
        row[quantities.names.index(name)] = number
    return row
