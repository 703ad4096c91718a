"""Declare competing models once, fit them on interchangeable backends, and compare them.

Names are imported on first use, so that the command starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from suite.backends import Backend as Backend
    from suite.backends import Estimate as Estimate
    from suite.backends import register_backend as register_backend
    from suite.comparison.compare import Comparison as Comparison
    from suite.comparison.compare import compare as compare
    from suite.comparison.lrtest import lrtest as lrtest
    from suite.comparison.vuong import vuong as vuong
    from suite.errors import InputError as InputError
    from suite.families import register_family as register_family
    from suite.families.family import Family as Family
    from suite.inference.fit import Fit as Fit
    from suite.inference.fit import fit as fit
    from suite.io.saved import load as load
    from suite.io.statsmodels import from_statsmodels as from_statsmodels
    from suite.spec.examples import example as example
    from suite.spec.model import Model as Model
    from suite.spec.study import Study as Study
    from suite.workflows.crosscheck import crosscheck as crosscheck
    from suite.workflows.distributions import distributions as distributions
    from suite.workflows.estimators import estimators as estimators
    from suite.workflows.simulation import simulate as simulate
    from suite.workflows.subsets import subsets as subsets
    from suite.workflows.terms import terms as terms

__version__ = "0.1.0"

_MODULES = {
    "Backend": "backends",
    "Comparison": "comparison.compare",
    "Estimate": "backends",
    "Family": "families",
    "Fit": "inference.fit",
    "InputError": "errors",
    "Model": "spec.model",
    "Study": "spec.study",
    "compare": "comparison.compare",
    "crosscheck": "workflows.crosscheck",
    "distributions": "workflows.distributions",
    "estimators": "workflows.estimators",
    "example": "spec.examples",
    "fit": "inference.fit",
    "from_statsmodels": "io.statsmodels",
    "load": "io.saved",
    "lrtest": "comparison.lrtest",
    "register_backend": "backends",
    "register_family": "families",
    "simulate": "workflows.simulation",
    "subsets": "workflows.subsets",
    "terms": "workflows.terms",
    "vuong": "comparison.vuong",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'suite' has no attribute {name!r}")
    return getattr(importlib.import_module(f"suite.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
