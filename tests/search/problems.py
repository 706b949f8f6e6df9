"""Small encoded tables, and trials on them in this process."""

import numpy as np

from automl_elm.encode.codes import Codes
from automl_elm.search.objective import Context
from automl_elm.search.problem import VIEWS, Problem
from automl_elm.search.space.definition import Space, Start
from automl_elm.search.space.loading import load_space
from automl_elm.search.space.proposer import Proposer
from automl_elm.search.validation.plan import make_plan

DEFAULT = load_space("default")


def problem_of(n_classes, n=150, signal=2.0, seed=0, metric=None):
    """Three numbers, of which two matter, and a category with many levels."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((n, 3)).astype(np.float32)
    y = signal * (x[:, 0] + np.abs(x[:, 1])) + random.standard_normal(n)
    if n_classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, n_classes) / n_classes), y)
    blocks = dict.fromkeys(VIEWS, x) | {"codes": random.integers(30, size=(n, 1)).astype("f4")}
    return Problem(
        blocks, (Codes(30),), y, n_classes, metric or ("log_loss" if n_classes else "rmse")
    )


def context_of(problem, **roles):
    return Context(problem, make_plan(problem, 10, 0, **roles))


def first_spec(name, problem):
    """The entry's first start in the default space."""
    start = next((start for start in DEFAULT.starts if start.name == name), Start(name, {}))
    proposer = Proposer(Space({name: DEFAULT.entries[name]}, (start,)), problem, 0)
    return next(proposer.proposals([], [])).spec


def entries_for(*class_counts):
    return [
        (name, n_classes)
        for n_classes in class_counts
        for name, entry in DEFAULT.entries.items()
        if ("classification" if n_classes else "regression") in entry.tasks
    ]
