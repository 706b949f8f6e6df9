"""Finds columns that arrive all blank or all unseen, as after a change upstream.

The model scores such rows without the column, so nothing else would show the fault.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from automl_elm.runtime.drift import Profile
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.table.rows import Feeds


class Streak(NamedTuple):
    """The latest rows, if none had a value that the model knows in this column."""

    n_rows: int = 0
    has_unseen: bool = False


type Streaks = Mapping[str, Streak]
"""By column name."""


def find_streaks(info: ModelInfo, feeds: Feeds) -> Streaks:
    """Those that span a whole batch. A healthy column costs a look at its first cell."""
    streaks = {}
    for name, input_name in info.schema.input_of.items():
        if not len(cells := feeds[input_name]):
            break
        first = cells.item(0)
        if type(first) is float:
            if first != first and np.isnan(cells).all():
                streaks[name] = Streak(len(cells))
        elif not _is_known(profile := info.profiles[name], first) and not any(
            _is_known(profile, cell) for cell in set(cells)
        ):
            streaks[name] = Streak(len(cells), profile.levels is not None and any(cells))
    return streaks


def joined(earlier: Streaks, later: Streaks) -> Streaks:
    """The streaks at the end of two batches."""
    pairs = ((name, earlier.get(name, Streak()), streak) for name, streak in later.items())
    return {name: Streak(a.n_rows + b.n_rows, a.has_unseen or b.has_unseen) for name, a, b in pairs}


def streak_notices(
    info: ModelInfo, streaks: Streaks, fewest: int = 3, chance: float = 1e-3
) -> dict[str, str]:
    """By column, for each streak that rows like training's would have with less than this chance.

    A missing value or a new level in a row or two is ordinary, whatever training had.
    """
    notices = {}
    for name, (n_rows, has_unseen) in streaks.items():
        profile = info.profiles[name]
        rate = min(1.0, profile.missing_rate + has_unseen * profile.unseen_rate)
        if n_rows >= fewest and rate**n_rows < chance:
            fault = "holds no level that the model knows" if has_unseen else "is blank"
            notices[name] = (
                f"Column {name!r} {fault} in all {n_rows:,} rows, so they were scored without "
                "it. Check how the column is filled in and spelled."
            )
    return notices


def _is_known(profile: Profile, cell: str) -> bool:
    return bool(cell.strip()) and (profile.levels is None or profile.rank(cell) >= 0)
