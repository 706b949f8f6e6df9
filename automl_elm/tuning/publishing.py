"""The last steps of `tune`: score the test rows, write the report, register and write the file."""

import os
import time
from pathlib import Path

from automl_elm.files import atomic_write, unused_path
from automl_elm.report.importance import column_importance
from automl_elm.report.page import build_report
from automl_elm.runtime.model import Model
from automl_elm.search.loop import Search
from automl_elm.streaming.final import Streamed
from automl_elm.table.dataset import Dataset
from automl_elm.table.rows import LabelledRows
from automl_elm.tracking.tracker import Tracker
from automl_elm.tuning import timing
from automl_elm.tuning.finishing import Finished
from automl_elm.tuning.settings import Settings
from automl_elm.tuning.summary import Summary, leaderboard
from automl_elm.tuning.untracked import Untracked


def publish(
    finished: Finished,
    search: Search,
    streamed: Streamed,
    dataset: Dataset,
    test: LabelledRows | None,
    name: str,
    settings: Settings,
    tracker: Tracker | Untracked,
) -> Summary:
    info, model, metric = finished.info, Model(finished.content), search.standings.judge.metric
    assert info.score is not None and info.score_interval is not None
    records = [logged.record for logged in search.log.trials]
    test_score = metric.score(model.answers(test)) if test else None
    path, report_path, version = Path(settings.out or ""), None, None
    if settings.out:  # first, so that a file that cannot be written is not registered
        _write(path, finished.content)
    if isinstance(tracker, Tracker):
        seconds = timing.importance_seconds(search.budget.seconds)
        importance = column_importance(model, dataset, seconds)
        report = build_report(info, records, finished.answers, importance)
        tracker.log_files(report)
        low, high = info.score_interval
        scores = {"score": info.score, "score_low": low, "score_high": high}
        scores |= {} if test_score is None else {"test_score": test_score}
        version = tracker.register(finished.content, name, scores)
        if not settings.out:
            ending = f"v{version}" if version else "unregistered"
            path = _write_beside_others(Path(f"{name}-{ending}.onnx"), finished.content)
        beside = path if path.is_file() else Path(f"{name}.onnx")
        report_path = _write_beside_others(beside.with_suffix(".html"), report["report.html"])
    return Summary(
        model_path=os.fspath(path),
        report_path=os.fspath(report_path) if report_path else None,
        task=dataset.task,
        target=dataset.target,
        metric=metric.name,
        score=info.score,
        score_interval=info.score_interval,
        test_score=test_score,
        streaming_scores=streamed.scores,
        family=info.family,
        params=info.params,
        stores_rows=info.stores_rows,
        file_bytes=len(finished.content),
        latency_seconds=finished.footprint.seconds if finished.footprint else None,
        n_trials=len(records),
        n_rows=streamed.n_rows,
        n_rows_searched=dataset.n_rows,
        n_rows_fitted=min(member.model.n_rows for member in finished.winner.members),
        validation=search.plan.describe(),
        ending=search.ending,
        seconds=time.perf_counter() - settings.started,
        run_id=tracker.run_id,
        model_name=name,
        model_version=version,
        leaderboard=leaderboard(records, metric.name),
    )


def _write_beside_others(path: Path, content: bytes) -> Path:
    """Replaces no file. A resumed search may find that it has written this very one before."""
    is_there = path.is_file() and path.stat().st_size == len(content)
    return path if is_there and path.read_bytes() == content else _write(unused_path(path), content)


def _write(path: Path, content: bytes) -> Path:
    with atomic_write(path) as stream:
        stream.write(content)
    return path
