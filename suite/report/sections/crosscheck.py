"""Cross-checks: of the backends, which a comparison's report runs, and against statsmodels."""

from dataclasses import replace

from suite.comparison.compare import Comparison
from suite.io.statsmodels import StatsmodelsCheck
from suite.report.document import Blocks, Code, Heading
from suite.report.numbering import Labels, relabelled, relabelled_comparison, renamed
from suite.report.sections import section
from suite.report.tables import tables_of
from suite.results import Result
from suite.workflows.crosscheck import Crosscheck, ModelCheck, check_study

TITLE = "Cross-check"


class Crosschecked(Comparison):
    """A comparison, with all that it has computed so far, and its cross-check."""

    def __init__(self, result: Comparison, check: Crosscheck) -> None:
        vars(self).update(vars(result))
        self.plain, self.check = result, check

    @property
    def notes(self) -> list[str]:
        return self.plain.notes

    @property
    def disputed(self) -> list[str]:
        return [name for name, check in self.check.models.items() if not check.agree]

    @property
    def is_sound(self) -> bool:
        return super().is_sound and self.check.agree


def with_crosscheck[R: Result](result: R) -> R | Crosschecked:
    if not isinstance(result, Comparison) or isinstance(result, Crosschecked):
        return result
    study, rows, options = result.study, result.rows, result.options
    # The very rows that were compared, unless they are counts of repeated values.
    if rows.weights is None or next(iter(study.models.values())).weights:
        study = study.replace(table=rows.data)
    maximized = {
        name: fit.model for name, fit in result.fits.items() if fit.estimator != "posterior"
    }
    if not maximized:
        return result
    return Crosschecked(result, check_study(study.replace(models=maximized, nested=()), options))


@relabelled.register
def _(result: Crosschecked, labels: Labels) -> Crosschecked:
    numbered = relabelled_comparison(result, labels)
    checks = {labels[name]: _named(own, labels[name]) for name, own in result.check.models.items()}
    return Crosschecked(numbered, replace(result.check, models=checks))


def _named(check: ModelCheck, name: str) -> ModelCheck:
    fits = [renamed(fit, name) for fit in check.fits]
    return replace(check, name=name, fits=fits, mle=check.mle and _named(check.mle, name))


@section(Crosschecked, TITLE, order=70)
def _(result: Crosschecked) -> Blocks:
    yield (
        "Each model with a maximum was fitted again on every backend that can fit it, none "
        "starting from another's answer. The gap is the largest difference in an estimate, in "
        "standard errors."
    )
    yield from _untimed(result.check)


@section(Crosscheck | StatsmodelsCheck, TITLE, order=10)
def _untimed(result: Crosscheck | StatsmodelsCheck) -> Blocks:
    """Timings are left out, so that the same result gives the same report."""
    return [table.without("seconds") for table in tables_of(result)]


@section(StatsmodelsCheck, "The models as carried over", order=20)
def _(result: StatsmodelsCheck) -> Blocks:
    for name, audit in result.models.items():
        yield Heading(name)
        yield Code(f"suite.{audit.fit.model!r}", "python")
        yield from tables_of(audit.fit)
