"""Pearson's statistic for marked animals, over what became of those released on each occasion."""

import numpy as np

from suite.inference.adequacy.pearson import pearson_squares
from suite.inference.adequacy.rows import FittedRows


def of_releases(rows: FittedRows) -> float:
    """An animal is next caught on the following occasion, later, or never. The newly marked are
    tallied apart from the others, so that transients show, as does a response to the trap.

    Whole histories would be too sparse: one rare history could multiply the statistic.
    """
    seen, first = rows.values > 0, rows.values.argmax(0)
    survival, capture = rows.parameters["phi"], rows.parameters["p"]
    total, chance_of_return, returns = 0.0, np.zeros(rows.count), np.zeros(rows.count, dtype=bool)
    for at in reversed(range(len(seen) - 1)):
        soon, later = (
            survival[at] * capture[at],
            survival[at] * (1 - capture[at]) * chance_of_return,
        )
        is_soon, is_later = seen[at + 1], returns & ~seen[at + 1]
        chance_of_return, returns = soon + later, is_soon | is_later
        released = np.array([first == at, seen[at] & (first < at)]) * rows.weights
        observed = released @ np.transpose([is_soon, is_later, ~returns])
        expected = released @ np.transpose([soon, later, 1 - chance_of_return])
        total += pearson_squares(observed, expected, expected).sum()
    return float(total)
