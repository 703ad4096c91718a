"""Every model on every backend that can fit it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suite.comparison.options import Options
from suite.fitting.fit import Fit
from suite.fitting.run import able_backends, fit_likelihood
from suite.fitting.verify import TOLERANCE
from suite.likelihood import Rows, bind, common_rows
from suite.numerics.lazy import lazy
from suite.results import Result
from suite.spec.study import Study

MOST_GAP = 0.01  # in standard errors


def crosscheck(models: Any, data: Any = None, **options: Any) -> Crosscheck:
    """Fit each model on each backend, none starting from another's answer."""
    study, settings = Study.of(models, data), Options(**options)
    rows, checks = common_rows(study), {}
    for name, model in study.models.items():
        likelihood = bind(name, model, rows, settings.seed)
        fits = [
            fit_likelihood(name, likelihood, b, level=settings.level)
            for b in able_backends(likelihood)
        ]
        checks[name] = ModelCheck(name, fits)
    return Crosscheck(rows, checks)


@dataclass(eq=False)
class ModelCheck:
    name: str
    fits: list[Fit]

    @lazy
    def reference(self) -> Fit:
        """The first of the fits that reach the highest log-likelihood."""
        top = max((fit.loglik for fit in self.fits if fit.is_sound), default=np.inf)
        return next((fit for fit in self.fits if fit.loglik >= top - TOLERANCE / 10), self.fits[0])

    def gap(self, fit: Fit) -> float:
        """The largest distance of an estimate from the reference's, in standard errors."""
        if not (fit.is_sound and self.reference.is_sound):
            return np.nan
        gaps = (
            np.abs(fit.estimates - self.reference.estimates)
            / self.reference.coefficients["se"].to_numpy()
        )
        return float(gaps[np.isfinite(gaps)].max(initial=0.0))

    def agrees(self, fit: Fit) -> bool:
        level = (
            fit.loglik == self.reference.loglik
            or abs(fit.loglik - self.reference.loglik) <= TOLERANCE
        )
        return bool(level and self.gap(fit) <= MOST_GAP)

    @property
    def agree(self) -> bool:
        return all(map(self.agrees, self.fits))

    @np.errstate(invalid="ignore")
    def entries(self) -> list[dict[str, Any]]:
        return [
            fit.summary()
            | {
                "gap": self.gap(fit),
                "seconds": fit.seconds,
                "verdict": "agrees" if self.agrees(fit) else "DISAGREES",
            }
            for fit in self.fits
        ]


@dataclass(eq=False, repr=False)
class Crosscheck(Result):
    rows: Rows
    models: dict[str, ModelCheck]

    @property
    def agree(self) -> bool:
        return all(check.agree for check in self.models.values())

    @property
    def is_sound(self) -> bool:
        return self.agree

    @lazy
    def table(self) -> pd.DataFrame:
        """status, loglik, gap (in standard errors), seconds and verdict, by model and backend."""
        entries = pd.DataFrame(
            [entry for check in self.models.values() for entry in check.entries()]
        )
        entries = entries.rename(columns={"name": "model"}).set_index(["model", "backend"])
        return entries[["status", "loglik", "gap", "seconds", "verdict"]]

    def to_dict(self) -> dict[str, Any]:
        models = [
            {"name": c.name, "agree": c.agree, "fits": c.entries()} for c in self.models.values()
        ]
        return {
            "agree": self.agree,
            "n": self.rows.n,
            "dropped": self.rows.dropped,
            "models": models,
        }
