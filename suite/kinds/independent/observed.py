"""Independent rows as the observed variable of a `pm.Model`, with their predictors as its data."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from suite.families.family import Layout
from suite.families.laws import Params
from suite.families.links import Link
from suite.families.pymc.custom import Own, axis, data, unused
from suite.families.pymc.native import Native, native
from suite.families.pymc.symbolic import Symbolic, tensor
from suite.families.quantity import Quantity
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import (
    BoundParameter,
    Component,
    Parameters,
    Predictor,
    Values,
)
from suite.likelihood.capabilities import Ranges
from suite.notation.variables import response_name, variable_name
from suite.numerics import Array, Jet, Num, Tensor
from suite.response import Distribution, Outcome
from suite.response.censoring import censor_like
from suite.spec.model import Model

if TYPE_CHECKING:
    from suite.kinds.independent.likelihood import IndependentLikelihood


def observe_rows(
    likelihood: IndependentLikelihood, raw: list[Tensor], shifts: Mapping[int, Tensor] = {}
) -> None:
    """Add the response to the model in context. `shifts` are added to their predictors."""
    axis("row", range(len(likelihood.data)))
    name = unused(response_name(likelihood.model.responses))
    etas = [_predictor(likelihood, p, raw) for p in likelihood.parameters.predictors]
    etas = [eta + shifts[at] if at in shifts else eta for at, eta in enumerate(etas)]
    numbers = {
        name: data(variable_name(name), column.astype(float), "row")
        for name, column in likelihood.whole.data.columns.items()
        if isinstance(column, np.ndarray)
    }
    rows = _Rows(likelihood, list(numbers))
    values, dims = likelihood.response.as_array(likelihood.outcome), ["row"]
    if values.ndim > 1:
        labels = likelihood.response.labels
        dims.append(axis("level" if likelihood.model.support.levels else "column", labels))
    inputs = [*etas, *numbers.values()]
    if found := _native(likelihood, rows.values(list(map(Symbolic, inputs)), _Named)):
        observed = data(f"{name}_observed", values, *dims)
        getattr(pm, found.name)(name, **found.arguments, observed=observed, dims=dims)
    else:
        rows.observe(name, _title(likelihood.model), inputs, values, dims, values.ndim > 1)


def _title(model: Model) -> str:
    """Such as "zero_inflated_poisson"."""
    modifiers = {
        "transformed": model.transform,
        "rounded": model.rounded,
        "censored": model.is_censored,
        "truncated": model.is_truncated,
        f"zero_{model.zero}": model.zero,
        "mixture_of": model.components > 1,
    }
    return "_".join(
        [*(word for word, used in modifiers.items() if used), model.resolved_family.name]
    )


def threshold_ranges(parameters: Parameters) -> Ranges:
    """Each constant threshold lies above the one before it."""
    cuts = (p for p in parameters.bound if p.layout is Layout.THRESHOLDS and p.design is None)
    places = (p.at.start for parameter in cuts for p in parameter.predictors[1:])
    return {at: partial(_above, at - 1) for at in places}


def _above(earlier: int, raw: list[Tensor]) -> tuple[Tensor, None]:
    return raw[earlier], None


def _predictor(likelihood: IndependentLikelihood, p: Predictor, raw: list[Tensor]) -> Tensor:
    """From the raw columns, which are one matrix so that new data replaces them all together."""
    parameters, own = likelihood.parameters, raw[p.at]
    if p.design is None:
        eta = own[0] if own else pt.constant(0.0, dtype="float64")
    else:
        design, rows, label = p.design, likelihood.data, variable_name(p.label)
        kept = design.kept[design.formula.intercept :]
        terms = own[: len(own) - len(kept)]
        if p.visit is not None:
            rows, label = parameters.at_visits(rows, p.visit), f"{label}[{p.visit + 1}]"
        if len(kept):
            names = axis(variable_name(f"{p.label}_term"), [design.names[j] for j in kept])
            matrix = data(f"{label}_design", design.encoding.columns(rows)[kept].T, "row", names)
            terms.append(matrix @ pt.stack(own[-len(kept) :]))
        if np.ndim(offset := design.encoding.offset(rows)):
            terms.append(data(f"{label}_offset", offset, "row"))
        eta = pt.add(*terms) if len(terms) > 1 else [*terms, tensor(0.0)][0]
    return tensor(parameters.logged[p].inverse(Symbolic(eta))) if p in parameters.logged else eta


class _Named(Values):
    """A constant is the model's variable of that name, with no detour through its link."""

    def _compute(self, parameter: BoundParameter, component: Component) -> Any:
        value = super()._compute(parameter, component)
        own = pm.modelcontext(None).named_vars.get(variable_name(parameter.labels[0]))
        is_constant = parameter.predictors and parameter.design is None and own is not None
        if is_constant and isinstance(value, Quantity) and not tensor(value.eta).ndim:
            return Quantity(Symbolic(own))
        return value


def _native(likelihood: IndependentLikelihood, values: Values) -> Native | None:
    """PyMC's own distribution of the response, with any mixture or censoring, if it has one."""
    model, block = likelihood.model, likelihood.whole
    seen, support = block.observed, model.support
    if model.zero or model.rounded or model.is_truncated or support.columns:
        return None
    is_logged = str(model.transform) == f"log({model.responses[0]})" and not seen.is_censored
    if model.transform and not is_logged:
        return None
    if model.components > 1 and (seen.is_censored or not support.single):
        return None
    if seen.is_censored:
        is_interval = np.isfinite(seen.upper - seen.lower) & (seen.lower < seen.upper)
        is_unknown = np.isinf(seen.lower) & np.isinf(seen.upper)
        if support.discrete or not block.family.pymc or (is_interval | is_unknown).any():
            return None

    def one(params: Params) -> Native | None:
        found = native(block.family, block.quantities.y, params)
        if is_logged:
            return found._replace(name="LogNormal") if found and found.name == "Normal" else None
        is_single_trial = likelihood.response.is_labelled or (support.trials and not model.trials)
        if found and is_single_trial and found.name in _SINGLE_TRIAL:
            return Native(_SINGLE_TRIAL[found.name], {"p": found.arguments["p"]})
        return found

    params = values.params(block.given)
    if support.ordered:
        return _ordered(*(params[name] for name in (*block.family.by_name, "link")))
    parts = [one(each) for each in params.get("components", [params])]
    if not all(parts):
        return None
    dists = [getattr(pm, part.name).dist(**part.arguments) for part in parts if part]
    if model.components > 1:
        shares = (tensor(params["weight"][j]) for j in range(model.components))
        weights = pt.stack(pt.broadcast_arrays(*shares), axis=-1)
        return Native("Mixture", {"w": weights, "comp_dists": dists})
    if seen.is_censored:
        lower = np.where(np.isinf(seen.lower), seen.upper, -np.inf)
        upper = np.where(np.isinf(seen.upper), seen.lower, np.inf)
        ends = {
            side: data(f"{side}_limit", end, "row") if np.isfinite(end).any() else None
            for side, end in (("lower", lower), ("upper", upper))
        }
        return Native("Censored", {"dist": dists[0], **ends})
    return parts[0]


def _ordered(location: Quantity, thresholds: list[Quantity], link: Link) -> Native:
    cuts = pt.stack(pt.broadcast_arrays(*tensor(thresholds)), axis=-1)
    below = tensor(link.inverse(Symbolic(cuts - tensor(location)[..., None])))
    ends = pt.zeros_like(below[..., :1]), pt.ones_like(below[..., :1])
    return Native("Categorical", {"p": pt.diff(pt.concatenate([ends[0], below, ends[1]], -1))})


_SINGLE_TRIAL = {"Binomial": "Bernoulli", "Multinomial": "Categorical"}


class _Rows(Own):
    """Any law. Its inputs are the linear predictors, and then the columns of `numbers` that its
    expressions use."""

    def __init__(self, likelihood: IndependentLikelihood, numbers: list[str]) -> None:
        self.likelihood, self.numbers = likelihood, numbers
        self.parameters = likelihood.parameters.rescaled(None)
        self.count = len(self.parameters.predictors)

    def values(self, inputs: list[Num], kind: type[Values] = Values) -> Values:
        columns = self.likelihood.whole.data.columns | dict(zip(self.numbers, inputs[self.count :]))
        return kind(self.parameters, inputs[: self.count], columns)

    def _block(self, value: Array) -> Block:
        likelihood, real = self.likelihood, self.likelihood.outcome
        if np.array_equal(value, likelihood.response.as_array(real), equal_nan=True):
            return likelihood.whole
        if likelihood.model.support.levels and value.ndim == 1:
            value = np.eye(len(real.values))[value]
        columns = list(np.atleast_2d(value.T) * 1.0)
        ends = (
            None if end is None else np.where(end == real.values[0], value, end)
            for end in (real.lower, real.upper)
        )
        return likelihood.with_outcome(Outcome(columns, *ends)).whole

    def logpdf(self, value: Array, *inputs: Array) -> Array:
        block = self._block(value)
        return block.by_row(block.pointwise(self.values(list(inputs))))

    def slopes(self, weights: Array, value: Array, *inputs: Array) -> list[Array]:
        jets = [Jet.input(x, at, int(at < self.count)) for at, x in enumerate(inputs)]
        loglik = self._block(value).pointwise(self.values(jets))
        slopes = loglik.first if isinstance(loglik, Jet) else {}
        by_row = (weights * slopes.get(at, 0.0) for at in range(len(inputs)))
        return [
            (slope if x.size > 1 else slope.sum()).reshape(x.shape)
            for slope, x in zip(by_row, inputs)
        ]

    def draw(self, rng: np.random.Generator, size: tuple[int, ...], *inputs: Array) -> Array:
        likelihood = self.likelihood
        params = self.values(list(inputs)).params(likelihood.whole.given)
        window = likelihood.response.window(likelihood.data)
        drawn = Distribution(likelihood.response, params, size[0], *window).sample(rng)
        recorded = likelihood.with_own_gaps(drawn), likelihood.model.rounded
        return likelihood.response.as_array(censor_like(likelihood.outcome, *recorded, rng))
