"""How fits relate: whether they can be compared at all, and which are nested in which."""

import itertools
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from suite.errors import InputError
from suite.fitting import Verdict, solve
from suite.inference.fit import Fit
from suite.likelihood import Candidate, Grouped, Likelihood, Nesting, Nests, Units
from suite.numerics import TOLERANCE
from suite.spec.study import Study

Nestings = dict[tuple[str, str], Nesting]


def require_comparable(name_a: str, a: Likelihood, name_b: str, b: Likelihood) -> None:
    difference = a.event.difference(b.event, (name_a, name_b))
    if not difference and a.n != b.n:
        difference = f"they count {a.n:g} and {b.n:g} observations. Compare them apart."
    if difference:
        raise InputError(f"models {name_a!r} and {name_b!r} cannot be compared: {difference}")


def require_one_measure(fits: Collection[Fit]) -> None:
    """A function does not say what it is the probability of, so that is checked once it is fitted."""
    stated = (fit for fit in fits if fit.likelihood.event.has_density is not None)
    if (other := next(stated, None)) is None:
        return
    for fit in fits:
        if fit.is_sound and (
            fault := fit.likelihood.measure_fault(fit.theta, other.likelihood.event)
        ):
            raise InputError(
                f"models {other.name!r} and {fit.name!r} cannot be compared: in {fit.name!r}, {fault}. "
                "Keep every constant in loglik, and give a density or a probability where the other does."
            )


def common_units(fits: list[Fit], feature: str) -> tuple[Units, list[Grouped]]:
    """The likelihood with the largest independent units, and every fit's in those units."""
    found = [fit.require(Units, feature) for fit in fits]
    # Among equals a model of groups wins, since a weighted row then stays whole.
    sizes = [(len(own.frequencies), own.unit_name == "row") for own in found]
    widest = sizes.index(min(sizes))
    grouped = [Grouped.like(own, found[widest]) for own in found]
    for fit in (fit for fit, own in zip(fits, grouped) if own is None):
        raise InputError(
            f"{feature} needs the same independent units in every model, and those of "
            f"{fit.name!r} cut across those of {fits[widest].name!r}. Compare them by AIC."
        )
    return found[widest], list(filter(None, grouped))


def candidate(fit: Fit) -> Candidate | None:
    """The fit as `nesting` takes it, if its kind has rules for that."""
    if not isinstance(fit.likelihood, Nests):
        return None
    return fit.likelihood.candidate(fit.theta, fit.status == "ok")


def require_fit(fit: object, function: str) -> None:
    if not isinstance(fit, Fit):
        raise InputError(f"{function} takes two fits from suite.fit, not a {type(fit).__name__}.")
    fit.require_sound()


def at_least_as_good(null: Fit, alternative: Fit, relation: Nesting) -> Fit:
    """The larger fit. If it is worse than the null, it is refitted from there, or else failed."""
    if not alternative.loglik < null.loglik - 2 * TOLERANCE:
        return alternative
    if relation.embed:
        backend = "newton" if alternative.backend == "closed-form" else alternative.backend
        again = solve(alternative.name, alternative.objective, backend, relation.embed()[None])
        if again.loglik >= null.loglik - 2 * TOLERANCE:
            return Fit.of(replace(again, imposed=alternative.imposed), alternative.level)
    cause = f"it fits worse than {null.name}, which it contains, so this is not its maximum"
    if relation.asserted:
        raise InputError(
            f"{null.name!r} fits better than {alternative.name!r}, so it cannot be nested in it."
        )
    return replace(alternative, verdict=Verdict("failed", cause), loglik=np.nan)


@np.errstate(all="ignore")
def nesting(small: Candidate | None, large: Candidate | None) -> Nesting | None:
    """How the first lies in the second; None unless that is proved."""
    if not (small and large) or small.likelihood.size > large.likelihood.size:
        return None
    return large.contains(small) or small.lies_in(large)


def asserted(small: Fit, large: Fit) -> Nesting:
    own = candidate(large)
    return own.asserted(small.loglik, large.size - small.size) if own else Nesting(asserted=True)


def reconciled(study: Study, fits: dict[str, Fit]) -> tuple[dict[str, Fit], Nestings]:
    """The fits, none of them worse than a model that it contains, and the pairs that nest."""
    require_one_measure(fits.values())
    candidates = {n: candidate(f) for n, f in fits.items() if f.is_sound and f.estimator == "ML"}
    fits, nestings = dict(fits), {}
    for small, large in itertools.permutations(candidates, 2):
        if relation := nesting(candidates[small], candidates[large]):
            nestings[small, large] = relation
        elif (small, large) in study.nested:
            if fits[small].k >= fits[large].k:
                raise InputError(
                    f"nested: {small!r} is not smaller than {large!r}. Put the smaller first."
                )
            nestings[small, large] = asserted(fits[small], fits[large])
    for small, large in sorted(nestings, key=lambda pair: fits[pair[1]].k):
        fits[large] = at_least_as_good(fits[small], fits[large], nestings[small, large])
    sound = {pair: how for pair, how in nestings.items() if all(fits[n].is_sound for n in pair)}
    return fits, sound
