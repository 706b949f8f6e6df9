"""The column types. Each module here is one, under its own name, and defines `TYPE`."""

import importlib
import pkgutil
from functools import cache
from typing import TYPE_CHECKING

from automl_elm.errors import InputError

if TYPE_CHECKING:
    from automl_elm.table.column_type import ColumnType


def type_names() -> list[str]:
    """Found without importing the types, which `--help` has no time for."""
    return [module.name for module in pkgutil.iter_modules(__path__)]


@cache
def type_named(name: str) -> ColumnType:
    if name not in type_names():
        raise InputError(f"The column type {name!r} is unknown here. Upgrade automl-elm.")
    column_type: ColumnType = importlib.import_module(f"{__name__}.{name}").TYPE
    return column_type
