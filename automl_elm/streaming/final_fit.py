"""From a search on a sample to a winner that has learned from all rows."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.heads.targets import Warp
from automl_elm.elm.job import Predictor, blocks
from automl_elm.elm.solvers.online import OnlineNetwork
from automl_elm.encode.encoder import Encoder
from automl_elm.errors import Notify
from automl_elm.onnx import Graph, Value
from automl_elm.search.budget import Budget
from automl_elm.search.ensemble.blend import mix
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.executors.processes import Pool, WorkerLost
from automl_elm.search.final_fit import Refitted, fit_in_memory
from automl_elm.search.objective import Context, score_kind, with_predictions
from automl_elm.search.space.definition import Space
from automl_elm.search.trial import Fitted, Trial
from automl_elm.search.validation.plan import Plan
from automl_elm.search.validation.scorer import Scorer
from automl_elm.search.validation.sweep import pick
from automl_elm.streaming import planning
from automl_elm.streaming.chunks import ChunkReader, Part
from automl_elm.streaming.level_means import emit_means, encode_means, learn_level_means
from automl_elm.streaming.newton import output_layers, with_networks
from automl_elm.streaming.passes import Pace, sum_all
from automl_elm.streaming.reading import LargeTable
from automl_elm.streaming.refit import OnlineRefit, Refit
from automl_elm.table.dataset import Dataset

MOST_PASSES = 4
_LEVELS_SHARE = 0.3  # of the time that reading leaves, at most
_DOUBT = 2  # standard errors by which a streamed model may trail before it is given up


@dataclass(frozen=True)
class StreamedFit:
    table: LargeTable
    reader: ChunkReader
    context: Context  # for the search
    space: Space  # of the models that can then take all rows
    untouched: Plan  # held-out rows that the search does not score
    allowance: planning.Allowance
    notify: Notify

    @property
    def seconds(self) -> float:
        """To keep back from the search."""
        return self.allowance.reserve(n_passes=2 if self.context.problem.n_classes else 1)

    def admits(self, members: Sequence[Trial]) -> bool:
        """Whether a blend's members can share a pass."""
        return self.allowance.admits([trial.spec.size for trial in members])

    def emit_blocks(self, graph: Graph) -> dict[str, Value]:
        blocks, means = self.reader.encoder.emit(graph), self.reader.means
        return blocks | ({"means": emit_means(means, graph)} if means else {})

    @property
    def level_counts(self) -> dict[str, dict[str, int]]:
        return {each.column.input: each.counts for each in self.reader.means}

    def fit(
        self,
        budget: Budget,
        workers: Pool,
        is_interrupted: Callable[[], bool],
        context: Context,
        board: Leaderboard,
    ) -> Refitted:
        """The leaderboard that it returns has only the winner's members, on the untouched rows."""
        sampled = fit_in_memory(budget, workers, is_interrupted, context, board)
        board = sampled.leaderboard
        if not board.choice or is_interrupted() or context.plan is self.untouched:
            return sampled
        refits = {trial: self._refits(trial) for trial in board.members}
        every = [refit for own in refits.values() for refit in own]
        n_rows, is_complete = self._stream(every, budget, workers, is_interrupted)
        scorer = Scorer.of(context.problem, self.untouched)
        before, after, streamed = {}, {}, replace(board, scorer=scorer, trials=())
        for trial, share in board.choice.winner.items():
            assert trial.model
            old = new = self._scored(trial, trial.model.predictor, scorer)
            own = refits[trial]
            if n_rows > trial.model.n_rows and own and all(refit.final for refit in own):
                new = self._better(old, own, n_rows, scorer)
            before[old], after[new], streamed = share, share, streamed.with_trial(new)
        first, last = (scorer.metrics(mix(each))[scorer.metric.name] for each in (before, after))
        return Refitted(
            streamed,
            replace(context, plan=self.untouched),
            n_rows=n_rows if is_complete else None,
            streaming_scores=(first, last),
        )

    def _refits(self, trial: Trial) -> list[Refit]:
        """One for each of the model's networks; none if it cannot stream."""
        assert trial.model
        spec, problem, predictor = trial.spec, self.context.problem, trial.model.predictor
        kind, names = score_kind(spec, problem), spec.block_names(problem)
        outputs = output_layers(predictor, kind == "logits") if spec.solver.streams else []
        if not outputs:
            self.notify(f"A {spec.name} model cannot stream rows, so it keeps to the sample.")
        n_rows = max(1000, planning.STEP_SCORES // problem.n_outputs)
        rows = problem.rows(names, spec["target"], self.context.plan.scored[:n_rows])
        parts = [Part(each, names, kind if isinstance(kind, Warp) else None) for each in outputs]
        if isinstance(predictor, OnlineNetwork):
            return [OnlineRefit(parts[0], rows, predictor.sums)]
        return [Refit(part, rows) for part in parts]

    def _stream(
        self, refits: list[Refit], budget: Budget, workers: Pool, is_interrupted: Callable[[], bool]
    ) -> tuple[int, bool]:
        """How many rows the first pass took, and whether those were all."""
        budget, allowance = replace(budget, streaming=0.0), self.allowance
        has_clock, first = budget.deadline is not None, (0, False)
        workers.share(self.reader)
        for number in range(MOST_PASSES if refits else 0):
            widths = [len(refit.part.output.beta) for refit in refits]
            solving = allowance.solving_seconds(widths) * budget.slowness
            seconds = budget.left() - solving if has_clock else allowance.seconds
            n_planned = 2 if not number and any(refit.may_gain for refit in refits) else 1
            is_exact = self.context.updatable
            pace = Pace(allowance.cost, widths, seconds / n_planned, has_clock, is_exact)
            if number and has_clock and pace.shortest(workers.count) > seconds:
                break

            def must_end(solving: float = solving) -> bool:
                return is_interrupted() or budget.left() < solving

            try:
                parts = [refit.part for refit in refits]
                sums, is_complete = sum_all(self.table.spool, parts, workers, pace, must_end)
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
        return first

    def _report(self, notices: list[str]) -> None:
        """Every chunk reports for itself, so a few have to stand for the rest."""
        distinct = list(dict.fromkeys(notices))
        for notice in distinct[:3]:
            self.notify(f"In a part of the table: {notice}")
        if len(distinct) > 3:
            self.notify(f"Other parts gave {len(distinct) - 3:,} more such notices.")

    def _better(self, sampled: Trial, refits: list[Refit], n_rows: int, scorer: Scorer) -> Trial:
        """The streamed model, unless the untouched rows show the sample's to be better."""
        assert sampled.model
        checked, final = (
            with_networks(sampled.model.predictor, [getattr(each, which) for each in refits])
            for which in ("checked", "final")
        )
        streamed = self._scored(sampled, checked, scorer)
        new, old = (
            scorer.row_losses(scorer.row_scores(t.predictions)) for t in (streamed, sampled)
        )
        behind = (new - old) * scorer.weights
        if behind.mean() <= _DOUBT * behind.std() / math.sqrt(len(behind)):
            return replace(streamed, model=Fitted(final, n_rows, is_final=True))
        name = scorer.metric.name
        self.notify(
            f"On all rows the {sampled.name} model got worse ({name} "
            f"{streamed.metrics[name]:.4g} against {sampled.metrics[name]:.4g}), so its fit on the "
            "sample is kept. Look for extreme or faulty rows in the table."
        )
        return sampled

    def _scored(self, trial: Trial, model: Predictor, scorer: Scorer) -> Trial:
        problem = self.context.problem
        x = problem.inputs(trial.spec.block_names(problem), self.untouched.scored)
        scores = np.vstack([model.scores(x[block]) for block in blocks(len(x))])
        best = pick(scorer, [scores], score_kind(trial.spec, problem))
        return with_predictions(trial, best, scorer)


def plan_streaming(
    table: LargeTable,
    sample: Dataset,
    encoder: Encoder,
    context: Context,
    space: Space,
    seconds_left: float,
    has_clock: bool,
    most_bytes: float,
    n_workers: int,
    notify: Notify,
) -> StreamedFit | None:
    """The search as it must be for its winner to take all rows. None if no model can."""
    if not (streamable := planning.streamable(space)).entries:
        notify("No model of this search can stream rows, so the winner keeps to the sample.")
        return None
    problem, started = context.problem, time.perf_counter()
    reader = ChunkReader.of(table, sample, encoder, problem, context.plan.folds[-1].valid)
    deadline = started + _LEVELS_SHARE * seconds_left if has_clock else math.inf
    if means := learn_level_means(table.spool, sample, reader, deadline, notify):
        reader = replace(reader, means=means)
        problem = replace(problem, blocks={**problem.blocks, "means": encode_means(means, sample)})
        seconds_left -= (time.perf_counter() - started) * has_clock
    cost = planning.PassCost.of(problem, table.n_rows, len(sample.schema.header))
    allowance = planning.Allowance(cost, planning.TIME_SHARE * seconds_left, most_bytes, n_workers)
    searched, untouched = planning.split_plan(context.plan)
    space = planning.with_most_nodes(streamable, allowance.most_nodes)
    context = replace(context, problem=problem, plan=searched)
    return StreamedFit(table, reader, context, space, untouched, allowance, notify)
