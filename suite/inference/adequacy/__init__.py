"""How well one model fits its data, whatever its rivals do."""

from typing import TYPE_CHECKING

from suite.inference.adequacy.goodness import Goodness, goodness_of
from suite.inference.adequacy.measures import measures_of
from suite.inference.adequacy.pearson import chi_square_of
from suite.inference.adequacy.residuals import residuals_of
from suite.inference.adequacy.standardized import has_paths, standardized_table
from suite.inference.entries import Entry

if TYPE_CHECKING:
    from suite.inference.fit import Fit

__all__ = [
    "Goodness",
    "chi_square_of",
    "entries_of",
    "goodness_of",
    "has_paths",
    "measures_of",
    "residuals_of",
    "standardized_table",
]


def entries_of(fit: Fit) -> Entry:
    """What a fit's JSON has when it is shown alone. A comparison does not pay for these."""
    entries: Entry = {"measures": fit.measures}
    if fit.chi_square:
        entries["chi_square"] = fit.chi_square
    if has_paths(fit):
        entries["standardized"] = fit.standardized.to_dict("records")
    return entries
