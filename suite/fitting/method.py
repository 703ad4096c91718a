"""How a fit's errors and intervals are made: the user's choice, and what it takes to honour it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from suite.errors import InputError, blame
from suite.fitting.resample import Replicates, resample
from suite.fitting.sandwich import Clusters, clusters_of, sandwich
from suite.fitting.settings import MOST_REPLICATES, Settings
from suite.numerics.jet import Array

if TYPE_CHECKING:
    from suite.fitting.fit import Fit

REPLICATES = 999
_FEW_CLUSTERS = 30


class Choice(Settings):
    intervals: Literal["wald", "profile", "bootstrap"] | None = Field(
        default=None, description="Use wald, profile or bootstrap"
    )
    errors: Literal["observed", "sandwich"] | None = Field(
        default=None, description="Use observed or sandwich"
    )
    cluster: Any = None

    def settled(self) -> tuple[str, str]:
        """The intervals and the errors. Replicates imply a bootstrap, and clusters a sandwich."""
        intervals = self.intervals or ("wald" if self.bootstrap is None else "bootstrap")
        errors = self.errors or ("observed" if self.cluster is None else "sandwich")
        fewest = math.ceil(2 / (1 - self.level) - 1 - 1e-9)
        if self.bootstrap is not None and intervals != "bootstrap":
            raise InputError(f"{intervals} intervals take no replicates. Leave bootstrap out.")
        if self.bootstrap is not None and self.bootstrap < fewest:
            raise InputError(
                f"{self.bootstrap} replicates cannot give a {100 * self.level:g}% interval. "
                f"Set bootstrap to at least {fewest:,}."
            )
        if self.cluster is not None and errors == "observed":
            raise InputError("clustered errors are sandwich errors. Leave errors or cluster out.")
        if intervals == "profile" and errors == "sandwich":
            raise InputError(
                "profile intervals trust the model, so they cannot follow sandwich or clustered "
                "errors. Use wald or bootstrap intervals."
            )
        return intervals, errors


@dataclass(frozen=True)
class Method:
    """`covariance` is of theta, where it is not the observed information's."""

    intervals: str = "wald"
    errors: str = "observed"
    covariance: Array | None = None
    clusters: Clusters | None = None
    replicates: Replicates | None = None
    seed: int = 0

    @property
    def notes(self) -> list[str]:
        notes, source = [], "data sets drawn from the fit"
        if self.clusters:
            name, _, size = self.clusters
            source = "resamples of whole clusters"
            notes += [f"Errors are sandwich errors, clustered by {name} ({size:,} clusters)."]
            notes += ["With so few clusters they tend to be too small."] * (size < _FEW_CLUSTERS)
        elif self.errors == "sandwich":
            source = "resamples of the rows"
            notes += ["Errors are sandwich errors."]
        if self.intervals == "profile":
            notes += ["Intervals are from the profile likelihood."]
        if self.replicates:
            count = len(self.replicates.theta)
            notes += [f"Intervals are percentiles over {count:,} {source} (seed {self.seed})."]
        return notes

    def to_dict(self) -> dict[str, Any]:
        entry: dict[str, Any] = {"intervals": self.intervals, "errors": self.errors}
        if self.clusters:
            entry |= {"cluster": self.clusters.name, "clusters": self.clusters.size}
        if self.replicates:
            count, failed = len(self.replicates.theta), self.replicates.failed
            entry |= {"replicates": count, "failed": failed, "seed": self.seed}
        return entry


def method_for(fit: Fit, choice: Choice) -> Method:
    """A fit without estimates has nothing to put an interval on, and stays as it is."""
    intervals, errors = choice.settled()
    if (intervals, errors) == ("wald", "observed") or not (fit.is_sound and len(fit.theta)):
        return Method()
    fit.require_maximum("a sandwich error" if intervals == "wald" else f"a {intervals} interval")
    with blame(f"model {fit.name!r}"):
        clusters = None if choice.cluster is None else clusters_of(fit, choice.cluster)
        covariance = sandwich(fit, clusters) if errors == "sandwich" else None
        replicates = None
        if intervals == "bootstrap":
            count = choice.bootstrap or max(REPLICATES, round(10 / (1 - choice.level)) - 1)
            replicates = resample(
                fit, min(count, MOST_REPLICATES), errors == "observed", clusters, choice
            )
    return Method(intervals, errors, covariance, clusters, replicates, choice.seed)
