"""The arguments of densities: values that keep their logs, and ways to split them by row."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy import special

from suite.families.links import IDENTITY, LOG, Link
from suite.numerics import Array, Jet, Num
from suite.numerics.jet import Traced, combine
from suite.numerics.stable import LOG_HALF, below, log1mexp, logsumexp, weigh, where

Shape = tuple[int, ...]
_LOG_FACTORIALS = special.gammaln(np.arange(1.0, 4097.0))


class Quantity(NDArrayOperatorsMixin):
    """A parameter behind its link, or a column of data. In arithmetic it acts as its value.

    Rows run along the last axis. What is derived from a column is computed once and kept.
    """

    wraps_number = True

    def __init__(self, eta: Num, link: Link = IDENTITY) -> None:
        self.eta, self.link = eta, link
        self._kept: dict[Hashable, Any] = {}

    @cached_property
    def value(self) -> Num:
        return self.link.inverse(self.eta)

    @cached_property
    def log(self) -> Num:
        return self.link.log(self.eta)

    @cached_property
    def log1m(self) -> Num:
        return self.link.log1m(self.eta)

    @cached_property
    def log_factorial(self) -> Array:
        return log_factorial(self.value)

    def keep[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Num, **_: Any) -> Num:
        if ufunc is np.log:
            return self.log
        return ufunc(*(arg.value if isinstance(arg, Quantity) else arg for arg in args))


class Shares:
    """Probabilities that sum to one, from scores: p_j = exp(score_j - log_total)."""

    def __init__(self, scores: list[Num]) -> None:
        self.scores = scores

    @cached_property
    def log_total(self) -> Num:
        return logsumexp(*self.scores)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, j: int) -> Quantity:
        return Quantity(self.scores[j] - self.log_total, LOG)

    def log_product(self, counts: list[Array], total: Array) -> Num:
        """Σ_j counts_j log p_j, with the normalizer differentiated only once."""
        first, *rest = (weigh(count, score) for count, score in zip(counts, self.scores))
        return sum(rest, first) - self.log_total * total

    def log_mean(self, logs: list[Num]) -> Num:
        """log Σ_j p_j exp(logs_j)."""
        return logsumexp(*(log + score for log, score in zip(logs, self.scores))) - self.log_total

    def logit(self, j: int) -> Num:
        return self.scores[j] - logsumexp(*self.scores[:j], *self.scores[j + 1 :])


class Part:
    """Some of the rows. A mask with a batch axis selects entries, and flattens them."""

    def __init__(self, mask: Array) -> None:
        self.shape = mask.shape
        self.index = np.nonzero(mask)

    def of(self, x: Any) -> Any:
        """These rows of a value, or of every value in a nest of lists and dicts."""
        match x:
            case Quantity():
                return x.keep(self, lambda: Quantity(self.of(x.eta), x.link))
            case Jet():
                return x.map(self.of(x.value), self.of)
            case dict():
                return {name: self.of(item) for name, item in x.items()}
            case list():
                return [self.of(item) for item in x]
            case Shares():
                return Shares(self.of(x.scores))
            case Traced():
                return x.call("take", x, self.index[0])
            case np.ndarray() if x.size > 1 and len(self.shape) > 1:
                return np.broadcast_to(x, self.shape)[self.index]
            case np.ndarray() if x.ndim and x.shape[-1] > 1:
                return x.take(self.index[0], axis=-1)
            case np.ndarray() if len(self.shape) > 1:
                return x.reshape(())
        return x


class Cases:
    """The rows, sorted into cases that each have a formula of their own."""

    def __init__(self, labels: Array) -> None:
        present = np.flatnonzero(np.bincount(np.ravel(labels).astype(np.intp)))
        self.shape = np.shape(labels)
        self.labels = present.tolist()
        self.parts = [Part(labels == label) for label in present] if len(present) > 1 else []

    def apply(self, formula: Callable[..., Num], *args: Any) -> Num:
        """formula(case, *args) on each case's own rows, put back in the rows' order."""
        if not self.parts:
            return formula(self.labels[0], *args)
        pieces = [
            formula(case, *part.of(list(args))) for case, part in zip(self.labels, self.parts)
        ]
        for piece in pieces:
            if isinstance(piece, Traced):
                return piece.call("merge", pieces, [part.index[0] for part in self.parts])
        return combine(pieces, self._merge)

    @cached_property
    def _order(self) -> Array:
        """Where each row stands when the cases are laid end to end."""
        places = np.concatenate([np.ravel_multi_index(p.index, self.shape) for p in self.parts])
        order = np.empty_like(places)
        order[places] = np.arange(len(places))
        return order.reshape(self.shape)

    def _merge(self, pieces: list[Num]) -> Array:
        batch = max((np.shape(piece)[:-1] for piece in pieces), key=lambda s: (len(s), s))
        leading = batch if len(self.shape) == 1 else ()
        laid, at = np.empty((*leading, self._order.size)), 0
        for part, piece in zip(self.parts, pieces):
            laid[..., at : (at := at + len(part.index[0]))] = piece
        return laid.take(self._order, axis=-1)


def log_factorial(counts: Array) -> Array:
    counts = np.asarray(counts)
    if 0 <= counts.min() <= counts.max() < len(_LOG_FACTORIALS):
        return _LOG_FACTORIALS.take(counts.astype(np.intp))
    return special.gammaln(counts + 1)


def log_difference(larger: Num, smaller: Num) -> Num:
    """log(exp(larger) - exp(smaller))."""
    return larger + log1mexp(smaller - larger)


def log_interval(logcdf: Callable, logsf: Callable, lower: Num, upper: Num) -> Num:
    """log P(lower < Y <= upper), subtracting in whichever tail keeps the digits."""
    up_to = logcdf(upper)
    left = below(up_to, LOG_HALF)
    return log_difference(
        where(left, up_to, logsf(lower)), where(left, logcdf(lower), logsf(upper))
    )
