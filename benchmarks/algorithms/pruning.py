"""The pruned forms' size at equal accuracy: `python -m benchmarks.algorithms.pruning`.

The mark is the test score (accuracy or R²) of a plain ELM with 400 nodes, less 0.01. Each form's
size is the fewest nodes at which it reaches the mark, as the mean of three draws.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from automl_elm import preset
from automl_elm.elm.presets import PRESETS
from benchmarks.accuracy.tables import TABLES
from benchmarks.algorithms.common import Results, numeric_table

N_ROWS, SIZES, SEEDS = 2500, (12, 18, 25, 35, 50, 70, 100, 140, 200, 280, 400), (0, 1, 2)
NAMES = ("phoneme", "spambase", "satimage", "magic", "concrete", "compactiv", "wine_white")
FORMS = ("RELM", "CS-ELM", "OP-ELM", "TS-ELM", "P-ELM", "EM-ELM", "EI-ELM", "I-ELM")


def sizes_on(table):
    (x, y, x_test, y_test), task = numeric_table(table), TABLES[table].task
    fixed = {"C": 10.0} | ({"calibrate": False} if task == "classification" else {})

    def score_and_size(name, size):
        models = [preset(name, task, n_hidden=size, random_state=seed, **fixed) for seed in SEEDS]
        models = [model.fit(x[:N_ROWS], y[:N_ROWS]) for model in models]
        return np.mean([(m.score(x_test, y_test), m.n_hidden_) for m in models], axis=0)

    def least_size(name):
        """None if the form stops growing, or the sizes end, short of the mark."""
        for size in SIZES:
            score, kept = score_and_size(name, size)
            if score >= mark:
                return round(kept)
            if kept < size / 2:
                break
        return None

    mark = score_and_size("RELM", SIZES[-1])[0] - 0.01
    sizes = {name: least_size(name) for name in FORMS if task in PRESETS[name].tasks}
    return {"mark": round(mark, 3), **sizes}


if __name__ == "__main__":
    results = Results("pruning")
    with threadpool_limits(1):
        for table in NAMES:
            results.record(table, sizes_on(table))
