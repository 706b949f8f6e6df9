"""The job of `update`: read new rows, fold them into a model, register and write the result."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.files import atomic_write, check_output, unused_path
from automl_elm.metrics import METRICS
from automl_elm.online_file import OnlineFile
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.runtime.model import CHUNK_ROWS, Model
from automl_elm.runtime.overlap import row_filter
from automl_elm.table.limits import MIN_ROWS
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows, Values, Words
from automl_elm.table.sources import is_path
from automl_elm.tracking import loading, names
from automl_elm.tracking.registry import register


@dataclass(frozen=True)
class Updated:
    model_path: Path
    model_name: str
    model_version: int | None  # None while the tracking server is away
    parent: str  # the address or the file that was updated
    rows_added: int
    n_rows: int  # all rows so far, however faded
    metric: str
    score_before: float | None  # of the parent on the new rows, which it had not seen


def update(
    model: str | os.PathLike[str],
    data: Any,
    *,
    forget: float = 0.0,
    out: str | os.PathLike[str] | None = None,
    name: str | None = None,
    notify: Notify = lambda notice: None,
    **reading: Any,
) -> Updated:
    """Fold the labelled rows of `data`, a path or a table, into a model from `tune --updatable`.

    `forget` is the share of their weight that all earlier rows lose. `reading` has the command's
    options for reading a table, such as `encoding`.
    """
    if not 0 <= forget < 1:
        raise InputError(f"--forget is {forget}, but must be at least 0 and below 1.")
    if name is not None:
        names.check_model_name(name)
    check_output(Path(out) if out else unused_path(Path("model.onnx")), [model, data])
    parent, address, parent_name = _open(model)
    name = name or parent_name
    file = OnlineFile(parent.content, address)

    rows = parent.labelled(data, TableOptions(**reading), notify)
    origin = os.fspath(data) if is_path(data) else "The table"
    _refuse_repeats(parent.info, rows, origin, address)
    if (share := parent.info.trained_share(rows)) >= 0.05:
        notify(
            f"About {share:.0%} of the rows in {origin} equal rows that the model has learned. "
            "Unless they are new observations, they now count twice."
        )
    metric = parent.info.metric
    score = METRICS[metric].score(parent.answers(rows))
    entry: dict[str, Any] = {
        "data_hash": rows.data_hash,
        "n_rows": rows.n_rows,
        "forget": forget,
        "score_before": score if np.isfinite(score) else None,
    }
    info = _described(parent.info, rows, entry, name)
    content = _folded(file, rows, info, forget, origin)

    tags = {"updated_from": address, "rows_added": rows.n_rows, "forget": forget}
    if out:  # first, so that a file that cannot be written is not registered
        _write(Path(out), content)
    version = register(content, name, notify, {f"{metric}_before": score}, tags)
    ending = f"v{version}" if version else "unregistered"
    path = Path(out) if out else _write(unused_path(Path(f"{name}-{ending}.onnx")), content)
    n_rows = info.provenance["n_rows"]
    return Updated(path, name, version, address, rows.n_rows, n_rows, metric, entry["score_before"])


def _write(path: Path, content: bytes) -> Path:
    with atomic_write(path) as stream:
        stream.write(content)
    return path


def _open(model: str | os.PathLike[str]) -> tuple[Model, str, str]:
    """The model, an address that keeps meaning this very version, and its registered name."""
    if names.is_address(model):
        version = loading.resolve(str(model))
        address = f"models:/{version.name}/{version.version}"
        return version.open(loading.fetch(*version)), address, version.name
    opened = Model(model)
    name = opened.info.provenance.get("model_name") or Path(model).stem
    return opened, Path(model).name, names.model_name(name)


def _refuse_repeats(info: ModelInfo, rows: LabelledRows, origin: str, address: str) -> None:
    """The same table again, or one that has only grown since: either would count rows twice."""
    history = (info.update or {}).get("history", [])
    n_tuned = info.provenance["n_rows"] - sum(entry["n_rows"] for entry in history)
    tuned = {"data_hash": info.provenance["data_hash"], "n_rows": n_tuned}
    hashes = {rows.n_rows: rows.data_hash}
    for number, entry in enumerate([tuned, *history]):
        n = entry["n_rows"]
        if MIN_ROWS <= n < rows.n_rows and n not in hashes:  # fewer may recur by chance
            hashes[n] = _first_rows(rows, n).data_hash
        if hashes.get(n) == entry["data_hash"]:
            which = "these rows" if n == rows.n_rows else f"the first {n:,} rows"
            step = f"update {number}" if number else "`tune`"
            raise InputError(
                f"{origin}: {which} are already in {address}, from {step}, and would "
                "count twice. Pass only rows that are new."
            )


def _first_rows(rows: LabelledRows, n: int) -> LabelledRows:
    def first(values: Values) -> Values:
        if not isinstance(values, Words):
            return values[:n]
        codes = values.codes[:n]  # levels are in order of appearance
        return Words(codes, values.levels[: codes.max() + 1], {})

    return LabelledRows(
        rows.schema, {k: first(v) for k, v in rows.values.items()}, rows.y[:n], None
    )


def _described(info: ModelInfo, rows: LabelledRows, entry: dict[str, Any], name: str) -> ModelInfo:
    """Nothing has measured the new weights, so the search's score moves out of `score`."""
    past: dict[str, Any] = {"history": [], "tuned_score": info.score} | (info.update or {})
    origin = {
        "model_name": name,
        "n_rows": info.provenance["n_rows"] + rows.n_rows,
        "row_filters": [*info.provenance.get("row_filters", []), row_filter(rows)],
    }
    return replace(
        info,
        score=None,
        score_interval=None,
        provenance=info.provenance | origin,
        update=past | {"history": [*past["history"], entry]},
    )


def _folded(
    file: OnlineFile, rows: LabelledRows, info: ModelInfo, forget: float, origin: str
) -> bytes:
    try:
        with np.errstate(over="raise", invalid="raise"):
            file.add(rows, len(info.classes), forget)
            content = file.solved(info)
        answers = Model(content).run(rows.feeds(slice(CHUNK_ROWS)))
        if all(np.isfinite(v).all() for v in answers.values() if v.dtype != object):
            return content
    except (FloatingPointError, np.linalg.LinAlgError):
        pass
    raise InputError(
        f"{origin} holds targets or weights so far from those of training that the model "
        "overflows. Correct them, or tune a new model."
    )
