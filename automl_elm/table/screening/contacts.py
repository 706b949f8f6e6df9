"""Finds the columns of e-mail addresses and phone numbers."""

import re

import polars as pl

from automl_elm.table.column_type import Typed
from automl_elm.table.rows import Words
from automl_elm.table.series import SAMPLE, as_strings, sample_of
from automl_elm.table.words import is_missing

_EMAIL = re.compile(r".*?[^\s@]@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2}.*", re.DOTALL)
_DIGIT = r"(?:[-. /()]{0,3}\d)"
_EXTENSION = r"(?: ?(?:x|ext\.?) ?\d{1,6})?"
_PHONE_LAYOUTS = (
    rf"\(?\+(?!\d*\.\d+$)[1-9]{_DIGIT}{{8,14}}",  # international, and no signed decimal
    r"(?:(?:00)?1[-. ])?(?:\(\d{3}\) ?|\d{3}[-. ])\d{3}[-. ]\d{4}",  # North American
    rf"\(?0\d{{1,4}}(?:\) ?|[ /])\d{_DIGIT}{{5,11}}",  # with a trunk prefix: 020 7946 0958
    r"0\d(?:[-.]\d\d){4}|0\d{1,3}-(?:\d{3,4}-\d{4}|\d{7,8})",
)
_PHONE = re.compile(f"(?:{'|'.join(_PHONE_LAYOUTS)}){_EXTENSION}")
_ANY_PHONE = re.compile(rf"\(?\+?{_DIGIT}{{7,15}}{_EXTENSION}")  # under a name that says so
_PHONE_NAME = re.compile(
    r"(?i)(phone|tel[eé]fono?|(^|[\W_]|(?-i:(?<=[a-z])(?=[A-Z])))(tel|mobile?|cell|fax|msisdn))"
    r"[\W_]*(n[or]|num([bm]er)?|contact|\d)?\W*$"
)
CONTACT_DETAILS = ("e-mail addresses", "phone numbers")


def contact_details(typed: Typed, cells: pl.Series) -> str | None:
    """Which of `CONTACT_DETAILS` many cells hold. Even where they recur, they name people."""
    values, column = typed.values, typed.column
    if not isinstance(values, Words) and not (column.is_number and (values >= 1e6).any()):
        return None
    is_named = _PHONE_NAME.search(column.name)
    if isinstance(values, Words):  # by distinct cells, since most rows may say "not given"
        sample = values.levels[:: 1 + len(values.levels) // SAMPLE].tolist()
    else:
        sample = sample_of(as_strings(cells) if is_named else cells)
    sample = [text.strip()[:200] for text in sample if not is_missing(text)]
    patterns = _EMAIL, _ANY_PHONE if is_named else _PHONE
    for what, pattern in zip(CONTACT_DETAILS, patterns, strict=True):
        if 3 * sum(bool(pattern.fullmatch(text)) for text in sample) > len(sample):
            return what
    return None
