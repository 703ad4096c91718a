"""Reading a ranking: cumulative weights, models that only add idle parameters, and which models
an average is over."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
from pydantic import Field

from suite.errors import InputError, unknown
from suite.inference.information import QUASI
from suite.numerics import TIE, Array
from suite.spec.keys import Keys
from suite.spec.study import Study

CLOSE, PLAUSIBLE = 2, 6  # in units of the criterion; at 6 the evidence ratio is 20
TIED = 1e-5  # criteria this close differ only by the optimizer's tolerance
IDLE_MEANING = "they improve the fit too little to earn their penalty"


class Within(Keys):
    delta: float | None = Field(
        default=None, ge=0, description="A distance from the best model, from 0, such as 2"
    )


def cumulative(weights: Array, order: Array) -> Array:
    """Each model's weight, with those before it in `order`. An unranked model has none."""
    totals = np.empty(len(weights))
    totals[order] = np.minimum(weights[order].cumsum(), 1.0)
    return totals


def idle_extensions(
    criterion: str, deltas: Array, aicc: Array, k: Array, contains: Callable[[int, Array], Array]
) -> dict[int, int]:
    """For each plausible model that ranks below a smaller one inside it, the best such model
    (Richards 2008). It must lose to that one by AICc too, since BIC's penalty can outweigh even a
    parameter that is far from uninformative (Arnold 2010).

    Models are places in a ranking. `contains(small, places)` marks those in which `small` is nested.
    """
    found: dict[int, int] = {}
    lenient = deltas if criterion in QUASI else aicc  # AICc knows nothing of overdispersion
    left = np.flatnonzero(deltas <= PLAUSIBLE)
    while len(left):  # whatever extends a flagged model also extends the one inside that
        small, left = int(left[0]), left[1:]
        is_idle = (k[left] > k[small]) & ~(lenient[left] < lenient[small] - TIED)
        is_idle &= contains(small, left)
        found |= dict.fromkeys(left[is_idle].tolist(), small)
        left = left[~is_idle]
    return dict(sorted(found.items()))


def idle_note(name: str, inside: str) -> str:
    return f"{name} only adds idle parameters to {inside}: {IDLE_MEANING}."


def choice_note(count: int, weight: float, delta: float | None) -> str:
    which = "chosen" if delta is None else f"within {delta:g} units of the best"
    models = "one model" if count == 1 else f"{count:,} models"
    return f"Averaged over the {models} {which}, with {weight:.3f} of the weight."


def without(study: Study, names: Collection[str]) -> Study:
    """The study less these models, and less what it asserts of them."""
    models = {name: model for name, model in study.models.items() if name not in names}
    nested = tuple(pair for pair in study.nested if models.keys() >= set(pair))
    return study.replace(models=models, nested=nested)


def chosen_models(
    names: Sequence[str], deltas: Array, models: str | Iterable[str] | None, delta: float | None
) -> Array:
    """The ranked models that are among `models`, and within `delta` of the best of all."""
    is_chosen, most = np.isfinite(deltas), Within(delta=delta).delta
    if most is not None:
        is_chosen &= deltas <= most + TIE
    if models is not None:
        is_list = isinstance(models, Iterable) and not isinstance(models, str)
        wanted = set(map(str, models if is_list else [models]))
        for name in sorted(wanted.difference(names)):
            raise unknown("model", name, names)
        is_chosen &= np.array([name in wanted for name in names])
    if not is_chosen.any():
        raise InputError(
            "no ranked model is chosen, so there is nothing to average. See the table, and choose "
            "other models or a larger delta."
        )
    return is_chosen
