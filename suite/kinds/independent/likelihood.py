"""The likelihood of independent rows: every family, modifier, expression and mixture."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.design import Rows, finite_values
from suite.families import corners
from suite.families.family import Caution
from suite.families.laws import Params, Plain
from suite.families.links import Link
from suite.families.residuals import Residual
from suite.kinds.independent import (
    coefficients,
    curves,
    distance,
    exact,
    irregular,
    limits,
    mixtures,
)
from suite.kinds.independent.admission import (
    check_comparisons,
    check_expressions,
    check_size,
    check_starts,
    check_whole,
)
from suite.kinds.independent.block import Block, RowData
from suite.kinds.independent.domain import is_defined
from suite.kinds.independent.faults import fault
from suite.kinds.independent.nesting import RowCandidate
from suite.kinds.independent.notation import model_lines
from suite.kinds.independent.parameters import Parameters, Values, positions
from suite.kinds.independent.rescaling import overflow, rescaling
from suite.kinds.independent.stacking import Stack, is_stackable
from suite.kinds.independent.starts import (
    further_starts,
    has_rival_maxima,
    natural_units,
    starting_points,
)
from suite.kinds.rowwise import FamilyRows
from suite.likelihood import (
    Candidate,
    Coefficient,
    DistanceFit,
    ErrorScale,
    ExactFit,
    HasEquations,
    HasScores,
    HasTerms,
    LinearPredictor,
    MinimumDistance,
    Nests,
    NormalErrors,
    PyMCModel,
    Searches,
)
from suite.likelihood.bounds import Bound, read_bounds
from suite.likelihood.capabilities import Ranges
from suite.likelihood.stacks import Stacks
from suite.notation import Line
from suite.numerics import Array, Num, Point, Tensor, batches, row_blocks
from suite.numerics.batching import BLOCK
from suite.numerics.newton import is_stationary
from suite.numerics.surface import Restricted
from suite.numerics.threads import spread
from suite.response import Observed, Outcome
from suite.spec.model import Model
from suite.spec.syntax import Node

_SAMPLE = 4_000  # rows that suffice for starting values
_CACHED = 650_000  # numbers that a block may hold and stay near the cache
_FAULT_STEPS = (0.0, 1e-9, 1e-6, 1e-3)  # in theta
_TWINS = 1e-3  # in theta: components that are nearer than this coincide


class IndependentLikelihood(
    FamilyRows,
    HasTerms,
    Searches,
    Nests,
    ExactFit,
    PyMCModel,
    MinimumDistance,
    NormalErrors,
    HasEquations,
    Stacks,
):
    """theta * `unit` are the coefficients of the white design matrices."""

    title = "a model of independent rows"
    shared_keys = tuple(Model.model_fields)
    may_rescale = True

    @classmethod
    def claims(cls, model: Model) -> bool:
        return True

    @classmethod
    def check(cls, model: Model) -> None:
        check_starts(model)

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.parameters = Parameters(model, rows, self.response.labels, self._from_family())
        self.size, self.predictor_count = self.parameters.size, len(self.parameters.predictors)
        self.covariates = list(dict.fromkeys([*model.predictor_columns, *self.parameters.columns]))
        self.estimands = coefficients.estimands(self.parameters)
        self._check_columns(self.data)
        check_whole(self.parameters)
        check_size(self, self.parameters)
        check_comparisons(self, self.parameters)
        self.switches = curves.switches(self.parameters)
        self.notes = list(dict.fromkeys(self._notes()))
        self.least_squares = exact.least_squares(self.whole)
        self.unit = np.ones(self.size)
        self.bounded  # noqa: B018  (refuses a bound on what the model does not estimate)
        self._irregular = irregular.Irregular.of(self.whole, self.size)
        if self.has_corners:
            curved = corners.with_expected_curvature(self.parameters.family)
            self.law = irregular.law_with(self.whole, curved)
            self.release()
        if self.size:
            self._choose_scales()
        if model.symbols and not np.isfinite(self.value(self.starts[0])):
            check_expressions(self, self.parameters)

    @np.errstate(all="ignore")
    def _choose_scales(self) -> None:
        starts = self.starts
        # The first release made its intervals without a multiplier's log scale.
        may_rescale = self.may_rescale and not self.data.first_release
        if may_rescale and (chosen := rescaling(self.sample, starts[0])):
            self.parameters = self.parameters.rescaled(chosen)
            self.release()
            for p, link in self.parameters.logged.items():  # a fit keeps its best start's signs
                starts = starts[np.sign(starts[:, p.at.start]) == np.sign(link.inverse(0.0))]
            starts = self._rescaled(starts)
            links = self._log_links
            self.estimands = [e._replace(link=links.get(e.name, e.link)) for e in self.estimands]
        self.unit = natural_units(self.sample, starts[0])
        if self.switches:  # the place of a jump has no curvature to give it a unit
            self.unit = np.fmin(self.unit, curves.reach(self.sample, self.switches, starts[0]))
        vars(self).pop("box", None)
        self.__dict__["starts"] = starts / self.unit
        if self.has_corners:
            self._typical_gap = irregular.typical_gap(self.sample, self.sample.values(starts[:1]))

    def _rescaled(self, starts: Array) -> Array:
        """Without those that the rescaling cannot express, such as a multiplier of 0."""
        starts = self.parameters.rescaled_coefficients(starts)
        return np.nan_to_num(starts[np.isfinite(starts).all(1) | (np.arange(len(starts)) == 0)])

    @property
    def has_local_scales(self) -> bool:
        return bool(self.size and self.model.symbols)

    def with_own_scales(self) -> Self:
        parameters = self.parameters.rescaled(None)
        estimands = coefficients.estimands(parameters)
        other = self._varied(parameters=parameters, estimands=estimands, unit=np.ones(self.size))
        other._choose_scales()
        return other

    @property
    def _log_links(self) -> dict[str, Link]:
        return {p.label: link for p, link in self.parameters.logged.items()}

    def _from_family(self) -> Array | None:
        """The rows that inform the family's parameters, unless all do: a hurdle's zeros do not."""
        if self.model.zero != "hurdle" or self.data.first_release:
            return None
        informs = (self.outcome.values[0] != 0) | ~self.outcome.exact
        return informs if informs.any() else None

    def _check_columns(self, data: Dataset) -> None:
        for name in self.parameters.columns:
            if name not in self.model.predictor_columns:
                finite_values(Node("name", name), data)

    def _notes(self) -> Iterator[str]:
        for parameter in self.parameters.bound:
            if parameter.design:
                yield from parameter.design.notes(parameter.name)
        if self.response.is_labelled and self.response.support.trials:
            yield f"p is the probability of {self.response.labels[1]!r}."
        if censoring := self.response.censoring_summary(self.weights):
            yield censoring
        slopes = self.whole.observed.log_jacobian
        if slopes is not None and self.response.has_density(self.outcome).any():
            jacobian = np.sum(slopes * self.frequencies)
            yield f"loglik includes {jacobian:.4f}, the log Jacobian of {self.model.transform}."

    @cached_property
    def whole(self) -> Block:
        return self._block(self.data, self.outcome, self.weights)

    def _block(self, data: Dataset, outcome: Outcome | None, weights: Array | None) -> Block:
        observed = Observed(None) if outcome is None else self.response.observed(outcome, data)
        columns = {name: data[name] for name in self.parameters.columns}
        own = RowData(observed, self.response.given(data, outcome), columns, weights)
        return Block(self.parameters, self.law, self.parameters.matrices(data), own, len(data))

    @property
    def _rows_at_once(self) -> int:
        """How many rows to work on at once: enough to outweigh Python, few enough that their
        columns, and their derivatives for every two predictors, stay near the cache."""
        footprint = max(self.size, self.predictor_count**2 // 2, 1)
        return int(np.clip(_CACHED // footprint, 2_048, 4 * BLOCK))

    @cached_property
    def blocks(self) -> list[Block]:
        # Each block returns a Hessian, so wide models take longer blocks.
        widest = max((p.at.stop - p.at.start for p in self.parameters.predictors), default=0)
        parts = row_blocks(len(self.data), max(self._rows_at_once, widest**2 // 2))
        return [self.whole] if len(parts) == 1 else [self.whole.part(rows) for rows in parts]

    @cached_property
    def sample(self) -> Block:
        """Enough of the rows to start from."""
        count = max(_SAMPLE, 20 * self.size)
        return self.whole if len(self.data) <= 2 * count else self.subsample(count).whole

    def subsample(self, count: int) -> Self:
        """About `count` random rows, in runs of eight that share a cache line.

        Rare events carry most of the information, so many are kept and the rest are weighted up.
        A support that moves must cover every row, so no sample stands for them.
        """
        if self.parameters.family.widened_by:
            return self
        rng, rows, first = np.random.default_rng(0), len(self.data), self.outcome.values[0]
        runs = np.sort(rng.choice(rows // 8, count // 8, replace=False))
        chosen = (8 * runs[:, None] + np.arange(8)).ravel()
        share = np.mean(first[chosen] != 0)
        if 0.05 < share < 0.95 or not len(rare := np.flatnonzero((first != 0) == (share < 0.5))):
            return self.take(chosen)
        common = chosen[(first[chosen] != 0) != (share < 0.5)]
        kept = rare[:: 2 * len(rare) // count + 1]
        sample = self.take(np.r_[kept, common])
        stand_for = len(rare) / len(kept), (rows - len(rare)) / len(common)
        weights = np.repeat(stand_for, (len(kept), len(common))) * count / rows
        return sample.with_weights(weights if sample.weights is None else weights * sample.weights)

    def starting_points(self) -> Array:
        if not self.size:
            return np.zeros((1, 0))
        starts = starting_points(self.sample.plain, np.random.default_rng(self.seed))
        return self._rescaled(starts) / self.unit

    @property
    def has_rival_maxima(self) -> bool:
        # A curve's starts come from a search of its own, too slow to repeat for each further one.
        return bool(self.size) and not self.model.symbols and has_rival_maxima(self.parameters)

    def further_starts(self, theta: Array, rng: np.random.Generator) -> Iterator[Array]:
        best = self.parameters.plain_coefficients(theta * self.unit)
        starts = further_starts(self.sample.plain, best, rng)
        return (self.inside(self._rescaled(start[None]) / self.unit)[0] for start in starts)

    @np.errstate(over="ignore")
    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        scaled, blocks, batched = theta * self.unit, self.blocks, self.is_batch
        chunks = batches(len(theta), blocks[0].rows, self._rows_at_once)

        def work(task: tuple[slice, Block]) -> Point:
            chunk, block = task
            block = block.of_members(members[chunk]) if batched else block
            return block.evaluate(scaled[chunk], order, self.barrier)

        points = spread(work, [(chunk, block) for chunk in chunks for block in blocks])
        value, gradient, hessian = points[0]
        with np.errstate(all="ignore"):
            if len(points) > 1:
                by_chunk = (points[at] for at in row_blocks(len(points), len(blocks)))
                sums = [map(sum, zip(*group)) for group in by_chunk]
                value, gradient, hessian = map(np.concatenate, zip(*sums))
            if order == 2:
                hessian = hessian * self.unit * self.unit[:, None]
            point = Point(value, gradient * self.unit, hessian)
        return self.box.confined(point, theta, self.barrier) if self.bounded else point

    def _values(self, block: Block, theta: Array, order: int = 0) -> Values:
        return block.values((theta * self.unit)[None], order)

    def _pointwise(self, block: Block, theta: Array) -> Array:
        return block.by_row(block.pointwise(self._values(block, theta)))

    def pointwise(self, theta: Array) -> Array:
        return np.concatenate(spread(lambda block: self._pointwise(block, theta), self.blocks))

    def pointwise_at(self, thetas: Array) -> Array:
        def work(chunk: slice) -> Array:
            terms = self.whole.pointwise(self.whole.values(thetas[chunk] * self.unit))
            return np.broadcast_to(terms, (len(thetas[chunk]), self.whole.rows))

        return np.concatenate(
            spread(work, batches(len(thetas), self.whole.rows, self._rows_at_once))
        )

    def scores(self, theta: Array) -> Array:
        def score(block: Block) -> Array:
            return block.jacobian(block.pointwise(self._values(block, theta, order=1))) * self.unit

        return np.concatenate(spread(score, self.blocks))

    @np.errstate(all="ignore")
    def _on_rows(
        self, theta: Array, data: Dataset, outcome: Outcome | None = None
    ) -> tuple[Values, Block]:
        """Every parameter on any rows, and the block of those rows."""
        if data is not self.data:
            self._check_columns(data)
        block = self.whole if data is self.data and outcome else self._block(data, outcome, None)
        values = self._values(block, theta)
        values.etas = [eta[0] for eta in values.etas]
        return values, block

    @np.errstate(all="ignore")
    def params(self, theta: Array, data: Dataset, outcome: Outcome | None = None) -> Params:
        values, block = self._on_rows(theta, data, outcome)
        return values.params(block.given)

    @np.errstate(all="ignore")
    def parameter_values(self, theta: Array, data: Dataset) -> dict[str, Array]:
        labelled = self.labelled_values(theta, data)
        return {label: np.broadcast_to(value, len(data)) for label, value in labelled}

    def labelled_values(self, theta: Array, data: Dataset) -> Iterator[tuple[str, Num]]:
        return self._on_rows(theta, data)[0].by_label()

    @np.errstate(all="ignore")
    def is_predictable(self, theta: Array, data: Dataset) -> Array:
        known = np.ones(len(data), dtype=bool)
        if data is self.data:
            return known
        if self.parameters.edges:
            for *_, log in self.whole.clearances(self._on_rows(theta, data)[0]):
                known &= ~np.isnan(log)
        for design in {p.design for p in self.parameters.predictors if p.visit is None}:
            if design and design.aliased:
                known &= design.is_estimable(data)
        return known

    @property
    def to_coefficients(self) -> Array:
        matrix = coefficients.linear_map(self.parameters)
        return (
            matrix @ self.parameters.mixing if self.parameters.rescaling else matrix
        ) * self.unit

    def to_saved(self, raw: Array) -> tuple[Array, Array]:
        saved, slopes = raw.copy(), np.ones(self.size)
        for p, link in self.parameters.logged.items():
            saved[p.at], slopes[p.at] = link.inverse(raw[p.at]), link.slope(raw[p.at])
        return saved, slopes

    def from_saved(self, saved: Array) -> Array:
        return self.parameters.linked(saved)

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        return coefficients.estimate(self.parameters, self.to_coefficients, theta)

    def coefficients(self) -> Iterator[Coefficient]:
        for raw in coefficients.raw_coefficients(self.parameters):
            link = self._log_links.get(raw.keys[0])
            yield raw._replace(link=link) if link else raw

    def linear_predictors(self) -> list[LinearPredictor]:
        found, every = [], self.parameters.predictors
        for parameter in self.parameters.bound:
            for p in parameter.distinct_predictors:
                matrices = [self.whole.matrices[q.index][0] for q in every if q.label == p.label]
                about = parameter.name, p.label, parameter.link, p.design
                found.append(LinearPredictor(*about, matrices, p.at, self.unit[p.at], p.absorbed))
        return found

    @property
    def is_unimodal(self) -> bool:
        is_rugged = self.model.components > 1 or self.has_breaks or self.rival_coordinates
        return len(self.starts) == 1 and not is_rugged

    @property
    def has_walls(self) -> bool:
        return bool(self.bounded or self.moving_ends)

    @property
    def has_corners(self) -> bool:
        return self._irregular.has_corner

    @property
    def moving_ends(self) -> set[int]:
        return self._irregular.sides

    @property
    def rival_coordinates(self) -> list[int]:
        """Laplace's likelihood is concave in a linear predictor and one scale; no other is."""
        first, *others = self.parameters.of_family
        places = positions(others).tolist()
        if not self.has_corners or (len(places) <= 1 and not first.tree and not self.moving_ends):
            return []
        return list(range(self.size)) if self.model.symbols else places

    def with_barrier(self, strength: float) -> Self:
        barred = super().with_barrier(strength)
        if self.has_corners:
            width = strength * self._typical_gap
            barred.law = irregular.law_with(
                self.whole, corners.rounded(self.parameters.family, width)
            )
        return barred

    def withholds(self, capability: type) -> tuple[str, str] | None:
        if capability is HasScores and self.has_corners:
            cause = "needs the density's curvature, and at a corner only the model tells that"
            return cause, "Use the observed errors, or a smooth family."
        return super().withholds(capability)

    def irregularity(self, theta: Array) -> str | None:
        return self._irregular.cause(self._values(self.sample, theta)) if self.moving_ends else None

    def stacked(self, sizes: Array) -> tuple[Restricted, Array] | None:
        if (
            self.has_walls
            or self.has_corners
            or not (is_stackable(self.whole) and self.is_unimodal)
        ):
            return None
        stack = Stack(self.whole, self.unit, sizes)
        return stack.whitened(self.starts[0], self.response.is_labelled)

    @property
    def has_breaks(self) -> bool:
        return bool(self.switches)

    @np.errstate(all="ignore")
    def gaps(self, theta: Array) -> Array:
        return curves.gaps(self.whole, self.switches, theta * self.unit)

    @np.errstate(all="ignore")
    def gaps_at(self, theta: Array, which: Array) -> tuple[Array, Array]:
        value, gradient = curves.gaps_at(self.whole, self.switches, theta * self.unit, which)
        return value, gradient * self.unit

    @np.errstate(all="ignore")
    def overflow(self, theta: Array) -> str | None:
        return overflow(self.sample, theta * self.unit) or self._fault(theta)

    def _fault(self, theta: Array) -> str | None:
        """Where a density of the user's own gives no number: at theta, or just uphill of it."""
        if self.model.resolved_family.is_built_in or not self.model.support.single:
            return None
        if is_stationary(point := self.evaluate(theta[None]))[0]:
            return None
        uphill = np.nan_to_num(point.gradient[0] / np.linalg.norm(point.gradient))
        points = (theta + step * uphill for step in _FAULT_STEPS)
        allowed = (point * self.unit for point in points if self.box.holds(point))
        return next(filter(None, (fault(self.whole, point) for point in allowed)), None)

    @np.errstate(all="ignore")
    def idle_directions(self, theta: Array) -> tuple[Array, bool] | None:
        if not self.model.symbols:
            return None
        return curves.idle_directions(self.sample, self.switches, theta * self.unit, self.unit)

    @np.errstate(all="ignore")
    def inward(self, theta: Array) -> tuple[Array, int] | None:
        found = curves.inward(self.sample, theta * self.unit)
        return found and (found[0] / self.unit, found[1])

    @property
    def is_unbounded(self) -> bool:
        family = self.parameters.family
        has_poles = bool(family.collapse or self.moving_ends)
        return self.model.components > 1 or family.starts > 1 or has_poles

    @property
    def has_edges(self) -> bool:
        return bool(self.parameters.edges) or self.has_walls or self.has_corners

    @cached_property
    def bounded(self) -> list[Bound]:
        return read_bounds(self.model, self.coefficients(), self.estimands)

    def barrier_path(self, held: float | None = None) -> list[Self]:
        """A maximum under a barrier is lower by its strength for each row that the edge holds.
        Unless a parameter has edges on every row, those are few, or ties."""
        if self.parameters.edges:
            return super().barrier_path(held)
        y = np.atleast_2d(self.outcome.values[0])[0]
        ties = np.bincount(pd.factorize(y)[0] + 1, np.atleast_2d(self.frequencies)[0]).max()
        return super().barrier_path(ties if self.has_corners or self.moving_ends else 1.0)

    @np.errstate(all="ignore")
    def edges_reached(self, theta: Array, earlier: Array) -> list[str]:
        now, before = (self.whole.clearances(self._values(self.whole, t)) for t in (theta, earlier))
        closing = [
            f"{name} reaches {edge} on some rows"
            for (name, edge, log), (_, _, old) in zip(now, before)
            if np.any(log < old - 1)
        ]
        if self.has_corners:
            block = self.sample
            sharp, blunt = (
                irregular.sharpness(block, self._values(block, x)) for x in (theta, earlier)
            )
            if sharp > 2 * blunt > 0:
                closing.append("one side of the density vanishes, and its corner becomes an end")
        return list(dict.fromkeys(closing + self.box.told(self.box.closing(theta, earlier))))

    @np.errstate(all="ignore")
    def degenerate(self, theta: Array) -> str | None:
        block = self.sample
        if self.response.support.discrete or self.model.rounded or not self.size:
            return None
        if block.family.collapse and limits.meets_pole(block, self._values(block, theta)):
            return block.family.collapse.cause
        if self.moving_ends or self.has_corners:
            if cause := self._irregular.singularity(self.sample, self._values(self.sample, theta)):
                return cause
        seen = block.observed
        size = np.log(np.abs(np.atleast_2d(seen.y))).sum(0)
        if seen.log_jacobian is not None:
            size = size - seen.log_jacobian
        point = seen.lower == seen.upper if seen.is_censored else True
        # A density this high means a spread near the precision of the data.
        highest = (20 if self.is_unbounded else 29) * len(self.response.labels)
        if np.any(point & (self._pointwise(block, theta) + size > highest)):
            return "some rows are fitted exactly, so the likelihood grows without bound"
        collapsed = limits.collapsed_core if self.model.components == 1 else mixtures.collapsed
        return collapsed(block, self._values(block, theta))

    def known_failure(self) -> str | None:
        return limits.exact_group(self.whole, self.data, self.starts[0] * self.unit)

    @property
    def ridge_coordinates(self) -> list[int]:
        return limits.ridge_coordinates(self.whole)

    @np.errstate(all="ignore")
    def _caution(self, theta: Array) -> Caution | None:
        family = self.parameters.family
        if not family.caution or self.model.components > 1:
            return None
        values, own = self._values(self.whole, theta), self.parameters.first_component
        return family.caution(**{name: values.first(own, name) for name in family.by_name})

    def remarks(self, theta: Array) -> list[str]:
        caution = self._caution(theta)
        return [caution.words] if caution and not caution.kink else []

    def redundancy(self, theta: Array, is_flat: bool) -> str | None:
        if (self.has_corners or not is_flat) and (cause := self.irregularity(theta)):
            return f"{cause}, so standard errors do not hold"
        if self.model.components == 1:
            caution = self._caution(theta)
            return caution.words if caution and caution.kink else None
        places = [mixtures.own_coefficients(c) for c in self.parameters.components]
        own, unit = [(theta * self.unit)[at] for at in places], self.unit[places[0]]
        gaps = (np.abs((a - b) / unit).max() for a, b in itertools.combinations(own, 2))
        return "fewer components fit as well" if is_flat or min(gaps) < _TWINS else None

    @np.errstate(all="ignore")
    def arranged(self, theta: Array) -> Array:
        if self.model.components == 1:
            return theta
        ordered = mixtures.in_order(self.sample, theta * self.unit) / self.unit
        return ordered if self.box.holds(ordered) else theta  # bounds may tell components apart

    def relabellings(self, theta: Array) -> Array:
        return mixtures.relabellings(self.sample, theta * self.unit) / self.unit

    def is_defined(self, theta: Array) -> Array:
        return is_defined(self.whole, theta * self.unit)

    @cached_property
    def _exact_plan(self) -> exact.Plan | None:
        return exact.plan(self.whole)

    @property
    def has_exact_fit(self) -> bool:
        return not self.bounded and self._exact_plan is not None

    def exact_fit(self) -> Array:
        plan = self._exact_plan or []
        del self._exact_plan  # it holds each row's cell
        return exact.solve(plan, self.whole, self.blocks) / self.unit

    def pymc_terms(self, theta: Tensor, barrier: Tensor = None) -> Tensor:
        from suite.kinds.independent.pymc import row_terms
        from suite.kinds.independent.pymc_bounds import bound_terms

        terms = row_terms(self.whole, theta * self.unit, barrier)
        return terms + bound_terms(self.box, theta, barrier) / self.n if self.bounded else terms

    def pymc_ranges(self) -> Ranges:
        from suite.kinds.independent.observed import threshold_ranges

        return threshold_ranges(self.parameters)

    def pymc_observed(self, raw: list[Tensor]) -> None:
        from suite.kinds.independent.observed import observe_rows

        observe_rows(self, raw)

    def candidate(self, theta: Array, is_interior: bool) -> Candidate:
        return RowCandidate(self, theta, is_interior)

    @property
    def moves_mean(self) -> Array:
        return distance.moves_mean(self.whole)

    def minimize(self, residual: Residual, start: Array, ml: Array) -> DistanceFit:
        return distance.minimize(self, residual, start, ml)

    def with_logpdf(self, logpdf: Callable[..., Num]) -> Self:
        return self._varied(law=Plain(dataclasses.replace(self.law.family, logpdf=logpdf)))

    def error_scale(self) -> ErrorScale | str:
        return exact.error_scale(self.parameters, self.estimands)

    def equations(self) -> Iterator[Line]:
        return model_lines(self.parameters, self.response)
