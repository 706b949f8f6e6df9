"""The last step of `tune`: score the test rows, write the report, register and write the file."""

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
from automl_elm.search.trial import Trial
from automl_elm.table.rows import LabelledRows
from automl_elm.tracking.recording import Recording
from automl_elm.tuning.finishing import Exported
from automl_elm.tuning.planning import importance_seconds
from automl_elm.tuning.reading import Inputs
from automl_elm.tuning.settings import Settings
from automl_elm.tuning.summary import Summary, best_of_each_family

_SLIGHT_GAIN = 0.05  # of a constant's loss


def register(
    exported: Exported,
    trials: list[Trial],
    ending: str,
    inputs: Inputs,
    settings: Settings,
    recording: Recording,
    notify: Notify,
) -> Summary:
    info, content, refitted = exported.info, exported.content, exported.refitted
    assert info.score is not None and info.score_interval is not None
    model, (low, high) = Model(content), info.score_interval
    is_useful = beats_constant(info, exported.answers, notify)
    test_score = score_test(model, inputs.test, notify) if inputs.test else None
    scores = {"score": info.score, "score_low": low, "score_high": high}
    scores |= {} if test_score is None else {"test_score": test_score}
    report, report_path = {}, None
    if recording.is_tracked:
        importance = column_importance(model, inputs.dataset, importance_seconds(inputs.seconds))
        report = build_report(
            info,
            trials,
            exported.answers,
            importance,
        )
    path, version = deliver(
        content,
        inputs.name,
        settings.out,
        lambda: recording.register(content, scores, report, is_useful),
    )
    if report:
        beside = Path(f"{inputs.name}.onnx") if is_stream(path) else path
        report_path = write_beside_others(beside.with_suffix(".html"), report["report.html"])
    return Summary(
        model_path=os.fspath(path),
        report_path=os.fspath(report_path) if report_path else None,
        task=inputs.dataset.task,
        target=inputs.dataset.target,
        metric=info.metric,
        score=info.score,
        score_interval=info.score_interval,
        test_score=test_score,
        streaming_scores=refitted.streaming_scores,
        family=info.family,
        params=info.params,
        stores_rows=info.stores_rows,
        file_bytes=len(content),
        latency_seconds=exported.footprint.seconds if exported.footprint else None,
        n_trials=len(trials),
        n_rows=refitted.n_rows or inputs.n_rows,
        n_rows_searched=inputs.dataset.n_rows,
        n_rows_fitted=min(t.model.n_rows for t in refitted.leaderboard.members if t.model),
        validation=refitted.context.plan.describe(),
        ending=ending,
        seconds=time.perf_counter() - settings.started,
        run_id=recording.run_id,
        model_name=inputs.name,
        model_version=version,
        leaderboard=best_of_each_family(trials, info.metric),
        model=model,
    )


def beats_constant(info: ModelInfo, answers: Answers, notify: Notify) -> bool:
    """A wide interval alone does not deny it: a heavy tail gives one to a good model too."""
    assert info.score is not None and info.score_interval is not None
    metric = METRICS[info.metric]
    constant = metric.constant_score(answers)
    bar, worst = metric.loss(constant), max(map(metric.loss, info.score_interval))
    if worst < bar or metric.loss(info.score) < (1 - _SLIGHT_GAIN) * bar:
        return True
    notify(
        f"The winner is not clearly better than a constant guess: {metric.name} "
        f"{info.score:.4g} against {constant:.4g}. "
        "Check the target, and how `automl-elm inspect` reads the columns."
    )
    return False


def score_test(model: Model, test: LabelledRows, notify: Notify) -> float | None:
    warn_of_overlap(model.info.trained_share(test), notify, which="the --test rows")
    score = METRICS[model.info.metric].reported(model.answers(test), notify)
    return None if math.isnan(score) else score
