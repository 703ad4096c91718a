"""The sample sizes, the rows that make up each, and the limits on the work."""

from collections.abc import Iterable
from itertools import islice
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np

from suite.errors import InputError, unknown
from suite.fitting import Solution
from suite.likelihood import Generates, HasTerms
from suite.numerics import TIE, Array

FEWEST_REPLICATES, MOST_REPLICATES = 10, 1_000_000
MOST_SIZES, MOST_ROWS = 20, 1_000_000
MOST_FITTED_VALUES = 2_000_000_000  # replicates x the sum of the sizes x columns x models
MOST_ESTIMATES = 10_000_000  # replicates x sizes x parameters x estimators
MOST_SINGLE_FITS = 100_000  # replicates x sizes x models that may have several maxima
TRIALS = [10, 40, 160, 640]
ATTEMPTS = 50  # to draw a design that identifies the models


def rows_of(fit: Solution) -> Generates:
    """The fit's likelihood, which must have independent rows or groups to be resized."""
    return fit.require(Generates, "a simulation")


class Sample(NamedTuple):
    """The positions of the rows at one sample size, and any number of trials to give each. Rows
    of different `copies` are in different groups."""

    rows: Array
    copies: Array
    trials: int | None = None

    def of(self, fit: Solution) -> Generates:
        """The same model, in the same coordinates, on these rows."""
        sized = rows_of(fit).resampled(self.rows, self.copies)
        return sized.with_trials(self.trials) if self.trials else sized

    def repeated(self, times: int) -> Self:
        copies = self.copies + (self.copies.max() + 1) * np.arange(times)[:, None]
        return self._replace(rows=np.tile(self.rows, times), copies=copies.ravel())


class Wanted(NamedTuple):
    """What the user asked for; None leaves it to the model."""

    sizes: list[int] | None
    replicates: int | None
    grow: str

    @classmethod
    def checked(cls, sizes: int | Iterable[int] | None, replicates: int | None, grow: str) -> Self:
        """The user's sizes and replicates, checked before any data is read."""
        if grow not in ("rows", "trials"):
            raise unknown("way to grow", str(grow), ["rows", "trials"])
        sizes = None if sizes is None else _checked_sizes(sizes)
        if replicates is not None:
            if not _is_whole(replicates, FEWEST_REPLICATES, MOST_REPLICATES):
                raise InputError(
                    f"replicates cannot be {replicates!r}. Give a whole number from "
                    f"{FEWEST_REPLICATES} to the limit of {MOST_REPLICATES:,}."
                )
            replicates = int(replicates)
        if sizes and replicates and grow == "rows":
            check_work(replicates, sizes)
        return cls(sizes, replicates, grow)


def _checked_sizes(sizes: int | Iterable[int]) -> list[int]:
    several = sizes if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    listed = list(islice(several, MOST_SIZES + 1))
    if not 1 <= len(listed) <= MOST_SIZES:
        raise InputError(f"sizes must hold from 1 sample size to the limit of {MOST_SIZES}.")
    for size in listed:
        if not _is_whole(size, 1, MOST_ROWS):
            raise InputError(
                f"a size cannot be {size!r}. Give whole numbers from 1 to the limit of {MOST_ROWS:,}."
            )
    return sorted(set(map(int, listed)))


def _is_whole(x: object, least: int, most: int) -> bool:
    return isinstance(x, Integral) and not isinstance(x, bool) and least <= int(x) <= most


def check_work(
    replicates: int, sizes: list[int], columns: int = 1, estimates: int = 1, slow: int = 0
) -> None:
    """Refuse too much work. `columns` counts the response's once for each model fitted."""
    for what, amount, limit in (
        ("values to fit", replicates * sum(sizes) * columns, MOST_FITTED_VALUES),
        ("estimates to keep", replicates * len(sizes) * estimates, MOST_ESTIMATES),
        ("searches among several maxima", replicates * len(sizes) * slow, MOST_SINGLE_FITS),
    ):
        if amount > limit:
            raise InputError(
                f"that is {amount:,} {what}, above the limit of {limit:,}. "
                "Use fewer replicates, or fewer or smaller sizes."
            )


def default_sizes(likelihoods: list[Generates]) -> list[int]:
    """Sizes from ten rows a parameter, or whole copies of a small design, growing fourfold."""
    first, n = 10 * max(each.size for each in likelihoods), int(likelihoods[0].n) or 1
    if n <= 2 * first:
        first = n * max(1, round(first / n))
    while first < n and design_rows(likelihoods, first) is None:
        first = min(2 * first, n)
    return [first * 4**step for step in range(4 if first <= 20 else 3)]


def design_rows(likelihoods: list[Generates], size: int) -> Array | None:
    """The positions of `size` rows that stand for the data, or None if none identify the models.

    A systematic sample, with like rows side by side, takes each kind in proportion to its weight.
    So groups stay balanced, and a multiple of n is exactly that many copies of the design.
    """
    count, weights = len(likelihoods[0].data), row_weights(likelihoods[0])
    rng, kinds = np.random.default_rng(0), kinds_of_rows(likelihoods[0])
    for _ in range(ATTEMPTS):
        order = np.lexsort((rng.random(count), rng.permutation(count)[kinds]))
        positions = np.sort(order[systematic(weights[order], size)])
        if all(has_full_rank(each, np.unique(positions)) for each in likelihoods):
            return positions
    return None


def systematic(weights: Array, size: int) -> Array:
    """Positions at equal steps through the weights."""
    edges = weights.cumsum()
    return np.searchsorted(edges, (np.arange(size) + 0.5) * edges[-1] / size)


def kinds_of_rows(likelihood: Generates, labels: Iterable[str] = ()) -> Array:
    """A number for each row, shared by those that differ only in their response and `labels`."""
    frame = likelihood.data.to_frame().drop(columns=[*likelihood.model.responses, *labels])
    if not len(frame.columns):
        return np.zeros(len(frame), dtype=int)
    return frame.groupby(list(frame), sort=False, dropna=False, observed=True).ngroup().to_numpy()


def row_weights(likelihood: Generates) -> Array:
    return np.ones(len(likelihood.data)) if likelihood.weights is None else likelihood.weights


def has_full_rank(likelihood: Generates, positions: Array) -> bool:
    is_whole = len(positions) == len(likelihood.data)
    if is_whole or not isinstance(part := likelihood.resampled(positions, 0 * positions), HasTerms):
        return True
    ones = np.ones((1, len(positions)))
    # Visits share their coefficients, so their cross-products add up.
    grams = (sum(m.cross(ones, m)[0] for m in p.matrices) for p in part.linear_predictors())
    return all(np.linalg.eigvalsh(gram).min(initial=1) > TIE for gram in grams)


def in_trials(likelihoods: list[Generates], trials: int) -> Sample:
    """All the rows, with this many trials in each."""
    for likelihood in likelihoods:
        response = likelihood.response
        recoded = response.is_labelled or response.transform
        if recoded or not response.support.trials or likelihood.outcome.lower is not None:
            raise InputError("only plain counts of successes can grow by trials. Grow the rows.")
    rows = design_rows(likelihoods, max(1, round(likelihoods[0].n)))
    rows = np.arange(len(likelihoods[0].data)) if rows is None else rows
    return Sample(rows, 0 * rows, trials)
