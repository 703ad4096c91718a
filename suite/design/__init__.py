"""From a table and formulas to matrices: the common rows, encoding and whitening."""

from suite.design.design import Design
from suite.design.factors import finite_values, refuse_rows
from suite.design.matrix import Matrix, Ones, solve_least_squares
from suite.design.rows import Rows, common_rows

__all__ = [
    "Design",
    "Matrix",
    "Ones",
    "Rows",
    "common_rows",
    "finite_values",
    "refuse_rows",
    "solve_least_squares",
]
