"""How the fits of a comparison stand to one another, two at a time."""

import itertools
import math
from typing import TypeAlias

import numpy as np
import pandas as pd

from suite.comparison.lrtest import at_least_as_good
from suite.comparison.relations import candidate, nesting
from suite.errors import InputError
from suite.inference.fit import Fit
from suite.likelihood import Nesting, Nests, refusal
from suite.spec.study import Study

Nestings: TypeAlias = dict[tuple[str, str], Nesting]


def reconciled(study: Study, fits: dict[str, Fit]) -> tuple[dict[str, Fit], Nestings]:
    """The fits, none of them worse than a model that it contains, and the pairs that nest."""
    fits, nestings = dict(fits), _nestings(study, fits)
    for small, large in sorted(nestings, key=lambda pair: fits[pair[1]].k):
        fits[large] = at_least_as_good(fits[small], fits[large], nestings[small, large])
    sound = {pair: how for pair, how in nestings.items() if all(fits[n].is_sound for n in pair)}
    return fits, sound


def _nestings(study: Study, fits: dict[str, Fit]) -> Nestings:
    candidates = {
        name: candidate(fit) for name, fit in fits.items() if fit.is_sound and fit.estimator == "ML"
    }
    found = {}
    for pair in itertools.permutations(candidates, 2):
        relation = nesting(*(candidates[name] for name in pair))
        if pair in study.nested and relation is None:
            if fits[pair[0]].k >= fits[pair[1]].k:
                raise InputError(
                    f"nested: {pair[0]!r} is not smaller than {pair[1]!r}. Put the smaller first."
                )
            relation = Nesting(asserted=True)
        if relation is not None:
            found[pair] = relation
    return found


def untested(fits: dict[str, Fit]) -> list[str]:
    """A note for each model that takes no test because its kind cannot prove a nesting."""
    causes = {
        name: refusal(fit.likelihood, Nests, "a likelihood-ratio test")
        for name, fit in fits.items()
    }
    remedy = "It is tested only where `nested` asserts a pair"
    return [
        f"{name}: {cause}. {remedy}." for name, cause in causes.items() if cause and len(fits) > 1
    ]


def neighbours(fits: dict[str, Fit], nestings: Nestings) -> list[tuple[str, str]]:
    above: dict[str, set[str]] = {name: set() for name in fits}
    for small, large in nestings:
        if fits[small].k < fits[large].k:
            above[small].add(large)
    beyond = {name: set().union(*(above[mid] for mid in mids)) for name, mids in above.items()}
    return [(a, b) for a, b in nestings if b in above[a] and b not in beyond[a]]


@np.errstate(over="ignore")
def ratios(fits: dict[str, Fit]) -> pd.DataFrame:
    fixed = [fit for fit in fits.values() if fit.is_sound and not fit.size]
    fixed.sort(key=lambda fit: -fit.loglik)
    rows = [
        (a.name, b.name, a.loglik - b.loglik, np.exp(a.loglik - b.loglik))
        for a, b in itertools.combinations(fixed, 2)
        if math.isfinite(a.loglik)
    ]
    return pd.DataFrame(rows, columns=["favoured", "against", "log_ratio", "ratio"])
