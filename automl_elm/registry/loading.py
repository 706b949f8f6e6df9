"""A model from a file or from the registry."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from automl_elm.errors import InputError
from automl_elm.registry.names import check_prefix, is_address, parse_address

if TYPE_CHECKING:
    from automl_elm.runtime.model import Model


@dataclass(frozen=True)
class Version:
    name: str
    version: int
    created: int  # tells it from the same number of a model that was deleted and created again

    def content(self) -> bytes:
        """Its ONNX file."""
        return ask_registry("content", self.name, self.version)

    def model(self) -> Model:
        from automl_elm.runtime.model import Model

        content = self.content()
        try:
            return Model(content)
        except InputError as error:
            raise InputError(f"{self.name} version {self.version}: {error}") from error


def load(model: str | os.PathLike[str]) -> Model:
    """Open a model, to predict with it or to evaluate it.

    Parameters
    ----------
    model : str or path-like
        An ``.onnx`` file that `tune` or `update` wrote, or the address of a registered version:
        ``models:/NAME@ALIAS``, ``models:/NAME/3`` or ``models:/NAME/latest``. The registry is
        that of ``MLFLOW_REGISTRY_URI`` or ``MLFLOW_TRACKING_URI``, or else ``./mlflow.db``.

    Returns
    -------
    Model
        It holds the whole file, and does not change when an alias moves.

    Raises
    ------
    InputError
        If there is no such file or version, or it is damaged.
    """
    if is_address(model):
        return resolve(str(model)).model()
    from automl_elm.runtime.model import Model

    check_prefix(model)
    return Model(model)


def resolve(address: str) -> Version:
    """The version that an address points at now. Cheap enough to poll."""
    return find(*parse_address(address))


def find(name: str, which: str | int) -> Version:
    """`which` is a number, an alias or `latest`."""
    return Version(name, *ask_registry("find", name, str(which)))


def ask_registry(method: str, *arguments: Any) -> Any:
    """Call a method of `Catalogue` for the current store."""
    from automl_elm.tracking.helper import ask

    return ask("automl_elm.registry.catalogue:answer", method, *arguments)
