"""The likelihood of a model that is written as a Python function."""

import inspect
import textwrap
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from suite.data.frames import for_indexing, frame_of
from suite.design import Rows
from suite.errors import InputError
from suite.kinds.custom import diagnosis, gaps, keys
from suite.kinds.custom.function import Function
from suite.kinds.custom.location import locate
from suite.kinds.custom.mass import wrong_mass
from suite.kinds.custom.nesting import FunctionCandidate
from suite.kinds.custom.scales import Scaled
from suite.kinds.custom.terms import Terms
from suite.kinds.custom.units import DeclaredUnits
from suite.likelihood import Estimand, Event, HasScores, Nests, PyMCModel
from suite.likelihood.base import Maxima
from suite.numerics import Array, Point
from suite.process import quiet
from suite.spec.model import Model


class FunctionLikelihood(DeclaredUnits, Nests, PyMCModel):
    """`loglik(p, data)`. Binding it searches for its maximum, to scale theta there."""

    title = "a Python function"
    families = ()
    own_keys = keys.FunctionKeys
    shared_keys = ("start", "bounds", "params", "weights")
    is_built_in_pymc = False
    takes_frame = True

    @classmethod
    def claims(cls, model: Model) -> bool:
        return bool(model.own_keys.keys() & keys.FunctionKeys.model_fields)

    @classmethod
    def check(cls, model: Model) -> None:
        keys.check(model)

    @classmethod
    def lost_rows(cls, model: Model, frame: pd.DataFrame) -> dict[str, Array]:
        with quiet():
            return gaps.lost_rows(model, frame)

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        links, self.start = keys.links(model), keys.raw_start(model)
        self.size, self.estimands = len(links), [Estimand(x, link=links[x]) for x in links]
        frame = for_indexing(frame_of(self.data))
        terms = Terms(Function(model.loglik, frame, self.data.where), links, keys.held(model))
        with quiet():
            gaps.require_no_hidden_gaps(model, frame)
            self._found = locate(terms, self.weights, self.start, self.n, seed, bool(model.units))
        if peak := self._found.peak:
            self._last = peak.theta[None].tobytes(), 2, peak.point

    @property
    def terms(self) -> Terms:
        return self._found.surface.terms

    @property
    def _surface(self) -> Scaled:
        return replace(self._found.surface, weights=self.row_weights)

    def _parameters(self, theta: Array) -> dict[str, float]:
        return self.terms.parameters(self.to_coefficients @ theta)

    def _is_peak(self, theta: Array) -> bool:
        """Whether it is the point that binding has found to be a regular maximum."""
        peak = self._found.peak
        return bool(self.is_original and peak and peak.is_regular and (theta == peak.theta).all())

    @property
    def event(self) -> Event:
        return Event(self.rows, self.model.responses, has_density=None)

    @quiet()
    def measure_fault(self, theta: Array, other: Event) -> str | None:
        return wrong_mass(self.terms.function, self._parameters(theta), other)

    @property
    def to_coefficients(self) -> Array:
        return self._found.surface.axes

    def starting_points(self) -> Array:
        return self._found.starts

    @property
    def maxima(self) -> Maxima | None:
        return self._found.maxima if self.is_original else None

    @property
    def distant_starts(self) -> Array | None:
        """A standard error away, along the axes that keep clear of any plateau."""
        curvatures = self._found.surface.curvatures
        away = self.starts[-1] + (curvatures > 1) / np.sqrt(curvatures.clip(1.0) * len(curvatures))
        return away[None] if not self._found.is_kink and np.isfinite(self.value(away)) else None

    @quiet()
    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        if not (order and self._found.is_kink):
            return self._surface.evaluate(theta, order, members)
        if self._found.peak and len(theta) == 1 and self._is_peak(theta):
            return self._found.peak.point
        raise InputError(
            "that climbs the likelihood again, which cannot be done reliably across the kink of "
            "this function. Use its Wald intervals and AIC, or declare it with a formula."
        )

    def known_failure(self) -> str | None:
        return self._found.fault

    @quiet()
    def degenerate(self, theta: Array) -> str | None:
        if self.is_batch:
            return None
        if (cause := diagnosis.pole(self._surface, theta)) or self._is_peak(theta):
            return cause
        cause = diagnosis.irregularity(self._surface, theta, self.evaluate(theta[None]))
        return cause and (self.overflow(theta) or cause)

    @quiet()
    def overflow(self, theta: Array) -> str | None:
        return diagnosis.fault_beside(self._surface, theta)

    def remarks(self, theta: Array) -> list[str]:
        return list(self._found.remarks)

    @property
    def source_code(self) -> str:
        try:
            return textwrap.dedent(inspect.getsource(self.model.loglik))
        except OSError, TypeError:  # it was typed at a prompt, or is an object
            return ""

    def candidate(self, theta: Array, is_interior: bool) -> FunctionCandidate:
        return FunctionCandidate(self, theta)

    def pymc_terms(self, theta: Any, barrier: Any = None) -> Any:
        from suite.kinds.called import called_terms

        return called_terms(self, theta)

    def withholds(self, capability: type) -> tuple[str, str] | None:
        if not issubclass(capability, HasScores):
            return None
        if not self.model.units:
            return (
                "needs to know what is independent in a Python function",
                "Set units = 'rows', or to the column of the independent groups.",
            )
        if not self._has_units:
            return (
                f"needs independent {self.unit_name}s, and loglik's value for one changes with "
                "another's response",
                "Set units to the column of the independent groups.",
            )
        return None

    @cached_property
    @quiet()
    def _has_units(self) -> bool:
        return self.are_independent(self.terms.function, self._parameters(self.starts[-1]))

    @quiet()
    def pointwise(self, theta: Array) -> Array:
        return self.by_chosen_unit(self.terms(self.to_coefficients @ theta))

    @quiet()
    def scores(self, theta: Array) -> Array:
        axes = self.to_coefficients
        slopes = self.terms.slopes(axes @ theta, axes, self._found.surface.steps)
        return np.transpose([self.by_chosen_unit(column) for column in slopes.T])
