"""The rules for one cell of words: missing values, booleans, and spellings of the same word."""

import re
import string
import unicodedata
from typing import Any

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "(null)", "none", "nil", "<na>", "\\n"}
    | {"?", "??", "-", "--", "---", "–", "—", ".", "..", "...", "*", "missing", "unknown"}
    | {"(blank)", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), "false"),
}
# What ONNX Runtime makes of None, NaN and pandas' NA in a string input.
STRINGIFIED_NULLS = ("None", "nan", "<NA>", "NaT")
# What `pandas.read_csv` takes for a missing value, even among categories.
PANDAS_NULLS = ("NA", "N/A", "n/a", "#N/A", "#NA", "NULL", "null", "NaN", "nan", "None", "<NA>")
_PUNCTUATION = string.punctuation + string.whitespace + "“”‘’«»…¿¡"
_WHOLE = re.compile(r"(?:\+|(-))?0*(\d{1,18})(?:\.0+)?", re.ASCII)
_DECIMAL = re.compile(r"[-+]?(?:\d{1,18}\.?\d{0,18}|\.\d{1,18})(?:[eE][-+]?\d{1,2})?", re.ASCII)


def fold(text: str, keeps_case: bool = False) -> str:
    """The text without padding, runs of spaces, letter case or a choice of Unicode form."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    return text if keeps_case else text.lower()


def is_missing(text: str) -> bool:
    """Whether the cell is missing in a column of numbers or dates."""
    return text.strip().lower() in MISSING_WORDS


def token_of(word: str) -> str:
    return fold(word.strip(_PUNCTUATION))


def letter_cases(text: str) -> list[str]:
    return [text, text.lower(), text.upper(), text.title(), text.capitalize()]


def number_aliases(level: str) -> list[str]:
    """What `007` or `1.50` becomes when a spreadsheet or a data frame takes it for a number."""
    if whole := _WHOLE.fullmatch(level):
        bare = (whole[1] or "") + whole[2]
        return [bare, f"{bare}.0"]
    return [as_text(float(level))] if _DECIMAL.fullmatch(level) else []


def as_text(value: Any) -> str:
    """A typed value as a file would spell it."""
    if isinstance(value, float):
        if value != value:
            return ""
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else str(value)
    return "" if value is None else str(value)
