"""Reading a model's response, and putting it on its family's scale."""

import json

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.design import finite_values, refuse_rows
from suite.design.factors import coded, label, levels_present, recoded
from suite.errors import InputError, listed
from suite.families.laws import Params, Plain
from suite.families.modifiers import modified
from suite.numerics import Array, Num
from suite.response.outcome import Observed, Outcome
from suite.response.transform import Transform
from suite.spec.expression import evaluate, symbols
from suite.spec.model import Model
from suite.spec.responses import read_column

MOST_LEVELS = 100


class Response:
    """Reads and checks a model's response. `labels` names its levels or its columns."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.model, self.support = model, model.support
        self.law = modified(Plain(model.resolved_family.adapted), model.components, model.zero)
        self.name = model.responses[0]
        self.labels = self._labels(data)
        self.outcome = self.read(data)
        self.transform = None
        if model.transform:
            exact = self._is_point(self.outcome)
            weights = None if model.weights is None else data.numeric(model.weights)
            self.transform = Transform(
                model.transform, self.outcome.values[0], exact, data, weights
            )
        self.check(self.outcome, data)
        if not data.first_release:
            self._check_conditions(data)

    def censoring_summary(self, weights: Array | None = None) -> str | None:
        """A sentence that counts the events and the censored rows, if the model has censoring."""
        lower, upper, exact = self.outcome.lower, self.outcome.upper, self.outcome.exact
        if lower is None or upper is None:
            return None

        def count(rows: Array) -> str:
            return f"{rows.sum() if weights is None else weights[rows].sum():,.12g}"

        right, left = upper == np.inf, (lower == -np.inf) & (upper < np.inf)
        sides = {"right": right, "left": left, "interval": ~(exact | right | left)}
        censored = [f"{count(rows)} {side}-censored" for side, rows in sides.items() if rows.any()]
        return (
            f"Observations of {self.name}: {count(exact)} uncensored (events), "
            f"{', '.join(censored) or '0 censored'}."
        )

    def _check_conditions(self, data: Dataset) -> None:
        """Refuse a condition that no row meets though its columns vary: it mistakes their codes.

        A limit on the response itself, such as y <= 0, may simply not have been reached.
        """
        for side, tree in self.model.conditions.items():
            names = symbols(tree)
            if self.name in names or finite_values(tree, data).any():
                continue
            for name in names:
                if len(found := levels_present(*coded(data[name]))) > 1:
                    raise InputError(
                        f"censor.{side} = {str(tree)!r} matches no row, though {name!r} varies: it "
                        f"has {listed(found, 6)}. Write the condition that marks the censored rows "
                        f"or, if there are none, remove censor.{side}."
                    )

    @property
    def is_labelled(self) -> bool:
        """Whether the response is one column of labels."""
        return len(self.model.responses) == 1 and len(self.labels) > 1

    def _labels(self, data: Dataset) -> list[str]:
        model, column = self.model, data[self.name]
        declared = [label(level) for level in model.levels or ()]
        if len(model.responses) > 1:
            if declared and sorted(declared) != sorted(model.responses):
                remedy = "Remove it, or match them."
                raise InputError(f"levels must list the response's columns. {remedy}")
            return declared or list(model.responses)
        as_text = isinstance(column, pd.Categorical)
        if not (self.support.levels or (self.support.trials and (as_text or declared))):
            return [self.name]
        present = levels_present(*coded(column, data.first_release))
        levels = declared or present
        binary = len(levels) == 2 and model.trials in (None, 1) and not model.transform
        if self.support.trials and not binary:
            raise InputError(
                f"a response of labels needs exactly two and no trials, but {self.name!r} has: "
                f"{listed(levels)}. Correct them, set levels, or use the family categorical."
            )
        if not 2 <= len(levels) <= MOST_LEVELS:
            raise InputError(
                f"the response {self.name!r} must have from 2 to {MOST_LEVELS} levels, not "
                f"{len(levels):,} ({listed(levels, 5)}). Set levels, or use another family."
            )
        if self.support.ordered and not declared and not getattr(column, "ordered", True):
            raise InputError(
                f"the response {self.name!r} has the labels {listed(levels)}, and no order is "
                f"declared for them. Write levels = {json.dumps(levels, ensure_ascii=False)}, "
                "rearranged from lowest to highest."
            )
        recoded(column, levels, data, self.name)
        if self.support.ordered and (unseen := [level for level in levels if level not in present]):
            raise InputError(f"no row has the level {unseen[0]!r}. Remove it from levels.")
        return levels

    def read(self, data: Dataset) -> Outcome:
        model = self.model
        if self.is_labelled:
            codes = recoded(data[self.name], self.labels, data, self.name)
            columns = [1.0 * (codes == j) for j in range(len(self.labels))]
            values = columns if self.support.levels else columns[1:]
        else:
            values = [data.numeric(name) for name in self.labels]
        y = values[0]
        if model.censor.upper is not None:
            upper = data.numeric(model.censor.upper)
            remedy = f"The upper end cannot be below {self.name!r}. Swap or correct them."
            refuse_rows(data, upper < y, model.censor.upper, upper, remedy)
            return Outcome(values, y, upper)
        if not model.conditions:
            return Outcome(values)
        flags: dict[str, Num] = {"right": False, "left": False}
        for side, tree in model.conditions.items():
            flag = finite_values(tree, data)
            remedy = "Write a condition, such as 'status == 0'."
            refuse_rows(data, (flag != 0) & (flag != 1), f"censor.{side}", flag, remedy)
            flags[side] = flag == 1
        remedy = "That row is censored both left and right. Correct the conditions."
        left, right = flags["left"], flags["right"]
        refuse_rows(data, left & right, self.name, y, remedy)
        return Outcome(values, np.where(left, -np.inf, y), np.where(right, np.inf, y))

    def as_array(self, outcome: Outcome) -> Array:
        """For PyMC and ArviZ: rows first, a label as its position, and counts as integers."""
        table = np.transpose(outcome.values)
        if self.support.single:
            table = table[:, 0]
        elif self.is_labelled:
            table = table.argmax(1)
        is_whole = self.support.discrete and not (self.model.transform or self.model.is_censored)
        return table.astype(int if is_whole and np.isfinite(table).all() else float)

    def adopt(self, outcome: Outcome, drawn_as: Response) -> Outcome:
        """Another model's outcome in this one's column order. A binomial has only level two."""
        values = outcome.values
        if len(values) < len(drawn_as.labels):
            values = [1 - values[0], *values]
        if len(drawn_as.labels) != len(self.labels):  # 0 and 1, as numbers and as labels
            values = values[1:] if len(values) > 1 else [1 - values[0], *values]
        elif len(values) > 1:
            values = [values[drawn_as.labels.index(label)] for label in self.labels]
        return outcome._replace(values=values[-len(self.outcome.values) :])

    def given(self, data: Dataset, outcome: Outcome | None) -> Params:
        """What the family takes beside its parameters."""
        given: Params = {"link": self.model.chosen_link} if self.support.ordered else {}
        if self.support.levels:
            counted = outcome is not None and not self.is_labelled
            given["trials"] = sum(outcome.values) if outcome and counted else np.float64(1)
        elif self.support.trials:
            given["trials"] = self._trials(data)
        return given

    def _trials(self, data: Dataset) -> Num:
        """One, for new rows that do not say."""
        trials = self.model.trials
        if not isinstance(trials, str):
            return np.float64(trials or 1)
        if not all(name in data for name in self.model.trial_columns):
            return np.float64(1)
        tree = read_column(trials)
        return evaluate(tree, data.numeric) if tree.args else data.numeric(trials)

    def window(self, data: Dataset) -> tuple[Num, Num]:
        """The truncation bounds: only values in (lower, upper] could be seen."""
        truncate = self.model.truncate
        return _setting(truncate.lower, data, -np.inf), _setting(truncate.upper, data, np.inf)

    def _bounds(self, outcome: Outcome, data: Dataset) -> tuple[Array, Array]:
        """Each row's interval as recorded, after rounding and truncation."""
        y, half = outcome.values[0], (self.model.rounded or 0.0) / 2
        lower, upper = (y if end is None else end for end in (outcome.lower, outcome.upper))
        if half:
            lower, upper = lower - half * outcome.exact, upper + half * outcome.exact
        floor, ceiling = self.window(data)
        return np.maximum(lower, floor), np.minimum(upper, ceiling)

    def _working(self, lower: Num, upper: Num, data: Dataset) -> tuple[Array, Array, Array]:
        if self.transform:
            lower, upper = self.transform.interval(lower, upper)
        return self.law.tidy(lower, upper, self.given(data, None).get("trials", np.inf))

    def _is_point(self, outcome: Outcome) -> Array:
        """The rows that are neither censored nor rounded."""
        return outcome.exact & (self.model.rounded is None)

    def has_density(self, outcome: Outcome) -> Array:
        """The rows that get a density, not a probability."""
        exact = outcome.exact & (not self.support.discrete and self.model.rounded is None)
        return exact & (outcome.values[0] != 0) if self.law.atom else exact

    def observed(self, outcome: Outcome, data: Dataset) -> Observed:
        """An outcome of these rows, as the family's density takes it."""
        if not self.support.single:
            return Observed(outcome.values)
        y = outcome.values[0]
        seen = Observed(self.transform(y) if self.transform else y)
        if self.transform and not self.support.discrete:
            slopes = np.where(self.has_density(outcome), self.transform.log_slope(y), 0.0)
            seen = seen._replace(log_jacobian=slopes)
        if outcome.lower is not None or self.model.rounded:
            point = self._is_point(outcome)
            ends = self._working(*self._bounds(outcome, data), data)[:2]
            lower, upper = (np.where(point, seen.y, end) for end in ends)
            seen = seen._replace(lower=lower, upper=upper)
        if self.model.is_truncated:
            ends = self._working(*self.window(data), data)[:2]
            floor, ceiling, _ = np.broadcast_arrays(*ends, np.empty(len(data)))
            seen = seen._replace(floor=floor, ceiling=ceiling)
        return seen

    def check(self, outcome: Outcome, data: Dataset) -> None:
        support, family = self.support, self.model.resolved_family.name
        trials = self.given(data, None).get("trials", np.inf) if support.trials else np.inf
        if isinstance(self.model.trials, str):
            bad = ~np.isfinite(trials) | (trials < 1) | (trials != np.round(trials))
            remedy = "Trials are whole numbers from 1. Correct or remove the row."
            refuse_rows(data, bad, self.model.trials, trials, remedy)
        if self.is_labelled:
            return
        point = self._is_point(outcome)
        for name, recorded in zip(self.labels, outcome.values):
            y = self.transform(recorded) if self.transform else recorded
            if support.discrete:
                fits = (y >= support.lower) & (y <= np.minimum(support.upper, trials))
                fits &= (y == np.rint(y)) & (np.abs(y) < 2**53)
            else:
                fits = (y > support.lower) & (y < support.upper)
            excused = np.isnan(y) if support.visits else (y == 0) & self.law.atom
            remedy = f"{family} takes {support.words}. Correct the row, or use another family."
            if support.trials and self.model.trials is None:
                remedy = f"Without trials, {family} takes 0 or 1. Set trials, or levels."
            elif not support.has_zeros and np.all(y[point & ~fits] == 0):
                remedy += " For exact zeros, set zero = 'hurdle'."
            what = f"the response {self.model.transform or name}"
            refuse_rows(data, point & ~fits & ~excused, what, y, remedy)
        if support.single:
            self._check_bounds(outcome, data, point)

    def _check_bounds(self, outcome: Outcome, data: Dataset, point: Array) -> None:
        y, what = outcome.values[0], f"the response {self.name}"
        if self.model.is_truncated:
            floor, ceiling = self.window(data)
            remedy = "That is outside (truncate.lower, truncate.upper]. Correct or remove the row."
            outside = point & ((y <= floor) | (y > ceiling))
            refuse_rows(data, outside | (floor >= ceiling), what, y, remedy)
        if not point.all():
            empty = self._working(*self._bounds(outcome, data), data)[2]
            remedy = (
                f"No value that {self.model.resolved_family.name} and the truncation allow lies in "
                "that row's interval. Correct the row, or use another family."
            )
            refuse_rows(data, ~point & (empty | (y == np.inf)), what, y, remedy)
        if step := self.model.rounded:
            steps = (y - y[outcome.exact.argmax()]) / step
            remedy = f"The values are not {step:g} apart, so rounded = {step:g} is not their step."
            off_grid = np.abs(steps - np.rint(steps)) > 1e-2
            refuse_rows(data, outcome.exact & off_grid, what, y, remedy)


def _setting(setting: float | str | None, data: Dataset, default: float) -> Num:
    if isinstance(setting, str):
        return data.numeric(setting)
    return np.float64(default if setting is None else setting)
