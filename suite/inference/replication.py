"""Data sets drawn from a posterior, and whether the real one stands out among them (Gelman, Meng
and Stern, 1996)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from suite.errors import InputError
from suite.likelihood import Simulates
from suite.numerics import Array
from suite.response import Outcome

REPLICATES = 500
RARE = 0.01  # in either tail; stricter than usual, as there are several statistics
_STREAM = 2**32  # with the seed, it gives numbers that no chain has used

_STATISTICS: dict[str, Callable[..., Array]] = {
    "mean": np.mean,
    "standard deviation": np.std,
    "minimum": np.min,
    "maximum": np.max,
}


def replicates(likelihood: Simulates, thetas: Array, seed: int) -> Iterator[Outcome]:
    """A data set at each row of `thetas`, recorded as the real one was."""
    rng = np.random.default_rng([seed, _STREAM])
    try:
        yield from (likelihood.simulate(theta, rng) for theta in thetas)
    except InputError:
        raise
    except ValueError as error:  # NumPy's limits, such as a Poisson mean of 1e19
        raise InputError(f"data cannot be drawn from its posterior: {error}.") from None


@dataclass(eq=False, repr=False)
class PredictiveCheck:
    """`observed` has a number for each row, which `subject` names, and `replicated` a line of them
    for each data set. `logliks` (2, data sets) are of the real data and the replicate, both at the
    draw that gave the replicate."""

    subject: str
    observed: Array
    replicated: Array
    logliks: Array

    @classmethod
    def of(cls, likelihood: Simulates, theta: Array, seed: int) -> Self:
        """From some of the draws (chains, draws, size), evenly spaced."""
        every = theta.reshape(-1, theta.shape[-1])
        thetas = every[np.linspace(0, len(every) - 1, min(REPLICATES, len(every))).astype(int)]
        support, name = likelihood.model.support, likelihood.response.name
        is_one = support.single or likelihood.response.is_labelled
        subject = (
            name if is_one else "the row's total" + (" of level numbers" if support.levels else "")
        )

        def by_row(outcome: Outcome) -> Array:
            scores = np.arange(len(outcome.values))[:, None] if support.levels else 1
            return np.nansum(np.multiply(outcome.values, scores), axis=0)

        rows, logliks = [], []
        for at, outcome in zip(thetas, replicates(likelihood, thetas, seed)):
            rows.append(by_row(outcome))
            logliks.append(likelihood.with_outcome(outcome).value(at))
        real = likelihood.evaluate(thetas, 0).value
        return cls(subject, by_row(likelihood.outcome), np.array(rows), np.array([real, logliks]))

    @cached_property
    @np.errstate(all="ignore")
    def table(self) -> pd.DataFrame:
        """By statistic: its `observed` value, the middle 95% of the replicates' (`lower`, `upper`),
        and the share `p` of them that are above it, with ties as halves."""
        every = np.vstack([self.observed, self.replicated])
        found = {name: statistic(every, axis=1) for name, statistic in _STATISTICS.items()}
        found["share of zeros"] = (every == 0).mean(1)
        if np.isin(every, (0, 1)).all():  # the others then say no more
            found = {"mean": found["mean"]}
        pairs = {
            name: (x[0], x[1:]) for name, x in found.items() if not np.allclose(x, x[0], atol=0)
        }
        pairs["log-likelihood"] = tuple(self.logliks)
        rows = {
            name: [np.mean(real), *np.quantile(new, [0.025, 0.975]), _share_above(new, real)]
            for name, (real, new) in pairs.items()
        }
        table = pd.DataFrame.from_dict(rows, "index", columns=["observed", "lower", "upper", "p"])
        return table.rename_axis("statistic")

    @property
    def misfits(self) -> list[str]:
        """The statistics in which the data stand out."""
        return [str(name) for name, p in self.table["p"].items() if min(p, 1 - p) < RARE]

    def __repr__(self) -> str:
        return repr(self.table)


def _share_above(new: Array, real: Array) -> float:
    return float(np.mean(new > real) + np.mean(new == real) / 2)
