"""Draws that were made already, from which only LOO can be had."""

import itertools
from typing import Any, NoReturn

import numpy as np

from suite.design import Rows
from suite.errors import InputError
from suite.kinds.pymc.observed import Observed
from suite.likelihood import Estimand, Event
from suite.likelihood.posterior import Chains
from suite.numerics import Array
from suite.spec.model import Model
from suite.spec.pymc import Written, is_draws


class DrawnLikelihood(Observed):
    """Theta holds every variable of the posterior, on its own scale."""

    title = "a set of draws from PyMC"
    is_conditional, has_flat_priors = True, False  # nothing in the draws says otherwise

    @classmethod
    def claims(cls, model: Model) -> bool:
        given = model.own_keys.get("pymc")
        return is_draws(given.given if isinstance(given, Written) else given)

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        tree, name = self.written.given, self.written.name
        self.is_discrete = self.written.values.dtype.kind != "f"
        has_labels = not isinstance(self.data[model.responses[0]], np.ndarray)
        self.check_response(self.is_discrete and has_labels)
        self.estimands, columns = [], []
        for variable in tree["posterior"].data_vars.values():
            variable = variable.transpose("chain", "draw", ...)
            labels = itertools.product(*(variable[axis].values for axis in variable.dims[2:]))
            self.estimands += [Estimand(element(variable.name, label)) for label in labels]
            columns.append(variable.values.reshape(*variable.shape[:2], -1))
        theta = np.concatenate(columns, axis=-1, dtype=float)
        stats = tree["sample_stats"] if "sample_stats" in tree.children else {}
        diverging = stats["diverging"].values if "diverging" in stats else np.zeros(theta.shape[:2])
        self.size, self.drawn = theta.shape[-1], Chains(theta, diverging.astype(bool))
        logliks = tree["log_likelihood"].get(name)
        if logliks is None or logliks.transpose("chain", "draw", ...).shape[:2] != theta.shape[:2]:
            raise InputError(
                f"its log_likelihood is not that of {name} at each draw. Make it again with "
                "pm.compute_log_likelihood(draws)."
            )
        self.logliks = logliks.transpose("chain", "draw", ...).values
        self.has_rows = self.logliks[0, 0].size % len(self.data) == 0

    @property
    def event(self) -> Event:
        return Event(self.rows, self.model.responses, not self.is_discrete)

    @property
    def family_name(self) -> str:
        return "draws from PyMC"

    @property
    def lacks_mode(self) -> str:
        return "it is given as draws, which have no maximum"

    @property
    def priors(self) -> dict[str, str]:
        return {}

    def chains(self, *_: Any, **__: Any) -> Chains:
        return self.drawn

    def values(self, theta: Array) -> Array:
        return theta

    def at_draws(self, theta: Array) -> Array:
        by_row = self.logliks.reshape(*theta.shape[:2], len(self.rows.data), -1)
        return by_row[:, :, self.positions].sum(-1)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("draws alone give only loo. Pass the pm.Model itself.")

    starting_points = gradient = pointwise = log_prior = proper_prior = native = _refuse


def element(name: object, label: tuple) -> str:
    """Such as beta[age], or the name alone for a scalar."""
    return f"{name}[{', '.join(map(str, label))}]" if label else str(name)
