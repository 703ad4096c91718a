"""Which estimators apply to a model, and their estimates side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.errors import InputError, unknown
from suite.families.residuals import berkson, deviation, pearson
from suite.fitting import Models, Options, Scaling
from suite.inference.entries import Entry, attributes, records
from suite.inference.fit import Fit
from suite.inference.fit import fit as fit_one
from suite.inference.wald import COLUMNS
from suite.likelihood import Likelihood
from suite.numerics import Array
from suite.results import Result
from suite.spec.keywords import takes_model_keys
from suite.workflows.estimators import methods
from suite.workflows.estimators.own import Estimator, apply
from suite.workflows.estimators.quantities import BOUNDARY, FAILED, Estimates, Quantities
from suite.workflows.estimators.tables import real_table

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


type Wanted = str | Mapping[str, Estimator] | Iterable[str | Mapping[str, Estimator]] | None


class Chosen(NamedTuple):
    """The `names` of the built-in estimators to use, why others are `refused`, and the user's
    `own`."""

    names: list[str]
    refused: dict[str, str]
    own: dict[str, Estimator]


def applicable(likelihood: Likelihood, wanted: Wanted = None) -> Chosen:
    """Every estimator that applies, or else ML and the `wanted` ones, which must apply."""
    refused = {name: why for name, why_not in _REFUSALS.items() if (why := why_not(likelihood))}
    if wanted is None:
        return Chosen([name for name in MEANINGS if name not in refused], refused, {})
    is_several = isinstance(wanted, Iterable) and not isinstance(wanted, str | Mapping)
    entries: list[Any] = list(wanted) if is_several else [wanted]
    if any(map(callable, entries)):
        raise InputError("an estimator needs a name. Write estimators={'name': function}.")
    names = [str(entry) for entry in entries if not isinstance(entry, Mapping)]
    for name in names:
        if name not in MEANINGS:
            raise unknown("estimator", name, MEANINGS)
        if name in refused:
            raise InputError(f"the estimator {name} does not apply: {refused[name]}. Leave it out.")
    own = {str(k): f for entry in entries if isinstance(entry, Mapping) for k, f in entry.items()}
    for name, function in own.items():
        if name in MEANINGS:
            raise InputError(f"the estimator {name!r} is built in. Give yours another name.")
        if not callable(function):
            raise InputError(
                f"the estimator {name!r} is a {type(function).__name__}. Give a function that "
                "takes the data and returns a dict of estimates."
            )
    return Chosen(list(dict.fromkeys([ML, *names])), {}, own)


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


def estimated_by(name: str, quantities: Quantities, found: Iterable[Estimates]) -> Array:
    """A mask of the quantities that the estimator gives. The user's own gives those for which it
    has `found` any estimate."""
    if name not in MEANINGS:
        return np.isfinite(np.vstack([each.estimate for each in found])).any(0)
    return ~quantities.aliased & (methods.estimated(quantities) if name in _RESIDUALS else True)


@takes_model_keys
def estimators(
    model: Models | Fit,
    data: object = None,
    *,
    name: str | None = None,
    estimators: Wanted = None,
    backend: str = "auto",
    level: float | None = None,
    seed: int = 0,
) -> Estimators:
    """Every estimator that applies to one model. Takes a `Fit`, or what `suite.fit` takes.

    `estimators` chooses those to set beside ML: built-in ones by name, and your own as a dict of
    functions, each of which takes a DataFrame and returns a dict of estimates.
    """
    if not isinstance(model, Fit):
        model = fit_one(model, data, name=name, backend=backend, seed=seed)
    elif data is not None:
        raise InputError("a fit brings its own data. Leave data out, or give its model.")
    fit, level = model, model.level if level is None else Options(level=level).level
    fit.require_ml("a table of estimators")
    if not fit.k:
        raise InputError(f"model {fit.name!r} has nothing to estimate. Free a parameter.")
    names, refused, own = applicable(fit.likelihood, estimators)
    quantities = Quantities(fit.likelihood)
    ml = methods.ml_of_fit(fit, quantities, level)
    found = beside(ml, fit.theta[None], names, fit, fit.likelihood, level)
    failures, seeds = {}, np.random.SeedSequence(Options(seed=seed).seed).generate_state(1).tolist()
    for key, function in own.items():
        found[key], failures[key] = apply(
            function, lambda _: real_table(fit.likelihood), seeds, quantities
        )
    return Estimators(fit, quantities, found, refused, level, failures)


@dataclass(eq=False, repr=False)
class Estimators(Result):
    """`refused` says why each of the other estimators does not apply, and `failures` why any of
    the user's own has no estimate."""

    fit: Fit
    quantities: Quantities
    found: dict[str, Estimates]
    refused: dict[str, str]
    level: float
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def statuses(self) -> dict[str, str]:
        return {name: str(found.status[0]) for name, found in self.found.items()}

    @property
    def is_sound(self) -> bool:
        return FAILED not in self.statuses.values()

    @cached_property
    def table(self) -> pd.DataFrame:
        """estimate, se, lower and upper, by parameter and estimator."""
        gives = {name: estimated_by(name, self.quantities, [x]) for name, x in self.found.items()}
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
        troubles += [f"{name} has no estimate: {why}" for name, why in self.failures.items() if why]
        return [*troubles, *self.fit.notes, *self.fit.likelihood.rows.notes]

    def to_dict(self) -> Entry:
        return {
            **attributes(self.fit, "name", "n"),
            "dropped": self.fit.likelihood.rows.dropped,
            **attributes(self, "level", "statuses"),
            "estimates": records(self.table),
            **attributes(self, "refused", "notes"),
        }
