"""What every result can do. This is the one, lazy, seam to `suite.report`."""

from abc import ABC, abstractmethod
from typing import Any


class Result(ABC):
    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints, before infinities and NaN become null."""

    @property
    def is_sound(self) -> bool:
        """False if a fit failed or backends disagree; the command then exits with status 1."""
        return True

    def render(self, format: str = "text") -> str:
        """As text, json, csv, markdown, latex or html."""
        return _report().render(self, format)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")


def _report() -> Any:
    from suite import report

    return report
