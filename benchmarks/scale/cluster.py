"""What a Dask cluster on loopback adds to a trial, against local workers.

python -m benchmarks.scale.cluster
"""

import statistics
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

from automl_elm import tune
from automl_elm.encode.encoder import Encoder
from automl_elm.metrics import METRICS
from automl_elm.search import objective
from automl_elm.search.executors.cluster import Cluster
from automl_elm.search.executors.processes import Workers
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Trial
from automl_elm.tuning.observer import Observer
from automl_elm.tuning.planning import make_context
from automl_elm.tuning.settings import Settings
from benchmarks.measure import save
from benchmarks.scale import tables
from tests.search.executors.clusters import Processes
from tests.support import load_dataset

SPEC = Spec("elm", {"family": "elm", "L": 500})
SMALL = "models: {elm: {family: elm, params: {L: {low: 10, high: 50}, C: {low: 0.1, high: 9}}}}"


def overheads(pool, context):
    """Seconds beyond the trial's own: for the first, which brings the table, and for the rest."""
    pool.submit(repr).result()  # the worker has started
    started, extra, own = time.perf_counter(), [], []
    pool.share(context)
    for _ in range(8):
        own.append(pool.submit(objective.run, Trial(SPEC), objective.Limits()).result().seconds)
        extra.append(time.perf_counter() - started - own[-1])
        started = time.perf_counter()
    seconds = {
        "trial": statistics.median(own),
        "first": extra[0],
        "later": statistics.median(extra[1:]),
    }
    return {f"{name}_ms": round(1000 * value, 1) for name, value in seconds.items()}


class Clock(Observer):
    def __init__(self):
        self.ticks = []

    def advance(self, *_):
        self.ticks.append(time.process_time())


def main():
    results = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        closing(Processes(Path(folder))) as dask,
    ):
        dask.add_worker()
        for n_rows in (1000, 10_000, 100_000):
            dataset = load_dataset(tables.frame(n_rows, 0))
            context = make_context(
                dataset, Encoder.fit(dataset), METRICS["log_loss"], Settings(), 30
            )
            with Workers(1) as local, Cluster(dask.address, None) as remote:
                results[n_rows] = {
                    "local": overheads(local, context),
                    "cluster": overheads(remote, context),
                }
        clock = Clock()
        Path("small.yaml").write_text(SMALL)
        tune(
            tables.frame(1000, 0),
            trials=40,
            space="small.yaml",
            scheduler=dask.address,
            observer=clock,
        )
        results["coordinator_ms_a_trial"] = round(
            1000 * (clock.ticks[39] - clock.ticks[19]) / 20, 1
        )
    save("scale-cluster", results)


if __name__ == "__main__":
    main()
