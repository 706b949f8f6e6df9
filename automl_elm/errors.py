"""How the product tells its user that something needs their attention."""

import difflib
from collections.abc import Callable, Iterable

Notify = Callable[[str], None]
"""Receives a notice: one sentence about something that was decided or left out."""


class InputError(ValueError):
    """Something the user can fix. The message names the place, the cause and the fix."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or the known ones if none is near."""
    names = list(known)
    folded = {name.casefold(): name for name in names}
    if nearest := difflib.get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean {folded[nearest[0]]!r}?"
    more = ", ..." if len(names) > 12 else ""
    return f"Choose from {', '.join(map(repr, names[:12]))}{more}."
