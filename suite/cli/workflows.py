"""suite subsets, terms, distributions, estimators and simulate"""

from typing import Annotated, Literal

from typer import Argument, Option

import suite
from suite.cli.app import (
    Bootstrap,
    Common,
    ModelName,
    StudyPath,
    check_output,
    command,
    output_option,
    parse_numbers,
    valued,
)
from suite.cli.choices import Delta
from suite.cli.fitting import Also, CHat, Criterion, Folds
from suite.cli.formulas import number_or_column
from suite.errors import InputError

Output = Annotated[str | None, output_option("A figure (.png, .svg) or a report.")]
Report = Annotated[
    str | None, output_option("Also write a report: .html, .docx, .md, .tex or .xlsx.")
]
Truth = Annotated[list[str] | None, valued("NAME=VALUE", "A true value; repeatable.")]
Keep = Annotated[list[str] | None, valued("TERM", "A term that always stays; repeatable.")]
NumberOrColumn = Annotated[str | None, valued("X", "A number or a column.")]


@command
def subsets(
    common: Common,
    study: StudyPath,
    model: ModelName,
    parameter: Annotated[
        list[str] | None,
        Option(help="Whose formula to search; repeatable. Default: the first with terms."),
    ] = None,
    keep: Keep = None,
    max_terms: Annotated[int | None, Option(help="The most terms that a model may have.")] = None,
    criterion: Annotated[str, Option(help="aic, aicc, bic, qaic or qaicc.")] = "aic",
    c_hat: CHat = None,
    stepwise: Annotated[bool, Option("--stepwise", help="Search greedily, not fully.")] = False,
    direction: Annotated[
        Literal["both", "backward", "forward"] | None, Option(help="Of the stepwise search.")
    ] = None,
    top: Annotated[int | None, valued("N", "How many models to print.")] = None,
    delta: Delta = None,
    output: Output = None,
) -> None:
    """Rank and average the sub-models of one model."""
    loaded = common.study(study)
    check_output(output, study, loaded.table)
    result = suite.subsets(
        loaded,
        name=model,
        parameter=[name.strip() for names in parameter or () for name in names.split(",")],
        keep=keep or (),
        max_terms=max_terms,
        criterion=criterion,
        c_hat=c_hat,
        stepwise=stepwise,
        direction=direction,
        top=top,
        delta=delta,
        **common.options,
    )
    common.show(result, output)


@command
def terms(
    common: Common,
    study: StudyPath,
    model: ModelName,
    parameter: Annotated[str | None, Option(help="Whose terms to test; default: all.")] = None,
    bootstrap: Bootstrap = None,
) -> None:
    """Test each term of one model by its likelihood ratio."""
    loaded, options = common.study(study), common.options
    result = suite.terms(loaded, name=model, parameter=parameter, bootstrap=bootstrap, **options)
    common.show(result)


@command
def distributions(
    common: Common,
    source: Annotated[str, Argument(metavar="DATA", help="A data file.")],
    column: Annotated[str, Argument(help="The column whose distribution is wanted.")],
    family: Annotated[list[str] | None, Option(help="Fit only this family; repeatable.")] = None,
    counts: Annotated[
        bool | None, Option("--counts/--continuous", help="How to read whole numbers.")
    ] = None,
    censor_right: Annotated[str | None, valued("CONDITION", 'Such as "status == 0".')] = None,
    censor_left: Annotated[str | None, valued("CONDITION", 'Such as "y <= 0.5".')] = None,
    censor_upper: Annotated[str | None, valued("COLUMN", "The intervals' upper ends.")] = None,
    truncate_lower: NumberOrColumn = None,
    truncate_upper: NumberOrColumn = None,
    weights: Annotated[str | None, valued("COLUMN", "Frequencies.")] = None,
    trials: NumberOrColumn = None,
    rounded: Annotated[float | None, valued("STEP", "To which the values were rounded.")] = None,
    zero: Annotated[str | None, Option(help="inflated or hurdle, for every family.")] = None,
    criterion: Criterion = "aic",
    also: Also = None,
    folds: Folds = None,
    output: Output = None,
) -> None:
    """Rank every family that suits a column."""
    loaded = common.study(suite.Study({column: suite.Model(response=column)}, source))
    check_output(output, loaded.table)
    lower, upper = number_or_column(truncate_lower), number_or_column(truncate_upper)
    result = suite.distributions(
        loaded.table,
        column,
        families=family or None,
        counts=counts,
        censor={"right": censor_right, "left": censor_left, "upper": censor_upper},
        truncate={"lower": lower, "upper": upper},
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
    common.show(result, output)


@command
def estimators(common: Common, study: StudyPath, model: ModelName) -> None:
    """Show rival estimators beside maximum likelihood."""
    common.show(suite.estimators(common.fit(study, model)))


@command
def simulate(
    common: Common,
    study: StudyPath,
    model: ModelName,
    rivals: Annotated[
        list[str] | None, Argument(help="After a data file: more formulas to fit to the draws.")
    ] = None,
    sizes: Annotated[str | None, valued("N,N", "Such as 20,80,320.")] = None,
    replicates: Annotated[
        int | None,
        Option(help="At each size; default: 1000, or 100 if a model has several maxima."),
    ] = None,
    truth: Truth = None,
    estimator: Annotated[
        list[str] | None, Option(help="Beside ml; repeatable. Default: all that apply.")
    ] = None,
    grow: Annotated[str, Option(help="What a size counts: rows, or trials in each row.")] = "rows",
    alone: Annotated[bool, Option("--alone", help="Leave out the study's other models.")] = False,
    output: Report = None,
) -> None:
    """Draw from a model, and measure the estimators, criteria and tests."""
    loaded = common.study(study)
    for rival in rivals or ():
        if rival not in common.models:
            raise InputError(f"{rival!r} is not a formula after a data file. Name one true model.")
    check_output(output, study, loaded.table)
    result = suite.simulate(
        loaded,
        name=model,
        truth=dict(map(_assignment, truth or ())),
        sizes=parse_numbers(sizes, int, f"--sizes cannot be {sizes!r:.80}. Write it as 20,80,320."),
        replicates=replicates,
        estimators=estimator,
        grow=grow,
        alone=alone,
        **common.options,
    )
    common.show(result, output)


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise InputError(f"--truth cannot be {text!r:.80}. Write it as mu.dose=2.") from None
