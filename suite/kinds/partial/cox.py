"""Cox regression."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from suite.data import Dataset
from suite.design import refuse_rows
from suite.design.factors import coded
from suite.errors import InputError, listed
from suite.families.links import LOG
from suite.families.partial import COX
from suite.kinds.partial.efron import Efron
from suite.kinds.partial.likelihood import WithinLikelihood
from suite.kinds.partial.notation import cox_lines
from suite.kinds.partial.proportionality import term_trends, time_scale
from suite.kinds.partial.risksets import RiskSets, ranked
from suite.kinds.partial.strata import Segments, strata_of, stratum_name
from suite.likelihood import Event, HasScores
from suite.likelihood.adequacy import Events
from suite.likelihood.hazards import Curves, HasHazards, Trend
from suite.notation import Line
from suite.numerics import Array, Point
from suite.numerics.concordance import FollowUp
from suite.response import Response
from suite.spec.model import Model

MOST_EVENTS = 20_000_000  # once each row is repeated by its weight, as each has a term of its own


class CoxLikelihood(WithinLikelihood, HasHazards, HasScores):
    """`times` has the distinct times, and `entry` and `exit` each row's places among them."""

    title = "a Cox model"
    family = COX
    shared_keys = ("formula", "params", "link", "weights", "censor", "truncate")
    compared_within = "each risk set"
    prediction_name, prediction_link = "hazard", LOG
    adjusts_for_clusters = False  # as Lin and Wei (1989), and R's coxph

    @classmethod
    def check(cls, model: Model) -> None:
        super().check(model)
        others = {"censor.left": model.censor.left, "censor.upper": model.censor.upper}
        for key, value in (others | {"truncate.upper": model.truncate.upper}).items():
            if value is not None:
                raise InputError(
                    f"{key} does not apply to {cls.title}, which takes only censor.right and "
                    "truncate.lower. Remove it, or use a family such as weibull."
                )

    def read(self) -> Response:
        response, data = Response(self.model, self.data), self.data
        time, self.is_event = response.outcome.values[0], response.outcome.exact
        what = f"the response {response.name}"
        if not self.is_event.any():
            raise InputError("every row is censored, so there is no event. Check censor.right.")
        if self.weights is not None:
            remedy = f"In {self.title} a weight repeats its row, so it is a whole number."
            fractional = self.weights != np.rint(self.weights)
            refuse_rows(
                data, fractional, f"the weight {self.model.weights!r}", self.weights, remedy
            )
            if self.n > MOST_EVENTS:
                raise InputError(
                    f"its weights make {self.n:,.0f} events, past the limit of {MOST_EVENTS:,}. "
                    "For counts so large, use poisson with an offset for the time at risk."
                )
        entry = np.broadcast_to(response.window(data)[0], len(data) * self.model.is_truncated)
        self.times, ranks = ranked(np.r_[time, entry])
        self.exit = ranks[: len(data)]
        self.entry = ranks[len(data) :] if len(entry) else np.full(len(data), -1)
        remedy = (
            "That is not after truncate.lower, so it is never at risk. Correct or remove the row."
        )
        refuse_rows(data, self.exit <= self.entry, what, time, remedy)
        return response

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets(self.entry, self.exit, self.is_event, self.stratum, self.weights)

    @property
    def order(self) -> Array:
        return self.sets.order

    @property
    def blocks(self) -> Segments:
        return self.sets.blocks

    @property
    def n(self) -> float:
        return float(self.frequencies.sum(where=self.is_event))

    @property
    def event(self) -> Event:
        times_at_risk = np.zeros(len(self.data), dtype=int)
        times_at_risk[self.order] = self.sets.stop - self.sets.start
        return Event(
            self.rows,
            self.model.responses,
            has_density=False,
            basis="partial",
            censored=None if self.is_event.all() else self.response.outcome,
            strata=self.stratum,
            times_at_risk=times_at_risk,
        )

    def at(self, theta: Array) -> Efron:
        return Efron(self.sets, self.matrix, self.predictor(theta))

    @np.errstate(all="ignore")
    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        count, size = theta.shape
        point = Point(np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size)))
        for j, efron in enumerate(map(self.at, theta)):
            point.value[j] = efron.loglik
            if order > 0:
                point.gradient[j] = efron.gradient()
            if order > 1:
                point.hessian[j] = -efron.information()
        return point

    @property
    def unit_of_rows(self) -> Array:
        return np.arange(len(self.data))

    @property
    def frequencies(self) -> Array:
        return np.ones(len(self.data)) if self.weights is None else self.weights

    @np.errstate(all="ignore")
    def scores(self, theta: Array) -> Array:
        scores = np.zeros((len(self.data), self.size))
        scores[self.order] = self.at(theta).score_residuals().T
        return scores

    @np.errstate(all="ignore")
    def events(self, theta: Array) -> Events:
        expected, risks = np.zeros((2, len(self.data)))
        expected[self.order], risks[self.order] = self.at(theta).expected, self.predictor(theta)
        rows = FollowUp(self.entry, self.exit, self.is_event, self.stratum, self.frequencies)
        return Events(expected / self.frequencies, risks, rows)

    @cached_property
    def reference(self) -> tuple[Array, float]:
        """The columns and offset of the row whose hazard is the baseline. As in R, each is at its
        mean, except that a column of only 0, 1 and -1 is at 0."""
        contrasts, share = self.contrasts, self.frequencies / self.frequencies.sum()
        raw = contrasts.design.encoding.columns(self.data)[contrasts.kept]
        shift = np.where(np.isin(raw, (-1, 0, 1)).all(1), raw @ share, 0.0)
        columns = contrasts.columns(self.data) @ share - shift @ self.to_coefficients
        return columns, float(contrasts.offset(self.data) @ share)

    def log_predictions(self, theta: Array, data: Dataset, complete: Array) -> tuple[Array, Array]:
        rows, (columns, offset) = data if complete.all() else data.take(complete), self.reference
        gradient = self.contrasts.columns(rows) - columns[:, None]
        log = theta @ gradient + self.contrasts.offset(rows) - offset
        return np.where(self.contrasts.is_estimable(rows), log, np.nan), gradient

    @cached_property
    def stratum_names(self) -> Array:
        first_rows = np.unique(self.stratum, return_index=True)[1]
        names = [stratum_name(self.data, self.formula.strata, at) for at in first_rows]
        return np.array(names, dtype=object)[self.stratum]

    def curves(self, theta: Array, row: Dataset | None) -> Curves:
        sets, contrasts, efron = self.sets, self.contrasts, self.at(theta)
        own, offset = self.reference
        if row is not None:
            if not contrasts.is_estimable(row)[0]:
                raise InputError(
                    "that row needs an aliased coefficient. Give one like the fitted rows."
                )
            own, offset = contrasts.columns(row)[:, 0], contrasts.offset(row)[0]

        def centred(value: Array | float, fitted: Array) -> Array:
            """In each set, as its own rows were."""
            means = self.blocks.means(fitted.take(self.order, axis=-1))
            return sets.chains.repeated(np.asarray(value)[..., None] - means)

        columns = centred(own, contrasts.columns(self.data))
        eta = theta @ columns + centred(offset, contrasts.offset(self.data))
        share = np.exp(eta - efron.shares.log_totals)
        steps = share * efron.summed(0, 1)
        slopes = steps * columns - share * efron.summed_means(0, 1)
        strata = Segments.of(sets.stratum).flipped()
        first_rows = self.order[sets.events[sets.ties.heads]][::-1][strata.heads]
        plain = self.times[sets.rank], sets.at_risk.astype(int), sets.event_counts.astype(int)
        summed = steps, share**2 * efron.summed(0, 2), slopes
        found = (
            strata.repeated(self.stratum_names[first_rows]),
            *(values[::-1] for values in plain),
            *(strata.cumulative(values[..., ::-1]) for values in summed),
        )
        levels = [coded(self.data[name])[0][first_rows] for name in self.formula.strata[::-1]]
        by_level = np.lexsort([np.arange(sets.count), *map(strata.repeated, levels)])
        return Curves(*(values[..., by_level] for values in found))

    def strata_names(self, data: Dataset) -> Array:
        strata = self.formula.strata
        _, rows, codes = np.unique(strata_of(data, strata), return_index=True, return_inverse=True)
        return np.array([stratum_name(data, strata, at) for at in rows], dtype=object)[codes]

    @np.errstate(all="ignore")
    def trends(self, theta: Array) -> list[Trend]:
        pooled = RiskSets(self.entry, self.exit, self.is_event, 0 * self.stratum, self.weights)
        return term_trends(self.at(theta), self.contrasts, time_scale(self.sets, pooled))

    def equations(self) -> Iterator[Line]:
        return cox_lines(self.model, self.contrasts)

    def conventions(self) -> Iterator[str]:
        model, strata = self.model, self.formula.strata
        if model.weights:
            total = f"{self.frequencies.sum():,.0f}"
            yield f"Each row was repeated by its weight, {model.weights}, which made {total}."
        yield from filter(None, [self.response.censoring_summary(self.weights)])
        if (lower := model.truncate.lower) is not None:
            entry = lower if isinstance(lower, str) else f"{lower:g}"
            yield f"A row was at risk after {entry}, up to and including {self.response.name}."
        baseline = "The baseline hazard was left unspecified"
        if strata:
            baseline += f" in each of {self.stratum.max() + 1:,} strata of {listed(strata)}"
        yield f"{baseline}."
        if len(self.sets.tied):
            yield "Tied events were handled by Efron's approximation."
        yield (
            "Log-likelihoods are partial, and counts of parameters include only the coefficients. "
            f"The n of AICc and BIC is the number of events, {self.n:,.0f}."
        )
