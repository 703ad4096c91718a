"""Every model on every backend that can fit it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from suite.comparison.entries import Entries
from suite.design import Rows, common_rows
from suite.errors import blame, listed
from suite.families.partial import Partial
from suite.fitting import Options, solve
from suite.fitting.run import able_backends
from suite.inference.entries import Entry, attributes, records
from suite.inference.fit import Fit
from suite.io.statsmodels import StatsmodelsCheck, check_statsmodels
from suite.likelihood import Objective, PyMCModel
from suite.likelihood.posterior import require_mode
from suite.likelihood.registry import bind
from suite.numerics import TOLERANCE
from suite.priors import objective_of
from suite.results import Result
from suite.spec.keywords import takes_model_keys
from suite.spec.study import Study
from suite.workflows.disagreement import Finding, density, examine

_VERDICTS = {
    None: "agrees",
    "density": "DIFFERENT DENSITY",
    "stopped": "STOPPED SHORT",
    "mode": "ANOTHER MODE",
    "failed": "FAILED",
}


@takes_model_keys
def crosscheck(
    models: Any, data: object = None, *, level: float = 0.95, seed: int = 0
) -> Crosscheck | StatsmodelsCheck:
    """Fit each model on each backend, none starting from another's answer.

    Given fitted statsmodels results, it sets their numbers beside ours.
    """
    options = Options.among(locals())
    entries = Entries.of(models, data, compared=False)
    theirs = check_statsmodels(entries.carried, options) if entries.carried else None
    if theirs and len(theirs.models) == len(entries.study.models):
        return theirs
    check = check_study(entries.study, options)
    for name, each in check.models.items():
        entries.require_same_rows(name, each.objective.likelihood)
    return replace(check, statsmodels=theirs)


def check_study(study: Study, options: Options) -> Crosscheck:
    rows, checks = common_rows(study), {}
    for name, model in study.models.items():
        likelihood = bind(name, model, rows, options.seed)
        with blame(f"model {name!r}"):
            require_mode(likelihood)
            objective = objective_of(likelihood)
        checks[name] = _check(name, objective, options.level)
        if objective is not likelihood:
            checks[name].mle = _check(name, likelihood, options.level)
    return Crosscheck(rows, checks)


def _check(name: str, objective: Objective, level: float) -> ModelCheck:
    backends = able_backends(objective) or ["auto"]  # which says why none can fit it
    fits = [
        Fit.of(solve(name, objective, backend, objective.distant_starts), level)
        for backend in backends
    ]
    if any(fit.status == "boundary" for fit in fits):
        # As under `auto`, an exact estimator that lies beyond its link's reach does not apply.
        fits = [fit for fit in fits if fit.is_sound or fit.backend != "closed-form"]
    return ModelCheck(name, objective, fits)


@dataclass(eq=False)
class ModelCheck:
    """For a model with priors, `fits` are MAPs, and `mle` checks the model without them."""

    name: str
    objective: Objective
    fits: list[Fit]
    mle: ModelCheck | None = None

    @cached_property
    def reference(self) -> Fit:
        """The first of the verified fits that climb highest."""
        heights = {fit: self.objective.value(fit.theta) for fit in self.fits if fit.is_sound}
        top = max(heights.values(), default=np.inf)
        return next((f for f in heights if heights[f] >= top - TOLERANCE / 10), self.fits[0])

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return {fit.backend: examine(fit, self.reference, self.objective) for fit in self.fits}

    @cached_property
    def densities(self) -> pd.DataFrame:
        """Each backend's log density (rows) at each one's estimate (columns)."""
        names = [fit.backend for fit in self.fits]
        values = [[density(a, self.objective, b.theta) for b in self.fits] for a in self.fits]
        return pd.DataFrame(values, pd.Index(names, name="density"), pd.Index(names, name="at"))

    @property
    def agree(self) -> bool:
        """Whether all backends agree. It is no fault if only the priors identify the model."""
        mle = self.mle is None or self.mle.agree or not self.mle.reference.is_sound
        return mle and not any(finding.cause for finding in self.findings.values())

    @property
    def density_checked(self) -> bool:
        """Whether a backend computed the density for itself. PyMC does so only for a family that
        names a PyMC distribution; it otherwise traces the declared formula."""
        family = self.objective.model.resolved_family
        likelihood = self.objective.likelihood
        is_built = isinstance(likelihood, PyMCModel) and likelihood.is_built_in_pymc
        is_of_kind = isinstance(family, Partial) or family.support.histories
        in_pymc = is_built and bool(family.pymc or family.pymc_logp or is_of_kind)
        return any(fit.estimate.density and (in_pymc or fit.backend != "pymc") for fit in self.fits)

    @cached_property
    def pull(self) -> pd.DataFrame:
        """mle, its se, map, and the shift between them in standard errors, by coefficient."""
        if self.mle is None or not self.reference.is_sound:
            return pd.DataFrame(columns=["mle", "se", "map", "shift"])
        mode = self.reference.coefficients["estimate"]
        plain = self.mle.reference.coefficients.reindex(mode.index)[["estimate", "se"]]
        table = plain.astype(float).rename(columns={"estimate": "mle"}).assign(map=mode)
        return table.assign(shift=(table["map"] - table["mle"]) / table["se"])

    def entries(self) -> list[Entry]:
        """The JSON entry of each fit, the MAPs before the MLEs."""
        own = []
        for fit, finding in zip(self.fits, self.findings.values()):
            is_partial = finding.cause is None and not self.density_checked
            verdict = "optimizer agrees" if is_partial else _VERDICTS[finding.cause]
            outcome = {"seconds": fit.seconds, "verdict": verdict}
            own.append({"estimator": "MLE"} | fit.summary() | finding._asdict() | outcome)
        return own + (self.mle.entries() if self.mle else [])

    def to_dict(self) -> Entry:
        entry = attributes(self, "name", "agree", "density_checked")
        entry["fits"] = self.entries()[: len(self.fits)]
        entry["densities"] = self.densities.to_dict("index")
        if self.mle:
            entry |= {"mle": self.mle.to_dict(), "pull": records(self.pull)}
        return entry


@dataclass(eq=False, repr=False)
class Crosscheck(Result):
    rows: Rows
    models: dict[str, ModelCheck]
    statsmodels: StatsmodelsCheck | None = None  # of the models that came as its results

    @property
    def agree(self) -> bool:
        return all(check.agree for check in (*self.models.values(), self.statsmodels) if check)

    @property
    def unchecked(self) -> list[str]:
        """The models whose density no backend computed for itself."""
        return [name for name, check in self.models.items() if not check.density_checked]

    @property
    def caveat(self) -> str:
        """The sentence that says so, if there are any."""
        if not self.unchecked:
            return ""
        return (
            f"For {listed(self.unchecked)}, only the optimizers were checked, not the density: "
            "every backend used the same declared formula."
        )

    @property
    def is_sound(self) -> bool:
        return self.agree

    @cached_property
    def table(self) -> pd.DataFrame:
        """estimator, status, loglik, gap (in standard errors), seconds, verdict and reason, by
        model and backend."""
        entries = pd.DataFrame([e for check in self.models.values() for e in check.entries()])
        entries = entries.rename(columns={"name": "model"}).set_index(["model", "backend"])
        return entries[["estimator", "status", "loglik", "gap", "seconds", "verdict", "reason"]]

    def to_dict(self) -> Entry:
        models = [check.to_dict() for check in self.models.values()]
        entry: Entry = {"agree": self.agree, "density_checked": not self.unchecked}
        entry |= {"statsmodels": self.statsmodels.to_dict()} if self.statsmodels else {}
        notes = [self.caveat] if self.caveat else []
        return entry | attributes(self.rows, "n", "dropped") | {"notes": notes, "models": models}
