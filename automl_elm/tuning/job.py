"""The steps of `tune`: read → search → refit → export → register."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

from automl_elm.encode.encoder import Encoder
from automl_elm.metrics import choose_metric, metrics_for
from automl_elm.registry.delivery import check_delivery
from automl_elm.registry.names import model_name
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.executors.processes import Pool
from automl_elm.search.log import Logged
from automl_elm.search.loop import Hooks, Search
from automl_elm.search.space.proposer import Proposer
from automl_elm.search.validation.scorer import Scorer
from automl_elm.streaming.final import Streamed
from automl_elm.streaming.reading import Room, read_table
from automl_elm.table.conform import read_labelled
from automl_elm.table.options import TableOptions
from automl_elm.tracking.tracker import Tracker
from automl_elm.tuning import resuming, setup, timing
from automl_elm.tuning.exporting import Exporter
from automl_elm.tuning.finishing import describe, finish, measure
from automl_elm.tuning.interruption import interruptible
from automl_elm.tuning.memory import Memory
from automl_elm.tuning.observer import Observer
from automl_elm.tuning.publishing import publish
from automl_elm.tuning.settings import Settings
from automl_elm.tuning.summary import Summary
from automl_elm.tuning.untracked import Untracked


def run(
    data: Any,
    options: TableOptions,
    settings: Settings,
    workers: Pool,
    memory: Memory,
    observer: Observer,
) -> Summary:
    notify = observer.notify
    out = check_delivery(settings.out, [data, settings.test, settings.space])
    notices: list[str] = []  # held back, so that the first lines say what was chosen
    space = setup.chosen_space(settings, notices.append)
    options = replace(options, expects_number=settings.metric in metrics_for("regression"))
    with ExitStack() as stack:
        room = Room(memory.table_bytes, memory.n_copies, out.parent)
        dataset, whole = read_table(data, options, room, settings.seed, stack, notices.append)
        metric = choose_metric(settings.metric, dataset.task)
        space, test = setup.space_for(space, dataset.task, settings), None
        if settings.test is not None:
            schema, classes = dataset.schema, dataset.classes
            test = read_labelled(settings.test, schema, classes, options, notices.append)
        name = settings.name or model_name(f"{dataset.name}-{dataset.target}")
        seconds = settings.seconds_for((whole or dataset).n_rows * len(dataset.schema.columns))
        lines = setup.opening_lines(dataset, whole, metric)
        observer.begin(lines, seconds if settings.has_clock else None, settings.trials)
        for notice in notices:
            notify(notice)

        same = resuming.identity(dataset, whole, space, metric, settings)
        log = stack.enter_context(closing(resuming.open_log(name, same, settings, seconds, notify)))
        params = setup.search_params(dataset, whole, metric, settings)
        tracker: Tracker | Untracked = Untracked()
        if settings.track:
            tracker = Tracker(
                settings.experiment, name, params, {}, notify, log.header["search_id"]
            )
        stack.enter_context(tracker)
        interruption = stack.enter_context(interruptible(notify))

        encoder, plan_seconds = Encoder.fit(dataset), log.header["plan_seconds"]
        # A sample's validation rows are halved, and more time buys more of them.
        scoring_seconds = plan_seconds * (2 if whole else 1)
        context = setup.make_context(dataset, encoder, metric, settings, scoring_seconds)
        if context.plan.looks_ahead:
            encoder = encoder.running_on(dataset, context.plan.folds[-1].train)
        setup.report_rare_classes(context, dataset.classes, notify)
        streamer = None
        if whole:
            left = settings.started + seconds - time.perf_counter()
            left = max(0.0, left) if settings.has_clock else plan_seconds
            context, space, streamer = setup.for_sample(
                whole, dataset, encoder, context, space, left, workers, memory, notify
            )
        budget = setup.make_budget(settings, seconds, setup.share(context, workers, memory))
        exporter = Exporter(dataset, encoder, context)
        template = describe(exporter, metric.name, name, whole)
        may_blend = settings.blend and not settings.updatable
        leaderboard = Leaderboard(
            Scorer.of(context.problem, context.plan), may_blend, settings.limit()
        )
        resuming.repeat_outdated_trials(log, leaderboard.scorer, notify)
        finishing = timing.finishing_seconds(context, seconds, test.n_rows if test else 0)
        streaming = streamer.make_room(leaderboard) if streamer else 0.0

        def reserve(more: float = 0.0) -> float:
            return max(finishing * budget.slowness, tracker.backlog_seconds() + 0.2) + more

        def on_trial(logged: Logged) -> None:
            tracker.log_trial(logged.record)
            choice = leaderboard.table().choice
            best = metric.loss(choice.loss) if choice else None
            observer.advance(len(leaderboard.outcomes), metric.name, best)

        hooks = Hooks(on_trial, tracker.check, interruption, partial(measure, exporter, template))
        proposer = Proposer(space, context.problem, settings.seed)
        budget.reserve = partial(reserve, streaming)
        search = Search(context, proposer, leaderboard, budget, workers, log, hooks)
        search.refits.wants_curve &= streamer is None  # the streamed model is scored itself
        search.run()
        budget.reserve = reserve
        streamed = streamer.fit_all(search) if streamer else Streamed((whole or dataset).n_rows)
        tracker.stopped = search.ending == "interrupted"
        exporter = replace(exporter, context=search.context)
        finished = finish(search, exporter, template, tracker.run_id)
        summary = publish(
            finished, search, streamed, dataset, test, name, settings, tracker, notify
        )
    if log.failure:
        cause = log.failure.strerror
        notify(f"The trial log is incomplete ({cause}): --resume would repeat trials.")
    if settings.time and summary.seconds > 1.1 * settings.time:
        took = f"This took {summary.seconds:.1f} s"
        notify(f"{took}: --time {settings.time:g} is too short for this table.")
    return summary
