"""Averages over models, with errors that include the models' disagreement."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from suite.errors import InputError, blame, unknown
from suite.fitting import Scaling
from suite.inference import quantities
from suite.inference.delta import Estimated
from suite.inference.entries import Entry
from suite.inference.predict import (
    is_forecast,
    mean_interval,
    mean_scale,
    new_rows,
    parameter_of,
    predicting,
    tagged,
)
from suite.inference.quantities import Predictand, Query
from suite.inference.survival import Hazard, SurvivalPast, WithBaseline
from suite.likelihood import Groups, Predicts, offers
from suite.likelihood.hazards import HasHazards
from suite.numerics import Array, Num
from suite.spec.model import Model

if TYPE_CHECKING:
    from suite.inference.fit import Fit

NEGLIGIBLE = 1e-8  # a weight too small to move an average


@np.errstate(all="ignore")
def unconditional(values: Array, variances: Array, weights: Array) -> tuple[Array, Array]:
    """The mean over the first axis and its standard error (Burnham and Anderson 2004, eq. 4)."""
    total = weights.sum(0)
    mean = (weights * values).sum(0) / total
    return mean, np.sqrt((weights * (variances + (values - mean) ** 2)).sum(0) / total)


@np.errstate(divide="ignore")
def average_df(dfs: ArrayLike, weights: ArrayLike) -> Num:
    """The degrees of freedom of an average: the weighted harmonic mean of the models'."""
    return 1 / np.average(1 / np.asarray(dfs), axis=0, weights=np.asarray(weights))


@dataclass(frozen=True)
class Ensemble:
    """Fits with their weights, the heaviest first; or one fit `alone`. Variances are multiplied
    by `inflation`."""

    fits: list[Fit]
    weights: list[float]
    level: float
    inflation: float = 1.0
    is_average: bool = True

    @classmethod
    def of(
        cls, weighted: Iterable[tuple[Fit, float]], level: float, inflation: float = 1.0
    ) -> Self:
        kept = sorted((pair for pair in weighted if pair[1] > NEGLIGIBLE), key=lambda x: -x[1])
        if not kept:
            raise InputError(
                "no model could be ranked, so there is nothing to average. See the notes."
            )
        return cls([fit for fit, _ in kept], [weight for _, weight in kept], level, inflation)

    @classmethod
    def alone(cls, fit: Fit) -> Self:
        fit.require_sound()
        return cls([fit], [1.0], fit.level, is_average=False)

    @property
    def title(self) -> str:
        return "the model average" if self.is_average else self.fits[0].name

    @property
    def notes(self) -> list[str]:
        """How the errors were made, and what undermines them."""
        fit, notes = self.fits[0], []
        if self.is_average:
            notes += [
                "Averaged over the models by their weights. Errors include the disagreement "
                "between them."
            ]
        elif fit.method.errors == "sandwich":
            notes += replace(fit.method, intervals="wald", replicates=None).notes
        if fit.method.errors == "observed" and (c_hat := fit.scaling.c_hat * self.inflation) > 1:
            notes += [f"Errors and intervals are scaled by c-hat, {c_hat:.4g}."]
        if not self.is_average:
            return notes + fit.notes
        return notes + [f"{f.name}: {f.notes[0]}" for f in self.fits if f.status == "boundary"]

    def to_dict(self) -> Entry:
        if not self.is_average:
            return {"model": self.fits[0].name, "level": self.level}
        weights = {fit.name: weight for fit, weight in zip(self.fits, self.weights)}
        return {"weights": weights, "level": self.level}

    def predictands(self, query: Query, feature: str) -> list[Predictand]:
        """What the query asks, under each fit. A model that cannot say refuses the feature."""
        found = [_predictand(fit, query, feature) for fit in self.fits]
        if len(found) > 1 and type(found[0]) is Hazard:
            raise InputError(
                "each model's hazards are relative to a reference row of its own, so they cannot "
                "be averaged. Set survival to a time, or use one model."
            )
        for fit in self.fits[1:] if query.parameter else ():
            if not _mean_the_same(
                parameter_of(query.parameter or ""), fit.model, self.fits[0].model
            ):
                raise InputError(
                    f"{query.parameter} does not mean the same in {self.fits[0].name!r} and "
                    f"{fit.name!r}, so it cannot be averaged. Ask for the mean, or for one model."
                )
        return found

    def each[P: Predictand, T](self, predictands: list[P], work: Callable[[P], T]) -> list[T]:
        """The work under each fit, which takes the blame for a refusal."""
        found = []
        for predictand in predictands:
            with blame(f"model {predictand.fit.name!r}"), np.errstate(all="ignore"):
                found.append(work(predictand))
        return found

    def combined(self, estimates: list[Estimated]) -> Estimated:
        """The average of the fits' estimates, which may lack an axis that others have."""
        if len(estimates) == 1:
            return estimates[0]._replace(se=estimates[0].se * self.inflation**0.5)
        values, errors, dfs = np.split(
            np.array(np.broadcast_arrays(*(x for part in zip(*estimates) for x in part))), 3
        )
        weights = np.reshape(self.weights, (-1, *[1] * (values.ndim - 1)))
        mean, se = unconditional(values, self.inflation * errors**2, weights)
        return Estimated(mean, se, average_df(dfs, self.weights))


def _predictand(fit: Fit, query: Query, feature: str) -> Predictand:
    covariance = fit.theta_covariance
    if offers(fit.likelihood, HasHazards):
        with blame(f"model {fit.name!r}"):
            return _of_hazards(fit, covariance, query)
    fit.require(Predicts, feature)
    own = fit, covariance, predicting(fit, query.groups)
    with blame(f"model {fit.name!r}"), np.errstate(all="ignore"):
        if query.parameter is not None:
            return quantities.Parameter(*own, str(query.parameter))
        if query.quantile is not None and fit.model.support.discrete:
            return quantities.CountQuantile(*own, query)
        if query.quantile is not None:
            return quantities.Quantile(*own, query)
        return quantities.Mean(*own) if query.survival is None else quantities.Survival(*own, query)


def _of_hazards(fit: Fit, covariance: Array, query: Query) -> Predictand:
    if query.survival is not None:
        return SurvivalPast(fit, covariance, query.survival)
    if query.quantile is not None:
        return WithBaseline(fit, covariance, "a quantile")
    if query.parameter not in (None, *fit.model.parameters):
        raise unknown("parameter", str(query.parameter), fit.model.parameters)
    return Hazard(fit, covariance)


def _mean_the_same(parameter: str, one: Model, other: Model) -> bool:
    """Within a family a parameter does. Across families, only one that they declare together."""
    if one.transform != other.transform or (one.zero == "hurdle") != (other.zero == "hurdle"):
        return False
    ours, theirs = (model.resolved_family for model in (one, other))
    if ours.name == theirs.name or parameter == "zi":
        return True
    return parameter in ours.by_name and ours.by_name[parameter] is theirs.by_name.get(parameter)


def averaged_means(
    ensemble: Ensemble, data: object, interval: bool, groups: Groups = "known"
) -> pd.DataFrame:
    """The mean response of each row."""
    fits, weights = ensemble.fits, ensemble.weights
    for fit in fits:
        fit.require(Predicts, "an averaged prediction")
    frames = [fit.predict(data, interval=interval, groups=groups) for fit in fits]
    tags = [name[4:] for name in frames[0] if name == "mean" or name.startswith("mean[")]

    def gathered(stem: str) -> Array:
        columns = [stem + tag for tag in tags]
        if not all(set(columns) <= set(frame) for frame in frames):
            raise InputError("the models predict different things, so they cannot be averaged.")
        return np.array([frame[columns].to_numpy().T for frame in frames])

    means = gathered("mean")
    variances = ensemble.inflation * gathered("se") ** 2 if interval else np.zeros(1)
    mean, se = unconditional(means, variances, np.reshape(weights, (-1, 1, 1)))
    found = {"mean": mean}
    if interval:
        # It is made on the scale of the model that allows the mean the widest range.
        likelihoods = [predicting(fit, groups) for fit in fits]
        rows = new_rows(likelihoods[0], data)[0]
        if len({data is not None and is_forecast(each, rows) for each in likelihoods}) > 1:
            raise InputError(
                "models with correlated errors give the interval of a new value, and the others "
                "that of a mean, so these cannot be averaged. Compare only the first kind, or set "
                "groups to 'zero' for means."
            )
        links = [mean_scale(likelihood, rows)[0] for likelihood in likelihoods]
        widest = max(zip(likelihoods, links), key=lambda pair: (-pair[1].lower, pair[1].upper))[0]
        df = average_df([fit.scaling.df for fit in fits], weights)
        found["se"] = se
        found["lower"], found["upper"] = mean_interval(
            widest, rows, mean, se, Scaling(df=df).critical(ensemble.level)
        )
    return pd.DataFrame(tagged(found, tags), index=frames[0].index)
