"""Pearson's statistic over histories of detection (MacKenzie and Bailey, 2004)."""

import numpy as np

from suite.errors import InputError
from suite.families.quantity import Part, Quantity
from suite.inference.adequacy.rows import FittedRows
from suite.numerics import Array, batches

MOST_WORK = 100_000_000  # histories × distinct rows × visits, in one statistic


class Histories:
    """Rows form a cohort if they missed the same visits. A history is expected as often as the sum
    of its probabilities over its cohort's rows.

    Rows that share their cohort and covariates are worked out once, on the first of them.
    """

    def __init__(self, rows: FittedRows) -> None:
        self.cohort = np.unique(np.isnan(rows.values), axis=1, return_inverse=True)[1]
        patterns = rows.patterns(self.cohort)
        firsts = np.unique(patterns, return_index=True)[1]
        self.firsts = np.isin(np.arange(rows.count), firsts)
        self.sizes = np.bincount(patterns, rows.weights)
        seen = self._tally(rows)[0]
        if seen.size * len(firsts) > MOST_WORK:
            raise InputError(
                f"its {seen.shape[1]:,} histories of {len(seen)} visits, each at {len(firsts):,} "
                f"distinct rows, are past the limit of {MOST_WORK:,} for their product. Pool "
                "visits, or test a sample of the rows."
            )

    def _tally(self, rows: FittedRows) -> tuple[Array, Array, Array]:
        """The histories that were seen (visits, histories), their cohorts and their counts."""
        bits = np.ascontiguousarray(np.packbits(rows.values > 0, axis=0).T)
        codes = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], return_inverse=True)[1]
        keys = self.cohort * rows.count + codes
        _, firsts, history = np.unique(keys, return_index=True, return_inverse=True)
        return rows.values[:, firsts], self.cohort[firsts], np.bincount(history, rows.weights)

    @np.errstate(all="ignore")
    def __call__(self, rows: FittedRows) -> float:
        seen, cohorts, observed = self._tally(rows)
        params, expected = Part(self.firsts).of(rows.distribution.params), np.empty(len(observed))
        for part in batches(len(observed), len(self.sizes)):
            log = rows.response.law.logpdf([Quantity(x[part, None]) for x in seen], params)
            is_member = cohorts[part, None] == self.cohort[self.firsts]
            expected[part] = np.where(is_member, np.exp(log), 0.0) @ self.sizes
        # A history that was never seen adds its expected count, and all of those add up to n.
        return float(np.sum((observed - expected) ** 2 / expected + (observed - expected)))
