"""From a study and a truth to a plan of replicates, and running it."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from suite.comparison.compare import Comparison, fit_models
from suite.comparison.estimators.quantities import Quantities
from suite.comparison.estimators.rivals import applicable, require_no_priors
from suite.comparison.lrtest import test_pair
from suite.comparison.options import Options
from suite.comparison.simulation import sizes as sizing
from suite.comparison.simulation.decisions import Pair
from suite.comparison.simulation.replicates import (
    Batch,
    Plan,
    information,
    is_batched,
    replicate,
)
from suite.comparison.simulation.result import Simulation
from suite.comparison.simulation.truth import true_fit, with_response
from suite.data import load
from suite.errors import InputError, blame, listed, unknown
from suite.fitting.fit import Fit
from suite.likelihood import common_rows
from suite.numerics.jet import Array
from suite.spec.study import Study

REPLICATES, SLOW_REPLICATES = 1_000, 100


def simulate(
    model: Any,
    data: Any = None,
    *,
    name: str | None = None,
    truth: Mapping[str, float] | None = None,
    sizes: int | Iterable[int] | None = None,
    replicates: int | None = None,
    estimators: str | Iterable[str] | None = None,
    grow: str = "rows",
    alone: bool = False,
    **options: Any,
) -> Simulation:
    """Draw data from a model at several sample `sizes`, and refit it with each estimator.

    `model` is a `Fit`, or what `suite.fit` takes. The true values are its estimates, except
    those in `truth`, such as {"mu.dose": 2}. A model with every parameter fixed is the truth
    itself, and is refitted with them free. The study's other models are fitted to the same draws,
    for the criteria and tests, unless `alone`. A size counts rows, or with `grow="trials"` the
    trials in each row. The other options are `level`, `seed`, `jobs`,
    `scheduler` and `backend`, which fits the real data.
    """
    settings = Options(**options)
    chosen = None if sizes is None else sizing.checked_sizes(sizes)
    count = None if replicates is None else sizing.checked_replicates(replicates)
    if grow not in ("rows", "trials"):
        raise unknown("way to grow", str(grow), ["rows", "trials"])
    if chosen and count and grow == "rows":
        sizing.check_work(count, chosen, 1, 1)
    if not isinstance(truth, Mapping | None):
        raise InputError("truth must map names to values, as in {'mu.dose': 2}.")
    given = dict(truth or {})
    fit, comparison, notes = _fitted(model, data, name, given, alone, settings)
    with blame(f"model {fit.name!r}"):
        source = true_fit(fit, given)
    names, refused = applicable(source.likelihood, estimators)
    rivals = {n: f.portable() for n, f in comparison.fits.items()} if comparison else {}
    pairs = _pairs(comparison, fit.name) if comparison else []
    fits = [source, *rivals.values()]
    if grow == "trials":
        chosen = chosen or sizing.TRIALS
    chosen = chosen or sizing.default_sizes([each.likelihood for each in fits])
    count = count or (REPLICATES if all(map(is_batched, fits)) else SLOW_REPLICATES)
    quantities = Quantities(source.likelihood)
    columns = len(source.likelihood.outcome.values) * max(1, len(rivals))
    rows = chosen if grow == "rows" else [round(source.n)] * len(chosen)
    sizing.check_work(count, rows, columns, len(quantities.names) * len(names) + len(rivals))

    irregular = [(p.null, p.alternative) for p in pairs if "bootstrap" in p.references]
    samples = {size: _sample(fits, size, grow) for size in chosen}
    plan = Plan(source, names, rivals, irregular, samples, settings.level, settings.seed)
    informations = dict(zip(chosen, settings.workers.map(information, plan, chosen)))
    for size, draws in informations.items():
        _require_identified(fit.name, size, draws)
    tasks = plan.tasks(count)
    done = settings.workers.map(replicate, plan, tasks)
    batches = {
        size: Batch.joined([batch for task, batch in zip(tasks, done) if task.size == size])
        for size in chosen
    }
    origin = "given" if given else "fitted" if fit.k else "fixed"
    return Simulation(plan, count, origin, batches, informations, pairs, refused, notes)


def _fitted(
    model: Any, data: Any, name: str | None, given: dict[str, float], alone: bool, options: Options
) -> tuple[Fit, Comparison | None, list[str]]:
    """The model's fit to the real data, any comparison with its rivals, and notes on them."""
    if isinstance(model, Fit):
        if data is not None:
            raise InputError("a fit brings its own data. Leave data out, or give its model.")
        require_no_priors(model.name, model.model)
        return model, None, []
    study = Study.of(model, data)
    if name is None and len(study.models) > 1:
        raise InputError(f"there are {len(study.models)} models. Pick the true one with name=.")
    name = name or next(iter(study.models))
    require_no_priors(name, true := study.model(name))
    if study.table is None or not len(load(study.table, [], true.responses, study.read).columns):
        with blame(f"model {name!r}"):
            study = with_response(study, name, given, options.seed)
    with_priors = [other for other, each in study.models.items() if each.priors and not alone]
    names = [name] if alone else [other for other in study.models if other not in with_priors]
    fits = fit_models(study, common_rows(study), options, names)
    if len(fits) == 1 and not with_priors:
        return fits[name], None, []
    comparison = Comparison.of(study, fits, "aic", options)
    notes = [f"Left out for their priors: {listed(with_priors)}."] * bool(with_priors)
    if failed := [other for other, fit in comparison.fits.items() if not fit.is_sound]:
        notes.append(f"Not tested, as their fits to the real data failed: {listed(failed)}.")
    return comparison.fits[name], comparison if len(fits) > 1 else None, notes


def _pairs(comparison: Comparison, true: str) -> list[Pair]:
    """The comparison's own tests, with the references that it would choose."""
    pairs = []
    for a, b in comparison.neighbours:
        null, alternative = (dataclasses.replace(comparison.fits[n], loglik=0.0) for n in (a, b))
        test = test_pair(null, alternative, comparison.nestings[a, b], comparison.options, 0)
        references = (test.reference, *["F"] * (test.f is not None))
        pairs.append(Pair(a, b, references, a == true or (true, a) in comparison.nestings))
    return pairs


def _sample(fits: list[Fit], size: int, grow: str) -> sizing.Sample:
    if grow == "trials":
        return sizing.in_trials([fit.likelihood for fit in fits], size)
    largest = max(fits, key=lambda fit: fit.k)
    rows = None
    if size * len(largest.likelihood.outcome.values) >= largest.k:
        rows = sizing.design_rows([fit.likelihood for fit in fits], size)
    if rows is None:
        raise InputError(
            f"a sample of {size:,} from these rows cannot identify up to {largest.k} parameters. "
            "Use larger sizes, or merge rare levels."
        )
    return sizing.Sample(rows)


def _require_identified(name: str, size: int, draws: Array) -> None:
    expected = draws.mean(0)
    scale = np.abs(np.diag(expected)).clip(1e-300) ** -0.5
    if np.linalg.eigvalsh(expected * scale * scale[:, None])[0] < 1e-12:
        raise InputError(
            f"model {name!r} is not identified at these true values with n = {size:,}, so there "
            "is no Cramér-Rao bound. Use larger sizes, or other true values."
        )
