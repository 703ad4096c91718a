"""How often each criterion picks each model, and each test rejects."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from suite.comparison.references import chi_square_p, f_test, snapped
from suite.inference.information import PLAIN, information
from suite.numerics import TOLERANCE, Array
from suite.workflows.simulation.measures import rate
from suite.workflows.simulation.replicates import Batch

_RESAMPLES = 100


class Pair(NamedTuple):
    """A test of the study: its `references`, and whether the true model lies in its null."""

    null: str
    alternative: str
    references: tuple[str, ...]
    null_holds: bool


def picks(logliks: Mapping[str, Array], k: Mapping[str, int], n: int) -> Iterator[dict[str, Any]]:
    """A model whose fit failed is not picked, as in a comparison. Ties share the pick."""
    loglik = np.array(list(logliks.values()))
    size = np.array([[k[name]] for name in logliks], dtype=float)
    for criterion in PLAIN:
        scores = np.nan_to_num(information(criterion, loglik, size, n), nan=np.inf, posinf=np.inf)
        best = np.isfinite(scores) & (scores <= scores.min(0) + 4 * TOLERANCE)
        for name, shares in zip(logliks, best / best.sum(0).clip(1)):
            picked, se = rate(shares)
            yield {
                "criterion": criterion,
                "model": name,
                "rate": picked,
                "rate_se": se,
                "failed": int(np.isnan(logliks[name]).sum()),
                "impossible": int((logliks[name] == -np.inf).sum()),
            }


@np.errstate(all="ignore")
def rejections(
    pair: Pair, batch: Batch, k: Mapping[str, int], n: int, alpha: float
) -> Iterator[dict[str, Any]]:
    """Among the replicates in which both models were fitted."""
    statistics = 2 * (batch.logliks[pair.alternative] - batch.logliks[pair.null])
    tested, df = _snapped(statistics), k[pair.alternative] - k[pair.null]
    for reference in pair.references:
        if reference == "bootstrap":
            null = _snapped(batch.null_statistics[pair.null, pair.alternative])
            power, se = _against_bootstrap(tested, null, alpha)
        else:
            p = chi_square_p(tested, df, on_boundary=reference == "mixture")
            if reference == "F":
                p = f_test(tested, df, n, n - k[pair.alternative] + 1)[1]
            power, se = rate((p <= alpha) & (tested > 0))
        yield {
            "null": pair.null,
            "alternative": pair.alternative,
            "reference": reference,
            "df": df,
            "null_holds": pair.null_holds,
            "rate": power,
            "rate_se": se,
            "failed": len(statistics) - len(tested),
        }


def _snapped(statistics: Array) -> Array:
    return snapped(statistics[~np.isnan(statistics)])


def _against_bootstrap(statistics: Array, null: Array, alpha: float) -> tuple[float, float]:
    """The warp-speed bootstrap: the replicates pool one draw each from their fitted nulls.

    The error adds that of the pooled reference, found by resampling it.
    """

    def rejected(reference: Array) -> Array:
        below = np.searchsorted(np.sort(reference), statistics - 2 * TOLERANCE)
        return (len(reference) - below + 1) / (len(reference) + 1) <= alpha + 1e-12

    if not len(statistics) or (len(null) + 1) * (alpha + 1e-12) < 1:
        return math.nan, math.nan
    rng = np.random.default_rng(0)
    others = [rejected(rng.choice(null, len(null))).mean() for _ in range(_RESAMPLES)]
    power, se = rate(rejected(null))
    return power, math.hypot(se, np.std(others))
