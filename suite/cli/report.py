"""suite report and suite likelihood"""

from typing import Annotated

import typer
from typer import Argument, Option

from suite.cli.app import (
    Bootstrap,
    Common,
    ModelName,
    StudyPath,
    check_output,
    command,
    is_saved,
    output_option,
    parse_numbers,
    say,
    write,
)
from suite.cli.choices import By, in_groups
from suite.cli.fitting import Criteria
from suite.errors import InputError, printable


@command
def report(
    common: Common,
    study: StudyPath,
    output: Annotated[str, output_option("Ends in .html, .docx, .md, .tex or .xlsx.")],
    crosscheck: Annotated[
        bool, Option(help="Fit each model on every backend too; of a saved result, only if stated.")
    ] = True,
    *,
    criteria: Criteria,
    by: By = None,
    bootstrap: Bootstrap = None,
) -> None:
    """Write the whole study as a document."""
    from suite.report.forms import check_destination
    from suite.report.sections.crosscheck import with_crosscheck
    from suite.report.sections.finding import finding

    check_destination(output, _inputs(common, study), pictures=False)
    if by and crosscheck and "crosscheck" in common.stated:
        raise InputError("a report by groups has no cross-check. Leave out --crosscheck.")
    settings = criteria.settings | {"bootstrap": bootstrap}
    result = (
        in_groups(common, study, by, **settings) if by else common.comparison(study, **settings)
    )
    if crosscheck and ("crosscheck" in common.stated or not is_saved(study)):
        result = with_crosscheck(result)
    result.report(output, crosscheck=False)
    if common.format == "text":
        write(printable(" ".join(finding(result))))
    else:
        write(result.render(common.format), common.format)
    say(f"Wrote {output}")
    if not result.is_sound:
        raise typer.Exit(1)


@command
def likelihood(
    common: Common,
    study: StudyPath,
    model: ModelName,
    parameters: Annotated[
        list[str] | None, Argument(help="One for its curve, two for their contour; default: all.")
    ] = None,
    output: Annotated[str | None, output_option("Draw them: .png, .svg, or a document.")] = None,
    values: Annotated[
        str | None, Option(help="Of one parameter, such as 0.1,0.5,0.9; default: a grid.")
    ] = None,
    points: Annotated[int | None, Option(help="Along each axis of the grid.")] = None,
    outcomes: Annotated[
        bool, Option("--outcomes", help="Only the table of outcomes against parameter values.")
    ] = False,
) -> None:
    """Show a model's likelihood: curves with their intervals, a contour, a table of outcomes."""
    from suite.report.views import Views

    if output:
        check_output(output, *_inputs(common, study))
    fit = common.fit(study, model)
    problem = f"--values takes numbers with commas between them, not {values!r}."
    grid = parse_numbers(values, float, problem)
    if not fit.is_sound:
        say(f"{model}: {fit.notes[0]}")
        raise typer.Exit(1)
    views = fit.outcome_table(grid) if outcomes else Views.of(fit, parameters or (), grid, points)
    if output:
        views.report(output)
        say(f"Wrote {output}")
    common.show(views.grid if isinstance(views, Views) and common.format == "csv" else views)


def _inputs(common: Common, study: str) -> list[object]:
    table = [] if is_saved(study) else [common.study(study).table]
    return [study, common.data, *table]
