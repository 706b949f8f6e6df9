"""The steps of `tune`: read → plan → search → fit → export → register."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.executors.processes import Pool
from automl_elm.search.loop import Callbacks, search
from automl_elm.search.trial import Trial
from automl_elm.table.options import TableOptions
from automl_elm.tuning.finishing import blend_trial, export_winner
from automl_elm.tuning.interruption import interruptible
from automl_elm.tuning.memory import Memory
from automl_elm.tuning.observer import Observer
from automl_elm.tuning.planning import plan_search
from automl_elm.tuning.reading import read_inputs
from automl_elm.tuning.recording import earlier_trials, log_trial, recording_of
from automl_elm.tuning.registering import register
from automl_elm.tuning.settings import Settings
from automl_elm.tuning.summary import Summary


def run(
    data: Any,
    options: TableOptions,
    settings: Settings,
    workers: Pool,
    memory: Memory,
    observer: Observer,
) -> Summary:
    notify = observer.notify
    with ExitStack() as stack:
        inputs = read_inputs(data, options, settings, memory, stack, observer)
        recording = stack.enter_context(recording_of(inputs, settings, notify))
        is_interrupted = stack.enter_context(interruptible(notify, recording))
        plan = plan_search(inputs, settings, recording, workers, memory, notify)

        def on_trial(trial: Trial, board: Leaderboard) -> None:
            log_trial(recording, trial)
            best = inputs.metric.loss(board.choice.loss) if board.choice else None
            observer.advance(len(board.trials), inputs.metric.name, best)

        callbacks = Callbacks(on_trial, is_interrupted, plan.exporter.measure)
        earlier = earlier_trials(recording, plan.leaderboard.scorer, notify)
        study = search(
            plan.context, plan.proposer, plan.leaderboard, plan.budget, workers, earlier, callbacks
        )
        fit = partial(plan.final_fit, study.budget, workers, is_interrupted)
        refitted = fit(plan.context, study.leaderboard)
        exported = export_winner(refitted, fit, plan.exporter, recording, is_interrupted)
        if blend := blend_trial(exported.refitted.leaderboard, study.history):
            on_trial(blend, study.leaderboard)
        trials = [*study.history, *([blend] if blend else [])]
        ending = "interrupted" if is_interrupted() else study.ending
        summary = register(exported, trials, ending, inputs, settings, recording, notify)
    if settings.time and summary.seconds > 1.1 * settings.time:
        took = f"This took {summary.seconds:.1f} s"
        notify(f"{took}: --time {settings.time:g} is too short for this table.")
    return summary
