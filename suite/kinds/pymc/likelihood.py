"""A user's `pm.Model`: its observed variable is the likelihood, and the rest are its priors."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from suite.design import Rows
from suite.errors import InputError, listed, shortened
from suite.kinds.pymc.draws import element
from suite.kinds.pymc.links import link_of
from suite.kinds.pymc.observed import Observed
from suite.kinds.pymc.scales import Survey, surveyed
from suite.likelihood import Coefficient, Estimand, Event, HasEquations
from suite.likelihood.posterior import Chains, ProperPrior
from suite.notation import Line, line, word
from suite.numerics import TIE, Array, Point
from suite.numerics.factored import solve_scaled
from suite.numerics.surface import central_differences
from suite.parallel import Workers
from suite.process import quiet
from suite.spec.model import Model

if TYPE_CHECKING:
    from suite.kinds.pymc.compiled import Compiled

_OF_LABELS = ("bernoulli", "categorical")


class PyMCLikelihood(Observed, HasEquations):
    """`basis @ theta` are the free variables, on the scales that PyMC samples them on."""

    title = "a model written in PyMC"
    compiled: Compiled

    @classmethod
    def claims(cls, model: Model) -> bool:
        return "pymc" in model.own_keys

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.sampled: dict[tuple, Chains] = {}
        try:
            with quiet():
                self._read()
        except InputError:
            raise
        except Exception as error:  # the user's graph may hold anything
            said = shortened(str(error).strip().partition("\n")[0]).rstrip(".")
            raise InputError(
                f"PyMC could not compute its density and gradient ({type(error).__name__}: {said}). "
                "See what model.debug() says."
            ) from error

    def _read(self) -> None:
        from suite.kinds.pymc import graph
        from suite.kinds.pymc.compiled import Compiled

        source = self.written.model
        graph.check(source)
        self.check_response(graph.name_of(source.observed_RVs[0]) in _OF_LABELS)
        self.measure = graph.measure(source, self.written.values, len(self.data))
        self.effects = [rv.name for rv in graph.effects(source)]
        self.is_conditional, self.has_flat_priors = (
            bool(self.effects),
            graph.has_flat_priors(source),
        )
        self.compiled = compiled = Compiled(self.written)
        self.size, self.term_count = len(compiled.start), len(compiled.terms(compiled.start))
        self.has_rows = self.term_count % len(self.data) == 0
        self.estimands = []
        for rv, label, ends in compiled.elements():
            link = link_of(getattr(source.rvs_to_transforms[rv], "name", ""), ends)
            self.estimands.append(Estimand(element(rv.name, label), link=link))
        self.survey = Survey(compiled.start, np.eye(self.size), is_unimodal=False)
        if self.size and not self.effects:
            self.survey = surveyed(self._objective, compiled.start, self.n)
        self.basis = self.survey.basis

    def _objective(self, x: Array) -> tuple[float, Array]:
        value, gradient = self.compiled.loglik(x, np.ones(self.term_count))
        if not self.has_flat_priors:
            log, slope = self.compiled.log_prior(x)
            value, gradient = value + log, gradient + slope
        is_finite = np.isfinite(value + gradient.sum())
        return (float(value), gradient) if is_finite else (-np.inf, np.zeros(self.size))

    @property
    def event(self) -> Event:
        return Event(self.rows, self.model.responses, **self.measure)

    @property
    def lacks_mode(self) -> str | None:
        if not self.effects:
            return None
        return (
            f"it is hierarchical, as the distribution of {listed(self.effects)} is estimated, so "
            "its joint mode says nothing of its fit"
        )

    @cached_property
    def priors(self) -> dict[str, str]:  # type: ignore[override]
        from suite.kinds.pymc.graph import in_words

        return {rv.name: in_words(rv) for rv in self.written.given.free_RVs}

    @property
    def family_name(self) -> str:
        from suite.kinds.pymc.graph import in_words

        return f"PyMC's {in_words(self.written.given.observed_RVs[0]).partition('(')[0]}"

    def equations(self) -> Iterator[Line]:
        from suite.kinds.pymc.graph import in_words

        (observed,) = self.written.given.observed_RVs
        for name, text in {observed.name: in_words(observed), **self.priors}.items():
            yield line("{name}", "∼", "{text}", name=word(name), text=word(text))

    @property
    def to_coefficients(self) -> Array:
        return self.basis

    def coefficients(self) -> Iterator[Coefficient]:
        shapes = {v.name: self.compiled.point[v.name].shape for v in self.written.model.value_vars}
        names = (element(name, at) for name, shape in shapes.items() for at in np.ndindex(shape))
        return (Coefficient([name], [at]) for at, name in enumerate(names))

    @property
    def is_unimodal(self) -> bool:
        return self.survey.is_unimodal

    def starting_points(self) -> Array:
        return solve_scaled(self.basis, np.array([self.compiled.start, self.survey.top])).T

    @np.errstate(all="ignore")
    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        if order or not len(theta):
            return super().derivatives(theta, order, members)
        values = []
        for x, weights in zip(theta @ self.basis.T, self._weights(members)):
            values.append(weights[weights > 0] @ self.compiled.terms(x)[weights > 0])
        return Point(np.array(values), np.zeros(theta.shape), np.zeros((len(theta), 0, 0)))

    @np.errstate(all="ignore")
    def gradient(self, theta: Array, members: Array) -> tuple[Array, Array]:
        found = map(self.compiled.loglik, theta @ self.basis.T, self._weights(members))
        values, gradients = map(np.array, zip(*found))
        return values, gradients @ self.basis

    def _weights(self, members: Array) -> list[Array]:
        """For each member, the weight of each of PyMC's terms."""
        if not self.has_rows:
            return [np.ones(self.term_count)] * len(members)
        rows = len(self.rows.data)

        def of_terms(weights: Array) -> Array:
            return np.bincount(self.positions, weights, rows).repeat(self.term_count // rows)

        if self.is_batch:
            return list(map(of_terms, self.frequencies[members]))
        return [of_terms(self.frequencies)] * len(members)

    @np.errstate(all="ignore")
    def pointwise(self, theta: Array) -> Array:
        terms = self.compiled.terms(self.basis @ theta)
        return terms.reshape(len(self.rows.data), -1).sum(1)[self.positions]

    def at_draws(self, theta: Array) -> Array:
        return np.apply_along_axis(self.pointwise, -1, theta)

    @np.errstate(all="ignore")
    def values(self, theta: Array) -> Array:
        return np.apply_along_axis(self.compiled.values, -1, theta @ self.basis.T)

    @np.errstate(all="ignore")
    def estimate(self, theta: Array) -> tuple[Array, Array]:
        if self._is_linear:
            return super().estimate(theta)

        def linked(point: Array) -> Array:
            return np.array([e.link.forward(x) for e, x in zip(self.estimands, self.values(point))])

        return linked(theta), central_differences(linked, theta)

    @cached_property
    def _is_linear(self) -> bool:
        """Whether PyMC's scale of every variable is its link's."""
        x = np.sin(1.0 + np.arange(self.size))
        linked = [
            e.link.forward(value) for e, value in zip(self.estimands, self.compiled.values(x))
        ]
        return len(linked) == len(x) and np.allclose(linked, x, 0, TIE)

    @np.errstate(all="ignore")
    def log_prior(self, theta: Array, order: int) -> Point:
        def at(points: Array) -> tuple[Array, Array]:
            found = map(self.compiled.log_prior, points @ self.basis.T)
            values, gradients = map(np.array, zip(*found))
            return values, gradients @ self.basis

        hessian = np.zeros((len(theta), 0, 0))
        if order == 2:
            hessian = central_differences(lambda points: at(points)[1], theta)
        return Point(*at(theta), (hessian + hessian.mT) / 2)

    def native(self, theta: Array) -> Any:
        with quiet():
            return self.compiled.started_at(self.basis @ theta)

    def proper_prior(self) -> ProperPrior:
        from suite.kinds.pymc.prior import WrittenPrior

        return WrittenPrior.checked(self.compiled, self.basis, self.effects, self.seed)

    def chains(
        self, draws: int, chains: int, acceptance: float, seed: int, workers: Workers
    ) -> Chains:
        """They are kept, since the table of estimates and each criterion ask for the same."""
        settings = draws, chains, acceptance, seed
        if settings not in self.sampled:
            tasks = [(draws, acceptance, [seed, chain]) for chain in range(chains)]
            x, diverging = map(np.array, zip(*workers.map(_chain, self.compiled, tasks)))
            theta = solve_scaled(self.basis, x.reshape(-1, self.size)).T.reshape(x.shape)
            self.sampled[settings] = Chains(theta, diverging)
        return self.sampled[settings]


def _chain(compiled: Compiled, task: tuple[int, float, list[int]]) -> tuple[Array, Array]:
    with quiet():
        return compiled.chain(*task)
