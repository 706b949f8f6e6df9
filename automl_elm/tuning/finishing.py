"""From the final fit to a file: the corrected score, and a winner within the limits."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from automl_elm.errors import InputError
from automl_elm.metrics import Answers
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.search.ensemble.blend import mix
from automl_elm.search.ensemble.estimate import estimate
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.ensemble.winner import Winner, recalibrated
from automl_elm.search.final_fit import Refitted
from automl_elm.search.footprint import Footprint
from automl_elm.search.loop import first_free
from automl_elm.search.objective import Context
from automl_elm.search.space.definition import Params
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Trial
from automl_elm.tracking.recording import Recording
from automl_elm.tuning.exporting import Exporter


@dataclass(frozen=True)
class Exported:
    refitted: Refitted
    info: ModelInfo
    content: bytes
    answers: Answers  # out of fold
    footprint: Footprint | None  # if it is limited


def export_winner(
    refitted: Refitted,
    fit: Callable[[Context, Leaderboard], Refitted],
    exporter: Exporter,
    recording: Recording,
    is_interrupted: Callable[[], bool],
) -> Exported:
    """A file that breaks a limit after all gives way: first its blend, then its leader."""
    while (board := refitted.leaderboard).choice:
        exported = _export(refitted, exporter, recording.run_id)
        if exported.footprint is None or exported.footprint.excess(board.limit) <= 1:
            return exported
        again = fit(refitted.context, board.without_winner(exported.footprint))
        refitted = replace(refitted, leaderboard=again.leaderboard, curve=again.curve)
    raise KeyboardInterrupt if is_interrupted() else _why_no_model(board)


def _export(refitted: Refitted, exporter: Exporter, run_id: str) -> Exported:
    board, plan = refitted.leaderboard, refitted.context.plan
    assert board.choice
    winner = Winner.of(board.choice.winner, refitted.context)
    answers = board.scorer.fair_answers(winner.predictions)
    seen = board.scorer.metric.score(answers)
    fair = estimate(board, plan.groups[plan.scored], seen, refitted.curve)
    members = [{"model": t.name, "share": share, **t.params} for t, share in winner.shares.items()]
    info = replace(
        exporter.info,
        provenance=exporter.info.provenance | {"run_id": run_id},
        score=fair.score,
        score_interval=fair.interval,
        family=winner.family,
        params=board.members[0].params if len(members) == 1 else {"members": members},
        stores_rows=winner.stores_rows,
    )
    content = exporter.export(winner, info)
    footprint = exporter.footprint(content) if board.limit.is_limited else None
    return Exported(refitted, info, content, answers, footprint)


def blend_trial(board: Leaderboard, history: Sequence[Trial]) -> Trial | None:
    """The blend is a trial too, whether or not it won. A resumed search does not repeat it."""
    assert board.choice
    shares = board.choice.blend
    in_order = sorted(shares, key=lambda trial: trial.index or 0)
    members = ", ".join(f"{trial.number}: {shares[trial]:.3f}" for trial in in_order)
    params: Params = {"family": "blend", "n_members": len(shares), "members": members}
    if len(shares) < 2 or any(trial.params == params for trial in history):
        return None
    seconds = sum(trial.seconds for trial in shares)
    return Trial(
        Spec("blend", params),
        number=first_free(trial.number for trial in history),
        index=None,
        started_at=time.time() - seconds,
        state="finished",
        seconds=seconds,
        metrics=board.scorer.metrics(recalibrated(board.scorer, mix(shares), len(shares))[0]),
    )


def _why_no_model(board: Leaderboard) -> InputError:
    if measured := [trial for trial in board.trials if trial.footprint]:
        nearest = min(measured, key=board.excess)
        return InputError(
            f"No model fits within {board.limit}. The nearest is {nearest.name} with L = "
            f"{nearest.spec.size}, at {nearest.footprint}. Raise --max-size or --max-latency, or "
            "--drop columns."
        )
    causes = sorted({trial.note for trial in board.trials} - {""})
    return InputError(
        f"No trial gave a model ({'; '.join(causes[:3])}). "
        "Allow more --time or --trials, or try another --space."
    )
