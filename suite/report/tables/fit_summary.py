"""A fit's summary: its tables, and the model that was fitted."""

from collections.abc import Iterator, Mapping
from typing import Any

from suite.inference.fit_summary import Summary
from suite.report.table import Row, Table
from suite.report.tables import tables_of
from suite.spec.model import Model


@tables_of.register
def _(summary: Summary) -> list[Table]:
    model, tables = summary.fit.model, tables_of(summary.fit)
    declaration = Table("Model", ["key", "value"], list(_rows(_keys(model))), in_full=tables[:1])
    return [declaration, *tables]


def _keys(model: Model) -> dict[str, Any]:
    """The response and formula first, and the link even where it is the default."""
    keys = {key: x for key, x in model.stored().items() if not hasattr(x, "stored")}
    first: dict[str, Any] = {
        key: keys[key] for key in ("response", "formula", "family") if key in keys
    }
    if model.has_family and "formula" in keys:
        first["link"] = model.chosen_link.name
    return first | keys


def _rows(keys: Mapping[str, Any], prefix: str = "") -> Iterator[Row]:
    for key, value in keys.items():
        if isinstance(value, Mapping):
            yield from _rows(value, f"{prefix}{key}.")
        else:
            yield [prefix + key, _text(value)]


def _text(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.12g}"
        case tuple() | list():
            return ", ".join(map(_text, value))
    return str(value)
