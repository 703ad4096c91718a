"""What the commands share: options, reading the study, and printing a result."""

import functools
import inspect
import itertools
import sys
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer
from typer import Argument, Option
from typer.models import ArgumentInfo, OptionInfo

from suite.cli.formulas import Formulas, ModelOptions, is_formula
from suite.errors import InputError
from suite.errors import say as say

if TYPE_CHECKING:
    from suite.comparison.compare import Comparison
    from suite.inference.fit import Fit
    from suite.results import Result
    from suite.spec.model import Model
    from suite.spec.study import Study

app = typer.Typer(
    help="Fit competing models on interchangeable backends, and compare them by likelihood.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StudyPath = Annotated[
    str, Argument(metavar="STUDY", help="A study file (TOML), a saved result, or a data file.")
]
ModelName = Annotated[
    str, Argument(help='A model of the study; after a data file, a formula such as "y ~ x".')
]
Bootstrap = Annotated[int | None, Option(metavar="N", help="Replicates of the bootstrap.")]
Missing = Annotated[list[str] | None, Option(help="A code for a missing value; repeatable.")]
Labels = Annotated[list[str] | None, Option(help="A column to read as labels; repeatable.")]

_READING = ("encoding", "separator", "decimal", "thousands", "skip", "sheet", "missing", "labels")


def valued(metavar: str, help: str) -> OptionInfo:
    return Option(metavar=metavar, help=help)


def output_option(help: str) -> OptionInfo:
    return Option("--output", "-o", metavar="FILE", help=help)


@dataclass
class Common:
    """The options of every command that reads data. `stated` names the parameters, these and the
    command's own, that the user gave. `models` are those of any formulas on the command line."""

    backend: Annotated[str, Option(help="auto, closed-form, newton, statsmodels or pymc.")] = "auto"
    data: Annotated[str | None, valued("FILE", "Replaces the study's data.")] = None
    format: Annotated[Literal["text", "json", "csv", "markdown", "latex"], Option()] = "text"
    level: Annotated[float, Option(help="Of confidence intervals.")] = 0.95
    seed: Annotated[int, Option(help="Of random starts and resampling.")] = 0
    jobs: Annotated[int | None, Option(help="Processes for resampling; default: all cores.")] = None
    scheduler: Annotated[str | None, valued("ADDRESS", "Resample on a Dask cluster.")] = None
    encoding: Annotated[str | None, Option(help="Of the data file, such as cp1252.")] = None
    separator: Annotated[str | None, Option(help="Between the data's fields.")] = None
    decimal: Annotated[str | None, Option(help="The data's decimal mark.")] = None
    thousands: Annotated[str | None, Option(help="The data's thousands mark.")] = None
    skip: Annotated[int | None, Option(help="Rows above the data's header.")] = None
    sheet: Annotated[str | None, Option(help="The workbook's sheet.")] = None
    missing: Missing = None
    labels: Labels = None
    stated: frozenset[str] = frozenset()
    models: dict[str, Model] = field(default_factory=dict)

    @property
    def options(self) -> dict[str, Any]:
        return {"backend": self.backend, "level": self.level, **self.resampling}

    @property
    def resampling(self) -> dict[str, Any]:
        return {"seed": self.seed, "jobs": self.jobs, "scheduler": self.scheduler}

    @property
    def reading(self) -> dict[str, Any]:
        return {key: value for key in _READING if (value := getattr(self, key)) is not None}

    def without_reading(self) -> Common:
        """For a study or a saved result, which has its own settings. A data file has none."""
        cleared: dict[str, Any] = dict.fromkeys(_READING)
        return self if self.models else replace(self, **cleared)

    def study(self, source: str | Study) -> Study:
        """The study, with the data and reading settings of the command line."""
        from suite.io.saved import load
        from suite.spec.study import Study, read_options

        if isinstance(source, Study):
            study = source
        elif self.models:
            study = Study(self.models, source)
        elif not is_saved(source):
            study = Study.load(source)
        elif self.reading and not self.data:
            raise InputError(
                f"--{next(iter(self.reading))} describes a data file, and a saved result holds "
                "its own rows. Leave it out, or give --data."
            )
        else:
            study = load(source).study
        read = read_options(**study.read.model_dump(exclude_unset=True) | self.reading)
        return study.replace(table=self.data or study.table, read=read)

    def comparison(self, source: str | Study, **settings: Any) -> Comparison:
        """A study's models compared; or a saved result, with only the stated settings changed."""
        from suite.comparison.compare import compare
        from suite.io.saved import revised

        settings |= self.options
        if (saved := self._saved(source)) is None:
            return compare(self.study(source), **settings)
        return revised(saved, **{key: settings[key] for key in self.stated & set(settings)})

    def fit(self, source: str, name: str) -> Fit:
        """One model of a study, fitted; or of a saved result, as it was saved."""
        from suite.inference.fit import fit

        if (saved := self._saved(source)) is None:
            return fit(self.study(source), name=name, **self.options)
        saved.study.model(name)
        found = saved.fits[name]
        return replace(found, level=self.level) if "level" in self.stated else found

    def _saved(self, source: str | Study) -> Comparison | None:
        """The saved result, unless the command line asks for other data or another backend."""
        from suite.fitting import Options
        from suite.io.saved import load

        if not isinstance(source, str) or not is_saved(source):
            return None
        Options(**self.options)
        return None if self.data or self.reading or "backend" in self.stated else load(source)

    def fit_pair(self, study: Study, first: str, second: str) -> tuple[Fit, Fit]:
        """Two models on the study's rows. If one fails, there is nothing to test."""
        from suite.comparison.compare import fit_models
        from suite.design import common_rows
        from suite.fitting import Options
        from suite.spec.study import Study

        study = Study.of(study)
        rows = common_rows(study)
        fits = fit_models(study, rows, Options(**self.options), [first, second])
        failures = [f"{name}: {fit.notes[0]}" for name, fit in fits.items() if not fit.is_sound]
        for note in (*rows.notes, *failures):
            say(note)
        if failures:
            raise typer.Exit(1)
        return fits[first], fits[second]

    def show(self, result: Result, output: str | None = None) -> None:
        """Print the result, and report it to `output`. CSV's and JSON's notes go to stderr too."""
        from suite.report.tables import tables_of

        if output:
            result.report(output, crosscheck=False)

        for note in tables_of(result)[0].notes if self.format in ("csv", "json") else ():
            say(note)
        write(result.render(self.format), self.format)
        if not result.is_sound:
            raise typer.Exit(1)


def is_saved(path: str) -> bool:
    return path.lower().endswith(".json")


def check_output(output: str | None, *inputs: object) -> None:
    """Refuse an --output that cannot be written, or is an input, before any work is done."""
    if output:
        from suite.report.forms import check_destination

        check_destination(output, inputs)


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    found = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters.values()
    return [p.replace(kind=p.KEYWORD_ONLY) for p in found if p.name not in ("stated", "models")]


def _keyword(name: str, annotation: object, **default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, **default)


class _Declaring:
    """What lets a command that takes a STUDY take a data file and formulas in its place.

    A formula is its model's name, so it goes wherever a name does. A command that names no model
    gains an argument for them. Its own options keep their names.
    """

    def __init__(self, own: list[inspect.Parameter]) -> None:
        is_argument = (
            any(isinstance(x, ArgumentInfo) for x in get_args(p.annotation)) for p in own
        )
        self.source, *self.arguments = (p.name for p in itertools.compress(own, is_argument))
        offered, taken = _parameters(ModelOptions), {p.name for p in own}
        self.shadowed = {p.name for p in offered} & taken
        self.options = [p for p in offered if p.name not in taken]
        self.formulas = [] if self.arguments else [_keyword("formulas", Formulas, default=None)]

    def models(self, given: dict[str, Any], stated: frozenset[str]) -> dict[str, Model]:
        """The models of the formulas. What the command does not take is removed from `given`."""
        options = ModelOptions(**{p.name: given.pop(p.name) for p in self.options})
        formulas = (given.pop("formulas") or []) if self.formulas else self._among_arguments(given)
        if formulas and _is_study(source := given[self.source]):
            raise InputError(f"formulas follow a data file, and {source} has models of its own.")
        names_one = self.arguments and not given.get("average")
        if formulas and names_one and len(options.family or ()) > 1:
            raise InputError(
                "this command takes one --family. For models of several, write a study."
            )
        return options.models(formulas, self.shadowed & stated)

    def _among_arguments(self, given: dict[str, Any]) -> list[str]:
        formulas: list[str] = []
        for name in () if _is_study(given[self.source]) else self.arguments:
            words = given[name]
            formulas += filter(is_formula, words if isinstance(words, list) else [words])
            if isinstance(words, list) and given.get("average"):  # which names no model
                given[name] = [word for word in words if word not in formulas]
        return formulas


def _is_study(path: str) -> bool:
    return is_saved(path) or path.lower().endswith(".toml")


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command. A dataclass parameter, like the first, stands for a group of options."""
    common, *own = _parameters(function)
    grouped = [p for p in (*own, common) if is_dataclass(p.annotation)]
    groups = {p: _parameters(p.annotation) for p in grouped}
    parameters = [option for p in own for option in groups.get(p, [p])]
    declaring = _Declaring(parameters) if own and own[0].annotation is StudyPath else None
    if declaring:
        parameters += [*declaring.formulas, *declaring.options]
    parameters += [*groups[common], _keyword("context", typer.Context)]

    @functools.wraps(function)
    def run(context: Any, **given: Any) -> None:
        stated = frozenset(k for k in given if context.get_parameter_source(k).name != "DEFAULT")
        models = declaring.models(given, stated) if declaring else {}
        for group, options in groups.items():
            given[group.name] = group.annotation(**{p.name: given.pop(p.name) for p in options})
        given[common.name] = replace(given[common.name], stated=stated, models=models)
        function(**given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    del run.__wrapped__
    return app.command()(run)


def parse_numbers[N: (int, float)](text: str | None, kind: type[N], problem: str) -> list[N] | None:
    try:
        return None if text is None else [kind(word) for word in text.split(",")]
    except ValueError:
        raise InputError(problem) from None


def write(text: str, format: str = "text") -> None:
    """Text is for the console, in its encoding. The other formats are for programs, in UTF-8."""
    encoding = sys.stdout.encoding if format == "text" else "utf-8"
    try:
        sys.stdout.buffer.write(f"{text}\n".encode(encoding, "backslashreplace"))
        sys.stdout.flush()
    except BrokenPipeError:  # Typer would swallow it
        raise OSError(0, "the pipe was closed before all of it was written") from None
