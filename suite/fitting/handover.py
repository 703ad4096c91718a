"""A fit as the objects of PyMC, ArviZ and statsmodels."""

from typing import Any

from suite.fitting.fit import Fit


def to_pymc(fit: Fit) -> Any: ...


def to_arviz(fit: Fit, **options: Any) -> Any: ...


def to_statsmodels(fit: Fit) -> Any: ...
