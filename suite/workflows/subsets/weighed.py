"""What the weights of all the sub-models say together."""

from typing import Any

import numpy as np
import pandas as pd

from suite.comparison.criteria.scores import relative
from suite.errors import listed
from suite.inference.averaging import NEGLIGIBLE, averaged_predictions, unconditional
from suite.numerics import Array, lazy
from suite.workflows.subsets.ranked import Ranked

_SLIGHT = 1e-3  # the share of the weight that an average may do without
_PREDICTING = 256


class Subsets(Ranked):
    """Every sub-model: `table`, `importance`, `coefficients`, `confidence_set` and `predict`."""

    @lazy
    def _weights(self) -> Array:
        return np.nan_to_num(relative(self.search.score(self.fitted))["weight"])

    def _holding(self, share: float) -> int:
        """How many of the best models it takes to hold this share of the weight."""
        weights = self._weights[self.order]
        return int(((weights.cumsum() - weights < share) & (weights > 0)).sum())

    @lazy
    def confidence_set(self) -> pd.DataFrame:
        """The first rows of `table`, up to the one at which their weights reach `level`."""
        return self.table.head(self._holding(self.search.options.level))

    @lazy
    def importance(self) -> pd.DataFrame:
        """For each term, the summed weight of the `models` that have it; the highest first."""
        masks = self.fitted.masks
        columns = {"importance": (self._weights @ masks).clip(0, 1), "models": masks.sum(0)}
        frame = pd.DataFrame(columns, pd.Index(self.terms, name="term"))
        return frame.sort_values("importance", ascending=False, kind="stable")

    @lazy
    def coefficients(self) -> pd.DataFrame:
        """Averaged over all models, with 0 where a model lacks the term, and with unconditional
        errors. `conditional` and `conditional_se` average only the models that have it."""
        fitted, estimands = self.fitted, self.full.likelihood.estimands
        known = np.isfinite(fitted.estimates + fitted.variances)
        values, variances = (np.where(known, x, 0.0) for x in (fitted.estimates, fitted.variances))

        def average(weights: Array) -> dict[str, Array]:
            found = unconditional(values, self.search.c_hat * variances, weights * known)
            undefined = (weights * ~known).sum(0) > _SLIGHT * weights.sum(0)
            return self.on_own_scales(*np.where(undefined, np.nan, found))

        weights = self._weights[:, None]
        given = average(weights * fitted.present)
        names = pd.Index([e.name for e in estimands], name="name")
        columns = {
            "parameter": [e.parameter for e in estimands],
            "term": pd.Series([e.term for e in estimands], names, dtype=object),
            **average(weights),
            "conditional": given["estimate"],
            "conditional_se": given["se"],
        }
        return pd.DataFrame(columns, names)[fitted.present.any(0)]

    def predict(self, data: object = None, interval: bool = True) -> pd.DataFrame:
        """As a comparison's, over the best 256 models, or more until they hold 99.9% of the weight."""
        count = max(self._holding(1 - _SLIGHT), min(self._holding(1 - NEGLIGIBLE), _PREDICTING))
        chosen = self.order[:count]
        weighted = ((self._fit(self.fitted.masks[at]), self._weights[at]) for at in chosen)
        return averaged_predictions(weighted, data, interval, self.full.level, self.search.c_hat)

    @property
    def average_notes(self) -> list[str]:
        unknown = self.coefficients.index[self.coefficients["estimate"].isna()]
        note = (
            f"No average for {listed(unknown)}: in models that carry weight, the estimate is at a "
            "boundary, or its factor is coded otherwise."
        )
        return [note] if len(unknown) else []

    def to_dict(self) -> dict[str, Any]:
        level, inside = self.search.options.level, self.confidence_set["weight"]
        return super().to_dict() | {
            "importance": self.importance.reset_index().to_dict("records"),
            "averaged": self.coefficients.to_dict("records"),
            "confidence_set": {"level": level, "size": len(inside), "weight": inside.sum()},
            "notes": self.notes + self.average_notes,
        }
