"""From a search on a sample to a winner that has learned from all rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.heads.targets import Warp
from automl_elm.elm.job import Predictor, blocks
from automl_elm.elm.solvers.online import OnlineNetwork
from automl_elm.encode.encoder import Encoder
from automl_elm.errors import Notify
from automl_elm.search.ensemble.blend import mix
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.executors.processes import WorkerLost
from automl_elm.search.loop import Search
from automl_elm.search.problem import Problem
from automl_elm.search.refits import Refits
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Fitted, Outcome
from automl_elm.search.validation.plan import Plan
from automl_elm.search.validation.scorer import Scorer
from automl_elm.search.validation.sweep import pick
from automl_elm.streaming.chunks import Held, Part, Reading
from automl_elm.streaming.newton import output_layers, with_networks
from automl_elm.streaming.passes import Pace, sum_all
from automl_elm.streaming.planning import JUDGED_SCORES, Allowance
from automl_elm.streaming.reading import Whole
from automl_elm.streaming.refit import OnlineRefit, Refit
from automl_elm.table.dataset import Dataset

MOST_PASSES = 4
_ENCODED_CELLS = 6_000_000  # in a worker at once
_DOUBT = 2  # standard errors by which a streamed model may trail before it is given up


@dataclass(frozen=True)
class Streamed:
    n_rows: int  # in the table, that can be learned from
    scores: tuple[float, float] | None = None  # on the untouched rows: before, and after


@dataclass(frozen=True)
class _Member:
    outcome: Outcome
    model: Fitted
    refits: list[Refit]  # one for each of its networks; none if it cannot stream


@dataclass(frozen=True)
class Streamer:
    whole: Whole
    dataset: Dataset
    encoder: Encoder
    untouched: Plan
    allowance: Allowance
    notify: Notify

    def make_room(self, leaderboard: Leaderboard) -> float:
        """Allow only blends that can share a pass. Returns the seconds to keep back for it."""
        fits, outcomes = leaderboard.rules.fits, leaderboard.outcomes

        def fits_a_pass(members: list[int]) -> bool:
            sizes = [outcomes[index].spec.size for index in members]
            return fits(members) and self.allowance.admits(sizes)

        leaderboard.rules = replace(leaderboard.rules, fits=fits_a_pass)
        return self.allowance.reserve(n_passes=2 if self.dataset.classes else 1)

    def fit_all(self, search: Search) -> Streamed:
        """Afterwards the search holds only the winner's members, judged on the untouched rows."""
        choice = search.leaderboard.table().choice
        if not choice or search.ending == "interrupted":
            return Streamed(self.whole.n_rows)
        members = {index: self._member(search, index) for index in choice.winner}
        refits = [refit for member in members.values() for refit in member.refits]
        n_rows, is_complete = self._stream(search, refits) if refits else (0, False)

        context = replace(search.context, plan=self.untouched)
        scorer = Scorer.of(context.problem, context.plan)
        leaderboard = Leaderboard(
            scorer, search.leaderboard.rules.may_blend, search.leaderboard.limit
        )
        refits, before = Refits(context, leaderboard, search.budget), {}
        for index, member in members.items():
            outcome = self._judged(member.outcome, member.model.predictor, context.problem, scorer)
            before[index], model = outcome.predictions, member.model
            if n_rows > model.n_rows and member.refits and all(r.final for r in member.refits):
                outcome, model = self._better(member, outcome, n_rows, context.problem, scorer)
            leaderboard.add(index, outcome)
            refits.models[index] = model
        search.context, search.plan = context, context.plan
        search.leaderboard, search.refits = leaderboard, refits
        after = {index: outcome.predictions for index, outcome in leaderboard.outcomes.items()}
        old, new = (
            scorer.metrics(mix(choice.winner, each))[scorer.metric.name] for each in (before, after)
        )
        return Streamed(n_rows if is_complete else self.whole.n_rows, (old, new))

    def _member(self, search: Search, index: int) -> _Member:
        outcome, model = search.leaderboard.outcomes[index], search.refits.models[index]
        assert model
        spec, problem, predictor = outcome.spec, search.context.problem, model.predictor
        is_logistic = bool(problem.n_classes) and spec.method.class_scores == "logits"
        outputs = output_layers(predictor, is_logistic) if spec.method.streams else []
        if not outputs:
            self.notify(f"A {spec.name} model cannot stream rows, so it keeps to the sample.")
        names, kind = spec.block_names(problem), _kind(spec, problem)
        n_rows = max(1000, JUDGED_SCORES // problem.n_outputs)
        rows = problem.rows(names, spec["target"], search.plan.scored[:n_rows])
        parts = [Part(each, names, kind if isinstance(kind, Warp) else None) for each in outputs]
        if isinstance(predictor, OnlineNetwork):
            return _Member(outcome, model, [OnlineRefit(parts[0], rows, predictor.sums)])
        return _Member(outcome, model, [Refit(part, rows) for part in parts])

    def _stream(self, search: Search, refits: list[Refit]) -> tuple[int, bool]:
        """How many rows the first pass took, and whether those were all."""
        workers, budget, allowance = search.workers, search.budget, self.allowance
        workers.share(self._reading(search))
        has_clock, first = budget.deadline is not None, (0, False)
        for number in range(MOST_PASSES):
            widths = [len(refit.part.output.beta) for refit in refits]
            solving = allowance.solving_seconds(widths) * budget.slowness
            seconds = budget.left() - solving if has_clock else allowance.seconds
            n_planned = 2 if not number and any(refit.may_gain for refit in refits) else 1
            is_exact = search.context.updatable
            pace = Pace(allowance.cost, widths, seconds / n_planned, has_clock, is_exact)
            if number and has_clock and pace.shortest(workers.count) > seconds:
                break

            def must_end(solving: float = solving) -> bool:
                search.hooks.on_tick()
                return search.hooks.is_interrupted() or budget.left() < solving

            try:
                parts = [refit.part for refit in refits]
                sums, is_complete = sum_all(self.whole.spool, parts, workers, pace, must_end)
            except WorkerLost as error:
                cause = str(error).removeprefix("InputError: ").rstrip(".")
                self.notify(f"A pass over all rows failed: {cause}.")
                break
            if not number:
                first = sums.n_rows, is_complete
                self._report(sums.notices)
            if sums.free[0].gram.n_rows and (is_complete or not number):
                for refit, free, held in zip(refits, sums.free, sums.held, strict=True):
                    refit.advance(free, held)
            if not is_complete or not (refits := [each for each in refits if each.may_gain]):
                break
        if search.hooks.is_interrupted():
            search.ending = "interrupted"
        return first

    def _reading(self, search: Search) -> Reading:
        whole, dataset, problem = self.whole, self.dataset, search.context.problem
        rows = np.concatenate([search.plan.scored, self.untouched.scored])
        groups = set() if whole.groups is None else set(whole.groups[rows]) - {""}
        earliest = math.inf if dataset.order is None else float(dataset.order[rows].min())
        units = None if problem.n_classes else problem.units
        width = problem.n_outputs + sum(block.shape[1] for block in problem.blocks.values())
        return Reading(
            self.encoder,
            dataset.classes,
            whole.options,
            Held(whole.lines[rows], sorted(groups), whole.order, earliest),
            units,
            float(units.standardise(problem.y).min()) if units else 0.0,
            1.0 if dataset.weights is None else float(dataset.weights.mean()),
            max(200, _ENCODED_CELLS // width),
        )

    def _report(self, notices: list[str]) -> None:
        """Every chunk reports for itself, so a few have to stand for the rest."""
        distinct = list(dict.fromkeys(notices))
        for notice in distinct[:3]:
            self.notify(f"In a part of the table: {notice}")
        if len(distinct) > 3:
            self.notify(f"Other parts gave {len(distinct) - 3:,} more such notices.")

    def _better(
        self, member: _Member, sampled: Outcome, n_rows: int, problem: Problem, scorer: Scorer
    ) -> tuple[Outcome, Fitted]:
        """The streamed model, unless the untouched rows show the sample's to be better."""
        checked, final = (
            with_networks(member.model.predictor, [getattr(each, which) for each in member.refits])
            for which in ("checked", "final")
        )
        streamed = self._judged(sampled, checked, problem, scorer)
        new, old = (scorer.row_losses(scorer.evidence(o.predictions)) for o in (streamed, sampled))
        behind = (new - old) * scorer.weights
        if behind.mean() <= _DOUBT * behind.std() / math.sqrt(len(behind)):
            return streamed, Fitted(final, n_rows)
        name = scorer.metric.name
        self.notify(
            f"On all rows the {sampled.spec.name} model got worse ({name} "
            f"{streamed.metrics[name]:.4g} against {sampled.metrics[name]:.4g}), so its fit on the "
            "sample is kept. Look for extreme or faulty rows in the table."
        )
        return sampled, member.model

    def _judged(
        self, trial: Outcome, model: Predictor, problem: Problem, scorer: Scorer
    ) -> Outcome:
        x = problem.inputs(trial.spec.block_names(problem), self.untouched.scored)
        scores = np.vstack([model.scores(x[block]) for block in blocks(len(x))])
        best = pick(scorer, [scores], _kind(trial.spec, problem))
        metrics = trial.metrics | scorer.metrics(best.predictions)
        return replace(
            trial, metrics=metrics, predictions=best.predictions, nested=best.nested, head=best.head
        )


def _kind(spec: Spec, problem: Problem) -> str | Warp:
    return spec.method.class_scores if problem.n_classes else problem.warp(spec["target"])
