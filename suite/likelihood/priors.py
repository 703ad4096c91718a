"""Which coefficients each prior is about."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from suite.errors import InputError, blame, listed, unknown
from suite.families.family import Layout
from suite.families.links import IDENTITY, Link
from suite.families.quantity import Shares
from suite.likelihood.base import Likelihood
from suite.likelihood.covariance import CovarianceLikelihood
from suite.likelihood.independent import RowLikelihood
from suite.numerics.jet import Num
from suite.spec.priors import Prior, read_priors


class Target(NamedTuple):
    """Something that can take a prior: `link.inverse` of the raw coefficient at `places`, or
    with no link the shares that those scores give. `keys` name it, the most specific first."""

    keys: list[str]
    places: list[int]
    link: Link | None = IDENTITY
    shares: Sequence[str] = ()


class Term(NamedTuple):
    """One factor of the joint prior. Its methods take the raw coefficients at `places`."""

    name: str
    prior: Prior
    places: list[int]
    link: Link | None

    def value(self, raw: Sequence[Num]) -> Any:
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

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).any())

    def clearances(self, raw: Sequence[Num] | Any) -> list[Num]:
        """The distance to each end of the support that the coefficient can reach."""
        ends = zip((1.0, -1.0), self.bounds)
        return [(raw[0] - end) * side for side, end in ends if np.isfinite(end)]


def prior_terms(likelihood: Likelihood) -> list[Term]:
    """A prior on one coefficient overrides one on all slopes, or on all components."""
    priors = read_priors(likelihood.model.priors)
    priors = {_tidy(key): prior for key, prior in priors.items()}
    targets = list(_targets(likelihood))
    valid = list(dict.fromkeys(key for target in targets for key in target.keys))
    for key in priors:
        if key not in map(_tidy, valid):
            raise _no_such(key, valid, likelihood)
    terms, taken = list[Term](), dict[int, str]()
    for target in targets:
        for key in [key for key in target.keys if _tidy(key) in priors][:1]:
            term = Term(target.keys[0], priors[_tidy(key)], target.places, target.link)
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


def _check(term: Term) -> None:
    count = len(term.places) + 1
    if term.link is None and len(term.prior.arguments.get("a", ())) != count:
        raise InputError(
            f"these are {count} shares that sum to one. Give them Dirichlet({[2] * count}) or the like."
        )
    if term.link and term.prior.is_joint:
        raise InputError("Dirichlet is for shares that sum to one. For a probability use Beta.")
    if not term.bounds[0] < term.bounds[1]:
        raise InputError(f"{term.prior} allows no value that {term.name} can take. Move it.")


def _targets(likelihood: Likelihood) -> Iterator[Target]:
    if isinstance(likelihood, CovarianceLikelihood):
        for estimand, at in zip(likelihood.estimands, likelihood.paths.parameter_of):
            yield Target(_spellings(estimand.name), [int(at)])
        return
    assert isinstance(likelihood, RowLikelihood)
    wiring = likelihood.wiring
    for source in wiring.sources:
        own = [p for index in source.predictors if not (p := wiring.predictors[index]).visit]
        design, shares = source.design, source.layout is Layout.SHARES
        constant = design is None or (design.names == ["Intercept"] and not own[0].absorbed)
        if own and constant and shares:
            alone = likelihood.model.components == 1 or wiring.is_shared(source)
            name = source.name if alone else source.labels[0].partition(",")[0] + "]"
            yield Target(_spellings(name), [p.at.start for p in own], None, source.labels)
        for p in own:
            if constant and not shares:
                yield Target(_spellings(p.label), [p.at.start], source.link)
            for at, column in enumerate(design.kept[p.absorbed :] if design else [], p.at.start):
                term = design.names[column]  # type: ignore[union-attr]
                endings = [term] if term == "Intercept" else [term, "*"]
                yield Target([f"{a}.{b}" for b in endings for a in _spellings(p.label)], [at])


def _spellings(label: str) -> list[str]:
    """mu[2] also answers to mu."""
    return list(dict.fromkeys([label, label.partition("[")[0]]))


def coefficient_names(likelihood: Likelihood) -> list[str]:
    """Of the entries of `to_coefficients @ theta`, such as "mu.dose" and "log(sigma)"."""
    names = [""] * likelihood.size
    for target in _targets(likelihood):
        name = target.keys[0]
        for level, at in enumerate(target.places, 1):
            if target.link is None:
                names[at] = f"log({target.shares[level]} / {target.shares[0]})"
            else:
                names[at] = name if target.link is IDENTITY else f"{target.link.name}({name})"
    return names
