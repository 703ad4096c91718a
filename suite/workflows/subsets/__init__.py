"""Searching the sub-models of one model."""

from collections.abc import Iterable

from suite.comparison.criteria import chosen_criteria
from suite.comparison.criteria.overdispersion import overdispersion
from suite.errors import InputError, blame, listed
from suite.fitting import Models, Options, Scheduler
from suite.inference.fit import fit_model
from suite.inference.information import PLAIN, QUASI
from suite.likelihood import HasTerms, require_kind
from suite.spec.keywords import takes_model_keys
from suite.spec.model import Model
from suite.spec.study import Study
from suite.workflows.submodels import Submodels, parameters_with_terms
from suite.workflows.subsets.fitter import Fitter
from suite.workflows.subsets.ranked import Direction, Limits, Search, Subsets
from suite.workflows.subsets.stepwise import Stepwise, step_through

__all__ = ["Stepwise", "Subsets", "subsets"]

MOST_SUBSETS = 2**17
MOST_ALONE = 2**13  # of those, the ones that need a fit of their own


@takes_model_keys
def subsets(
    model: Models,
    data: object = None,
    *,
    name: str | None = None,
    parameter: str | Iterable[str] | None = None,
    keep: str | Iterable[str] = (),
    max_terms: int | None = None,
    criterion: str = "aic",
    stepwise: bool = False,
    direction: Direction | None = None,
    top: int | None = None,
    delta: float | None = None,
    c_hat: float | None = None,
    backend: str = "auto",
    level: float = 0.95,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
) -> Subsets | Stepwise:
    """Fit, rank and average every sub-model that keeps factors whole and respects marginality.

    `model` is a `Model`, or a study with the `name` of one of its models. `parameter` picks the
    formula to search, or several to search together; `keep` the terms that always stay; and
    `max_terms` the most that a model may have. `stepwise` searches greedily instead, in the
    `direction` both, backward or forward. `top` is how many models are printed; `table` always
    has them all. `delta` keeps the averages to the models within that distance of the best.
    """
    options = Options.among(locals())
    settings = Limits(max_terms=max_terms, direction=direction, top=top, delta=delta)
    greedy = stepwise or direction is not None
    if greedy and delta is not None:
        raise InputError("a stepwise search averages nothing, so it takes no delta. Leave one out.")
    (criterion,) = chosen_criteria(criterion, (), options)
    if criterion not in (*PLAIN, *QUASI):
        raise InputError(
            f"subsets ranks by {listed(PLAIN + QUASI)}. For {criterion}, compare the best few."
        )
    study = Study.of(model, data)
    name = study.chosen(name)
    declared = study.model(name)
    with blame(f"model {name!r}"):
        require_kind(declared.kind, HasTerms, "a search of subsets")
        space = Submodels(declared, *_searched(declared, parameter))
        with blame("keep"):
            kept = space.mask_of(keep)
        most = len(kept) if settings.max_terms is None else settings.max_terms
        if kept.sum() > most:
            raise InputError(f"{kept.sum()} terms always stay, but max_terms is {most}. Raise it.")
        if (masks := kept[None] if greedy else space.every(kept, most, MOST_SUBSETS)) is None:
            raise _too_many(f"more than {MOST_SUBSETS:,} sub-models")

    full = fit_model(study, name, options)
    full.require_ml("a search of subsets")
    note = ""
    if criterion in QUASI:
        full.imposed, note = overdispersion([full], options)
    fitter = Fitter(space, full, options.backend)
    search = Search(study, fitter, kept, criterion, full.scaling.c_hat, note, options, settings)
    if greedy:
        return step_through(search, most)
    if (alone := len(masks) - fitter.batched(masks).sum()) > MOST_ALONE:
        with blame(f"model {name!r}"):
            raise _too_many(f"{alone:,} sub-models to fit one at a time, more than {MOST_ALONE:,}")
    return Subsets(search, fitter.fit(masks, options.workers))


def _searched(model: Model, wanted: str | Iterable[str] | None) -> list[str]:
    """The parameters that were named, or else the first with terms."""
    names = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    found = [parameters_with_terms(model, name)[0] for name in names]
    return found or parameters_with_terms(model)[:1]


def _too_many(what: str) -> InputError:
    return InputError(
        f"it has {what}, the limit. Search stepwise (--stepwise, or stepwise=True), "
        "or narrow the search with keep or max_terms."
    )
