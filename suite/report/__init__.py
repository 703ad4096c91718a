"""Results as tables, figures and documents."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from suite.errors import unknown
from suite.files import PathLike
from suite.report import tables
from suite.report.formats import FORMATS
from suite.results import Result

if TYPE_CHECKING:
    from suite.report.figures import Plots


def render(result: Result, format: str) -> str:
    if format == "json":
        return json.dumps(_json_safe(result.to_dict()), indent=1, allow_nan=False)
    if format not in FORMATS:
        raise unknown("format", format, ["json", *FORMATS])
    return FORMATS[format](tables.tables_of(result))


def plots(result: Result) -> Plots:
    from suite.report.figures import Plots

    return Plots(result)


def write(result: Result, path: str | PathLike, crosscheck: bool | None = None) -> Path:
    from suite.report.forms import write_report

    write_report(result, path, crosscheck)
    return Path(path)


def _json_safe(value: Any) -> Any:
    """Plain Python values, with null for NaN and infinities."""
    match value:
        case dict():
            return {key: _json_safe(item) for key, item in value.items()}
        case list() | tuple() | np.ndarray():
            return [_json_safe(item) for item in value]
        case np.generic():
            return _json_safe(value.item())
        case float() if not math.isfinite(value):
            return None
    return value
