"""suite subsets, terms and distributions"""

from typing import Annotated, Any, Literal

from typer import Argument, Option

import suite
from suite.cli.app import Bootstrap, Common, ModelName, StudyPath, check_output, command
from suite.cli.fitting import Also, CHat, Criterion, Folds, number_or_column

Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="FILE", help="A figure (.png, .svg, .pdf) or a report."),
]


@command
def subsets(
    common: Common,
    study: StudyPath,
    model: ModelName,
    parameter: Annotated[
        str | None, Option(help="Whose formula to search; default: the first with terms.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="TERM", help="A term that always stays; repeatable.")
    ] = None,
    max_terms: Annotated[int | None, Option(help="The most terms that a model may have.")] = None,
    criterion: Annotated[str, Option(help="aic, aicc, bic, qaic or qaicc.")] = "aic",
    c_hat: CHat = None,
    stepwise: Annotated[bool, Option("--stepwise", help="Search greedily, not fully.")] = False,
    direction: Annotated[
        Literal["both", "backward", "forward"] | None, Option(help="Of the stepwise search.")
    ] = None,
    top: Annotated[int | None, Option(metavar="N", help="How many models to print.")] = None,
    output: Output = None,
) -> None:
    """Rank and average the sub-models of one model."""
    loaded = common.study(study)
    check_output(output, study, loaded.table)
    result = suite.subsets(
        loaded,
        name=model,
        parameter=parameter,
        keep=keep or (),
        max_terms=max_terms,
        criterion=criterion,
        c_hat=c_hat,
        stepwise=stepwise,
        direction=direction,
        top=top,
        **common.options,
    )
    if output:
        result.report(output, crosscheck=False)
    common.show(result)


@command
def terms(
    common: Common,
    study: StudyPath,
    model: ModelName,
    parameter: Annotated[str | None, Option(help="Whose terms to test; default: all.")] = None,
    bootstrap: Bootstrap = None,
) -> None:
    """Test each term of one model by its likelihood ratio."""
    own: dict[str, Any] = {"name": model, "parameter": parameter, "bootstrap": bootstrap}
    common.show(suite.terms(common.study(study), **own, **common.options))


def _text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


@command
def distributions(
    common: Common,
    source: Annotated[str, Argument(metavar="DATA", help="A data file.")],
    column: Annotated[str, Argument(help="The column whose distribution is wanted.")],
    family: Annotated[list[str] | None, Option(help="Fit only this family; repeatable.")] = None,
    counts: Annotated[
        bool | None, Option("--counts/--continuous", help="How to read whole numbers.")
    ] = None,
    censor_right: Annotated[str | None, _text("CONDITION", 'Such as "status == 0".')] = None,
    censor_left: Annotated[str | None, _text("CONDITION", 'Such as "y <= 0.5".')] = None,
    censor_upper: Annotated[str | None, _text("COLUMN", "The intervals' upper ends.")] = None,
    truncate_lower: Annotated[str | None, _text("X", "A number or a column.")] = None,
    truncate_upper: Annotated[str | None, _text("X", "A number or a column.")] = None,
    weights: Annotated[str | None, _text("COLUMN", "Frequencies.")] = None,
    trials: Annotated[str | None, _text("X", "A number or a column.")] = None,
    rounded: Annotated[float | None, _text("STEP", "To which the values were rounded.")] = None,
    zero: Annotated[str | None, Option(help="inflated or hurdle, for every family.")] = None,
    criterion: Criterion = "aic",
    also: Also = None,
    folds: Folds = None,
    output: Output = None,
) -> None:
    """Rank every family that suits a column."""
    loaded = common.study(suite.Study({column: suite.Model(response=column)}, source))
    check_output(output, loaded.table)
    result = suite.distributions(
        loaded.table,
        column,
        families=family or None,
        counts=counts,
        censor={"right": censor_right, "left": censor_left, "upper": censor_upper},
        truncate={
            "lower": number_or_column(truncate_lower),
            "upper": number_or_column(truncate_upper),
        },
        weights=weights,
        trials=number_or_column(trials),
        rounded=rounded,
        zero=zero,
        criterion=criterion,
        also=also or (),
        folds=folds,
        read=loaded.read,
        **common.options,
    )
    if output:
        result.report(output, crosscheck=False)
    common.show(result)
