"""Where a new model's file goes, and in what order it is written and registered."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from automl_elm.files import check_output, is_stream, unused_path, write_beside_others, write_bytes

Out = str | os.PathLike[str] | None


def check_delivery(out: Out, inputs: Iterable[object]) -> Path:
    """Refuse a bad place before any work. Returns a path in the folder that will be written to."""
    if out:
        check_output(Path(out), inputs)
        if not is_stream(Path(out)):
            return Path(out)
    here = unused_path(Path("model.onnx"))
    check_output(here)
    return here


def deliver(
    content: bytes, name: str, out: Out, register: Callable[[], int | None]
) -> tuple[Path, int | None]:
    """The file that was written, and the version that `register` gave."""
    if out:  # first, so that a file that cannot be written is not registered
        check_output(Path(out))  # the store may have been created there meanwhile
        return write_bytes(Path(out), content), register()
    version = register()
    ending = f"v{version}" if version else "unregistered"
    return write_beside_others(Path(f"{name}-{ending}.onnx"), content), version
