"""A fitted model."""

import dataclasses
import math
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from suite.design import common_rows
from suite.errors import InputError, blame, checks_options
from suite.fitting import CHAINS, DRAWS, Models, Options, Scheduler, Solution, solve
from suite.fitting.targets import Estimands
from suite.inference import (
    adequacy,
    derived,
    handover,
    hazards,
    occasions,
    outcomes,
    predict,
    views,
)
from suite.inference.averaging import Ensemble
from suite.inference.entries import Entry, attributes
from suite.inference.fit_summary import Summary
from suite.inference.information import information
from suite.inference.intervals import Inferred, infer
from suite.inference.method import Choice, Method, method_for
from suite.inference.posterior import Sample, sampled, warned
from suite.inference.quantities import Query
from suite.inference.queries import predictions
from suite.inference.ratios import exponentiated, wald_tests
from suite.inference.sandwich import Cluster
from suite.inference.summaries import Summarized
from suite.inference.to_statsmodels import to_statsmodels
from suite.inference.wald import COLUMNS
from suite.likelihood import Groups, HasEffects, Likelihood, Units, offers
from suite.likelihood.hazards import Relative
from suite.likelihood.posterior import require_mode
from suite.likelihood.registry import bind
from suite.numerics import Array
from suite.priors import objective_of, priors_of
from suite.results import Result
from suite.spec.keywords import takes_model_keys
from suite.spec.study import Study


@dataclass(eq=False, repr=False)
class Fit(Solution, Summarized, Result):
    """A `Solution` with its estimates, intervals and predictions."""

    level: float = 0.95
    _: KW_ONLY
    method: Method = field(default_factory=Method)
    study: Study | None = None  # for columns that the model does not use

    @classmethod
    def of(cls, solution: Solution, level: float) -> Self:
        fields = {f.name: getattr(solution, f.name) for f in dataclasses.fields(Solution)}
        return cls(**fields, level=level, method=Method.default(solution))

    @property
    def log_posterior(self) -> float:
        """loglik plus any log priors."""
        return self.objective.value(self.theta) if self.is_sound else np.nan

    @property
    def aic(self) -> float:
        return self._information("aic")

    @property
    def aicc(self) -> float:
        return self._information("aicc")

    @property
    def bic(self) -> float:
        """NaN under priors, whose width it would ignore although a Bayes factor depends on it."""
        is_offered = self.estimator == "ML" or self.likelihood.data.first_release
        return self._information("bic") if is_offered else math.nan

    def _information(self, name: str) -> float:
        return float(information(name, np.asarray(self.loglik), np.asarray(self.k), self.n))

    @cached_property
    def fit_indices(self) -> dict[str, float]:
        """For a covariance structure: the test against the unrestricted model, and its indices."""
        return self.objective.fit_indices(self.theta, self.loglik) if self.is_sound else {}

    @cached_property
    def standardized(self) -> pd.DataFrame:
        """A covariance structure with every variable scaled to a variance of 1: lavaan's std.all."""
        return adequacy.standardized_table(self, self.theta_covariance, self.level)

    @cached_property
    def measures(self) -> dict[str, float]:
        """Those that apply of deviance, r2, mcfadden, nagelkerke, auc, concordance, r2_marginal,
        r2_conditional and icc."""
        return adequacy.measures_of(self)

    @cached_property
    def chi_square(self) -> dict[str, float]:
        """For known errors or binned counts: the sum of the squared pulls, its df and its p."""
        return adequacy.chi_square_of(self)

    def residuals(self, kind: str = "quantile", seed: int | None = None) -> Any:
        """Each row's "quantile", "pearson", "deviance" or "response" residual, as a Series. All
        but the first are a DataFrame if the response has several columns or levels."""
        return adequacy.residuals_of(self, kind, seed)

    @checks_options
    def goodness(
        self,
        bootstrap: int | None = None,
        *,
        seed: int = 0,
        jobs: int | None = None,
        scheduler: Scheduler = None,
    ) -> adequacy.Goodness:
        """Pearson's `statistic`, with its `p` and `c_hat` from refits to data drawn from the fit."""
        return adequacy.goodness_of(self, Options.among(locals()))

    @property
    def theta_covariance(self) -> Array:
        """The covariance that the standard errors come from."""
        return self.method.covariance_of(self)

    @cached_property
    def inferred(self) -> Inferred:
        self.require_sound()
        return infer(self, Estimands(self.likelihood), self.method, self.level)

    @property
    def estimates(self) -> Array:
        """The estimates in the order of `coefficients`; at a boundary, their limits."""
        if self.method.intervals == "wald":
            return self.inferred.estimate
        return dataclasses.replace(self, method=Method()).estimates  # with no interval to find

    @property
    def intervals_note(self) -> str:
        """How the errors and intervals were made, unless in the default way."""
        return " ".join(self.inferred.notes) if self.is_sound else ""

    def _columns(self) -> Entry:
        estimands = self.likelihood.estimands
        if not self.is_sound:
            return {name: [] for name in ("parameter", "term", *COLUMNS, "statistic", "p")}
        names = {"parameter": [e.parameter for e in estimands], "term": [e.term for e in estimands]}
        return names | self.inferred.columns | wald_tests(self)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """parameter, term, estimate, se, lower, upper, statistic and p, by names such as "mu.dose"."""
        names = [estimand.name for estimand in self.likelihood.estimands if self.is_sound]
        return pd.DataFrame(self._columns(), index=pd.Index(names, name="name"))

    @cached_property
    def exponentiated(self) -> pd.DataFrame:
        """`coefficients`, as ratios where they have a `kind`, such as "odds ratio"."""
        return exponentiated(self)

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """The covariance of the estimates as reported: its diagonal is the square of `se`."""
        jacobian, names = self.inferred.jacobian, self.coefficients.index
        return pd.DataFrame(jacobian @ self.theta_covariance @ jacobian.T, names, names)

    @checks_options
    def with_intervals(
        self,
        intervals: str | None = None,
        *,
        errors: str | None = None,
        cluster: Cluster = None,
        level: float | None = None,
        bootstrap: int | None = None,
        seed: int = 0,
        jobs: int | None = None,
        scheduler: Scheduler = None,
    ) -> Self:
        """The same fit with `intervals` "wald", "profile" or "bootstrap".

        `errors` is "observed" or "sandwich", `cluster` a column or its labels, and `bootstrap`
        the number of replicates.
        """
        level = self.level if level is None else level
        options = Options.among(locals())
        method = method_for(self, self.study, Choice.of(intervals, errors, cluster, options))
        return dataclasses.replace(self, level=options.level, method=method)

    def derive(
        self,
        functions: derived.Wanted,
        intervals: str | None = None,
        *,
        level: float | None = None,
        link: str | None = None,
        **method: Any,
    ) -> derived.Derived:
        """Functions of the coefficients, such as "-Intercept / dose", with errors and intervals.

        Give one, a list, or a dict by name. The intervals are made as this fit's are, unless
        `intervals` or another argument of `with_intervals` says otherwise. A Wald interval stays
        in the function's range; `link`, such as "log" or "logit", names its scale.
        """
        level = self.level if level is None else Options(level=level).level
        own = self.with_intervals(intervals, level=level, **method) if intervals or method else self
        return derived.derive(self, functions, own.method, level, link)

    @property
    def integration(self) -> str:
        """How any random effects are integrated out: exact, quadrature or laplace."""
        likelihood = self.likelihood
        return likelihood.integration.method if isinstance(likelihood, HasEffects) else "exact"

    @cached_property
    def random_effects(self) -> pd.DataFrame:
        """Each group's effects: group, level, parameter, term, and their conditional `mode` and
        standard deviation `sd`, given the estimates."""
        self.require_sound()
        return self.require(HasEffects, "a table of the groups' effects").group_effects(self.theta)

    @cached_property
    def occasions(self) -> pd.DataFrame:
        """For capture histories: phi and p by group and occasion, with Wald intervals."""
        self.require_sound()
        return occasions.table(self, self.theta_covariance, self.level)

    @property
    def pointwise(self) -> pd.Series:
        """Each row's term of `loglik`, with its weight, so that they sum to it. With random
        effects there is a term for each group, at its first row."""
        self.require_sound()
        likelihood = self.require(Units, "a pointwise log-likelihood")
        values = likelihood.pointwise(self.theta) * likelihood.frequencies
        return pd.Series(values, predict.index_of(likelihood.units), name="loglik")

    def predict(
        self,
        data: object = None,
        interval: bool | None = None,
        groups: Groups = "known",
        *,
        parameter: str | None = None,
        quantile: float | None = None,
        survival: float | None = None,
    ) -> pd.DataFrame:
        """The `mean` response and every parameter, for new rows or the fitted ones.

        It describes the population, before censoring and truncation. `interval` adds `se`,
        `lower` and `upper` for the mean. A row stays empty if it has a gap, needs an aliased
        coefficient, or takes a parameter out of its range.

        Random effects are those of the "known" `groups`, and are averaged over for a new one; or
        are all "zero"; or are all integrated over, for their "average". With correlated errors
        and "known", new rows are forecast from the fitted ones, and an interval is of a new value.

        A `parameter`, a `quantile`, or the chance of `survival` past a time, comes in place of the
        mean, as `estimate`, `se`, `lower` and `upper`. It needs only the columns that it uses.
        """
        self.require_sound()
        if isinstance(interval, str):
            raise InputError(
                f"interval is True or False, not {interval!r}. For the spread of new values, "
                "use simulate."
            )
        if (query := Query(parameter, quantile, survival, groups)).asked:
            return predictions(self.ensemble, data, interval is not False, query)
        covariance = self.theta_covariance if interval else None
        if offers(self.likelihood, Relative):
            return hazards.predictions(self, data, covariance, self.level)
        return predict.table(self, data, covariance, self.level, groups)

    @property
    def ensemble(self) -> Ensemble:
        return Ensemble.alone(self)

    def baseline(self, at: object = None) -> pd.DataFrame:
        """A Cox model's survival curve in each stratum, for the reference row or the one `at`."""
        return hazards.baseline(self, at, self.theta_covariance, self.level)

    def proportional_hazards(self) -> pd.DataFrame:
        """For each term of a Cox model, and for all, a test that its effect is constant in time."""
        return hazards.proportional_hazards(self)

    def simulate(self, data: object = None, seed: int | None = None) -> pd.DataFrame:
        """A new response for each row, before censoring and rounding. Groups get new effects."""
        self.require_sound()
        checked = None if seed is None else Options(seed=seed).seed
        return predict.draw(self, data, np.random.default_rng(checked))

    def profile(
        self, name: str | None = None, values: ArrayLike | None = None, points: int = 61
    ) -> views.Profile:
        """The likelihood of one coefficient or expression, maximized over all else."""
        return views.profile(self, name, values, points, self.level)

    def contour(self, a: str, b: str, points: int = 25) -> views.Contour:
        """The likelihood of two coefficients on a grid, maximized over all else."""
        return views.contour(self, a, b, points, self.level)

    def outcome_table(self, values: ArrayLike | None = None) -> outcomes.OutcomeTable:
        """For a discrete model of one parameter: each outcome's probability at each value."""
        return outcomes.outcome_table(self, values, self.level)

    @checks_options
    def sample(
        self,
        *,
        draws: int = DRAWS,
        chains: int = CHAINS,
        level: float | None = None,
        seed: int = 0,
        jobs: int | None = None,
        scheduler: Scheduler = None,
    ) -> Sample:
        """Posterior draws, with credible intervals in `.table`. Default priors fill any gaps."""
        level = self.level if level is None else level
        return warned(sampled(self, Options.among(locals())), stacklevel=3)

    @checks_options
    def to_pymc(self, *, default_priors: bool = True) -> Any:
        """A `pm.Model` of named variables. Without `default_priors`, undeclared ones are flat."""
        return handover.to_pymc(self, default_priors)

    @checks_options
    def to_arviz(
        self,
        *,
        draws: int = DRAWS,
        chains: int = CHAINS,
        seed: int = 0,
        jobs: int | None = None,
        scheduler: Scheduler = None,
    ) -> Any:
        """Posterior draws, replicates of the data and log-likelihoods, as a DataTree for ArviZ."""
        return handover.to_arviz(self, Options.among(locals()))

    def to_statsmodels(self) -> Any:
        """The result of statsmodels' GenericLikelihoodModel."""
        return to_statsmodels(self, self.theta_covariance)

    def portable(self) -> Self:
        return dataclasses.replace(super().portable(), method=Method(), study=None)

    def summary(self) -> Summary:
        """The model and its estimates, to print; and as a dict, its entry of `models` in JSON."""
        columns = self._columns()
        fields = ("name", "backend", "status", "loglik", "k", "aic", "aicc", "bic", "notes")
        entry = attributes(self, *fields)
        entry["coefficients"] = [dict(zip(columns, row)) for row in zip(*columns.values())]
        entry["integration"] = self.integration
        if offers(self.likelihood, HasEffects):
            entry["groups"] = self.likelihood.group_counts
        if self.model.reml:
            entry["reml"] = True
        if self.intervals_note:
            entry |= self.method.to_dict() | {"intervals_note": self.intervals_note}
        entry |= self.scaling.to_dict() if self.is_sound else {}
        if self.fit_indices:
            entry["fit_indices"] = self.fit_indices
        if self.estimator == "MAP":
            priors = priors_of(self.likelihood)
            entry |= {"estimator": "MAP", "priors": priors, "parameters": self.size}
            entry["log_posterior"] = self.log_posterior
        return Summary(self, entry)

    def to_dict(self) -> Entry:
        possible = math.isfinite(self.loglik)
        weight = float(possible) if self.is_sound else None
        models = [self.summary() | {"delta": 0.0 if possible else None, "weight": weight}]
        models[0] |= adequacy.entries_of(self)
        dropped = self.likelihood.rows.dropped
        return {"n": self.n, "dropped": dropped, "level": self.level, "models": models, "tests": []}


def fit_likelihood(name: str, likelihood: Likelihood, options: Options) -> Fit:
    """Fit a bound model, with any priors that it declares."""
    with blame(f"model {name!r}"):
        require_mode(likelihood)
        objective = objective_of(likelihood)
    return Fit.of(solve(name, objective, options.backend), options.level)


def fit_model(study: Study, name: str, options: Options) -> Fit:
    """One model of a study, on the rows that are complete for all."""
    likelihood = bind(name, study.model(name), common_rows(study), options.seed)
    return dataclasses.replace(fit_likelihood(name, likelihood, options), study=study)


@takes_model_keys
def fit(
    model: Models,
    data: object = None,
    *,
    name: str | None = None,
    backend: str = "auto",
    intervals: str | None = None,
    errors: str | None = None,
    cluster: Cluster = None,
    level: float = 0.95,
    bootstrap: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
) -> Fit:
    """Fit one model. Given a study, `name` picks the model, and the rows are the study's.

    See `Fit.with_intervals` for `intervals` and the options after it.
    """
    study = Study.of(model, data)
    options = Options.among(locals())
    choice = Choice.of(intervals, errors, cluster, options)
    is_bare = not isinstance(model, Study) and study.path is None and len(study.models) == 1
    if name is not None and is_bare:
        study = study.replace(models={name: next(iter(study.models.values()))})
    found = fit_model(study, study.chosen(name, "Pick one with name=, or use compare."), options)
    found.method = method_for(found, study, choice)
    return found
