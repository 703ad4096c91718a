"""What `Fit.summary` returns."""

from typing import TYPE_CHECKING, Any

from suite.inference.entries import Entry
from suite.results import Result

if TYPE_CHECKING:
    from suite.inference.fit import Fit


class Summary(Result, dict[str, Any]):
    """Shown, it is the model and its estimates. It is also a dict: the fit's entry of `models` in
    JSON."""

    def __init__(self, fit: Fit, entry: Entry) -> None:
        super().__init__(entry)
        self.fit = fit

    def to_dict(self) -> Entry:
        return dict(self)

    @property
    def is_sound(self) -> bool:
        return self.fit.is_sound

    def report(self, *args: Any, **options: Any) -> Any:
        return self.fit.report(*args, **options)

    def __reduce__(self) -> tuple[type, tuple]:
        """A copy is a plain dict, which does not carry the fit and its data along."""
        return dict, (dict(self),)
