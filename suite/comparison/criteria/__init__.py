"""The criteria by name."""

from collections.abc import Iterable
from functools import partial

from suite.comparison.criteria.crossvalidation import cross_validated
from suite.comparison.criteria.loo import loo
from suite.comparison.criteria.scores import Criterion, information_scores
from suite.errors import InputError, unknown
from suite.fitting import Options
from suite.inference.information import PLAIN, QUASI

CRITERIA: dict[str, Criterion] = {
    **{name: partial(information_scores, name) for name in PLAIN + QUASI},
    "cv": cross_validated,
    "loo": loo,
}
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
