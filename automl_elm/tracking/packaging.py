"""An ONNX file as an MLflow model: the folder's files, its manifest and the version's tags.

`mlflow.onnx.log_model` would fail on string columns and on our outputs, and needs pandas loaded.
"""

import ast
import functools
import hashlib
import io
import json
import platform
import zipfile
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import onnx
import yaml

from automl_elm import __version__
from automl_elm.runtime.metadata import METADATA_KEY, ModelInfo
from automl_elm.table.words import number_aliases
from automl_elm.tracking import tags
from automl_elm.tracking.tags import MODEL_FILE

# All that the carried source imports, and onnx for MLflow's own `onnx` flavor.
REQUIREMENTS = (
    "fastexcel",
    "mlflow",
    "numpy",
    "onnx",
    "onnxruntime",
    "pandas",
    "polars",
    "psutil",
    "pyarrow",
)
_ROOT = Path(__file__).parents[2]
_ENTRY_MODULE = "automl_elm.tracking.pyfunc"  # every stored version's loader imports this name
_LOADER = b'''"""Loads the model with the installed automl-elm, or else with the copy here."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("automl_elm.zip")))

from automl_elm.tracking.pyfunc import load_pyfunc as _load_pyfunc
'''
_LONGEST_TAG = 5_000


def package(content: bytes, more_tags: Mapping[str, object]) -> dict[str, Any]:
    """The arguments of `Writer.register` that follow from the file."""
    model = onnx.load_from_string(content)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    info = ModelInfo.from_json(metadata[METADATA_KEY])
    facts = {
        "task": info.task,
        "target": info.target,
        "family": info.family,
        "metric": info.metric,
        "score": info.score,
        "score_interval": info.score_interval and list(info.score_interval),
        "params": info.params,
        "schema": {column.name: column.kind for column in info.schema.columns},
        "data_hash": info.provenance["data_hash"],
        "n_rows": info.provenance.get("n_rows"),
        "stores_rows": info.stores_rows,
        "versions": library_versions(),
        "bytes": len(content),
        tags.GRAPH: hashlib.sha256(model.graph.SerializeToString()).hexdigest(),
    }
    manifest = yaml.safe_dump(_manifest(info, len(content)))
    return {
        "files": runtime_code() | {MODEL_FILE: content, "MLmodel": manifest.encode()},
        "params": _as_text(info.params),
        "version_tags": _as_text(facts | dict(more_tags)),
    }


@functools.cache
def library_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in (*REQUIREMENTS, "optuna", "scipy")}
    return {"automl-elm": __version__, "python": platform.python_version()} | libraries


@functools.cache
def runtime_code() -> dict[str, bytes]:
    """What runs a model where automl-elm is not installed."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as sources:
        for path in carried_sources():
            sources.writestr(path.relative_to(_ROOT).as_posix(), path.read_bytes())
    python = platform.python_version()
    pins = [f"{name}=={library_versions()[name]}" for name in REQUIREMENTS]
    virtualenv = {
        "python": python,
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    conda = {
        "name": "mlflow-env",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": pins}],
    }
    return {
        "code/automl_elm.zip": archive.getvalue(),
        "code/automl_elm_loader.py": _LOADER,
        "requirements.txt": "\n".join([*pins, ""]).encode(),
        "python_env.yaml": yaml.safe_dump(virtualenv).encode(),
        "conda.yaml": yaml.safe_dump(conda).encode(),
    }


def carried_sources() -> list[Path]:
    """The module that MLflow loads, and those of ours that it imports, directly or not."""
    found: set[Path] = set()
    modules = [_ENTRY_MODULE]
    while modules:
        stem = _ROOT.joinpath(*(module := modules.pop()).split("."))
        for path in stem.with_suffix(".py"), stem / "__init__.py":
            if module.startswith("automl_elm") and path not in found and path.is_file():
                found.add(path)
                modules += [module.rpartition(".")[0], *(names := list(imported_names(path)))]
                if "pkgutil" in names:  # it finds the modules beside it by their names
                    parent = ".".join(path.parent.relative_to(_ROOT).parts)
                    modules += [f"{parent}.{each.name}" for each in iter_modules([path.parent])]
    return sorted(found)


def imported_names(path: Path) -> Iterator[str]:
    """The modules, and whatever is taken from them, since that may be a module too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _manifest(info: ModelInfo, size: int) -> dict[str, Any]:
    """The MLmodel file."""
    # With a stricter type MLflow refuses whole numbers as doubles, and blanks as whole numbers.
    # But only as strings does it keep 007 apart from 07 when it reads CSV.
    inputs = {
        column.name: "string" if any(map(number_aliases, column.fragile_levels)) else "any"
        for column in info.schema.columns
    }
    if info.classes:
        label = "long" if info.integer_labels else "string"
        outputs = {"prediction": "boolean" if info.boolean_labels else label}
        outputs |= {f"probability_{label}": "double" for label in info.classes}
    else:
        outputs = dict.fromkeys(("prediction", "lower", "upper"), "double")
    return {
        "flavors": {
            "onnx": {
                "data": MODEL_FILE,
                "onnx_version": onnx.__version__,
                "providers": ["CPUExecutionProvider"],
            },
            "python_function": {
                "loader_module": "automl_elm_loader",
                "code": "code",
                "data": MODEL_FILE,
                "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
                "python_version": platform.python_version(),
            },
        },
        "signature": {"inputs": _columns(inputs), "outputs": _columns(outputs), "params": None},
        "mlflow_version": library_versions()["mlflow"],
        "model_size_bytes": size,
    }


def _columns(types: Mapping[str, str]) -> str:
    return json.dumps([{"type": t, "name": name, "required": True} for name, t in types.items()])


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    texts = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in values.items()
        if value is not None
    }
    return {
        key: text if len(text) <= _LONGEST_TAG else text[: _LONGEST_TAG - 1] + "…"
        for key, text in texts.items()
    }
