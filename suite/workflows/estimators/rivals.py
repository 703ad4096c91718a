"""Which estimators apply to a model, and their estimates side by side."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suite.errors import InputError, checks_options, unknown
from suite.families.residuals import berkson, deviation, pearson
from suite.fitting import Models, Options, Scaling
from suite.inference.entries import Entry, attributes, records
from suite.inference.fit import Fit
from suite.inference.fit import fit as fit_one
from suite.inference.wald import COLUMNS
from suite.likelihood import Likelihood
from suite.numerics import Array
from suite.results import Result
from suite.workflows.estimators import methods
from suite.workflows.estimators.quantities import BOUNDARY, FAILED, Estimates, Quantities

ML = "ml"
MEANINGS = {
    ML: "maximum likelihood",
    "least-squares": "the smallest sum of squared distances from the mean",
    "min-chi-square": "the smallest Pearson chi-square",
    "berkson": "Berkson's minimum chi-square on the link's scale, such as his minimum logit",
    "unbiased": "variances and covariances with divisor n - p, for p coefficients in the mean",
}
_REFUSALS = {
    "least-squares": methods.squares_refusal,
    "min-chi-square": methods.chi_square_refusal,
    "berkson": methods.chi_square_refusal,
    "unbiased": methods.divisor_refusal,
}
_RESIDUALS = {"least-squares": deviation, "min-chi-square": pearson, "berkson": berkson}


def applicable(
    likelihood: Likelihood, wanted: str | Iterable[str] | None = None
) -> tuple[list[str], dict[str, str]]:
    """The estimators to use, and why the others do not apply. A `wanted` one must apply."""
    refused = {name: why for name, why_not in _REFUSALS.items() if (why := why_not(likelihood))}
    if wanted is None:
        return [name for name in MEANINGS if name not in refused], refused
    names = [wanted] if isinstance(wanted, str) else list(map(str, wanted))
    for name in names:
        if name not in MEANINGS:
            raise unknown("estimator", name, MEANINGS)
        if name in refused:
            raise InputError(f"the estimator {name} does not apply: {refused[name]}. Leave it out.")
    return list(dict.fromkeys([ML, *names])), {}


def beside(
    ml: Estimates, theta: Array, names: list[str], fit: Fit, batch: Likelihood, level: float
) -> dict[str, Estimates]:
    """Each named estimator on a batch, given what maximum likelihood found."""
    scaling = fit.scaling if batch is fit.likelihood else Scaling.of(batch)
    found = {ML: Quantities(fit.likelihood).scaled(ml, scaling, level)}
    for name in names:
        if name in _RESIDUALS:
            found[name] = methods.minimize(_RESIDUALS[name], fit, batch, theta, level)
        elif name != ML:
            found[name] = methods.rescale(ml, Quantities(fit.likelihood), batch.n, level)
    return found


def estimated_by(name: str, quantities: Quantities) -> Array:
    """A mask of the quantities that the estimator gives."""
    return ~quantities.aliased & (methods.estimated(quantities) if name in _RESIDUALS else True)


@checks_options
def estimators(
    model: Models | Fit,
    data: object = None,
    *,
    name: str | None = None,
    backend: str = "auto",
    level: float | None = None,
    seed: int = 0,
) -> Estimators:
    """Every estimator that applies to one model. Takes a `Fit`, or what `suite.fit` takes."""
    if not isinstance(model, Fit):
        model = fit_one(model, data, name=name, backend=backend, seed=seed)
    elif data is not None:
        raise InputError("a fit brings its own data. Leave data out, or give its model.")
    fit, level = model, model.level if level is None else Options(level=level).level
    fit.require_ml("a table of estimators")
    if not fit.k:
        raise InputError(f"model {fit.name!r} has nothing to estimate. Free a parameter.")
    names, refused = applicable(fit.likelihood)
    quantities = Quantities(fit.likelihood)
    ml = methods.ml_of_fit(fit, quantities, level)
    found = beside(ml, fit.theta[None], names, fit, fit.likelihood, level)
    return Estimators(fit, quantities, found, refused, level)


@dataclass(eq=False, repr=False)
class Estimators(Result):
    """`refused` says why each of the other estimators does not apply."""

    fit: Fit
    quantities: Quantities
    found: dict[str, Estimates]
    refused: dict[str, str]
    level: float

    @property
    def statuses(self) -> dict[str, str]:
        return {name: str(found.status[0]) for name, found in self.found.items()}

    @property
    def is_sound(self) -> bool:
        return FAILED not in self.statuses.values()

    @cached_property
    def table(self) -> pd.DataFrame:
        """estimate, se, lower and upper, by parameter and estimator."""
        gives = {name: estimated_by(name, self.quantities) for name in self.found}
        rows = {
            (parameter, name): [column[0, j] for column in found[:4]]
            for j, parameter in enumerate(self.quantities.names)
            for name, found in self.found.items()
            if gives[name][j]
        }
        index = pd.MultiIndex.from_tuples(rows, names=["parameter", "estimator"])
        return pd.DataFrame(np.array(list(rows.values())), index, list(COLUMNS))

    @property
    def notes(self) -> list[str]:
        fates = {FAILED: "was not found", BOUNDARY: "is at infinity"}
        troubles = [
            f"{name} has no estimate: its minimum {fates[status]}."
            for name, status in self.statuses.items()
            if status in fates and name in _RESIDUALS
        ]
        return [*troubles, *self.fit.notes, *self.fit.likelihood.rows.notes]

    def to_dict(self) -> Entry:
        return {
            **attributes(self.fit, "name", "n"),
            "dropped": self.fit.likelihood.rows.dropped,
            **attributes(self, "level", "statuses"),
            "estimates": records(self.table),
            **attributes(self, "refused", "notes"),
        }
