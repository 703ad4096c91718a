"""From a study and a truth to a plan of replicates, and running it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import cloudpickle
import numpy as np

from suite.errors import InputError, blame
from suite.fitting import Models, Options, Scheduler
from suite.inference.fit import Fit
from suite.numerics import ROUNDING, TINY, Array
from suite.parallel import Workers
from suite.spec.keywords import takes_model_keys
from suite.spec.study import Study
from suite.workflows.estimators.quantities import Quantities
from suite.workflows.estimators.rivals import Wanted, applicable
from suite.workflows.simulation import sizes as sizing
from suite.workflows.simulation.groups import Design
from suite.workflows.simulation.replicates import Batch, Plan, information, replicate
from suite.workflows.simulation.result import Simulation
from suite.workflows.simulation.truth import Setting, of_study, true_fit

REPLICATES, SLOW_REPLICATES = 1_000, 100


@takes_model_keys
def simulate(
    model: Models | Fit,
    data: object = None,
    *,
    name: str | None = None,
    truth: Mapping[str, float] | None = None,
    sizes: int | Iterable[int] | None = None,
    replicates: int | None = None,
    estimators: Wanted = None,
    grow: str = "rows",
    alone: bool = False,
    backend: str = "auto",
    level: float = 0.95,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
) -> Simulation:
    """Draw data from a model at several sample `sizes`, and refit it with each estimator.

    `model` is a `Fit`, or what `suite.fit` takes. The true values are its estimates, except
    those in `truth`, such as {"mu.dose": 2}. A model with every parameter fixed is the truth
    itself, and is refitted with them free. The study's other models are fitted to the same draws,
    for the criteria and tests, unless `alone`. A size counts rows, or with `grow="trials"` the
    trials in each row; with random effects it counts groups. `backend` fits only the real data.

    `estimators` chooses those to set beside ML: built-in ones by name, and your own as a dict of
    functions, each of which takes a DataFrame and returns a dict of estimates.
    """
    options, wanted = Options.among(locals()), sizing.Wanted.checked(sizes, replicates, grow)
    if not isinstance(truth, Mapping | None):
        raise InputError("truth must map names to values, as in {'mu.dose': 2}.")
    given = dict(truth or {})
    if not isinstance(model, Fit):
        setting = of_study(Study.of(model, data), name, given, options, alone, grow)
    elif data is None:
        setting = Setting(model, {}, [], [])
    else:
        raise InputError("a fit brings its own data. Leave data out, or give its model.")
    for fit in (setting.fit, *setting.rivals.values()):
        sizing.rows_of(fit)
        fit.require_ml("a simulation")
    with blame(f"model {setting.fit.name!r}"):
        source = true_fit(setting.fit, given)
    names, refused, own = applicable(source.likelihood, estimators)
    plan = _plan(source, [*names, *own], setting, wanted, options)
    origin = "given" if given else "fitted" if setting.fit.k else "fixed"
    # The result keeps no function, so that it can be pickled.
    found = _run(replace(plan, own=own), _workers(own, options))
    return Simulation(plan, setting, origin, refused, *found)


def _workers(own: Mapping[str, object], options: Options) -> Workers:
    """A function that cannot be sent to another process runs in this one."""
    for name, function in own.items() if options.jobs != 1 or options.scheduler else ():
        try:
            cloudpickle.dumps(function)
        except Exception as error:  # whatever an object that it refers to raises
            if options.scheduler is None:
                return Workers(jobs=1)
            raise InputError(
                f"the estimator {name!r} cannot be sent to the cluster: {error}. Make that object "
                "inside the function, or leave scheduler out."
            ) from None
    return options.workers


def _plan(
    truth: Fit, estimators: list[str], setting: Setting, wanted: sizing.Wanted, options: Options
) -> Plan:
    fits, refitted = [truth, *setting.rivals.values()], list(setting.rivals.values()) or [truth]
    slow = sum(not fit.objective.is_unimodal or fit.integration != "exact" for fit in refitted)
    replicates = wanted.replicates or (SLOW_REPLICATES if slow else REPLICATES)
    likelihoods = list(map(sizing.rows_of, fits))
    design = Design.of(likelihoods) if wanted.grow == "rows" else None
    if wanted.grow == "trials":
        sizes = wanted.sizes or sizing.TRIALS
        rows = [round(truth.n)] * len(sizes)
    elif design:
        sizes = wanted.sizes or design.default_sizes
        rows = list(map(design.rows_at, sizes))
    else:
        sizes = rows = wanted.sizes or sizing.default_sizes(likelihoods)
    columns = len(sizing.rows_of(truth).outcome.values) * len(refitted)
    kept = len(Quantities(truth.likelihood).names) * len(estimators) + len(setting.rivals)
    sizing.check_work(replicates, rows, columns, kept, slow)
    samples = {n: design.sample(n) if design else _sample(fits, n, wanted.grow) for n in sizes}
    irregular = [(p.null, p.alternative) for p in setting.pairs if "bootstrap" in p.references]
    grow, settings = design.name if design else wanted.grow, (options.level, options.seed)
    return Plan(truth, estimators, setting.rivals, irregular, samples, grow, replicates, *settings)


def _run(plan: Plan, workers: Workers) -> tuple[dict[int, Array], dict[int, Batch]]:
    """The expected information and the replicates, by size."""
    informations = dict(zip(plan.samples, workers.map(information, plan, plan.samples)))
    for size, draws in informations.items():
        expected = draws.mean(0)
        scale = np.abs(np.diag(expected)).clip(TINY) ** -0.5
        if np.abs(np.linalg.eigvalsh(expected * scale * scale[:, None])).min() < ROUNDING:
            raise InputError(
                f"model {plan.truth.name!r} is not identified at these true values with n = {size:,}, "
                "so there is no Cramér-Rao bound. Use larger sizes, or other true values."
            )
    tasks = plan.tasks()
    done = workers.map(replicate, plan, tasks)
    return informations, {
        size: Batch.joined([batch for task, batch in zip(tasks, done) if task.size == size])
        for size in plan.samples
    }


def _sample(fits: list[Fit], size: int, grow: str) -> sizing.Sample:
    likelihoods = list(map(sizing.rows_of, fits))
    if grow == "trials":
        return sizing.in_trials(likelihoods, size)
    largest = max(fits, key=lambda fit: fit.k)
    rows = None
    if size * len(sizing.rows_of(largest).outcome.values) >= largest.k:
        rows = sizing.design_rows(likelihoods, size)
    if rows is None:
        raise InputError(
            f"a sample of {size:,} from these rows cannot identify up to {largest.k} parameters. "
            "Use larger sizes, or merge rare levels."
        )
    return sizing.Sample(rows, 0 * rows)
