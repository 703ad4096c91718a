"""Links, one declaration for each family, and the modifiers that wrap any of them."""

from typing import Any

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
from suite.families.from_scipy import is_from_scipy, scipy_family
from suite.spellings import FAMILY_SYNONYMS, bare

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


def register_family(family: Any) -> Family:
    """Make a family, or a distribution of SciPy's, available by its name."""
    family = as_family(family)
    if family.name in BUILT_IN:
        raise InputError(f"{family.name!r} is a built-in family. Give yours another name.")
    FAMILIES[family.name] = family
    return family


def as_family(family: Any) -> Any:
    """The family of a distribution of SciPy's. Anything else stays as it is."""
    return scipy_family(family) if is_from_scipy(family) else family


def find_family(name: str) -> Family:
    for spelling in (name, name.strip().lower(), FAMILY_SYNONYMS.get(bare(name))):
        if spelling in FAMILIES:
            return FAMILIES[spelling]
    if name.startswith(("scipy.", "stats.")):
        raise InputError(
            f"{name!r} is not a family's name. SciPy's distributions are given from Python, as in "
            "family=stats.laplace; a study file imports nothing."
        )
    raise unknown("family", name, FAMILIES)
