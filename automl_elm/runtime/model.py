"""A model file, loaded. The readers of tables are imported on first use: a server needs none."""

import logging
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from automl_elm.errors import InputError, Notify, suggest
from automl_elm.files import printable
from automl_elm.metrics import Answers, metrics_for
from automl_elm.runtime.drift import Drift, measure_drift
from automl_elm.runtime.forking import call_fork_safely
from automl_elm.runtime.metadata import METADATA_KEY, ModelInfo
from automl_elm.runtime.session import open_session, over_chunks
from automl_elm.runtime.unusable import Streaks, find_streaks, joined, streak_notices
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import Feeds, LabelledRows
from automl_elm.table.schema import distinct_names

if TYPE_CHECKING:
    import polars as pl

CHUNK_ROWS = 1_024  # a kernel model holds several arrays of rows × centres
_NO_OPTIONS = TableOptions()
_READING = ("encoding", "sheet", "separator", "header", "decimal", "date_order")
_ONNX_START = b"\x08"  # the field of the IR version


def _log(notice: str) -> None:
    logging.getLogger("automl_elm").warning(printable(notice))


def with_reading(reading: Mapping[str, Any], options: TableOptions = _NO_OPTIONS) -> TableOptions:
    """Keywords as options. The model fixes the columns' roles, so `target=` would be ignored."""
    for name in reading:
        if name not in _READING:
            raise TypeError(f"{name!r} is no option for reading a table. {suggest(name, _READING)}")
    return replace(options, **reading) if reading else options


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on rows that have a target.

    Attributes
    ----------
    n_rows : int
        The rows that were scored.
    metrics : dict of str to float
        Every metric of the task. NaN for one that these rows leave undefined.
    coverage : float or None
        For regression, the share of true values between `lower` and `upper`.
    trained_share : float
        About what share of these rows the model was trained on. Above 0, the scores are too good.
    drift : list of Drift
        How each input column differs from training.
    """

    n_rows: int
    metrics: dict[str, float]
    coverage: float | None
    trained_share: float
    drift: list[Drift]


class Model:
    """A model that takes raw columns. `automl_elm.load` returns one.

    Threads may share it, and it may be pickled or used after a fork.

    Parameters
    ----------
    model : path or bytes
        An .onnx file from `tune`, or its content.
    threads : int, default 0
        For ONNX Runtime. 0 means one for each core that this process may use.

    Attributes
    ----------
    info : ModelInfo
        What the file says about itself.
    content : bytes
        The ONNX file.
    """

    def __init__(self, model: str | os.PathLike[str] | bytes, threads: int = 0) -> None:
        origin = "The model" if isinstance(model, bytes) else os.fspath(model)
        try:
            self.content = model if isinstance(model, bytes) else Path(model).read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {origin}: {error.strerror}. Check the path.") from error
        try:
            self._session = open_session(self.content, threads)
            metadata = self._session.get_modelmeta().custom_metadata_map
        except Exception as error:  # ONNX Runtime's errors share no other base
            cause = "is damaged or is no ONNX file. Copy it again, or make one with `tune`"
            if Path(origin).suffix.lower() not in ("", ".onnx") and self.content[:1] != _ONNX_START:
                cause = "is no model. Name the .onnx file first, and then the data"
            raise InputError(f"{origin} {cause}.") from error
        if METADATA_KEY not in metadata:
            raise InputError(f"{origin} was not made by automl-elm. Pass a file from `tune`.")
        self.info = ModelInfo.from_json(metadata[METADATA_KEY], origin)
        self._threads, self._outputs = threads, ["prediction"]
        self._outputs += ["probabilities"] if self.info.classes else ["lower", "upper"]
        inputs = {entry.name for entry in self._session.get_inputs()}
        outputs = {entry.name for entry in self._session.get_outputs()}
        described = {column.input for column in self.info.schema.columns}
        if inputs != described or not outputs.issuperset(self._outputs):
            raise InputError(f"{origin} is damaged: it does not match its metadata. Copy it again.")

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Model, (self.content,)

    def __repr__(self) -> str:
        return f"<Model: {self.info.family} {self.info.task} of {self.info.target!r}>"

    def run(self, feeds: Feeds) -> dict[str, np.ndarray]:
        """The graph's outputs by name."""
        n_rows = len(next(iter(feeds.values())))
        if n_rows <= CHUNK_ROWS:
            return dict(zip(self._outputs, self._session.run(self._outputs, feeds), strict=True))
        return self._run_chunks(lambda rows: {k: cells[rows] for k, cells in feeds.items()}, n_rows)

    def _run_chunks(self, feeds: Callable[[slice], Feeds], n_rows: int) -> dict[str, np.ndarray]:
        chunks = list(
            over_chunks(lambda rows: self.run(feeds(rows)), n_rows, CHUNK_ROWS, self._threads)
        )
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in self._outputs}

    def columns(self, outputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The outputs as the columns that `predict` writes."""
        if not self.info.classes:
            return outputs
        labels = outputs["prediction"]
        if self.info.boolean_labels:
            labels = np.array([label.lower() == "true" for label in labels], bool)
        pairs = zip(self.info.classes, outputs["probabilities"].T, strict=True)
        return {"prediction": labels} | {f"probability_{k}": p for k, p in pairs}

    def predict(
        self,
        source: Any,
        options: TableOptions = _NO_OPTIONS,
        notify: Notify = _log,
        keep: Hashable | Sequence[Hashable] = (),
        **reading: Any,
    ) -> Any:
        """Predict each row of a table.

        Parameters
        ----------
        source : path, dict, or pandas, Polars or Arrow table
            The rows. Column order and extra columns do not matter. A dict holds columns or one row.
        options : TableOptions, optional
            The same as `reading`, in one object.
        notify : callable, optional
            Receives each notice, such as of a column that is all blank. By default they are
            warnings of the logger "automl_elm".
        keep : column name or list of names, optional
            Columns to copy to the result.
        **reading
            How to read a file: `encoding`, `sheet`, `separator`, `header`, `decimal` and
            `date_order`, as the command's options of those names.

        Returns
        -------
        table
            One row for each row, in order: the kept columns, `prediction`, and then
            `probability_<label>` for each class or else `lower` and `upper`. It is of the same
            kind as `source`, and pandas for a path or a dict.

        Raises
        ------
        InputError
            If a column is absent, or a cell cannot be read as its column's type.
        """
        from automl_elm.runtime.frames import table_like
        from automl_elm.table.few_rows import plain_feeds

        options = with_reading(reading, options)
        names = [] if keep is None else [str(keep)]
        if isinstance(keep, Iterable) and not isinstance(keep, str):
            names = list(map(str, keep))
        if not names and (feeds := plain_feeds(source, self.info.schema)):
            self._warn_of_unusable(find_streaks(self.info, feeds), 0, notify)
            return table_like(source, self.columns(self.run(feeds)))
        return call_fork_safely(self._predict_table, notify, source, options, names)

    def _predict_table(
        self, notify: Notify, source: Any, options: TableOptions, keep: Sequence[str]
    ) -> Any:
        import polars as pl

        from automl_elm.runtime.frames import table_like

        frame = pl.concat(self.predict_blocks(source, options, notify, keep))
        return table_like(source, frame.to_dict())

    def predict_blocks(
        self, source: Any, options: TableOptions, notify: Notify, keep: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """The predictions in order, after the columns to `keep`, without holding the whole file."""
        from automl_elm.runtime.frames import as_polars
        from automl_elm.table.conform import read_rows
        from automl_elm.table.typed_table import find_column

        size = min(16 * CHUNK_ROWS, 2_000_000 // max(1, len(self.info.classes)))
        streaks: Streaks = {}
        n_rows = 0
        for block, rows in read_rows(source, self.info.schema, options, notify, keep):
            kept = [find_column(block, name, "--keep") for name in dict.fromkeys(keep)]
            n_rows += len(block)
            for start in range(0, max(1, len(block)), size):
                part = slice(start, start + size)
                feeds = rows.feeds(part)
                if len(block):
                    streaks = joined(streaks, find_streaks(self.info, feeds))
                results = self.columns(self.run(feeds))
                cells = (block.columns[name][part] for name in kept)
                copied = dict(zip(distinct_names(kept, results), cells, strict=True))
                yield as_polars({**copied, **results})
        self._warn_of_unusable(streaks, n_rows, notify)

    def _warn_of_unusable(self, streaks: Streaks, n_rows: int, notify: Notify) -> None:
        throughout = {name: streak for name, streak in streaks.items() if streak.n_rows >= n_rows}
        for notice in streak_notices(self.info, throughout).values():
            notify(notice)

    def labelled(
        self,
        source: Any,
        options: TableOptions = _NO_OPTIONS,
        notify: Notify = _log,
        without_wild: bool = False,
    ) -> LabelledRows:
        """The rows that have a target, typed as in training, with `y` and `data_hash`."""
        return call_fork_safely(self._read_labelled, notify, source, options, without_wild)

    def _read_labelled(
        self, notify: Notify, source: Any, options: TableOptions, without_wild: bool
    ) -> LabelledRows:
        from automl_elm.table.conform import read_labelled

        schema, classes = self.info.schema, self.info.classes
        return read_labelled(source, schema, classes, options, notify, without_wild)

    def answers(self, rows: LabelledRows) -> Answers:
        return self._answer(rows)[0]

    def evaluate(
        self,
        source: Any,
        options: TableOptions = _NO_OPTIONS,
        notify: Notify = _log,
        **reading: Any,
    ) -> Evaluation:
        """Score the rows that have a target, and measure their drift from training.

        Parameters
        ----------
        source : path, dict, or pandas, Polars or Arrow table
            The rows, with the target column. They are weighted if training was and the column of
            weights is there.
        options, notify, **reading
            As for `predict`.

        Returns
        -------
        Evaluation

        Raises
        ------
        InputError
            As for `predict`, and if the target holds a class that the model does not know.
        """
        rows = self.labelled(source, with_reading(reading, options), notify)
        answers, outputs = self._answer(rows)
        coverage = None
        if not self.info.classes:
            coverage = answers.mean((outputs["lower"] <= rows.y) & (rows.y <= outputs["upper"]))
        metrics = metrics_for(self.info.task)
        return Evaluation(
            rows.n_rows,
            {name: metric.reported(answers, notify) for name, metric in metrics.items()},
            coverage,
            self.info.trained_share(rows),
            measure_drift(self.info.profiles, rows),
        )

    def _answer(self, rows: LabelledRows) -> tuple[Answers, dict[str, np.ndarray]]:
        outputs = self._run_chunks(rows.feeds, rows.n_rows)
        weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
        predicted = outputs["prediction"]
        if self.info.classes:
            position = {label: i for i, label in enumerate(self.info.classes)}
            predicted = np.array([position[str(label)] for label in predicted.tolist()])
        probabilities = outputs.get("probabilities", np.zeros((rows.n_rows, 0))).astype(float)
        predicted = predicted.astype(rows.y.dtype)
        return Answers(rows.y, predicted, weights, probabilities, self.info.positive), outputs
