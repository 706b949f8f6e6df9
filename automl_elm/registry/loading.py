"""A model from a file or from the registry."""

import os
from typing import TYPE_CHECKING, NamedTuple

from automl_elm.errors import InputError
from automl_elm.registry.names import check_prefix, is_address, parse_address

if TYPE_CHECKING:
    from automl_elm.runtime.model import Model


class Version(NamedTuple):
    name: str
    version: int

    def open(self, content: bytes) -> Model:
        """This version's file as a model. If it is damaged, the message names the version."""
        from automl_elm.runtime.model import Model

        try:
            return Model(content)
        except InputError as error:
            raise InputError(f"{self.name} version {self.version}: {error}") from error


def load(model: str | os.PathLike[str]) -> Model:
    """Open an .onnx file, or models:/NAME@ALIAS, models:/NAME/3 or models:/NAME/latest."""
    from automl_elm.runtime.model import Model

    if not is_address(model):
        check_prefix(model)
        return Model(model)
    version = resolve(str(model))
    return version.open(fetch(*version))


def resolve(address: str) -> Version:
    """The version that an address points at now. Cheap enough to poll."""
    return find(*parse_address(address))


def find(name: str, which: str) -> Version:
    """`which` is a number, an alias or `latest`."""
    from automl_elm.registry.lookup import ask

    return Version(name, ask(lambda registry: registry.number(name, which)))


def fetch(name: str, version: int) -> bytes:
    """A version's ONNX file."""
    from automl_elm.registry.lookup import ask

    return ask(lambda registry: registry.content(name, version))
