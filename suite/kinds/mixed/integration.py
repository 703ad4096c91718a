"""Which way a model's effects are integrated out, so that a study's likelihoods are comparable."""

from contextlib import suppress

from suite.design import Rows
from suite.errors import InputError
from suite.kinds.independent.parameters import Parameters
from suite.kinds.mixed.effects import Effects
from suite.kinds.mixed.linear import why_not_linear
from suite.likelihood import Integration
from suite.response import Response
from suite.spec.model import Model

_MOST_IN_ONE_FACTOR = 3  # effects a group that quadrature takes


def integration_of(parameters: Parameters, effects: Effects, rows: Rows) -> Integration:
    if not why_not_linear(parameters):
        return Integration("exact")
    if reason := _need_of_laplace(parameters, effects):
        return Integration("laplace", f"it {reason}")
    if "laplace" not in rows.learned:
        reasons = (_peer_reason(name, model, rows) for name, model in rows.models.items())
        rows.learned["laplace"] = next(filter(None, reasons), "")
    reason = rows.learned["laplace"]
    return Integration("laplace", reason) if reason else Integration("quadrature")


def suits_quadrature(effects: Effects) -> bool:
    one_factor = len(effects.widths) == 1 and effects.count <= _MOST_IN_ONE_FACTOR
    return one_factor or (effects.is_nested and effects.widths == [1, 1])


def _need_of_laplace(parameters: Parameters, effects: Effects) -> str:
    if parameters.model.integration == "laplace":
        return "asks for that"
    if suits_quadrature(effects) or not why_not_linear(parameters):
        return ""
    return "has too many effects for quadrature" if effects.is_nested else "has crossed factors"


def _peer_reason(name: str, model: Model, rows: Rows) -> str:
    """Why this model of the study takes the others to Laplace, if it does."""
    reason = ""
    if model.random_terms and (len(rows.models) > 1 or model.integration == "laplace"):
        with suppress(InputError):  # it is refused when its own turn comes
            parameters = Parameters(model, rows, Response(model, rows.data).labels)
            reason = _need_of_laplace(parameters, Effects(parameters, rows))
    return reason and f"model {name!r} {reason}, and a study's likelihoods must be comparable"
