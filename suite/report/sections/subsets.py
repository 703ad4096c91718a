"""The finding and the methods of a search among sub-models."""

import itertools
import math
from collections.abc import Iterator

from suite.comparison.selection import PLAUSIBLE, TIED
from suite.errors import counted
from suite.report.checks.misfit import misfits
from suite.report.document import Blocks
from suite.report.sections import section
from suite.report.sections.finding import (
    capitalized,
    finding,
    gap_words,
    idle_words,
    quoted,
    share_words,
    spoken,
)
from suite.report.sections.methods import criterion_in_words, search_paragraph
from suite.report.tables.comparison import criterion_name
from suite.workflows.subsets import Stepwise, Subsets
from suite.workflows.subsets.ranked import Ranked

_MOST_NAMED = 2  # sub-models, whose names are long
_STRONG = 0.9  # an importance that leaves little doubt
_STEPS = {
    "both": "adding or dropping",
    "backward": "dropping",
    "forward": "adding",
}


@section(Ranked, "Finding", order=10)
def _(result: Ranked) -> Blocks:
    yield " ".join(finding(result))


@finding.register
def _(result: Ranked) -> list[str]:
    deltas = result.table["delta"]
    if not math.isfinite(deltas.iloc[0]):
        return [f"No sub-model could be ranked by {criterion_name(result.criterion)}."]
    sentences = [_lead(result)]
    if isinstance(result, Subsets) and len(deltas) > 1:
        sentences += [_rivals(result), *_terms(result)]
    if cautions := list(_cautions(result)):
        sentences.append(f"Take care: {'; '.join(cautions)}.")
    return sentences


def _lead(result: Ranked) -> str:
    table, criterion = result.table, criterion_name(result.criterion)
    ranked = table[table["delta"] < math.inf]
    best = ranked.index[0]
    if isinstance(result, Stepwise):
        steps = len(result.path) - 1
        return (
            f"A stepwise search by {criterion} tried {counted(len(table), 'sub-model')}, and ended at "
            f"“{result.path['model'].iloc[-1]}” after {counted(steps, 'step')}."
        )
    if len(ranked) == 1:
        return f"Only “{best}” has a finite {criterion}, so there is nothing to rank it against."
    opening = f"Of {len(table):,} sub-models compared by {criterion}"
    if len(tied := list(ranked.index[ranked["delta"] < TIED])) > 1:
        return f"{opening}, {quoted(tied)} tie for the lead."
    gap, share = gap_words(ranked["delta"].iloc[1]), share_words(ranked["weight"].iloc[0])
    return f"{opening}, “{best}” leads “{ranked.index[1]}” by {gap} units and has {share} of the weight."


def _rivals(result: Subsets) -> str:
    table = result.table
    near = table[table["delta"].between(TIED, PLAUSIBLE) & ~table["idle"]].index.tolist()
    clauses = [f"no other sub-model comes within {PLAUSIBLE} units"]
    if near:
        verb = "remains" if len(near) == 1 else "remain"
        clauses = [
            f"within {PLAUSIBLE} units of the leader, {quoted(near, _MOST_NAMED)} {verb} plausible"
        ]
    if result.idle:
        clauses.insert(0, idle_words(result.idle, _MOST_NAMED))
    return capitalized("; ".join(clauses)) + "."


def _terms(result: Subsets) -> Iterator[str]:
    kept = set(itertools.compress(result.terms, result.search.kept))
    importance = result.importance["importance"].drop(list(kept))
    if strong := list(importance.index[importance >= _STRONG]):
        each = "" if len(strong) == 1 else "each of "
        yield f"Models with {each}{spoken(strong, 8)} hold at least {_STRONG:.0%} of the weight."
    else:
        yield f"No searched term is in models that hold {_STRONG:.0%} of the weight."


def _cautions(result: Ranked) -> Iterator[str]:
    table, rows = result.table, result.rows
    if isinstance(result, Stepwise):
        yield "a stepwise search can miss the best model, and the errors of its choice ignore it"
    if unranked := int(table["delta"].isna().sum()):
        yield f"{counted(unranked, 'sub-model')} could not be ranked"
    if table["status"].iloc[0] == "boundary":
        yield "the leader ended on a boundary"
    if rows.dropped:
        total = len(rows.data) + rows.dropped + rows.weightless
        yield f"{rows.dropped:,} of {total:,} rows were dropped for missing values"
    yield from misfits(result.best)
    if result.criterion == "aic" and table["aicc"].min() < table["aicc"].iloc[0] - TIED:
        yield f"AICc, which allows for the size of the sample, prefers “{table['aicc'].idxmin()}”"


@section(Ranked, "Methods", order=85)
def _(result: Ranked) -> Blocks:
    sentences = list(_search(result))
    if isinstance(result, Subsets):
        sentences += _averaging(result)
    yield search_paragraph(result.full, f"{len(result.table):,} sub-models", sentences)


def _search(result: Ranked) -> Iterator[str]:
    search, criterion = result.search, criterion_in_words(result.criterion)
    kept = list(itertools.compress(result.terms, search.kept))
    terms = spoken([term for term in result.terms if term not in kept], 12) or "no further term"
    if isinstance(result, Stepwise):
        change = _STEPS[search.settings.direction or "both"]
        yield (
            f"The search over {terms} began at “{result.path['model'].iloc[0]}”, and went by "
            f"{change} the term that most improved {criterion}, until none did."
        )
    else:
        yield (
            f"The sub-models were all combinations of {terms}. They were ranked by {criterion}, and "
            "weighted by exp(−Δ/2), scaled to sum to one."
        )
    if result.space.needs.any():
        yield "An interaction entered only with the terms inside it."
    if kept:
        yield f"Every sub-model kept {spoken(kept, 12)}."
    if search.settings.max_terms is not None:
        yield f"None had more than {counted(search.settings.max_terms, 'term')}."


def _averaging(result: Subsets) -> Iterator[str]:
    delta, over = result.search.settings.delta, "all sub-models"
    if delta is not None:
        over = f"the {counted(len(result.average().weights), 'sub-model')} within {delta:g} units of the best"
    yield (
        f"A term's importance is the summed weight of the sub-models that have it. Coefficients "
        f"were averaged over {over}, both with 0 for an absent term and conditionally on its "
        "presence, with unconditional standard errors (Burnham and Anderson 2004) and "
        f"{100 * result.full.level:g}% Wald intervals."
    )
    if result.idle:
        also = ", by AICc as well" if result.criterion == "bic" else ""
        yield (
            f"A sub-model within {PLAUSIBLE} units of the best was marked as idle if it ranked "
            f"below a smaller one nested in it{also} (Richards 2008; Arnold 2010)."
        )
