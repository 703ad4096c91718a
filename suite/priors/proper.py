"""A model's declared priors as one density of theta that integrates to one.

Each prior is cut to the range of its parameter, and their product to the points at which the model
is defined, as where thresholds increase. Where relabelling leaves the likelihood as it is, the
density is folded onto the conventional labelling, in which the draws are.
"""

import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import special

from suite.errors import InputError, listed
from suite.likelihood import Likelihood, offers
from suite.likelihood.posterior import HasOwnPriors, ProperPrior
from suite.numerics import TIE, Array, Jet
from suite.numerics.factored import solve_scaled
from suite.numerics.jet import plain
from suite.priors.defaults import Defaults
from suite.priors.laws import Truncated, widened
from suite.priors.posterior import PriorTerm, prior_terms

MOST_COMPONENTS = 6  # each of their orders is summed over
_BATCH, _ENOUGH, _MOST_BATCHES = 10_000, 40_000, 100  # of the draws that find a prior's mass
_PROBES = 40  # draws that look for a relabelling
_FARTHEST = 700.0  # on the scale of a link: stands in for a draw that rounds to an end
_UNEVEN = 0.1  # the spread of a log ratio of densities, below which a bridge has no bias to see


def proper_prior(likelihood: Likelihood, seed: int) -> ProperPrior:
    """Refused unless every free parameter has a proper prior."""
    if offers(likelihood, HasOwnPriors):
        return likelihood.proper_prior()
    terms = prior_terms(likelihood)
    if lacking := _without_priors(likelihood, terms):
        raise InputError(
            f"a Bayes factor needs a declared prior on every free parameter, and {listed(lacking)} "
            "has none. Declare priors, or rank by loo, which has default ones."
        )
    if likelihood.bounded:
        raise InputError(
            "bounds cut its priors, which then no longer integrate to one. For a Bayes factor, "
            "remove bounds and give priors that end there."
        )
    if likelihood.model.components > MOST_COMPONENTS:
        raise InputError(
            f"the evidence of a mixture is limited to {MOST_COMPONENTS} components. Rank by loo."
        )
    prior = Declared(likelihood, terms, seed)
    prior.check()
    return prior


def prior_draws(
    likelihood: Likelihood, defaults: Defaults, count: int, rng: np.random.Generator
) -> Array:
    """Rows of theta, spread about as the declared priors and the default ones are."""
    terms = prior_terms(likelihood)
    declared = likelihood.to_coefficients[sorted({at for term in terms for at in term.places})]
    raw = Declared(likelihood, terms, 0).draw(count, rng) @ declared.T
    rest = rng.normal(size=(count, len(defaults.whiten))) + defaults.whiten @ defaults.centre
    return solve_scaled(np.r_[declared, defaults.whiten], np.c_[raw, rest]).T


def _without_priors(likelihood: Likelihood, terms: list[PriorTerm]) -> list[str]:
    composites, named = list(likelihood.composites()), {term.name for term in terms}
    covered = {at for term in terms for at in term.places}
    covered.update(at for composite in composites for at in composite.places)
    lacking = []
    for coefficient in likelihood.coefficients():
        if not covered.issuperset(coefficient.places):
            lacking.append(coefficient.keys[0])
            covered.update(coefficient.places)
    return lacking + [composite.name for composite in composites if composite.name not in named]


class Declared(ProperPrior):
    """It is a density if `terms` cover every place of theta. `seed` is for any constant that must be
    simulated."""

    def __init__(self, likelihood: Likelihood, terms: list[PriorTerm], seed: int) -> None:
        self.likelihood, self.terms, self.seed = likelihood, terms, seed
        self.basis = likelihood.to_coefficients
        self.laws = {t.name: Truncated(t.prior, *_range(t)) for t in terms if t.link}
        # The terms of one block are the priors of the same raw coefficients.
        self.blocks = [list(own) for _, own in itertools.groupby(terms, lambda term: term.places)]

    def check(self) -> None:
        """Refuse a prior of which theta, or a chain's draws, would cover only a part."""
        likelihood, ones = self.likelihood, np.ones(self.likelihood.size)
        is_logged = likelihood.to_saved(ones)[0] != ones
        for term in self.terms:
            if is_logged[term.places].any() and self.laws[term.name].mass < 1 - TIE:
                raise InputError(
                    f"priors.{term.name}: it is fitted on a log scale, which keeps its sign, and "
                    f"{term.prior} allows both. Give a prior of one sign, or measure the curve's "
                    "column from an origin near its values."
                )
        probes = self.draw(_PROBES, np.random.default_rng(self.seed))
        if len(likelihood.relabellings(probes[0])) == 1 and not self._is_arranged(probes).all():
            raise InputError(
                "the sign of one of its parameters has no effect on these data, and its prior "
                "allows both. Give that a prior on positive values."
            )
        if not self._defined[0]:
            raise InputError(
                "its priors leave next to no chance that every parameter is in its range, or that "
                "its thresholds are in order. Move them."
            )

    @np.errstate(all="ignore")
    def log_density(self, theta: Array) -> Array:
        folded = special.logsumexp(self._by_labelling(theta), axis=1)
        cuts = np.log([self._defined[0], *(law.mass for law in self.laws.values())]).sum()
        log = folded + np.linalg.slogdet(self.basis).logabsdet - cuts
        return np.where(self._is_arranged(theta), log, -np.inf)

    def _by_labelling(self, theta: Array) -> Array:
        """The log density of the raw coefficients as (points, labellings), their own first."""
        raw = np.array([self.likelihood.relabellings(point) for point in theta]) @ self.basis.T
        flat = raw.reshape(-1, raw.shape[-1])
        logs = [_log_density(block, flat) for block in self.blocks]
        return np.sum(logs, axis=0).reshape(raw.shape[:2])

    def _is_arranged(self, theta: Array) -> Array:
        arranged = np.array([self.likelihood.arranged(point) for point in theta])
        return np.isclose(arranged, theta, TIE, TIE).all(1)

    @np.errstate(all="ignore")
    def doubts(self, theta: Array) -> list[str]:
        """A chain keeps to one labelling, which has the shape of their sum only if the priors
        favour it by a steady amount."""
        logs = self._by_labelling(theta)
        if np.std(special.logsumexp(logs, axis=1) - logs.max(1)) < _UNEVEN:
            return []
        return ["its priors only half tell the components apart (give each the same ones)"]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self._drawn(count, rng)[0]

    @np.errstate(all="ignore")
    def _drawn(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Rows of theta, and whether the correlations drawn for each can be those of a matrix.
        Correlated effects stay at their starting values."""
        start = self.likelihood.arranged(self.likelihood.starts[0])
        raw, is_possible = np.tile(self.basis @ start, (count, 1)), np.ones(count, dtype=bool)
        for term, *others in self.blocks:
            if term.composite:
                width = len(term.composite.needs)
                drawn = [self.laws[other.name].draw(count, rng) for other in others[width - 1 :]]
                is_possible &= _is_correlation_matrix(np.transpose(drawn), width)
            elif term.link:
                raw[:, term.places[0]] = term.link.forward(self.laws[term.name].draw(count, rng))
            else:
                logs = np.log(rng.dirichlet(term.prior.arguments["a"], count))
                raw[:, term.places] = logs[:, 1:] - logs[:, :1]
        raw = np.nan_to_num(raw, posinf=_FARTHEST, neginf=-_FARTHEST)
        return solve_scaled(self.basis, raw).T, is_possible

    @cached_property
    def _defined(self) -> tuple[float, float]:
        """The prior chance that the model is defined, and the standard error of its logarithm."""
        rng, hits, tried = np.random.default_rng(self.seed), 0, 0
        while hits < _ENOUGH and tried < _BATCH * _MOST_BATCHES:
            theta, is_possible = self._drawn(_BATCH, rng)
            hits += int((is_possible & self.likelihood.is_defined(theta)).sum())
            tried += _BATCH
            if hits == tried:
                break
        return hits / tried, np.sqrt((1 - hits / tried) / max(hits, 1))

    @property
    def error(self) -> float:  # type: ignore[override]
        return self._defined[1]

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self._notes())

    def _notes(self) -> Iterator[str]:
        if cut := [name for name, law in self.laws.items() if law.mass < 1 - TIE]:
            yield f"The prior of {listed(cut)} is cut to its range, and scaled to integrate to one."
        if (chance := self._defined[0]) < 1:
            yield (
                f"The model is defined on {100 * chance:.3g}% of its priors' mass. They are cut to "
                "that part, and scaled to integrate to one."
            )

    def widened(self, width: float) -> ProperPrior | None:
        terms = [term._replace(prior=widened(term.prior, width)) for term in self.terms]
        return None if terms == self.terms else Declared(self.likelihood, terms, self.seed)


@np.errstate(all="ignore")
def _range(term: PriorTerm) -> Array:
    """The least and greatest values that the term's parameter can take."""
    assert term.link
    if term.composite:
        return np.array([term.link.lower, term.link.upper])
    return np.sort(term.link.inverse(np.array(term.bounds)))


def _log_density(block: list[PriorTerm], raw: Array) -> Array:
    """That of the raw coefficients that these terms are about: their priors, and the Jacobian."""
    places = block[0].places
    inputs = [Jet.input(raw[:, at], at, 1) for at in places]
    log, values = np.zeros(len(raw)), []
    for term in block:
        value = term.value(inputs)
        values += value[1:] if isinstance(value, list) else [value]  # shares sum to one
        log += term.prior.logpdf([*map(plain, value)] if isinstance(value, list) else plain(value))
        for clearance in term.clearances(raw[:, places].T):
            log[clearance < 0] = -np.inf
    jacobian = np.zeros((len(raw), len(places), len(places)))
    for (j, value), (k, at) in itertools.product(enumerate(values), enumerate(places)):
        jacobian[:, j, k] = value.first.get(at, 0.0)
    log += np.linalg.slogdet(jacobian).logabsdet
    return np.where(np.isfinite(log), log, -np.inf)


def _is_correlation_matrix(pairs: Array, width: int) -> Array:
    matrices = np.tile(np.eye(width), (len(pairs), 1, 1))
    matrices[:, *np.triu_indices(width, 1)] = pairs
    return np.linalg.eigvalsh(matrices, "U")[:, 0] > 0
