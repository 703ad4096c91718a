"""The same models, compared within each of many groups of rows."""

from collections.abc import Sequence

from suite.comparison.groups.alone import Compare, Job, Outcome, compare_alone, undeclared_levels
from suite.comparison.groups.result import GroupComparison
from suite.comparison.groups.splitting import Split, split
from suite.comparison.groups.together import batches_of, compare_together
from suite.errors import InputError
from suite.fitting import Options
from suite.likelihood.posterior import HasOwnPriors
from suite.spec.study import Study

__all__ = ["GroupComparison", "compare_groups"]


def compare_groups(
    compare: Compare, study: Study, by: str | Sequence[str], criteria: list[str], options: Options
) -> GroupComparison:
    """What `compare` gives for each group's rows. Groups are climbed together where that is
    certain to give the same, and the others are compared one at a time."""
    if options.bootstrap:
        raise InputError(
            "by runs no likelihood-ratio tests, so it takes no bootstrap. Leave one out."
        )
    for name, model in study.models.items():
        if issubclass(model.kind, HasOwnPriors):
            raise InputError(
                f"model {name!r}: by gives each group its own rows, and {model.kind.title} holds "
                "its data. Build and compare one for each group."
            )
    groups = split(study, by, options.columns)
    here = options.model_copy(update={"jobs": 1, "scheduler": None})
    levels = undeclared_levels(study, groups.rows.data)
    job = Job(compare, study.replace(table=groups.rows.data), criteria, here, levels)
    workers, members = options.workers, groups.members
    outcomes: dict[int, Outcome] = {}
    if batches := batches_of(job, members):
        tasks = [{at: members[at] for at in batch} for batch in batches]
        for found in workers.map(compare_together, job, tasks):
            outcomes |= found
    rest = [at for at in range(len(members)) if at not in outcomes]
    outcomes.update(zip(rest, workers.map(compare_alone, job, [members[at] for at in rest])))
    in_order = [outcomes[at] for at in range(len(members))]
    _refuse_the_unfittable(groups, in_order)
    return GroupComparison(study, groups, job, in_order)


def _refuse_the_unfittable(groups: Split, outcomes: list[Outcome]) -> None:
    """What is refused in every group is a fault of the study, and not of a group."""
    at = max(range(len(outcomes)), key=lambda at: len(groups.members[at]))
    for name, cause in outcomes[at].refusals.items():
        if all(name in outcome.refusals for outcome in outcomes):
            raise InputError(
                f"no group of {groups.name} takes every model. In group {groups.labels[at]}: {cause}"
            )
