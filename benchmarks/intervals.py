"""How far the reported score can be trusted: `python -m benchmarks.intervals`.

Seeded synthetic tables are tuned, and the exported file is scored on a large fresh sample.
Finished tables are kept, so the benchmark can be stopped and started again.
"""

import json
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean, mean

import numpy as np
import pandas as pd

import automl_elm
from benchmarks.measure import CACHE, save

N_TABLES, N_TRIALS = 200, 10
N_NOISE_TABLES, N_NOISE_TRIALS = 20, 30
N_FRESH_ROWS = 20_000


def synthetic(seed, has_signal):
    """Training rows and fresh rows: smooth terms, thresholds, products, a category and noise."""
    random = np.random.default_rng(seed)
    n_train, d = int(np.exp(random.uniform(np.log(100), np.log(1500)))), random.integers(3, 13)
    n, n_classes = n_train + N_FRESH_ROWS, (0, 2, 0, 3)[seed % 4]
    x = random.standard_normal((n, d)) @ (np.eye(d) + 0.3 * random.standard_normal((d, d)))
    level = random.integers(random.integers(2, 9), size=n)

    def score():
        a, b, c, e = x[:, random.integers(d, size=4)].T
        terms = np.column_stack([a, np.sin(2 * b), c > 0.5, a * e, random.normal(size=8)[level]])
        total = terms @ (random.normal(size=5) / terms.std(axis=0))
        return has_signal * random.uniform(1, 4) * (total - total.mean()) / total.std()

    table = pd.DataFrame(x).add_prefix("x").assign(kind=np.array(list("abcdefgh"))[level])
    if n_classes:
        logits = np.column_stack([score() for _ in range(n_classes)])
        chosen = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
        table["target"] = np.array(list("pqr"))[chosen]
    else:
        table["target"] = score() + random.standard_normal(n)
    return table[:n_train], table[n_train:], np.log(n_classes) if n_classes else 1.0


def run(seed):
    path, has_signal = CACHE / "intervals" / f"{seed}.json", seed < N_TABLES
    if not path.exists():
        train, fresh, chance = synthetic(seed, has_signal)
        trials = N_TRIALS if has_signal else N_NOISE_TRIALS
        with tempfile.TemporaryDirectory() as folder:
            options = {"trials": trials, "jobs": 1, "track": False, "out": f"{folder}/model.onnx"}
            summary = automl_elm.tune(train, test=fresh, **options)
        scores = [summary.score, *summary.score_interval, summary.test_score, chance]
        path.write_text(json.dumps(scores))
    return json.loads(path.read_text())


def accuracy_on_coin_tosses(seed):
    """Few rows and many columns, where a pattern is easily found by chance."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.standard_normal((150, 40))).add_prefix("x")
    table["target"] = random.choice(["heads", "tails"], len(table))
    with tempfile.TemporaryDirectory() as folder:
        options = {"trials": N_NOISE_TRIALS, "jobs": 1, "track": False, "out": f"{folder}/m.onnx"}
        return automl_elm.tune(table, metric="accuracy", **options).score


def main():
    (CACHE / "intervals").mkdir(exist_ok=True)
    with ProcessPoolExecutor() as pool:
        runs = list(pool.map(run, range(N_TABLES + N_NOISE_TABLES)))
        accuracies = list(pool.map(accuracy_on_coin_tosses, range(100, 140)))
    signal, noise = runs[:N_TABLES], runs[N_TABLES:]
    results = {
        "intervals_that_hold": mean(low <= fresh <= high for _, low, high, fresh, _ in signal),
        "fresh_over_reported": geometric_mean(fresh / score for score, *_, fresh, _ in signal),
        "noise_reported_over_chance": geometric_mean(run[0] / run[4] for run in noise),
        "noise_fresh_over_chance": geometric_mean(run[3] / run[4] for run in noise),
        "coin_toss_accuracy_reported": mean(accuracies),
    }
    save("intervals", results)
    shutil.rmtree(CACHE / "intervals")  # or the next run would repeat this one's figures


if __name__ == "__main__":
    main()
