"""A grid of 8 L × 16 C in 5 folds, scored our way and the usual way: `python -m benchmarks.sweep`.

Both sides use the same hidden nodes and folds, and are timed with imports done and the store open.
"""

import contextlib
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import optuna
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_friedman1
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

from automl_elm.search import objective
from automl_elm.search.problem import Problem
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Trial
from automl_elm.search.validation.plan import make_plan
from automl_elm.tracking.recording import Recording
from automl_elm.tuning.recording import log_trial
from benchmarks.measure import run_measured, save

GRID = {"L": [25, 50, 100, 150, 200, 300, 400, 500], "C": np.logspace(-3, 2, 16).tolist()}


class NumpyELM(RegressorMixin, BaseEstimator):
    def __init__(self, weights, offsets, cost):
        self.weights, self.offsets, self.cost = weights, offsets, cost

    def hidden(self, x):
        return np.column_stack([np.ones(len(x)), np.tanh(x @ self.weights + self.offsets)])

    def fit(self, x, y):
        h = self.hidden(x)
        self.beta_ = np.linalg.solve(h.T @ h + np.eye(h.shape[1]) / self.cost, h.T @ y)
        return self

    def predict(self, x):
        return self.hidden(x) @ self.beta_


def usual(context, spec):
    problem, plan = context.problem, context.plan
    nodes = spec.recipe.layer.draw(problem.blocks["z"][plan.everything]).nodes
    x, y = problem.blocks["z"].astype(float), problem.units.standardise(problem.y)
    folds, losses = [(fold.train, fold.valid) for fold in plan.folds], {}

    def objective(point):
        size, cost = (point.suggest_categorical(name, values) for name, values in GRID.items())
        model = NumpyELM(nodes.weights[:, :size], nodes.offsets[:size], cost)
        with mlflow.start_run(nested=True):
            scores = cross_val_score(model, x, y, cv=folds, scoring="neg_mean_squared_error")
            losses[size, cost] = -scores.mean()
            mlflow.log_params(point.params)
            mlflow.log_metric("loss", losses[size, cost])
        return losses[size, cost]

    with mlflow.start_run():
        study, started = optuna.create_study(sampler=optuna.samplers.GridSampler(GRID)), now()
        study.optimize(objective)
        return now() - started, losses


def ours(context, spec):
    """The clock stops when the run and its stepped metrics are in the store."""
    settings = {"identity": {}, "plan_seconds": 1, "params": {}, "resume": False, "track": True}
    with Recording(name="sweep", experiment="sweep", notify=print, **settings) as recording:
        assert recording.run_id
        started = now()
        trial = objective.run(context, Trial(spec), objective.Limits())
        log_trial(recording, replace(trial, number=0, index=0, started_at=time.time()))
    path = trial.path
    points = zip(path["path_L"], path["path_C"], strict=True)
    return now() - started, dict(zip(points, path["path_loss"], strict=True))


def now():
    return time.perf_counter()


def main():
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    x, y = make_friedman1(5000, 20, noise=1, random_state=0)
    problem = Problem({"z": ((x - 0.5) * 12**0.5).astype(np.float32)}, (), y, 0, "rmse")
    context = objective.Context(problem, make_plan(problem, 30, 0))
    spec = Spec("elm", {"family": "elm", "L": 500, "activation": "tanh"}, GRID)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv("table.csv", index=False)
        default = run_measured([Path(sys.executable).with_name("automl-elm"), "tune", "table.csv"])
        mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
        usual_seconds, wanted = usual(context, spec)
        with threadpool_limits(1):  # as in a worker; the usual way may use both cores
            runs = sorted((ours(context, spec) for _ in range(3)), key=lambda run: run[0])
    our_seconds, got = runs[1]
    results = {
        "usual_seconds": usual_seconds,
        "our_seconds": our_seconds,
        "times_faster": usual_seconds / our_seconds,
        "largest_relative_difference": max(abs(got[at] / wanted[at] - 1) for at in wanted),
        "default_tune_seconds": default.seconds,
        "default_tune_megabytes": default.megabytes,
    }
    save("sweep", results)


if __name__ == "__main__":
    main()
