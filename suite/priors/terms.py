"""Which coefficients each prior is about."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from suite.errors import InputError, blame, listed, unknown
from suite.families.links import Link
from suite.families.quantity import Shares
from suite.likelihood import Likelihood
from suite.numerics import Array, Num
from suite.spec.priors import Prior, read_priors


class PriorTerm(NamedTuple):
    """One factor of the joint prior. Its methods take the raw coefficients at `places`."""

    name: str
    prior: Prior
    places: list[int]
    link: Link | None

    def value(self, raw: Sequence[Num]) -> Num | list[Num]:
        if self.link:
            return self.link.inverse(raw[0])
        shares = Shares([np.float64(0), *raw])
        return [shares[j].value for j in range(len(shares))]

    @property
    def bounds(self) -> tuple[float, float]:
        """Of the raw coefficient; infinite where the link already keeps it in the support."""
        if self.link is None:
            return -np.inf, np.inf
        (lower, upper), link = self.prior.support, self.link
        if link.lower < 0 and link.name in ("inverse", "sqrt"):  # monotone on one side of zero
            lower, link_range = max(lower, 0.0), (0.0, np.inf)
        else:
            link_range = (link.lower, link.upper)
        with np.errstate(divide="ignore"):
            ends = np.sort(link.forward(np.clip([lower, upper], *link_range)))
        return ends[0], ends[1]

    def clearances(self, raw: Sequence[Num] | Array) -> list[Num]:
        """The distance to each end of the support that the coefficient can reach."""
        ends = zip((1.0, -1.0), self.bounds)
        return [(raw[0] - end) * side for side, end in ends if np.isfinite(end)]


def prior_terms(likelihood: Likelihood) -> list[PriorTerm]:
    """A prior on one coefficient overrides one on all slopes, or on all components."""
    priors = {_tidy(key): prior for key, prior in read_priors(likelihood.model.priors).items()}
    targets = list(likelihood.coefficients())
    valid = list(dict.fromkeys(key for target in targets for key in target.keys))
    for key in priors:
        if key not in map(_tidy, valid):
            raise _no_such(key, valid, likelihood)
    terms, taken = list[PriorTerm](), dict[int, str]()
    for target in targets:
        for key in [key for key in target.keys if _tidy(key) in priors][:1]:
            term = PriorTerm(target.keys[0], priors[_tidy(key)], target.places, target.link)
            with blame(f"priors.{key}"):
                _check(term)
                if twice := [taken[at] for at in term.places if at in taken]:
                    raise InputError(f"it is one parameter with {twice[0]}. Keep one prior.")
            taken |= dict.fromkeys(term.places, term.name)
            terms.append(term)
    return terms


def _tidy(key: str) -> str:
    return key.replace(" ", "").replace("`", "")


def _no_such(key: str, valid: list[str], likelihood: Likelihood) -> InputError:
    if terms := [name for name in valid if name.startswith(f"{key}.")]:
        problem = f"{key} has a predictor, so name its coefficients: {listed(terms)}."
    elif any(estimand.aliased and _tidy(estimand.name) == key for estimand in likelihood.estimands):
        problem = "its column is aliased, so it is not estimated. Remove the term or the prior."
    elif key in likelihood.model.params:
        problem = f"params.{key} determines it, so it is not estimated. Remove one of the two."
    else:
        problem = str(unknown("parameter or coefficient", key, valid))
    return InputError(f"priors.{key}: {problem}")


def _check(term: PriorTerm) -> None:
    count = len(term.places) + 1
    if term.link is None and len(term.prior.arguments.get("a", ())) != count:
        raise InputError(
            f"these are {count} shares that sum to one. Give them Dirichlet({[2] * count}) or the like."
        )
    if term.link and term.prior.is_joint:
        raise InputError("Dirichlet is for shares that sum to one. For a probability use Beta.")
    if not term.bounds[0] < term.bounds[1]:
        raise InputError(f"{term.prior} allows no value that {term.name} can take. Move it.")
