"""Bayes factors: the models ranked by their marginal likelihoods."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suite.comparison.criteria.scores import Scores, relative
from suite.errors import InputError, blame
from suite.fitting import Options
from suite.inference.entries import Entry
from suite.inference.evidence import WIDTHS, Evidence, evidence
from suite.inference.fit import Fit
from suite.inference.sampling import sample
from suite.likelihood.posterior import ProperPrior
from suite.numerics.threads import one_blas_thread
from suite.priors.proper import proper_prior
from suite.process import quiet
from suite.results import Result


def marginal_likelihoods(fits: list[Fit], options: Options) -> Scores:
    """-2 times the log evidence, so that the evidence ratio is the Bayes factor."""
    priors = {fit.name: _prior(fit, options.seed) for fit in fits}
    free = [fit for fit in fits if fit.is_sound and fit.size]
    drawn = sample(free, options.draws, options.chains, options.seed, options.workers)
    with quiet(), one_blas_thread():
        sampled = {
            draws.fit.name: evidence(draws, prior, options.seed)
            for draws in drawn
            if (prior := priors[draws.fit.name])
        }
    found = {f.name: sampled.get(f.name) or Evidence.exact(f.loglik) for f in fits if f.is_sound}
    logs, errors = np.full((2, len(fits)), np.nan)
    for at, fit in enumerate(fits):
        if (own := found.get(fit.name)) and not own.doubts:
            logs[at], errors[at] = own.log, own.se
    notes = [
        f"Log evidence is the log marginal likelihood (bridge sampling, seed {options.seed}), and "
        "its se the Monte Carlo error. Delta is twice the log of the Bayes factor."
    ]
    for name, own in found.items():
        notes += [f"{name}: {note}" for note in own.notes]
        if own.doubts:
            notes.append(
                f"{name}: its evidence is UNTRUSTWORTHY, and not ranked: {'; '.join(own.doubts)}. "
                "Use more draws or firmer priors."
            )
    columns = {"log_evidence": logs, "log_evidence_se": errors}
    return Scores(-2 * logs, columns, tuple(notes), details=Evidences(found))


def _prior(fit: Fit, seed: int) -> ProperPrior | None:
    """The model's prior, unless it has no free parameter. What has no evidence is refused."""
    with blame(f"model {fit.name!r}"), quiet():
        if fit.model.reml:
            raise InputError("a Bayes factor needs the full likelihood. Remove reml.")
        if fit.integration == "laplace" and fit.model.integration != "laplace":
            raise InputError(
                "its likelihood is Laplace's approximation, whose error would enter the Bayes "
                "factor unseen. Set integration = 'laplace' to accept that, or write it in PyMC."
            )
        return proper_prior(fit.likelihood, seed) if fit.size else None


@dataclass(eq=False, repr=False)
class Evidences(Result):
    """The diagnostics and the priors behind a ranking by evidence."""

    models: dict[str, Evidence]

    @property
    def table(self) -> pd.DataFrame:
        """log_evidence, se, bayes_factor (of the best model over this one), probability, rhat, ess,
        divergences and trusted, by model."""
        rows = [
            (own.log, own.se, own.rhat, own.ess, own.divergences, not own.doubts)
            for own in self.models.values()
        ]
        columns = ["log_evidence", "se", "rhat", "ess", "divergences", "trusted"]
        table = pd.DataFrame(rows, pd.Index(list(self.models), name="model"), columns)
        ranked = relative(-2 * table["log_evidence"].to_numpy(float))
        table.insert(2, "bayes_factor", ranked["evidence_ratio"])
        table.insert(3, "probability", ranked["weight"])
        return table

    @property
    def by_width(self) -> pd.DataFrame:
        """Each model's log evidence, were all its priors so many times as wide."""
        rows = [own.by_width for own in self.models.values()]
        index = pd.Index(list(self.models), name="model")
        return pd.DataFrame(rows, index, pd.Index(WIDTHS, name="width"), dtype=float)

    @property
    def log_factors(self) -> pd.DataFrame:
        """By width, the log Bayes factor of the model that leads as declared over each other one
        that is ranked, the nearest first."""
        logs = self.by_width
        logs = logs[np.isfinite(logs[1.0])].sort_values(1.0, ascending=False, kind="stable")  # type: ignore[call-overload]
        return logs.iloc[0] - logs.iloc[1:] if len(logs) else logs

    @property
    def leader(self) -> str:
        return str(self.table["log_evidence"].idxmax())

    def to_dict(self) -> Entry:
        summaries = self.table.to_dict("index")
        models = [
            {"name": name, **summaries[name]}
            | {"doubts": own.doubts, "priors": own.priors, "by_width": own.by_width}
            for name, own in self.models.items()
        ]
        return {"widths": list(WIDTHS), "models": models}
