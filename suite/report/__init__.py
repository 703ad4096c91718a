"""Results as tables, figures and documents."""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from suite.errors import unknown
from suite.report import tables
from suite.report.formats import FORMATS
from suite.results import Result


def render(result: Result, format: str) -> str:
    if format == "json":
        return json.dumps(strict(result.to_dict()), indent=1, allow_nan=False)
    if format not in FORMATS:
        raise unknown("format", format, ["json", *FORMATS])
    return FORMATS[format](tables.tables_of(result))


def plots(result: Result) -> Any:
    from suite.report.figures import Plots

    return Plots(result)


def write(result: Result, path: str | os.PathLike[str], crosscheck: bool | None = None) -> Path:
    from suite.report.forms import check_destination, is_document, write_report
    from suite.report.sections import sources_of
    from suite.report.sections.crosscheck import with_crosscheck

    check_destination(path, sources_of(result))
    if crosscheck is None:
        crosscheck = not getattr(result, "was_saved", False)
    write_report(with_crosscheck(result) if crosscheck and is_document(path) else result, path)
    return Path(path)


def strict(value: Any) -> Any:
    """Plain Python values, with null for NaN and infinities."""
    match value:
        case dict():
            return {key: strict(item) for key, item in value.items()}
        case list() | tuple() | np.ndarray():
            return [strict(item) for item in value]
        case np.generic():
            return strict(value.item())
        case float() if not math.isfinite(value):
            return None
    return value
