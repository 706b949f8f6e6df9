"""Robust and plain forms on spoiled targets: `python -m benchmarks.algorithms.corruption`.

Only training rows are spoiled. A spoiled label becomes another class. A spoiled number moves up by
3 to 10 standard deviations. The score is the accuracy or R² on clean test rows.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from automl_elm import preset
from benchmarks.accuracy.tables import TABLES
from benchmarks.algorithms.common import Results, numeric_table

N_ROWS, SHARES, SEEDS = 1000, (0, 0.1, 0.2, 0.3), (0, 1)
NAMES = ("phoneme", "spambase", "magic", "vehicle", "concrete", "compactiv", "wine_white")
FOR_NUMBERS = {
    "RELM": ("RELM", {"C": 1.0}),
    "RELM, C by leave-one-out": ("RELM", {}),
    "RBELM, Huber": ("RBELM", {"loss": "huber"}),
    "RBELM": ("RBELM", {}),
}
TWINS = ("LSTELM", "FRTELM", "TELM", "SPTELM", "TWSVM", "IFTSVM", "RCTSVM")
FOR_CLASSES = FOR_NUMBERS | {name: (name, {}) for name in TWINS}


def spoiled(y, share, task, random):
    is_spoiled = random.random(len(y)) < share
    if task == "regression":
        return y + is_spoiled * random.uniform(3, 10, len(y)) * y.std()
    classes, positions = np.unique(y, return_inverse=True)
    shifts = is_spoiled * random.integers(1, len(classes), len(y))
    return classes[(positions + shifts) % len(classes)]


def scores_on(table):
    (x, y, x_test, y_test), task = numeric_table(table), TABLES[table].task

    def score(name, params, share, seed):
        targets = spoiled(y[:N_ROWS], share, task, np.random.default_rng(seed))
        model = preset(name, task, n_hidden=100, random_state=seed, **params)
        return model.fit(x[:N_ROWS], targets).score(x_test, y_test)

    return {
        title: [round(np.mean([score(*model, share, s) for s in SEEDS]), 3) for share in SHARES]
        for title, model in (FOR_NUMBERS if task == "regression" else FOR_CLASSES).items()
    }


if __name__ == "__main__":
    results = Results("corruption")
    with threadpool_limits(1):
        for table in NAMES:
            results.record(table, scores_on(table))
