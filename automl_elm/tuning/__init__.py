"""The `tune` job. This module stays light, so that helper processes start before the imports."""

import dataclasses
from typing import TYPE_CHECKING, Any

from automl_elm.search.executors.processes import Workers
from automl_elm.table.options import TableOptions
from automl_elm.tracking.helper import warm_up
from automl_elm.tuning.memory import Memory
from automl_elm.tuning.observer import Observer
from automl_elm.tuning.settings import Settings

if TYPE_CHECKING:
    from automl_elm.search.executors.cluster import Cluster
    from automl_elm.tuning.summary import Summary


def tune(data: Any, *, observer: Observer | None = None, **options: Any) -> Summary:
    """Search for the best model of a table, export it as ONNX and register it in MLflow.

    `data` is a path, or a pandas, Polars or Arrow table. The options are those of the command,
    with underscores: `tune("data.csv", target="price", time=10, blend=False)`.
    """
    of_table = {field.name for field in dataclasses.fields(TableOptions)} & options.keys()
    table_options = TableOptions(**{name: options.pop(name) for name in of_table})
    settings = Settings(**options)
    memory = Memory.plan(settings.most_bytes(), settings.jobs, settings.scheduler is not None)
    with _pool(settings, memory) as workers:
        if settings.track:
            warm_up()
        from automl_elm.tuning.job import run

        return run(data, table_options, settings, workers, memory, observer or Observer())


def _pool(settings: Settings, memory: Memory) -> Workers | Cluster:
    if settings.scheduler is None:
        return Workers(memory.n_workers)
    from automl_elm.search.executors.cluster import Cluster

    return Cluster(settings.scheduler, settings.jobs)
