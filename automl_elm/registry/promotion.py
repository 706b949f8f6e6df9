"""Moves the alias @champion forward through a gate, and back."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from automl_elm.errors import InputError
from automl_elm.metrics import METRICS
from automl_elm.registry.comparison import FEWEST_ROWS, Comparison
from automl_elm.registry.compatibility import breaking_changes
from automl_elm.registry.loading import ask_registry, find
from automl_elm.runtime.model import Model
from automl_elm.tracking.tags import CHALLENGER, CHAMPION

_MOST_REASONS = 8
_FORCE = "To promote it all the same, add --force."


@dataclass(frozen=True)
class Change:
    name: str
    champion: int
    previous: int | None
    comparison: Comparison | None = None


def promote(
    name: str,
    which: str,
    compare: Callable[[Mapping[int, Model]], Comparison] | None,
    margin: float | None,
    force: bool,
) -> Change:
    """Make a version the champion. Even `force` promotes no version that does not load."""
    aliases = ask_registry("aliases", name)
    champion = aliases.get(CHAMPION)
    # No other version stands in for the challenger: it may be one that was rolled back.
    if which == CHALLENGER not in aliases and (newest := find(name, "latest").version) != champion:
        raise InputError(
            f"{name} has no @challenger, as after a rollback. To promote its newest version all "
            f"the same, run `automl-elm models promote {shlex.quote(name)} {newest}`."
        )
    candidate = find(name, which)
    number = candidate.version
    if number == champion:
        return Change(name, number, champion)
    models = {number: candidate.model()}
    if champion and (compare or not force):
        models = {champion: find(name, champion).model()} | models
        if not force:
            _refuse_breaking(name, models)
    comparison = compare(models) if compare else None
    if comparison and not force:
        _refuse_trained_on(name, comparison)
        _refuse_unproven(name, comparison, margin)
    if _champion(name) != champion:
        raise InputError(f"The champion of {name} changed meanwhile. Run this again.")
    if champion:  # the history comes first: if we die in between, `rollback` skips the champion
        former = ask_registry("former_champions", name)
        ask_registry("set_former_champions", name, [*former, champion])
    ask_registry("set_champion", name, number)
    return Change(name, number, champion, comparison)


def rollback(name: str) -> Change:
    """Restore the champion before this one. Done again, it goes further back."""
    champion = _champion(name)
    existing = {version["version"] for version in ask_registry("versions", name)}
    former = ask_registry("former_champions", name)
    while former and (former[-1] == champion or former[-1] not in existing):
        former.pop()
    if not former:
        raise InputError(
            f"{name} has no earlier champion to go back to. "
            f"Choose a version with `automl-elm models promote {shlex.quote(name)} VERSION`."
        )
    find(name, former[-1]).model()  # it must still load
    ask_registry("set_champion", name, former[-1])
    ask_registry("set_former_champions", name, former[:-1])
    return Change(name, former[-1], champion)


def _champion(name: str) -> int | None:
    return ask_registry("aliases", name).get(CHAMPION)


def _refuse_breaking(name: str, models: Mapping[int, Model]) -> None:
    (champion, old), (number, new) = models.items()
    if changes := breaking_changes(old.info, new.info):
        reasons = "".join(f"\n  It {change}." for change in changes[:_MOST_REASONS])
        if len(changes) > _MOST_REASONS:
            reasons += f"\n  There are {len(changes) - _MOST_REASONS} more changes."
        raise InputError(
            f"Version {number} of {name} would break the callers of the champion, version "
            f"{champion}:{reasons}\nAdapt the callers, then promote it with --force."
        )


def _refuse_trained_on(name: str, comparison: Comparison) -> None:
    for each in reversed(comparison.versions):
        if share := each.trained_on_share:
            part = "" if share > 0.99 else f"about {max(share, 0.01):.0%} of "
            raise InputError(
                f"Version {each.version} of {name} was trained on {part}these rows, so its score "
                f"on them says nothing of new ones. Give --data rows that no version has seen. "
                f"To promote version {comparison.versions[-1].version} all the same, add --force."
            )


def _refuse_unproven(name: str, comparison: Comparison, margin: float | None) -> None:
    """Pass a version that is better, or that the whole interval puts within the margin."""
    *champion, new = comparison.versions
    if new.verdict == "better":
        return
    baseline = f"the champion, version {champion[0].version}" if champion else "a constant guess"
    if new.difference is None or new.difference_interval is None:
        raise InputError(
            f"These rows are too few to compare version {new.version} of {name} with {baseline}. "
            f"Give --data at least {FEWEST_ROWS} rows of like weight. {_FORCE}"
        )
    low, high = new.difference_interval
    worst = -low if METRICS[comparison.metric].higher_is_better else high
    if margin is not None and worst <= margin:
        return
    if margin is not None:
        finding, fix = f"may be more than {margin:g} worse than", ""
    elif new.verdict == "worse":
        finding, fix = "is clearly worse than", ""
    else:
        finding = "is not clearly better than"
        fix = "The verdict is unclear. Give more rows, or allow a loss with --margin. "
    raise InputError(
        f"Version {new.version} of {name} {finding} {baseline}: {comparison.metric} "
        f"{new.score:.4g} against {new.score - new.difference:.4g} on {comparison.n_rows} rows "
        f"(95% interval of the difference: {low:+.3g} to {high:+.3g}). {fix}{_FORCE}"
    )
