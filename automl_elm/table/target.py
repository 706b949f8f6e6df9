"""The target column: its task, its classes, and the rows that have none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.errors import InputError, Notify, suggest
from automl_elm.table import limits
from automl_elm.table.column_type import Typed
from automl_elm.table.columns.number.recognition import FEW_VALUES
from automl_elm.table.columns.number.spellings import PLAIN_INTEGER
from automl_elm.table.io.block import Block, count
from automl_elm.table.options import TableOptions, type_option
from automl_elm.table.rows import Words
from automl_elm.table.schema import Column
from automl_elm.table.series import as_strings, to_words
from automl_elm.table.words import BOOLEANS, fold, is_missing, number_aliases

_POSITIVE_WORDS = ("positive", "pos", "+", "+1")
_FAR = 100  # times the range of the middle nine tenths
# Wild values lie so many times as far from the median as all others. Only a few rows can be wild,
# as a cluster is real, unless they all hold one code such as 999999.
_JUMP_OF_FEW, _JUMP_OF_CODE = 50, 10_000
_TAIL = 20  # values that show how heavy the tail is
_CHANCE = 0.001  # that a tail so heavy makes such a jump


@dataclass(frozen=True)
class Target:
    column: Column
    y: np.ndarray
    classes: list[str]

    @property
    def integer_labels(self) -> bool:
        return bool(self.classes) and all(map(PLAIN_INTEGER.fullmatch, self.classes))


def usable_labels(typed: Typed) -> np.ndarray:
    if isinstance(typed.values, Words):
        return (typed.values.levels != "")[typed.values.codes]
    return np.isfinite(typed.values)


def make_target(block: Block, typed: Typed, task: str | None, notify: Notify) -> Target:
    """Every row of `typed` has a label."""
    column, values = typed.column, typed.values
    where = f"{block.origin}: the target {column.name!r}"
    if column.kind == "date" and task is None:
        raise InputError(f"{where} holds dates. Name another column with --target.")
    if column.kind == "text":  # labels of several words
        values = to_words(block.columns[column.name], fold)
    if isinstance(values, Words):
        kind = "boolean" if block.declared.get(column.name) == "boolean" else "category"
        target = _word_classes(values, replace(column, kind=kind), where, notify)
    elif task == "classification" or (task is None and _are_classes(block, typed, notify)):
        _, first, y = np.unique(values, return_index=True, return_inverse=True)
        _check_count(len(first), where)
        spelled = as_strings(block.columns[column.name].gather(first))
        target = Target(column, y.astype(np.int64), [text.strip() for text in spelled])
    else:
        target = Target(column, values, [])
        _report_far_values(block, column.name, values, notify)
    if target.y.min() == target.y.max():
        only = (
            f"one class, {target.classes[0]!r}" if target.classes else f"one value, {target.y[0]}"
        )
        raise InputError(
            f"{where} has only {only}, so there is nothing to learn. "
            "Add rows with others, or name another column with --target."
        )
    return target


def may_hold_wild_values(target: Typed, options: TableOptions) -> bool:
    """Not if they are classes, nor if the user has vouched for them with --type."""
    if not target.column.is_number or target.column.name in options.types:
        return False
    if options.task or options.expects_number:
        return options.task != "classification"
    values = np.asarray(target.values)
    counts = _counts_of_few(values[np.isfinite(values)])
    return not counts or min(counts.values()) == 1


def tame_rows(block: Block, target: Typed, notify: Notify) -> np.ndarray:
    """All but those like 999999 for "unknown", which the mean and every prediction would follow."""
    values, name = np.asarray(target.values), target.column.name
    is_wild = np.isfinite(values)
    is_wild[is_wild.copy()] = _are_wild(values[is_wild])
    if len(rows := np.flatnonzero(is_wild)):
        notify(
            f"Left out {count(len(rows), 'row')} where the target {name!r} holds "
            f"{block.quote(name, rows)}, very far from its other values, which would spoil "
            f"every prediction. If that is real, pass {type_option(name, 'number')} to keep it."
        )
    return ~is_wild


def _are_wild(values: np.ndarray) -> np.ndarray:
    """Beyond a jump in the distances from the median that the tail below it cannot explain.

    In a Pareto tail the logarithm of such a jump is exponential, with a mean that Hill's
    estimator gives. So claims and prices, whose tails are heavy, need a far larger jump.
    """
    distances = np.abs(values / 4 - np.median(values / 4)) if len(values) else values
    few, most = max(2, len(values) // 500), max(3, len(values) // 20)
    logs = np.log(np.sort(distances[distances > 0])[::-1][: most + _TAIL + 1])
    n_tail = min(_TAIL, max(5, len(values) // 3))  # values near the median are no part of a tail
    jumps = -np.diff(logs[: most + 1])
    for at in np.flatnonzero(jumps > np.log(_JUMP_OF_FEW))[::-1]:
        tail, is_far = logs[at + 1 : at + 2 + n_tail], distances > np.exp(logs[at] - jumps[at] / 2)
        is_code = jumps[at] > np.log(_JUMP_OF_CODE) and len(np.unique(values[is_far])) == 1
        if (n := len(tail) - 1) < 5 or (at >= few and not is_code):
            continue
        if jumps[at] > (tail[:-1] - tail[-1]).mean() * n * (_CHANCE ** (-1 / n) - 1):
            return np.asarray(is_far)
    return np.zeros(len(values), bool)


def _report_far_values(block: Block, name: str, values: np.ndarray, notify: Notify) -> None:
    low, middle, high = np.quantile(values / 4, [0.05, 0.5, 0.95])  # quarters cannot overflow
    distances = np.abs(values / 4 - middle)
    if low < high and len(far := np.flatnonzero(distances / _FAR > high - low)):
        notify(
            f"The target {name!r} holds {block.quote(name, far)}, very far from its other values, "
            "which can spoil every prediction. Blank such cells if they are mistakes."
        )


def _counts_of_few(values: np.ndarray) -> dict[float, int]:
    """The rows of each value, if these are a few whole numbers."""
    if len(np.unique(values[:1000])) > FEW_VALUES or (values != np.floor(values)).any():
        return {}
    distinct, counts = np.unique(values, return_counts=True)
    return dict(zip(distinct, counts, strict=True)) if len(distinct) <= FEW_VALUES else {}


def _are_classes(block: Block, typed: Typed, notify: Notify) -> bool:
    column = typed.column
    if block.declared.get(column.name) == "category":
        return True
    if not (by_value := _counts_of_few(np.asarray(typed.values))):
        return False
    distinct, counts = np.array(list(by_value)), np.array(list(by_value.values()))
    if counts.min() == 1:
        notify(
            f"The target {column.name!r} counts as a number, since {distinct[counts.argmin()]:.0f} "
            "occurs only once. For classes, pass --task classification."
        )
        return False
    # A count starts low and thins out at the top, which labels seldom do.
    if len(distinct) > 3 and distinct[0] in (0, 1) and 2 * counts[-2:].sum() < counts.max():
        notify(
            f"The target {column.name!r} is read as {len(distinct)} classes. "
            "If it is a count, pass --task regression."
        )
    return True


def _word_classes(words: Words, column: Column, where: str, notify: Notify) -> Target:
    _check_count(len(words.levels), where)
    if len(words.levels) == len(words):
        raise InputError(f"{where} differs in every row. Name another column with --target.")
    spelled = words.as_spelled()
    order = np.argsort([fold(label, column.keeps_case) for label in spelled])
    classes = [spelled[position] for position in order]
    for label in filter(is_missing, classes):
        notify(
            f"{label!r} in the target counts as a class. Blank such cells to leave their rows out."
        )
    y = np.argsort(order)[words.codes].astype(np.int64)
    return Target(column, y, classes)


def _check_count(n_classes: int, where: str) -> None:
    if n_classes > limits.MAX_CLASSES:
        raise InputError(
            f"{where} has {n_classes:,} classes, and the limit is {limits.MAX_CLASSES:,}. "
            "Merge rare classes, name another column with --target, or pass --task regression."
        )


def class_positions(classes: Sequence[str], labels: Sequence[str], keeps_case: bool) -> np.ndarray:
    """Where each label stands among the classes, or -1."""
    known = {fold(label, keeps_case): i for i, label in enumerate(classes)}
    says_yes_or_no = {BOOLEANS.get(label) for label in known if not is_missing(label)} == {
        "true",
        "false",
    }
    for label, i in list(known.items()):
        meaning = BOOLEANS.get(label) if says_yes_or_no else None
        synonyms = [word for word in BOOLEANS if BOOLEANS[word] == meaning]
        for alias in (*number_aliases(label), *synonyms):
            known.setdefault(alias, i)
    return np.array([known.get(fold(label, keeps_case), -1) for label in labels], np.int64)


def choose_positive(target: Target, wanted: str | None) -> int | None:
    """Of two classes, the one that says yes, or else the rarer."""
    classes = target.classes
    if wanted is not None:
        if not classes:
            raise InputError(
                f"--positive needs classes, but {target.column.name!r} is a number. "
                "Leave it out, or pass --task classification."
            )
        [position] = class_positions(classes, [str(wanted)], target.column.keeps_case)
        if position < 0:
            raise InputError(f"--positive {wanted!r} is no class. {suggest(str(wanted), classes)}")
        return int(position)
    if len(classes) != 2:
        return None
    for i, label in enumerate(map(fold, classes)):
        other = fold(classes[1 - i])
        if label in _POSITIVE_WORDS or (
            BOOLEANS.get(label) == "true" and (BOOLEANS.get(other) or other == "-1")
        ):
            return i
    return int(2 * target.y.sum() <= len(target.y))
