"""Time and memory of `tune` on tables larger than --max-memory.

python -m benchmarks.scale.large [1m.parquet 1m.csv 10m.parquet 10m.csv]
"""

import json
import sys
import tempfile

import automl_elm
from benchmarks.measure import CACHE, run_measured, save, saved
from benchmarks.scale import tables

SECONDS = {"1m": 30, "10m": 120}
N_TEST = 200_000


def source(case):
    (CACHE / "scale").mkdir(parents=True, exist_ok=True)
    return tables.write(CACHE / "scale" / case, int(case.partition("m")[0]) * 10**6)


def measure(case):
    path = source(case)
    options = ["--time", str(SECONDS[path.stem]), "--max-memory", "2GB", "--json"]
    with tempfile.TemporaryDirectory() as folder:
        run = run_measured(["automl-elm", "tune", path, *options], cwd=folder)
        summary = json.loads(run.stdout)
        model = automl_elm.load(f"{folder}/{summary['model_path']}")
    kept = "n_trials", "n_rows", "n_rows_searched", "n_rows_fitted", "streaming_scores", "score"
    return {
        "time": SECONDS[path.stem],
        "file_megabytes": path.stat().st_size // 10**6,
        "seconds": round(run.seconds, 1),
        "megabytes": run.megabytes,
        **{key: summary[key] for key in kept},
        "test_log_loss": model.evaluate(tables.frame(N_TEST, 0)).metrics["log_loss"],
        "least_log_loss": tables.least_log_loss(N_TEST, 0),
        "winner": [
            (m.get("model"), m["L"]) for m in summary["params"].get("members", [summary["params"]])
        ],
    }


if __name__ == "__main__":
    results = saved("scale-large")
    for case in sys.argv[1:] or [f"{n}.{kind}" for n in SECONDS for kind in ("parquet", "csv")]:
        results[case] = measure(case)
        print(case, results[case])
        save("scale-large", results, show=False)
