"""Limits on the size of data, well above real use, checked before the memory is spent."""

from suite.errors import InputError

FILE_BYTES = 16 * 10**9
WORKBOOK_BYTES = 10**9  # unpacked
CELLS = 2 * 10**9
SHEET_CELLS = 5 * 10**7


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} takes {size / 1e9:,.1f} GB, above the limit of {limit / 1e9:g} GB. "
            "Save the columns that you need as Parquet."
        )


def check_cells(rows: int, columns: int, limit: int = CELLS) -> None:
    if rows * columns > limit:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are above the limit of {limit:,} cells. "
            "Save only the rows and columns that you need."
        )
