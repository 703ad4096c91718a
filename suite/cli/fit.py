"""suite fit, derive, vuong and predict"""

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Argument, Option

from suite.cli.app import Bootstrap, Common, ModelName, StudyPath, command, valued
from suite.cli.effects import Asked, Source
from suite.errors import InputError

Method = Annotated[Literal["wald", "profile", "bootstrap"] | None, Option(help="Default: wald.")]
OrCredible = Annotated[
    Literal["wald", "profile", "bootstrap", "credible"] | None, Option(help="Default: wald.")
]
Errors = Annotated[Literal["observed", "sandwich"] | None, Option(help="Default: observed.")]
Cluster = Annotated[str | None, valued("COLUMN", "Sandwich errors for groups of dependent rows.")]
Functions = Annotated[list[str], Argument(help='Such as "LD50 = -Intercept / dose".')]


@dataclass
class Intervals:
    intervals: Method = None
    errors: Errors = None
    cluster: Cluster = None
    bootstrap: Bootstrap = None


@dataclass
class IntervalsOrPosterior(Intervals):
    intervals: OrCredible = None  # type: ignore[assignment]
    draws: Annotated[int | None, Option(help="Of credible intervals, a chain; default: 1000.")] = (
        None
    )
    chains: Annotated[int | None, Option(help="Of credible intervals; default: 4.")] = None


@command
def fit(
    common: Common,
    study: StudyPath,
    model: ModelName,
    how: IntervalsOrPosterior,
    exponentiate: Annotated[
        bool, Option("--exponentiate", help="Show odds, rate, time or hazard ratios.")
    ] = False,
) -> None:
    """Show one model's estimates, with their errors and intervals."""
    from suite.fitting import Options
    from suite.inference.posterior import sampled
    from suite.inference.ratios import Exponentiated, ExponentiatedSample, required_ratios

    given = {key: value for key, value in vars(how).items() if value is not None}
    sampling = {key: given.pop(key) for key in ("draws", "chains") if key in given}
    if given.get("intervals") != "credible":
        if sampling:
            raise InputError(f"--{next(iter(sampling))} is for --intervals credible. Add that.")
        found = common.fit(study, model).with_intervals(**given, **common.resampling)
        return common.show(Exponentiated(found) if exponentiate and found.is_sound else found)
    if others := [key for key in given if key != "intervals"]:
        raise InputError(
            f"credible intervals come from the posterior alone. Leave --{others[0]} out."
        )
    found = common.fit(study, model)
    options = Options(level=found.level, **sampling, **common.resampling)
    if not found.is_sound:
        return common.show(found)
    if exponentiate:
        required_ratios(found)  # a refusal need not wait for the draws
    sample = sampled(found, options)
    common.show(ExponentiatedSample(sample) if exponentiate else sample)


@command
def derive(
    common: Common,
    study: StudyPath,
    model: ModelName,
    functions: Functions,
    how: Intervals,
    link: Annotated[
        str | None, Option(help="The scale of a Wald interval, such as log or logit.")
    ] = None,
) -> None:
    """Estimate functions of a model's coefficients, with their errors and intervals."""
    found = common.fit(study, model).with_intervals(**vars(how), **common.resampling)
    common.show(found.derive(functions, link=link) if found.is_sound else found)


@command
def vuong(common: Common, study: StudyPath, a: ModelName, b: ModelName) -> None:
    """Test two models of which neither is nested in the other."""
    from suite.comparison import vuong as test

    loaded = common.study(study)
    for pair in {(a, b), (b, a)} & set(loaded.nested):
        raise test.nested_pair(*pair)
    common.show(test.vuong(*common.fit_pair(loaded, a, b), level=common.level))


@command
def predict(
    common: Common,
    study: StudyPath,
    words: Annotated[
        list[str],
        Argument(metavar="MODEL NEWDATA", help="A model, and a data file with the predictors."),
    ],
    asked: Asked,
    source: Source,
    interval: Annotated[
        bool, Option(help="The standard error and interval of the mean, or of a forecast.")
    ] = True,
    groups: Annotated[
        Literal["known", "zero", "average"],
        Option(help="Random effects: those of known groups, zero, or integrated over."),
    ] = "known",
) -> None:
    """Predict the mean and the parameters for new rows.

    Options such as --skip and --sheet describe NEWDATA.
    """
    from suite.data import Described
    from suite.inference.prediction import Prediction
    from suite.spec.study import read_options

    if len(words) != (1 if source.average else 2):
        raise InputError("give a model and a data file to predict, or --average and the file.")
    rows, query = Described(words[-1], read_options(**common.reading)), asked.query(groups)
    ensemble, _ = source.ensemble(common.without_reading(), study, words)
    common.show(Prediction.of(ensemble, rows, interval, query))
