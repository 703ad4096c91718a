"""Draws from the posterior of a fitted model, and whether they can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from suite.errors import InputError, blame
from suite.fitting import Solution
from suite.fitting.targets import natural
from suite.inference.entries import Entry
from suite.inference.modes import CANDIDATES, MISSED, misses_mode
from suite.likelihood import Grouped, Objective, PyMCModel, Units, offers
from suite.likelihood.posterior import HasOwnPriors
from suite.numerics import TIE, Array
from suite.numerics.batching import SEARCH_SEED
from suite.parallel import Workers
from suite.priors import Defaults, default_priors, prior_terms
from suite.priors.proper import prior_draws
from suite.process import quiet

MOST_RHAT, LEAST_ESS = 1.01, 400  # as Vehtari and others (2021) advise
_ACCEPTANCES = (0.8, 0.98)  # the second, with its shorter steps, is tried after divergences


class Diagnostics(NamedTuple):
    """The worst R-hat and effective sample size (bulk or tail), and the divergences."""

    rhat: float = np.nan
    ess: float = np.nan
    divergences: float = np.nan


@dataclass(eq=False)
class Draws:
    """`theta` is (chains, draws, size), and `diverging` (chains, draws)."""

    fit: Solution
    defaults: Defaults
    theta: Array
    diverging: Array

    @cached_property
    def estimates(self) -> dict[str, Array]:
        """The draws of each line of the fit's table of estimates."""
        likelihood = self.fit.likelihood
        linked = [[likelihood.estimate(theta)[0] for theta in chain] for chain in self.theta]
        links = [estimand.link for estimand in likelihood.estimands]
        values = np.moveaxis(natural(links, np.array(linked)), -1, 0)
        pairs = [(e, x) for e, x in zip(likelihood.estimands, values) if not e.aliased]
        if likelihood.model.support.histories:  # the draws of the last phi and p are arbitrary
            pairs = [(e, x) for e, x in pairs if e.is_estimable]
        return {e.name: x for e, x in pairs}

    @property
    def _diagnosed(self) -> dict[str, Array]:
        return self.estimates

    def pointwise(self, likelihood: Units | Grouped) -> Array:
        """(chains, draws, rows), for some of the fitted rows, before their weights."""
        return np.array([likelihood.pointwise_at(chain) for chain in self.theta])

    def tree(self, pointwise: Array | None = None) -> Any:
        """The draws as a DataTree for ArviZ."""
        import xarray as xr

        def group(name: str, values: Array, **coords: object) -> xr.Dataset:
            axes = {"chain": np.arange(len(values)), "draw": np.arange(values.shape[1])} | coords
            return xr.Dataset({name: (list(axes), values)}, axes)

        values = np.stack(list(self._diagnosed.values()), axis=-1)
        groups = {
            "posterior": group("estimate", values, parameter=list(self._diagnosed)),
            "sample_stats": group("diverging", self.diverging),
        }
        if pointwise is not None:
            groups["log_likelihood"] = group("y", pointwise, row=np.arange(pointwise.shape[-1]))
        return xr.DataTree.from_dict(groups)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        with quiet():
            import arviz_stats as azs

            tree = self.tree()
            sizes = [azs.ess(tree), azs.ess(tree, method="tail", prob=(0.05, 0.95))]
            rhat = float(np.max(azs.rhat(tree)["estimate"].values))
            ess = float(np.min([size["estimate"].values for size in sizes]))
        return Diagnostics(rhat, ess, int(self.diverging.sum()))

    @property
    def doubts(self) -> list[str]:
        rhat, ess, divergences = self.diagnostics
        doubts = []
        if not rhat <= MOST_RHAT:
            doubts.append(f"R-hat is {rhat:.3f}, above {MOST_RHAT}")
        if not ess >= LEAST_ESS:
            doubts.append(f"the effective sample size is {ess:.0f}, below {LEAST_ESS}")
        if divergences:
            doubts.append(f"{divergences:,} transition(s) diverged")
        return doubts or ([MISSED] if self._misses_mode else [])

    @cached_property
    def _misses_mode(self) -> bool:
        from suite.backends.pymc.sampler import ThetaDensity

        objective, likelihood = self.fit.objective, self.fit.likelihood
        # A prior that is at odds with the data can make a second mode in the simplest model.
        if objective is likelihood and objective.is_unimodal and not self.fit.model.symbols:
            return False
        rng, density = np.random.default_rng(SEARCH_SEED), ThetaDensity(objective, self.defaults)
        with quiet():
            prior = prior_draws(likelihood, self.defaults, CANDIDATES, rng)
            theta = np.apply_along_axis(likelihood.arranged, -1, self.theta)
            return misses_mode(objective, density, theta, prior, rng)

    @property
    def priors(self) -> list[Entry]:
        """The declared priors, then the margins of the default ones."""
        declared = [(t.name, str(t.prior), False) for t in prior_terms(self.fit.likelihood)]
        defaults = [
            (name, f"Normal({round(mean / sd, 9) * sd + 0:.4g}, {sd:.3g})", True)
            for name, (mean, sd) in self.defaults.margins.items()
        ]
        return [dict(zip(("parameter", "prior", "default"), row)) for row in declared + defaults]


class OwnDraws(Draws):
    """Those of a model that holds its own priors, and so gets no default ones."""

    _misses_mode = False  # the search needs a proper prior, so only the evidence makes it

    @property
    def _likelihood(self) -> HasOwnPriors:
        return self.fit.require(HasOwnPriors, "a posterior")

    @cached_property
    def estimates(self) -> dict[str, Array]:
        values = np.moveaxis(self._likelihood.values(self.theta), -1, 0)
        return {e.name: x for e, x in zip(self._likelihood.estimands, values)}

    @property
    def _diagnosed(self) -> dict[str, Array]:
        """Without constants, such as a correlation matrix's diagonal, unless all stood still."""
        found = self.estimates
        return {name: x for name, x in found.items() if np.ptp(x) > TIE * abs(x).max()} or found

    def pointwise(self, likelihood: Units | Grouped) -> Array:
        if isinstance(likelihood, Grouped) and likelihood.codes is None:
            likelihood = likelihood.likelihood
        if isinstance(likelihood, HasOwnPriors):
            return likelihood.at_draws(self.theta)
        return super().pointwise(likelihood)

    @property
    def priors(self) -> list[Entry]:
        written = self._likelihood.priors.items()
        return [{"parameter": name, "prior": text, "default": False} for name, text in written]


def sample(
    fits: Sequence[Solution], draws: int, chains: int, seed: int, workers: Workers
) -> list[Draws]:
    """Draw from each fit's posterior. A chain depends only on its model, number and
    seed."""
    declared = [fit for fit in fits if not offers(fit.likelihood, HasOwnPriors)]
    done = dict(zip(declared, _of_declared(declared, draws, chains, seed, workers)))
    return [done.get(fit) or _of_own(fit, draws, chains, seed, workers) for fit in fits]


def _of_own(fit: Solution, draws: int, chains: int, seed: int, workers: Workers) -> Draws:
    likelihood = fit.require(HasOwnPriors, "a posterior")
    _require_posterior(fit)
    for acceptance in _ACCEPTANCES:
        with blame(f"model {fit.name!r}"):
            theta, diverging = likelihood.chains(draws, chains, acceptance, seed, workers)
        if not diverging.any():
            break
    return OwnDraws(
        fit, Defaults(np.zeros(fit.size), np.zeros((0, fit.size)), {}), theta, diverging
    )


def _of_declared(
    fits: Sequence[Solution], draws: int, chains: int, seed: int, workers: Workers
) -> list[Draws]:
    problems = [(fit.objective, defaults_of(fit), fit.theta) for fit in fits]
    done: dict[int, Draws] = {}
    todo = list(range(len(fits)))
    for acceptance in _ACCEPTANCES:
        tasks = [(at, draws, acceptance, [seed, chain]) for at in todo for chain in range(chains)]
        results = workers.map(_chain, problems, tasks)
        for j, at in enumerate(todo):
            theta, diverging = map(np.array, zip(*results[j * chains : (j + 1) * chains]))
            done[at] = Draws(fits[at], problems[at][1], theta, diverging)
        todo = [at for at in todo if done[at].diverging.any()]
    return list(done.values())


def _require_posterior(fit: Solution) -> None:
    fit.require_sound()
    if not fit.size:
        raise InputError(f"model {fit.name!r} has no free parameter, so it has no posterior.")


def defaults_of(fit: Solution) -> Defaults:
    _require_posterior(fit)
    fit.require(PyMCModel, "a posterior")
    covariance = fit.verdict.covariance if fit.status == "ok" else None
    return default_priors(fit.likelihood, fit.theta, covariance)


def _chain(
    problems: list[tuple[Objective, Defaults, Array]], task: tuple[int, int, float, list[int]]
) -> tuple[Array, Array]:
    at, draws, acceptance, seed = task
    objective, defaults, theta = problems[at]
    with quiet():
        from suite.backends.pymc.sampler import Sampler

        thetas, diverging = Sampler(objective, defaults, theta).chain(draws, acceptance, seed)
    return np.array([objective.arranged(theta) for theta in thetas]), diverging
