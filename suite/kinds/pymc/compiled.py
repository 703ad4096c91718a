"""A `pm.Model`'s densities as PyMC compiles them: functions of one vector of its free values."""

import itertools
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.blocking import DictToArrayBijection
from pymc.initial_point import make_initial_point_fn
from pymc.model.transform.optimization import freeze_dims_and_data
from pymc.pytensorf import join_nonshared_inputs
from pymc.step_methods.hmc.quadpotential import QuadPotentialDiagAdapt
from pytensor.compile.mode import Mode

from suite.errors import InputError
from suite.kinds.pymc.scales import steps_at
from suite.numerics import Array, Tensor
from suite.numerics.program import ProgramLinker
from suite.process import quiet
from suite.spec.pymc import Written

# A machine-code compiler takes longer than a whole fit does in NumPy. PyTensor's rewrites for
# stability stay, and those that only pay when compiled go.
MODE = Mode("py", "fast_run").excluding("fusion", "inplace", "cxx_only", "BlasOpt", "specialize")
# For what is called many times. It cannot raise on an invalid argument, as `MODE` can.
FLAT_MODE = Mode(ProgramLinker(), MODE.provided_optimizer)
_MOST_TUNING = 1_000  # steps; this and the next two are PyMC's own defaults
_JITTERS, _FIRST_WEIGHT = (
    10,
    10,
)  # tries for a start, and the draws that the first mass matrix is worth
_FAR = 800.0  # whose exponential overflows


class Compiled:
    """The vector `x` holds the free variables, on the scales that PyMC samples them on."""

    def __init__(self, written: Written) -> None:
        self.written = written
        with quiet():
            start = make_initial_point_fn(model=self.model)
        self.point = start(0)
        self.start = self.vector(self.point, ())

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("written", "point", "start")}

    @property
    def model(self) -> pm.Model:
        return self.written.model

    def vector(self, point: Any, shape: tuple[int, ...]) -> Array:
        """`x` from the variables' values by name, which have the leading axes `shape`."""
        parts = (np.reshape(point[v.name], (*shape, -1)) for v in self.model.value_vars)
        return np.concatenate([np.zeros((*shape, 0)), *parts], axis=-1)

    def of_x(self, outputs: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        """Graphs of the model's value variables, as graphs of `x`."""
        if not self.model.value_vars:
            return outputs, pt.dvector()
        return join_nonshared_inputs(self.point, outputs, self.model.value_vars)

    def function(self, output: Tensor, *inputs: Tensor, gradient: bool = False) -> Callable:
        with quiet():
            (output,), x = self.of_x([output])
            slope = pt.grad(output, x, disconnected_inputs="ignore") if gradient else None
            return self.model.compile_fn(
                [output, slope] if gradient else output,
                inputs=[x, *inputs],
                mode=FLAT_MODE,
                point_fn=False,
                on_unused_input="ignore",
                trust_input=True,
            )

    @cached_property
    def _terms(self) -> Tensor:
        return self.model.logp(self.model.observed_RVs, sum=False)[0].ravel()

    @cached_property
    def terms(self) -> Callable[[Array], Array]:
        """The summands of the log-likelihood."""
        return self.function(self._terms)

    @cached_property
    def loglik(self) -> Callable[[Array, Array], list[Array]]:
        """Their sum under any weights, and its gradient."""
        weights = pt.dvector()
        total = pt.where(weights > 0, weights * self._terms, 0.0).sum()
        return self.function(total, weights, gradient=True)

    @cached_property
    def log_prior(self) -> Callable[[Array], list[Array]]:
        """On the variables' own scales, and its gradient."""
        return self.function(self.model.logp(self.model.free_RVs, jacobian=False), gradient=True)

    @cached_property
    def _variables(self) -> list[Tensor]:
        return self.model.replace_rvs_by_values(self.model.free_RVs)

    @cached_property
    def values(self) -> Callable[[Array], Array]:
        """The elements of the free variables, on their own scales."""
        return self.function(pt.concatenate([pt.zeros(0), *(v.ravel() for v in self._variables)]))

    @cached_property
    def _posterior(self) -> Any:
        """Compiled as the user has set PyTensor to, since chains repay that."""
        function = self.model.logp_dlogp_function(ravel_inputs=True, initial_point=self.point)
        function.trust_input = True
        function.set_extra_values({})
        return function

    def chain(self, draws: int, acceptance: float, seed: list[int]) -> tuple[Array, Array]:
        """Draws of `x` by PyMC's NUTS, and whether each followed a divergence. `pm.sample` would
        compile the model again for each chain."""
        rng, size = np.random.default_rng(seed), len(self.start)
        jittered = [*self.start + rng.uniform(-1, 1, (_JITTERS, size)), self.start]
        start = next((x for x in jittered if np.isfinite(self._posterior(x)[0])), None)
        if start is None:
            raise InputError("its density is zero where PyMC starts. Give its variables initval=.")
        variances = steps_at(self._posterior, start) ** 2  # so the first steps suit any units
        step = pm.NUTS(
            model=self.model,
            potential=QuadPotentialDiagAdapt(size, start, variances, _FIRST_WEIGHT, rng=rng),
            target_accept=acceptance,
            logp_dlogp_func=self._posterior,
            initial_point=self.point,
            rng=rng,
        )
        layout = DictToArrayBijection.map({v.name: self.point[v.name] for v in step.vars})
        point = DictToArrayBijection.rmap(layout._replace(data=start))
        for _ in range(min(draws, _MOST_TUNING)):
            point, _ = step.step(point)
        step.stop_tuning()
        x, diverging = np.zeros((draws, size)), np.zeros(draws, bool)
        for at in range(draws):
            point, (statistics,) = step.step(point)
            x[at], diverging[at] = self.vector(point, ()), statistics["diverging"]
        return x, diverging

    def started_at(self, x: Array) -> pm.Model:
        """A copy of the model whose initial point is this one."""
        copy = freeze_dims_and_data(self.model)
        for rv, variable in zip(self.model.free_RVs, self._variables):
            copy.set_initval(copy[rv.name], self.function(variable)(x))
        return copy

    @np.errstate(all="ignore")
    def elements(self) -> list[tuple[Tensor, tuple, tuple[float, float]]]:
        """For each of those: its variable, its labels, and its values at the ends of PyMC's scale,
        if a transform confines it to an interval."""
        model, found = self.model, []
        for rv, variable in zip(model.free_RVs, self._variables):
            shape, ends = rv.type.shape, itertools.repeat((-np.inf, np.inf))
            shape = self.function(variable.shape)(self.start) if None in shape else shape
            if getattr(model.rvs_to_transforms[rv], "name", "") == "interval":
                far, function = _FAR + 0 * self.start, self.function(variable.ravel())
                ends = zip(function(-far), function(far))  # type: ignore[assignment]
            dims = model.named_vars_to_dims.get(rv.name) or [None] * len(shape)
            axes = (model.coords.get(dim) or range(length) for dim, length in zip(dims, shape))
            found += [(rv, label, own) for label, own in zip(itertools.product(*axes), ends)]
        return found
