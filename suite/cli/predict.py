"""suite predict"""

from typing import Annotated

from typer import Argument, Option

from suite.cli.app import Common, ModelName, StudyPath, command


@command
def predict(
    common: Common,
    study: StudyPath,
    model: ModelName,
    new: Annotated[str, Argument(metavar="NEWDATA", help="A data file with the predictors.")],
    interval: Annotated[bool, Option(help="The mean's standard error and interval.")] = True,
) -> None:
    """Predict the mean and the parameters for new rows.

    Options such as --skip and --sheet describe NEWDATA.
    """
    from suite.data import Described
    from suite.inference.prediction import Prediction
    from suite.spec.study import read_options

    rows = Described(new, read_options(**common.reading))
    common.show(Prediction.of(common.without_reading().fit(study, model), rows, interval))
