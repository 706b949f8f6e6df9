"""Search spaces from their YAML files, validated, with their includes resolved."""

import itertools
import typing
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError

import automl_elm
from automl_elm.elm.heads.targets import TRANSFORMS
from automl_elm.elm.layers.kernels import POWERS
from automl_elm.elm.layers.maps import ACTIVATIONS, MAPS
from automl_elm.elm.methods import METHODS
from automl_elm.elm.presets import PRESETS
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.settings import FIELD_WORDS, number_fault
from automl_elm.errors import InputError, Notify, suggest
from automl_elm.search.problem import VIEWS
from automl_elm.search.space.definition import (
    FAMILIES,
    PARAM_TYPES,
    Entry,
    Range,
    Space,
    Start,
)
from automl_elm.search.space.samplers import SAMPLERS
from automl_elm.search.space.spec import OUTSIDE_RECIPE

FORMAT_VERSION = 1

_WORDS: dict[str, Iterable[str]] = {
    "solver": METHODS,
    "map": MAPS,
    "activation": [*ACTIVATIONS, *POWERS],
    "centres": ("rows", "synthetic"),
    "target": TRANSFORMS,
    "metric": ("none", "diagonal", "full"),
    **FIELD_WORDS,
    "encoding": [*VIEWS, *(f"{a}+{b}" for at, a in enumerate(VIEWS) for b in VIEWS[at + 1 :])],
}

Task = Literal["classification", "regression"]


class _Entry(BaseModel, extra="forbid", frozen=True):
    family: str | None = None
    preset: str | None = None
    tasks: list[Task] = ["classification", "regression"]
    sampler: str = "tpe"
    params: dict[str, Any] = {}
    sweep: dict[str, list[float]] = {}
    without_stored_rows: dict[str, Any] = {}


class _File(BaseModel, extra="forbid", frozen=True):
    format_version: int = FORMAT_VERSION
    include: list[str] = []
    only: list[str] | None = None
    models: dict[str, _Entry] = {}
    starts: list[dict[str, Any]] = []


def built_in_spaces() -> dict[str, Path]:
    package = Path(automl_elm.__file__).parent
    in_wheel = package / "search_spaces"
    folder = in_wheel if in_wheel.is_dir() else package.parent / "search_spaces"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_space(
    name: str, notify: Notify = lambda _: None, folder: Path = Path(), within: tuple[Path, ...] = ()
) -> Space:
    """A built-in space by its name, or a file. Values that would have no effect get a notice."""
    path = built_in_spaces().get(name, folder / name)
    if not path.is_file():
        raise InputError(f"No search space or file {name!r}. {suggest(name, built_in_spaces())}")
    if path.resolve() in within:
        raise InputError(f"Search space {path} includes itself. Remove it from `include`.")
    file = _read(path)
    within = (*within, path.resolve())
    included = [load_space(each, notify, path.parent, within) for each in file.include]
    entries = {name: entry for space in included for name, entry in space.entries.items()}
    for key, each in file.models.items():
        entries[key] = _entry(each, f"{path}: models.{key}", notify)
    starts = [
        _start(start, entries, f"{path}: starts.{at}", notify)
        for at, start in enumerate(file.starts)
    ]
    starts += [start for space in included for start in space.starts]
    for wanted in file.only or []:
        _known(wanted, entries, f"{path}: only")
    if not entries:
        raise InputError(f"Search space {path} has no models. Add `models` or `include`.")
    return Space(entries, tuple(starts)).where(lambda key, _: key in (file.only or entries))


def _read(path: Path) -> _File:
    try:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(path.read_bytes())
        root = loader.get_single_node()
        _refuse_repeated_keys(root, path)
        content = (root and loader.construct_document(root)) or {}
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}. Upgrade automl-elm to read it.")
        return _File.model_validate(content)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Search space {path} cannot be read as YAML: {error}") from None
    except ValidationError as error:
        raise _explained(error, f"{path}:") from None


def _refuse_repeated_keys(root: yaml.Node | None, path: Path) -> None:
    """PyYAML keeps the last. Checked before `<<` is merged, whose keys may be overridden."""
    waiting, seen = [root], set()
    while waiting:
        if (node := waiting.pop()) in seen:  # an alias
            continue
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            names = set()
            for key, value in node.value:
                waiting.append(value)
                if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
                    continue
                if key.value in names:
                    raise InputError(
                        f"Search space {path}, line {key.start_mark.line + 1}: "
                        f"{key.value!r} is given twice. Rename or remove one."
                    )
                names.add(key.value)


def _explained(error: ValidationError, place: str) -> InputError:
    first = error.errors()[0]
    inside = ".".join(map(str, first["loc"]))
    where = f"{place} {inside}".strip()
    return InputError(f"Search space {where}: {first['msg']}. See docs/search-spaces.md.")


def _known(word: Any, words: Iterable[str], place: str) -> str:
    if not isinstance(word, str) or word not in words:
        raise InputError(f"Search space {place}: {word!r} is unknown. {suggest(str(word), words)}")
    return word


def _entry(given: _Entry, place: str, notify: Notify) -> Entry:
    preset = PRESETS[_known(given.preset, PRESETS, f"{place}.preset")] if given.preset else None
    family = _known(given.family or (preset.family if preset else ""), FAMILIES, f"{place}.family")
    params = {
        name: _choices(name, choices, f"{place}.params.{name}")
        for name, choices in {**(preset.params if preset else {}), **given.params}.items()
    }
    solvers = typing.cast(list[str], params.get("solver", ["ridge"]))
    methods = [METHODS[solver] for solver in solvers]
    for name in given.params:
        readers = [solver for solver, method in METHODS.items() if name in method.own_params]
        if readers and set(solvers).isdisjoint(readers):
            notify(
                f"Search space {place}.params.{name} has no effect: it needs "
                f"`solver: {readers[0]}`. Set that, or remove it."
            )
    _check_activations(params, place)
    for name, multiples in given.sweep.items():
        if not all(name in method.sweeps for method in methods):
            raise InputError(
                f"Search space {place}.sweep: its solver cannot sweep {name!r}. Remove it."
            )
        if not multiples or not all(0 < multiple < float("inf") for multiple in multiples):
            raise InputError(
                f"Search space {place}.sweep.{name}: give a list of multiples above 0."
            )
    limits = [method.tasks for method in methods] + ([preset.tasks] if preset else [])
    tasks = tuple(task for task in given.tasks if all(task in allowed for allowed in limits))
    sampler = _known(given.sampler, SAMPLERS, f"{place}.sampler")
    instead = {
        name: _choices(name, choices, f"{place}.without_stored_rows.{name}")
        for name, choices in given.without_stored_rows.items()
    }
    _check_activations(params | instead, place)
    return Entry(family, tasks, sampler, params, given.sweep, instead)


def _check_activations(params: dict[str, Any], place: str) -> None:
    """A kernel and an additive node take different words."""
    solvers, maps, activations = (
        params.get(name, [getattr(Recipe, name)]) for name in ("solver", "map", "activation")
    )
    for solver, kind, activation in itertools.product(solvers, maps, activations):
        if solver == "kernel" or kind in ("reduced", "nystrom"):
            _known(activation, POWERS, f"{place}.params.activation, for a kernel")
        elif kind == "additive" and solver not in ("grown", "complex"):
            _known(activation, ACTIVATIONS, f"{place}.params.activation, for additive nodes")


def _choices(name: str, given: Any, place: str) -> list[Any] | Range:
    if not isinstance(given, dict):
        values = given if isinstance(given, list) else [given]
        if not values:
            raise InputError(f"Search space {place}: the list is empty. Give at least one value.")
        return [_value(name, value, place) for value in values]
    try:
        span = Range.model_validate(given)
    except ValidationError as error:
        raise _explained(error, place) from None
    _value(name, span.low, place), _value(name, span.high, place)
    return span


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _value(name: str, given: Any, place: str) -> Any:
    try:
        value = _adapter(PARAM_TYPES[_known(name, PARAM_TYPES, place)]).validate_python(given)
    except ValidationError as error:
        raise _explained(error, place) from None
    if fault := number_fault(name, value):
        raise InputError(f"Search space {place}: {value} {fault}.")
    return _known(value, _WORDS[name], place) if name in _WORDS else value


def _start(given: dict[str, Any], entries: dict[str, Entry], place: str, notify: Notify) -> Start:
    params = {k: _value(k, v, f"{place}.{k}") for k, v in given.items() if k != "model"}
    model = _known(given.get("model", ""), entries, f"{place}.model")
    for name, value in params.items():
        choices = entries[model].params.get(name, [getattr(Recipe, name, OUTSIDE_RECIPE.get(name))])
        is_allowed = (
            choices.low <= value <= choices.high if isinstance(choices, Range) else value in choices
        )
        if not is_allowed and name != "rows":  # any start may cap its rows
            notify(
                f"Search space {place}.{name}: {value!r} is not tried, since the params of "
                f"{model!r} do not allow it. Add it there, or remove it."
            )
    return Start(model, params)
