"""The models that one model becomes as terms leave its formulas."""

import dataclasses
import itertools
import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from suite.comparison.relations import at_least_as_good, candidate, nesting
from suite.errors import InputError, blame, listed, unknown
from suite.fitting import solve
from suite.inference.fit import Fit
from suite.likelihood import Nesting
from suite.likelihood.naming import tidy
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


class Submodels:
    """A sub-model is a mask over `terms`: those of each parameter's formula, at its `spans`. All
    else in the model stays: offsets and intercepts too.

    `parameter` and `formula` are the first that is searched. Where there are several, names say
    whose terms they have, as in "psi(forest + height) p(1)".
    """

    def __init__(self, model: Model, parameter: str, *others: str) -> None:
        self.model, self.parameter = model, parameter
        rules = {name: model.rules[name] for name in (parameter, *others)}
        self.formulas = {name: rule for name, rule in rules.items() if isinstance(rule, Formula)}
        self.formula = self.formulas[parameter]
        ends = itertools.accumulate((len(f.terms) for f in self.formulas.values()), initial=0)
        self.spans = dict(zip(self.formulas, itertools.starmap(slice, itertools.pairwise(ends))))
        owned = [(name, term) for name, formula in self.formulas.items() for term in formula.terms]
        self.terms = [self._of(name, term_name(term)) for name, term in owned]
        self._factors = [(name, frozenset(term)) for name, term in owned]

    @property
    def is_joint(self) -> bool:
        return len(self.formulas) > 1

    def _of[T: (str, Array)](self, parameter: str, terms: T) -> T:
        return f"{parameter}(" + terms + ")" if self.is_joint else terms

    @cached_property
    def needs(self) -> Array:
        """needs[t, u] where term u is marginal to t, as a is to a:b. Then u comes before t."""
        return np.array([[a == b and u < t for b, u in self._factors] for a, t in self._factors])

    def mask_of(self, terms: str | Iterable[str]) -> Array:
        """The mask of these terms, written as in a formula or a name, and of those marginal to
        them. A term with no parameter around it is taken in every formula that has it."""
        mask = np.zeros(len(self.terms), dtype=bool)
        for whole in [terms] if isinstance(terms, str) else terms:
            for owner, text in self._by_parameter(whole):
                for term in read_formula(f"~ {text}")[1].terms:
                    found = [owner in (None, a) and t == set(term) for a, t in self._factors]
                    if not any(found):
                        name = term_name(term)
                        raise unknown("term", self._of(owner, name) if owner else name, self.terms)
                    mask |= found
        return mask | self.needs[mask].any(0)

    def _by_parameter(self, text: str) -> list[tuple[str | None, str]]:
        """The parts of "psi(a + b) p(c)"; any other text is one part, of no parameter."""
        owners = "|".join(map(re.escape, self.formulas))
        before, *parts = re.split(rf"(?:^|(?<=\))\s+)({owners})\(", text.strip())
        if before or not self.is_joint or not all(part.endswith(")") for part in parts[1::2]):
            return [(None, text)]
        return [(owner, part[:-1]) for owner, part in zip(parts[::2], parts[1::2])]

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
        """Each mask's name, such as "a + b"."""
        parts = [
            self._of(name, _sums(formula, masks[:, self.spans[name]]))
            for name, formula in self.formulas.items()
        ]
        return list(map(" ".join, zip(*parts)))

    def declarations(self, mask: Array) -> dict[str, str]:
        """For each parameter, the text that takes the place of its formula."""
        found = {}
        for name, formula in self.formulas.items():
            terms = tuple(itertools.compress(formula.terms, mask[self.spans[name]]))
            found[name] = str(dataclasses.replace(formula, terms=terms))
            if name not in self.model.params and (left := read_formula(self.model.formula)[0]):
                found[name] = f"{left} {found[name]}"
        return found

    def submodel(self, mask: Array) -> Model:
        model, texts = self.model, self.declarations(mask)
        params = {name: texts.pop(name, setting) for name, setting in model.params.items()}
        formula = next(iter(texts.values()), model.formula)
        return model.replace(params=params, formula=formula, bounds=self._bounds(mask))

    def _bounds(self, mask: Array) -> dict[str, tuple[float, float]]:
        """Without those of the coefficients that are dropped, which must allow a zero."""
        kept = dict(self.model.bounds)
        for key, (lower, upper) in self.model.bounds.items():
            parameter, _, term = re.sub(r"\[[^]]*]", "", tidy(key)).partition(".")
            if parameter not in self.formulas:
                continue
            own = zip(self.formulas[parameter].terms, mask[self.spans[parameter]])
            stays = [stays for t, stays in own if term in ("*", tidy(term_name(t)))]
            if not (all(stays) or lower <= 0 <= upper):
                raise InputError(
                    f"bounds.{key} does not allow 0, so its term cannot be dropped. "
                    "Widen the bounds, or keep the term."
                )
            if stays and not any(stays):
                del kept[key]
        return kept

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


def _sums(formula: Formula, masks: Array) -> Array:
    """Each mask's terms as text, looked up eight terms at a time for speed."""
    names = np.full(len(masks), "", dtype=object)
    for at, codes in enumerate(np.packbits(masks, axis=1, bitorder="little").T):
        pieces = [""]
        for term in map(term_name, formula.terms[8 * at : 8 * at + 8]):
            pieces += [f"{piece} + {term}" for piece in pieces]
        names += np.array(pieces, dtype=object)[codes]
    empty = str(int(formula.intercept))
    return np.array([name[3:] or empty for name in names.tolist()], dtype=object)
