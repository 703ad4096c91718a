"""The options of a comparison that choose its groups, and the models to average."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import suite
from suite.cli.app import Common, is_saved, valued
from suite.errors import InputError

if TYPE_CHECKING:
    from suite.comparison.compare import Comparison
    from suite.results import Result
    from suite.spec.study import Study

By = Annotated[
    list[str] | None, valued("COLUMN", "Compare the models within each of its groups; repeatable.")
]
Delta = Annotated[float | None, Option(help="Average only the models this near the best, as 2.")]


@dataclass
class Averaging:
    average: Annotated[
        bool, Option("--average", help="Average the coefficients over the models.")
    ] = False
    delta: Delta = None
    over: Annotated[list[str] | None, valued("MODEL", "Average only these; repeatable.")] = None

    @property
    def is_wanted(self) -> bool:
        return self.average or self.delta is not None or bool(self.over)

    def of(self, result: Comparison) -> Result:
        return result.average(self.over or None, self.delta) if self.is_wanted else result

    def refuse_with_groups(self, save: str | None) -> None:
        if self.is_wanted:
            raise InputError("coefficients are not averaged within groups. Leave out --by.")
        if save:
            raise InputError(
                "--save keeps one comparison, and --by makes many. Keep them with --format json."
            )


def in_groups(common: Common, source: str | Study, by: list[str], **settings: Any) -> Result:
    if isinstance(source, str) and is_saved(source) and not common.data:
        raise InputError(
            "a saved result holds only the columns that its models use. For --by, run the study "
            "itself, or give --data."
        )
    return suite.compare(common.study(source), by=by, **settings, **common.options)
