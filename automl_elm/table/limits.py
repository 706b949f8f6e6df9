"""The sizes past which a table is refused, and the rows that make a level fit to store."""

from automl_elm.errors import InputError

# A model stores no level or word that fewer rows have: it may be a name, and teaches little.
MIN_LEVEL_ROWS, MIN_WORD_ROWS = 2, 5

MIN_ROWS = 10
MAX_COLUMNS = 50_000
MAX_CLASSES = 1_000
MAX_CELL = 1_000_000  # characters
MAX_ROW = 16_000_000  # bytes
FREE_EXPANSION = 32_000_000  # bytes that any compressed file may unpack to
MAX_EXPANSION = 300  # beyond those, unpacked bytes for each packed one
MAX_PADDING = 10_000_000  # cells that the short rows of one block may lack
MAX_SHEET_CELLS = 100_000_000  # up to a sheet's last row and column, empty ones included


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


def check_padding(origin: str, line: int, missing: int) -> None:
    if missing > MAX_PADDING:
        raise InputError(
            f"{origin}, line {line}: short rows lack over {MAX_PADDING:,} cells, which is the "
            "limit. Give each row as many cells as the header."
        )


def check_sheet(origin: str, n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_SHEET_CELLS:
        raise InputError(
            f"{origin} has a sheet of {n_rows:,} rows by {n_columns:,} columns, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Clear cells far outside the table, or save it as CSV."
        )


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a cell is longer than the limit of {MAX_CELL:,} characters. "
        "Shorten it, or close the quote that opens it."
    )
