"""Each row's share of each risk set, as a matrix P (sets, rows) that is never formed."""

from typing import Protocol

import numpy as np

from suite.kinds.partial.risksets import RiskSets
from suite.numerics import Array

_LEAST_SHARE = 1e-12  # of all the risk, for a set to keep its digits beside the other chains
_MOST_CANCELLED = 1e6  # the risk taken off a cumulative sum, over the risk that remains


class Shares(Protocol):
    log_totals: Array  # of the risk in each set

    def means(self, values: Array) -> Array:
        """P @ values: each set's mean of the rows' values, weighted by their risks."""

    def allot(self, amounts: Array) -> Array:
        """P' @ amounts: what each row gets when each set's amount is shared out."""


def shares_of(sets: RiskSets, log_risks: Array) -> Shares:
    """By cumulative sums, unless those would lose their digits."""
    quick = CumulativeShares(sets, log_risks)
    return quick if quick.is_accurate else TreeShares(sets, log_risks)


class CumulativeShares:
    """Going back in time, a row joins the sum at its exit, and is taken off at a late entry."""

    def __init__(self, sets: RiskSets, log_risks: Array) -> None:
        self.sets, top = sets, log_risks.max()
        self.risks = np.exp(log_risks - top)
        self.totals = self._sums(self.risks)
        self.log_totals = np.log(self.totals) + top

    def _entering(self, values: Array) -> Array:
        sets = self.sets
        return np.bincount(sets.stop[sets.late], values[sets.late], sets.count)

    def _sums(self, values: Array) -> Array:
        steps = self.sets.starting(values)
        if len(self.sets.late):
            steps -= self._entering(values)
        return self.sets.chains.cumulative(steps)

    @property
    def is_accurate(self) -> bool:
        least = _LEAST_SHARE * self.risks.sum()
        if len(self.sets.late):
            least += self.sets.chains.cumulative(self._entering(self.risks)) / _MOST_CANCELLED
        return bool((self.totals > least).all())

    def means(self, values: Array) -> Array:
        return self._sums(self.risks * values) / self.totals

    def allot(self, amounts: Array) -> Array:
        sets = self.sets
        accrued = sets.chains.flipped().cumulative((amounts / self.totals)[::-1])[::-1]
        own = accrued[sets.start]
        own[sets.late] -= accrued[sets.stop[sets.late]]
        return self.risks * own


class TreeShares:
    """A row's share of a node of the tree, times that node's share of a set. Nothing is subtracted
    and every total is a logarithm, so any risks will do, at several times the cost."""

    def __init__(self, sets: RiskSets, log_risks: Array) -> None:
        self.by_node, self.rows, self.by_set, self.nodes = sets.tree
        log_of_node, node_totals = self.by_node.log_shares(log_risks[self.rows])
        log_of_set, self.log_totals = self.by_set.log_shares(node_totals[self.nodes])
        self.of_node, self.of_set = np.exp(log_of_node), np.exp(log_of_set)

    def means(self, values: Array) -> Array:
        by_node = self.by_node.sums(self.of_node * values[self.rows])
        return self.by_set.sums(self.of_set * by_node[self.nodes])

    def allot(self, amounts: Array) -> Array:
        by_node = np.bincount(self.nodes, self.of_set * self.by_set.repeated(amounts))
        return np.bincount(self.rows, self.of_node * self.by_node.repeated(by_node))
