"""suite goodness"""

from typing import Annotated

from typer import Option

from suite.cli.app import Common, ModelName, StudyPath, check_output, command, output_option

Replicates = Annotated[int | None, Option(metavar="N", help="Replicates; default: 999.")]
Output = Annotated[str | None, output_option("A figure (.png, .svg) or a report.")]


@command
def goodness(
    common: Common,
    study: StudyPath,
    model: ModelName,
    bootstrap: Replicates = None,
    output: Output = None,
) -> None:
    """Test one model's fit by a bootstrap of Pearson's statistic, and estimate c-hat."""
    check_output(output, study, common.data)
    found = common.fit(study, model)
    if not found.is_sound:
        return common.show(found)
    common.show(found.goodness(bootstrap, **common.resampling), output)
