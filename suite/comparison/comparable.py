"""Log-likelihoods can be compared only if they are of the same event."""

from typing import Any

import numpy as np
import pandas as pd

from suite.errors import InputError, listed
from suite.likelihood import Likelihood


def require_comparable(name_a: str, a: Likelihood, name_b: str, b: Likelihood) -> None:
    if reason := _difference(name_a, a, name_b, b):
        raise InputError(f"models {name_a!r} and {name_b!r} cannot be compared: {reason}")


def _same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if isinstance(a, pd.Categorical) or isinstance(b, pd.Categorical):
        return np.array_equal(np.asarray(a), np.asarray(b))
    return a is not None and b is not None and bool(np.all((a == b) | ((a != a) & (b != b))))


def _difference(name_a: str, a: Likelihood, name_b: str, b: Likelihood) -> str | None:
    first, second = sorted(a.model.responses), sorted(b.model.responses)
    if first != second:
        return f"their responses differ, {listed(first)} and {listed(second)}. Give both the same response."
    one_table = a.rows.dropped == b.rows.dropped > 0
    if (
        len(a.data) != len(b.data)
        or (one_table and not _same(np.asarray(a.data.rows), np.asarray(b.data.rows)))
        or not all(_same(a.data[name], b.data[name]) for name in first)
    ):
        return (
            f"they were fitted to different rows ({len(a.data):,} and {len(b.data):,}). "
            "Fit them together with compare, which uses the rows complete for both."
        )
    if not _same(*(1.0 if x.weights is None else x.weights for x in (a, b))):
        return "their weights differ. Give both the same weights."
    if a.response.support.trials and b.response.support.trials:
        if not _same(*(x.response.given(x.data, None)["trials"] for x in (a, b))):
            return "their trials differ. Give both the same trials."
    if not _same(a.outcome.exact, b.outcome.exact) or not (
        a.outcome.exact.all()
        or (_same(a.outcome.lower, b.outcome.lower) and _same(a.outcome.upper, b.outcome.upper))
    ):
        return "they are censored differently. Give both the same censor keys."
    density_a, density_b = (x.response.has_density(x.outcome) for x in (a, b))
    if not _same(density_a, density_b):
        dense, other = (name_a, name_b) if density_a.sum() > density_b.sum() else (name_b, name_a)
        remedy = f"Set rounded = {(a.model.rounded or b.model.rounded or 1):g} on {dense!r}"
        if a.law.atom != b.law.atom and density_a.any() and density_b.any():
            remedy = "Set zero = 'hurdle' on both"
        return f"{other!r} gives rows a probability where {dense!r} gives a density. {remedy}."
    if (
        not density_a.any()
        and a.outcome.exact.any()
        and (a.model.rounded or 1) != (b.model.rounded or 1)
    ):
        return "they give the probabilities of steps of different widths. Set rounded alike (1 for counts)."
    if a.model.conditions and a.response.support.discrete != b.response.support.discrete:
        return (
            "a count above y and a rounded value above y are half a step apart. "
            "Compare censored counts only with other counts."
        )
    return None
