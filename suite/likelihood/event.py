"""What a likelihood is the probability of. Two can be compared only if their events are equal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from suite.design import Rows
from suite.errors import listed
from suite.numerics import TOLERANCE, Array, Num
from suite.response import Outcome

_ONLY_OF = {
    "partial": "The partial likelihood of cox is only of the order of the events",
    "conditional": "A conditional likelihood takes part of the response as given",
}


class Restriction(NamedTuple):
    """All on which REML's value depends, however the fixed effects are written: the `scale` of the
    response, the `span` of the columns, as the squared lengths of some fixed vectors within it, and
    the log of their `volume`, up to a constant."""

    scale: str
    span: Array
    volume: float


@dataclass(frozen=True, eq=False)
class Event:
    """That these `columns` of these `rows` have the values that were recorded.

    `has_density` marks the rows that get a density, not a probability; it is None where the user's
    code does not say, and then nothing is known of censoring either. The others are known to
    the `step` of their rounding, or only to the intervals of a `censored` outcome. `has_atom`
    says that exact zeros get a probability, and `censored_counts` that a limit is a count. A
    likelihood that is not full says in words what it takes as `given`, such as its fixed effects.
    `integration` is that of any random effects. A partial or conditional likelihood compares rows
    within `strata`, coded in order of appearance, and each row is in `times_at_risk` risk sets.
    """

    rows: Rows
    columns: Sequence[str]
    has_density: Array | bool | None
    basis: Literal["full", "partial", "conditional", "restricted"] = "full"
    given: str = ""
    trials: Num = None
    censored: Outcome | None = None
    step: float | None = None
    has_atom: bool = False
    censored_counts: bool | None = None
    integration: str = "exact"
    strata: Array | None = None
    times_at_risk: Array | None = None
    restriction: Restriction | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Event) and self.difference(other) is None

    def difference(self, other: Event, names: tuple[str, str] = ("", "")) -> str | None:
        """How the two differ and a remedy, if they do. `names` are those of their models."""
        return (
            _in_basis(self, other)
            or _in_data(self, other)
            or _in_risk_sets(self, other)
            or _in_measure(self, other, names)
        )


def _same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if isinstance(a, pd.Categorical) or isinstance(b, pd.Categorical):
        return np.array_equal(np.asarray(a), np.asarray(b))
    return a is not None and b is not None and bool(np.all((a == b) | ((a != a) & (b != b))))


def _is_atom(tobit: Event, hurdle: Event) -> bool:
    """Whether all that one censors is "at most 0", which is the other's probability of a zero."""
    seen = tobit.censored
    if seen is None or hurdle.censored or not hurdle.has_atom:
        return False
    return bool(np.all(seen.exact | ((seen.lower == -np.inf) & (seen.upper == 0))))


def _in_basis(a: Event, b: Event) -> str | None:
    reason = _ONLY_OF.get(a.basis) or _ONLY_OF.get(b.basis)
    if a.basis == b.basis or not reason:
        return None
    return (
        f"one has a {a.basis} likelihood, and the other a {b.basis} one. {reason}, so they are "
        "probabilities of different things. Compare them apart."
    )


def _in_risk_sets(a: Event, b: Event) -> str | None:
    if not _same(a.strata, b.strata):
        return (
            "their strata differ, so they compare each row with different others. "
            "Give both the same strata()."
        )
    if not _same(a.times_at_risk, b.times_at_risk):
        return (
            "their rows enter the risk sets at different times. Give both the same truncate.lower."
        )
    return None


def _in_data(a: Event, b: Event) -> str | None:
    first, second = sorted(a.columns), sorted(b.columns)
    if first != second:
        return f"their responses differ, {listed(first)} and {listed(second)}. Give both the same response."
    ours, theirs = a.rows.data, b.rows.data
    one_table = a.rows.dropped == b.rows.dropped > 0
    if (
        len(ours) != len(theirs)
        or (one_table and not _same(np.asarray(ours.rows), np.asarray(theirs.rows)))
        or not all(_same(ours[name], theirs[name]) for name in first)
    ):
        return (
            f"they were fitted to different rows ({len(ours):,} and {len(theirs):,}). "
            "Fit them together with compare, which uses the rows complete for both."
        )
    if not _same(*(1.0 if x.rows.weights is None else x.rows.weights for x in (a, b))):
        return "their weights differ. Give both the same weights."
    if a.trials is not None and b.trials is not None and not _same(a.trials, b.trials):
        return "their trials differ. Give both the same trials."
    if a.has_density is None or b.has_density is None:
        return None
    ends = [(x.censored.lower, x.censored.upper) if x.censored else (None, None) for x in (a, b)]
    if not (all(map(_same, *ends)) or _is_atom(a, b) or _is_atom(b, a)):
        return "they are censored differently. Give both the same censor keys."
    return None


def _of_reml(a: Event, b: Event) -> str | None:
    if a.basis != b.basis:
        return "one is fitted by REML and the other is not. Set reml on both, or on neither."
    ours, theirs = a.restriction, b.restriction
    if (
        ours
        and theirs
        and ours.scale == theirs.scale
        and np.allclose(ours.span, theirs.span, TOLERANCE)
    ):
        if abs(ours.volume - theirs.volume) < TOLERANCE:
            return None
        return (
            "REML's likelihood depends on the units and coding of the fixed columns, and theirs "
            "differ. Write the fixed effects alike."
        )
    return (
        f"their REML likelihoods are of different data, as one is restricted on {a.given}, and "
        f"the other on {b.given}. Remove reml to compare fixed effects."
    )


def _in_measure(a: Event, b: Event, names: tuple[str, str]) -> str | None:
    if "restricted" in (a.basis, b.basis):
        return _of_reml(a, b)
    if {a.integration, b.integration} == {"laplace", "quadrature"}:
        return (
            "one is integrated by Laplace's approximation, and the other by quadrature. Fit them "
            "together with compare, or set integration = 'laplace' on both."
        )
    if a.given != b.given:
        return f"one is {a.basis} on {a.given}, and the other on {b.given}. Make those the same."
    if a.has_density is None or b.has_density is None:
        return None
    if not _same(a.has_density, b.has_density):
        dense, other = names if np.mean(a.has_density) > np.mean(b.has_density) else names[::-1]
        remedy = f"Set rounded = {(a.step or b.step or 1):g} on {dense!r}"
        if a.has_atom != b.has_atom and np.any(a.has_density) and np.any(b.has_density):
            remedy = "Set zero = 'hurdle' on both"
        return f"{other!r} gives rows a probability where {dense!r} gives a density. {remedy}."
    has_steps = not np.any(a.has_density) and (a.censored is None or a.censored.exact.any())
    if has_steps and (a.step or 1) != (b.step or 1):
        return "they give the probabilities of steps of different widths. Set rounded alike (1 for counts)."
    if {a.censored_counts, b.censored_counts} == {True, False}:
        return (
            "a count above y and a rounded value above y are half a step apart. "
            "Compare censored counts only with other counts."
        )
    return None
