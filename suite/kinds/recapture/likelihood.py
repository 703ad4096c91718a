"""The Cormack-Jolly-Seber likelihood of capture histories, given each animal's first capture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, special

from suite.data import Dataset
from suite.design import Matrix, Rows
from suite.errors import InputError, listed
from suite.families.laws import Params
from suite.families.links import IDENTITY, LOGIT
from suite.families.quantity import Quantity
from suite.kinds.recapture import admission
from suite.kinds.recapture.confounding import (
    Confounding,
    generic_point,
    leading,
    moves,
    product_slopes,
)
from suite.kinds.recapture.nesting import RecaptureCandidate
from suite.kinds.recapture.notation import model_lines
from suite.kinds.recapture.predictors import Cohorts, Linear, Predictor
from suite.kinds.recapture.starts import MOST_SEARCHED, even_odds, with_higher_maximum
from suite.kinds.recapture.tallies import Expectation, Tallies
from suite.kinds.rowwise import FamilyRows
from suite.likelihood import (
    Candidate,
    Coefficient,
    Estimand,
    Event,
    HasEquations,
    HasTerms,
    LinearPredictor,
    Nests,
    PyMCModel,
    Subsamples,
)
from suite.likelihood.occasions import HasOccasions
from suite.notation import Line
from suite.numerics import Array, Point, Tensor, batches, row_blocks
from suite.numerics.threads import spread
from suite.response import Outcome
from suite.spec.model import TIME, Model

_CACHED = 100_000  # numbers that an array of a block may hold and stay near the cache
_EVEN = 1e-3  # the flat directions are known only this well
_AT_LIMIT = 9.0  # a logit beyond which a chance may be on its way to 0 or 1


class RecaptureLikelihood(
    FamilyRows, HasOccasions, HasTerms, Subsamples, Nests, PyMCModel, HasEquations
):
    """Its rows are the animals released before the last occasion."""

    title = "a model of capture histories"
    shared_keys = ("formula", "link", "params", "weights", "visits")
    predictor_count = 2

    @classmethod
    def claims(cls, model: Model) -> bool:
        return model.support.histories

    @classmethod
    def check(cls, model: Model) -> None:
        admission.check_model(model)

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        admission.check_header(model, rows.data)
        released = admission.first_captures(model, rows.data) < len(model.responses) - 1
        if not released.any():
            raise InputError(
                f"no animal was caught before the last occasion, {model.responses[-1]}, so none "
                "could be recaptured. Check the order of response."
            )
        weights = None if rows.weights is None else rows.weights[released]
        super().__init__(model, replace(rows, data=rows.data.take(released), weights=weights), seed)
        self.rows = rows
        self.covariates = [name for name in model.predictor_columns if name != TIME]
        sizes = np.bincount(self.cohorts.of_rows, self.frequencies)
        phi = Predictor(model, "phi", self.cohorts, sizes, 0)
        self.predictors = phi, Predictor(model, "p", self.cohorts, sizes, phi.width)
        self.__dict__["linear"] = [each.on(self.cohorts, is_own=True) for each in self.predictors]
        self.confounding = Confounding.of(*self.linear)
        self.size = len(self.confounding.free)
        self._name_coefficients()

    def _name_coefficients(self) -> None:
        """Set the estimands, and the notes on those that have no estimate."""
        to_raw, confounding = self._to_raw, self.confounding
        names = [(each.name, term) for each in self.predictors for term in each.terms]
        is_confounded = moves(to_raw, confounding.ridges)
        tied = leading(np.linalg.solve(to_raw.T, confounding.normals.T).T, is_confounded)
        self._untied = np.setdiff1d(np.arange(len(names)), tied)
        confounded = [Estimand(*name).name for name, yes in zip(names, is_confounded) if yes]
        self.estimands = []
        for each in self.predictors:
            design = each.design
            aliased, involved = (design.aliased, design.involved) if design else ([], [])
            for term in design.names if design else each.terms:
                own = Estimand(each.name, term, IDENTITY if design else LOGIT, term in aliased)
                self.estimands.append(
                    own._replace(involved=term in involved or own.name in confounded)
                )
            self.notes += design.notes(each.name) if design else []
        if confounded and self.model.priors:
            raise InputError(
                f"it cannot take priors, as no data can separate {listed(confounded)}. Remove the "
                f"priors, or take {TIME} out of phi or p."
            )
        if confounded:
            self.notes.append(
                f"Not estimable: {listed(confounded)}. The data give only the product of the last "
                f"phi and p, so k counts {self.size} of the {len(names)} coefficients."
            )

    @property
    def event(self) -> Event:
        given = f"the first capture among {', '.join(self.model.responses)}"
        return Event(self.rows, self.model.responses, False, "conditional", given)

    def first_captures(self, data: Dataset) -> Array:
        """New rows that have no history are marked with the first of the fitted animals."""
        if any(name in data for name in self.model.responses):
            return admission.first_captures(self.model, data)
        return np.full(len(data), self.cohorts.first[0])

    @cached_property
    def cohorts(self) -> Cohorts:
        return Cohorts.of(self.model, self.data, self.first_captures(self.data))

    @cached_property
    def linear(self) -> list[Linear]:
        return [each.on(self.cohorts) for each in self.predictors]

    @cached_property
    def tallies(self) -> Tallies:
        return Tallies.of(np.array(self.outcome.values), self.frequencies, self.cohorts.of_rows)

    def _on(self, data: Dataset) -> tuple[Cohorts, list[Linear]]:
        if data is self.data:
            return self.cohorts, self.linear
        cohorts = Cohorts.of(self.model, data, self.first_captures(data))
        return cohorts, [each.on(cohorts) for each in self.predictors]

    def logits(self, coefficients: Array, linear: Sequence[Linear]) -> list[Array]:
        """Those of phi and of p, from the coefficients of both white designs."""
        return [x.at(coefficients[..., each.at]) for each, x in zip(self.predictors, linear)]

    def starting_points(self) -> Array:
        start = self.confounding.theta_near(even_odds(self.linear))
        if self.covariates and 0 < self.cohorts.is_marked.size * self.size <= MOST_SEARCHED:
            return with_higher_maximum(self, start)
        return start[None]

    @property
    def is_unimodal(self) -> bool:
        """Rival maxima are too rare, and too close in height, to give up refits in batches."""
        return True

    def subsample(self, count: int) -> Self:
        return self.take(np.random.default_rng(0).choice(len(self.data), count, replace=False))

    @np.errstate(all="ignore")
    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        basis = self.confounding.basis
        value, gradient, hessian = self._summed(theta @ basis.T, order, members)
        return Point(value, gradient @ basis, basis.T @ hessian @ basis if order == 2 else hessian)

    def _summed(self, coefficients: Array, order: int, members: Array) -> Point:
        """The same in the coefficients of both white designs, block by block of cohorts."""
        first, every, tallies = self.cohorts.first, self.linear, self.tallies
        width = max(coefficients.shape[1], self.cohorts.intervals)
        blocks = row_blocks(len(first), _CACHED // width)

        def work(task: tuple[slice, slice]) -> Point:
            chunk, block = task
            since = slice(first[block.start], None)
            linear = [x.part(since, block) for x in every]
            own = tallies.part(since, members[chunk] if self.is_batch else slice(None), block)
            expected = Expectation(own, *self.logits(coefficients[chunk], linear))
            return expected.point(linear[0].matrix, linear[1].matrix, order)

        chunks = batches(len(coefficients), blocks[0].stop * width, _CACHED)
        points = spread(work, [(chunk, block) for chunk in chunks for block in blocks])
        sums = (map(sum, zip(*points[at])) for at in row_blocks(len(points), len(blocks)))
        return Point(*map(np.concatenate, zip(*sums)))

    def params(self, theta: Array, data: Dataset, outcome: Outcome | None = None) -> Params:
        cohorts, linear = self._on(data)
        logits = self.logits(self.confounding.basis @ theta, linear)
        return {"first": Quantity(cohorts.first[cohorts.of_rows])} | {
            each.name: [Quantity(row, LOGIT) for row in own[:, cohorts.of_rows]]
            for each, own in zip(self.predictors, logits)
        }

    @np.errstate(all="ignore")
    def pointwise(self, theta: Array) -> Array:
        params = self.params(theta, self.data)
        del params["first"]  # which the histories show
        return self.law.logpdf(list(map(Quantity, self.outcome.values)), params)

    @np.errstate(all="ignore")
    def scores(self, theta: Array) -> Array:
        cohort, basis = self.cohorts.of_rows, self.confounding.basis
        alone = Tallies.of(np.array(self.outcome.values), np.ones(len(cohort)), self.unit_of_rows)
        logits = (own[:, None, cohort] for own in self.logits(basis @ theta, self.linear))
        parts = [
            sum(matrix[:, cohort] * slope for matrix, slope in zip(x.matrix, slopes))
            for x, slopes in zip(self.linear, Expectation(alone, *logits).slopes)
        ]
        return np.vstack(parts).T @ basis

    def chances(self, theta: Array, data: Dataset) -> dict[str, Array]:
        cohorts, linear = self._on(data)
        logits, found = self.logits(self.confounding.basis @ theta, linear), {}
        for each, x, own in zip(self.predictors, linear, logits):
            known = cohorts.is_marked & (data is self.data or each.is_spanned(cohorts))
            known[-1] &= ~moves(x.matrix[-1].T, self.confounding.ridges[each.at])
            found[each.name] = np.where(known, special.expit(own), np.nan)[:, cohorts.of_rows]
        return found

    def parameter_values(self, theta: Array, data: Dataset) -> dict[str, Array]:
        chances, labels = self.chances(theta, data), self.response.labels
        return {
            f"{each.name}[{label}]": row
            for each in self.predictors
            for label, row in zip(labels[each.lag :], chances[each.name])
        }

    def is_predictable(self, theta: Array, data: Dataset) -> Array:
        if data is self.data:
            return np.ones(len(data), dtype=bool)
        (cohorts, (phi, p)), ridges = self._on(data), self.confounding.ridges
        known = ~moves(product_slopes(phi, p, generic_point(len(ridges))), ridges)
        for each in self.predictors:
            known &= each.is_spanned(cohorts).all(0)
        return known[cohorts.of_rows]

    def way_out(self, theta: Array, flat: Array) -> Array | None:
        basis, cells = self.confounding.basis, self.cohorts.is_marked
        free = [(each, x) for each, x in zip(self.predictors, self.linear) if each.width]
        slopes = np.vstack([x.rows(cells) @ (basis[each.at] @ flat) for each, x in free])
        logits = np.concatenate([x.at(basis[each.at] @ theta)[cells] for each, x in free])
        beyond = np.where(np.abs(logits) > _AT_LIMIT, logits, 0.0)
        if not beyond.any():
            return None
        # If all can go at one pace, a contrast between two of them has no limit of its own.
        even = np.linalg.lstsq(slopes, np.sign(beyond))[0]
        is_even = np.allclose(slopes @ even, np.sign(beyond), atol=_EVEN)
        return flat @ (_AT_LIMIT * even if is_even else np.linalg.lstsq(slopes, beyond)[0])

    @property
    def _to_raw(self) -> Array:
        """From the coefficients of the white designs to those of the formulas' own columns."""
        return linalg.block_diag(*(each.to_coefficients for each in self.predictors))

    @cached_property
    def _raw_basis(self) -> Array:
        return self._to_raw @ self.confounding.basis

    @property
    def to_coefficients(self) -> Array:
        return self._raw_basis[self._untied]

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        jacobian = np.zeros((len(self.estimands), self.size))
        jacobian[[not estimand.aliased for estimand in self.estimands]] = self._raw_basis
        return jacobian @ theta, jacobian

    def coefficients(self) -> Iterator[Coefficient]:
        fitted = [estimand for estimand in self.estimands if not estimand.aliased]
        for at, own in enumerate(fitted[j] for j in self._untied):
            is_slope = own.term not in (None, "Intercept")
            keys = [own.name, f"{own.parameter}.*"] if is_slope else [own.name]
            yield Coefficient(keys, [at], own.link)

    def linear_predictors(self) -> list[LinearPredictor]:
        found = []
        for each, x in zip(self.predictors, self.linear):
            at = slice(*np.searchsorted(self.confounding.free, [each.at.start, each.at.stop]))
            own, ones = self.confounding.basis[each.at, at].T, np.ones(at.stop - at.start)
            matrices = [Matrix((own @ matrix)[:, self.cohorts.of_rows]) for matrix in x.matrix]
            about = each.name, each.name, LOGIT, each.design
            found.append(LinearPredictor(*about, matrices, at, ones, False))
        return found

    def candidate(self, theta: Array, is_interior: bool) -> Candidate:
        return RecaptureCandidate(self, theta)

    def pymc_terms(self, theta: Tensor, barrier: Tensor = None) -> Tensor:
        from suite.kinds.recapture.pymc import animal_terms

        return animal_terms(self, theta)

    def equations(self) -> Iterator[Line]:
        return model_lines(*self.predictors)
