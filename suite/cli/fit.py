"""suite fit, derive and vuong"""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from suite.cli.app import Bootstrap, Common, ModelName, StudyPath, command

if TYPE_CHECKING:
    from suite.inference.fit import Fit

Intervals = Annotated[Literal["wald", "profile", "bootstrap"] | None, Option(help="Default: wald.")]
Errors = Annotated[Literal["observed", "sandwich"] | None, Option(help="Default: observed.")]
Cluster = Annotated[
    str | None, Option(metavar="COLUMN", help="Sandwich errors for groups of dependent rows.")
]


@command
def fit(
    common: Common,
    study: StudyPath,
    model: ModelName,
    intervals: Intervals = None,
    errors: Errors = None,
    cluster: Cluster = None,
    bootstrap: Bootstrap = None,
) -> None:
    """Show one model's estimates, with their errors and intervals."""
    common.show(_fitted(common, study, model, intervals, errors, cluster, bootstrap))


@command
def derive(
    common: Common,
    study: StudyPath,
    model: ModelName,
    functions: Annotated[list[str], Argument(help='Such as "LD50 = -Intercept / dose".')],
    intervals: Intervals = None,
    errors: Errors = None,
    cluster: Cluster = None,
    bootstrap: Bootstrap = None,
) -> None:
    """Estimate functions of a model's coefficients, with their errors and intervals."""
    found = _fitted(common, study, model, intervals, errors, cluster, bootstrap)
    common.show(found.derive(functions) if found.is_sound else found)


@command
def vuong(common: Common, study: StudyPath, a: ModelName, b: ModelName) -> None:
    """Test two models of which neither is nested in the other."""
    from suite.comparison import vuong as test

    loaded = common.study(study)
    for pair in {(a, b), (b, a)} & set(loaded.nested):
        raise test.nested_pair(*pair)
    common.show(test.vuong(*common.fit_pair(loaded, a, b), level=common.level))


def _fitted(common: Common, study: str, model: str, *chosen: Any) -> "Fit":
    found = common.fit(study, model)
    options = dict(zip(("intervals", "errors", "cluster", "bootstrap"), chosen))
    return found.with_intervals(**options, **common.resampling)
