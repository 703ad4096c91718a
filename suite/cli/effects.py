"""suite means and effects"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from suite.cli.app import Common, StudyPath, command, valued
from suite.cli.fitting import CHat, Criterion
from suite.errors import InputError

if TYPE_CHECKING:
    from suite.inference.averaging import Ensemble
    from suite.inference.quantities import Query
    from suite.likelihood import Groups

Effects = Annotated[
    Literal["zero", "average"], Option(help="Random effects: zero, or integrated over.")
]


@dataclass
class Asked:
    """What takes the place of the mean response."""

    parameter: Annotated[str | None, Option(help="A parameter, such as psi, not the mean.")] = None
    quantile: Annotated[float | None, Option(help="A quantile: 0.5 for the median.")] = None
    survival: Annotated[
        float | None, valued("TIME", "The probability of surviving past this time.")
    ] = None

    def query(self, groups: Groups) -> Query:
        from suite.inference.quantities import Query

        return Query(self.parameter, self.quantile, self.survival, groups)


@dataclass
class Source:
    """Which fits to use, and how their errors are made."""

    average: Annotated[
        bool, Option("--average", help="Average over the study's models; leave MODEL out.")
    ] = False
    criterion: Criterion = "aic"
    c_hat: CHat = None
    errors: Annotated[Literal["observed", "sandwich"] | None, Option(help="Default: observed.")] = (
        None
    )
    cluster: Annotated[
        str | None, valued("COLUMN", "Sandwich errors for groups of dependent rows.")
    ] = None

    def ensemble(self, common: Common, study: str, words: list[str]) -> tuple[Ensemble, list[str]]:
        """The fits, and the words after any model's name. A failed fit is shown, and ends it."""
        is_robust = bool(self.errors or self.cluster)
        settings = {"criterion": self.criterion.lower(), "c_hat": self.c_hat}
        if self.c_hat and "criterion" not in common.stated:
            settings["criterion"] = "qaic"
            common = replace(common, stated=common.stated | {"criterion"})
        if self.average:
            if is_robust:
                raise InputError("sandwich errors are for one model. Name it, without --average.")
            return common.comparison(study, **settings).ensemble, words
        if not words:
            raise InputError("name a model of the study, or give --average for all of them.")
        if "criterion" in common.stated:  # c-hat comes from the whole comparison
            result = common.comparison(study, **settings)
            result.study.model(words[0])
            fit = result.fits[words[0]]
        else:
            fit = common.fit(study, words[0])
        if not fit.is_sound:
            common.show(fit)
            raise typer.Exit(1)
        if is_robust:
            fit = fit.with_intervals(errors=self.errors, cluster=self.cluster)
        return fit.ensemble, words[1:]


@command
def means(
    common: Common,
    study: StudyPath,
    words: Annotated[
        list[str], Argument(metavar="MODEL COLUMN...", help="A model, and the columns to show.")
    ],
    *,
    pairwise: Annotated[
        bool, Option("--pairwise", help="Compare each two levels, Tukey-adjusted.")
    ] = False,
    at: Annotated[
        list[str] | None, valued("COLUMN=VALUE", "Hold a column here; repeat it for several.")
    ] = None,
    by: Annotated[list[str] | None, valued("COLUMN", "Compare within each of its levels.")] = None,
    proportional: Annotated[
        bool, Option("--proportional", help="Weight other factors' levels by their frequencies.")
    ] = False,
    asked: Asked,
    groups: Effects = "zero",
    source: Source,
) -> None:
    """Show the marginal mean at each level of a column, adjusted for the others."""
    from suite.inference.means import marginal_means

    held: dict[str, list[str]] = {}
    for setting in at or ():
        name, sign, value = setting.partition("=")
        if not sign:
            raise InputError(f"write --at COLUMN=VALUE, such as age=40, not {setting!r}.")
        held.setdefault(name.strip(), []).append(value.strip())
    query = asked.query(groups)
    ensemble, names = source.ensemble(common, study, words)
    common.show(marginal_means(ensemble, names, pairwise, held, by, query, proportional))


@command
def effects(
    common: Common,
    study: StudyPath,
    words: Annotated[
        list[str] | None,
        Argument(metavar="MODEL [COLUMN...]", help="A model, and any columns; default: all."),
    ] = None,
    *,
    asked: Asked,
    groups: Effects = "average",
    source: Source,
) -> None:
    """Show what each predictor does to the mean response, averaged over the rows."""
    from suite.inference.effects import average_effects

    query = asked.query(groups)
    ensemble, names = source.ensemble(common, study, words or [])
    common.show(average_effects(ensemble, names, query))
