"""Random effects as latent variables of a `pm.Model`, with the rows observed given them."""

from typing import TYPE_CHECKING

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from suite.families.pymc.custom import axis, data, unused
from suite.kinds.independent.observed import observe_rows
from suite.kinds.mixed.cells import first_rows
from suite.kinds.mixed.effects import Term
from suite.kinds.mixed.groups import labels_of
from suite.notation.variables import variable_name
from suite.numerics import Tensor

if TYPE_CHECKING:
    from suite.kinds.mixed.likelihood import MixedLikelihood


def observe_groups(likelihood: MixedLikelihood, raw: list[Tensor]) -> None:
    """Add the effects and the response to the model in context."""
    rows, effects = likelihood.data, likelihood.effects
    axis("row", range(len(rows)))
    groups: dict[str, tuple[str, Tensor]] = {}
    shifts: dict[str, list[Tensor]] = {channel.label: [] for channel in effects.channels}
    for term in effects.terms:
        if term.group not in groups:
            codes, name = likelihood.codes[term.factor], variable_name(term.group)
            labels = labels_of(rows.take(first_rows(codes)), term.declared.group)
            dim = axis(name, [":".join(parts) for parts in labels])
            groups[term.group] = dim, data(f"{name}_index", codes, "row")
        dim, index = groups[term.group]
        columns = dict(zip(term.basis.names, term.basis.encoding.columns(rows)[term.basis.chosen]))
        for (label, column), effect in zip(term.names, _effects(term, raw[term.at], dim)):
            is_slope = column != "Intercept"
            size = data(f"{effect.name}_design", columns[column], "row") if is_slope else 1.0
            shifts[label].append(effect[index] * size)
    by_predictor = {at: sum(shifts[c.label]) for c in effects.channels for at in c.predictors}
    observe_rows(likelihood.conditional, raw, by_predictor)


def _effects(term: Term, raw: list[Tensor], dim: str) -> list[Tensor]:
    """Each is a sum of scaled standard normals, which NUTS can follow down to a variance of 0."""
    names = [variable_name(f"{label}.({column} | {term.group})") for label, column in term.names]
    standard = pt.stack([pm.Normal(unused(f"{name}_standard"), dims=dim) for name in names])
    triangle = pt.zeros((term.width, term.width))[np.tril_indices(term.width)].set(pt.stack(raw))
    effects = (term.to_raw / term.to_raw.diagonal()) @ triangle @ standard
    return [pm.Deterministic(unused(name), effects[j], dims=dim) for j, name in enumerate(names)]
