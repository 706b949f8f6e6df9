"""The sizes past which a table is refused. docs/input-files.md states them."""

from automl_elm.errors import InputError

MIN_ROWS = 10
MAX_COLUMNS = 20_000
MAX_CLASSES = 1_000
MAX_CELL = 1_000_000  # characters
MAX_ROW = 16_000_000  # bytes
FREE_EXPANSION = 32_000_000  # bytes that any compressed file may unpack to
MAX_EXPANSION = 300  # beyond those, unpacked bytes for each packed one


def check_columns(origin: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{origin} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer, or check that the table has one row per example."
        )


def check_expansion(origin: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * packed):
        raise InputError(
            f"{origin} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If it is a real table, pass it as a plain CSV file."
        )


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a cell is longer than the limit of {MAX_CELL:,} characters. "
        "Shorten it, or close the quote that opens it."
    )
