"""What a run of columns in the block "codes" stands for."""

from typing import NamedTuple

from automl_elm.table.limits import MIN_LEVEL_ROWS


class Codes(NamedTuple):
    n_codes: int  # with 0 for the unknown
    width: int = 1  # a category has one code in a row, and a text several
    least_rows: int = MIN_LEVEL_ROWS  # a file knows no level or word that fewer rows had
