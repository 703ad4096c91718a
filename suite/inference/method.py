"""How a fit's errors and intervals are made: the user's choice, and what it takes to honour it."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field

from suite.errors import InputError, blame
from suite.fitting import Options, Solution
from suite.fitting.options import MOST_REPLICATES
from suite.inference.ends import nears_end
from suite.inference.entries import Entry
from suite.inference.resample import Replicates, resample
from suite.inference.sandwich import Cluster, Clusters, clusters_of, sandwich
from suite.likelihood import HasScores, Units, require
from suite.numerics import TIE, Array
from suite.spec.keys import Keys
from suite.spec.study import Study

REPLICATES = 999
_FEW_CLUSTERS = 30


class Choice(Keys):
    """What the user asked for, checked before any work is done."""

    intervals: Literal["wald", "profile", "bootstrap"] = Field(
        description="Use wald, profile or bootstrap"
    )
    errors: Literal["observed", "sandwich"] = Field(description="Use observed or sandwich")
    cluster: Cluster
    options: Options
    is_default: bool

    @classmethod
    def of(
        cls, intervals: str | None, errors: str | None, cluster: Cluster, options: Options
    ) -> Self:
        """The checked choice, in which replicates imply a bootstrap, and clusters a sandwich."""
        replicates, level = options.bootstrap, options.level
        is_default = all(x is None for x in (intervals, errors, cluster, replicates))
        intervals = intervals or ("wald" if replicates is None else "bootstrap")
        errors = errors or ("observed" if cluster is None else "sandwich")
        keys: dict[str, Any] = {"intervals": intervals, "errors": errors}  # checked by pydantic
        choice = cls(**keys, cluster=cluster, options=options, is_default=is_default)
        fewest = math.ceil(2 / (1 - level) - 1 - TIE)
        if replicates is not None and intervals != "bootstrap":
            raise InputError(f"{intervals} intervals take no replicates. Leave bootstrap out.")
        if replicates is not None and replicates < fewest:
            raise InputError(
                f"{replicates} replicates cannot give a {100 * level:g}% interval. "
                f"Set bootstrap to at least {fewest:,}."
            )
        if cluster is not None and errors == "observed":
            raise InputError("clustered errors are sandwich errors. Leave errors or cluster out.")
        if intervals == "profile" and errors == "sandwich":
            raise InputError(
                "profile intervals trust the model, so they cannot follow sandwich or clustered "
                "errors. Use wald or bootstrap intervals."
            )
        return choice


@dataclass(frozen=True)
class Method:
    """`covariance` is of theta, where it is not the observed information's."""

    intervals: str = "wald"
    errors: str = "observed"
    covariance: Array | None = None
    clusters: Clusters | None = None
    replicates: Replicates | None = None
    seed: int = 0
    unit_name: str = "row"
    units: int = 0

    @classmethod
    def default(cls, fit: Solution) -> Self:
        """At a break, on a bound or near an end of the support the likelihood is far from
        quadratic, and Wald intervals fail."""
        is_on_bound = fit.status == "boundary" and fit.likelihood.box.touched(fit.theta).any()
        is_rough = fit.likelihood.has_breaks or (
            is_on_bound and not fit.likelihood.irregularity(fit.theta)
        )
        is_rough = is_rough or nears_end(fit)
        return cls("profile" if is_rough and fit.estimator == "ML" else "wald")

    def covariance_of(self, fit: Solution) -> Array:
        return (
            fit.scaling.covariance(fit.observed_covariance)
            if self.covariance is None
            else self.covariance
        )

    @property
    def notes(self) -> list[str]:
        notes, source = [], "data sets drawn from the fit"
        if self.clusters:
            name, _, size = self.clusters
            source = "resamples of whole clusters"
            notes += [f"Errors are sandwich errors, clustered by {name} ({size:,} clusters)."]
            if size < _FEW_CLUSTERS:
                notes += ["With so few clusters they tend to be too small."]
        elif self.errors == "sandwich":
            source = f"resamples of the {self.unit_name}s"
            by = "" if self.unit_name == "row" else f", by {self.unit_name}"
            notes += [f"Errors are sandwich errors{by}."]
            if by and self.units < _FEW_CLUSTERS:
                notes += [f"With only {self.units} {self.unit_name}s they tend to be too small."]
        if self.intervals == "profile":
            notes += ["Intervals are from the profile likelihood."]
        if self.replicates:
            count = len(self.replicates.theta)
            notes += [f"Intervals are percentiles over {count:,} {source} (seed {self.seed})."]
        return notes

    def to_dict(self) -> Entry:
        entry: Entry = {"intervals": self.intervals, "errors": self.errors}
        if self.clusters:
            entry |= {"cluster": self.clusters.name, "clusters": self.clusters.size}
        if self.replicates:
            count, failed = len(self.replicates.theta), self.replicates.failed
            entry |= {"replicates": count, "failed": failed, "seed": self.seed}
        return entry


def method_for(fit: Solution, study: Study | None, choice: Choice) -> Method:
    """Compute the sandwich or bootstrap that was chosen. `study` has any column of clusters."""
    intervals, errors, options = choice.intervals, choice.errors, choice.options
    if choice.is_default:
        return Method.default(fit)
    if (intervals, errors) == ("wald", "observed") or not (fit.is_sound and fit.size):
        return Method()
    fit.require_maximum("a sandwich error" if intervals == "wald" else f"a {intervals} interval")
    clusters = covariance = replicates = None
    if intervals == "bootstrap" and not fit.model.has_family:  # code cannot draw data, so resample
        fit.require(Units, "a bootstrap")
        errors = "sandwich"
    with blame(f"model {fit.name!r}"):
        if intervals == "profile" and (cause := fit.likelihood.irregularity(fit.theta)):
            raise InputError(f"no profile interval holds, as {cause}. Hold that place with params.")
        if errors == "sandwich":
            units = require(fit.likelihood, HasScores, "a sandwich error")
            clusters = None if choice.cluster is None else clusters_of(units, study, choice.cluster)
            covariance = sandwich(units, fit.theta, fit.observed_covariance, clusters)
        if intervals == "bootstrap":
            count = options.bootstrap or max(REPLICATES, round(10 / (1 - options.level)) - 1)
            count = min(count, MOST_REPLICATES)
            replicates = resample(fit, count, errors == "observed", clusters, options)
    counted = (units.unit_name, len(units.frequencies)) if errors == "sandwich" else ()
    return Method(intervals, errors, covariance, clusters, replicates, options.seed, *counted)
