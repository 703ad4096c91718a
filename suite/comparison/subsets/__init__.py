"""Searching the sub-models of one model."""

from collections.abc import Iterable
from typing import Any

from suite.comparison.options import Options
from suite.comparison.overdispersion import overdispersion
from suite.comparison.scoring import chosen_criteria
from suite.comparison.submodels import Submodels, chosen_model, fit_full, parameters_with_terms
from suite.comparison.subsets.fitter import Fitter
from suite.comparison.subsets.ranked import Direction, Limits, Search
from suite.comparison.subsets.stepwise import Stepwise, step_through
from suite.comparison.subsets.weighed import Subsets
from suite.errors import InputError, blame, listed
from suite.fitting.information import PLAIN, QUASI

__all__ = ["Stepwise", "Subsets", "subsets"]

MOST_SUBSETS = 2**17
MOST_ALONE = 2**13  # of those, the ones that need a fit of their own


def subsets(
    model: Any,
    data: Any = None,
    *,
    name: str | None = None,
    parameter: str | None = None,
    keep: str | Iterable[str] = (),
    max_terms: int | None = None,
    criterion: str = "aic",
    stepwise: bool = False,
    direction: Direction | None = None,
    top: int | None = None,
    **options: Any,
) -> Subsets | Stepwise:
    """Fit, rank and average every sub-model that keeps factors whole and respects marginality.

    `model` is a `Model`, or a study with the `name` of one of its models. `parameter` picks the
    formula to search, `keep` the terms that always stay, and `max_terms` the most that a model may
    have. `stepwise` searches greedily instead, in the `direction` both, backward or forward.
    `top` is how many models are printed; `table` always has them all.
    """
    common = Options(**options)
    settings = Limits(max_terms=max_terms, direction=direction, top=top)
    (criterion,) = chosen_criteria(criterion, (), common)
    if criterion not in (*PLAIN, *QUASI):
        raise InputError(
            f"subsets ranks by {listed(PLAIN + QUASI)}. For {criterion}, compare the best few."
        )
    study, name = chosen_model(model, data, name)
    with blame(f"model {name!r}"):
        space = Submodels(study.model(name), parameters_with_terms(study.model(name), parameter)[0])
        with blame("keep"):
            kept = space.mask_of(keep)
        most = len(kept) if settings.max_terms is None else settings.max_terms
        if kept.sum() > most:
            raise InputError(f"{kept.sum()} terms always stay, but max_terms is {most}. Raise it.")
        greedy = stepwise or direction is not None
        if (masks := kept[None] if greedy else space.every(kept, most, MOST_SUBSETS)) is None:
            raise _too_many(f"more than {MOST_SUBSETS:,} sub-models")

    fitter = Fitter(space, fit_full(study, name, common), common.backend)
    c_hat, note = overdispersion([fitter.full], common.c_hat) if criterion in QUASI else (1.0, "")
    search = Search(study, fitter, kept, criterion, c_hat, note, common, settings)
    if greedy:
        return step_through(search, most)
    if (alone := len(masks) - fitter.batched(masks).sum()) > MOST_ALONE:
        with blame(f"model {name!r}"):
            raise _too_many(f"{alone:,} sub-models to fit one at a time, more than {MOST_ALONE:,}")
    return Subsets(search, fitter.fit(masks, common.workers))


def _too_many(what: str) -> InputError:
    return InputError(
        f"it has {what}, the limit. Search stepwise (--stepwise, or stepwise=True), "
        "or narrow the search with keep or max_terms."
    )
