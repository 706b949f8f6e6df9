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
from automl_elm.elm.layers.activations import ACTIVATIONS
from automl_elm.elm.layers.kernels import POWERS
from automl_elm.elm.parameters import parameters_of
from automl_elm.elm.presets import PRESETS
from automl_elm.elm.recipe import DEFAULTS, Recipe
from automl_elm.elm.solvers.table import SOLVERS
from automl_elm.errors import InputError, Notify, suggest
from automl_elm.search.space.definition import (
    FAMILIES,
    SPACE_PARAMETERS,
    Entry,
    Range,
    Space,
    Start,
)
from automl_elm.search.space.samplers import SAMPLERS

FORMAT_VERSION = 1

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
        loader = yaml.CSafeLoader(path.read_bytes())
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
    return InputError(f"Search space {where}: {first['msg']}. See docs/reference/search-spaces.md.")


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
    rows = [SOLVERS[solver] for solver in solvers]
    for name in given.params:
        readers = [solver for solver, row in SOLVERS.items() if name in parameters_of(row.params)]
        if readers and set(solvers).isdisjoint(readers):
            notify(
                f"Search space {place}.params.{name} has no effect: it needs "
                f"`solver: {readers[0]}`. Set that, or remove it."
            )
    _check_activations(params, place)
    for name, multiples in given.sweep.items():
        if not all(name in row.sweeps for row in rows):
            raise InputError(
                f"Search space {place}.sweep: its solver cannot sweep {name!r}. Remove it."
            )
        if not multiples or not all(0 < multiple < float("inf") for multiple in multiples):
            raise InputError(
                f"Search space {place}.sweep.{name}: give a list of multiples above 0."
            )
    limits = [row.tasks for row in rows] + ([preset.tasks] if preset else [])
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
        params.get(name, [DEFAULTS[name]]) for name in ("solver", "map", "activation")
    )
    for solver, kind, activation in itertools.product(solvers, maps, activations):
        if Recipe.of({"solver": solver, "map": kind}).has_kernel:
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
    parameter = SPACE_PARAMETERS[_known(name, SPACE_PARAMETERS, place)]
    try:
        value = _adapter(parameter.kind).validate_python(given)
    except ValidationError as error:
        raise _explained(error, place) from None
    if fault := parameter.fault(value):
        raise InputError(f"Search space {place}: {value!r} {fault}")
    return value


def _start(given: dict[str, Any], entries: dict[str, Entry], place: str, notify: Notify) -> Start:
    params = {k: _value(k, v, f"{place}.{k}") for k, v in given.items() if k != "model"}
    model = _known(given.get("model", ""), entries, f"{place}.model")
    for name, value in params.items():
        choices = entries[model].params.get(name, [SPACE_PARAMETERS[name].default])
        is_allowed = (
            choices.low <= value <= choices.high if isinstance(choices, Range) else value in choices
        )
        if not is_allowed and name != "rows":  # any start may cap its rows
            notify(
                f"Search space {place}.{name}: {value!r} is not tried, since the params of "
                f"{model!r} do not allow it. Add it there, or remove it."
            )
    return Start(model, params)
