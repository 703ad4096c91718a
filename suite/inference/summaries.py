"""The methods that a fit and a comparison share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from suite.errors import checks_options
from suite.inference.averaging import Ensemble
from suite.inference.effects import Effects, average_effects
from suite.inference.means import Means, Names, marginal_means
from suite.inference.quantities import Query
from suite.likelihood import Groups


class Summarized(ABC):
    """Of several models, each summary is averaged by their weights."""

    @property
    @abstractmethod
    def ensemble(self) -> Ensemble:
        """The fits to summarize, with their weights."""

    @checks_options
    def means(
        self,
        names: Names,
        pairwise: bool = False,
        at: Mapping[str, object] | None = None,
        *,
        by: Names | None = None,
        proportional: bool = False,
        parameter: str | None = None,
        quantile: float | None = None,
        survival: float | None = None,
        groups: Groups = "zero",
    ) -> Means:
        """The marginal mean at each level of a column, or of several, in `.table`.

        Other numbers are at their means and other factors equally weighted, unless `at` gives a
        value or a list of them. With `pairwise`, `.table` has each two levels, Tukey-adjusted
        within each level of `by`, and the means are in `.levels`.
        `proportional` weights levels by their frequencies. The last four are as in `predict`.
        """
        query = Query(parameter, quantile, survival, groups)
        return marginal_means(self.ensemble, names, pairwise, at, by, query, proportional)

    @checks_options
    def effects(
        self,
        names: Names | None = None,
        *,
        parameter: str | None = None,
        quantile: float | None = None,
        survival: float | None = None,
        groups: Groups = "average",
    ) -> Effects:
        """The average marginal effect of these columns, by default all, in `.table`.

        That of a number is its slope, and that of a level the change from the reference, each
        averaged over the fitted rows. The last four are as in `predict`.
        """
        return average_effects(self.ensemble, names, Query(parameter, quantile, survival, groups))
