"""The report of a cross-check against statsmodels."""

from collections.abc import Iterator

from suite.io.statsmodels import StatsmodelsCheck
from suite.report.document import Block, Code, Heading
from suite.report.sections.registry import section
from suite.report.tables import tables_of


@section(StatsmodelsCheck, "Cross-check", order=10)
def _(result: StatsmodelsCheck) -> Iterator[Block]:
    yield from tables_of(result)


@section(StatsmodelsCheck, "The models as carried over", order=20)
def _(result: StatsmodelsCheck) -> Iterator[Block]:
    for name, audit in result.models.items():
        yield Heading(name)
        yield Code(f"suite.{audit.fit.model!r}", "python")
        yield from tables_of(audit.fit)
