"""Fit times beside scikit-learn's KernelRidge and SVC: `python -m benchmarks.algorithms.peers`."""

import numpy as np
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from automl_elm import KernelELMRegressor, preset
from benchmarks.algorithms.common import Results, least_seconds, numeric_table

EQUAL_WITHIN = 0.005  # of accuracy
SIZES = (100, 140, 200, 280, 400, 560, 800)
LAYERS = ({"activation": "tanh"}, {"activation": "relu"}, {"nodes": "rbf"})


def scaled(x, y, x_test, y_test, n_rows):
    scaler = StandardScaler().fit(x[:n_rows])
    return scaler.transform(x[:n_rows]), y[:n_rows], scaler.transform(x_test), y_test


def synthetic():
    x, y = make_classification(26_000, 24, n_informative=8, flip_y=0.05, random_state=3)
    return x[:20_000], y[:20_000], x[20_000:], y[20_000:]


def timed(model, x, y, x_test, y_test, repeats=3):
    seconds = least_seconds(lambda: model.fit(x, y), repeats)
    return {"seconds": round(seconds, 3), "score": round(model.score(x_test, y_test), 4)}


def kernel_case(table, n_rows):
    x, y, x_test, y_test = scaled(*numeric_table(table), n_rows)
    data, gamma = (x, y - y.mean(), x_test, y_test - y.mean()), 0.5 / x.shape[1]
    return {
        "ours": timed(KernelELMRegressor(C=10, gamma=gamma), *data),
        "peer": timed(KernelRidge(alpha=0.1, kernel="rbf", gamma=gamma), *data, repeats=2),
    }


def twin_case(table, n_rows):
    """TELM gets the fewest nodes that match SVC on half of the test rows. The rest are scored."""
    x, y, x_test, y_test = scaled(*(numeric_table(table) if table else synthetic()), n_rows)
    svc = SVC()
    peer = timed(svc, x, y, x_test[1::2], y_test[1::2], repeats=1 + (n_rows < 8000))
    wanted = svc.score(x_test[::2], y_test[::2]) - EQUAL_WITHIN
    for n_nodes in SIZES:
        models = [preset("TELM", n_hidden=n_nodes, random_state=0, **each) for each in LAYERS]
        scores = [model.fit(x, y).score(x_test[::2], y_test[::2]) for model in models]
        if max(scores) >= wanted:
            break
    best = int(np.argmax(scores))
    ours = timed(models[best], x, y, x_test[1::2], y_test[1::2])
    return {"ours": ours, "L": n_nodes, **LAYERS[best], "peer": peer}


CASES = [
    (kernel_case, "compactiv", 4700),
    (kernel_case, "casp", 5400),
    (twin_case, "magic", 5000),
    (twin_case, "magic", 14_000),
    (twin_case, None, 8000),
    (twin_case, None, 20_000),
]


def main():
    results = Results("peers")
    for case, table, n_rows in CASES:
        entry = case(table, n_rows)
        entry["speed_up"] = round(entry["peer"]["seconds"] / entry["ours"]["seconds"], 1)
        kind = case.__name__.removesuffix("_case")
        results.record(f"{kind}, {table or 'synthetic'}, {n_rows} rows", entry)


if __name__ == "__main__":
    main()
