"""Names of registered models, and the addresses that point at their versions."""

import os
import re
import shlex

from automl_elm.errors import InputError
from automl_elm.tracking.location import slug

model_name = slug  # it is part of a file's name too, so narrower than MLflow allows

_ADDRESS = re.compile(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>[\w-]+)|/(?P<number>\d{1,9}|latest))")


def check_model_name(name: str) -> None:
    if name != model_name(name):
        raise InputError(
            f"--name {name!r} cannot name a model. Use letters and digits, with _ . - between "
            f"them, such as {model_name(name)!r}."
        )


def is_address(model: object) -> bool:
    return isinstance(model, str) and model.startswith("models:")


def check_prefix(model: str | os.PathLike[str]) -> None:
    """Refuse `name@champion` or `name/3` that is no file, with the address that was meant."""
    address = f"models:/{model}"
    if _ADDRESS.fullmatch(address) and not os.path.lexists(model):
        raise InputError(
            f"There is no file {model}. For a registered model, write {shlex.quote(address)}"
        )


def parse_address(address: str) -> tuple[str, str]:
    """The name, and which version: digits, `latest` or an alias."""
    found = _ADDRESS.fullmatch(address)
    if not found:
        raise InputError(
            f"{address!r} is not the address of a model version. "
            "Write models:/NAME@champion, models:/NAME/3 or models:/NAME/latest."
        )
    return found["name"], found["alias"] or found["number"]


def name_and_version(model: str, version: str | None, default: str) -> tuple[str, str]:
    """From `NAME` and a version beside it, or from `NAME@ALIAS`, `NAME/3` or an address."""
    name = model.removeprefix("models:/")
    if not re.search("[@/]", name):
        return name, (version or default).removeprefix("@")
    if version:
        raise InputError(f"{model!r} names a version already. Leave out {version!r}.")
    return parse_address(f"models:/{name}")
