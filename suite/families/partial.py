"""Families that say only how rows compare with each other. `suite.kinds.partial` fits them."""

from typing import NoReturn

from suite.errors import InputError
from suite.families.family import Family
from suite.numerics import Num


class Partial(Family):
    """A family that leaves its baseline unspecified, so that a row alone has no distribution."""


def _no_density(y: Num, **parameters: Num) -> NoReturn:
    raise InputError("a family with an unspecified baseline has no density. Use another family.")


COX = Partial("cox", {"hazard": "log"}, "real", _no_density, links=["log"], multiplies="hazard")
CONDITIONAL_LOGIT = Partial(
    "conditional_logit", {"p": "logit"}, "successes", _no_density, links=["logit"]
)
