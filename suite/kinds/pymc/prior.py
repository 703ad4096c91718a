"""The priors of a `pm.Model` as one density of theta, checked to integrate to one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import _default_transform
from pymc.logprob.utils import ParameterValueError
from pytensor.tensor.random.op import RandomVariable

from suite.errors import InputError
from suite.kinds.pymc.compiled import MODE, Compiled
from suite.kinds.pymc.graph import name_of, parents
from suite.likelihood.posterior import ProperPrior
from suite.numerics import Array, Tensor
from suite.numerics.factored import solve_scaled

_PROBES = 200  # draws of the prior at which the observed variable must be a distribution
_DRAWS = 400_000  # that find the mass which a transform leaves a prior
# The power of the width that multiplies each of PyTensor's arguments, as for declared priors.
_POWERS = {
    **dict.fromkeys(("normal", "halfnormal", "lognormal", "cauchy", "laplace", "logistic"), (0, 1)),
    **dict.fromkeys(("halfcauchy", "exponential"), (1,)),
    **dict.fromkeys(("beta", "invgamma"), (-2, -2)),
    "t": (0, 0, 1),
    "halfstudentt": (0, 1),
    "truncated_normal": (0, 1, 0, 0),
    "gamma": (-2, 2),
    "dirichlet": (-2,),
}


@dataclass(frozen=True, eq=False)
class WrittenPrior(ProperPrior):
    """`tops` are the variables whose priors have a width: never the effects, whose spread the model
    estimates. `cut` are those that a transform, such as ordered, confines."""

    compiled: Compiled
    basis: Array
    tops: list[Tensor]
    cut: list[Tensor]
    density: Callable[[Array, Array], Array]
    seed: int
    width: float = 1.0

    @classmethod
    def checked(cls, compiled: Compiled, basis: Array, effects: list[str], seed: int) -> Self:
        model, width = compiled.model, pt.dscalar()
        tops = [rv for rv in model.free_RVs if rv.name not in effects and name_of(rv) in _POWERS]
        cut = [rv for rv in model.free_RVs if _is_confined(model, rv)]
        for rv in model.free_RVs:
            _check(model, rv, rv in cut)
        values = model.replace_rvs_by_values(tops)
        log = model.logp(model.free_RVs, jacobian=True)
        for rv, value in zip(tops, values):
            log += (pm.logp(_widened(rv, width), value) - pm.logp(_widened(rv, 1.0), value)).sum()
        prior = cls(compiled, basis, tops, cut, compiled.function(log, width), seed)
        prior.check_arguments()
        return prior

    @np.errstate(all="ignore")
    def check_arguments(self) -> None:
        """Refuse priors that allow what the observed variable does not, such as a negative sigma.
        An argument that has only rounded to 0 or overflowed is no such case."""
        model = self.compiled.model
        (observed,) = model.observed_RVs
        arguments = [
            argument.ravel()
            for argument in observed.owner.op.dist_params(observed.owner)
            if argument.owner
            and argument.dtype == "float64"
            and not _is_distribution(model, argument)
        ]
        joined = model.replace_rvs_by_values([pt.concatenate([pt.zeros(0), *arguments])])[0]
        (log,), x = self.compiled.of_x([model.logp(observed)])
        raising = pytensor.function([x], log, mode=MODE, on_unused_input="ignore")
        arguments_at = self.compiled.function(joined)
        for point in self.draw(_PROBES, np.random.default_rng(self.seed)) @ self.basis.T:
            try:
                raising(point)
            except ParameterValueError as error:
                if np.isfinite(np.log(abs(arguments_at(point)))).all():
                    raise InputError(
                        f"its priors allow values that break {str(error).splitlines()[0]}, so the "
                        "model is no distribution there. Give priors that keep to that."
                    ) from None

    @np.errstate(all="ignore")
    def log_density(self, theta: Array) -> Array:
        logs = np.array([self.density(x, np.array(self.width)) for x in theta @ self.basis.T])
        logs += np.linalg.slogdet(self.basis).logabsdet - np.log(self._chances).sum()
        return np.where(np.isfinite(logs), logs, -np.inf)

    @np.errstate(all="ignore")
    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """A value that its transform cannot take is replaced by the starting one."""
        model = self.compiled.model
        free = [_transformed(model, rv, rv).ravel() for rv in model.free_RVs]
        x = pm.draw(pt.concatenate(free), count, random_seed=rng, mode=MODE)
        return solve_scaled(self.basis, np.where(np.isfinite(x), x, self.compiled.start)).T

    @cached_property
    @np.errstate(all="ignore")
    def _chances(self) -> Array:
        """For each variable that is `cut`, the mass that its prior keeps."""
        chances = []
        for rv in self.cut:
            own = _widened(rv, self.width) if rv in self.tops else rv
            many = _transformed(self.compiled.model, rv, change_dist_size(own, _DRAWS, expand=True))
            drawn = pm.draw(many, random_seed=self.seed, mode=MODE).reshape(_DRAWS, -1)
            chances.append(np.isfinite(drawn).all(1).mean())
        return np.array(chances)

    @property
    @np.errstate(all="ignore")
    def error(self) -> float:  # type: ignore[override]
        return float(np.sqrt((1 / self._chances - 1).sum() / _DRAWS))

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(
            f"A transform cuts the prior of {rv.name} to {100 * chance:.3g}% of its mass, which is "
            "scaled to integrate to one."
            for rv, chance in zip(self.cut, self._chances)
        )

    def widened(self, width: float) -> ProperPrior | None:
        return replace(self, width=width) if self.tops else None


def _check(model: pm.Model, rv: Tensor, is_cut: bool) -> None:
    """A prior that can be drawn from is proper."""
    if is_cut and parents(model, rv):
        raise InputError(
            f"a transform confines {rv.name}, so its prior lacks a constant that depends on other "
            "parameters. Use pm.Truncated, or rank by loo."
        )
    try:
        pm.draw(rv, mode=MODE)
    except NotImplementedError:
        raise InputError(
            f"a Bayes factor needs a proper prior on every free parameter, and that of {rv.name} is "
            "flat, or cannot be drawn from. Give it another, or rank by loo."
        ) from None


def _is_distribution(model: pm.Model, argument: Tensor) -> bool:
    """Such as a component of a mixture."""
    return hasattr(argument.owner.op, "dist_params") and argument not in model.free_RVs


def _is_confined(model: pm.Model, rv: Tensor) -> bool:
    transform = model.rvs_to_transforms[rv]
    return transform is not None and type(transform) is not type(
        _default_transform(rv.owner.op, rv)
    )


def _transformed(model: pm.Model, rv: Tensor, value: Tensor) -> Tensor:
    transform = model.rvs_to_transforms[rv]
    return value if transform is None else transform.forward(value, *rv.owner.inputs)


def _widened(rv: Tensor, width: Tensor) -> Tensor:
    op, (rng, size, *arguments) = rv.owner.op, rv.owner.inputs
    scaled = [x * width**power for x, power in zip(arguments, _POWERS[name_of(rv)], strict=True)]
    if isinstance(op, RandomVariable):
        return op.make_node(rng, size, *scaled).outputs[-1]
    return op.rv_op(*scaled, size=size)
