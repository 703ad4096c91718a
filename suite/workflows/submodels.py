"""The models that one model becomes as terms leave one of its formulas."""

import dataclasses
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suite.comparison.relations import at_least_as_good, candidate, nesting
from suite.errors import InputError, blame, listed, unknown
from suite.fitting import solve
from suite.inference.fit import Fit
from suite.likelihood import Nesting
from suite.likelihood.registry import bind
from suite.numerics import Array
from suite.spec.formula import Formula, read_formula, term_name
from suite.spec.model import Model


def parameters_with_terms(model: Model, wanted: str | None = None) -> list[str]:
    """The parameters whose formulas have terms, or only the `wanted` one."""
    found = [name for name, rule in model.rules.items() if isinstance(rule, Formula) and rule.terms]
    if not found:
        raise InputError("it has no formula with terms to drop. Give one, such as 'y ~ x + z'.")
    if wanted is not None and wanted not in found:
        raise InputError(
            f"no formula with terms determines {wanted!r}. Choose from: {listed(found)}."
        )
    return found if wanted is None else [wanted]


def reconcile(small: Fit, large: Fit) -> tuple[Fit, Nesting]:
    """A model, refitted if a sub-model of it fits better, and how that one lies in it."""
    relation = nesting(candidate(small), candidate(large)) or Nesting()
    return at_least_as_good(small, large, relation), relation


@dataclass(eq=False)
class Submodels:
    """A sub-model is a mask over `terms`. All else in the model stays: offsets and intercept too."""

    model: Model
    parameter: str

    @cached_property
    def formula(self) -> Formula:
        formula = self.model.rules[self.parameter]
        assert isinstance(formula, Formula)
        return formula

    @cached_property
    def terms(self) -> list[str]:
        return [term_name(term) for term in self.formula.terms]

    @cached_property
    def needs(self) -> Array:
        """needs[t, u] where term u is marginal to t, as a is to a:b. Then u comes before t."""
        factors = [frozenset(term) for term in self.formula.terms]
        return np.array([[u < t for u in factors] for t in factors])

    def mask_of(self, terms: str | Iterable[str]) -> Array:
        """The mask of these terms, written as in a formula, and of those marginal to them."""
        place = {frozenset(term): at for at, term in enumerate(self.formula.terms)}
        mask = np.zeros(len(place), dtype=bool)
        for text in [terms] if isinstance(terms, str) else terms:
            for term in read_formula(f"~ {text}")[1].terms:
                if frozenset(term) not in place:
                    raise unknown("term", term_name(term), self.terms)
                mask[place[frozenset(term)]] = True
        return mask | self.needs[mask].any(0)

    def every(self, kept: Array, most_terms: int, limit: int) -> Array | None:
        """Each mask that respects marginality, or None as soon as there are over `limit`."""
        masks, sizes = kept[None], np.array([kept.sum()])
        for term in np.flatnonzero(~kept):
            able = masks[:, self.needs[term]].all(1) & (sizes < most_terms)
            if len(masks) + able.sum() > limit:
                return None
            grown = masks[able]
            grown[:, term] = True
            masks, sizes = np.vstack([masks, grown]), np.r_[sizes, sizes[able] + 1]
        return masks

    def droppable(self, mask: Array) -> Array:
        return mask & ~self.needs[mask].any(0)

    def addable(self, mask: Array) -> Array:
        return ~mask & ~self.needs[:, ~mask].any(1)

    def names(self, masks: Array) -> list[str]:
        """Each mask's name, such as "a + b", looked up eight terms at a time for speed."""
        names = np.full(len(masks), "", dtype=object)
        for at, codes in enumerate(np.packbits(masks, axis=1, bitorder="little").T):
            pieces = [""]
            for term in self.terms[8 * at : 8 * at + 8]:
                pieces += [f"{piece} + {term}" for piece in pieces]
            names += np.array(pieces, dtype=object)[codes]
        empty = str(int(self.formula.intercept))
        return [name[3:] or empty for name in names.tolist()]

    def declaration(self, mask: Array) -> str:
        """The text that takes the place of the formula."""
        terms = tuple(itertools.compress(self.formula.terms, mask))
        predictor = str(dataclasses.replace(self.formula, terms=terms))
        if self.parameter in self.model.params:
            return predictor
        response = read_formula(self.model.formula)[0]
        return predictor if response is None else f"{response} {predictor}"

    def submodel(self, mask: Array) -> Model:
        model, text = self.model, self.declaration(mask)
        if self.parameter in model.params:
            return model.replace(params=model.params | {self.parameter: text})
        return model.replace(formula=text)

    def fit(self, mask: Array, full: Fit, backend: str) -> Fit:
        """An ordinary fit, on the rows of the full model."""
        (name,), rows = self.names(mask[None]), full.likelihood.rows
        if mask.all():
            return dataclasses.replace(full, name=name)
        rows = dataclasses.replace(rows, designs=dict(rows.designs))  # the new design is not kept
        with blame(f"model {name!r}"):
            model = self.submodel(mask)
        likelihood = bind(name, model, rows, full.likelihood.seed)
        return Fit.of(
            dataclasses.replace(solve(name, likelihood, backend), imposed=full.imposed), full.level
        )
