"""Sub-models as subspaces of the full model's theta."""

from functools import cached_property

import numpy as np

from suite.design import Design, solve_least_squares
from suite.design.factors import Levels
from suite.inference.fit import Fit
from suite.likelihood import HasTerms
from suite.numerics import TIE, Array
from suite.workflows.submodels import Submodels
from suite.workflows.subsets.sweep import regressions

# A residual below these shares of a column's spread and of its length is only rounding.
_SPREAD_NOISE, _LENGTH_NOISE = 1e-8, 1e-13
_MOST_CANCELLATION = 1e8  # beyond it the raw columns' directions keep under half of their digits


class Subspaces:
    """What the `Columns` of all the searched formulas say together.

    `term` is each estimand's place among all the terms, or -1.
    """

    def __init__(self, space: Submodels, full: Fit) -> None:
        self.likelihood, self.theta = full.require(HasTerms, "a search of subsets"), full.theta
        self.aliased = np.array([e.aliased for e in self.likelihood.estimands], dtype=bool)
        self.parts = [Columns(self.likelihood, name, space) for name in space.formulas]
        self.term = np.max([np.r_[part.term, -1][part.column] for part in self.parts], axis=0)
        self.term_count = len(space.terms)

    @property
    def has_aliases(self) -> bool:
        return any(part.design.aliased for part in self.parts)

    @property
    def are_linear(self) -> bool:
        """Whether `directions` exists."""
        if any(estimand.is_component for estimand in self.likelihood.estimands):
            return False  # a sub-model may move a variance onto or off its boundary
        is_one_to_one = (~self.aliased).sum() == self.likelihood.size
        return is_one_to_one and all(part.are_linear for part in self.parts)

    @cached_property
    def directions(self) -> Array:
        """How theta moves with each estimand, aliased ones too: (size, estimands)."""
        directions = np.zeros((self.likelihood.size, len(self.aliased)))
        jacobian = self.likelihood.estimate(np.nan_to_num(self.theta))[1]
        directions[:, ~self.aliased] = np.linalg.inv(jacobian[~self.aliased])
        for part in self.parts:
            for at in np.flatnonzero(self.aliased & (part.column >= 0)):
                column = part.column[at]
                kept = directions[:, at - column + part.design.kept]
                directions[:, at] = kept @ part.in_kept[:, column]
        return directions

    def present(self, masks: Array) -> Array:
        """The estimands of each sub-model."""
        present = np.tile(~self.aliased, (len(masks), 1))
        for part in self.parts:
            own = part.column >= 0
            present[:, own] = part.present(masks)[:, part.column[own]]
        return present

    def involved(self, masks: Array, present: Array) -> Array:
        """The estimands that are `present` in each sub-model, but involved in an alias there."""
        return np.any([part.involved(masks, present) for part in self.parts], axis=0)

    def recoded(self, masks: Array) -> Array:
        """The sub-models in which some factor is coded otherwise than in the full model."""
        return np.any([part.recoded(masks) for part in self.parts], axis=0)

    def redefined(self, mask: Array) -> Array:
        """The estimands whose names then mean other things, in one sub-model."""
        return np.any([part.of_factors & part.recoded(mask[None]) for part in self.parts], axis=0)


class Columns:
    """The columns of one searched design, and the estimands that are their coefficients.

    `term` is each column's place among all the terms, and `column` each estimand's among the
    columns; -1 stands for none.
    """

    def __init__(self, likelihood: HasTerms, parameter: str, space: Submodels) -> None:
        predictors = [p for p in likelihood.linear_predictors() if p.parameter == parameter]
        assert predictors[0].design is not None
        self.design: Design = predictors[0].design
        self.absorbed, self.at = predictors[0].absorbed, predictors[0].at
        self._span, terms = space.spans[parameter], space.formulas[parameter].terms
        place = {term: at for at, term in enumerate(terms, self._span.start)}
        self.term = np.array([place.get(term, -1) for term in self.design.encoding.terms], int)
        labels = {p.label for p in predictors}
        named = {name: at for at, name in enumerate(self.design.names)}
        estimands = likelihood.estimands
        is_column = (e.parameter in labels and not e.is_component for e in estimands)
        columns = [named[str(e.term)] if own else -1 for e, own in zip(estimands, is_column)]
        self.column = np.array(columns, dtype=int)
        self._has_aliases = any(e.aliased for e in estimands if e.parameter in labels)
        factors = self.design.encoding.factors
        self._categorical = {name for name, kind in factors.items() if isinstance(kind, Levels)}

    @property
    def are_linear(self) -> bool:
        """Whether each has a direction. Aliases must be of earlier columns that have coefficients."""
        design = self.design
        if design.cancellation > _MOST_CANCELLATION:
            return False
        tangled = self.absorbed or design.encoding.dense_width < len(design.names)
        return not (self._has_aliases and tangled)

    def recoded(self, masks: Array) -> Array:
        """The sub-models in which a factor has a column more than in the full model, as it lost
        the term that stood for its reference level: b does when a leaves 0 + a + b."""
        encoding, recoded = self.design.encoding, np.zeros(len(masks), dtype=bool)
        terms, masks = encoding.formula.terms, masks[:, self._span]
        for coding in encoding.codings:
            for factor in (factor for factor, skip in coding.skips.items() if skip):
                at, rest = terms.index(coding.term), set(coding.term) - {factor}
                covers = [rest <= set(term) <= rest | self._categorical for term in terms[:at]]
                if rest or not encoding.formula.intercept:
                    recoded |= masks[:, at] & ~masks[:, np.flatnonzero(covers)].any(1)
        return recoded

    @cached_property
    def of_factors(self) -> Array:
        """The estimands whose meaning depends on how factors are coded."""
        coded = [bool(self._categorical & set(term)) for term in self.design.encoding.terms]
        return np.array([*coded, False])[self.column]

    @cached_property
    def in_kept(self) -> Array:
        """Each column as a combination of the kept ones."""
        design = self.design
        combination = np.eye(len(design.names))[design.kept]
        if design.aliased:
            white, raw = design.on(design.data), design.encoding.columns(design.data)
            for j in np.setdiff1d(np.arange(len(raw)), design.kept):
                fitted = solve_least_squares(white, raw[j], np.ones(white.rows), ridge=0.0)
                combination[:, j] = design.to_coefficients @ fitted
        return combination

    def _live(self, masks: Array) -> Array:
        """The columns of each sub-model's terms, with those that belong to no term."""
        return masks[:, self.term] | (self.term < 0)

    def involved(self, masks: Array, present: Array) -> Array:
        """The estimands that are `present` in each sub-model, but involved in an alias there."""
        of_design = self.column >= 0
        if not self.design.aliased:
            return np.zeros_like(present)
        live = self._live(masks)
        kept = np.zeros_like(live)
        kept[:, self.column[of_design]] = present[:, of_design]
        found = np.zeros_like(kept)
        for at in np.flatnonzero((live & ~kept).any(1)):
            basis, left_out = self.in_kept[:, kept[at]], self.in_kept[:, live[at] & ~kept[at]]
            parts = np.abs(np.linalg.lstsq(basis, left_out)[0])
            found[at, kept[at]] = (parts > TIE * parts.max(0, initial=0)).any(1)
        return found[:, self.column] & of_design

    def present(self, masks: Array) -> Array:
        """The columns of each sub-model. An aliased column counts once its alias has left."""
        live, design = self._live(masks), self.design
        if design.aliased:
            white = np.linalg.solve(design.to_coefficients, self.in_kept)
            spread = np.linalg.norm(white[design.formula.intercept :], axis=0)
            noise = _SPREAD_NOISE * spread + _LENGTH_NOISE * np.linalg.norm(white, axis=0)
            noise[design.kept] = 0.0
            live = regressions(white, np.zeros(len(white)), live, noise).variances > 0
        return live
