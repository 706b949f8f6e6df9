import socket
import sys
import time
from contextlib import chdir, closing

import pytest

import automl_elm
from automl_elm import InputError, tune
from automl_elm.search.executors import cluster
from automl_elm.search.executors.cluster import Cluster
from automl_elm.search.executors.processes import WorkerLost
from tests.search.executors.clusters import Processes
from tests.streaming import large
from tests.tuning.searches import Watcher, checked_runs, graph_of, table, wait_until
from tests.tuning.tables import invoke

SEARCH = {"trials": 6, "seed": 2, "jobs": 2}


@pytest.fixture(scope="module")
def local_graph(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("local")):
        return graph_of(tune(table(), track=False, out="local.onnx", **SEARCH).model_path)


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    with closing(Processes(tmp_path_factory.mktemp("steady"))) as processes:
        processes.add_worker()
        yield processes


@pytest.fixture
def fragile(tmp_path_factory):
    with closing(Processes(tmp_path_factory.mktemp("fragile"))) as processes:
        processes.add_worker()
        yield processes


def test_workers_come_and_go_and_a_lost_scheduler_is_resumed(fragile, local_graph):
    def replace_the_only_worker():  # and with it the only copy of the table
        fragile.workers[0].kill()
        fragile.add_worker()

    watcher = Watcher({1: replace_the_only_worker, 3: fragile.scheduler.kill})
    with pytest.raises(InputError, match=f"scheduler at {fragile.address} .* with --resume"):
        tune(table(), scheduler=fragile.address, observer=watcher, **SEARCH)
    summary = tune(table(), resume=True, observer=watcher, **SEARCH)
    assert not watcher.actions and watcher.said("Resuming after")
    assert graph_of(summary.model_path) == local_graph
    _, children = checked_runs(summary.run_id, summary.n_trials)
    assert "FAILED" not in {child.info.status for child in children}


def test_the_number_of_trials_at_once_follows_the_cluster(fragile, monkeypatch):
    with Cluster(fragile.address, None) as pool:
        assert pool.count == 1
        fragile.add_worker()
        wait_until(lambda: pool.count == 2)
        pool.share(1000)
        with pytest.raises(WorkerLost, match="TypeError"):
            pool.submit(len).result()
        interrupted = pool.submit(time.sleep)
        pool.interrupt()
        assert isinstance(interrupted.exception(0), WorkerLost)
        stranded = pool.submit(time.sleep)
        for worker in fragile.workers:
            worker.kill()
        monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 2.0)
        with pytest.raises(InputError, match="--resume"):
            stranded.result(120)


def test_a_cluster_streams_all_rows_to_the_same_model(steady, monkeypatch):
    search = large.shrink_memory(monkeypatch) | {"jobs": 2}  # as many copies as for a cluster
    local = tune(large.table(), **search | {"out": "local.onnx"})
    remote = tune(large.table(), scheduler=steady.address, **search)
    assert remote.n_rows_fitted == large.N and remote.score == local.score
    assert graph_of("model.onnx") == graph_of("local.onnx")


def test_workers_with_another_version_are_refused(steady, monkeypatch):
    monkeypatch.setattr(automl_elm, "__version__", "99")
    with pytest.raises(InputError, match="Install 99 on"):
        Cluster(steady.address, None)


def test_an_absent_scheduler_or_library_is_explained(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed_port.getsockname()[1]}"
        for given in (address, address.replace("tcp", "pigeon")):
            result = invoke("tune", "data.csv", "--scheduler", given)
            assert result.exit_code == 2 and "Cannot use the Dask scheduler" in result.stderr
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert '".[cluster]"' in invoke("tune", "data.csv", "--scheduler", address).stderr
