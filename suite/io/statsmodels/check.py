"""statsmodels' own llf and AIC beside ours, with each gap between them accounted for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.fitting import Options
from suite.inference.fit import Fit, fit_likelihood
from suite.io.statsmodels.carry import Carried
from suite.numerics import TIE, TOLERANCE, maximize
from suite.numerics.surface import Restricted
from suite.results import Result

MOST_SHORTFALL = 5e-5  # in log-likelihood, which is 0.01 standard errors


class Gap(NamedTuple):
    """What one cause adds to their llf and to their count of parameters."""

    cause: str
    loglik: float
    k: int
    reason: str

    @property
    def aic(self) -> float:
        return 2 * (self.k - self.loglik)


def check_statsmodels(carried: Mapping[str, Carried], options: Options) -> StatsmodelsCheck:
    """Fit each result's model from our own start, and explain the differences."""
    fits = {name: fit_likelihood(name, c.likelihood, options) for name, c in carried.items()}
    return StatsmodelsCheck({name: Audit(carried[name], fit) for name, fit in fits.items()})


@dataclass(eq=False)
class Audit:
    """Each gap is computed from its own cause, so that their sum is a check and not a given."""

    carried: Carried
    fit: Fit

    @property
    def theirs(self) -> dict[str, float]:
        llf, aic = (
            float(self.carried.result.llf),
            float(getattr(self.carried.result, "aic", np.nan)),
        )
        if np.isnan(aic):  # as under REML or a partial likelihood; this is the one it would give
            aic = 2 * (self.fit.k - llf)
        return {"loglik": llf, "k": round(aic / 2 + llf), "aic": aic}

    @cached_property
    def gaps(self) -> list[Gap]:
        found = (*self._in_loglik(), *self._in_count())
        return [gap for gap in found if gap.k or abs(gap.loglik) > TOLERANCE / 10]

    def _in_loglik(self) -> Iterator[Gap]:
        _, reading, likelihood, theta, spread = self.carried
        transform = likelihood.model.transform
        reason = f"llf is the density of {transform}, not of the recorded response."
        yield Gap("jacobian", self.carried.jacobian, 0, reason)
        reason = "With the trials as weights, llf has the wrong binomial coefficients."
        yield Gap("constant", reading.constant, 0, reason)
        reached = likelihood.value(theta)
        if reading.origin == "plug-in":
            line = Restricted(likelihood, theta[None], np.eye(len(theta))[None, :, spread])
            best = float(maximize(line, np.zeros((1, 1))).point.value[0])
            reason = f"llf plugs in a scale of {reading.scale:.6g}, not the one that maximizes it."
            yield Gap("plug-in dispersion", best - reached, 0, reason)
            reached = best
        if self.fit.loglik > reached:
            reason = "Its optimizer stopped below the maximum."
            yield Gap("stopped short", self.fit.loglik - reached, 0, reason)

    def _in_count(self) -> Iterator[Gap]:
        result, reading = self.carried.result, self.carried.reading
        if reading.uncounted and reading.dispersion:
            reason = f"Its AIC does not count {reading.dispersion.name}, which is estimated."
            yield Gap("uncounted dispersion", 0.0, 1, reason)
        if type(result).__name__.startswith(("NegativeBinomial", "Beta")) and not result.k_constant:
            reason = "Without an intercept, its AIC counts one coefficient too few."
            yield Gap("uncounted coefficient", 0.0, 1, reason)

    @property
    def unexplained(self) -> dict[str, float]:
        return {
            key: getattr(self.fit, key) - value - sum(getattr(gap, key) for gap in self.gaps)
            for key, value in self.theirs.items()
        }

    @property
    def verdict(self) -> str:
        if not self.fit.is_sound:
            return "FAILED"
        slack = 4 * TOLERANCE + 2 * TIE * abs(self.fit.loglik)
        if not all(abs(rest) <= slack for rest in self.unexplained.values()):
            return "UNEXPLAINED"
        if any(gap.cause == "stopped short" and gap.loglik > MOST_SHORTFALL for gap in self.gaps):
            return "STOPPED SHORT"
        return "explained" if any(gap.cause != "stopped short" for gap in self.gaps) else "same"

    @property
    def agree(self) -> bool:
        return self.verdict in ("same", "explained")

    @property
    def notes(self) -> list[str]:
        return [*self.carried.reading.notes, *self.fit.notes]


@dataclass(eq=False, repr=False)
class StatsmodelsCheck(Result):
    """They `agree` if every gap is a convention, and statsmodels reached the maximum."""

    models: dict[str, Audit]

    @property
    def agree(self) -> bool:
        return all(audit.agree for audit in self.models.values())

    @property
    def is_sound(self) -> bool:
        return self.agree

    @cached_property
    def table(self) -> pd.DataFrame:
        """Our loglik, k and aic, theirs as statsmodels_loglik and so on, and the verdict."""
        rows = [
            {key: getattr(audit.fit, key) for key in audit.theirs}
            | {f"statsmodels_{key}": value for key, value in audit.theirs.items()}
            | {"verdict": audit.verdict}
            for audit in self.models.values()
        ]
        return pd.DataFrame(rows, index=pd.Index(list(self.models), name="model"))

    def to_dict(self) -> dict[str, Any]:
        models = [
            {
                "name": name,
                "agree": audit.agree,
                "verdict": audit.verdict,
                "fits": [audit.fit.summary()],
                "statsmodels": audit.theirs,
                "gaps": [gap._asdict() | {"aic": gap.aic} for gap in audit.gaps],
                "unexplained": audit.unexplained,
                "notes": audit.notes,
            }
            for name, audit in self.models.items()
        ]
        return {"agree": self.agree, "models": models}
