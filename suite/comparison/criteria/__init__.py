"""The criteria by name."""

from collections.abc import Iterable
from functools import partial

from suite.comparison.criteria.crossvalidation import cross_validated
from suite.comparison.criteria.evidence import marginal_likelihoods
from suite.comparison.criteria.loo import loo
from suite.comparison.criteria.scores import Criterion, Scores, information_scores
from suite.errors import InputError, blame, unknown
from suite.fitting import Options
from suite.inference.fit import Fit
from suite.inference.information import PLAIN, QUASI
from suite.likelihood.posterior import require_mode


def _at_maxima(criterion: Criterion, fits: list[Fit], options: Options) -> Scores:
    for fit in fits:
        with blame(f"model {fit.name!r}"):
            require_mode(fit.likelihood)
    return criterion(fits, options)


_OF_MAXIMA: dict[str, Criterion] = {
    **{name: partial(information_scores, name) for name in PLAIN + QUASI},
    "cv": cross_validated,
}
CRITERIA: dict[str, Criterion] = {
    **{name: partial(_at_maxima, criterion) for name, criterion in _OF_MAXIMA.items()},
    "loo": loo,
    "evidence": marginal_likelihoods,
}
OF_POSTERIORS = frozenset(CRITERIA.keys() - _OF_MAXIMA.keys())
_USERS = {"folds": ("cv",), "group": ("cv",), "c_hat": QUASI}


def chosen_criteria(criterion: str, also: str | Iterable[str], options: Options) -> list[str]:
    """The distinct names, the one that ranks first. An option that none reads is refused."""
    given = [criterion, *([also] if isinstance(also, str) else also)]
    names = list(dict.fromkeys(str(name).lower() for name in given))
    for name in names:
        if name not in CRITERIA:
            raise unknown("criterion", name, CRITERIA)
    for option, users in _USERS.items():
        if getattr(options, option) is not None and not set(users) & set(names):
            raise InputError(
                f"{option} is for the criterion {' or '.join(users)}. Ask for that, or remove it."
            )
    return names
