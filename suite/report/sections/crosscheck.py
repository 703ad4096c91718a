"""The cross-check of the backends, which a comparison's report runs unless it is told not to."""

from collections.abc import Iterator
from typing import TypeVar

from suite.comparison.compare import Comparison
from suite.report.document import Block
from suite.report.sections.registry import section
from suite.report.tables.crosscheck import crosscheck_tables
from suite.results import Result
from suite.workflows.crosscheck import Crosscheck, check_study

TITLE = "Cross-check"
R = TypeVar("R", bound=Result)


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


def with_crosscheck(result: R) -> "R | Crosschecked":
    if not isinstance(result, Comparison) or isinstance(result, Crosschecked):
        return result
    study, rows, options = result.study, result.rows, result.options
    # The very rows that were compared, unless they are counts of repeated values.
    if rows.weights is None or next(iter(study.models.values())).weights:
        study = study.replace(table=rows.data)
    return Crosschecked(result, check_study(study, options))


@section(Crosschecked, TITLE, order=70)
def _(result: Crosschecked) -> Iterator[Block]:
    yield (
        "Each model was fitted again on every backend that can fit it, none starting from "
        "another's answer. The gap is the largest difference in an estimate, in standard errors."
    )
    yield from crosscheck_tables(result.check, timed=False)


@section(Crosscheck, TITLE, order=10)
def _(result: Crosscheck) -> Iterator[Block]:
    yield from crosscheck_tables(result, timed=False)
