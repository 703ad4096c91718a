"""How the keys of `priors` and `bounds` name a model's coefficients."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from suite.errors import InputError, listed, unknown

if TYPE_CHECKING:
    from suite.likelihood.base import Estimand
    from suite.spec.model import Model


def tidy(key: str) -> str:
    return key.replace(" ", "").replace("`", "")


def require_names(
    section: str, valid: list[str], model: Model, estimands: Iterable[Estimand]
) -> None:
    """Refuse the first key of this section of the model that is none of the `valid` names."""
    for key in map(tidy, getattr(model, section)):
        if key in map(tidy, valid):
            continue
        if terms := [name for name in valid if name.startswith(f"{key}.")]:
            problem = f"{key} has a predictor, so name its coefficients: {listed(terms)}."
        elif any(estimand.aliased and tidy(estimand.name) == key for estimand in estimands):
            own = section.removesuffix("s")
            problem = (
                f"its column is aliased, so it is not estimated. Remove the term or the {own}."
            )
        elif key in model.params:
            problem = f"params.{key} determines it, so it is not estimated. Remove one of the two."
        else:
            problem = str(unknown("parameter or coefficient", key, valid))
        raise InputError(f"{section}.{key}: {problem}")
