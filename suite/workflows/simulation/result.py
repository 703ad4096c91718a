"""What a simulation found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suite.errors import InputError, listed, unknown
from suite.inference.entries import Entry, attributes, records
from suite.numerics import Array
from suite.results import Result
from suite.workflows.estimators.quantities import FAILED, STATUSES, Quantities
from suite.workflows.estimators.rivals import MEANINGS, estimated_by
from suite.workflows.simulation import measures
from suite.workflows.simulation.replicates import Batch, Plan
from suite.workflows.simulation.truth import Setting

_ORIGINS = {
    "fitted": "The true values are its estimates from the real data.",
    "fixed": "The true values are its fixed ones, which are set free for refitting.",
    "given": "The true values are those given, and the model's own for any others.",
}


@dataclass(eq=False, repr=False)
class Simulation(Result):
    """`table`, `outcomes`, `selection` and `power` are DataFrames. A column NAME_se is the Monte
    Carlo standard error of NAME."""

    plan: Plan
    setting: Setting
    origin: str
    refused: dict[str, str]
    informations: dict[int, Array]
    batches: dict[int, Batch]

    @property
    def replicates(self) -> int:
        return self.plan.replicates

    @property
    def name(self) -> str:
        return self.plan.truth.name

    @property
    def sizes(self) -> list[int]:
        return list(self.batches)

    @cached_property
    def quantities(self) -> Quantities:
        return Quantities(self.plan.truth.likelihood)

    @cached_property
    def truth(self) -> dict[str, float]:
        quantities = self.quantities
        values = quantities.completed(self.plan.truth.estimates).tolist()
        return {n: x for n, x, out in zip(quantities.names, values, quantities.aliased) if not out}

    @property
    def is_sound(self) -> bool:
        """False only if every replicate of some estimator failed at some size."""
        return bool((self.outcomes[FAILED] < self.replicates).all())

    def _gives(self, estimator: str) -> Array:
        found = (batch.estimates[estimator] for batch in self.batches.values())
        return estimated_by(estimator, self.quantities, found)

    @property
    def failures(self) -> dict[str, str]:
        """For each of the user's estimators that ever failed: how often, and why it first did."""
        told: dict[str, str] = {}
        for n, batch in self.batches.items():
            for name, why in batch.failures.items():
                failed = self.outcomes[FAILED].xs(name, level="estimator").sum()
                total = self.replicates * len(self.sizes)
                first = f"in {failed:,} of {total:,} replicates. The first time, at n = {n:,}"
                told.setdefault(name, f"{name} failed {first}, {why}")
        return told

    @cached_property
    def table(self) -> pd.DataFrame:
        """By parameter, estimator and n: true, used, bias, rmse, variance, the Cramér-Rao bound,
        their ratio, coverage, skewness and (excess) kurtosis."""
        bounds = {
            n: np.transpose(measures.cramer_rao(self.quantities, self.plan.truth.theta, draws))
            for n, draws in self.informations.items()
        }
        gives = {name: self._gives(name) for name in self.plan.estimators}
        rows = [
            {"parameter": parameter, "estimator": name, "n": n}
            | measures.performance(
                batch.estimates[name],
                j,
                self.truth[parameter],
                *bounds[n][j],
                has_intervals=name in MEANINGS,
            )
            for j, parameter in enumerate(self.quantities.names)
            for name in self.plan.estimators
            for n, batch in self.batches.items()
            if gives[name][j]
        ]
        return _indexed(rows, "parameter", "estimator", "n")

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """How many replicates were ok, on a boundary or failed, by estimator and n."""
        rows = [
            {"estimator": name, "n": n}
            | {status: int((batch.estimates[name].status == status).sum()) for status in STATUSES}
            for name in self.plan.estimators
            for n, batch in self.batches.items()
        ]
        return _indexed(rows, "estimator", "n")

    @cached_property
    def selection(self) -> pd.DataFrame:
        """The rate at which each model is picked, by criterion, n and model."""
        rows = [
            row | {"n": n, "is_true": row["model"] == self.name}
            for n, batch in self.batches.items()
            if batch.logliks
            for row in measures.picks(batch.logliks, self.plan, n)
        ]
        return _indexed(sorted(rows, key=lambda row: row["criterion"]), "criterion", "n", "model")

    @cached_property
    def power(self) -> pd.DataFrame:
        """The rate of rejection at 1 - level, by null, alternative, reference and n."""
        rows = []
        for pair in self.setting.pairs:
            own = [
                row | {"n": n}
                for n, batch in self.batches.items()
                for row in measures.rejections(pair, batch, self.plan, n)
            ]
            rows += sorted(own, key=lambda row: pair.references.index(row["reference"]))
        return _indexed(rows, "null", "alternative", "reference", "n")

    def estimates(self, n: int, estimator: str = "ml") -> pd.DataFrame:
        """Every replicate's estimates at one size, with its `status` in the index."""
        if n not in self.batches:
            raise InputError(f"n cannot be {n!r}. The sizes are {self.sizes}.")
        if estimator not in self.plan.estimators:
            raise unknown("estimator", estimator, self.plan.estimators)
        found = self.batches[n].estimates[estimator]
        gives = self._gives(estimator)
        levels = [np.arange(self.replicates), found.status]
        index = pd.MultiIndex.from_arrays(levels, names=["replicate", "status"])
        return pd.DataFrame(found.estimate, index, self.quantities.names).loc[:, gives]

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{self.replicates:,} replicates at each size, from {self.name}, with seed "
            f"{self.plan.seed}. {_ORIGINS[self.origin]}",
            *self.failures.values(),
            *self.setting.notes,
            *self.plan.truth.likelihood.rows.notes,
        ]
        if (self.table["used"] < self.replicates).any():
            notes.append(
                "Where used is less than the replicates, the others failed or had no finite "
                "estimate: they are left out of the moments, and count as misses in coverage."
            )
        if vague := list(self.table.index[self.table["bound"].isna()].unique("parameter")):
            notes.append(
                f"There is too little information about {listed(vague)} to measure a Cramér-Rao "
                "bound: the truth is at or near a point where the model is not identified."
            )
        if self.plan.grow == "trials":
            rows = self.plan.samples[self.sizes[0]].rows
            notes.append(f"Here n is the trials in each of {len(rows):,} rows.")
        elif self.plan.grow == "groups":
            notes.append("Here n is the number of groups, each with the rows of one in the data.")
        elif self.plan.grow == "copies":
            notes.append(
                "All the rows are tied together, so here n counts independent copies of the whole data."
            )
        elif {"berkson", "min-chi-square"} & set(self.plan.estimators):
            notes.append(
                "A larger n adds groups of the same size. Minimum chi-square is consistent only as "
                "the groups themselves grow, so its bias does not vanish here. To see that it does, "
                "grow the trials."
            )
        return notes

    def to_dict(self) -> Entry:
        return {
            **attributes(self, "name", "truth", "sizes"),
            **attributes(self.plan, "grow", "replicates", "seed", "level"),
            "estimates": records(self.table),
            **{key: records(getattr(self, key)) for key in ("outcomes", "selection", "power")},
            **attributes(self, "refused", "notes"),
        }


def _indexed(rows: list[Entry], *keys: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=None if rows else list(keys)).set_index(list(keys))
