"""Average marginal effects: what a column does to a quantity, averaged over the fitted rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.data.dataset import Column
from suite.errors import InputError, listed, unknown
from suite.families.links import IDENTITY
from suite.inference.averaging import Ensemble
from suite.inference.covariates import Covariate, covariates_of
from suite.inference.delta import Estimated, Scale, has_tests, is_undetermined
from suite.inference.entries import Entry, records
from suite.inference.means import (
    OUTPUT,
    Names,
    Summary,
    closing_notes,
    contrast_name,
    names_of,
    spelled_level,
    summarized,
)
from suite.inference.quantities import Mean, Parameter, Predictand, Query, widest
from suite.inference.queries import common_labels
from suite.inference.survival import Hazard, SurvivalPast
from suite.likelihood import HasTerms, LinearPredictor
from suite.numerics import Array
from suite.spec import expression
from suite.spec.syntax import Node, unique

MOST_CELLS = 100_000_000  # rows times levels
_STEP = 1e-4  # in theta, and in a column's standard deviation: two differences are compounded


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Summary):
    """`table` has a row for each number, such as "age", and for each level against the reference,
    such as "arm[B]": its `contrast` in words, estimate, se, lower, upper, statistic and p."""

    def to_dict(self) -> Entry:
        return super().to_dict() | {"effects": records(self.table)}


class _Change(NamedTuple):
    """From the reference level of a covariate to the one at `level`; with none, by a small step."""

    covariate: Covariate
    level: int | None = None

    @property
    def _sides(self) -> list[str]:
        own = self.covariate
        assert own.levels is not None and self.level is not None
        return [spelled_level(x) for x in own.shown(own.levels[[self.level, 0]])]

    @property
    def name(self) -> str:
        """A lone contrast of numbers or booleans goes by its column, as its coefficient does."""
        levels, name = self.covariate.levels, self.covariate.name
        if levels is None or (isinstance(levels, np.ndarray) and len(levels) == 2):
            return name
        return f"{name}[{self._sides[0]}]"

    @property
    def contrast(self) -> str:
        return "slope" if self.level is None else contrast_name(self._sides, "-")


def average_effects(ensemble: Ensemble, names: Names | None, query: Query) -> Effects:
    wanted = unique(names_of(names))
    predictands = summarized(ensemble, query, "an average effect", wanted)
    first = predictands[0]
    if isinstance(first, Hazard) and not isinstance(first, SurvivalPast):
        raise InputError(
            f"an average effect needs a mean or a probability, and {first.likelihood.title} gives "
            "only ratios of hazards. Set survival to a time, or use the exponentiated estimates."
        )
    for each in predictands:
        if isinstance(each, Mean) and each.is_infinite:
            raise InputError(
                f"model {each.fit.name!r}: the fitted response has no finite mean. For the effects "
                "on its median, set quantile to 0.5."
            )
    covariates = {x: own for x, own in covariates_of(predictands).items() if not own.is_exposure}
    for name in (name for name in wanted if name not in covariates):
        raise unknown("predictor", name, covariates)
    changes, notes = _changes([covariates[name] for name in wanted or covariates], first)

    parts = ensemble.each(predictands, lambda each: _Averager(each).effects(changes))
    labels = common_labels([own for _, own in parts])
    value, se, df = np.broadcast_arrays(*ensemble.combined([own for own, _ in parts]))
    found = Estimated(value.ravel(), se.ravel(), df.ravel())
    _, lower, upper = widest([each.scale for each in predictands])
    columns = found.columns(Scale(), ensemble.level)
    span = np.repeat([np.inf if c.level is None else upper - lower for c in changes], len(labels))
    columns["lower"], columns["upper"] = (columns[x].clip(-span, span) for x in ("lower", "upper"))
    if all(map(has_tests, ensemble.fits)):
        columns |= found.test()
    index = pd.MultiIndex.from_product([[c.name for c in changes], labels], names=["term", OUTPUT])
    contrasts = np.repeat([change.contrast for change in changes], len(labels))
    table = pd.DataFrame(columns | {"contrast": contrasts}, index)
    table = table.droplevel(OUTPUT) if labels == [""] else table
    if isinstance(first, Parameter) and not query.asked:
        others = [name for name in first.model.parameters if name != first.parameter]
        notes += [f"For the effects on {listed(others)}, set parameter."]
    return Effects(ensemble, first.name, table, notes + closing_notes(ensemble, query, table))


def _changes(covariates: list[Covariate], first: Predictand) -> tuple[list[_Change], list[str]]:
    """Those that have an effect, and a note on the others."""
    changes, stepped = [], []
    for own in covariates:
        if own.levels is not None:
            changes += [_Change(own, level) for level in range(1, len(own.levels))]
        elif own.has_steps:
            stepped.append(own.name)
        else:
            changes.append(_Change(own))
    notes = []
    if stepped:
        notes += [
            f"There is no slope for {listed(stepped)}, along which the model may jump. Compare "
            "chosen values with means."
        ]
    if not changes:
        raise InputError(
            f"no predictor has an average effect on {first.name}. "
            + (notes[0] if notes else "Add one, or set parameter.")
        )
    if len(changes) * len(first.likelihood.data) > MOST_CELLS:
        raise InputError(
            f"rows times effects are past the limit of {MOST_CELLS:,}. Name the columns to show."
        )
    return changes, notes


class _Linear(NamedTuple):
    """Values (outputs,) and their gradients (outputs, size) in the point."""

    value: Array
    gradient: Array

    def minus(self, other: _Linear) -> _Linear:
        return _Linear(self.value - other.value, self.gradient - other.gradient)


@dataclass(eq=False)
class _Averager:
    """Averages of one predictand over the fitted rows, with a covariate changed.

    Differences along each coefficient would cost two passes over the rows. But a predictor's
    intercept moves every row alike, so one difference along it gives each row's slope, from which
    the design gives the gradient in all of its coefficients.
    """

    predictand: Predictand

    def __post_init__(self) -> None:
        self.fit, self.point = self.predictand.fit, self.predictand.point
        self.data = self.predictand.likelihood.data
        self.pools_visits = isinstance(self.predictand, Parameter) and self.predictand.is_by_visit
        self.labels = [""] if self.pools_visits else self.predictand.labels(self.data)
        self._references: dict[str, tuple[_Linear, Array]] = {}

    def effects(self, changes: list[_Change]) -> tuple[Estimated, list[str]]:
        """(changes, outputs), and the labels of the outputs."""
        found, has_errors = zip(*map(self._effect, changes))
        value, gradient = map(np.array, zip(*found))
        own = self.predictand.estimated(lambda at: value + gradient @ (at - self.point), IDENTITY)
        return own._replace(se=np.where(np.array(has_errors)[:, None], own.se, np.nan)), self.labels

    def _effect(self, change: _Change) -> tuple[_Linear, bool]:
        """With whether it has a Wald error."""
        covariate, at_limit = change.covariate, self._fitted_at_limit
        if covariate.name not in self.predictand.covariates:
            count = len(self.labels)
            return _Linear(np.zeros(count), np.zeros((count, len(self.point)))), True
        if change.level is None or covariate.levels is None:
            slope = self._plain_slope(covariate.name) or self._slope(covariate)
            return _or_unknown(slope, not at_limit.all()), True
        if len(covariate.levels) == 2 and not self.fit.model.support.visits:
            return self._switch(covariate, covariate.levels)
        if covariate.name not in self._references:
            self._references[covariate.name] = self._at_level(covariate, 0)
        reference, before = self._references[covariate.name]
        level, after = self._at_level(covariate, change.level)
        return level.minus(reference), _has_error(before, after)

    def _switch(self, covariate: Covariate, levels: Column) -> tuple[_Linear, bool]:
        """Each fitted row is at one of two levels already, so only the other needs a design."""
        is_reference = np.asarray(covariate.values == levels[0])
        rows = self.data.with_columns({covariate.name: levels[is_reference.astype(int)]})
        weights = np.where(is_reference, self._weights, -self._weights)
        switched, fitted = (self._average(each, self.point, weights) for each in (rows, self.data))
        before, after = self._fitted_at_limit, self._at_limit(rows)
        effect = _or_unknown(switched.minus(fitted), self.predictand.is_known(rows).all())
        return effect, _has_error(before, after)

    def _at_level(self, covariate: Covariate, level: int) -> tuple[_Linear, Array]:
        assert covariate.levels is not None
        values = covariate.levels[np.full(len(self.data), level)]
        rows = self.data.with_columns(dict.fromkeys(covariate.columns, values))
        found = self._average(rows, self.point, self._weights)
        return _or_unknown(found, self.predictand.is_known(rows).all()), self._at_limit(rows)

    def _slope(self, covariate: Covariate) -> _Linear:
        """By differences that stay within the fitted range, outside which a term may not exist."""
        x = np.array([self.data.numeric(name) for name in covariate.columns])
        (low, high), size = covariate.ends, np.std(np.asarray(covariate.values))
        step = _STEP * (
            np.fmin(size, np.nanmin(x, axis=0)) if low > 0 else np.full(len(x[0]), size)
        )
        up, down = np.minimum(x + step, high), np.maximum(x - step, low)
        widths = np.where(up > down, up - down, np.inf)
        if len(x) > 1:  # a parameter of capture histories lacks the first visit or the last
            visits = self.fit.model.responses
            widths = widths[[visits.index(label) for label in self.predictand.labels(self.data)]]
        upper, lower = (
            self._average(self._with(covariate, side), self.point, self._weights / widths)
            for side in (up, down)
        )
        if not any(estimand.aliased for estimand in self.fit.likelihood.estimands):
            return upper.minus(lower)
        moved = self._with(covariate, (x + low) / 2)
        return _or_unknown(upper.minus(lower), self.predictand.is_known(moved).all())

    def _with(self, covariate: Covariate, values: Array) -> Dataset:
        return self.data.with_columns(dict(zip(covariate.columns, values)))

    def _plain_slope(self, name: str) -> _Linear | None:
        """A step in a column that is only ever a term of its own is a step in the intercepts."""
        model, alone = self.fit.model, (Node("name", name),)
        terms = [term for formula in model.formulas for term in formula.terms if term != alone]
        trees = [*(x for term in terms for x in term)]
        trees += [offset for formula in model.formulas for offset in formula.offsets]
        elsewhere = expression.symbols(*trees) + [
            column for _, term in model.random_terms for column in term.effects.columns
        ]
        own = {j: e for j, e in enumerate(self.fit.likelihood.estimands) if e.term == name}
        suits = (e.is_estimable and e.parameter in self._predictors for e in own.values())
        if name in elsewhere or not own or not all(suits):
            return None
        coefficients, slopes = self.fit.likelihood.estimate(self.point)
        value, gradient = 0.0, 0.0
        for j, estimand in own.items():
            along = self._along_intercepts[estimand.parameter]
            value += coefficients[j] * along.value
            gradient += coefficients[j] * along.gradient + np.outer(along.value, slopes[j])
        return _Linear(np.asarray(value), np.asarray(gradient))

    @cached_property
    def _along_intercepts(self) -> dict[str, _Linear]:
        """The average's slope in each predictor, by label."""
        found = {}
        for label, predictor in self._predictors.items():
            step = self._step(predictor.at.start)
            upper, lower = (
                self._average(self.data, self.point + side, self._weights) for side in (step, -step)
            )
            width = 2 * _STEP * predictor.scale[0]
            found[label] = _Linear(*(change / width for change in upper.minus(lower)))
        return found

    @cached_property
    def _predictors(self) -> dict[str, LinearPredictor]:
        """Those whose first coefficient is an intercept, and moves nothing else."""
        likelihood, model = self.fit.likelihood, self.fit.model
        if not isinstance(likelihood, HasTerms) or model.symbols or model.support.histories:
            return {}
        return {
            p.label: p
            for p in likelihood.linear_predictors()
            if p.design and p.design.formula.intercept and not p.absorbed and len(p.matrices) == 1
        }

    def _average(self, rows: Dataset, point: Array, weights: Array) -> _Linear:
        """The sum of the rows' values under weights (outputs, rows)."""
        values = self.predictand.on(rows)

        def weighted(at: Array) -> Array:
            found = values(at) * weights
            return np.where(weights > 0, found, 0.0).sum(0)[None] if self.pools_visits else found

        def slopes(place: int) -> Array:
            step = self._step(place)
            return (weighted(point + step) - weighted(point - step)) / (2 * _STEP)

        gradient = np.zeros((len(self.labels), len(point)))
        for p in self._predictors.values():
            assert p.design
            gradient[:, p.at] = p.design.on(rows).project(slopes(p.at.start)) * p.scale / p.scale[0]
        for place in self._other_places():
            gradient[:, place] = slopes(place).sum(1)
        return _Linear(weighted(point).sum(1), gradient)

    def _other_places(self) -> Iterator[int]:
        places = range(len(self.point))
        covered = {place for p in self._predictors.values() for place in places[p.at]}
        return (place for place in places if place not in covered)

    def _step(self, place: int) -> Array:
        return _STEP * (np.arange(len(self.point)) == place)

    @cached_property
    def _weights(self) -> Array:
        """Each row's share; of a parameter of visits, that of each visit which took place."""
        likelihood = self.predictand.likelihood
        weights = np.ones((1, len(self.data)))
        weights = weights if likelihood.weights is None else weights * likelihood.weights
        if self.pools_visits:
            is_counted = np.isfinite(self.predictand.on(self.data)(self.point))
            if not self.fit.model.support.histories:
                made = ~np.isnan([self.data[name] for name in self.fit.model.responses])
                is_counted = is_counted * (made if len(is_counted) > 1 else made.sum(0))
            weights = weights * is_counted
        return weights / weights.sum()

    @cached_property
    def _fitted_at_limit(self) -> Array:
        return self._at_limit(self.data)

    def _at_limit(self, rows: Dataset) -> Array:
        """The rows whose values are still moving at the supremum."""
        if self.fit.verdict.flat is None:
            return np.zeros(1, dtype=bool)
        values, link = self.predictand.on(rows), self.predictand.scale.link
        is_moving = is_undetermined(self.fit, values, link, np.zeros(1))
        return (is_moving & ~np.isnan(values(self.point))).any(0)


def _has_error(before: Array, after: Array) -> bool:
    """From the rows at a limit on either side of a change. One that moves rows to or from a limit
    would seem to be known exactly."""
    return bool((before == after).all() and not after.all())


def _or_unknown(found: _Linear, is_known: bool | np.bool_) -> _Linear:
    return found if is_known else found._replace(value=found.value * np.nan)
