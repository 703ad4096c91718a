"""The derivatives of a likelihood by quadrature, which need no third derivative of a density.

With its nodes held, the likelihood is a finite mixture. So the gradient is the posterior mean of
the score, and the Hessian is the mean curvature plus the score's variance (Louis 1982).

Where the rows pin the effects down, those two are huge and cancel, which quadrature is not exact
enough for. So the nodes are held only relative to the modes, and drift with them.
"""

import functools
import itertools

import numpy as np

from suite.kinds.mixed.gaussian import inner, transposed
from suite.kinds.mixed.modes import slopes_of_modes
from suite.kinds.mixed.nodes import AT_ONCE, Nodes, Placement
from suite.kinds.mixed.part import Part, curvature
from suite.numerics import Array, Jet, batches

_NEGLIGIBLE = 1e-14  # a posterior probability


def derivatives(placement: Placement, posterior: Nodes, order: int) -> tuple[Array, Array]:
    """The gradient and, at order 2, the Hessian."""
    part, (batch, size) = placement.part, placement.coefficients.shape
    etas, units = part.block.etas(placement.coefficients), part.cells.in_units
    scores, means = np.zeros((batch, size, units.count)), _Means(part, batch)
    variance = np.zeros((batch, size, size))
    for at, given, outer in zip(posterior.at.swapaxes(0, 1), posterior.inner, posterior.outer):
        around = units.spread(outer)
        weights = given * around
        kept = np.flatnonzero((weights > _NEGLIGIBLE).any((1, 2)))
        by_cell = np.zeros((batch, size, part.cells.count))
        for some in (kept[s] for s in batches(len(kept), batch * part.rows, AT_ONCE)):
            loglik = placement.loglik(etas, at[:, some], order)
            if weights[some].min() == 0:  # there the derivatives may not be finite
                counts = part.cells.of_rows.spread(weights[some] > 0).reshape(-1, part.rows)
                loglik = loglik.map(0.0, functools.partial(_where, counts))
            pulls = part.pulls(loglik.first, len(some) * batch).reshape(at[:, some].shape)
            own = _scores(placement, loglik, at[:, some], pulls)
            by_cell += np.einsum("nbc,nbkc->bkc", given[some], own)
            if order == 2:
                variance += _squares(own, weights[some]).sum(0)
                means.add(loglik, at[:, some], pulls, weights[some])
        by_unit = units.sum(by_cell)
        scores += by_unit * outer[:, None]
        if order == 2 and not units.is_trivial:  # given the outer node, cells are independent
            variance += _squares(by_unit, outer) - _squares(by_cell, around)
    if order < 2:
        return scores.sum(-1), np.zeros((batch, 0, 0))
    return scores.sum(-1), means.curvature(placement) + variance - scores @ scores.mT


def _where(counts: Array, values: Array) -> Array:
    return np.where(counts, values, 0.0)


def _squares(scores: Array, weights: Array) -> Array:
    """The weighted sum of outer products of (..., B, size, cells)."""
    return scores * weights[..., None, :] @ scores.mT


def _scores(placement: Placement, loglik: Jet, at: Array, pulls: Array) -> Array:
    """Each cell's gradient at each node: (nodes, B, size, cells)."""
    part, (_, count, batch, cells) = placement.part, at.shape
    slopes = transposed(placement.gaussian.root, pulls) - part.cells.shares[:, None] * at
    scores = np.einsum("ekbc,enbc->knbc", placement.drift, slopes)
    for index, (_, places) in enumerate(part.block.columns):
        if index in loglik.first:
            own = part.by_cell(loglik.first[index] * part.dense[index][:, None], count * batch)
            scores[places] += own.reshape(-1, count, batch, cells)
    for place, (j, k) in enumerate(part.effects.entries, part.effects.first):
        scores[place] += pulls[j] * at[k]
    return scores.transpose(1, 2, 0, 3)


class _Means:
    """Posterior means: by row, of the `second` derivatives in the predictors, and of those times
    each u; by cell, of the `pulls` on b, and the curvature `among` the entries of L."""

    def __init__(self, part: Part, batch: int) -> None:
        self.part, self.batch, effects = part, batch, part.effects
        self.second: list[dict[tuple[int, int], Array]] = [{} for _ in range(effects.count + 1)]
        self.pulls = np.zeros((effects.count, batch, part.cells.count))
        self.among = np.zeros((batch, len(effects.entries), len(effects.entries)))

    def add(self, loglik: Jet, at: Array, pulls: Array, weights: Array) -> None:
        part, (rows, columns) = self.part, np.transpose(self.part.effects.entries)
        shape = len(weights), self.batch, part.rows
        for k, (sums, factor) in enumerate(zip(self.second, [weights, *(weights * at)])):
            by_row = part.cells.of_rows.spread(factor)
            for pair in loglik.second or ():
                if not k or set(pair) & set(part.effects.keys):
                    second = np.broadcast_to(
                        curvature(loglik, *pair), (np.prod(shape[:2]), part.rows)
                    )
                    term = np.einsum("nbr,nbr->br", second.reshape(shape), by_row)
                    sums[pair] = sums[pair] + term if pair in sums else term
        self.pulls += np.einsum("enbc,nbc->ebc", pulls, weights)
        information = part.information(loglik, len(weights) * self.batch)
        information = information.reshape(len(at), *at.shape) * weights
        for a, b in itertools.product(range(len(rows)), repeat=2):
            factors = information[rows[a], rows[b]], at[columns[a]], at[columns[b]]
            self.among[:, a, b] -= np.einsum("nbc,nbc,nbc->b", *factors)

    def curvature(self, placement: Placement) -> Array:
        """The mean Hessian of the joint density, along the coefficients and the modes' drift."""
        part, batch, effects = self.part, self.batch, self.part.effects
        plain, *by_effect = (Jet(0.0, {}, second) for second in self.second)
        fixed, free = slice(effects.first), slice(effects.first, effects.size)
        across = [part.fixed_pulls(jet, batch).sum(-1) for jet in by_effect]
        hessian = part.summed(plain, batch, 2).hessian
        hessian[:, free, fixed] = np.transpose(
            [across[k][j] for j, k in effects.entries], (2, 0, 1)
        )
        hessian[:, fixed, free], hessian[:, free, free] = hessian[:, free, fixed].mT, self.among

        root, drift = placement.gaussian.root, placement.drift
        informations = [part.information(jet, batch) for jet in by_effect]
        of_root = np.stack([-informations[k][:, j] for j, k in effects.entries], axis=1)
        changes = np.hstack([part.fixed_pulls(plain, batch), of_root])
        mixed = inner(drift, slopes_of_modes(part, root, changes, self.pulls))
        moves = transposed(root.swapaxes(0, 1), drift)
        of_rows = inner(moves, np.einsum("jkbc,kmbc->jmbc", part.information(plain, batch), moves))
        return (
            hessian + mixed + mixed.mT - of_rows - inner(drift * part.cells.shares[:, None], drift)
        )
