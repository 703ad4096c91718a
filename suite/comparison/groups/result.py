"""The comparisons of many groups, and what they say together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from suite.comparison.criteria.scores import best_first, relative
from suite.comparison.groups.alone import COEFFICIENT, Job, Outcome
from suite.comparison.groups.splitting import Split
from suite.comparison.selection import TIED, without
from suite.design import Rows
from suite.errors import InputError, blame, counted, listed, unknown
from suite.inference.entries import Entry, attributes, records
from suite.inference.information import PLAIN
from suite.results import Result
from suite.spec.study import Study

if TYPE_CHECKING:
    from suite.comparison.compare import Comparison

_MOST_REMARKS, _MOST_NAMED = 8, 6


@dataclass(eq=False, repr=False)
class GroupComparison(Result):
    """The same models in each group: `table`, `summary`, `coefficients`, and `group` for the
    whole comparison of one."""

    study: Study
    groups: Split
    job: Job
    outcomes: list[Outcome]

    @property
    def by(self) -> str:
        return self.groups.name

    @property
    def criterion(self) -> str:
        return self.job.criteria[0]

    @property
    def rows(self) -> Rows:
        return self.groups.rows

    @property
    def n(self) -> float:
        return sum(outcome.n for outcome in self.outcomes if outcome.lines)

    @property
    def is_sound(self) -> bool:
        return not (self.table["status"] == "failed").any()

    @property
    def _labelled(self) -> Iterator[tuple[object, Outcome]]:
        return zip(self.groups.labels, self.outcomes)

    @cached_property
    def table(self) -> pd.DataFrame:
        """By group and model, each group's best first: n, the columns of a comparison, and the
        `cause` where a fit failed, is at a boundary or has no rank."""
        lines = []
        for label, outcome in self._labelled:
            refused = {
                name: {"status": "failed", "cause": cause.removeprefix(f"model {name!r}: ")}
                for name, cause in outcome.refusals.items()
            }
            lines += [
                {"group": label, "model": name, "n": outcome.n, **line}
                for name, line in (outcome.lines | refused).items()
            ]
        table = pd.DataFrame(lines).set_index(["group", "model"])
        last = ["status", "cause"]
        return table[[*(key for key in table if key not in last), *last]]

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """By group, model and name: parameter, term, estimate, se, lower and upper."""
        lines = [
            (label, name, *line)
            for label, outcome in self._labelled
            for name, own in outcome.coefficients.items()
            for line in own
        ]
        table = pd.DataFrame(lines, columns=["group", "model", *COEFFICIENT])
        return table.set_index(["group", "model", "name"])

    def across(self, column: str) -> pd.DataFrame:
        """A column of `table`, with a row for each group and a column for each model."""
        if column not in self.table:
            raise unknown("column", column, self.table)
        wide = self.table[column].unstack("model")
        return wide.reindex(index=self.groups.labels, columns=list(self.study.models))

    def _scores(self, criterion: str) -> pd.DataFrame:
        values = [
            {name: own[criterion] for name, own in outcome.scores.items()}
            for outcome in self.outcomes
        ]
        labels = pd.Index(self.groups.labels, name="group")
        return pd.DataFrame(values, labels, list(self.study.models), dtype=float)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """Each model's share in each group's win: 1 or 0, unless several tie. It has only the
        groups that `summary` counts, in which every model is ranked that is ranked anywhere."""
        scores = self._scores(self.criterion)
        is_complete = scores.dropna(axis=1, how="all").notna().all(axis=1)
        scores = scores[is_complete & np.isfinite(scores).any(axis=1)]
        leads = scores.sub(scores.min(axis=1), axis=0) < TIED
        return leads.div(leads.sum(axis=1), axis=0)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """By model, best first: its `wins`, and its loglik, k and criteria summed, all over the
        same `groups`; what follows from the summed criterion; and the groups where it `failed`
        or has no rank."""
        counted = self.shares.index
        terms = {key: self.across(key) for key in ("loglik", "k", *PLAIN)}
        terms |= {key: self._scores(key) for key in self.job.criteria}
        sums = {key: x.loc[counted].sum(skipna=False, min_count=1) for key, x in terms.items()}
        values, wins = sums[self.criterion].to_numpy(float), self.shares.sum().round(9)
        columns = {
            "wins": wins.astype(int) if (wins % 1 == 0).all() else wins,
            "groups": np.where(np.isnan(values), 0, len(counted)),
            **sums,
            **relative(values),
            "failed": terms[self.criterion].isna().sum(),
        }
        names = pd.Index(list(self.study.models), name="model")
        return pd.DataFrame(columns, names).iloc[best_first(values)]

    def group(self, label: object) -> Comparison:
        """One group's whole comparison, with its fits and tests. It is fitted again."""
        places = {str(own): at for at, own in enumerate(self.groups.labels)}
        if str(label) not in places:
            raise unknown("group", str(label), places)
        at = places[str(label)]
        outcome = self.outcomes[at]
        with blame(f"group {label}"):
            if not outcome.lines:
                raise InputError(next(iter(outcome.refusals.values())))
            return self.job.run(without(self.job.on(self.groups.members[at]), outcome.refusals))

    def example(self) -> Comparison:
        """The comparison of the first group that takes the most models, to describe them by."""
        return self.group(max(self._labelled, key=lambda pair: len(pair[1].lines))[0])

    @property
    def at_boundaries(self) -> int:
        """The number of groups in which some fit is at a boundary."""
        return int((self.across("status") == "boundary").any(axis=1).sum())

    @property
    def left_out(self) -> list[object]:
        """The groups that `summary` does not count."""
        counted = set(self.shares.index)
        return [label for label in self.groups.labels if label not in counted]

    @cached_property
    def notes(self) -> list[str]:
        notes, total = list(self.rows.notes), len(self.outcomes)
        if count := self.groups.unlabelled:
            notes.append(f"Dropped {counted(count, 'row')} with no group, for gaps in {self.by}.")
        if left_out := self.left_out:
            notes.append(
                f"Wins and sums leave out {len(left_out):,} of {total:,} groups, for every model, "
                f"as some model has no rank there: {listed(left_out, _MOST_NAMED)}."
            )
        for name in self.summary.index[self.summary["failed"] == total]:
            notes.append(f"{name} has no rank in any group, so the others are compared without it.")
        if (ties := (self.shares.max(axis=1) < 1).sum()) > 0:
            notes.append(f"In {counted(ties, 'group')} models tie for the lead, and share the win.")
        if edges := self.at_boundaries:
            notes.append(
                f"In {counted(edges, 'group')} a fit is at a boundary. Its supremum counts."
            )
        k = self.across("k").where(self.across("status") != "failed")
        is_ml = [not model.priors for model in self.study.models.values()]
        if len(fewer := k.index[(k < k.max()).loc[:, is_ml].any(axis=1)]):
            notes.append(
                f"In {counted(len(fewer), 'group')} a model has fewer parameters than elsewhere: "
                f"{listed(fewer, _MOST_NAMED)}. A column is aliased or a level is absent there, so "
                "a factor may have another reference level."
            )
        return notes + self._notes_of_fits()

    def _notes_of_fits(self) -> list[str]:
        """What holds of a model in every group, and then the commonest remarks on single fits."""
        everywhere: dict[str, list[str]] = {}
        remarks: dict[tuple[str, str], list[object]] = {}
        for name in self.study.models:
            said = [o.declarations[name] for o in self.outcomes if name in o.declarations]
            for note in (note for note in said[0] if all(note in own for own in said)):
                everywhere.setdefault(note, []).append(name)
            for label, outcome in self._labelled:
                for note in outcome.remarks.get(name, ()):
                    remarks.setdefault((name, note), []).append(label)
        notes = [f"{listed(names, _MOST_NAMED)}: {note}" for note, names in everywhere.items()]
        commonest = sorted(remarks.items(), key=lambda item: -len(item[1]))
        for (name, note), labels in commonest[:_MOST_REMARKS]:
            notes.append(f"{name}, in {self.by} {listed(labels, _MOST_NAMED)}: {note}")
        if len(remarks) > _MOST_REMARKS:
            notes.append(f"JSON has {len(remarks) - _MOST_REMARKS:,} more notes on single fits.")
        return notes

    def to_dict(self) -> Entry:
        outcomes = dict(self._labelled)
        models: dict[object, list[Entry]] = {label: [] for label in outcomes}
        for line in records(self.table.drop(columns="n")):
            label, name = line.pop("group"), line.pop("model")
            estimates = outcomes[label].coefficients.get(name, ())
            line["notes"] = outcomes[label].remarks.get(name, [])
            line["coefficients"] = [dict(zip(COEFFICIENT[1:], own[1:])) for own in estimates]
            models[label].append({"name": name, **line})
        return {
            **attributes(self, "by", "n", "criterion"),
            **attributes(self.rows, "dropped", "missing"),
            "summary": self.summary.reset_index(names="name").to_dict("records"),
            "groups": [{"group": x, "n": o.n, "models": models[x]} for x, o in outcomes.items()],
            **attributes(self, "left_out", "notes"),
        }
