"""The survey's comparison by nested cross-validation: `python -m benchmarks.algorithms.survey`."""

import subprocess
import time
import warnings

import click
import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from automl_elm import preset
from benchmarks.accuracy import runs
from benchmarks.algorithms import survey_tables
from benchmarks.algorithms.common import Results
from benchmarks.measure import CACHE, ROOT

FOLDER = CACHE / "survey"
N_NODES = 120
SCALES = [0.5, 1.5]
ON_NODES = {"n_hidden": [N_NODES], "scale": SCALES, "C": [0.1, 10]}
ON_KERNEL = {"n_hidden": [N_NODES], "scale": SCALES, "C": [1, 100]}
LINEAR = {"n_hidden": [0], "nodes": ["additive"], "direct": [True], "push": [0.25, 1, 4]}
# By the survey's name. A word after the name is for the reader.
GRIDS = {
    "SVM": {"gamma": SCALES, "C": [1, 100]},
    "ELM": {"n_hidden": [20, 40, 80, 160]},
    "RVFL": ON_NODES,
    "KELM": {"scale": SCALES, "C": [1, 100]},
    **dict.fromkeys(["TWSVM", "LSTSVM", "IFTSVM", "nu-PTSVM"], ON_KERNEL),
    "ELSTSVM": {"scale": SCALES, "C": [0.1, 10]},
    **dict.fromkeys(["TELM", "LSTELM", "FRTELM", "ULTELMC", "TRVFL", "ULTRVFLC"], ON_NODES),
    "TWSVM linear": LINEAR,
    "LSTSVM linear": LINEAR,
}


def load(table):
    if not (FOLDER / f"{table}.csv").exists():
        runs.prepare([])
        FOLDER.mkdir(exist_ok=True)
        command = [runs.PEER_PYTHON, "-m", survey_tables.__name__, FOLDER]
        subprocess.run(command, check=True, cwd=ROOT)
    frame = pd.read_csv(FOLDER / f"{table}.csv")
    return frame.drop(columns="target").to_numpy(float), pd.factorize(frame["target"])[0]


def model_and_grid(name, n_columns):
    """Without calibration, so that each algorithm's own rule decides."""
    if name == "SVM":  # the same kernels as the others'
        return SVC(), GRIDS[name] | {"gamma": [scale**2 / 2 / n_columns for scale in SCALES]}
    return preset(name.split()[0], calibrate=False, random_state=0), GRIDS[name]


def nested(model, grid, x, y):
    """Five outer folds. In each, three inner folds choose from the grid."""
    hits, areas, seconds = [], [], []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x, y):
        z = StandardScaler().fit(x[train]).transform(x)
        inner = StratifiedKFold(3, shuffle=True, random_state=0)
        search = GridSearchCV(model, grid, cv=inner, refit=False, error_score="raise")
        model.set_params(**search.fit(z[train], y[train]).best_params_)
        started = time.process_time()
        model.fit(z[train], y[train])
        seconds.append(time.process_time() - started)
        guesses = model.predict(z[test])
        hits.append(np.mean(guesses == y[test]))
        if y.max() == 1:
            score = model.decision_function if isinstance(model, SVC) else model.scores
            areas.append(roc_auc_score(y[test], score(z[test]).ravel()))
    return {
        "accuracy": round(100 * float(np.mean(hits)), 1),
        "auc": round(100 * float(np.mean(areas)), 1) if areas else None,
        "milliseconds": round(1000 * float(np.mean(seconds)), 1),
    }


@click.command()
@click.option("--seconds", default=np.inf, help="Start no further run after this time.")
def main(seconds):
    """Make the runs that have no result yet, then print the tables."""
    results, deadline = Results("survey"), time.monotonic() + seconds
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "The least populated class")
    for table in survey_tables.TABLES:
        x, y = load(table)
        for name in GRIDS:
            if f"{name}/{table}" not in results and time.monotonic() < deadline:
                with threadpool_limits(1):
                    results.record(
                        f"{name}/{table}", nested(*model_and_grid(name, x.shape[1]), x, y)
                    )
    frame = pd.DataFrame({tuple(key.split("/")): entry for key, entry in results.items()}).T
    for measure in frame:
        print(f"\n{measure}\n{frame[measure].unstack(sort=False).to_string()}")


if __name__ == "__main__":
    main()
