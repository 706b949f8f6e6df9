"""Names for a shell to complete. Their homes are imported only on Tab, to keep `--help` fast."""

from collections.abc import Iterable
from typing import Any

import click


def metrics(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    from automl_elm.metrics import METRICS

    return _starting(METRICS, typed)


def families(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    from automl_elm.search.space.definition import FAMILIES

    return _starting(FAMILIES, typed)


def spaces(context: click.Context, option: click.Parameter, typed: str) -> list[Any]:
    """Built-in names, or else files: bash cannot offer both at once."""
    from automl_elm.search.space.loading import built_in_spaces

    names = _starting(built_in_spaces(), typed)
    return names or option.type.shell_complete(context, option, typed)


def _starting(names: Iterable[str], typed: str) -> list[str]:
    return [name for name in names if name.startswith(typed)]
