"""The rules for one cell of words: gaps, booleans, and which spellings are the same category."""

import re
import string
import unicodedata
from collections.abc import Iterable
from typing import Any

GAP_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "(null)", "none", "nil", "<na>", "\\n"}
    | {"?", "??", "-", "--", "---", "–", "—", ".", "..", "...", "*", "missing", "unknown"}
    | {"(blank)", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), "false"),
}
TRUTHS = {"true": 1.0, "false": 0.0}  # a later table may spell training's 1 and 0 so
# What ONNX Runtime makes of None, NaN and pandas' NA in a string input.
STRINGIFIED_GAPS = ("None", "nan", "<NA>", "NaT")
_PUNCTUATION = string.punctuation + string.whitespace + "“”‘’«»…¿¡"
_WHOLE = re.compile(r"(-?)0*(\d{1,18})(?:\.0+)?", re.ASCII)


def fold(text: str, keeps_case: bool = False) -> str:
    """The text without padding, runs of spaces, letter case or a choice of Unicode form."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    return text if keeps_case else text.lower()


def is_gap(text: str) -> bool:
    """Whether the cell is missing in a column of numbers or dates."""
    return text.strip().lower() in GAP_WORDS


def level_of(text: str, kind: str, keeps_case: bool) -> str:
    """What the graph is fed for this cell. Free text is split into words by the graph itself."""
    if kind == "text":
        return text
    level = fold(text, keeps_case)
    return BOOLEANS.get(level, level) if kind == "boolean" else level


def token_of(word: str) -> str:
    return fold(word.strip(_PUNCTUATION))


def case_matters(spellings: Iterable[str]) -> bool:
    """Short codes that differ only in case (`Aa`, `AA`) are meant to; longer words are not."""
    first: dict[str, str] = {}
    clashes = {
        text.lower()
        for text in (fold(spelling, keeps_case=True) for spelling in spellings)
        if first.setdefault(text.lower(), text) != text
    }
    return all(len(text) <= 2 for text in clashes) and not clashes <= BOOLEANS.keys()


def letter_cases(text: str) -> list[str]:
    return [text, text.lower(), text.upper(), text.title(), text.capitalize()]


def number_aliases(level: str) -> list[str]:
    """What `007` turns into when a spreadsheet or a data frame takes it for a number."""
    whole = _WHOLE.fullmatch(level)
    return [f"{whole[1]}{whole[2]}", f"{whole[1]}{whole[2]}.0"] if whole else []


def as_text(value: Any) -> str:
    """A typed value as a file would spell it."""
    if isinstance(value, float):
        if value != value:
            return ""
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else str(value)
    return "" if value is None else str(value)
