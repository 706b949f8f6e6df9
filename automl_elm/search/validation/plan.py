"""The validation plan: the one set of rows on which all trials are scored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl_elm.errors import InputError
from automl_elm.search.problem import Problem

_PARTS = 4


@dataclass(frozen=True)
class Fold:
    train: np.ndarray  # ordered so that any prefix is a fair sample
    valid: np.ndarray


@dataclass(frozen=True)
class Plan:
    folds: tuple[Fold, ...]
    everything: np.ndarray  # the rows of the final fit, in the same order as `Fold.train`
    groups: np.ndarray  # for each row; a group is never split, and is resampled whole
    looks_ahead: bool = False  # folds train on earlier rows only, not on all the others

    @cached_property
    def scored(self) -> np.ndarray:
        """The validation rows, fold after fold. Out-of-fold predictions come in this order."""
        return np.concatenate([fold.valid for fold in self.folds])

    @cached_property
    def parts(self) -> np.ndarray:
        """Each scored row's part. What is fitted to predictions is scored on the other parts."""
        groups = np.unique(self.groups[self.scored], return_inverse=True)[1]
        return np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _PARTS

    def describe(self) -> str:
        n_folds, n_rows = len(self.folds), len(self.scored)
        kind = "later rows" if self.looks_ahead else "rows"
        return f"{n_rows:,} held-out {kind}" + (f" in {n_folds} folds" if n_folds > 1 else "")


def make_plan(
    problem: Problem,
    seconds: float,
    seed: int,
    groups: np.ndarray | None = None,
    order: np.ndarray | None = None,
) -> Plan:
    """More time buys more folds and more scored rows."""
    n, random = len(problem), np.random.default_rng(seed)
    groups = np.unique(copies(problem) if groups is None else groups, return_inverse=True)[1]
    if groups.max() < 2:
        raise InputError(
            f"The table has only {groups.max() + 1} distinct rows or groups, and validation "
            "needs at least 3. Add rows, or leave out --group."
        )
    n_wanted = int(np.clip(300 * seconds, 2000, 16_000))
    if problem.weighs_rare_classes:  # they need some rows to be scored on
        most = min(50_000, 400_000 // problem.n_classes)
        n_wanted = max(n_wanted, min(most, 30 * n // max(1, int(np.bincount(problem.y).min()))))
    everything = _stratified_order(problem, random)
    if order is not None:
        folds = _later_folds(everything, order, groups, n_wanted)
        return Plan(folds, everything, groups, looks_ahead=True)
    n_folds = 5 if seconds <= 30 or n > 2000 else 8
    n_folds = min(max(n_folds, round(n / n_wanted)), int(groups.max()) + 1)
    fold_of = _deal(problem, groups, n_folds, random)[everything]
    n_scored = int(np.clip(round(n_wanted * n_folds / n), 1, n_folds))
    if groups.max() < 100:  # few groups make a noisy score, so all of them count
        n_scored = max(n_scored, min(n_folds, 5))
    folds = tuple(Fold(everything[fold_of != k], everything[fold_of == k]) for k in range(n_scored))
    return Plan(folds, everything, groups)


def copies(problem: Problem) -> np.ndarray:
    """A group for each row, shared by rows that are copies of one another.

    Where columns have so few values that equal rows arise by chance, they are not copies: new
    data will repeat them too. Chance is worked out as if the columns were independent.
    """
    n, names = len(problem), problem.block_names("z", level_means=True)
    columns = [column for name in names for column in problem.blocks[name].T]
    key = np.zeros(n, np.uint64)
    for column in columns:
        key = (key ^ (key >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + column.view(
            np.uint32
        )
    _, first, group = np.unique(key, return_index=True, return_inverse=True)
    if len(first) == n or _is_recurring(problem.y, first, group):
        return np.arange(n)
    log_chance = np.zeros(n)
    for column in _independent_columns(problem):
        _, value, counts = np.unique(column, return_inverse=True, return_counts=True)
        log_chance += np.log(counts / n)[value]
    return np.where(log_chance + np.log(n) < np.log(0.1), first[group], np.arange(n))


def _is_recurring(y: np.ndarray, first: np.ndarray, group: np.ndarray) -> bool:
    """Whether equal rows are things that come up again, such as a city with its coordinates.

    Their targets then differ, or they make up nearly the whole table. Each set of equal rows has
    one vote, so that a heap of blank rows cannot decide.
    """
    sizes = np.bincount(group)
    differing = len(np.unique(group[y != y[first[group]]])) / np.count_nonzero(sizes > 1)
    return bool(differing > (0.2 if sizes.mean() < 3 else 0.05) or sizes.mean() > 21)


def _independent_columns(problem: Problem) -> list[np.ndarray]:
    """Numbers, and the flags taken as one column each, except that one-hot sets count once."""
    columns = list(problem.blocks["z"].T) if "z" in problem.blocks else []
    codes = list(problem.blocks["codes"].T) if "codes" in problem.blocks else []
    sample = slice(None, None, len(problem) // 2000 + 1)
    for flag in problem.blocks["flags"].T if "flags" in problem.blocks else []:
        is_set = flag[sample] > 0
        owners = (code[sample] for code in codes if is_set.any())
        if not any(np.array_equal(is_set, code == code[is_set.argmax()]) for code in owners):
            columns.append(flag)
    return columns + codes


def _stratified_order(problem: Problem, random: np.random.Generator) -> np.ndarray:
    """All rows, shuffled so that every prefix has each class in its share, and at least once."""
    shuffled = random.permutation(len(problem))
    if not problem.n_classes:
        return shuffled
    by_class = shuffled[problem.y[shuffled].argsort(kind="stable")]
    labels, counts = problem.y[by_class], np.bincount(problem.y)
    rank = np.arange(len(problem)) - (counts.cumsum() - counts)[labels]
    # Strict turns would show only one class to whatever samples every second row.
    places = (rank + (rank > 0) * random.random(len(rank))) / counts[labels]
    return by_class[places.argsort(kind="stable")]


def _deal(
    problem: Problem, groups: np.ndarray, n_folds: int, random: np.random.Generator
) -> np.ndarray:
    """Each row's fold. Groups are dealt like cards: class by class, the large ones first."""
    _, first, sizes = np.unique(groups, return_index=True, return_counts=True)
    strata = problem.y[first] if problem.n_classes else np.zeros(len(first))
    fold_of = np.empty(len(first), np.intp)
    fold_of[np.lexsort([random.random(len(first)), -sizes, strata])] = (
        np.arange(len(first)) % n_folds
    )
    return fold_of[groups]


def _later_folds(
    everything: np.ndarray, order: np.ndarray, groups: np.ndarray, n_wanted: int
) -> tuple[Fold, ...]:
    """Up to three windows at the end of the table, each predicted from the rows before it."""
    order, groups, n = order[everything], groups[everything], len(everything)
    size = max(1, min(n // 8, n_wanted))
    n_windows = int(np.clip(round(n_wanted / size), 1, 3))
    ascending = np.sort(order)
    starts = np.unique(ascending[n - size * np.arange(1, n_windows + 1)])
    folds = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        valid = (order >= start) & (order < end)
        train = (order < start) & ~np.isin(groups, groups[valid])
        if train.sum() >= 2:
            folds.append(Fold(everything[train], everything[valid]))
    if not folds:
        raise InputError(
            "--order-by leaves no earlier rows to train on: its values hardly differ, or every "
            "group reaches into the latest rows. Choose another column, or leave out --group."
        )
    return tuple(folds)
