"""What can be read off the graph of a `pm.Model`: its hierarchy, and what its likelihood is of."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.scalar as ps
from pymc.distributions.moments.means import mean
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors, io_toposort
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Dot

from suite.errors import InputError, listed
from suite.kinds.pymc.compiled import MODE
from suite.numerics import Array, Tensor
from suite.response import Outcome

_FLAT = ("flat", "half_flat", "uniform")
_PRODUCTS = ps.Mul | ps.TrueDiv
_LINEAR = _PRODUCTS | ps.Add | ps.Sub | ps.Neg | ps.Cast | ps.Identity | ps.Second | ps.Switch


def name_of(rv: Tensor) -> str:
    """That of its distribution."""
    return rv.owner.op.name or ""


def in_words(rv: Tensor) -> str:
    """Its distribution as PyMC prints it, with any short list of numbers written out."""
    text = rv.str_repr().partition(" ~ ")[2]
    arguments = rv.owner.op.dist_params(rv.owner)
    lists = [x.data.ravel() for x in arguments if isinstance(x, Constant) and x.data.size > 1]
    for values in lists if len(lists) == text.count("<constant>") else ():
        text = text.replace("<constant>", f"[{listed((f'{x:g}' for x in values), 8)}]", 1)
    return text


def parents(model: pm.Model, variable: Tensor) -> list[Tensor]:
    """The free variables on which it depends directly."""
    free = model.free_RVs
    return [v for v in ancestors(variable.owner.inputs, blockers=free) if v in free]


def check(model: pm.Model) -> None:
    if discrete := [value.name for value in model.discrete_value_vars]:
        raise InputError(
            f"{listed(discrete)} is discrete. Sum it out, as pm.Mixture does, or pass the model's "
            "draws for loo."
        )
    if any(value.dtype != "float64" for value in model.value_vars):
        raise InputError("it is in single precision. Build it with PyTensor's floatX = 'float64'.")
    (observed,) = model.observed_RVs
    if "Minibatch" in type(observed.owner.op).__name__:
        raise InputError("total_size scales its likelihood. Remove that.")


def has_flat_priors(model: pm.Model) -> bool:
    return all(name_of(rv) in _FLAT and not parents(model, rv) for rv in model.free_RVs)


def effects(model: pm.Model) -> list[Tensor]:
    """The variables whose distribution is itself estimated: those with a free parameter, and those
    that are written standard and then scaled by one, as in `tau * z`."""
    return [
        rv
        for rv in model.free_RVs
        if parents(model, rv) or (_is_standard(rv) and _is_scaled(model, rv))
    ]


def _is_standard(rv: Tensor) -> bool:
    """Whether it is several numbers whose prior is centred on 0."""
    if name_of(rv) in _FLAT[:2]:
        return False
    try:
        centre = mean(rv)
    except NotImplementedError:
        centre = pm.distributions.distribution.support_point(rv)
    centre = centre.eval(mode=MODE)
    return centre.size > 1 and not centre.any()


def _is_scaled(model: pm.Model, rv: Tensor) -> bool:
    """Whether something linear in it meets another free variable in a product."""
    linear, others = {rv}, set(model.free_RVs) - {rv}
    for node in io_toposort(model.free_RVs, model.observed_RVs[0].owner.inputs):
        op = node.op.core_op if isinstance(node.op, Blockwise) else node.op
        scalar = op.scalar_op if isinstance(op, Elemwise) else None
        own = [x for x in node.inputs if x in linear]
        rest = [x for x in node.inputs if x in others and x not in linear]
        if own and rest and (isinstance(scalar, _PRODUCTS) or isinstance(op, Dot) or _joins(op)):
            return True
        if own and (scalar is None or isinstance(scalar, _LINEAR)):
            linear.update(node.outputs)
        if any(x in others for x in node.inputs):
            others.update(node.outputs)
    return False


def _joins(op: Any) -> bool:
    """Whether it hides a graph of its own, such as einsum's or a scan's, which may multiply."""
    return hasattr(op, "inner_outputs") and not hasattr(op, "rng_params")


def measure(model: pm.Model, values: Array, rows: int) -> dict[str, Any]:
    """The fields of the `Event` that say what the observed variable gives a probability of."""
    (observed,) = model.observed_RVs
    op, y = observed.owner.op, values.ravel().astype(float)
    kind, arguments = type(op).__name__, op.dist_params(observed.owner)
    is_discrete = not observed.dtype.startswith("float")

    def known(argument: Tensor) -> Array:
        if argument in model.free_RVs or (argument.owner and parents(model, argument)):
            raise InputError("its censoring limits are estimated. Give them as data.")
        return np.broadcast_to(argument.eval(mode=MODE), values.shape).ravel().astype(float)

    if kind in ("CensoredRV", "_HurdleRV") and len(y) != rows:
        raise InputError("a censored or hurdle variable must have one value in each row.")
    if kind == "CensoredRV":
        below, above = y <= known(arguments[1]), y >= known(arguments[2])
        # PyMC's "at least y" is "above y - 1" for a count.
        ends = np.where(below, -np.inf, y - above * is_discrete), np.where(above, np.inf, y)
        outcome = Outcome([y], *ends)
        censored = None if outcome.exact.all() else outcome
        return {"has_density": outcome.exact & (not is_discrete), "censored": censored}
    if kind == "_HurdleRV" and not is_discrete:
        return {"has_density": y != 0, "has_atom": True}
    inner = {type(v.owner.op).__name__ for v in ancestors([observed], model.free_RVs) if v.owner}
    if not is_discrete and inner & {"DiracDeltaRV", "CensoredRV", "_HurdleRV"}:
        raise InputError(
            "its observed variable mixes densities and probabilities in a way that cannot be "
            "checked. Use pm.Censored or one of the hurdle distributions on its own."
        )
    if name_of(observed) in ("binomial", "beta_binomial") and len(y) == rows:
        trials = arguments[0]
        if not (trials.owner and parents(model, trials)):
            return {"has_density": False, "trials": known(trials)}
    return {"has_density": not is_discrete}
