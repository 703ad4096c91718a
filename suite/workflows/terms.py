"""A likelihood-ratio test of each term of one model."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suite.comparison.lrtest import LRTest, test_pair
from suite.errors import blame
from suite.fitting import Models, Options, Scheduler
from suite.inference.entries import Entry, attributes
from suite.inference.fit import Fit, fit_model
from suite.likelihood import HasTerms
from suite.numerics import Array
from suite.results import Result
from suite.spec.keywords import takes_model_keys
from suite.spec.study import Study
from suite.workflows.submodels import Submodels, parameters_with_terms, reconcile


@takes_model_keys
def terms(
    model: Models | Fit,
    data: object = None,
    *,
    name: str | None = None,
    parameter: str | None = None,
    backend: str = "auto",
    level: float = 0.95,
    bootstrap: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
) -> Terms:
    """Test each term of each formula, or of one `parameter`'s, given all the other terms.

    The interactions that contain a term are left out of both sides of its test (type II).
    `model` is a `Model`, a `Fit`, or a study with the `name` of one of its models.
    """
    options = Options.among(locals())
    if isinstance(model, Fit):
        full = model
    else:
        study = Study.of(model, data)
        full = fit_model(study, study.chosen(name), options)
    full.require_ml("a test of terms")
    full.require(HasTerms, "a test of terms")
    with blame(f"model {full.name!r}"):
        parameters = parameters_with_terms(full.model, parameter)
    spaces = [Submodels(full.model, searched) for searched in parameters]
    return Terms(full, [test for space in spaces for test in _tests(space, full, options)])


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

    def to_dict(self) -> Entry:
        return {
            **attributes(self, "parameter", "term"),
            "df": self.within.k - self.without.k,
            "statistic": math.nan,
            "p": math.nan,
            "reference": None,
            **attributes(self.without, "loglik", "aic"),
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

    @cached_property
    def table(self) -> pd.DataFrame:
        """df, statistic, p, and the loglik and aic without the term, by names such as "mu.dose"."""
        names = pd.Index([f"{test.parameter}.{test.term}" for test in self.tests], name="name")
        return pd.DataFrame([test.to_dict() for test in self.tests], index=names)

    def to_dict(self) -> Entry:
        return self.fit.to_dict() | {"tests": [test.to_dict() for test in self.tests]}


def _tests(space: Submodels, full: Fit, options: Options) -> list[TermTest]:
    fitted: dict[bytes, Fit] = {}

    def fit(mask: Array) -> Fit:
        if (key := mask.tobytes()) not in fitted:
            fitted[key] = space.fit(mask, full, options.backend)
            fitted[key].likelihood.release()
            fitted[key].likelihood.rows.release([space.formula])
        return fitted[key]

    tests = []
    for at, term in enumerate(space.terms):
        mask = ~space.needs[:, at]
        without, within, test = fit(mask & (np.arange(len(mask)) != at)), fit(mask), None
        if without.is_sound and within.is_sound and without.k < within.k:
            within, relation = reconcile(without, within)
            if within.is_sound:
                test = test_pair(without, within, relation, options)
        tests.append(TermTest(space.parameter, term, not mask.all(), without, within, test))
    return tests
