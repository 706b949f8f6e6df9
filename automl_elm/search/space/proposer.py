"""What to try next: the space's starting points, then Optuna's choice of entry and parameters.

Nothing is remembered here. Each study is rebuilt from the trials so far and seeded by the trial's
index, so a search is repeatable and a resumed one continues exactly.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from automl_elm.elm.layers.synthetic_centres import CENTRES_PER_ROW
from automl_elm.elm.recipe import DEFAULTS
from automl_elm.search.problem import Problem
from automl_elm.search.space.definition import (
    FAMILIES,
    Entry,
    Params,
    Range,
    Space,
    Start,
    is_integer,
)
from automl_elm.search.space.samplers import SAMPLERS
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Trial

# An entry whose best loss is so many times the leader's gets no more starting points,
_STARTS_WITHIN = 1.25
_SAMPLES_WITHIN = 1.08  # and no more of Optuna's trials, but for one in ten.
_MOST_REMEMBERED = 200  # TPE slows down with the trials that it sees
_NARROW = 100  # so many inputs need no screening, however few the rows


class Proposer:
    def __init__(self, space: Space, problem: Problem, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.entries = {name: _suited(entry, problem) for name, entry in space.entries.items()}
        self.starts, self.seed, self.n_rows = _every_family_first(space), seed, len(problem)
        n_inputs = Spec("", {}).shape(problem, 0).d
        if n_inputs > max(self.n_rows, _NARROW):
            self.entries = {name: _screening(e, n_inputs) for name, e in self.entries.items()}
            self.starts = _screening_starts(self.starts, self.n_rows, n_inputs)

    def proposals(
        self, earlier: Sequence[Trial], ended: Sequence[Trial], blended: Container[Trial] = ()
    ) -> Iterator[Trial]:
        """Trials worth running next, the best bet first. The caller takes what fits.

        `earlier` are all that were started, `ended` those to learn from, and `blended` the members
        of the best blend so far.
        """
        index = len(earlier)
        random = np.random.default_rng([self.seed, index])
        following = 1 + max((t.start for t in earlier if t.start is not None), default=-1)
        contenders = self._contenders(ended, blended, _STARTS_WITHIN)
        for place, start in list(enumerate(self.starts))[following:]:
            if start.name in contenders and (spec := self._started(start, earlier, ended, random)):
                yield Trial(spec, index=index, start=place)
        close = self._contenders(ended, blended, _SAMPLES_WITHIN)
        for _ in range(3):
            name = _choose_entry(close if index % 10 else [*self.entries], ended, blended, random)
            yield Trial(self._completed(name, {}, ended, random), index=index)

    def _contenders(
        self, ended: Sequence[Trial], blended: Container[Trial], within: float
    ) -> list[str]:
        leader = min((trial.smooth_loss for trial in ended), default=np.inf)
        tried = {trial.name for trial in ended}
        close = {t.name for t in ended if t in blended or t.smooth_loss <= within * leader}
        return [name for name in self.entries if name in close or name not in tried]

    def _started(
        self,
        start: Start,
        earlier: Sequence[Trial],
        ended: Sequence[Trial],
        random: np.random.Generator,
    ) -> Spec | None:
        """A start changes its entry's best trial so far. None if it would change nothing."""
        entry = self.entries[start.name]
        finished = [t for t in ended if t.name == start.name and t.smooth_loss < np.inf]
        before = [trial.proposed for trial in earlier if trial.name == start.name]
        best = min(finished, key=lambda trial: trial.smooth_loss, default=None)
        base = best.spec if best else next(iter(before), None)
        inherited, wanted = (
            _inside(entry, base.params if base else {}),
            _inside(entry, start.params),
        )
        tried = [inherited] + [spec.params for spec in before]
        if base and start.params and any(wanted.items() <= each.items() for each in tried):
            return None
        rows = {"rows": start.params["rows"]} if "rows" in start.params else {}
        return self._completed(start.name, inherited | wanted | rows, ended, random)

    def _completed(
        self, name: str, given: Params, ended: Sequence[Trial], random: np.random.Generator
    ) -> Spec:
        entry = self.entries[name]
        fixed = {k: v[0] for k, v in entry.params.items() if isinstance(v, list) and len(v) == 1}
        params: Params = {"family": entry.family, **fixed, **given}
        if open_ := {k: _distribution(k, v) for k, v in entry.params.items() if k not in params}:
            history = [(_inside(entry, t.params), t.smooth_loss) for t in ended if t.name == name]
            params |= _ask(entry.sampler, open_, history, random)
        if "L" in params and Spec(name, params).recipe.has_centres:
            per_row = CENTRES_PER_ROW if params.get("centres") == "synthetic" else 1
            params["L"] = min(int(params["L"]), per_row * self.n_rows)
        sweep = {key: _neighbours(key, entry, params, steps) for key, steps in entry.sweep.items()}
        # Grown models gain from being averaged over seeds. The rest share theirs, and their caches.
        grows = Spec(name, params).solver.grows
        return Spec(
            name, {"seed": int(random.integers(2**31)) if grows else self.seed, **params}, sweep
        )


def _suited(entry: Entry, problem: Problem) -> Entry:
    """Without the choices that could change nothing on this table."""
    idle = {
        "target": not problem.is_skewed,
        "level_means": "codes" not in problem.blocks,
        "encoding": "z" not in problem.blocks,
    }
    return replace(entry, params={k: v for k, v in entry.params.items() if not idle.get(k)})


def _screening(entry: Entry, n_inputs: int) -> Entry:
    """For a table with more inputs than rows."""
    params = dict(entry.params)
    if entry.may_screen:
        params.setdefault("max_inputs", Range(low=2, high=n_inputs, log=True))
    elif params.get("direct") in ([True, False], [False, True]):
        params["direct"] = [False]  # a model that keeps its sums has one for each pair of links
    return replace(entry, params=params)


def _screening_starts(starts: list[Start], n_rows: int, n_inputs: int) -> list[Start]:
    """Most expect that few inputs matter. The first is repeated, in case that all do a little."""
    few = round(n_rows**0.5)
    counted = list(zip(starts, cycle([few, few // 2, 3 * few])))
    counted.insert(len(FAMILIES), (starts[0], n_inputs))
    return [Start(start.name, {"max_inputs": count, **start.params}) for start, count in counted]


def _every_family_first(space: Space) -> list[Start]:
    started = {start.name for start in space.starts}
    starts = [*space.starts, *(Start(name, {}) for name in space.entries if name not in started)]
    firsts = {
        space.entries[start.name].family: at for at, start in reversed(list(enumerate(starts)))
    }
    return [
        starts[at] for at in sorted(range(len(starts)), key=lambda at: at not in firsts.values())
    ]


def _inside(entry: Entry, params: Mapping[str, Any]) -> Params:
    """The values that the entry allows; numbers are moved into their range."""
    kept: Params = {}
    for name, value in params.items():
        choices = entry.params.get(name, [])
        if isinstance(choices, Range):
            kept[name] = (int if is_integer(name) else float)(
                min(max(value, choices.low), choices.high)
            )
        elif value in choices:
            kept[name] = value
    return kept


def _distribution(name: str, choices: list[Any] | Range) -> BaseDistribution:
    if isinstance(choices, list):
        return CategoricalDistribution(choices)
    if is_integer(name):
        return IntDistribution(int(choices.low), int(choices.high), log=choices.log)
    return FloatDistribution(choices.low, choices.high, log=choices.log)


def _neighbours(name: str, entry: Entry, params: Params, multiples: list[float]) -> list[Any]:
    values = np.array(multiples) * float(params.get(name, DEFAULTS[name]))
    if isinstance(span := entry.params.get(name), Range):
        values = values.clip(span.low, span.high)
    return np.unique(values.round().clip(1).astype(int) if is_integer(name) else values).tolist()


def _choose_entry(
    names: list[str], ended: Sequence[Trial], blended: Container[Trial], random: np.random.Generator
) -> str:
    """Members of the blend rank first, so that time also goes to what complements the leader."""
    history = [({"model": t.name}, 0.0 if t in blended else t.smooth_loss) for t in ended]
    known = [(params, loss) for params, loss in history if params["model"] in names]
    return _ask("tpe", {"model": CategoricalDistribution(names)}, known, random)["model"]


def _ask(
    sampler: str,
    distributions: dict[str, BaseDistribution],
    history: Sequence[tuple[Mapping[str, Any], float]],
    random: np.random.Generator,
) -> dict[str, Any]:
    study = optuna.create_study(sampler=SAMPLERS[sampler](int(random.integers(2**31))))
    complete = [(params, loss) for params, loss in history if distributions.keys() <= params.keys()]
    study.add_trials(
        optuna.trial.create_trial(
            params={name: params[name] for name in distributions},
            distributions=distributions,
            value=loss,
        )
        for params, loss in complete[-_MOST_REMEMBERED:]
    )
    return study.ask(distributions).params
