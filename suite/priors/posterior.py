"""A likelihood times its priors, and the coefficients that each prior is about."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from suite.errors import InputError, blame, listed
from suite.families.links import Link
from suite.families.quantity import Shares
from suite.likelihood import Composite, Likelihood, Objective, offers
from suite.likelihood.bounds import Bound, raw_range, tightest
from suite.likelihood.naming import require_names, tidy
from suite.likelihood.posterior import HasOwnPriors
from suite.numerics import TIE, Array, Jet, Num, Point
from suite.numerics.jet import plain
from suite.priors.conflict import higher_start
from suite.spec.priors import Prior, read_priors


class PriorTerm(NamedTuple):
    """One factor of the joint prior. Its methods take the raw coefficients at `places`."""

    name: str
    prior: Prior
    places: list[int]
    link: Link | None
    composite: Composite | None = None

    def value(self, raw: Sequence[Num]) -> Num | list[Num]:
        if self.composite:
            return self.composite.value(raw)
        if self.link:
            return self.link.inverse(raw[0])
        shares = Shares([np.float64(0), *raw])
        return [shares[j].value for j in range(len(shares))]

    @property
    def bounds(self) -> tuple[float, float]:
        """Of the raw coefficient; infinite where the link already keeps it in the support."""
        if self.link is None or self.composite:
            return -np.inf, np.inf
        return raw_range(self.link, *self.prior.support)

    def clearances(self, raw: Sequence[Num] | Array) -> list[Num]:
        """The distance to each end of the support that the coefficient can reach."""
        ends = zip((1.0, -1.0), self.bounds)
        return [(raw[0] - end) * side for side, end in ends if np.isfinite(end)]


def objective_of(likelihood: Likelihood) -> Objective:
    """What a fit of this model maximizes: without priors, the likelihood itself."""
    if offers(likelihood, HasOwnPriors) and not likelihood.has_flat_priors:
        return OwnPosterior(likelihood, [])
    return Posterior(likelihood, prior_terms(likelihood)) if likelihood.model.priors else likelihood


class Posterior(Objective):
    """The log-likelihood plus the log priors, on their declared scales and with no Jacobian."""

    estimator = "MAP"

    def __init__(self, likelihood: Likelihood, terms: list[PriorTerm]) -> None:
        self._likelihood, self.terms, self.barrier = likelihood, terms, likelihood.barrier
        self.model, self.size = likelihood.model, likelihood.size
        self.to_coefficients = likelihood.to_coefficients

    @property
    def likelihood(self) -> Likelihood:
        return self._likelihood

    def on(self, likelihood: Likelihood) -> Self:
        return type(self)(likelihood, self.terms)

    def with_barrier(self, strength: float) -> Self:
        return self.on(self.likelihood.with_barrier(strength))

    @property
    def bounded(self) -> list[Bound]:
        """The likelihood's bounds, and the ends of priors that a coefficient can reach."""
        ending = [term for term in self.terms if np.isfinite(term.bounds).any()]
        own = [Bound(t.name, t.places[0], t.bounds, t.prior.support) for t in ending]
        return tightest([*own, *self.likelihood.bounded])

    @property
    def n(self) -> float:
        return self.likelihood.n

    @np.errstate(all="ignore")
    def log_prior(self, theta: Array, order: int = 0) -> Point:
        basis, (batch, size) = self.to_coefficients, theta.shape
        raw, side = theta @ basis.T, size if order == 2 else 0
        value, gradient = np.zeros(batch), np.zeros((batch, size))
        hessian = np.zeros((batch, side, side))
        for term in self.terms:
            inputs = [Jet.input(raw[:, at], at, order) for at in term.places]
            log = term.prior.logpdf(term.value(inputs))
            for clearance in term.clearances(inputs):
                value[~(plain(clearance) >= 0)] = -np.inf
                log = log + self.barrier * np.log(clearance) if self.barrier else log
            value += plain(log)
            for a, slope in log.first.items() if order else ():
                gradient[:, a] += slope
            for (a, b), curvature in log.second.items() if order == 2 else ():
                hessian[:, a, b] = hessian[:, b, a] = hessian[:, a, b] + curvature
        return Point(value, gradient @ basis, basis.T @ hessian @ basis if side else hessian)

    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        data = self.likelihood.derivatives(theta, order, members)
        with np.errstate(all="ignore"):
            return Point(*(a + b for a, b in zip(data, self.log_prior(theta, order))))

    def starting_points(self) -> Array:
        own = self.inside(np.array([self.likelihood.arranged(s) for s in self.likelihood.starts]))
        if not self.terms or self.is_batch or self.is_unbounded:
            return own
        return np.r_[own, higher_start(self, own)]

    @property
    def has_edges(self) -> bool:
        return self.likelihood.has_edges or bool(self.bounded)

    @property
    def is_unbounded(self) -> bool:
        return self.likelihood.is_unbounded

    @property
    def is_unimodal(self) -> bool:
        return self.likelihood.is_unimodal

    @property
    def is_batch(self) -> bool:
        return self.likelihood.is_batch

    def edges_reached(self, theta: Array, earlier: Array) -> list[str]:
        touching = self.likelihood.edges_reached(theta, earlier)
        raw = [self.to_coefficients @ point for point in (theta, earlier)]
        for term in self.terms:
            now, before = (np.array(term.clearances(point[term.places])) for point in raw)
            if any(now < before / 3):
                touching.append(f"{term.name} reaches the end of its prior")
        return touching

    def arranged(self, theta: Array) -> Array:
        """Priors that tell components apart also fix their order."""
        if (ordered := self.likelihood.arranged(theta)) is theta:
            return theta
        before, after = self.log_prior(np.array([theta, ordered])).value
        return ordered if after >= before - TIE else theta

    @property
    def collapsible(self) -> list[list[int]]:
        return self.likelihood.collapsible

    def singularities(self, theta: Array) -> list[str]:
        return self.likelihood.singularities(theta)

    def degenerate(self, theta: Array) -> str | None:
        return self.likelihood.degenerate(theta)

    def redundancy(self, theta: Array, is_flat: bool) -> str | None:
        return self.likelihood.redundancy(theta, is_flat) if is_flat else None

    def parameter_count(self, theta: Array) -> float:
        """The effective number: tr(I (I + P)^-1), for the data's information I and the priors' P
        on the scales of the links, with each direction counting from 0 to 1."""
        data = -self.likelihood.evaluate(theta[None]).hessian[0]
        prior = -self.log_prior(theta[None], 2).hessian[0]
        shrinkage = np.linalg.eigvals(np.linalg.pinv(data + prior, hermitian=True) @ prior).real
        return float(self.size - shrinkage.clip(0, 1).sum())

    def remarks(self, theta: Array) -> list[str]:
        return self.likelihood.remarks(theta)

    def closing_notes(self, is_sound: bool) -> list[str]:
        priors = listed(f"{name} ~ {text}" for name, text in priors_of(self.likelihood).items())
        mark = (
            f"A MAP under {priors}: loglik is the data's at the posterior mode, k is the effective "
            f"number of its {self.size} parameter(s), and it takes no chi-square test."
        )
        hint = "A Beta, Gamma or Dirichlet prior with a shape below 1 can leave no mode at all."
        return [*self.likelihood.notes, mark if is_sound else hint]


class OwnPosterior(Posterior):
    """That of a model which holds its own priors, and so has no `terms`."""

    likelihood: HasOwnPriors

    @property
    def estimator(self) -> str:  # type: ignore[override]
        return "posterior" if self.likelihood.lacks_mode else "MAP"

    def log_prior(self, theta: Array, order: int = 0) -> Point:
        return self.likelihood.log_prior(theta, order)


def priors_of(likelihood: Likelihood) -> dict[str, str]:
    """The priors that the user wrote, in words, by what they are about."""
    return likelihood.priors if offers(likelihood, HasOwnPriors) else likelihood.model.priors


def prior_terms(likelihood: Likelihood) -> list[PriorTerm]:
    """A prior on one coefficient overrides one on all slopes, or on all components."""
    priors = {tidy(key): prior for key, prior in read_priors(likelihood.model.priors).items()}
    targets = list(likelihood.coefficients())
    valid = list(dict.fromkeys(key for target in targets for key in target.keys))
    valid += [composite.name for composite in likelihood.composites()]
    require_names("priors", valid, likelihood.model, likelihood.estimands)
    terms = list(_of_composites(likelihood, priors))
    taken = {at: term.name for term in terms for at in term.places}
    for target in targets:
        for key in [key for key in target.keys if tidy(key) in priors][:1]:
            term = PriorTerm(target.keys[0], priors[tidy(key)], target.places, target.link)
            with blame(f"priors.{key}"):
                _check(term)
                if twice := [taken[at] for at in term.places if at in taken]:
                    raise InputError(f"it is one parameter with {twice[0]}. Keep one prior.")
            taken |= dict.fromkeys(term.places, term.name)
            terms.append(term)
    return terms


def _of_composites(likelihood: Likelihood, priors: dict[str, Prior]) -> Iterator[PriorTerm]:
    for composite in likelihood.composites():
        name, link = composite.name, composite.link
        if prior := priors.get(tidy(name)):
            if lacking := [other for other in composite.needs if tidy(other) not in priors]:
                raise InputError(
                    f"priors.{name}: correlated effects take priors on all their standard "
                    f"deviations or on none. Add {listed(lacking)}."
                )
            if prior.is_joint or prior.support[0] > link.lower or prior.support[1] < link.upper:
                raise InputError(
                    f"priors.{name}: among correlated effects a prior must allow every value from "
                    f"{link.lower:g} to {link.upper:g}, and {prior} does not. Use another."
                )
            yield PriorTerm(name, prior, composite.places, link, composite)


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
