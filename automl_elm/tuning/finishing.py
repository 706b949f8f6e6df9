"""From a search's leaderboard to its winner: a corrected score, and a file within the limits."""

import platform
import time
from dataclasses import dataclass, replace

import numpy as np
import onnxruntime
import optuna
import scipy

from automl_elm import __version__
from automl_elm.errors import InputError
from automl_elm.metrics import Answers
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.search.ensemble.blend import Shares, mix, weightiest_first
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.ensemble.winner import COVERAGE, Member, Winner, recalibrated
from automl_elm.search.footprint import Footprint
from automl_elm.search.log import Logged
from automl_elm.search.loop import Search
from automl_elm.search.record import Params
from automl_elm.search.space.proposer import Ticket
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Outcome
from automl_elm.search.validation.estimate import estimate
from automl_elm.streaming.reading import Whole
from automl_elm.tuning.exporting import Exporter
from automl_elm.tuning.setup import table_facts

_VERSIONS = {
    "python": platform.python_version(),
    "automl-elm": __version__,
    **{library.__name__: library.__version__ for library in (np, scipy, optuna, onnxruntime)},
}


@dataclass(frozen=True)
class Finished:
    winner: Winner
    info: ModelInfo
    content: bytes
    answers: Answers  # out of fold
    footprint: Footprint | None  # if it is limited


def measure(exporter: Exporter, template: ModelInfo, outcome: Outcome) -> Footprint:
    """The footprint that a trial's model would have as the winner."""
    assert outcome.model and outcome.head
    member = Member(outcome.spec, outcome.model, outcome.head)
    winner = Winner.of([member], outcome.predictions, exporter.context)
    return exporter.footprint(
        exporter.export(winner, replace(template, params=outcome.spec.params))
    )


def describe(exporter: Exporter, metric: str, name: str, whole: Whole | None) -> ModelInfo:
    """What the metadata can say before there is a winner."""
    provenance: dict[str, object] = {"model_name": name, "versions": _VERSIONS}
    if whole:  # in place of the sample's, whose weights say nothing of the table's
        provenance |= table_facts(exporter.dataset, whole) | {"weights_hash": None}
    return ModelInfo.describe(
        exporter.dataset,
        metric=metric,
        coverage=None if exporter.dataset.classes else COVERAGE,
        provenance=provenance,
        update={"history": []} if exporter.context.updatable else None,
    )


def finish(search: Search, exporter: Exporter, template: ModelInfo, run_id: str) -> Finished:
    """A file that breaks a limit after all gives way: first its blend, then its leader."""
    leaderboard, template = (
        search.leaderboard,
        replace(template, provenance=template.provenance | {"run_id": run_id}),
    )
    while choice := leaderboard.table().choice:
        finished = _export(search, exporter, template, choice.winner)
        if finished.footprint is None or finished.footprint.excess(leaderboard.limit) <= 1:
            _log_blend(search, choice.blend)
            return finished
        leaderboard.rule_out(choice.winner, finished.footprint)
        search.run()
    raise _why_no_model(search)


def _export(search: Search, exporter: Exporter, template: ModelInfo, shares: Shares) -> Finished:
    leaderboard, members = search.leaderboard, []
    for index in weightiest_first(shares):
        outcome, model = leaderboard.outcomes[index], search.refits.models[index]
        assert model and outcome.head
        members.append(Member(outcome.spec, model, outcome.head, shares[index]))
    winner, scorer = (
        Winner.of(members, _mixed(leaderboard, shares), search.context),
        leaderboard.scorer,
    )
    answers, groups = (
        scorer.fair_answers(winner.predictions),
        search.plan.groups[search.plan.scored],
    )
    seen, candidates = scorer.metric.score(answers), leaderboard.table().candidates
    fair = estimate(
        scorer, groups, candidates, shares, leaderboard.rules, seen, search.refits.growth()
    )
    described = [{"model": m.spec.name, "share": m.share, **m.spec.params} for m in members]
    info = replace(
        template,
        score=fair.score,
        score_interval=fair.interval,
        family=winner.family,
        params=members[0].spec.params if len(members) == 1 else {"members": described},
        stores_rows=winner.stores_rows,
    )
    content = exporter.export(winner, info)
    footprint = exporter.footprint(content) if leaderboard.limit.is_limited else None
    return Finished(winner, info, content, answers, footprint)


def _mixed(leaderboard: Leaderboard, shares: Shares) -> np.ndarray:
    return mix(shares, {index: leaderboard.outcomes[index].predictions for index in shares})


def _log_blend(search: Search, shares: Shares) -> None:
    """The blend is a trial too, whether or not it won. A resumed search does not repeat it."""
    numbers = {logged.index: logged.number for logged in search.log.trials}
    members = ", ".join(f"{numbers[index]}: {share:.3f}" for index, share in sorted(shares.items()))
    params: Params = {"family": "blend", "n_members": len(shares), "members": members}
    if len(shares) < 2 or any(logged.outcome.spec.params == params for logged in search.log.trials):
        return
    spec, leaderboard = Spec("blend", params), search.leaderboard
    seconds = sum(leaderboard.outcomes[index].seconds for index in shares)
    predictions, _ = recalibrated(leaderboard.scorer, _mixed(leaderboard, shares), len(shares))
    outcome = Outcome(spec, "finished", seconds, metrics=leaderboard.scorer.metrics(predictions))
    logged = Logged(search.next_number(), None, time.time() - seconds, Ticket(spec), outcome)
    search.log.append(logged)
    search.hooks.on_trial(logged)


def _why_no_model(search: Search) -> BaseException:
    leaderboard = search.leaderboard
    if search.ending == "interrupted":
        return KeyboardInterrupt()
    if leaderboard.footprints:
        index, nearest = min(
            leaderboard.footprints.items(), key=lambda x: x[1].excess(leaderboard.limit)
        )
        spec = leaderboard.outcomes[index].spec
        return InputError(
            f"No model fits within {leaderboard.limit}. The nearest is {spec.name} with L = "
            f"{spec.size}, at {nearest}. Raise --max-size or --max-latency, or --drop columns."
        )
    causes = sorted({outcome.note for outcome in leaderboard.outcomes.values()} - {""})
    return InputError(
        f"No trial gave a model ({'; '.join(causes[:3]) or 'the final fit failed'}). "
        "Allow more --time or --trials, or try another --space."
    )
