"""Many small groups, climbed as one batch. Only a plain interior maximum is taken from it."""

from typing import NamedTuple

import numpy as np

from suite.comparison.criteria.scores import best_first, relative
from suite.comparison.groups.alone import Job, Outcome
from suite.comparison.relations import require_comparable
from suite.comparison.selection import cumulative
from suite.design import common_rows
from suite.errors import InputError
from suite.fitting import Scaling
from suite.fitting.verify import is_interior
from suite.inference.information import PLAIN, information
from suite.inference.wald import delta_variances, wald_table
from suite.likelihood.registry import bind
from suite.likelihood.stacks import Stacks
from suite.numerics import Array, Num, maximize
from suite.numerics.batching import BLOCK
from suite.numerics.surface import Restricted

_FEWEST_GROUPS = 4
_LARGEST_GROUP = 2_000  # rows; a larger one gains nothing from company
_STEPS = 40
_SHARPEST = 1e6  # information a row; beyond it the rows may be fitted exactly


class _Climbed(NamedTuple):
    """One model in each group. `columns` is (groups, estimands, `COLUMNS`)."""

    is_certain: Array
    loglik: Array
    columns: Array


def batches_of(job: Job, members: list[Array]) -> list[list[int]]:
    """The groups to try together. The first always goes alone, which shows what `compare` has to
    refuse or to say of these models."""
    kinds = (model.kind for model in job.study.models.values())
    is_plain = set(job.criteria) <= set(PLAIN) and job.options.backend in ("auto", "newton")
    if not is_plain or job.study.nested or not all(issubclass(kind, Stacks) for kind in kinds):
        return []
    sizes = np.array([len(rows) for rows in members])
    small = np.flatnonzero((sizes > 0) & (sizes <= _LARGEST_GROUP))[1:]
    if len(small) < _FEWEST_GROUPS:
        return []
    cuts = np.flatnonzero(np.diff(sizes[small].cumsum() // BLOCK)) + 1
    return [batch.tolist() for batch in np.split(small, cuts)]


def compare_together(job: Job, members: dict[int, Array]) -> dict[int, Outcome]:
    """The outcomes of those groups in which every model is certified."""
    sizes = np.array([len(rows) for rows in members.values()])
    if not (likelihoods := _bound(job, np.concatenate(list(members.values())))):
        return {}
    first = next(iter(likelihoods.values()))
    weights = np.ones(sizes.sum()) if first.weights is None else first.weights
    n: Num = np.add.reduceat(weights, sizes.cumsum() - sizes)
    stacks = [stack for each in likelihoods.values() if (stack := each.stacked(sizes))]
    if len(stacks) < len(likelihoods):
        return {}
    try:
        pairs = zip(likelihoods.values(), stacks)
        climbs = [_climb(each, *stack, n, job.options.level) for each, stack in pairs]
    except np.linalg.LinAlgError:
        return {}
    loglik = np.transpose([climb.loglik for climb in climbs])
    k = np.array([each.size for each in likelihoods.values()])
    scores = {name: information(name, loglik, k, n[:, None]) for name in PLAIN}
    is_certain = np.all([climb.is_certain for climb in climbs], axis=0)
    is_certain &= np.isfinite(scores[job.criteria[0]]).all(1)

    names, places, outcomes = list(likelihoods), list(members), {}
    estimands = [[(e.name, e.parameter, e.term) for e in x.estimands] for x in likelihoods.values()]
    for at in np.flatnonzero(is_certain).tolist():
        own = {name: values[at] for name, values in scores.items()}
        columns = {"loglik": loglik[at], "k": k, **own}
        columns |= {f"{name}_delta": relative(own[name])["delta"] for name in job.criteria[1:]}
        columns |= relative(own[job.criteria[0]])
        order = best_first(own[job.criteria[0]])
        columns["cumulative_weight"] = cumulative(columns["weight"], order)
        lines = list(zip(*(values.tolist() for values in columns.values())))
        outcome = outcomes[places[at]] = Outcome(int(n[at]) if n[at].is_integer() else n[at])
        for j in order.tolist():
            name, numbers = names[j], climbs[j].columns[at].tolist()
            line = outcome.lines[name] = dict(zip(columns, lines[j]), status="ok", cause="")
            outcome.scores[name] = {criterion: line[criterion] for criterion in job.criteria}
            outcome.coefficients[name] = [(*e, *x) for e, x in zip(estimands[j], numbers)]
            outcome.declarations[name] = likelihoods[name].notes
    return outcomes


def _bound(job: Job, positions: Array) -> dict[str, Stacks]:
    """Every model on all of these rows; none if any is refused."""
    found: dict[str, Stacks] = {}
    try:
        rows = common_rows(job.on(positions))
        for name, model in job.study.models.items():
            likelihood = bind(name, model, rows, job.options.seed)
            if not isinstance(likelihood, Stacks):
                return {}
            found[name] = likelihood
            require_comparable(*next(iter(found.items())), name, likelihood)
    except InputError:  # each group then finds out whether it is to blame
        return {}
    return found


@np.errstate(all="ignore")
def _climb(
    likelihood: Stacks, surface: Restricted, is_own: Array, n: Num, level: float
) -> _Climbed:
    z, point = maximize(surface, np.zeros(surface.origin.shape), _STEPS)
    is_certain = is_own & is_interior(point, n[:, None, None])
    is_certain &= np.abs(point.hessian).max((1, 2)) < _SHARPEST * n
    identity = np.eye(likelihood.size)
    covariance = np.linalg.inv(np.where(is_certain[:, None, None], -point.hessian, identity))
    step = (covariance @ point.gradient[..., None])[..., 0]  # the last, too short to need checking
    origin, jacobian = likelihood.estimate(np.zeros(likelihood.size))
    linked = origin + surface.lift(z + step) @ jacobian.T
    variances = delta_variances(jacobian @ surface.basis, covariance)

    scaling = Scaling()
    if form := likelihood.least_squares:
        df = n[:, None] - (likelihood.size - 1)
        scaling = Scaling.of_least_squares(n[:, None], df, form.spread)
    on_spread = scaling.on_spread(jacobian)
    se = np.sqrt(variances * np.where(on_spread, 1.0, scaling.factor))
    links = [estimand.link for estimand in likelihood.estimands]
    columns = wald_table(links, linked, se, level, scaling, on_spread)
    return _Climbed(is_certain, point.value, np.moveaxis(columns, 0, -1))
