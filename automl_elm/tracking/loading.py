"""A model from a file or from the registry."""

import os
from typing import TYPE_CHECKING, NamedTuple

from automl_elm.tracking.names import is_address, parse_address

if TYPE_CHECKING:
    from automl_elm.runtime.model import Model


class Version(NamedTuple):
    name: str
    version: int

    def __str__(self) -> str:
        return f"models:/{self.name}/{self.version}"


def load(model: str | os.PathLike[str]) -> "Model":
    """Open an .onnx file, or models:/NAME@ALIAS, models:/NAME/3 or models:/NAME/latest."""
    from automl_elm.runtime.model import Model

    if not is_address(model):
        return Model.open(model)
    return Model(fetch(*resolve(str(model))), str(model))


def resolve(address: str) -> Version:
    """The version that an address points at now. Cheap enough to poll."""
    from automl_elm.tracking.lookup import ask

    name, which = parse_address(address)
    return Version(name, ask(lambda registry: registry.number(name, which)))


def fetch(name: str, version: int) -> bytes:
    """A version's ONNX file."""
    from automl_elm.tracking.lookup import ask

    return ask(lambda registry: registry.content(name, version))
