"""The steps of `tune`: read → search → refit → export → register."""

import os
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from automl_elm.encode.encoder import Encoder
from automl_elm.files import atomic_write, check_output, unused_path
from automl_elm.metrics import choose_metric
from automl_elm.report.importance import column_importance
from automl_elm.report.page import build_report
from automl_elm.runtime.model import Model
from automl_elm.search.judge import Judge
from automl_elm.search.log import Logged
from automl_elm.search.loop import Hooks, Search
from automl_elm.search.proposer import Proposer
from automl_elm.search.standings import Standings
from automl_elm.search.workers import Workers
from automl_elm.table.conform import read_labelled
from automl_elm.table.dataset import Dataset, load_dataset
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import LabelledRows
from automl_elm.tracking.names import model_name
from automl_elm.tracking.tracker import Tracker
from automl_elm.tuning import setup, timing
from automl_elm.tuning.exporting import Exporter
from automl_elm.tuning.finishing import Finished, describe, finish, measure
from automl_elm.tuning.interruption import interruptible
from automl_elm.tuning.observer import Observer
from automl_elm.tuning.settings import Settings
from automl_elm.tuning.summary import Summary, leaderboard


def run(
    data: Any, options: TableOptions, settings: Settings, workers: Workers, observer: Observer
) -> Summary:
    notify = observer.notify
    check_output(
        Path(settings.out or unused_path(Path("model.onnx"))), [data, settings.test, settings.space]
    )
    space = setup.chosen_space(settings)
    notices: list[str] = []  # held back, so that the first lines say what was chosen
    dataset = load_dataset(data, options, notices.append)
    metric, space = (
        choose_metric(settings.metric, dataset.task),
        setup.space_for(space, dataset.task, settings),
    )
    test = None
    if settings.test is not None:
        test = read_labelled(
            settings.test, dataset.schema, dataset.classes, options, notices.append
        )
    name = settings.name or model_name(f"{dataset.name}-{dataset.target}")
    seconds = settings.seconds_for(dataset.n_rows * len(dataset.schema.columns))
    budget = setup.make_budget(settings, seconds, workers.count)
    observer.begin(
        setup.opening_lines(dataset, metric), budget.deadline and seconds, settings.trials
    )
    for notice in notices:
        notify(notice)

    log = setup.open_log(name, dataset, space, metric, settings, seconds, notify)
    params = setup.search_params(dataset, metric, settings)
    with (
        closing(log),
        Tracker(settings.experiment, name, params, {}, notify, log.header["search_id"]) as tracker,
        interruptible() as interrupted,
    ):
        encoder = Encoder.fit(dataset)
        context = setup.make_context(dataset, encoder, metric, settings, log.header["plan_seconds"])
        workers.share(context)
        exporter = Exporter(dataset, encoder, context)
        template = describe(exporter, metric.name, name)
        may_blend = settings.blend and not settings.updatable
        standings = Standings(Judge.of(context.problem, context.plan), may_blend, settings.limit())
        finishing = timing.finishing_seconds(context, seconds, test.n_rows if test else 0)
        budget.reserve = lambda: max(finishing * budget.slowness, tracker.backlog_seconds() + 0.2)

        def on_trial(logged: Logged) -> None:
            tracker.log_trial(logged.record)
            choice = standings.table().choice
            observer.advance(
                len(standings.outcomes), metric.name, metric.loss(choice.loss) if choice else None
            )

        hooks = Hooks(
            on_trial, tracker.check, interrupted.is_set, partial(measure, exporter, template)
        )
        proposer = Proposer(space, context.problem, settings.seed)
        search = Search(context, proposer, standings, budget, workers, log, hooks)
        search.run()
        tracker.stopped = search.ending == "interrupted"
        finished = finish(search, exporter, template, tracker.run_id)
        summary = _publish(finished, search, dataset, test, name, settings, tracker)
    if log.failure:
        notify(
            f"The trial log is incomplete ({log.failure.strerror}): --resume would repeat trials."
        )
    if settings.time and summary.seconds > 1.1 * settings.time:
        notify(
            f"This took {summary.seconds:.1f} s: --time {settings.time:g} is too short for this table."
        )
    return summary


def _publish(
    finished: Finished,
    search: Search,
    dataset: Dataset,
    test: LabelledRows | None,
    name: str,
    settings: Settings,
    tracker: Tracker,
) -> Summary:
    """Score the test rows, write the report, register the file and write it."""
    info, model, metric = finished.info, Model(finished.content), search.standings.judge.metric
    assert info.score is not None and info.score_interval is not None
    records = [logged.record for logged in search.log.trials]
    importance = column_importance(model, dataset, timing.importance_seconds(search.budget.seconds))
    report = build_report(info, records, finished.answers, importance)
    test_score = metric.score(model.answers(test)) if test else None
    scores = {
        "score": info.score,
        "score_low": info.score_interval[0],
        "score_high": info.score_interval[1],
    }
    scores |= {} if test_score is None else {"test_score": test_score}
    tracker.log_files(report)
    if settings.out:  # first, so that a file that cannot be written is not registered
        path = _write(Path(settings.out), finished.content)
    version = tracker.register(finished.content, name, scores)
    if not settings.out:
        ending = f"v{version}" if version else "unregistered"
        path = _write(unused_path(Path(f"{name}-{ending}.onnx")), finished.content)
    beside = path if path.is_file() else Path(f"{name}.onnx")
    report_path = _write(unused_path(beside.with_suffix(".html")), report["report.html"])
    return Summary(
        model_path=os.fspath(path),
        report_path=os.fspath(report_path),
        task=dataset.task,
        target=dataset.target,
        metric=metric.name,
        score=info.score,
        score_interval=info.score_interval,
        test_score=test_score,
        family=info.family,
        params=info.params,
        stores_rows=info.stores_rows,
        file_bytes=len(finished.content),
        latency_seconds=finished.footprint.seconds if finished.footprint else None,
        n_trials=len(records),
        n_rows=dataset.n_rows,
        n_rows_fitted=min(member.model.n_rows for member in finished.winner.members),
        validation=search.plan.describe(),
        ending=search.ending,
        seconds=time.perf_counter() - settings.started,
        run_id=tracker.run_id,
        model_name=name,
        model_version=version,
        leaderboard=leaderboard(records, metric.name),
    )


def _write(path: Path, content: bytes) -> Path:
    with atomic_write(path) as stream:
        stream.write(content)
    return path
