"""Moves the alias @champion forward with care, and back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from automl_elm.errors import InputError
from automl_elm.registry.catalogue import Catalogue
from automl_elm.registry.comparison import Comparison, breaking_changes
from automl_elm.registry.names import CHALLENGER, CHAMPION, NoSuchVersion
from automl_elm.runtime.model import Model

_MOST_REASONS = 8


@dataclass(frozen=True)
class Change:
    name: str
    champion: int
    previous: int | None
    comparison: Comparison | None = None


def promote(
    catalogue: Catalogue,
    name: str,
    which: str,
    compare: Callable[[Mapping[int, Model]], Comparison] | None,
    force: bool,
) -> Change:
    """Make a version the champion. Even `force` promotes no version that does not load."""
    number = _candidate(catalogue, name, which)
    champion = catalogue.aliases(name).get(CHAMPION)
    if number == champion:
        return Change(name, number, champion)
    candidate = catalogue.model(name, number)
    comparison = None
    if champion is None:
        comparison = compare and compare({number: candidate})  # it must at least score the rows
    else:
        if compare or not force:
            models = {champion: catalogue.model(name, champion), number: candidate}
            if not force:
                _refuse_breaking(name, models)
            comparison = compare and compare(models)
            if comparison and not force:
                _refuse_worse(name, comparison)
        if catalogue.aliases(name).get(CHAMPION) != champion:
            raise InputError(f"The champion of {name} changed meanwhile. Run this again.")
        # The history comes first: if we die in between, `rollback` skips the reigning version.
        catalogue.set_former_champions(name, [*catalogue.former_champions(name), champion])
    catalogue.set_champion(name, number)
    return Change(name, number, champion, comparison)


def rollback(catalogue: Catalogue, name: str) -> Change:
    """Restore the champion before this one. Done again, it goes further back."""
    champion = catalogue.aliases(name).get(CHAMPION)
    existing = {version["version"] for version in catalogue.versions(name)}
    former = catalogue.former_champions(name)
    while former and (former[-1] == champion or former[-1] not in existing):
        former.pop()
    if not former:
        raise InputError(
            f"{name} has no earlier champion to go back to. "
            f"Choose a version with `automl-elm models promote {name} VERSION`."
        )
    catalogue.model(name, former[-1])
    catalogue.set_champion(name, former[-1])
    catalogue.set_former_champions(name, former[:-1])
    return Change(name, former[-1], champion)


def _candidate(catalogue: Catalogue, name: str, which: str) -> int:
    """No other version stands in for the challenger: it may be one that was rolled back."""
    try:
        return catalogue.number(name, which)
    except NoSuchVersion:
        newest = catalogue.number(name, "latest")
        if which != CHALLENGER or newest == catalogue.aliases(name).get(CHAMPION):
            raise
        raise InputError(
            f"{name} has no @challenger, as after a rollback. To promote its newest version all "
            f"the same, run `automl-elm models promote {name} {newest}`."
        ) from None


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


def _refuse_worse(name: str, comparison: Comparison) -> None:
    old, new = comparison.versions
    if new.verdict == "worse" and new.difference_interval:
        low, high = new.difference_interval
        raise InputError(
            f"Version {new.version} of {name} is clearly worse than the champion, version "
            f"{old.version}: {comparison.metric} {new.score:.4g} against {old.score:.4g} on "
            f"{comparison.n_rows} rows (95% interval of the difference: {low:+.3g} to "
            f"{high:+.3g}). To promote it all the same, add --force."
        )
