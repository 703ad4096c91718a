"""Ranking fits by a criterion."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from suite.comparison.options import Options
from suite.fitting.fit import Fit
from suite.numerics.jet import Array


@dataclass(frozen=True)
class Scores:
    """A criterion's `values` on the deviance scale (lower is better, NaN is unranked), in the
    order of the fits, with any further `columns` of the table. `weights` replace Akaike's."""

    values: Array
    columns: Mapping[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    weights: Array | None = None


Criterion = Callable[[list[Fit], Options], Scores]


def _of_each_fit(name: str) -> Criterion:
    def score(fits: list[Fit], options: Options) -> Scores:
        values = np.array([getattr(fit, name) for fit in fits])
        undefined = [fit for fit, value in zip(fits, values) if fit.is_sound and np.isnan(value)]
        notes = (f"{fit.name}: AICc is undefined, as n is at most k + 1." for fit in undefined)
        return Scores(values, notes=tuple(notes))

    return score


CRITERIA: dict[str, Criterion] = {name: _of_each_fit(name) for name in ("aic", "aicc", "bic")}


@np.errstate(all="ignore")
def relative(values: Array) -> dict[str, Array]:
    """delta, weight and evidence ratio. An impossible model has an infinite delta and weight 0."""
    finite = values[np.isfinite(values)]
    delta = values - (finite.min() if len(finite) else 0.0)
    support = np.exp(-delta / 2)
    return {
        "delta": delta,
        "weight": support / (np.nansum(support) or 1.0),
        "evidence_ratio": 1 / support,
    }
