"""suite compare, fit, lrtest and crosscheck"""

from typing import Annotated

from typer import Argument, Option

import suite
from suite.cli.app import Bootstrap, Common, ModelName, StudyPath, command
from suite.errors import InputError, blame


@command
def compare(
    common: Common,
    source: Annotated[str, Argument(metavar="STUDY", help="A study file; or data, with formulas.")],
    formulas: Annotated[list[str] | None, Argument(help='Such as "y ~ 1" "y ~ x".')] = None,
    criterion: Annotated[str, Option(help="aic, aicc or bic.")] = "aic",
    family: Annotated[str | None, Option(help="Of the formulas; default: normal.")] = None,
    link: Annotated[str | None, Option(help="Of the formulas.")] = None,
    trials: Annotated[str | None, Option(help="Of the formulas: a column or a number.")] = None,
    weights: Annotated[str | None, Option(help="Of the formulas: a column of frequencies.")] = None,
    bootstrap: Bootstrap = None,
) -> None:
    """Rank the models, and test neighbouring nested pairs."""
    counted = int(trials) if trials and trials.isdecimal() else trials
    keys = {"family": family, "link": link, "trials": counted, "weights": weights}
    keys = {key: value for key, value in keys.items() if value is not None}
    if keys and not formulas:
        raise InputError(
            f"--{next(iter(keys))} is for formulas on the command line. In a study, set it in the file."
        )
    models = {}
    for formula in formulas or ():
        with blame(f"model {formula!r}"):
            models[formula] = suite.Model(formula, **keys)
    study = common.study(suite.Study(models, source) if models else source)
    result = suite.compare(
        study, criterion=criterion.lower(), bootstrap=bootstrap, **common.options
    )
    common.show(result)


@command
def fit(common: Common, study: StudyPath, model: ModelName) -> None:
    """Show one model's estimates."""
    common.show(suite.fit(common.study(study), name=model, **common.options))


@command
def lrtest(
    common: Common,
    study: StudyPath,
    null: ModelName,
    alternative: ModelName,
    bootstrap: Bootstrap = None,
    assume_nested: Annotated[
        bool, Option("--assume-nested", help="Assert what cannot be proved.")
    ] = False,
) -> None:
    """Test a model against a larger one in which it is nested."""
    loaded = common.study(study)
    fits = common.fit_pair(loaded, null, alternative)
    asserted = assume_nested or (null, alternative) in loaded.nested
    common.show(suite.lrtest(*fits, assume_nested=asserted, bootstrap=bootstrap, **common.options))


@command
def crosscheck(common: Common, study: StudyPath) -> None:
    """Fit every model on every backend that can, and check that they agree."""
    common.show(suite.crosscheck(common.study(study), **common.options))
