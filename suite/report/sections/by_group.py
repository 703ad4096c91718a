"""The report of the same models in each of many groups."""

import math
from collections.abc import Iterator
from functools import partial

from suite.comparison.groups import GroupComparison
from suite.comparison.selection import CLOSE, TIED
from suite.errors import counted
from suite.inference.fit import Fit
from suite.report.document import Blocks, Document, Figure
from suite.report.figures.by_group import MOST_NAMED, of_interest
from suite.report.sections import front_of, section
from suite.report.sections.finding import finding, gap_words, quoted, spoken
from suite.report.sections.methods import criterion_in_words, equations, families_of, software
from suite.report.sections.provenance import TITLE, provenance
from suite.report.sections.ranking import broken_bars, front_of_study, needs_width, row_height
from suite.report.tables import by_group as tables
from suite.report.tables.comparison import criterion_name

_MOST_PANELS = 4


@front_of.register
def _(result: GroupComparison) -> Document:
    document = front_of_study(result.study)
    document.title += f", by {result.by}"
    return document


@finding.register
def _(result: GroupComparison) -> list[str]:
    sentences = list(_outcome(result))
    if cautions := list(_cautions(result)):
        sentences.append(f"Take care: {'; '.join(cautions)}.")
    return sentences


def _outcome(result: GroupComparison) -> Iterator[str]:
    summary, criterion = result.summary, criterion_name(result.criterion)
    deltas, total = summary["delta"][summary["delta"] < math.inf], len(result.shares)
    if deltas.empty:
        yield f"In no group of {result.by} could all the models be ranked by {criterion}."
        return
    wins = summary["wins"][summary["wins"] > 0].sort_values(ascending=False, kind="stable")
    if len(summary) > 1 and (summary["groups"] > 0).sum() > 1:
        first, *others = (f"“{name}” {round(count, 1):,g}" for name, count in wins.items())
        won = spoken([first.replace("” ", "” wins ", 1), *others])
        yield f"Of {counted(total, 'group')} of {result.by} compared by {criterion}, {won}."
        within = result.across("delta").loc[result.shares.index] < CLOSE - TIED
        if close := int((within.sum(axis=1) > 1).sum()):
            yield f"In {close:,} of them another model comes within {CLOSE} units of the winner."
    if len(deltas) == 1:
        yield f"Only “{deltas.index[0]}” has a finite {criterion} in every group that counts."
    else:
        first, second = deltas.index[:2]
        gap = gap_words(deltas[second])
        yield f"Summed over the groups, “{first}” leads “{second}” by {gap} units."


def _cautions(result: GroupComparison) -> Iterator[str]:
    summary, total = result.summary, len(result.outcomes)
    if summary["groups"].any() and summary["wins"].iloc[0] < summary["wins"].max():
        yield "the model with the best sum does not win most often, so the groups may differ"
    if result.criterion == "aic" and summary["aicc"].min() < summary["aicc"].iloc[0] - TIED:
        yield f"AICc, which allows for the size of a group, prefers “{summary['aicc'].idxmin()}”"
    if never := list(summary.index[summary["failed"] == total]):
        yield f"{quoted(never)} could not be ranked in any group"
    if left_out := len(result.left_out):
        yield f"the totals leave out {left_out:,} of {total:,} groups, where some model has no rank"
    if edges := result.at_boundaries:
        yield f"in {counted(edges, 'group')} a fit ended on a boundary"
    if dropped := result.rows.dropped + result.groups.unlabelled:
        yield f"missing values cost {counted(dropped, 'row')}"


@section(GroupComparison, "Finding", order=10)
def _(result: GroupComparison) -> Blocks:
    yield " ".join(finding(result))


def _height(groups: int) -> float:
    return row_height(groups) if groups <= MOST_NAMED else 3.4


@section(GroupComparison, "Who wins where", order=20)
def _(result: GroupComparison) -> Blocks:
    yield tables.summary_table(result)
    if len(names := list(result.study.models)) > 1 and len(result.shares):
        caption = (
            "The weights of the models within each group. The groups are in order of their "
            "winner, and then of its weight."
        )
        yield Figure(
            "groups", caption, [result.plot.weights], 0.3 + _height(len(result.shares)), True
        )
        caption = (
            "The groups that each model wins, and its distance from the best in the summed "
            "criterion. The sum asks which one model serves all groups best, so a few groups can "
            "decide it."
        ) + broken_bars(result.summary["delta"])
        panels = [result.plot.wins, result.plot.deltas]
        yield Figure("ranking", caption, panels, row_height(len(names)), needs_width(names))
    yield tables.ranks_table(result)


@section(GroupComparison, "Estimates", order=40)
def _(result: GroupComparison) -> Blocks:
    if (model := tables.leading_model(result)) is None:
        return
    yield tables.estimates_table(result)
    names = of_interest(result, model)[:_MOST_PANELS]
    caption = (
        f"Estimates of {model} in each group, in order of size, with their intervals. Infinite "
        "estimates are left out, and a very wide interval may run off the axis."
    )
    panels = [partial(result.plot.estimates, name=name) for name in names]
    yield Figure("estimates", caption, panels, _height(len(result.outcomes)))


def _fits(result: GroupComparison) -> list[Fit]:
    return list(result.example().fits.values())


@section(GroupComparison, "Models", order=80)
def _(result: GroupComparison) -> Blocks:
    yield f"Each group of {result.by} has its own value of every parameter."
    yield from equations(_fits(result))


@section(GroupComparison, "Methods", order=85)
def _(result: GroupComparison) -> Blocks:
    fits, sizes = _fits(result), [outcome.n for outcome in result.outcomes if outcome.lines]
    span = f"{min(sizes):,}" + (f" to {max(sizes):,}" if max(sizes) > min(sizes) else "")
    models = "one model" if len(result.study.models) == 1 else f"{len(result.study.models)} models"
    sentences = [
        f"We fitted {models} ({families_of(fits)}) of {spoken(fits[0].model.responses, 12)} "
        f"separately to each of {len(sizes):,} groups of {result.by}, with n = {span} in each."
    ]
    if result.rows.dropped:
        gaps = spoken(list(result.rows.missing))
        sentences.append(
            f"We excluded {counted(result.rows.dropped, 'row')} with missing values in {gaps}."
        )
    sentences.append(
        f"Within each group the models were ranked by {criterion_in_words(result.criterion)}. We "
        "counted the groups that each model won, sharing any ties, and summed its criterion over "
        "the groups, which treats them as independent and the model as common to all."
    )
    if result.left_out:
        sentences.append(
            f"The counts and sums of every model omit {counted(len(result.left_out), 'group')} in which "
            "some model had no rank."
        )
    if not result.coefficients.empty:
        level = result.job.options.level
        sentences.append(f"Intervals are at {100 * level:g}%, each from one group's rows alone.")
    yield " ".join([*sentences, software()])


@section(GroupComparison, TITLE, order=90)
def _(result: GroupComparison) -> Blocks:
    options, (criterion, *also) = result.job.options, result.job.criteria
    chosen = options.model_dump(exclude_defaults=True, exclude={"jobs", "scheduler", "seed"})
    settings = {"by": result.by, "criterion": criterion, **chosen, "also": ", ".join(also)}
    return provenance(_fits(result), options.seed, result.study, settings, rows=result.rows)
