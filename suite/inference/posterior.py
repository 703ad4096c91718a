"""A fit's posterior as a result: credible intervals, and the draws for ArviZ."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from suite.errors import InputError, blame, listed
from suite.fitting import Options, Solution
from suite.inference.entries import Entry
from suite.inference.ratios import exponentiated_draws
from suite.inference.replication import PredictiveCheck, replicates
from suite.inference.sampling import Draws, sample
from suite.likelihood import Batches, Simulates, Units, offers
from suite.notation.variables import response_name, variable_name
from suite.numerics import Array
from suite.process import quiet
from suite.results import Result

MOST_CELLS = 250_000_000  # draws times rows
COLUMNS = ("mean", "sd", "lower", "upper", "rhat", "ess")


@dataclass(eq=False, repr=False)
class Sample(Result):
    """Draws from a posterior. Its intervals leave equal tails outside `level`."""

    drawn: Draws
    level: float
    seed: int

    @property
    def fit(self) -> Solution:
        return self.drawn.fit

    @cached_property
    def _estimates(self) -> dict[str, Array]:
        estimands = self.fit.likelihood.estimands
        return {e.name: self.drawn.estimates[e.name] for e in estimands if e.is_estimable}

    @cached_property
    def draws(self) -> pd.DataFrame:
        """A column for each coefficient, by chain and draw."""
        shape = self.drawn.diverging.shape
        index = pd.MultiIndex.from_product(map(range, shape), names=["chain", "draw"])
        return pd.DataFrame({name: x.ravel() for name, x in self._estimates.items()}, index)

    @cached_property
    def table(self) -> pd.DataFrame:
        """mean, sd, lower, upper, rhat and ess (the lesser of bulk and tail), by coefficient."""
        with quiet():
            from arviz_stats.base import array_stats as stats

            tail, rows = (1 - self.level) / 2, {}
            for name, x in self._estimates.items():
                ess = np.minimum(stats.ess(x), stats.ess(x, method="tail", prob=(0.05, 0.95)))
                ends = np.quantile(x, [tail, 1 - tail])
                rows[name] = [x.mean(), x.std(ddof=1), *ends, stats.rhat(x), ess]
        names = pd.Index([e.name for e in self.fit.likelihood.estimands], name="name")
        return pd.DataFrame.from_dict(rows, "index", float, list(COLUMNS)).reindex(names)

    @cached_property
    def exponentiated(self) -> pd.DataFrame:
        """The median as `estimate`, and the interval, as ratios where they have a `kind`."""
        return exponentiated_draws(self)

    @property
    def doubts(self) -> list[str]:
        """Why the draws cannot be trusted; empty if they can."""
        return self.drawn.doubts

    @cached_property
    def check(self) -> PredictiveCheck:
        """The data beside data sets drawn from the posterior."""
        likelihood = self.fit.require(Simulates, "a predictive check")
        with blame(f"model {self.fit.name!r}"):
            return PredictiveCheck.of(likelihood.expanded(), self.drawn.theta, self.seed)

    def to_arviz(self) -> Any:
        """A DataTree, in which a row of weight 3 is three rows. It has a `log_likelihood` if the
        model has independent units, and a `posterior_predictive` if it can draw data."""
        import xarray as xr

        drawn, (chains, draws) = self.drawn, self.drawn.diverging.shape
        rows, axes = rows_for_arviz(self.fit, chains * draws), ["chain", "draw"]
        name = response_name(rows.model.responses)
        coords: Entry = {"chain": range(chains), "draw": range(draws), "row": range(len(rows.data))}
        groups: Entry = {
            "posterior": {variable_name(key): (axes, x) for key, x in self._estimates.items()},
            "sample_stats": {"diverging": (axes, drawn.diverging)},
            "observed_data": {x: (["row"], np.asarray(rows.data[x])) for x in rows.model.responses},
        }
        if offers(rows, Simulates):
            response = rows.response
            observed, dims = response.as_array(rows.outcome), ["row"]
            if observed.ndim > 1:
                dims.append("level" if response.support.levels else "column")
                coords[dims[1]] = response.labels
            new = replicates(rows, drawn.theta.reshape(chains * draws, -1), self.seed)
            predicted = np.reshape(
                list(map(response.as_array, new)), (chains, draws, *observed.shape)
            )
            groups["observed_data"] = {name: (dims, observed)}
            groups["posterior_predictive"] = {name: (axes + dims, predicted)}
        if offers(rows, Units):
            coords[rows.unit_name] = range(len(rows.frequencies))
            groups["log_likelihood"] = {name: ([*axes, rows.unit_name], drawn.pointwise(rows))}
        sets = {key: xr.Dataset(group) for key, group in groups.items()}
        tree = xr.DataTree.from_dict(
            {
                key: own.assign_coords({d: coords[str(d)] for d in own.dims})
                for key, own in sets.items()
            }
        )
        tree.attrs["priors"] = [f"{line['parameter']} ~ {line['prior']}" for line in drawn.priors]
        return tree

    def to_dict(self) -> Entry:
        fit, (chains, draws) = self.fit, self.drawn.diverging.shape
        coefficients = [
            {"parameter": e.parameter, "term": e.term, **row}
            for e, row in zip(fit.likelihood.estimands, self.table.to_dict("records"))
        ]
        entry = {"name": fit.name, "status": fit.status, "intervals": "credible"}
        model: Entry = entry | {"coefficients": coefficients, "priors": self.drawn.priors}
        model |= {"draws": draws, "chains": chains, "seed": self.seed}
        model |= {"divergences": self.drawn.diagnostics.divergences}
        model |= {"trusted": not self.doubts, "doubts": self.doubts}
        dropped = fit.likelihood.rows.dropped
        return {"n": fit.n, "dropped": dropped, "level": self.level, "models": [model]}


def sampled(fit: Solution, options: Options) -> Sample:
    refuse_reml(fit, "a posterior")
    (drawn,) = sample([fit], options.draws, options.chains, options.seed, options.workers)
    return Sample(drawn, options.level, options.seed)


def warned(result: Sample, stacklevel: int) -> Sample:
    """The result, with a warning if it cannot be trusted. The level counts from the caller."""
    if result.doubts:
        message = f"do not trust these draws: {listed(result.doubts)}."
        warnings.warn(message, stacklevel=stacklevel + 1)
    return result


def refuse_reml(fit: Solution, feature: str) -> None:
    if fit.model.reml:
        raise InputError(
            f"model {fit.name!r}: {feature} needs the density of the data, and REML is that of "
            "their contrasts. Remove reml; a posterior allows for the fixed effects in any case."
        )


def rows_for_arviz(fit: Solution, draws: int) -> Batches:
    """The rows, repeated by their weights, if so many draws of each can be held."""
    can_draw = offers(fit.likelihood, Simulates)
    likelihood = fit.require(Simulates, "to_arviz") if can_draw else fit.require(Units, "to_arviz")
    if draws * fit.n * len(fit.model.responses) > MOST_CELLS:
        raise InputError(f"draws × chains × rows is over the limit of {MOST_CELLS:,}. Draw fewer.")
    return repeated(fit, likelihood, "to_arviz")


def repeated[L: Batches](fit: Solution, likelihood: L, feature: str) -> L:
    """With each unit as often as its weight says, since PyMC and ArviZ have no weights."""
    if likelihood.weights is not None and (likelihood.weights % 1).any():
        raise InputError(
            f"model {fit.name!r}: {feature} repeats each row by its weight, so it needs whole "
            "weights. Round them, or use sample()."
        )
    return likelihood.expanded()
