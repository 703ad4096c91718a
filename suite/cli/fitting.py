"""suite compare, lrtest and crosscheck"""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

import suite
from suite.cli.app import Bootstrap, Common, ModelName, StudyPath, command, valued
from suite.cli.choices import Averaging, By, in_groups
from suite.files import require_writable

Criterion = Annotated[str, Option(help="aic, aicc, bic, qaic, qaicc, cv, loo or evidence.")]
Also = Annotated[list[str] | None, Option(help="A criterion to show beside it; repeatable.")]
Folds = Annotated[int | None, Option(help="Of cv; default: 10.")]
CHat = Annotated[float | None, Option(help="Of qaic and qaicc; default: estimated.")]
Save = Annotated[str | None, valued("FILE", "Keep the result as JSON, for report and predict.")]


@dataclass
class Criteria:
    criterion: Criterion = "aic"
    also: Also = None
    folds: Folds = None
    group: Annotated[str | None, valued("COLUMN", "Of cv: hold out its groups whole.")] = None
    c_hat: CHat = None
    draws: Annotated[int, Option(help="Of loo and evidence: posterior draws in each chain.")] = 1000
    chains: Annotated[int, Option(help="Of loo and evidence.")] = 4

    @property
    def settings(self) -> dict[str, object]:
        return vars(self) | {"criterion": self.criterion.lower(), "also": self.also or ()}


@command
def compare(
    common: Common,
    study: StudyPath,
    *,
    criteria: Criteria,
    by: By = None,
    averaging: Averaging,
    bootstrap: Bootstrap = None,
    save: Save = None,
) -> None:
    """Rank the models, and test neighbouring nested pairs."""
    if save:
        require_writable(save, [common.data, study])
    if by:
        averaging.refuse_with_groups(save)
        return common.show(in_groups(common, study, by, **criteria.settings, bootstrap=bootstrap))
    result = common.comparison(study, **criteria.settings, bootstrap=bootstrap)
    if save:
        result.save(save)
    common.show(averaging.of(result))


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
    test = suite.lrtest(*fits, assume_nested=asserted, bootstrap=bootstrap, **common.resampling)
    common.show(test)


@command
def crosscheck(common: Common, study: StudyPath) -> None:
    """Fit every model on every backend that can, and check that they agree."""
    from suite.fitting import Options
    from suite.workflows.crosscheck import check_study

    common.show(check_study(suite.Study.of(common.study(study)), Options(**common.options)))
