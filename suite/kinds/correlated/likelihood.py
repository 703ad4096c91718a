"""The likelihood of a normal model whose errors are correlated."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from suite.design import Rows
from suite.errors import InputError, blame
from suite.kinds.correlated import admission
from suite.kinds.correlated.declaration import CorrelationKeys
from suite.kinds.correlated.nesting import CorrelatedCandidate
from suite.kinds.correlated.sample import CorrelatedRows
from suite.kinds.mixed.admission import check_keys
from suite.kinds.mixed.effects import group_codes
from suite.kinds.mixed.likelihood import MixedLikelihood
from suite.kinds.mixed.linear import why_not_linear
from suite.kinds.mixed.nesting import MixedCandidate
from suite.kinds.mixed.notation import mixed_lines
from suite.likelihood import Candidate, Coefficient, HasScores, Integration, PyMCModel, Units
from suite.notation import Line, line, word
from suite.numerics import Array, Point, maximize
from suite.numerics.secant import Stage
from suite.numerics.tolerances import DIFFERENCE_STEP
from suite.spec.model import Model

_SINGULAR = 1e9  # a sharpness against the fit to independent rows
_DRIFTING = 1e7  # one against the fit's own sigma
_COSTLY = 3_000  # numbers in an evaluation, from which they outweigh Python
_EFFECTS = 0.3, 0.8  # starts of each effect's standard deviation, in theta


class CorrelatedLikelihood(CorrelatedRows, MixedLikelihood):
    title = "a model with correlated errors"
    shared_keys = ("formula", "link", "params", "start", "reml", "integration")
    own_keys = CorrelationKeys
    families = ("normal", "lognormal")
    unit_name = "group"
    is_built_in_pymc = False
    pymc_observed = PyMCModel.pymc_observed  # its rows are not independent given the effects

    @classmethod
    def claims(cls, model: Model) -> bool:
        return "correlation" in model.own_keys

    @classmethod
    def check(cls, model: Model) -> None:
        admission.check_matrix(model)
        check_keys(model)

    @classmethod
    def columns(cls, model: Model) -> list[str]:
        declared = admission.declared_in(model)
        return [*declared.positions, *declared.group]

    @classmethod
    def labels(cls, model: Model) -> list[str]:
        declared = admission.declared_in(model)
        return [*declared.group, *(declared.positions if declared.form == "known" else ())]

    @classmethod
    def with_files(cls, model: Model, folder: Path) -> Model:
        return admission.with_matrix(model, folder)

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        conditional, effects = self.conditional, self.effects
        group = admission.declared_in(model).group
        is_linear = not why_not_linear(conditional.parameters)
        self.linear = (
            conditional.parameters.of_family[0].predictors[0].at if is_linear else slice(0, 0)
        )
        self.series = group_codes(group, rows) if group else np.zeros(len(self.data), dtype=int)
        admission.check_linear(
            conditional.sample, effects, conditional.starts[0] * conditional.unit
        )
        with blame("correlation"):
            self.structure = structure = admission.structure_of(model, self.data, self.series)
            self.estimands += structure.estimands
            self.size += structure.size
            self.unit = np.r_[self.unit, np.ones(structure.size)]
            admission.check_repeats(structure, self.joint.rows, self.data, self.joint.order)
            admission.check_distinct(self.joint)
        names = [estimand.name for estimand in self.estimands]
        for name in (name for name in names[effects.size :] if names.count(name) > 1):
            raise InputError(f"{name} is a parameter of the correlation too. Rename your own.")

    def _integration(self) -> Integration:
        return Integration("exact")

    def withholds(self, capability: type) -> tuple[str, str] | None:
        if capability not in (Units, HasScores) or self.model.reml:
            return super().withholds(capability)
        if self.unit_of_rows.any():
            return None
        cause = "needs independent groups, and the correlation ties all the rows together"
        return cause, "Use AIC, profile intervals or the parametric bootstrap."

    def starting_points(self) -> Array:
        """From the fit to independent rows. Random effects and the correlation can explain the
        same likeness of rows, so each is given the lead in turn."""
        conditional, joint, starts = self.conditional, self.joint, []
        fixed = conditional.starts[0]
        if self.model.symbols:
            ends, point = maximize(conditional, conditional.starts, iterations=50)
            fixed = ends[point.value.argmax()]
        for spread in _EFFECTS if self.effects.terms else [0.0]:
            rest = np.r_[fixed, [spread * (j == k) for j, k in self.effects.entries]]
            errors = joint.errors(rest * self.unit[: len(rest)], takes_effects=spread > _EFFECTS[0])
            starts += [
                np.r_[rest, own] for own in self.structure.starts(joint.rows, joint.plan, errors)
            ]
        return np.array(starts)

    def _evaluated(self, coefficients: Array, order: int, members: Array) -> Point:
        return self.joint.evaluate(coefficients, order, members)

    def _fixed_information(self, theta: Array, members: Array) -> Array:
        return self.joint.fixed_information(theta * self.unit, members)

    def stages(self) -> list[Stage]:
        """Secant steps save on Hessians. Small problems gain more by climbing all starts at once."""
        stage = Stage(self.evaluate)
        return [stage] if self.joint.cost > _COSTLY else []

    def overflow(self, theta: Array) -> str | None:
        return None

    def _sharpness(self, theta: Array, other: Array) -> float:
        """A row's variance at the other point, over that at theta given all the other rows."""
        sigma = self.joint.moments(other[None] * self.unit).sigma
        return np.median(sigma) ** 2 * self.joint.precision(theta * self.unit)

    @np.errstate(all="ignore")
    def redundancy(self, theta: Array, is_flat: bool) -> str | None:
        """REML takes out the level, and so has a limit where the errors wander like a random walk.
        It may come so late that rounding hides the ridge from the verifier."""
        if self.model.reml and self._sharpness(theta, theta) > _DRIFTING:
            return "sigma grows without end, as the errors drift like a random walk; model their changes"
        return None

    @property
    def is_unbounded(self) -> bool:
        """As where one group is the largest, and the mean can fit its total exactly."""
        return True

    @np.errstate(all="ignore")
    def degenerate(self, theta: Array) -> str | None:
        first = self.effects.first
        rest = np.pad(self.conditional.starts[:1], ((0, 0), (0, self.size - first)))
        if self._sharpness(theta, rest[0]) > _SINGULAR:
            return (
                "its correlation matrix becomes singular, as some rows follow exactly from others, "
                "and the likelihood grows without bound; remove repeated rows, or simplify it"
            )
        return self.conditional.degenerate(theta[:first])

    @property
    def is_unimodal(self) -> bool:
        return self.structure.is_unimodal and not self.model.symbols

    def singularities(self, theta: Array) -> list[str]:
        own = self.structure.singularities(theta[self.effects.size :])
        return [*super().singularities(theta), *own]

    def arranged(self, theta: Array) -> Array:
        own = self.structure.arranged(theta[self.effects.size :])
        return np.r_[super().arranged(theta)[: self.effects.size], own]

    @np.errstate(all="ignore")
    def estimate(self, theta: Array) -> tuple[Array, Array]:
        values, jacobian = super().estimate(theta)
        size, own = self.structure.size, self._parameters(theta)
        steps = DIFFERENCE_STEP * np.eye(size)
        here, up, down = np.split(
            self.structure.estimates(np.r_[own, own + steps, own - steps]), [1, 1 + size]
        )
        slopes = np.pad((up - down).T / (2 * DIFFERENCE_STEP), ((0, 0), (self.effects.size, 0)))
        return np.r_[values, here[0]], np.vstack([jacobian, slopes])

    def coefficients(self) -> Iterator[Coefficient]:
        yield from super().coefficients()
        for own in self.structure.coefficients():
            yield own._replace(places=[self.effects.size + at for at in own.places])

    def candidate(self, theta: Array, is_interior: bool) -> Candidate:
        return CorrelatedCandidate(self, MixedCandidate(self, theta, is_interior))

    def equations(self) -> Iterator[Line]:
        yield from mixed_lines(self.conditional.parameters, self.response, self.effects)
        group = self.structure.declared.group_name
        where = "~in the same~{g},~and otherwise~0" if group else ""
        yield line(
            "R_[ij]", "=", "the correlation of the errors of rows~i~and~j" + where, g=word(group)
        )
        yield from self.structure.equations()
