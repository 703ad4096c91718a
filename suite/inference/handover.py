"""A fit as the objects of PyMC and ArviZ."""

import warnings
from typing import Any

import numpy as np

from suite.errors import InputError, listed
from suite.fitting import Solution
from suite.inference.sampling import sample
from suite.likelihood import PyMCModel, Units
from suite.parallel import Workers
from suite.process import quiet

MOST_CELLS = 250_000_000  # draws times rows


def to_pymc(fit: Solution) -> Any:
    """The `pm.Model` that the pymc backend maximizes, with the estimate as its initial point."""
    fit.require_sound()
    fit.require(PyMCModel, "to_pymc")
    with quiet():
        from suite.backends.pymc.model import build, name_coefficients

        model = build(fit.objective)
        name_coefficients(model, fit.likelihood)
        model.set_initval(model["theta"], fit.theta)
    return model


def to_arviz(fit: Solution, draws: int, chains: int, seed: int, workers: Workers) -> Any:
    """Posterior draws, with a row of weight 3 as three rows of the log-likelihood."""
    for name, value, least in (("draws", draws, 100), ("chains", chains, 2), ("seed", seed, 0)):
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"{name} is {value!r}. Give a whole number from {least}.")
    if draws * chains * fit.n > MOST_CELLS:
        raise InputError(f"draws × chains × rows is over the limit of {MOST_CELLS:,}. Draw fewer.")
    rows = fit.require(Units, "to_arviz").expanded()
    (drawn,) = sample([fit], draws, chains, seed, workers)
    if drawn.doubts:
        warnings.warn(f"do not trust these draws: {listed(drawn.doubts)}.", stacklevel=4)
    tree = drawn.tree(drawn.pointwise(rows))
    tree.attrs["priors"] = [f"{line['parameter']} ~ {line['prior']}" for line in drawn.priors]
    return tree
