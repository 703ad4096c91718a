"""Batches of work that depend only on the problem, so that sums and draws are reproducible."""

import itertools

import numpy as np

BLOCK = 16_384  # rows that stay in cache
SEARCH_SEED = 0  # a search among rival maxima has its own, so the user's cannot change a fit

# Budgets, in numbers held at once. The first two decide which seed a replicate gets.
REPLICATE_CELLS = 500_000  # in a task that refits one model: a few hundredths of a second
SIMULATED_CELLS = 250_000  # in a task that draws data and refits several models
MEMORY_CELLS = 5_000_000  # 40 MB, where only memory limits a batch


def row_blocks(rows: int, size: int = BLOCK) -> list[slice]:
    """Equal slices of `rows` items, each of at most `size`."""
    edges = np.linspace(0, rows, -(-rows // max(1, size)) + 1).astype(int).tolist()
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def batches(count: int, cells: int, budget: int = REPLICATE_CELLS) -> list[slice]:
    """Equal slices of `count` items that hold `cells` numbers each, within the budget."""
    return row_blocks(count, budget // cells)
