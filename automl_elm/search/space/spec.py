"""One trial's settings, as plain values, and what they will cost."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from automl_elm.elm.cost import PASS, Cost, Shape
from automl_elm.elm.methods import predict_cost, shares_work_between_folds
from automl_elm.elm.recipe import Recipe
from automl_elm.elm.solvers.table import SOLVERS, Solver
from automl_elm.search.problem import Problem
from automl_elm.search.space.definition import Params, TrialParams
from automl_elm.search.validation.plan import Plan

OUTSIDE_RECIPE: Params = {"family": "", **asdict(TrialParams())}


@dataclass(frozen=True)
class Spec:
    name: str  # its entry in the search space
    params: Params
    sweep: Mapping[str, list[Any]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.params.get(name, OUTSIDE_RECIPE[name])

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.of({k: v for k, v in self.params.items() if k not in OUTSIDE_RECIPE})

    @property
    def solver(self) -> Solver:
        return SOLVERS[self.recipe.solver]

    @property
    def size(self) -> int:
        return self.recipe.layer.L

    def param(self, name: str) -> Any:
        """By its name in a search space, with its default if the trial leaves it out."""
        return self[name] if name in OUTSIDE_RECIPE else self.recipe.param(name)

    @property
    def largest_size(self) -> int:
        return max(self.sweep.get("L", [self.recipe.layer.L]))

    def changed(self, **params: Any) -> Spec:
        return replace(self, params={**self.params, **params})

    def at(self, point: Params) -> Spec:
        """The single model at one point of the sweep."""
        return Spec(self.name, {**self.params, **point})

    def block_names(self, problem: Problem) -> list[str]:
        return problem.block_names(self["encoding"], self.param("level_means"))

    def shares_work(self, plan: Plan) -> bool:
        n = len(plan.everything)
        is_plain = len(plan.folds) > 2 and not plan.looks_ahead and self["rows"] >= n
        return is_plain and shares_work_between_folds(self.recipe, n)

    def shape(self, problem: Problem, n_rows: int, held_out: int = 0) -> Shape:
        d = sum(problem.blocks[name].shape[1] for name in self.block_names(problem))
        n_costs, n_sizes = (len(self.sweep.get(name, [0])) for name in ("C", "L"))
        n_flags = problem.blocks["flags"].shape[1] if "flags" in problem.blocks else 0
        n_rows = min(n_rows, self["rows"])
        return Shape(n_rows, d, problem.n_outputs, held_out, n_costs, n_sizes, n_flags)

    def fit_cost(self, problem: Problem, n_rows: int, held_out: int = 0) -> Cost:
        shape = self.shape(problem, n_rows, held_out)
        recipe = self.recipe.changed(L=self.largest_size)
        cells = (shape.n + held_out) * (shape.d + shape.k)
        return predict_cost(recipe, shape) + Cost(8 * cells * PASS, 12 * cells)

    def trial_cost(self, problem: Problem, plan: Plan) -> Cost:
        fold, n_folds = plan.folds[0], len(plan.folds)
        one = self.fit_cost(problem, len(fold.train), len(fold.valid))
        n_fits = (
            min(n_folds, 3 if self.recipe.solver == "ridge" else 5)
            if self.shares_work(plan)
            else n_folds
        )
        shape = self.shape(problem, 0)
        cells = len(plan.scored) * max(problem.n_classes, 1)
        n_points = 60 if self.solver.grows else shape.n_costs * shape.n_sizes
        scoring = cells * (10 * n_points + (1500 if problem.n_classes else 100)) * PASS
        return Cost(
            one.seconds * n_fits + scoring + 0.01, one.bytes + cells * (12 * n_points + 100)
        )
