"""Building the JSON of results."""

from typing import Any

import pandas as pd

Entry = dict[str, Any]


def attributes(source: object, *names: str) -> Entry:
    return {name: getattr(source, name) for name in names}


def records(table: pd.DataFrame) -> list[Entry]:
    """An entry for each row, with its index."""
    return table.reset_index().to_dict("records")
