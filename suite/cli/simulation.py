"""suite estimators and simulate"""

from typing import Annotated

from typer import Option

import suite
from suite.cli.app import Common, ModelName, StudyPath, check_output, command
from suite.errors import InputError

Output = Annotated[
    str | None,
    Option(
        "--output", "-o", metavar="FILE", help="Also write a report: .html, .md, .tex or .xlsx."
    ),
]


@command
def estimators(common: Common, study: StudyPath, model: ModelName) -> None:
    """Show rival estimators beside maximum likelihood."""
    common.show(suite.estimators(common.fit(study, model)))


@command
def simulate(
    common: Common,
    study: StudyPath,
    model: ModelName,
    sizes: Annotated[str | None, Option(metavar="N,N", help="Such as 20,80,320.")] = None,
    replicates: Annotated[
        int | None,
        Option(help="At each size; default: 1000, or 100 if a model has several maxima."),
    ] = None,
    truth: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A true value; repeatable.")
    ] = None,
    estimator: Annotated[
        list[str] | None, Option(help="Beside ml; repeatable. Default: all that apply.")
    ] = None,
    grow: Annotated[str, Option(help="What a size counts: rows, or trials in each row.")] = "rows",
    alone: Annotated[bool, Option("--alone", help="Leave out the study's other models.")] = False,
    output: Output = None,
) -> None:
    """Draw from a model, and measure the estimators, criteria and tests."""
    loaded = common.study(study)
    check_output(output, study, loaded.table)
    result = suite.simulate(
        loaded,
        name=model,
        truth=dict(map(_assignment, truth or ())),
        sizes=None if sizes is None else _sizes(sizes),
        replicates=replicates,
        estimators=estimator,
        grow=grow,
        alone=alone,
        **common.options,
    )
    if output:
        result.report(output)
    common.show(result)


def _sizes(text: str) -> list[int]:
    try:
        return [int(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"--sizes cannot be {text!r:.80}. Write it as 20,80,320.") from None


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise InputError(f"--truth cannot be {text!r:.80}. Write it as mu.dose=2.") from None
