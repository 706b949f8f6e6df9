"""ARFF, the format of Weka, KEEL and OpenML, rewritten as CSV with the same line numbers."""

import re

from automl_elm.errors import InputError

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_DATA = re.compile(r"^[ \t]*@data[ \t]*\n", re.IGNORECASE | re.MULTILINE)
_NAME = re.compile(rf"^[ \t]*@attribute[ \t]+({_QUOTED}|[^\s{{]+)", re.IGNORECASE | re.MULTILINE)
_SPECIAL = re.compile(rf"^[ \t]*%.*|(?<![^,\n ])(?:({_QUOTED})|\?(?![^,\n ]))", re.MULTILINE)


def split_header(text: str) -> tuple[str, str] | None:
    """The declarations as empty lines and a line of names, and the rest; None if it is no ARFF."""
    data = text[:100].lstrip().startswith(("%", "@")) and _DATA.search(text)
    if not data or not (names := _NAME.findall(text, 0, data.start())):
        return None
    empty_lines = "\n" * text.count("\n", 0, data.start())
    return f"{empty_lines}{','.join(map(_as_cell, names))}\n", text[data.end() :]


def as_csv(rows: str, origin: str) -> str:
    """Comments and `?` become empty."""
    if re.search(r"^[ \t]*\{", rows, re.MULTILINE):
        raise InputError(f"{origin} is sparse ARFF. Save it as dense ARFF or as CSV.")
    return _SPECIAL.sub(lambda found: _as_cell(found[1]) if found[1] else "", rows)


def _as_cell(token: str) -> str:
    text = re.sub(r"\\(['\"\\%])", r"\1", token[1:-1]) if token[0] in "'\"" else token
    return '"' + text.replace('"', '""') + '"'
