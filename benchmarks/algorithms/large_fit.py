"""Large fits beside hpelm and the machine's rate: `python -m benchmarks.algorithms.large_fit`.

Each contender has a process of its own, so that the peak memory is its own too.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from timeit import repeat

import numpy as np
import psutil

SIZES = [(100_000, 50, 1000), (130_000, 44, 1100), (250_000, 60, 1500)]  # rows, columns, nodes
N_TEST, COST = 20_000, 1.0


def two_classes(n_rows, n_columns):
    random = np.random.default_rng(1)
    x = random.standard_normal((n_rows, n_columns), np.float32)
    signal = x[:, :10].sum(axis=1) / 3 + np.sin(2 * x[:, 10]) + x[:, 11] * x[:, 12] / 2
    return x, (signal + random.normal(0, 0.3, n_rows) > 0).astype(int)


def fit_ours(x, y, n_nodes, cost=COST):
    from automl_elm import ELMClassifier

    return ELMClassifier(n_nodes, C=cost, random_state=0).fit(x, y).predict


def fit_hpelm(x, y, n_nodes):
    """With our distribution of weights and our penalty, which gives it the same accuracy."""
    import hpelm

    random, d = np.random.default_rng(0), x.shape[1]
    model = hpelm.ELM(d, 1, precision="single", norm=1 / COST)
    weights, offsets = random.normal(0, d**-0.5, (d, n_nodes)), random.normal(size=n_nodes)
    model.add_neurons(n_nodes, "tanh", weights, offsets)
    model.train(x, (2 * y - 1).astype(np.float32)[:, None], "r")
    return lambda rows: model.predict(rows)[:, 0] > 0


CONTENDERS = {
    "ours": fit_ours,
    "ours, C by leave-one-out": lambda *given: fit_ours(*given, cost="auto"),
    "hpelm": fit_hpelm,
}


def peak_megabytes():
    """Linux only. Unlike getrusage, this does not inherit the parent's peak."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def measure(name, n_rows, n_columns, n_nodes):
    """The memory is that of the first fit, and the time is the least of up to three."""
    x, y = two_classes(n_rows + N_TEST, n_columns)
    CONTENDERS[name](x[:3000], y[:3000], 20)  # imports
    before, seconds, peaks = psutil.Process().memory_info().rss // 2**20, [], []
    while len(seconds) < 3 and sum(seconds) < 3.5:
        started = time.perf_counter()
        predict = CONTENDERS[name](x[:n_rows], y[:n_rows], n_nodes)
        seconds.append(time.perf_counter() - started)
        peaks.append(peak_megabytes())
    return {
        "seconds": round(min(seconds), 3),
        "megabytes": peaks[0],
        "megabytes_of_fit": peaks[0] - before,
        "accuracy": float(np.mean(predict(x[n_rows:]) == y[n_rows:])),
    }


def in_own_process(*arguments):
    command = [sys.executable, "-W", "ignore", "-m", __spec__.name, json.dumps(arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def beside_the_machine(n, d, n_nodes, n_turns=6):
    """The best fit over the best plain product. They take turns, since speeds drift."""
    x, y = two_classes(n, d)
    a, b, product = np.random.default_rng(0).standard_normal((3, 3000, 3000), np.float32)
    products, fits = [], []
    for _ in range(n_turns):
        products += repeat(lambda: np.matmul(a, b, out=product), number=1, repeat=2)
        time.sleep(0.2)  # BLAS's own threads spin on for a while
        fits += repeat(lambda: fit_ours(x, y, n_nodes), number=1, repeat=2)
    rate = 2 * len(a) ** 3 / min(products)
    reached = (n * n_nodes**2 + 2 * n * d * n_nodes) / min(fits)
    return {"gigaflops": round(rate / 1e9), "share_reached": round(reached / rate, 3)}


def main():
    # Imported here, so that the contenders' processes do not hold pandas.
    from benchmarks.algorithms.common import Results

    results = Results("large-fit")
    for n, d, n_nodes in SIZES:
        entry = {name: in_own_process(name, n, d, n_nodes) for name in CONTENDERS}
        results.record(f"{n} x {d}, L = {n_nodes}", entry | beside_the_machine(n, d, n_nodes))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(*json.loads(sys.argv[1]))))
    else:
        main()
