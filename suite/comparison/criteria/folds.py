"""Dealing observations into folds."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from suite.errors import InputError
from suite.fitting import Options
from suite.likelihood import Units
from suite.numerics import Array

FOLDS = 10
_MOST_DEALT = 20_000_000  # observations; beyond that, each row's are spread at random


class Folds(NamedTuple):
    """Parcels of observations: parcel i is `weight[i]` of `row[i]`, held out in `fold[i]`.

    `group` is each parcel's group, if groups are held out whole.
    """

    number: int
    row: Array
    fold: Array
    weight: Array
    group: Array | None = None

    def held_out(self, fold: int, rows: int) -> Array:
        """Each row's weight in this fold."""
        inside = self.fold == fold
        return np.bincount(self.row[inside], self.weight[inside], rows)


def deal(likelihood: Units, options: Options) -> Folds:
    """Assign observations to folds at random. A row of weight 3 is dealt as three rows would be."""
    rng, weights = np.random.default_rng(options.seed), likelihood.frequencies
    every = np.arange(len(weights))
    if options.group is not None:
        codes, names = pd.factorize(likelihood.data[options.group])
        group = likelihood.by_unit(codes, options.group)
        number = _number(options.folds, len(names), f"groups in {options.group!r}")
        return Folds(number, every, (rng.permutation(len(names)) % number)[group], weights, group)

    copies = np.ceil(weights).astype(np.int64)
    number = _number(
        options.folds,
        int(copies.sum()),
        "observations" if likelihood.unit_name == "row" else f"{likelihood.unit_name}s",
    )
    if copies.sum() > max(_MOST_DEALT, number * len(every)):
        counts = rng.multinomial(copies, np.full(number, 1 / number))
        row, fold = np.nonzero(counts)
        return Folds(number, row, fold, counts[row, fold] * (weights / copies)[row])
    row = np.repeat(every, copies)
    return Folds(number, row, rng.permutation(len(row)) % number, (weights / copies)[row])


def _number(asked: int | None, units: int, what: str) -> int:
    if units < 2:
        raise InputError(f"cross-validation needs 2 or more {what}. Use another criterion.")
    if asked is not None and asked > units:
        raise InputError(f"there are {units:,} {what}, too few for {asked:,} folds. Lower folds.")
    return asked or min(FOLDS, units)
