"""A likelihood-ratio test of each term of one model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suite.comparison.lrtest import REPLICATES, LRTest, test_pair
from suite.comparison.options import Options
from suite.comparison.submodels import (
    Submodels,
    chosen_model,
    fit_full,
    parameters_with_terms,
    reconcile,
)
from suite.errors import blame
from suite.fitting.fit import Fit
from suite.numerics.jet import Array
from suite.numerics.lazy import lazy
from suite.results import Result


def terms(
    model: Any,
    data: Any = None,
    *,
    name: str | None = None,
    parameter: str | None = None,
    **options: Any,
) -> Terms:
    """Test each term of each formula, or of one `parameter`'s, given all the other terms.

    The interactions that contain a term are left out of both sides of its test (type II).
    `model` is a `Model`, a `Fit`, or a study with the `name` of one of its models.
    """
    settings = Options(**options)
    if isinstance(model, Fit):
        chosen_model({model.name: model.model}, None, None)
        full = model
    else:
        full = fit_full(*chosen_model(model, data, name), settings)
    with blame(f"model {full.name!r}"):
        parameters = parameters_with_terms(full.model, parameter)
    spaces = [Submodels(full.model, searched) for searched in parameters]
    return Terms(full, [test for space in spaces for test in _tests(space, full, settings)])


@dataclass(frozen=True)
class TermTest:
    """`without` and `within` are the fits on its two sides. `marginal` says that interactions
    contain the term. There is no `test` if a fit failed, or if the term adds no parameter."""

    parameter: str
    term: str
    marginal: bool
    without: Fit
    within: Fit
    test: LRTest | None

    @property
    def is_sound(self) -> bool:
        return self.without.is_sound and self.within.is_sound

    @property
    def reason(self) -> str:
        if self.test:
            return self.test.reason
        for fit in (self.without, self.within):
            if not fit.is_sound:
                return f"There is no test, as ~ {fit.name} has no fit. {fit.notes[0]}"
        return "The other terms span it, so there is nothing to test."

    def to_dict(self) -> dict[str, Any]:
        return {
            "parameter": self.parameter,
            "term": self.term,
            "df": self.within.k - self.without.k,
            "statistic": math.nan,
            "p": math.nan,
            "reference": None,
            "loglik": self.without.loglik,
            "aic": self.without.aic,
            "null": self.without.name,
            "alternative": self.within.name,
            "reason": self.reason,
        } | (self.test.to_dict() if self.test else {})


@dataclass(eq=False, repr=False)
class Terms(Result):
    fit: Fit
    tests: list[TermTest]

    @property
    def is_sound(self) -> bool:
        return all(test.is_sound for test in self.tests)

    @lazy
    def table(self) -> pd.DataFrame:
        """df, statistic, p, and the loglik and aic without the term, by names such as "mu.dose"."""
        names = pd.Index([f"{test.parameter}.{test.term}" for test in self.tests], name="name")
        return pd.DataFrame([test.to_dict() for test in self.tests], index=names)

    def to_dict(self) -> dict[str, Any]:
        return self.fit.to_dict() | {"tests": [test.to_dict() for test in self.tests]}


def _tests(space: Submodels, full: Fit, options: Options) -> list[TermTest]:
    replicates = REPLICATES if options.bootstrap is None else options.bootstrap
    fitted: dict[bytes, Fit] = {}

    def fit(mask: Array) -> Fit:
        if mask.tobytes() not in fitted:
            fitted[mask.tobytes()] = space.fit(mask, full, options.backend)
            fitted[mask.tobytes()].likelihood.release()
            fitted[mask.tobytes()].likelihood.rows.release([space.formula])
        return fitted[mask.tobytes()]

    tests = []
    for at, term in enumerate(space.terms):
        mask = ~space.needs[:, at]
        without, within, test = fit(mask & (np.arange(len(mask)) != at)), fit(mask), None
        if without.is_sound and within.is_sound and without.k < within.k:
            within, relation = reconcile(without, within)
            if within.is_sound:
                force = bool(options.bootstrap)
                test = test_pair(without, within, relation, options, replicates, force)
        tests.append(TermTest(space.parameter, term, not mask.all(), without, within, test))
    return tests
