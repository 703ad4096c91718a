"""Links, one declaration for each family, and the modifiers that wrap any of them."""

from suite.errors import InputError, unknown
from suite.families import (
    compoisson,
    counts,
    extremes,
    gengamma,
    gompertz,
    labels,
    latent,
    multivariate,
    partial,
    positive,
    real,
    recapture,
    skew,
    tweedie,
)
from suite.families.family import Family

_CONTINUOUS = real, skew, positive, extremes, gengamma, gompertz, tweedie

FAMILIES: dict[str, Family] = {
    family.name: family
    for module in (
        *_CONTINUOUS,
        counts,
        compoisson,
        labels,
        multivariate,
        latent,
        recapture,
        partial,
    )
    for family in vars(module).values()
    if isinstance(family, Family)
}
BUILT_IN = frozenset(FAMILIES)


def register_family(family: Family) -> Family:
    """Make a family available by its name."""
    if family.name in BUILT_IN:
        raise InputError(f"{family.name!r} is a built-in family. Give yours another name.")
    FAMILIES[family.name] = family
    return family


def find_family(name: str) -> Family:
    for spelling in (name, name.strip().lower()):
        if spelling in FAMILIES:
            return FAMILIES[spelling]
    raise unknown("family", name, FAMILIES)
