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

    Parameters
    ----------
    data : str, path or table
        A file, or a pandas, Polars or Arrow table.
    observer : Observer, optional
        Receives notices and progress. By default they go to the logger `automl_elm`.
    **options
        The command's options, with underscores, as listed below.

    Other Parameters
    ----------------
    target, task, positive, group, order_by, weight, drop, types : see TableOptions
        The columns' roles and types.
    encoding, sheet, separator, header, decimal, date_order : see TableOptions
        How to read a file.
    metric : str
        By default "log_loss" or "rmse".
    time : float
        Seconds for the whole call. By default 30, and more for very large tables.
    trials : int
        Run so many. Without `time`, the same `seed` and `jobs` then give the same model.
    seed : int
        By default 0.
    family : str or list of str
        Only these of "elm", "kernel", "twin", "robust" and "pruned".
    space : str or path
        A built-in search space, or a YAML file.
    blend : bool
        Whether the winner may be a mean of several models. By default it may.
    stored_rows : bool
        Allow models whose file holds the training rows. By default none does.
    updatable : bool
        Only models that `update` can add rows to.
    max_size, max_latency : str
        Of the file, such as "500KB", and for one row, such as "50us".
    test : str, path or table
        Rows to score the winner on.
    out : str or path
        The ONNX file. By default `<name>-v<version>.onnx`.
    name, experiment : str
        The model's and the experiment's names in MLflow.
    jobs : int
        Trials at a time.
    max_memory : str
        For all processes, such as "2GB".
    scheduler : str
        The address of a Dask cluster to run on.
    resume : bool
        Go on with the last search for this model.
    track : bool
        If False, MLflow and the report are left out, and `out` is needed.

    Returns
    -------
    Summary

    Raises
    ------
    InputError
        If the table or an option is at fault. The message names the cause and the fix.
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
