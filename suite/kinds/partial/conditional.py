"""The conditional logit: which row of each stratum is its one case."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np

from suite.data import Dataset
from suite.design import Rows, refuse_rows
from suite.errors import InputError, listed
from suite.families.links import LOGIT
from suite.families.partial import CONDITIONAL_LOGIT
from suite.kinds.partial.likelihood import WithinLikelihood
from suite.kinds.partial.notation import conditional_lines
from suite.kinds.partial.strata import Segments, strata_of, stratum_name
from suite.likelihood import Event, PyMCModel, Simulates, Units
from suite.likelihood.adequacy import Events
from suite.notation import Line
from suite.numerics import Array, Point, Tensor, batches
from suite.numerics.concordance import FollowUp
from suite.response import Outcome, Response
from suite.spec.model import Model

MOST_ROWS = 50_000_000  # once each stratum is repeated by its weight


class ConditionalLikelihood(WithinLikelihood, Units, Simulates, PyMCModel):
    """The units are the strata. The `weights` of a stratum's rows are equal, and repeat it whole."""

    title = "a conditional logit"
    family = CONDITIONAL_LOGIT
    shared_keys = ("formula", "params", "link", "weights", "levels")
    compared_within = "each stratum"
    prediction_name, prediction_link = "p", LOGIT
    unit_name = "matched set"

    @classmethod
    def claims(cls, model: Model) -> bool:
        """Also strata in any family but cox, which no other kind would read, to refuse them."""
        return super().claims(model) or any(formula.strata for formula in model.formulas)

    @classmethod
    def check(cls, model: Model) -> None:
        if model.resolved_family is not cls.family:
            raise InputError(
                f"strata() is for the families cox and conditional_logit, not "
                f"{model.resolved_family.name}. For an intercept in each group write C(g), or (1 | g)."
            )
        super().check(model)
        if not any(formula.strata for formula in model.formulas):
            raise InputError(
                f"{cls.title} needs its matched sets. Add strata(g) to the formula, where the "
                "column g says which rows belong together."
            )

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.label_columns = [name for name in self.formula.strata if name not in self.covariates]
        self.covariates += self.label_columns

    def read(self) -> Response:
        data, name = self.data, self.model.responses[0]
        if isinstance(y := data[name], np.ndarray) and not self.model.levels:
            remedy = "It marks the case of each stratum by 1, and the rest by 0. Correct the row."
            refuse_rows(data, (y != 0) & (y != 1), f"the response {name}", y, remedy)
        response = Response(self.model, data)
        self.outcome, self.case = response.outcome, "1"
        if response.is_labelled:
            self.case = response.labels[1]
            self.notes.append(
                f"The case is the row whose {name} is {self.case!r}, its second level."
            )
        self._require_one_case(name)
        if self.weights is not None:
            remedy = "A weight repeats a whole stratum. Give all of its rows the same one."
            uneven = self.weights != self.frequencies[self.stratum]
            refuse_rows(data, uneven, f"the weight {self.model.weights!r}", self.weights, remedy)
        return response

    def _require_one_case(self, name: str) -> None:
        is_case = self.outcome.values[0]
        counts = np.bincount(self.stratum, is_case).astype(int)
        if not len(wrong := np.flatnonzero(counts != 1)):
            return
        count, rows = counts[wrong[0]], np.flatnonzero(self.stratum == wrong[0])
        if count:
            found = (
                f"has {count:,} cases, the second in {self.data.where(rows[is_case[rows] > 0][1])}"
            )
            remedy = "Split it into sets of one case, or use binomial with (1 | g)."
        else:
            found = f"begins in {self.data.where(rows[0])} and has no case"
            remedy = "Remove its rows, which say nothing, or mark its case."
            if self.rows.dropped:
                remedy += (
                    f" Its case may have been dropped for a gap in {listed(self.rows.missing)}."
                )
        more = f" ({len(wrong) - 1:,} more strata are wrong too)" if len(wrong) > 1 else ""
        raise InputError(
            f"each stratum needs exactly one case, with {name} = {self.case}, but the stratum "
            f"{stratum_name(self.data, self.formula.strata, rows[0])} {found}{more}. {remedy}"
        )

    @cached_property
    def order(self) -> Array:
        return np.argsort(self.stratum, kind="stable")

    @cached_property
    def blocks(self) -> Segments:
        return Segments.of(self.stratum[self.order])

    @property
    def n(self) -> float:
        return float(self.frequencies.sum(-1).mean())

    @property
    def event(self) -> Event:
        return Event(
            self.rows,
            self.model.responses,
            has_density=False,
            basis="conditional",
            given=f"one {self.case!r} in each stratum",
            trials=1.0,
            strata=self.stratum,
        )

    @cached_property
    def cases(self) -> Array:
        """1 for each case, in `order`."""
        return self.outcome.values[0][..., self.order]

    def _log_probabilities(self, theta: Array) -> Array:
        return self.blocks.log_shares(self.predictor(theta))[0]

    @np.errstate(all="ignore")
    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        parts = batches(len(theta), len(self.order) * (self.size + 1))
        points = (self._point(theta[part], order, members[part]) for part in parts)
        return Point(*map(np.concatenate, zip(*points)))

    def _point(self, theta: Array, order: int, members: Array) -> Point:
        cases, counts = (x[members] if x.ndim > 1 else x for x in (self.cases, self.frequencies))
        log, weights = self._log_probabilities(theta), self.blocks.repeated(counts)
        p, hessian = np.exp(log), np.zeros((len(theta), self.size, self.size))
        if order == 2:
            weighted = p[:, None] * self.matrix.dense
            means = self.blocks.sums(weighted)
            hessian = (means * counts[..., None, :]) @ means.mT
            hessian -= (weighted * weights[..., None, :]) @ self.matrix.dense.T
        gradient = self.matrix.project(weights * (cases - p))
        return Point((weights * cases * log).sum(1), gradient, hessian)

    @property
    def unit_of_rows(self) -> Array:
        return self.stratum

    @cached_property
    def frequencies(self) -> Array:
        if self.weights is None:
            return np.ones(len(self.blocks))
        return self.weights[..., self.order[self.blocks.heads]]

    def pointwise(self, theta: Array) -> Array:
        return self._log_probabilities(theta)[self.cases > 0]

    def scores(self, theta: Array) -> Array:
        residuals = self.cases - np.exp(self._log_probabilities(theta))
        return self.blocks.sums(self.matrix.dense * residuals).T

    def events(self, theta: Array) -> Events:
        """A weight repeats a stratum, so each pair in it counts that many times, not its square."""
        log = self._log_probabilities(theta)[np.argsort(self.order)]
        times, weights = 0 * self.stratum, np.sqrt(self.frequencies[self.stratum])
        rows = FollowUp(times - 1, times, self.outcome.values[0] > 0, self.stratum, weights)
        return Events(np.exp(log), log, rows)

    def take(self, positions: Array) -> Self:
        runs = Segments.of_lengths(self.blocks.lengths[positions])
        rows = self.order[runs.repeated(self.blocks.heads[positions]) + runs.places]
        return self._varied(
            data=self.data.take(rows),
            stratum=runs.repeated(np.arange(len(runs))),
            outcome=self.outcome.select((..., rows)),
            weights=None if self.weights is None else self.weights[..., rows],
        )

    def with_weights(self, weights: Array | None) -> Self:
        by_row = None if weights is None else weights[..., self.stratum]
        return self._varied(weights=by_row, matrix=self.matrix)

    def with_outcome(self, outcome: Outcome) -> Self:
        return self._varied(outcome=outcome, matrix=self.matrix)

    @property
    def is_batch(self) -> bool:
        return max(self.cases.ndim, self.frequencies.ndim) > 1

    @property
    def members(self) -> int:
        return len(self.cases if self.cases.ndim > 1 else self.frequencies)

    def member(self, at: int) -> Self:
        if self.cases.ndim > 1:
            return self.with_outcome(self.outcome.select(at))
        return self.with_weights(self.frequencies[at]).take(np.flatnonzero(self.frequencies[at]))

    def expanded(self) -> Self:
        if self.weights is None:
            return self
        if (self.weights != self.weights.round()).any() or self.weights.sum() > MOST_ROWS:
            raise InputError(f"resampling needs whole weights that sum to at most {MOST_ROWS:,}.")
        copies = np.repeat(np.arange(len(self.blocks)), self.frequencies.astype(int))
        return self.take(copies).with_weights(None)

    def simulate(self, theta: Array, rng: np.random.Generator, size: int | None = None) -> Outcome:
        """The case is the row of highest utility, with Gumbel errors (McFadden 1974)."""
        shape = (len(self.order),) if size is None else (size, len(self.order))
        utility, cases = self.predictor(theta) + rng.gumbel(size=shape), np.empty(shape)
        cases[..., self.order] = utility == self.blocks.repeated(self.blocks.maxima(utility))
        return Outcome([cases])

    def pymc_terms(self, theta: Tensor, barrier: Tensor = None) -> Tensor:
        from suite.kinds.partial.pymc import stratum_terms

        terms = stratum_terms(self.matrix.dense, self.offset, self.blocks, self.cases, theta)
        return terms * self.frequencies

    def pymc_observed(self, raw: list[Tensor]) -> None:
        from suite.kinds.partial.pymc import observe_cases

        observe_cases(self, raw)

    def log_predictions(self, theta: Array, data: Dataset, complete: Array) -> tuple[Array, Array]:
        """A stratum with a gap has none, since its other rows would take that row's share."""
        stratum, contrasts = strata_of(data, self.formula.strata), self.contrasts
        is_whole = np.bincount(stratum, ~complete) == 0
        order = np.argsort(stratum[complete], kind="stable")
        rows, stratum = data.take(np.flatnonzero(complete)[order]), stratum[complete][order]
        blocks, columns = Segments.of(stratum), contrasts.columns(rows)
        log = blocks.log_shares(theta @ columns + contrasts.offset(rows))[0]
        gradient = columns - blocks.repeated(blocks.sums(columns * np.exp(log)))
        is_known = blocks.means(1.0 * (is_whole[stratum] & contrasts.is_estimable(rows))) == 1
        is_known &= contrasts.is_constant_within(rows, blocks)
        back = np.argsort(order)
        return np.where(blocks.repeated(is_known), log, np.nan)[back], gradient[:, back]

    def equations(self) -> Iterator[Line]:
        return conditional_lines(self.model, self.contrasts, self.case)

    def conventions(self) -> Iterator[str]:
        yield (
            f"The rows formed {len(self.blocks):,} strata by {listed(self.formula.strata)}, each "
            f"with one case ({self.response.name} = {self.case})."
        )
        if self.model.weights:
            yield f"Each stratum was repeated by its weight, {self.model.weights}."
        yield (
            "Log-likelihoods are conditional on one case in each stratum, and counts of parameters "
            f"include only the coefficients. The n of AICc and BIC is the number of strata, {self.n:,.12g}."
        )
