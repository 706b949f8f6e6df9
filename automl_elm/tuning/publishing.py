"""The last steps of `tune`: score the test rows, write the report, register and write the file."""

import math
import os
import time
from pathlib import Path

from automl_elm.errors import Notify
from automl_elm.files import is_stream, write_beside_others
from automl_elm.metrics import METRICS, Answers
from automl_elm.registry.delivery import deliver
from automl_elm.report.importance import column_importance
from automl_elm.report.page import build_report
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.runtime.model import Model
from automl_elm.runtime.overlap import warn_of_overlap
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

_SLIGHT_GAIN = 0.05  # of a constant's loss


def publish(
    finished: Finished,
    search: Search,
    streamed: Streamed,
    dataset: Dataset,
    test: LabelledRows | None,
    name: str,
    settings: Settings,
    tracker: Tracker | Untracked,
    notify: Notify,
) -> Summary:
    info, model, metric = finished.info, Model(finished.content), search.leaderboard.scorer.metric
    assert info.score is not None and info.score_interval is not None
    records = [logged.record for logged in search.log.trials]
    warn_of_guessing(info, finished.answers, notify)
    test_score = score_test(model, test, notify) if test else None
    low, high = info.score_interval
    scores = {"score": info.score, "score_low": low, "score_high": high}
    scores |= {} if test_score is None else {"test_score": test_score}
    report: dict[str, bytes] = {}

    def register() -> int | None:
        if not isinstance(tracker, Tracker):
            return None
        seconds = timing.importance_seconds(search.budget.seconds)
        importance = column_importance(model, dataset, seconds)
        report.update(build_report(info, records, finished.answers, importance))
        tracker.log_files(report)
        return tracker.register(finished.content, name, scores)

    path, version = deliver(finished.content, name, settings.out, register)
    report_path = None
    if report:
        beside = Path(f"{name}.onnx") if is_stream(path) else path
        report_path = write_beside_others(beside.with_suffix(".html"), report["report.html"])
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


def warn_of_guessing(info: ModelInfo, answers: Answers, notify: Notify) -> None:
    """A wide interval alone is no cause: a heavy tail gives one to a good model too."""
    assert info.score is not None and info.score_interval is not None
    metric = METRICS[info.metric]
    constant = metric.constant_score(answers)
    bar, worst = metric.loss(constant), max(map(metric.loss, info.score_interval))
    if worst >= bar and metric.loss(info.score) >= (1 - _SLIGHT_GAIN) * bar:
        notify(
            f"The winner is not clearly better than a constant guess: {metric.name} "
            f"{info.score:.4g} against {constant:.4g}. "
            "Check the target, and how `automl-elm inspect` reads the columns."
        )


def score_test(model: Model, test: LabelledRows, notify: Notify) -> float | None:
    warn_of_overlap(model.info.trained_share(test), notify, which="the --test rows")
    score = METRICS[model.info.metric].reported(model.answers(test), notify)
    return None if math.isnan(score) else score
