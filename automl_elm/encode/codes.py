"""What a run of columns in the block "codes" stands for."""

from typing import NamedTuple


class Codes(NamedTuple):
    n_codes: int  # with 0 for the unknown
    width: int = 1  # a category has one code in a row, and a text several
    least_rows: int = 2  # a file knows no level or word that fewer training rows had
