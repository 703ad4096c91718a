"""The marginal likelihood of a model with random effects, and the restricted one."""

import dataclasses
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import linalg

from suite.design import Rows
from suite.kinds.mixed import components
from suite.kinds.mixed.admission import check_keys, check_model, check_separable, fitted_exactly
from suite.kinds.mixed.gaussian import SHARPEST
from suite.kinds.mixed.integration import integration_of, suits_quadrature
from suite.kinds.mixed.linear import span_and_volume
from suite.kinds.mixed.modes import find_modes
from suite.kinds.mixed.nesting import MixedCandidate
from suite.kinds.mixed.nodes import Nodes, Placement
from suite.kinds.mixed.notation import mixed_lines
from suite.kinds.mixed.predicting import PredictedGroups
from suite.kinds.mixed.quadrature import ACCURACY
from suite.likelihood import (
    Candidate,
    Coefficient,
    Composite,
    Event,
    HasEquations,
    HasRoughSteps,
    HasScores,
    HasTerms,
    Integration,
    LinearPredictor,
    Nests,
    PyMCModel,
    Restricted,
    Units,
)
from suite.likelihood.capabilities import Ranges
from suite.likelihood.event import Restriction
from suite.notation import Line
from suite.numerics import Array, Point, Tensor
from suite.numerics.secant import Stage
from suite.spec.model import Model

_START = 0.5  # of each effect's standard deviation, in theta; zero would be a saddle
_NEAR_LAPLACE = 0.3  # a Newton decrement that is small beside that approximation's error
_EXACT_NODES = 3  # an axis: these integrate a linear model's gradient exactly


class MixedLikelihood(
    PredictedGroups, HasTerms, Nests, HasRoughSteps, Restricted, PyMCModel, HasEquations
):
    title = "a model with random effects"
    shared_keys = tuple(Model.model_fields)
    families: ClassVar[Collection[str] | None] = None

    @classmethod
    def claims(cls, model: Model) -> bool:
        return bool(model.random_terms) or model.reml

    @classmethod
    def check(cls, model: Model) -> None:
        check_keys(model)

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        parameters = self.conditional.parameters
        check_model(parameters, self.effects, len(self.data))
        self.integration = self._integration()
        self.estimands = [*self.conditional.estimands, *components.estimands(self.effects)]
        self.notes = list(self.conditional.notes)
        if model.reml:
            self.fixed = parameters.of_family[0].predictors[0].at
        if self.integration.method == "laplace" and model.integration == "auto":
            self.notes.append(f"loglik is Laplace's approximation, as {self.integration.reason}.")
        if self.effects.terms:
            check_separable(self.marginal.whole)

    def _integration(self) -> Integration:
        return integration_of(self.conditional.parameters, self.effects, self.rows)

    def withholds(self, capability: type) -> tuple[str, str] | None:
        if capability is Restricted and not self.model.reml:
            return "needs REML", "Set reml."
        if capability is HasTerms and self.model.reml:
            return "compares fixed effects, which REML cannot do", "Remove reml."
        if capability in (Units, HasScores) and self.model.reml:
            return "needs a sum over independent groups, which REML is not", "Remove reml."
        if capability in (Units, HasScores) and not self.effects.is_nested:
            cause = "needs independent groups, and crossed factors tie all the rows together"
            return cause, "Use AIC, profile intervals or the parametric bootstrap."
        return super().withholds(capability)

    @property
    def event(self) -> Event:
        event = dataclasses.replace(self.conditional.event, integration=self.integration.method)
        if not self.model.reml:
            return event
        design = self.conditional.parameters.of_family[0].design
        names = sorted(design.names[j] for j in design.kept) if design else ["Intercept"]
        given = ", ".join(names) or "nothing"
        scale = f"log({self.model.responses[0]})" if self.model.resolved_family.log_of else ""
        restriction = Restriction(str(self.model.transform or scale), *self._fixed_columns)
        given += f" for {restriction.scale}" if restriction.scale else ""
        return dataclasses.replace(event, basis="restricted", given=given, restriction=restriction)

    @cached_property
    def _fixed_columns(self) -> tuple[Array, float]:
        return span_and_volume(self.conditional.whole)

    def starting_points(self) -> Array:
        diagonal = [_START * (j == k) for j, k in self.effects.entries]
        # A family's first rival lies across a stationary point that no climb can cross.
        count = 2 if self.model.resolved_family.rivals else 1
        starts = np.array([np.r_[own, diagonal] for own in self.conditional.starts[:count]])
        if self.integration.method == "exact" and not self.is_batch:
            starts[0] = self.marginal.linear.by_moments(starts[0] * self.unit) / self.unit
        return starts

    @np.errstate(all="ignore")
    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        if self.counts is not None:
            each = (self.member(at).evaluate(row[None], order) for row, at in zip(theta, members))
            return Point(*map(np.concatenate, zip(*each)))
        members = members if self.is_batch else np.zeros(len(theta), dtype=int)
        return self._in_theta(self._evaluated(theta * self.unit, order, members))

    def _evaluated(self, coefficients: Array, order: int, members: Array) -> Point:
        return self.marginal.evaluate(coefficients, order, members)

    def stages(self) -> list[Stage]:
        def stage(surface: Callable[[Array, int], Point], bias: float = 0.0) -> Stage:
            def evaluate(theta: Array, order: int) -> Point:
                return self._in_theta(surface(theta * self.unit, order)).with_impossible_marked()

            return Stage(evaluate, bias)

        if self.integration.method != "quadrature":
            return [stage(self.marginal.rough)]
        return [
            stage(self.marginal.rough, _NEAR_LAPLACE),
            stage(self.marginal.coarse),
        ]

    def _in_theta(self, point: Point) -> Point:
        value, gradient, hessian = point
        hessian = hessian * self.unit * self.unit[:, None] if hessian.size else hessian
        return Point(value, gradient * self.unit, hessian)

    @np.errstate(all="ignore")
    def fixed_covariance(self, theta: Array, members: Array) -> Array:
        units = self.unit[self.fixed]
        return np.linalg.inv(self._fixed_information(theta, members) * units * units[:, None])

    def _fixed_information(self, theta: Array, members: Array) -> Array:
        return self.marginal.linear.fixed_information(theta * self.unit, members)

    def arranged(self, theta: Array) -> Array:
        theta = theta.copy()
        for column in components.columns_of_root(self.effects):
            theta[column] *= -1.0 if theta[column[0]] < 0 else 1.0
        return theta

    @property
    def collapsible(self) -> list[list[int]]:
        return components.columns_of_root(self.effects)

    def singularities(self, theta: Array) -> list[str]:
        return components.singularities(self.effects, theta * self.unit)

    def known_failure(self) -> str | None:
        return self.conditional.known_failure() or fitted_exactly(self.marginal.whole)

    @np.errstate(all="ignore")
    def degenerate(self, theta: Array) -> str | None:
        marginal = self.marginal
        if self.integration.method == "quadrature" and any(p.was_exhausted for p in marginal.parts):
            if (error := marginal.refinement(theta * self.unit)[1]) > ACCURACY:
                return (
                    f"quadrature leaves its loglik uncertain by {error:.1g}, as the density has a "
                    "kink or a variance is huge; integration = 'laplace' gives an approximation"
                )
        return None

    @np.errstate(all="ignore")
    def overflow(self, theta: Array) -> str | None:
        if not self.effects.terms:
            return None
        gaussian = find_modes(self.marginal.whole, (theta * self.unit)[None]).gaussian
        if self.integration.method == "laplace" and gaussian.is_nearly_flat:
            return (
                "Laplace's approximation breaks down, as some group's effects have a flat or double "
                "peak; use fewer random effects, so that quadrature applies"
            )
        if not gaussian.sharpness[0] > SHARPEST / 100:
            return None
        return (
            "its groups differ some 100,000 times more than their rows do, which is beyond the "
            "precision of the arithmetic; make the groups a fixed factor"
        )

    def check_density(self, theta: Array, is_interior: bool) -> None:
        self.conditional.check_density(theta[: self.effects.first], is_interior)

    @property
    def to_coefficients(self) -> Array:
        scales = self.unit[self.effects.first :].copy()
        scales[: len(self.effects.entries)] *= components.raw_scales(self.effects)
        return linalg.block_diag(self.conditional.to_coefficients, np.diag(scales))

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        fixed, of_fixed = self.conditional.estimate(theta[: self.effects.first])
        random, of_random = components.estimate(self.effects, theta * self.unit)
        of_fixed = np.pad(of_fixed, ((0, 0), (0, self.size - self.effects.first)))
        return np.r_[fixed, random], np.vstack([of_fixed, of_random * self.unit])

    def vanishing(self, at: int) -> list[Array]:
        own = at - len(self.conditional.estimands)
        return [matrix * self.unit for matrix in components.vanishing(self.effects, own, self.size)]

    def theta_of_components(self, linked: Array) -> Array:
        coefficients = components.coefficients_of(self.effects, linked)
        return np.pad(coefficients, (0, self.size - len(coefficients))) / self.unit

    def coefficients(self) -> Iterator[Coefficient]:
        yield from self.conditional.coefficients()
        yield from components.raw_coefficients(self.effects)

    def composites(self) -> Iterator[Composite]:
        return components.composites(self.effects)

    def is_defined(self, theta: Array) -> Array:
        return self.conditional.is_defined(theta[:, : self.effects.first])

    def linear_predictors(self) -> list[LinearPredictor]:
        return self.conditional.linear_predictors()

    def candidate(self, theta: Array, is_interior: bool) -> Candidate:
        return MixedCandidate(self, theta, is_interior)

    @property
    def is_built_in_pymc(self) -> bool:  # type: ignore[override]
        is_true = self.integration.method != "laplace" and not self.model.reml
        return is_true and suits_quadrature(self.effects)

    def pymc_terms(self, theta: Tensor, barrier: Tensor = None) -> Tensor:
        from suite.kinds.called import called_terms
        from suite.kinds.mixed.pymc import quadrature_terms

        if not self.is_built_in_pymc:
            return called_terms(self, theta)
        return quadrature_terms(self.marginal.whole, theta * self.unit, self._nodes_at)

    def pymc_ranges(self) -> Ranges:
        return self.conditional.pymc_ranges()

    def pymc_observed(self, raw: list[Tensor]) -> None:
        from suite.kinds.mixed.observed import observe_groups

        observe_groups(self, raw)

    @np.errstate(all="ignore")
    def _nodes_at(self, coefficients: Array) -> Nodes:
        is_exact, marginal = self.integration.method == "exact", self.marginal
        count = _EXACT_NODES if is_exact else marginal.refinement(coefficients)[0]
        return Placement.of(marginal.whole, coefficients[None]).nodes(count)

    def equations(self) -> Iterator[Line]:
        return mixed_lines(self.conditional.parameters, self.response, self.effects)
