"""What every result can do. This is the one, lazy, seam to `suite.report`."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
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

    def report(self, path: str | os.PathLike[str], *, crosscheck: bool | None = None) -> Path:
        """Write a document. The extension picks the form: .html, .docx, .md, .tex or .xlsx.

        A comparison's report fits each model on every backend, unless `crosscheck` is False.
        That of a saved result does so only if it is True.
        """
        return _report().write(self, path, crosscheck=crosscheck)

    @property
    def plot(self) -> Any:
        """This result's figures, as methods that draw on a matplotlib Axes. Print it for a list."""
        return _report().plots(self)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")


def _report() -> Any:
    from suite import report

    return report
