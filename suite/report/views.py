"""The views of one fit's likelihood that a command or a report shows together."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from suite.errors import InputError
from suite.inference.fit import Fit
from suite.inference.outcomes import OutcomeTable
from suite.inference.views import Contour, Profile
from suite.results import Result

MOST_CURVES, MOST_OUTCOMES = 12, 26


@dataclass(eq=False, repr=False)
class Views(Result):
    fit: Fit
    profiles: list[Profile]
    contour: Contour | None = None
    outcomes: OutcomeTable | None = None

    @classmethod
    def of(
        cls,
        fit: Fit,
        names: Sequence[str] = (),
        values: ArrayLike | None = None,
        points: int | None = None,
    ) -> Views:
        """The curves of `names`, by default of all; the contour of two; a few outcomes."""
        fit.require_maximum("a likelihood curve")
        if len(names) > 2:
            raise InputError("name one parameter for its curve, or two for their contour.")
        free = [e.name for e in fit.likelihood.estimands if e.is_estimable]
        chosen = list(names) or (free[-1:] if fit.k == 1 else free)
        if len(chosen) > MOST_CURVES or (values is not None and len(chosen) > 1):
            raise InputError(f"name the parameter to show, such as {chosen[-1]!r}.")
        grid = {} if points is None else {"points": points}
        views = cls(fit, [fit.profile(name, values, **grid) for name in chosen])
        if len(chosen) == 2:
            views.contour = fit.contour(chosen[0], chosen[1], **grid)
        with contextlib.suppress(InputError):  # only a discrete model of one parameter has one
            outcomes = fit.outcome_table(values if chosen == free[-1:] else None)
            views.outcomes = outcomes if len(outcomes.table.columns) <= MOST_OUTCOMES else None
        return views

    @property
    def grid(self) -> Result:
        """What CSV shows: the contour or the only curve, or else the summary."""
        return self.contour or (self.profiles[0] if len(self.profiles) == 1 else self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.fit.name,
            "profiles": [profile.to_dict() for profile in self.profiles],
            "contour": self.contour.to_dict() if self.contour else None,
            "outcomes": self.outcomes.to_dict() if self.outcomes else None,
        }
