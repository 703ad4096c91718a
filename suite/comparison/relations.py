"""Whether two fits can be compared at all, and whether one is nested in the other."""

from collections.abc import Sequence

import numpy as np

from suite.errors import InputError
from suite.fitting import Solution
from suite.likelihood import Candidate, Likelihood, Nesting, Nests, Units


def require_comparable(name_a: str, a: Likelihood, name_b: str, b: Likelihood) -> None:
    if difference := a.event.difference(b.event, (name_a, name_b)):
        raise InputError(f"models {name_a!r} and {name_b!r} cannot be compared: {difference}")


def common_units(fits: Sequence[Solution], feature: str) -> list[Units]:
    """Their likelihoods, which must all be sums over the same independent units."""
    found = [fit.require(Units, feature) for fit in fits]
    for fit, own in zip(fits, found):
        if not np.array_equal(own.units.rows, found[0].units.rows):
            raise InputError(
                f"{feature} needs the same independent units in every model, and those of "
                f"{fit.name!r} are not those of {fits[0].name!r}. Compare them by AIC."
            )
    return found


def candidate(fit: Solution) -> Candidate | None:
    """The fit as `nesting` takes it, if its kind has rules for that."""
    likelihood = fit.likelihood
    return (
        likelihood.candidate(fit.theta, fit.status == "ok")
        if isinstance(likelihood, Nests)
        else None
    )


@np.errstate(all="ignore")
def nesting(small: Candidate | None, large: Candidate | None) -> Nesting | None:
    """How the first lies in the second; None unless that is proved."""
    if not (small and large) or small.likelihood.size > large.likelihood.size:
        return None
    return large.contains(small) or small.lies_in(large)
