"""The job of `update`: read new rows, add them to a model, register and write the result."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from automl_elm.elm.solvers.online import LEAST_ROWS
from automl_elm.errors import InputError, Notify
from automl_elm.metrics import METRICS
from automl_elm.registry import loading, names
from automl_elm.registry.delivery import check_delivery, deliver
from automl_elm.registry.registration import register
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.runtime.model import CHUNK_ROWS, Model, with_reading
from automl_elm.runtime.overlap import row_filter
from automl_elm.table.io.sources import is_path
from automl_elm.table.rows import LabelledRows
from automl_elm.updating.duplicates import refuse_duplicates
from automl_elm.updating.model_file import UpdatableFile


@dataclass(frozen=True)
class Updated:
    """The result of `update`.

    Attributes
    ----------
    model_path : Path
        The file that was written.
    model_name : str
        The name that it was registered under.
    model_version : int or None
        None if the tracking server could not be reached.
    parent : str
        The address or the file that was updated.
    rows_added : int
        The new rows that had a target.
    n_rows : int
        All rows so far, whatever weight they have lost.
    metric : str
        The model's metric.
    score_before : float or None
        The parent's score on the new rows, which it had not seen.
    """

    model_path: Path
    model_name: str
    model_version: int | None
    parent: str
    rows_added: int
    n_rows: int
    metric: str
    score_before: float | None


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
    """Add new rows to a model from `tune --updatable`, and register the result as a challenger.

    Parameters
    ----------
    model : str or path
        An .onnx file, or an address such as "models:/sales/latest".
    data : path, or a pandas, Polars or Arrow table
        Only the new rows, with the target. At least five, unless the model may store rows.
    forget : float, default=0
        The share of their weight that all earlier rows lose, from 0 to below 1.
    out : str or path, optional
        The file to write. The default is `<name>-v<version>.onnx`.
    name : str, optional
        The name to register under. The default is the model's own.
    notify : callable, optional
        Is given each notice as a string.
    **reading
        The command's options for reading a table, such as `encoding`.

    Returns
    -------
    Updated
    """
    if not 0 <= forget < 1:
        raise InputError(f"--forget is {forget}, but must be at least 0 and below 1.")
    if name is not None:
        names.check_model_name(name)
    check_delivery(out, [model, data])
    parent, address, parent_name = _open(model)
    name = name or parent_name
    file = UpdatableFile.open(parent.content, address)

    rows = parent.labelled(data, with_reading(reading), notify, without_wild=True)
    origin = os.fspath(data) if is_path(data) else "The table"
    refuse_duplicates(parent.info, rows, origin, address)
    if rows.n_rows < LEAST_ROWS and not file.has_exact_sums:
        raise InputError(
            f"{origin} has only {rows.n_rows} of the {LEAST_ROWS} rows that an update needs: fewer "
            "could be read from the change in the model. Collect more rows, or tune the model "
            "with --updatable --stored-rows."
        )
    if file.has_exact_sums and not parent.info.stores_rows:
        notify(
            f"{address} keeps exact sums, from which rows can be read, so the new version says "
            "`stores_rows: true`. A model from today's `tune --updatable` holds no rows."
        )
    if (share := parent.info.trained_share(rows)) >= 0.05:
        notify(
            f"About {share:.0%} of the rows in {origin} equal rows that the model has learned. "
            "Unless they are new observations, they now count twice."
        )
    metric = parent.info.metric
    score = METRICS[metric].reported(parent.answers(rows), notify)
    entry: dict[str, Any] = {
        "data_hash": rows.data_hash,
        "weights_hash": rows.weights_hash,
        "n_rows": rows.n_rows,
        "forget": forget,
        "score_before": score if np.isfinite(score) else None,
    }
    info = replace(_described(parent.info, rows, entry, name), stores_rows=file.has_exact_sums)
    content = _updated_file(file, rows, info, forget, origin)

    tags = {"updated_from": address, "rows_added": rows.n_rows, "forget": forget}
    scores = {f"{metric}_before": score}
    path, version = deliver(
        content, name, out, lambda: register(content, name, notify, scores, tags)
    )
    n_rows = info.provenance["n_rows"]
    return Updated(path, name, version, address, rows.n_rows, n_rows, metric, entry["score_before"])


def _open(model: str | os.PathLike[str]) -> tuple[Model, str, str]:
    """The model, an address that keeps meaning this very version, and its registered name."""
    if names.is_address(model):
        version = loading.resolve(str(model))
        address = f"models:/{version.name}/{version.version}"
        return version.model(), address, version.name
    opened = loading.load(model)
    name = opened.info.provenance.get("model_name") or Path(model).stem
    return opened, Path(model).name, names.model_name(name)


def _described(info: ModelInfo, rows: LabelledRows, entry: dict[str, Any], name: str) -> ModelInfo:
    """Nothing has measured the new weights, so the search's score moves out of `score`."""
    past: dict[str, Any] = {"history": [], "tuned_score": info.score} | (info.update or {})
    origin = {
        "model_name": name,
        "n_rows": info.provenance["n_rows"] + rows.n_rows,
        "row_filters": [*info.provenance.get("row_filters", []), row_filter(rows, info.profiles)],
    }
    return replace(
        info,
        score=None,
        score_interval=None,
        provenance=info.provenance | origin,
        update=past | {"history": [*past["history"], entry]},
    )


def _updated_file(
    file: UpdatableFile, rows: LabelledRows, info: ModelInfo, forget: float, origin: str
) -> bytes:
    try:
        with np.errstate(over="raise", invalid="raise"):
            content = file.updated(rows, info, forget)
        answers = Model(content).run(rows.feeds(slice(CHUNK_ROWS)))
        if all(np.isfinite(v).all() for v in answers.values() if v.dtype != object):
            return content
    except FloatingPointError, np.linalg.LinAlgError:
        pass
    raise InputError(
        f"{origin} holds targets or weights so far from those of training that the model "
        "overflows. Correct them, or tune a new model."
    )
